"""Places in files, by line and column."""

from pathlib import Path
from typing import NamedTuple

from treespec_lsp.text.lines import LineIndex, Span


class Position(NamedTuple):
    """A place in a file or an archive member. Both count from 1, and columns in code points."""

    line: int
    column: int


Position.__module__ = "treespec_lsp"  # Pickles name a public class by its public path.


class FileRange(NamedTuple):
    """A range of a file; `end` is exclusive.

    In a notebook, `cell` counts all cells from 1, and the lines count within that cell.
    """

    path: Path
    start: Position
    end: Position
    cell: int | None = None


def positions(lines: LineIndex, span: Span) -> tuple[Position, Position]:
    (first, first_start), (last, last_start) = lines.locate(span.start), lines.locate(span.end)
    start = Position(first + 1, span.start - first_start + 1)
    return start, Position(last + 1, span.end - last_start + 1)
