"""Reads the frames of the tracebacks around an error."""

import re
from typing import NamedTuple

from treespec_lsp.logs.reading.scanner import Stream

TRACEBACK = "Traceback ("
_LONGEST_TRACEBACK = 50_000
_FRAME = re.compile(
    r"""File\ "(?P<python>[^"\n]{1,500})",\ line\ (?=\d)
      | File\ (?P<ipython>[^\s"][^\n]{0,500}?\.py):(?=\d)
      | ^(?P<pytest>\S{1,500}\.py):(?=\d+:)
    """,
    re.X | re.M,
)
_LINE_NUMBER = re.compile(r"(\d{1,9})[^\n]*\n?([^\n]*)")


class TracebackFrame(NamedTuple):
    """`path` is as on the machine that wrote the log, with `/`. `next_line` is most often code."""

    path: str
    line: int
    next_line: str


def traceback_above(stream: Stream, offset: int) -> str:
    """The text from the start of the last traceback up to `offset`."""
    text = stream.text[max(offset - _LONGEST_TRACEBACK, 0) : offset]
    return text[max(text.rfind(TRACEBACK), 0) :]


def tracebacks_from(stream: Stream, offset: int) -> list[list[TracebackFrame]]:
    """The frames of the error at `offset`, and then those of each error that follows it.

    torch logs the cause of a failed load with its own frames alone, and then raises another error.
    """
    below = stream.text[offset : offset + _LONGEST_TRACEBACK].split(TRACEBACK)[1:]
    return [_frames(text) for text in (traceback_above(stream, offset), *below)]


def _frames(traceback: str) -> list[TracebackFrame]:
    frames = []
    for start in _FRAME.finditer(traceback):
        path = start["python"] or start["ipython"] or start["pytest"]
        if rest := _LINE_NUMBER.match(traceback, start.end()):
            frames.append(TracebackFrame(path.replace("\\", "/"), int(rest[1]), rest[2]))
    return frames
