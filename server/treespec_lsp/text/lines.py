"""Converts between offsets and lines. Only LF, CRLF and CR end a line."""

from bisect import bisect_left
from itertools import islice
from typing import NamedTuple

from treespec_lsp.text.patterns import lazy_pattern

_BREAK = lazy_pattern(r"\r\n|\r|\n")
_BLOCK = 4096


class Span(NamedTuple):
    """A range of code points; `end` is exclusive."""

    start: int
    end: int


class LineIndex:
    """Counts lines a block at a time, so that neither a million lines nor one huge one is slow.

    Lines count from 0.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        # For each block: how many lines end before it, and where its first line starts.
        self._lines_before = [0]
        self._line_starts = [0]
        for start in range(0, len(text) - _BLOCK + 1, _BLOCK):
            line, line_start = self._advance(start, start + _BLOCK)
            self._lines_before.append(line)
            self._line_starts.append(line_start)

    def locate(self, offset: int) -> tuple[int, int]:
        """The line that holds `offset`, and the offset at which that line starts."""
        offset = min(offset, len(self.text))
        return self._advance(offset - offset % _BLOCK, offset)

    def line_span(self, line: int) -> Span:
        """A line without its ending. A line past the last is empty, at the end of the text."""
        before, after = self._break(line - 1) if line else Span(0, 0), self._break(line)
        return Span(before.end, after.start)

    def _advance(self, start: int, end: int) -> tuple[int, int]:
        text, block = self.text, start // _BLOCK
        if end > start and text.startswith("\r\n", end - 1):
            end -= 1  # That line ends only after the LF.
        breaks = text.count("\n", start, end)
        last = text.rfind("\n", start, end)
        if (last_return := text.rfind("\r", start, end)) >= 0:
            breaks += text.count("\r", start, end) - text.count("\r\n", start, end)
            last = max(last, last_return)
        return self._lines_before[block] + breaks, last + 1 if breaks else self._line_starts[block]

    def _break(self, line: int) -> Span:
        block = bisect_left(self._lines_before, line + 1) - 1
        start = block * _BLOCK
        if start and self.text.startswith("\r\n", start - 1):
            start -= 1
        matches = _BREAK.finditer(self.text, start)
        found = next(islice(matches, line - self._lines_before[block], None), None)
        return Span(*found.span()) if found else Span(len(self.text), len(self.text))
