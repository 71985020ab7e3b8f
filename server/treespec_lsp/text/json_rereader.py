"""Reads one version of a JSON text after another, scanning only what an edit has touched."""

from typing import Any, NamedTuple

from treespec_lsp.text.json_reader import WINDOW, JsonText, Parser, Value


class Rereader:
    """Gives what `read_json` gives. Versions share the data of their equal containers."""

    def __init__(self) -> None:
        self._last = _Version("", {})

    def __call__(self, text: str) -> JsonText:
        parser = _RememberingParser(text, self._last)
        json = parser.read()
        self._last = parser.version
        return json


class _Version(NamedTuple):
    """`intact` has the data and the end of each container that was scanned, by its start."""

    text: str
    intact: dict[int, tuple[Any, int]]


class _RememberingParser(Parser):
    def __init__(self, text: str, last: _Version) -> None:
        super().__init__(text)
        self.version = _Version(text, {})
        self._last = last

    def scan_window(self, offset: int) -> Value | None:
        value = self._recall(offset) or super().scan_window(offset)
        # Whether a longer one is scanned or opened depends on where the window stands.
        if value is not None and value.end - offset <= WINDOW:
            self.version.intact[offset] = value.data, value.end
        return value

    def _recall(self, offset: int) -> Value | None:
        """What stands before an edit has not moved, and what follows it has moved as one."""
        text, intact = self._last
        for start in (offset, offset + len(text) - len(self.text)):
            if start in intact:
                data, end = intact[start]
                if self.text.startswith(text[start:end], offset):
                    return Value(self.text, data, offset, offset + end - start)
        return None
