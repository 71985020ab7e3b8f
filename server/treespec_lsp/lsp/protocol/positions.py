"""Converts between offsets and the protocol's positions, in any of its three encodings."""

from bisect import bisect_right
from itertools import accumulate

from lsprotocol import types as lsp

from treespec_lsp.text import ranges
from treespec_lsp.text.lines import LineIndex, Span

ENCODINGS = ("utf-8", "utf-16", "utf-32")

_BLOCK = 1024


class Positions:
    """No conversion reads more than a few blocks of the text, however long the line is."""

    def __init__(self, text: str, encoding: str) -> None:
        self.text = text
        self._lines = LineIndex(text)
        self._encoding = encoding
        self._units_before: list[int] | None = None
        if encoding != "utf-32" and not text.isascii():
            blocks = (text[start : start + _BLOCK] for start in range(0, len(text), _BLOCK))
            self._units_before = list(accumulate(map(self._length, blocks), initial=0))

    def position(self, offset: int) -> lsp.Position:
        offset = min(offset, len(self.text))
        line, start = self._lines.locate(offset)
        return lsp.Position(line, self._units(offset) - self._units(start))

    def line(self, offset: int) -> int:
        return self._lines.locate(offset)[0]

    def range(self, span: Span) -> lsp.Range:
        return lsp.Range(self.position(span.start), self.position(span.end))

    def offset(self, position: lsp.Position) -> int:
        """A column past the end of its line means that end. One inside a character means its
        start, and a line past the last means the end of the text."""
        start, end = self._lines.line_span(position.line)
        if self._units_before is None:
            return min(start + position.character, end)
        wanted = self._units(start) + position.character
        return start + bisect_right(range(start, end + 1), wanted, key=self._units) - 1

    def span(self, given: lsp.Range) -> Span:
        return Span(*sorted((self.offset(given.start), self.offset(given.end))))

    def offset_of(self, place: ranges.Position) -> int:
        """The offset of a line and a column as the analysis counts them."""
        start, end = self._lines.line_span(place.line - 1)
        return min(start + place.column - 1, end)

    def _units(self, offset: int) -> int:
        if self._units_before is None:
            return offset
        block, inside = divmod(offset, _BLOCK)
        return self._units_before[block] + self._length(self.text[offset - inside : offset])

    def _length(self, text: str) -> int:
        if self._encoding == "utf-8":
            return len(text.encode("utf-8", "surrogatepass"))
        return len(text.encode("utf-16-le", "surrogatepass")) // 2
