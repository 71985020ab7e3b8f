"""A place in a log, from which the readers of printed structures go forward."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from treespec_core._internal import MAX_DEPTH
from treespec_lsp.logs.reading.values import CLOSERS, STRING, TOKEN

_BRACKETS = re.compile(rf"{STRING}|[(\[{{}}\]),]")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_BEFORE_ERROR = re.compile(
    r"^(.{1,160}?)(?:Traceback \(|(?<![\w.])[\w.]*(?:Error|Exception):)", re.M
)
_LONGEST_VALUE = 1 << 22
# A label is as long as its node is deep, so only so many steps may lie below a usual depth.
_USUAL_DEPTH, _MOST_DEEPER_STEPS = 30, 2_000_000


class LogError(ValueError):
    """The log does not hold what was asked for, or that cannot be read."""


@dataclass
class Stream:
    """What one process wrote, and for each of its lines the number that it has in the log."""

    text: str
    line_numbers: Sequence[int]

    def line_at(self, offset: int) -> int:
        return self.line_numbers[self.text.count("\n", 0, offset)]

    @cached_property
    def line_break(self) -> re.Pattern[str]:
        """A line break, with the prefix that an error's lines have here, whatever its numbers."""
        found = {match[1].rstrip() for match in islice(_BEFORE_ERROR.finditer(self.text), 50)}
        shapes = {re.sub(r"\d+", r"\\d++", re.escape(prefix)) for prefix in found}
        return re.compile(f"\n(?:{'|'.join(sorted(shapes, key=len, reverse=True))})?")


class Scanner:
    """Unless it `is_exact`, readers drop what equal trees may differ in, such as addresses."""

    def __init__(self, stream: Stream, offset: int, is_exact: bool = False) -> None:
        self.stream = stream
        self.text = stream.text
        self.offset = offset
        self.is_exact = is_exact
        self._deeper_steps = 0

    def peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self.text, self.offset)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := self.peek(pattern):
            self.offset = match.end()
        return match

    def take_until(self, stop: re.Pattern[str], *, skips_objects: bool = False) -> str:
        """The text up to where `stop` matches outside all brackets and quotes, which is skipped.

        With `skips_objects`, `<...>` counts as a pair of brackets.
        """
        start = self.offset
        awaited: list[str] = []
        tokens = TOKEN if skips_objects else _BRACKETS
        for token in tokens.finditer(self.text, start, start + _LONGEST_VALUE):
            is_closer = token[0] in CLOSERS.values()
            # An object may print a bracket that it never closes.
            is_outside = not awaited or (is_closer and token[0] not in awaited[-20:])
            if is_outside and (end := stop.match(self.text, token.start())):
                self.offset = end.end()
                text = self.text[start : token.start()]
                if "\n" in text:
                    text = self.stream.line_break.sub("\n", text)
                return text if self.is_exact else _ADDRESS.sub("", text)
            if token[0] in CLOSERS:
                awaited.append(CLOSERS[token[0]])
            elif is_closer and awaited:
                awaited.pop()
        raise self.error("it is cut short")

    def count_node(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.error(f"it is deeper than {MAX_DEPTH:,} levels")
        self._deeper_steps += max(depth - _USUAL_DEPTH, 0)
        if self._deeper_steps > _MOST_DEEPER_STEPS:
            raise self.error(f"too much of it is deeper than {_USUAL_DEPTH} levels")

    def error(self, reason: str | None = None) -> LogError:
        found = self.text[self.offset : self.offset + 30]
        reason = reason or (f"at {found!r}" if len(found) == 30 else "it is cut short")
        line = self.stream.line_at(self.offset)
        return LogError(f"cannot read the printed structure on line {line}: {reason}")
