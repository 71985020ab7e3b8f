"""The files that a commit may have broken. Only `check --pre-commit` asks git."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from treespec_lsp.config import resolve_path
from treespec_lsp.files.paths import path_key
from treespec_lsp.selection.paths import ConfigLookup
from treespec_lsp.settings import SETTINGS_FILES


class GitError(Exception):
    """git is missing, or has failed. The message is for the user."""


def files_to_check(changed: Sequence[str], config_for: ConfigLookup, *settings: str) -> list[str]:
    """`changed`, and every tracked file if the commit changes what specs depend on.

    A tracked file counts even if `.gitignore` names it, and an untracked one is not committed.

    Args:
        settings: Settings files of other names than the usual ones.
    """
    # pre-commit does not pass the files that a commit deletes.
    deleted = _git(
        "diff", "--cached", "--name-only", "--relative", "--no-renames", "--diff-filter=D"
    )
    named = set(map(path_key, settings))
    paths = (Path(os.path.abspath(path)) for path in (*changed, *deleted))
    if any(path_key(path) in named or _affects_specs(path, config_for) for path in paths):
        return [*changed, *filter(os.path.isfile, _git("ls-files"))]
    return list(changed)


def _affects_specs(path: Path, config_for: ConfigLookup) -> bool:
    if path.suffix == ".py" or path.name in SETTINGS_FILES:
        return True
    configs = config_for(path.parent), config_for(Path.cwd())
    return any(each.snapshot and resolve_path(each, each.snapshot) == path for each in configs)


def _git(*arguments: str) -> list[str]:
    try:
        done = subprocess.run(["git", *arguments, "-z"], capture_output=True, check=False)
    except OSError as error:
        raise GitError(f"cannot run git: {error.strerror}") from None
    if done.returncode:
        raise GitError("git cannot list the files here; run it in a git repository")
    # A leading `./` keeps a file named `-` from meaning standard input.
    names = map(os.fsdecode, filter(None, done.stdout.split(b"\0")))
    return ["./-" if name == "-" else name for name in names]
