"""How paths compare. Windows ignores case, and editors send `c:` where a shell says `C:`.

Two absolute `Path` objects already compare in this way. Text never does, so it goes through here.
"""

import os
from collections.abc import Iterable

IGNORES_CASE = os.path.normcase("A") == "a"


def path_key(path: str | os.PathLike[str]) -> str:
    """Text that is equal for all spellings of a path. It is for comparing, not for showing.

    Links are not followed.
    """
    return os.path.normcase(os.path.abspath(path))


def path_below(folder: str, path: str) -> str | None:
    """The rest of `path` after `folder`, or `None` if it is not inside. Both are absolute."""
    start = folder if folder.endswith(os.sep) else folder + os.sep
    if os.path.normcase(path[: len(start)]) != os.path.normcase(start):
        return None
    return path[len(start) :]


def from_working_folder(path: str | os.PathLike[str]) -> str:
    """The way to `path` from the working folder. A path on another drive stays absolute."""
    try:
        return os.path.relpath(path)
    except ValueError:
        return os.path.abspath(path)


def expand_wildcards(arguments: Iterable[str]) -> list[str]:
    """Do for paths with `*` or `?` what the shells of Windows leave to the program.

    A path that matches nothing stays, so that it can be reported.
    """
    if os.name != "nt":
        return list(arguments)
    from glob import glob

    paths = []
    for argument in arguments:
        matches = []
        if "*" in argument or "?" in argument:
            # Brackets are ordinary characters there.
            matches = sorted(glob(argument.replace("[", "[[]"), recursive=True))
        paths += matches or [argument]
    return paths
