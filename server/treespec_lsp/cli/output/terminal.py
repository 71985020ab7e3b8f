"""Standard output and error: exit codes, encoding, colour, progress, and text that stays text."""

import errno
import io
import json
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Protocol, TextIO, TypeVar

from treespec_lsp.files.progress import running_tasks, working_on
from treespec_lsp.text.inert import inert

FINE, FAULTS, FAILED = 0, 1, 2

_CODES = {"error": "1;31", "warning": "1;33", "frame": "1;34", "bold": "1", "good": "32"}
_WIPE_LINE, _WRAP_OFF, _WRAP_ON = "\r\x1b[K", "\x1b[?7l", "\x1b[?7h"
_PROGRESS_DELAY = 1.0
_PROGRESS_INTERVAL = 0.2
_READER_HAS_GONE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)
# CI runners obey a line that starts with `::`, and `##[` or `##vso[` anywhere.
_LEADING_COMMAND = re.compile(r"^( *):(?=:)", re.M)
_INLINE_COMMAND = re.compile(r"#(?=#(?:vso)?\[)")


class CommandError(Exception):
    """The command cannot do its job. The message is for the user."""


class Palette:
    """Colours text if its stream is a terminal, and makes it inert in any case."""

    def __init__(self, stream: TextIO, mode: str = "auto") -> None:
        is_wanted = not os.environ.get("NO_COLOR") and _takes_escape_codes(stream)
        self._is_on = mode == "always" or (mode == "auto" and is_wanted)

    def __call__(self, style: str, text: str) -> str:
        return f"\x1b[{_CODES[style]}m{inert(text)}\x1b[0m" if self._is_on else inert(text)


def _takes_escape_codes(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def prepare_streams() -> None:
    """Decide how output is encoded: a file or a pipe gets the same bytes on every system.

    They are UTF-8, with line ends as written. A terminal keeps its own encoding, and
    PYTHONIOENCODING is obeyed. A character that these lack is escaped.
    """
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # The shell has closed it.
            setattr(sys, name, io.StringIO())
        elif isinstance(stream, io.TextIOWrapper):
            is_chosen = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            encoding = stream.encoding if is_chosen else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace", newline="\n")
    if sys.platform == "win32" and (sys.stdout.isatty() or sys.stderr.isatty()):
        from colorama import just_fix_windows_console

        just_fix_windows_console()  # The old console window shows escape codes unless told.


def write_document(text: str) -> None:
    """Print the contents of a file. They are UTF-8 whatever was chosen for people to read."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    write(text)


def write(text: str, stream: TextIO | None = None) -> None:
    """Write `text` as it is. A reader that has gone, such as `head`, is no error."""
    if text:
        with progress_hidden():
            _send(text, stream or sys.stdout)


def _send(text: str, stream: TextIO) -> None:
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        if error.errno not in _READER_HAS_GONE:
            raise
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


class _HasPath(Protocol):
    @property
    def path(self) -> str: ...


_File = TypeVar("_File", bound=_HasPath)


def with_progress(files: Sequence[_File], verb: str = "Checking") -> Iterator[_File]:
    """Yield `files`, and name each as the work in hand until the next is asked for."""
    for number, file in enumerate(files, 1):
        place = f" {number:,} of {len(files):,}:" if len(files) > 1 else ""
        with working_on(f"{verb}{place} {os.path.basename(file.path)}"):
            yield file


@contextmanager
def progress_shown() -> Iterator[None]:
    """Once the block has become a wait, keep a line on the terminal that says what it does."""
    global _progress_line
    if not _takes_escape_codes(sys.stderr):
        yield
        return
    line = _progress_line = _ProgressLine()
    try:
        yield
    finally:
        _progress_line = None
        line.close()


def progress_hidden() -> AbstractContextManager[None]:
    """Leave the terminal to the block. The line comes back after another wait."""
    return _progress_line.hidden() if _progress_line else nullcontext()


class _ProgressLine:
    """A thread draws it, so it moves even during one long step that reports nothing."""

    def __init__(self) -> None:
        import threading

        self._start = time.monotonic()
        self._due = self._start + _PROGRESS_DELAY
        self._is_drawn = False
        self._lock = threading.RLock()
        self._closed = threading.Event()
        threading.Thread(target=self._keep_drawing, daemon=True).start()

    def close(self) -> None:
        with self.hidden():
            self._closed.set()

    @contextmanager
    def hidden(self) -> Iterator[None]:
        with self._lock:
            if self._is_drawn:
                self._is_drawn = False
                _send(_WIPE_LINE, sys.stderr)
            yield
            self._due = time.monotonic() + _PROGRESS_DELAY

    def _keep_drawing(self) -> None:
        while not self._closed.wait(_PROGRESS_INTERVAL):
            with self._lock:
                if time.monotonic() >= self._due and not self._closed.is_set():
                    self._is_drawn = True
                    # With wrapping off, a narrow terminal cuts the line, and one wipe clears it.
                    _send(f"{_WIPE_LINE}{_WRAP_OFF}{self._text()}{_WRAP_ON}", sys.stderr)

    def _text(self) -> str:
        steps = [
            f"{task.title} {task.done / task.total:.0%}" if task.total else task.title
            for task in running_tasks()
        ]
        return inert(f"[{time.monotonic() - self._start:.0f} s] {', '.join(steps) or 'Working'}")


_progress_line: _ProgressLine | None = None
