"""An ExecuTorch `.pte`: a flatbuffer, of which only the methods' signatures are read.

The file has no lines, so each spec is a member of its own, such as `forward/encoded_inp_str`.
"""

import os
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from treespec_lsp.sources.common.records import (
    AGAIN,
    MAX_TEXT_BYTES,
    Contents,
    Document,
    Obstacle,
    Role,
    Slot,
    Slots,
    SpecText,
    blocked,
    signature_name,
    too_large,
)
from treespec_lsp.text.embedding import Embedding
from treespec_lsp.text.lines import Span

# Field numbers in ExecuTorch's program.fbs.
_PROGRAM_PLANS = 1
_PLAN_NAME, _PLAN_METADATA, _PLAN_VALUES = 0, 1, 2
_VALUE_KIND, _VALUE_TABLE, _KIND_TENSOR = 0, 1, 5
_TENSOR_DTYPE, _TENSOR_SIZES = 0, 2
# For each role: the string's name, its field in the metadata, and the plan's field of indices.
_SIGNATURE: dict[Role, tuple[str, int, int]] = {
    "input": ("encoded_inp_str", 0, 3),
    "output": ("encoded_out_str", 1, 4),
}
_DTYPES = {
    0: "uint8", 1: "int8", 2: "int16", 3: "int32", 4: "int64", 5: "float16", 6: "float32",
    7: "float64", 11: "bool", 15: "bfloat16", 27: "uint16", 28: "uint32", 29: "uint64",
}  # fmt: skip
_MOST_DIMENSIONS = 64
_COMPACT_FORM = Obstacle(
    "no-spec", "the program stores ExecuTorch's own compact notation, which is not a torch treespec"
)


class _DamagedError(Exception):
    pass


class _Flatbuffer:
    """Follows offsets in a file, reading a few bytes at a time."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        self.size = stream.seek(0, os.SEEK_END)
        # Offsets may lead to the same bytes again and again; a sound file stays far below this.
        self.budget = 8 * self.size

    def read(self, offset: int, length: int) -> bytes:
        self.budget -= length
        if offset < 0 or offset + length > self.size or self.budget < 0:
            raise _DamagedError(offset)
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
            raise _DamagedError(start)
        return range(start + 4, end, item_size)

    def text(self, place: range) -> str:
        return self.read(place.start, len(place)).decode("utf-8", "replace")


def is_program(head: bytes) -> bool:
    return re.fullmatch(rb"ET\d\d", head[4:8]) is not None


def read_program(path: str, stream: BinaryIO) -> Iterator[Document]:
    buffer = _Flatbuffer(stream)
    documents = []
    try:
        for entry in buffer.vector(buffer.follow(0), _PROGRAM_PLANS):
            documents += _read_method(path, buffer, buffer.follow(entry))
    except _DamagedError as error:
        message = f"the program is truncated or damaged near byte {error.args[0]:,}"
        yield blocked(path, None, Obstacle("unreadable", message, AGAIN))
        return
    ours = [document for document in documents if document.contents.obstacles != [_COMPACT_FORM]]
    yield from ours or documents[:1]


def _read_method(path: str, buffer: _Flatbuffer, plan: int) -> list[Document]:
    if (metadata := buffer.table(plan, _PLAN_METADATA)) is None:
        return []
    method = buffer.text(buffer.vector(plan, _PLAN_NAME, 1)[:256])
    documents = []
    for role, (name, text_field, indices_field) in _SIGNATURE.items():
        member, place = f"{method}/{name}", buffer.vector(metadata, text_field, 1)
        if len(place) > MAX_TEXT_BYTES:
            documents.append(blocked(path, member, too_large(len(place))))
        elif (text := buffer.text(place)).startswith(("T", "L", "D", "N", "C", "$")):
            documents.append(blocked(path, None, _COMPACT_FORM))
        elif text:
            values = buffer.vector(plan, _PLAN_VALUES)
            indices = [buffer.number(at, "i") for at in buffer.vector(plan, indices_field)]
            # Mutated inputs and buffers are listed too, so another count proves no fault.
            slots = Slots([_slot(buffer, values, i) for i in indices], Span(0, 0), is_binding=False)
            spec = SpecText(signature_name(role, method), Embedding(text), role, slots=slots)
            documents.append(Document(path, member, text, Contents([spec])))
    return documents


def _slot(buffer: _Flatbuffer, values: range, index: int) -> Slot:
    if not 0 <= index < len(values):
        return Slot()
    value = buffer.follow(values[index])
    tensor = buffer.table(value, _VALUE_TABLE)
    if tensor is None or buffer.byte(value, _VALUE_KIND) != _KIND_TENSOR:
        return Slot()
    sizes = buffer.vector(tensor, _TENSOR_SIZES)[:_MOST_DIMENSIONS]
    shape = tuple(buffer.number(at, "i") for at in sizes)
    return Slot(_DTYPES.get(buffer.byte(tensor, _TENSOR_DTYPE)), shape)
