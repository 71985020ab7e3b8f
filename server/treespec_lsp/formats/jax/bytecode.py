"""Reads two things from the MLIR bytecode of a module: its strings, and what `main` asserts.

A module also holds each exported function that it calls, with assertions in the same words. Only
their place among the operations tells whose they are.
"""

from functools import cached_property
from itertools import accumulate, pairwise

from treespec_lsp.formats.common.flatbuffer import DamagedError, Flatbuffer

MAGIC = b"ML\xefR"
_STRINGS, _ATTRIBUTE_DATA, _ATTRIBUTE_SIZES, _OPERATIONS = 0, 2, 3, 4
_IS_ALIGNED = 0x80
# The bits that say which parts an operation has.
_ATTRIBUTES, _RESULTS, _OPERANDS, _SUCCESSORS, _REGIONS, _USE_ORDERS, _PROPERTIES = (
    1 << bit for bit in range(7)
)


class _Reader:
    """Goes forward through a part of the file. Raises `DamagedError` at its end."""

    def __init__(self, buffer: Flatbuffer, place: range) -> None:
        self.buffer, self.offset, self.stop = buffer, place.start, place.stop

    def skip(self, length: int) -> range:
        if self.offset + length > self.stop:
            raise DamagedError(self.offset)
        self.offset += length
        return range(self.offset - length, self.offset)

    def take(self, length: int) -> bytes:
        return self.buffer.read(self.skip(length).start, length)

    def number(self) -> int:
        """The first byte has a low zero bit for each byte that follows it."""
        first = self.take(1)
        if first == b"\0":
            return int.from_bytes(self.take(8), "little")
        length = (first[0] & -first[0]).bit_length()
        return int.from_bytes(first + self.take(length - 1), "little") >> length

    def flagged_number(self) -> tuple[int, int]:
        return divmod(self.number(), 2)

    def numbers(self, count: int) -> list[int]:
        return [self.number() for _ in range(count)]

    def section(self, module_start: int = 0) -> tuple[int, range]:
        kind, length = self.take(1)[0], self.number()
        if kind & _IS_ALIGNED:
            alignment = self.number() or 1
            self.skip((module_start - self.offset) % alignment)
        return kind & ~_IS_ALIGNED, self.skip(length)


class Bytecode:
    """Each member raises `DamagedError` if what it reads is not as expected."""

    def __init__(self, buffer: Flatbuffer, place: range) -> None:
        self._buffer = buffer
        reader = _Reader(buffer, place)
        reader.skip(len(MAGIC))
        self._version = reader.number()
        while reader.take(1) != b"\0":  # The name of what wrote it.
            pass
        self._sections: dict[int, range] = {}
        while reader.offset < reader.stop:
            kind, self._sections[kind] = reader.section(place.start)

    @cached_property
    def strings(self) -> list[bytes]:
        reader = self._section(_STRINGS)
        lengths = reader.numbers(reader.number())
        return [reader.take(length)[:-1] for length in reversed(lengths)]

    def asserted_by_main(self) -> list[bytes]:
        """The message of each assertion in the first function, which is where JAX puts `main`."""
        reader = self._section(_OPERATIONS)
        for _ in ("module", "function"):
            self._enter_block(reader)
            self._read_operation(reader)
            _, is_in_a_section = reader.flagged_number()
            if is_in_a_section and self._version >= 2:
                reader = _Reader(self._buffer, reader.section()[1])
            reader.numbers(2)  # How many blocks and values the region has.
        messages = []
        for _ in range(self._enter_block(reader)):
            parts, attributes = self._read_operation(reader)
            if parts & _REGIONS:
                break
            if attributes is not None:
                messages += self._error_messages(attributes)
        return messages

    def _enter_block(self, reader: _Reader) -> int:
        """Skips its arguments, and gives the number of its operations."""
        operations, has_arguments = reader.flagged_number()
        if has_arguments:
            arguments = reader.number()
            for _ in range(arguments):
                _, has_location = reader.flagged_number()
                if has_location or self._version < 4:
                    reader.number()
            if self._version >= 3 and reader.take(1) != b"\0":
                _skip_use_orders(reader, arguments)
        return operations

    def _read_operation(self, reader: _Reader) -> tuple[int, int | None]:
        """Reads up to its regions. Gives the bits of its parts, and its dict of attributes."""
        _name, parts, _location = reader.number(), reader.take(1)[0], reader.number()
        attributes = reader.number() if parts & _ATTRIBUTES else None
        if parts & _PROPERTIES:
            reader.number()
        results = reader.numbers(reader.number()) if parts & _RESULTS else []
        for part in (_OPERANDS, _SUCCESSORS):
            if parts & part:
                reader.numbers(reader.number())
        if parts & _USE_ORDERS:
            _skip_use_orders(reader, len(results))
        return parts, attributes

    def _error_messages(self, attributes: int) -> list[bytes]:
        reader = self._attribute(attributes)
        entries = [reader.numbers(2) for _ in range(reader.number())]
        return [self._text(value) for key, value in entries if self._text(key) == b"error_message"]

    def _text(self, attribute: int) -> bytes:
        reader = self._attribute(attribute)
        if (index := reader.number()) >= len(self.strings):
            raise DamagedError(reader.offset)
        return self.strings[index]

    def _attribute(self, index: int) -> _Reader:
        """A reader that stands after the number of the attribute's kind."""
        if index >= len(self._attribute_places):
            raise DamagedError(self._section(_ATTRIBUTE_DATA).offset)
        reader = _Reader(self._buffer, self._attribute_places[index])
        reader.number()
        return reader

    @cached_property
    def _attribute_places(self) -> list[range]:
        reader = self._section(_ATTRIBUTE_SIZES)
        attributes, _types = reader.numbers(2)
        sizes: list[int] = []
        while len(sizes) < attributes:
            _dialect, count = reader.numbers(2)
            sizes += [reader.flagged_number()[0] for _ in range(count)]
        ends = accumulate(sizes, initial=self._section(_ATTRIBUTE_DATA).offset)
        return [range(start, stop) for start, stop in pairwise(ends)]

    def _section(self, kind: int) -> _Reader:
        return _Reader(self._buffer, self._sections.get(kind, range(0)))


def _skip_use_orders(reader: _Reader, values: int) -> None:
    for _ in range(reader.number() if values > 1 else 1):
        if values > 1:
            reader.number()
        reader.numbers(reader.flagged_number()[0])
