"""Turns the bytes of a file into text, however an editor or a shell saved them, and back."""

import codecs
from typing import NamedTuple


class Encoding(NamedTuple):
    """How a text was stored, so that a rewrite can store it the same way."""

    codec: str = "utf-8"
    mark: bytes = b""

    def decode(self, data: bytes, errors: str = "strict") -> str:
        return str(memoryview(data)[len(self.mark) :], self.codec, errors)

    def encode(self, text: str) -> bytes:
        # Half a surrogate pair can only stand in a JSON string, where this is its escape.
        return self.mark + text.encode(self.codec, "backslashreplace")


_PLAIN = Encoding()

# The little-endian UTF-32 mark starts with the UTF-16 one, so it comes first.
_MARKED = (
    Encoding("utf-8", codecs.BOM_UTF8),
    Encoding("utf-32-le", codecs.BOM_UTF32_LE),
    Encoding("utf-32-be", codecs.BOM_UTF32_BE),
    Encoding("utf-16-le", codecs.BOM_UTF16_LE),
    Encoding("utf-16-be", codecs.BOM_UTF16_BE),
)

# Every format that we read starts with ASCII, so zero bytes give a wide encoding away.
_BY_ZERO_BYTES: dict[tuple[bool, ...], Encoding] = {
    (False, True, True, True, False, True, True, True): Encoding("utf-32-le"),
    (True, True, True, False, True, True, True, False): Encoding("utf-32-be"),
    (False, True) * 4: Encoding("utf-16-le"),
    (True, False) * 4: Encoding("utf-16-be"),
}


def detect_encoding(data: bytes) -> Encoding:
    """The encoding that the first bytes of `data` show; UTF-8 when they show none."""
    if data[:1].isascii() and b"\0" not in data[:2]:
        return _PLAIN
    for encoding in _MARKED:
        if data.startswith(encoding.mark):
            return encoding
    return _BY_ZERO_BYTES.get(tuple(byte == 0 for byte in data[:8]), _PLAIN)


def decode_text(data: bytes) -> str:
    """The text of `data`, without a byte order mark. Raises `UnicodeDecodeError`."""
    return detect_encoding(data).decode(data)
