"""Maps offsets of a text that stands, escaped, inside a file or inside another such text."""

import json
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from treespec_lsp.text.lines import Span
from treespec_lsp.text.patterns import lazy_pattern


class Escapes(NamedTuple):
    """The escapes of one kind of string literal.

    Attributes:
        pattern: Matches one escape, which stands for one character.
        decode: Gives that character.
        encode: Writes a text as it has to stand between the quotes.
    """

    pattern: re.Pattern[str]
    decode: Callable[[str], str]
    encode: Callable[[str], str]

    def unescape(self, literal: str) -> str:
        return self.pattern.sub(lambda escape: self.decode(escape[0]), literal)


class Piece(NamedTuple):
    """The inside of one literal. `escapes` is `None` for a raw one."""

    start: int
    end: int
    escapes: Escapes | None


class Embedding:
    """A text and its place in the file. This base class is the file's own text."""

    def __init__(self, text: str) -> None:
        self.text = text

    def to_file(self, span: Span) -> Span:
        return span

    def from_file(self, offset: int) -> int | None:
        """The offset in this text of one in the file; `None` if that lies outside."""
        return offset

    def escape(self, text: str) -> str:
        """What to write in the file so that `text` appears here."""
        return text


class Literal(Embedding):
    """The value of a string literal, or of several that are joined, in the text of `outer`."""

    def __init__(self, outer: Embedding, pieces: Sequence[Piece], text: str | None = None) -> None:
        self.outer = outer
        self.pieces = pieces
        if text is None:
            parts = ((outer.text[start:end], escapes) for start, end, escapes in pieces)
            text = "".join(escapes.unescape(part) if escapes else part for part, escapes in parts)
        super().__init__(text)

    def to_file(self, span: Span) -> Span:
        inner, outer = self._anchors
        first = bisect_right(inner, span.start) - 1
        start = end = outer[first] + span.start - inner[first]
        if span.end > span.start:
            # An end between two joined literals belongs to the first of them.
            last = bisect_left(inner, span.end)
            if last == len(inner) or inner[last] != span.end:
                last -= 1
            end = outer[last] + span.end - inner[last]
        return self.outer.to_file(Span(start, end))

    def from_file(self, offset: int) -> int | None:
        found = self.outer.from_file(offset)
        if found is None or not self.pieces[0].start <= found <= self.pieces[-1].end:
            return None
        inner, outer = self._anchors
        anchor = bisect_right(outer, found) - 1
        position = inner[anchor] + found - outer[anchor]
        if anchor + 1 < len(inner):  # Inside an escape, the offset is that of its character.
            position = min(position, max(inner[anchor + 1] - 1, inner[anchor]))
        return position

    def escape(self, text: str) -> str:
        escapes = self.pieces[0].escapes
        return self.outer.escape(escapes.encode(text) if escapes else text)

    @cached_property
    def _anchors(self) -> tuple[Sequence[int], Sequence[int]]:
        """Pairs of offsets, here and in `outer`. Between two pairs, the texts are the same."""
        inner, outer = array("i"), array("i")
        length = 0
        for start, end, escapes in self.pieces:
            inner.append(length)
            outer.append(start)
            shift = start - length
            for escape in escapes.pattern.finditer(self.outer.text, start, end) if escapes else ():
                escape_start, escape_end = escape.span()
                shift += escape_end - escape_start - 1
                inner.append(escape_end - shift)
                outer.append(escape_end)
            length = end - shift
            inner.append(length)
            outer.append(end)
        return inner, outer


def _decode_json_escape(escape: str) -> str:
    try:
        character: str = json.loads(f'"{escape}"')
    except ValueError:
        return escape[-1]
    return character


JSON_ESCAPES = Escapes(
    lazy_pattern(
        r"\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|.)", re.S
    ),
    _decode_json_escape,
    lambda text: json.dumps(text)[1:-1],
)
