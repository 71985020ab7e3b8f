"""Reads JSON with positions, and recovers from syntax errors.

Python code opens only the containers that are large or damaged. Each small, intact one goes to
the standard library's scanner in one call, and learns the positions of its items when first asked.
So reading costs little more than `json.loads`, and finding a place never costs a second pass.
"""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import Any, NamedTuple

from treespec_lsp.text.embedding import JSON_ESCAPES, Embedding, Literal, Piece
from treespec_lsp.text.json_tokens import Cause, JsonError, read_scalar, skip_noise
from treespec_lsp.text.lines import Span

MAX_NESTING = 5200
"""Room for the deepest tree, at two levels a node, with the deepest context at its bottom."""

WINDOW = 16_384
_MOST_FAULTS = 20_000
# The scanner is tried only near the top, since it may fail once for each level.
_MOST_SCANNED_NESTING = 64
_SPACE = re.compile(r"[ \t\n\r]*")
_scan = json.JSONDecoder().raw_decode


class Value:
    """A JSON value and its place.

    Attributes:
        data: The value as `json.loads` would give it.
        key: Its key in the object around it, or its index in the array.
        key_span: Where that key stands, quotes included; `None` in an array.
    """

    __slots__ = ("_by_key", "_items", "data", "end", "key", "key_span", "start", "text")

    def __init__(self, text: str, data: Any, start: int, end: int) -> None:
        self.text = text
        self.data = data
        self.start = start
        self.end = end
        self.key: str | int = 0
        self.key_span: Span | None = None
        self._items: list[Value] | None = None
        self._by_key: dict[str | int, Value] | None = None

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def content_span(self) -> Span:
        """The span without the quotes, if this is a string."""
        return unquoted(self.text, self.span) if isinstance(self.data, str) else self.span

    @property
    def items(self) -> list["Value"]:
        """The values directly inside, in the order of the text."""
        if not isinstance(self.data, list | dict):
            return []
        if self._items is None:
            self._items = Parser(self.text, whole_depth=1).open_intact(self)
        return self._items

    def get(self, *steps: str | int) -> "Value | None":
        """The value that `steps` lead to. Of repeated keys the last counts, as in `json`."""
        value, remaining = self.nearest(steps)
        return None if remaining else value

    def nearest(self, steps: Iterable[str | int]) -> tuple["Value", tuple[str | int, ...]]:
        """Follow `steps` as far as they lead. Gives the value reached and the steps left."""
        value, steps = self, tuple(steps)
        for taken, step in enumerate(steps):
            found = None
            if isinstance(value.data, dict):
                if value._by_key is None:
                    value._by_key = {item.key: item for item in value.items}
                found = value._by_key.get(step)
            elif isinstance(step, int) and step < len(value.items):
                found = value.items[step]
            if found is None:
                return value, steps[taken:]
            value = found
        return value, ()

    def item_at(self, offset: int) -> "Value | None":
        """The value directly inside whose text, or whose key, holds `offset`."""
        index = bisect_right(self.items, offset, key=lambda item: (item.key_span or item).start)
        return self.items[index - 1] if index and offset < self.items[index - 1].end else None

    def literal(self, outer: Embedding) -> Literal:
        """This string's value as a text of its own. `outer` is the text that was read."""
        return Literal(outer, [Piece(*self.content_span, JSON_ESCAPES)], self.data)


def unquoted(text: str, span: Span) -> Span:
    """`span` without the quotes at its ends; a half-typed string may lack either."""
    start = span.start + text.startswith(('"', "'"), span.start, span.end)
    return Span(start, span.end - text.endswith(('"', "'"), start, span.end))


class JsonText(NamedTuple):
    """What a text holds.

    Attributes:
        root: `None` if there is no value at all.
        errors: One for each fault, leaving out those that follow from an earlier one.
        damage: Each offset, in order, at which the reading had to guess.
    """

    root: Value | None
    errors: list[JsonError]
    damage: list[int]

    def is_damaged(self, span: Span) -> bool:
        index = bisect_left(self.damage, span.start)
        return index < len(self.damage) and self.damage[index] <= span.end


JsonReader = Callable[[str], JsonText]


def read_json(text: str) -> JsonText:
    return Parser(text).read()


def read_json_for_its_data(text: str) -> JsonText:
    """Gives what `read_json` gives, sooner. Finding a place deep in it then takes a second scan."""
    return Parser(text, whole_depth=2).read()


