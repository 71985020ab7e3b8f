"""Standard output and error: exit codes, colour, progress, and text that stays text."""

import json
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TextIO, TypeVar

from treespec_lsp.text.inert import inert

FINE, FAULTS, FAILED = 0, 1, 2

_T = TypeVar("_T")
_CODES = {"error": "1;31", "warning": "1;33", "frame": "1;34", "bold": "1", "good": "32"}
_PROGRESS_DELAY = 0.5
_PROGRESS_INTERVAL = 0.1
# CI runners obey a line that starts with `::`, and `##[` or `##vso[` anywhere.
_LEADING_COMMAND = re.compile(r"^( *):(?=:)", re.M)
_INLINE_COMMAND = re.compile(r"#(?=#(?:vso)?\[)")


class CommandError(Exception):
    """The command cannot do its job. The message is for the user."""


class Palette:
    """Colours text if its stream is a terminal, and makes it inert in any case."""

    def __init__(self, stream: TextIO, mode: str = "auto") -> None:
        is_wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._is_on = mode == "always" or (mode == "auto" and is_wanted and stream.isatty())

    def __call__(self, style: str, text: str) -> str:
        return f"\x1b[{_CODES[style]}m{inert(text)}\x1b[0m" if self._is_on else inert(text)


def write(text: str, stream: TextIO | None = None) -> None:
    """Write `text` as it is. A reader that has gone, such as `head`, is no error."""
    stream = stream or sys.stdout
    try:
        stream.write(text)
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def write_lines(lines: Iterable[str], stream: TextIO | None = None) -> None:
    """Write lines for a person to read. Each has been through `inert` or a `Palette`."""
    text = _LEADING_COMMAND.sub(r"\1\\x3a", "".join(f"{line}\n" for line in lines))
    write(without_ci_commands(text, r"\x23"), stream)


def write_json(value: Any) -> None:
    write(without_ci_commands(json.dumps(value, indent=2), r"\u0023") + "\n")


def without_ci_commands(text: str, hash_sign: str) -> str:
    """`text` with the `#` that would start a runner's command spelt as `hash_sign`."""
    return _INLINE_COMMAND.sub(lambda _: hash_sign, text)


def complain(message: str) -> None:
    paint = Palette(sys.stderr)
    first, *rest = message.split("\n")
    write_lines([f"{paint('error', 'error')}: {inert(first)}", *map(inert, rest)], sys.stderr)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows in aligned columns. One long cell does not widen the rest."""
    cells = [[inert(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), 60) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def with_progress(items: Sequence[_T]) -> Iterator[_T]:
    """Yield `items`, and count them on a terminal once the run has become a wait."""
    if not sys.stderr.isatty():
        yield from items
        return
    due, is_shown = time.monotonic() + _PROGRESS_DELAY, False
    try:
        for done, item in enumerate(items):
            if time.monotonic() >= due:
                write(f"\rChecking file {done + 1:,} of {len(items):,}", sys.stderr)
                due, is_shown = time.monotonic() + _PROGRESS_INTERVAL, True
            yield item
    finally:
        if is_shown:
            write("\r\x1b[K", sys.stderr)
