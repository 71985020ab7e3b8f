"""Changes to a text."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from treespec_lsp.text.lines import Span


class TextEdit(NamedTuple):
    """Puts `text` in place of what stands at `span`."""

    span: Span
    text: str


class FileEdit(NamedTuple):
    """Edits of one file. `path` is `None` for the document that is being worked on."""

    edits: Sequence[TextEdit]
    path: Path | None = None


def apply_edits(text: str, edits: Iterable[TextEdit]) -> tuple[str, int]:
    """Apply those of `edits` that do not overlap an earlier one. Gives their number too."""
    pieces, offset = [], 0
    for edit in sorted(edits, key=lambda edit: edit.span):
        if edit.span.start >= offset:
            pieces += [text[offset : edit.span.start], edit.text]
            offset = edit.span.end
    return "".join([*pieces, text[offset:]]), len(pieces) // 2


def difference(old: str, new: str) -> list[TextEdit]:
    """One edit that leaves the equal lines at both ends alone, and so the cursor too."""
    if old == new:
        return []
    old_lines, new_lines = old.split("\n"), new.split("\n")
    head = _equal_start(old_lines[:-1], new_lines[:-1])
    tail = _equal_start(old_lines[: len(head) : -1], new_lines[: len(head) : -1])
    start, kept = sum(len(line) + 1 for line in head), len("\n".join(tail))
    return [TextEdit(Span(start, len(old) - kept), new[start : len(new) - kept])]


def _equal_start(one: list[str], other: list[str]) -> list[str]:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    return [line for line, _ in pairs]