class _Expect(Enum):
    VALUE = auto()
    KEY = auto()
    COLON = auto()
    COMMA = auto()


# These leave no doubt about what was meant.
_HARMLESS = (Cause.COMMENT, Cause.PYTHON, Cause.TRAILING_COMMA)
# One slip of these kinds shows in many places.
_REPORTED_ONCE = (Cause.BRACKET, Cause.COMMENT, Cause.CONFLICT, Cause.PYTHON)


class Parser:
    """Each container inside `whole_depth` others goes to the scanner whole, however large."""

    def __init__(self, text: str, whole_depth: int | None = None) -> None:
        self.text = text
        self.whole_depth = whole_depth
        self.root: Value | None = None
        self.unclosed: list[Value] = []
        self.expect = _Expect.VALUE
        self.key: tuple[str, Span] | None = None
        self.comma: int | None = None  # Where the last token stands, if it was a comma.
        self.window, self.window_start = "", 0
        self.errors: list[JsonError] = []
        self.damage: list[int] = []
        self.causes: set[Cause] = set()
        self.has_recovered = True  # Whether something intact has followed the last fault.
        self.surplus: dict[str, int] = {}

    def read(self) -> JsonText:
        # Most files are small and valid, and need nothing but the scanner.
        is_small = len(self.text) <= WINDOW and self.text.startswith(("[", "{"))
        self.root = self.scan_window(0) if is_small else None
        offset = self.root.end if self.root else self._run(0)
        if self.unclosed:
            self._finish_early(offset)
        elif self.root is None:
            self.report(JsonError(Cause.SYNTAX, Span(0, offset), "there is no JSON here"))
        else:
            offset = self._skip(offset)
            if offset < len(self.text):
                span = Span(offset, offset + 1)
                self.report(JsonError(Cause.BRACKET, span, "more text follows the JSON value"))
        return JsonText(self.root, self.errors, sorted(self.damage))

    def open_intact(self, container: Value) -> list[Value]:
        copy = self._open(container.start)
        self._run(container.start + 1)
        return copy.items

    def report(self, error: JsonError) -> None:
        is_harmless = error.cause in _HARMLESS
        is_repeat = error.cause in _REPORTED_ONCE and error.cause in self.causes
        if (self.has_recovered or error.cause is Cause.DEPTH) and not is_repeat:
            self.errors.append(error)
        self.causes.add(error.cause)
        if not is_harmless:
            self.damage.append(error.span.start)
            self.has_recovered = False

    def _run(self, offset: int) -> int:
        text = self.text
        while (self.unclosed or self.root is None) and len(self.damage) < _MOST_FAULTS:
            offset = self._skip(offset)
            character = text[offset : offset + 1]
            if not character or len(self.unclosed) > MAX_NESTING:
                break
            if character == "," and self.expect is _Expect.COMMA:
                self._expect_item()
                self.comma = offset
                offset += 1
                continue
            if character in "]}":
                offset = self._close(character, offset)
            elif character in ",:":
                offset = self._separator(character, offset)
            else:
                offset = self._key_or_value(character, offset)
            self.comma = None
        return offset

    def _skip(self, offset: int) -> int:
        while True:
            space = _SPACE.match(self.text, offset)
            offset = space.end() if space else offset
            if self.text[offset : offset + 1] not in "/#<=|>`":
                return offset
            end = skip_noise(self.text, offset, self.report)
            if end == offset:
                return offset
            offset = end

    def _expect_item(self) -> None:
        self.key = None
        self.expect = _Expect.KEY if isinstance(self.unclosed[-1].data, dict) else _Expect.VALUE

    def _unexpected(self, offset: int, found: str, cause: Cause = Cause.SYNTAX) -> None:
        wanted = {_Expect.VALUE: "a value", _Expect.KEY: "a key", _Expect.COLON: "':'"}.get(
            self.expect
        ) or f"',' or '{_closer(self.unclosed[-1])}'"
        span = Span(offset, offset + 1)
        self.report(JsonError(cause, span, f"expected {wanted}, found {found}"))

    def _separator(self, character: str, offset: int) -> int:
        if character == ":" and self.expect is _Expect.COLON:
            self.expect = _Expect.VALUE
        else:
            self._unexpected(offset, repr(character))
            if character == "," and self.unclosed:
                self._expect_item()
        return offset + 1

    def _close(self, character: str, offset: int) -> int:
        if not self.unclosed or character != _closer(self.unclosed[-1]):
            self._unexpected(offset, repr(character), Cause.BRACKET)
            if len(self.unclosed) < 2 or self._is_surplus(character):
                return offset + 1
            self._pop(offset)
            return offset
        if self.comma is not None:
            span = Span(self.comma, self.comma + 1)
            self.report(JsonError(Cause.TRAILING_COMMA, span, "JSON allows no trailing comma"))
        elif self.key is not None:
            self._unexpected(offset, repr(character))
        self._pop(offset + 1)
        return offset + 1

    def _is_surplus(self, closer: str) -> bool:
        """Whether the text has more of `closer` than it needs, rather than lacking another."""
        if closer not in self.surplus:
            opener = "[" if closer == "]" else "{"
            self.surplus[closer] = self.text.count(closer) - self.text.count(opener)
        self.surplus[closer] -= 1
        return self.surplus[closer] >= 0

    def _pop(self, end: int) -> None:
        self.unclosed.pop().end = end
        self.key, self.comma, self.expect = None, None, _Expect.COMMA

    def _key_or_value(self, character: str, offset: int) -> int:
        if self.expect is _Expect.COMMA or self.expect is _Expect.COLON:
            self._unexpected(offset, "a string" if character == '"' else repr(character))
            if self.expect is _Expect.COMMA:
                self._expect_item()
            else:
                self.expect = _Expect.VALUE
        if character not in "[{":
            data, end = read_scalar(self.text, offset, self.expect is _Expect.KEY, self.report)
            if self.expect is _Expect.KEY:
                self.key, self.expect = (str(data), Span(offset, end)), _Expect.COLON
            else:
                self._add(Value(self.text, data, offset, end))
            return end
        if self.expect is _Expect.KEY:
            self._unexpected(offset, repr(character), Cause.BRACKET)
            if len(self.unclosed) > 1 and isinstance(self.unclosed[-2].data, list):
                self._pop(offset)  # The next item starts, so this one lacks its brace.
            else:
                self.key = ("", Span(offset, offset))
        if (value := self._scan_intact(offset)) is None:
            self._open(offset)
            return offset + 1
        self._add(value)
        self.has_recovered |= character == "{" and bool(value.data)
        return value.end

    def _scan_intact(self, offset: int) -> Value | None:
        if len(self.unclosed) > _MOST_SCANNED_NESTING:
            return None
        if len(self.unclosed) == self.whole_depth:
            try:
                data, end = _scan(self.text, offset)
                return Value(self.text, data, offset, end)
            except (ValueError, RecursionError):
                self.whole_depth = None  # Each failure costs a pass over all the text before it.
        if not self.window or offset - self.window_start > WINDOW:
            self.window, self.window_start = self.text[offset : offset + 2 * WINDOW], offset
        return self.scan_window(offset)

    def scan_window(self, offset: int) -> Value | None:
        """The container at `offset`, if it is intact and ends inside the window."""
        try:
            data, end = _scan(self.window, offset - self.window_start)
        except (ValueError, RecursionError):
            return None
        return Value(self.text, data, offset, self.window_start + end)

    def _open(self, offset: int) -> Value:
        value = Value(self.text, [] if self.text[offset] == "[" else {}, offset, len(self.text))
        value._items = []
        self._add(value)
        self.unclosed.append(value)
        self._expect_item()
        return value

    def _add(self, value: Value) -> None:
        if not self.unclosed:
            self.root = value
            return
        parent = self.unclosed[-1]
        if self.key is None:
            value.key = len(parent.data)
            parent.data.append(value.data)
        else:
            value.key, value.key_span = self.key
            parent.data[value.key] = value.data
        parent.items.append(value)
        self.key, self.expect = None, _Expect.COMMA

    def _finish_early(self, offset: int) -> None:
        if len(self.unclosed) > MAX_NESTING:
            span = Span(offset - 1, offset)
            self.report(JsonError(Cause.DEPTH, span, "the JSON is nested too deeply"))
            return
        end = len(self.text.rstrip()) if offset == len(self.text) else offset
        missing = "".join(_closer(value) for value in self.unclosed[:-9:-1])
        missing += "..." if len(self.unclosed) > 8 else ""
        self.report(
            JsonError(
                Cause.BRACKET,
                Span(end - 1, end),
                f"the text ends before its closing {missing!r}",
                "it is truncated, or a bracket is missing",
            )
        )


def _closer(container: Value) -> str:
    return "]" if isinstance(container.data, list) else "}"
