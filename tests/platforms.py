"""Marks for the tests that need what Windows, or Wine, lacks. Nothing else is a reason to skip.

Off Windows only `windows_only` skips, so a missing program is a failure there.
"""

import os
import shutil
import tempfile

import pytest

IS_WINDOWS = os.name == "nt"


def native(path):
    """`path`, written with forward slashes, as this system prints it."""
    return path.replace("/", os.sep)


def _can_make_symlinks():
    with tempfile.TemporaryDirectory() as folder:
        link = os.path.join(folder, "link")
        try:
            os.symlink("target", link)
        except OSError:
            return False
        return os.path.islink(link)


def _skip_on_windows(reason):
    return pytest.mark.skipif(IS_WINDOWS, reason=reason)


needs_any_file_name = _skip_on_windows('Windows forbids control characters and <>:"|?* in a name')
needs_fifos = _skip_on_windows("Windows has no pipes among the files of a folder")
needs_file_modes = _skip_on_windows("Windows has no numeric owners and no permission bits")
needs_posix_shell = _skip_on_windows("Windows has no POSIX shell")
needs_pseudo_terminal = _skip_on_windows("Windows has no openpty")
needs_resource_limits = _skip_on_windows("Windows has no setrlimit")
needs_signals = _skip_on_windows("Windows has no SIGHUP or SIGALRM, and no SIGTERM to handle")

needs_symlinks = pytest.mark.skipif(
    IS_WINDOWS and not _can_make_symlinks(),
    reason="Wine makes no symbolic links, and Windows only with a privilege",
)
needs_git = pytest.mark.skipif(
    IS_WINDOWS and not shutil.which("git"), reason="there is no git for Windows here"
)
windows_only = pytest.mark.skipif(not IS_WINDOWS, reason="only Windows behaves so")
