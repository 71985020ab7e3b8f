"""Reads single fields of a flatbuffer that may be damaged, without its schema."""

import os
import struct
from typing import BinaryIO


class DamagedError(Exception):
    """An offset leads nowhere. The argument says near which byte."""


class Flatbuffer:
    """Follows offsets in a file, reading a few bytes at a time."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        self.size = stream.seek(0, os.SEEK_END)
        # Offsets may lead to the same bytes again and again; a valid file stays far below this.
        self.budget = 8 * self.size

    def read(self, offset: int, length: int) -> bytes:
        self.budget -= length
        if offset < 0 or offset + length > self.size or self.budget < 0:
            raise DamagedError(offset)
        self.stream.seek(offset)
        return self.stream.read(length).ljust(length, b"\0")

    def number(self, offset: int, code: str) -> int:
        value: int = struct.unpack(f"<{code}", self.read(offset, struct.calcsize(code)))[0]
        return value

    def follow(self, offset: int) -> int:
        return offset + self.number(offset, "I")

    def field(self, table: int, field: int) -> int | None:
        """Where a field of a table stands; `None` if it has its default."""
        vtable, entry = table - self.number(table, "i"), 4 + 2 * field
        offset = self.number(vtable + entry, "H") if entry < self.number(vtable, "H") else 0
        return table + offset if offset else None

    def byte(self, table: int, field: int) -> int:
        offset = self.field(table, field)
        return 0 if offset is None else self.number(offset, "B")

    def table(self, table: int, field: int) -> int | None:
        offset = self.field(table, field)
        return None if offset is None else self.follow(offset)

    def vector(self, table: int, field: int, item_size: int = 4) -> range:
        """Where each item of a vector, or each byte of a string, stands."""
        if (start := self.table(table, field)) is None:
            return range(0)
        end = start + 4 + item_size * self.number(start, "I")
        if end > self.size:
            raise DamagedError(start)
        return range(start + 4, end, item_size)

    def text(self, place: range) -> str:
        return self.read(place.start, len(place)).decode("utf-8", "replace")
