"""What git knows. Only `check --pre-commit` and `verify --against` ask it."""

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
    deleted = _listed_files(
        "diff", "--cached", "--name-only", "--relative", "--no-renames", "--diff-filter=D"
    )
    named = set(map(path_key, settings))
    paths = (Path(os.path.abspath(path)) for path in (*changed, *deleted))
    if any(path_key(path) in named or _affects_specs(path, config_for) for path in paths):
        return [*changed, *filter(os.path.isfile, _listed_files("ls-files"))]
    return list(changed)


def _affects_specs(path: Path, config_for: ConfigLookup) -> bool:
    if path.suffix == ".py" or path.name in SETTINGS_FILES:
        return True
    configs = config_for(path.parent), config_for(Path.cwd())
    return any(each.snapshot and resolve_path(each, each.snapshot) == path for each in configs)


def commit_named(name: str, folder: Path) -> str:
    """The hash of the commit that `name` means in the repository around `folder`."""
    found = _output("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}", cwd=folder)
    if found is None:
        raise GitError(f"git knows no commit {name!r} here; in a shallow clone, fetch it first")
    return found.decode().strip()


def file_in_commit(commit: str, path: str, folder: Path) -> bytes | None:
    """What the commit of the repository around `folder` holds at the absolute `path`."""
    relative = Path(os.path.relpath(path, folder)).as_posix()
    return _output("cat-file", "blob", f"{commit}:./{relative}", cwd=folder)


def _output(*arguments: str, cwd: Path | None = None) -> bytes | None:
    """`None` if git fails."""
    try:
        done = subprocess.run(["git", *arguments], cwd=cwd, capture_output=True, check=False)
    except OSError as error:
        raise GitError(f"cannot run git: {error.strerror}") from None
    return None if done.returncode else done.stdout


def _listed_files(*arguments: str) -> list[str]:
    if (listing := _output(*arguments, "-z")) is None:
        raise GitError("git cannot list the files here; run it in a git repository")
    # A leading `./` keeps a file named `-` from meaning standard input.
    names = map(os.fsdecode, filter(None, listing.split(b"\0")))
    return ["./-" if name == "-" else name for name in names]
