"""Lists the files of a folder that belong to a project."""

import os
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from json import detect_encoding
from pathlib import Path
from typing import NamedTuple

from treespec_lsp.files.paths import IGNORES_CASE, path_below

_NEVER_ENTERED = frozenset(
    {".git", ".hg", ".svn", ".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
    | {".nox", ".tox", "__pycache__", "node_modules", "site-packages"}
)
_ENVIRONMENT_MARKERS = frozenset({"pyvenv.cfg", "conda-meta"})


class Patterns(NamedTuple):
    """Patterns in the syntax of `.gitignore`, anchored at a folder.

    They ignore case where paths do, as git's do.
    """

    folder: str
    verdict: Callable[[str], bool | None]

    @classmethod
    def compile(cls, folder: Path, lines: Sequence[str]) -> "Patterns":
        from pathspec import GitIgnoreSpec

        def is_valid(line: str) -> bool:
            try:
                GitIgnoreSpec.from_lines([line])
            except ValueError:  # git skips a malformed pattern too.
                return False
            return True

        spec = GitIgnoreSpec.from_lines(_fold_case(line) for line in lines if is_valid(line))
        return cls(str(folder), lambda path: spec.check_file(_fold_case(path)).include)

    def match(self, path: str, is_folder: bool) -> bool | None:
        """Whether the patterns leave the absolute `path` out; `None` when none speaks of it."""
        rest = path_below(self.folder, path)
        if rest is None:
            return None
        return self.verdict(f"{rest}/" if is_folder else rest)


def _fold_case(text: str) -> str:
    return text.lower() if IGNORES_CASE else text


def walk(
    folder: Path,
    exclude: Patterns | None = None,
    on_error: Callable[[OSError], None] | None = None,
    *,
    within: Path | None = None,
    use_gitignore: bool = True,
    on_ignored: Callable[[str], None] | None = None,
) -> Iterator[Path]:
    """The regular files under the absolute `folder`, each folder's own first, sorted by name.

    Skips what `.gitignore` files or `exclude` name, virtual environments and tool caches.
    Links to folders are not followed, so a loop of links cannot trap the walk.

    Args:
        on_error: Gets the error of each folder that cannot be listed, and of each broken link.
        within: A file or folder under `folder`. Only that part of the walk is made.
        on_ignored: Gets each file and folder that only `.gitignore` keeps out of the walk.
    """
    pending = [(folder, _inherited_ignores(folder) if use_gitignore else [])]
    while pending:
        current, ignores = pending.pop()
        try:
            with os.scandir(current) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            if on_error:
                on_error(error)
            continue
        names = {entry.name for entry in entries}
        if current != folder and names & _ENVIRONMENT_MARKERS:
            continue
        if use_gitignore and ".gitignore" in names:
            ignores = _read_ignores(current) + ignores
        if within and current in within.parents:
            wanted = _fold_case(within.parts[len(current.parts)])
            entries = [each for each in entries if _fold_case(each.name) == wanted]
        folders = []
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False) and not _is_junction(entry)
            if entry.name in _NEVER_ENTERED or (exclude and exclude.match(entry.path, is_folder)):
                continue
            if _is_ignored(entry.path, is_folder, ignores):
                if on_ignored and not (is_folder and _is_environment(entry.path)):
                    on_ignored(entry.path)
            elif is_folder:
                folders.append((current / entry.name, ignores))
            elif _is_regular_file(entry, on_error):
                yield current / entry.name
        pending.extend(reversed(folders))


def _is_junction(entry: os.DirEntry[str]) -> bool:
    """Whether it is Windows's other kind of link to a folder, which Python calls a folder."""
    if sys.platform == "win32":
        tag = entry.stat(follow_symlinks=False).st_reparse_tag
        return tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    return False


def _is_environment(folder: str) -> bool:
    return any(os.path.lexists(os.path.join(folder, name)) for name in _ENVIRONMENT_MARKERS)


def _is_regular_file(entry: os.DirEntry[str], on_error: Callable[[OSError], None] | None) -> bool:
    try:
        return stat.S_ISREG(entry.stat().st_mode) if entry.is_symlink() else entry.is_file()
    except FileNotFoundError as error:
        if on_error:
            on_error(error)
    except OSError:  # A loop of links.
        pass
    return False


def _is_ignored(path: str, is_folder: bool, nearest_first: list[Patterns]) -> bool:
    for patterns in nearest_first:
        verdict = patterns.match(path, is_folder)
        if verdict is not None:
            return verdict
    return False


def _inherited_ignores(folder: Path) -> list[Patterns]:
    """The `.gitignore` files between `folder` and the top of its repository."""
    chain = [folder, *folder.parents]
    top = next((place for place in chain if os.access(place / ".git", os.F_OK)), folder)
    ignores = [each for place in chain[1 : chain.index(top) + 1] for each in _read_ignores(place)]
    # Whoever names an ignored folder, such as `build/`, wants to see inside it.
    return [] if _is_ignored(str(folder), True, ignores) else ignores


def _read_ignores(folder: Path) -> list[Patterns]:
    path = folder / ".gitignore"
    try:
        data = path.read_bytes() if path.is_file() else b""
    except OSError:
        return []
    lines = data.decode(detect_encoding(data), "replace").splitlines()
    return [Patterns.compile(folder, lines)] if lines else []
