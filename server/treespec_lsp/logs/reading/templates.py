"""Makes regular expressions of the templates in `wordings`."""

import re
from functools import cache
from typing import NamedTuple

from treespec_lsp.logs.reading.notations import ANY_TREE, NOTATIONS, Notation
from treespec_lsp.logs.reading.wordings import DETAILS

_STRUCTURE_FIELD = re.compile(r"\{(expected|found)(?::(\w+))?\}")
_PIECE = re.compile(r"(\{\w+\}|\.\.\.| )")
_NOT_LITERAL = re.compile(r"\{[\w:]+\}|\.\.\.")
_GAP = r"(?s:.){0,5000}?"


class TemplatePart(NamedTuple):
    """Some words, and the structure that follows them, if one does."""

    words: re.Pattern[str]
    side: str | None = None
    notation: Notation | None = None


@cache
def parts_of(template: str) -> list[TemplatePart]:
    pieces = _STRUCTURE_FIELD.split(template)
    parts = []
    for words, side, name in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
        notation = NOTATIONS[name or "tree"]
        # After any text, a `*` may be anything, and only a structure's name shows where it starts.
        start = ANY_TREE.pattern if words.endswith("...") and not name else notation.start
        # A gap ends at the first place that fits, since trying each end of two gaps is quadratic.
        head, *rest = f"{pattern_of(words)}(?={start})".split(_GAP)
        pattern = head + "".join(f"(?>{_GAP}{each})" for each in rest)
        parts.append(TemplatePart(re.compile(pattern), side, notation))
    return parts or [TemplatePart(re.compile(pattern_of(template)))]


@cache
def pattern_of(template: str) -> str:
    """The regular expression for a template, with any text in place of a structure."""

    def convert(piece: str) -> str:
        if piece[1:-1] in DETAILS and piece[0] == "{":
            return f"(?P<{piece[1:-1]}>{DETAILS[piece[1:-1]]})"
        return {"...": _GAP, " ": r"\s++"}.get(piece) or re.escape(piece)

    return "".join(map(convert, _PIECE.split(_STRUCTURE_FIELD.sub("...", template))))


def opening_of(template: str) -> str:
    """A template up to its first gap or structure."""
    return _STRUCTURE_FIELD.sub("...", template).partition("...")[0]


def longest_phrase(template: str) -> str:
    """The longest text without a field or a gap in a template's opening."""
    return max(_NOT_LITERAL.split(opening_of(template)), key=len)
