import errno
import os
import signal
import stat
import subprocess
import sys

import pytest

from tests.building import LEAF, dict_of, torch_spec
from tests.platforms import needs_file_modes, needs_resource_limits, needs_signals
from treespec_lsp.files.atomic import write_atomically

FINE = torch_spec(dict_of(a=LEAF))
WRITERS = {
    "fix": (FINE[:-1] + ",]", ["check", "--fix"]),
    "format": (FINE, ["format"]),
    "convert": (FINE, ["convert", "--to=native", "s.treespec", "-o"]),
}
each_writer = pytest.mark.parametrize(("text", "command"), WRITERS.values(), ids=WRITERS)


@each_writer
def test_a_read_only_file_is_refused(treespec, write, text, command):
    path = write("s.treespec", text)
    path.chmod(0o444)

    outcome = treespec(*command, path)

    assert (outcome.status, path.read_text()) == (2, text)
    assert "the file is read-only" in outcome.err


@each_writer
def test_a_hard_link_stays_one_file(treespec, write, tmp_path, text, command):
    path, other = write("s.treespec", text), tmp_path / "other"
    other.hardlink_to(path)

    assert treespec(*command, path).status == 0
    assert path.samefile(other)
    assert other.read_text() != text


@needs_file_modes
@each_writer
def test_owner_group_and_mode_stay(treespec, write, text, command):
    path = write("s.treespec", text)
    # Only root can give a file away. Another user can choose among their own groups.
    owner = (1234, 5678) if os.getuid() == 0 else (os.getuid(), max([os.getgid(), *os.getgroups()]))
    os.chown(path, *owner)
    path.chmod(0o640)
    os.utime(path, (0, 0))

    assert treespec(*command, path).status == 0
    after = path.stat()
    assert (after.st_uid, after.st_gid, stat.S_IMODE(after.st_mode)) == (*owner, 0o640)
    assert after.st_mtime > 0
    assert path.read_text() != text


@needs_resource_limits
@pytest.mark.parametrize("is_linked", [False, True])
def test_a_write_that_runs_out_of_room_loses_nothing(write, tmp_path, is_linked):
    import resource

    path = write("s.treespec", "old")
    if is_linked:
        (tmp_path / "other").hardlink_to(path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError) as failure:
            write_atomically(str(path), bytes(1000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert (failure.value.errno, path.read_text()) == (errno.EFBIG, "old")
    assert len(list(tmp_path.iterdir())) == 1 + is_linked


_SIGNAL_DURING_A_WRITE = """
import os, signal, sys
from treespec_lsp.files.atomic import write_atomically

os.fsync = lambda descriptor: signal.raise_signal(getattr(signal, sys.argv[2]))
write_atomically(sys.argv[1], b"new")
"""


@needs_signals
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_ends_the_process_once_the_file_is_whole(write, tmp_path, name):
    path = write("s.treespec", "old")
    code = f"import signal; signal.signal(signal.{name}, signal.SIG_DFL)\n{_SIGNAL_DURING_A_WRITE}"

    done = subprocess.run([sys.executable, "-c", code, path, name])

    assert done.returncode == -getattr(signal, name)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "new")


@pytest.mark.parametrize("output", ["new/", "new/.", f"new{os.sep}"])
def test_the_name_of_a_folder_does_not_become_a_file(treespec, write, tmp_path, output):
    path = write("s.treespec", FINE)

    outcome = treespec("convert", "--to=native", path, "-o", output)

    assert (outcome.status, list(tmp_path.iterdir())) == (2, [path])
    assert f"{output}: cannot write: it names a folder" in outcome.err


def test_the_null_device_takes_a_result(treespec, write):
    path = write("s.treespec", FINE)

    assert treespec("convert", "--to=native", path, "-o", os.devnull) == (0, "", "")
