"""What a code action does, as plain records."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple

from treespec_lsp.diagnostics import Diagnostic
from treespec_lsp.text.lines import Span

Purpose = Literal["fix", "fix-all", "format", "convert", "copy"]


class Replacement(NamedTuple):
    span: Span
    text: str


class Change(NamedTuple):
    """Edits of one text. `path` is `None` for the document that the action was asked for."""

    replacements: Sequence[Replacement]
    path: Path | None = None


class Impossible(Exception):
    """An action cannot be carried out, for the reason in its message."""


class Action(NamedTuple):
    """`effect` gives a change, or a text for the clipboard. It may raise `Impossible`.

    Attributes:
        is_costly: Whether `effect` is worth calling only once the user has chosen the action.
    """

    title: str
    purpose: Purpose
    effect: Callable[[], Change | str]
    diagnostic: Diagnostic | None = None
    is_preferred: bool = False
    is_costly: bool = False


def difference(old: str, new: str) -> list[Replacement]:
    """One replacement that leaves the equal lines at both ends alone, and so the cursor too."""
    if old == new:
        return []
    old_lines, new_lines = old.split("\n"), new.split("\n")
    head = _equal_start(old_lines[:-1], new_lines[:-1])
    tail = _equal_start(old_lines[: len(head) : -1], new_lines[: len(head) : -1])
    start, kept = sum(len(line) + 1 for line in head), len("\n".join(tail))
    return [Replacement(Span(start, len(old) - kept), new[start : len(new) - kept])]


def _equal_start(one: list[str], other: list[str]) -> list[str]:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    return [line for line, _ in pairs]
