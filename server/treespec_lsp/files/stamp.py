"""Whether a file has changed: it has if its stamp has."""

import os
from typing import NamedTuple


class Stamp(NamedTuple):
    """What the system records of a file, and a write alters.

    Attributes:
        modified_ns: The only time that a write moves on Windows.
        changed_ns: Elsewhere, it moves even if a copy or an unpacking sets `modified_ns` back.
    """

    size: int
    modified_ns: int
    changed_ns: int


def stamp_of(path: str | os.PathLike[str]) -> Stamp | None:
    """`None` if there is no such file. Take it before reading, so that no write is missed."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)
