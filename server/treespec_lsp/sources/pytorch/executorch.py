"""An ExecuTorch `.pte`: a flatbuffer, of which only the methods' signatures are read.

The file has no lines, so each spec is a member of its own, such as `forward/encoded_inp_str`.
"""

import re
from collections.abc import Iterator
from typing import BinaryIO

from treespec_lsp.contract.leaves import UNKNOWN, Leaf, Tensor
from treespec_lsp.contract.model import Role, signature_name
from treespec_lsp.sources.common.flatbuffer import DamagedError, Flatbuffer
from treespec_lsp.sources.common.records import (
    MAX_TEXT_BYTES,
    RE_EXPORT_HINT,
    Contents,
    Document,
    Facts,
    LeafList,
    Obstacle,
    SpecText,
    blocked,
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


def is_program(head: bytes) -> bool:
    return re.fullmatch(rb"ET\d\d", head[4:8]) is not None


def read_program(path: str, stream: BinaryIO) -> Iterator[Document]:
    buffer = Flatbuffer(stream)
    documents = []
    try:
        for entry in buffer.vector(buffer.follow(0), _PROGRAM_PLANS):
            documents += _read_method(path, buffer, buffer.follow(entry))
    except DamagedError as error:
        message = f"the program is truncated or damaged near byte {error.args[0]:,}"
        yield blocked(path, None, Obstacle("unreadable", message, RE_EXPORT_HINT))
        return
    ours = [document for document in documents if document.contents.obstacles != [_COMPACT_FORM]]
    yield from ours or documents[:1]


def _read_method(path: str, buffer: Flatbuffer, plan: int) -> list[Document]:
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
            listed = LeafList("method", [_leaf(buffer, values, i) for i in indices], Span(0, 0))
            facts = Facts(listed, takes_flat_list=True)
            spec = SpecText(signature_name(role, method), Embedding(text), role, facts)
            documents.append(Document(path, member, text, Contents([spec])))
    return documents


def _leaf(buffer: Flatbuffer, values: range, index: int) -> Leaf:
    if not 0 <= index < len(values):
        return UNKNOWN
    value = buffer.follow(values[index])
    tensor = buffer.table(value, _VALUE_TABLE)
    if tensor is None or buffer.byte(value, _VALUE_KIND) != _KIND_TENSOR:
        return UNKNOWN
    sizes = buffer.vector(tensor, _TENSOR_SIZES)[:_MOST_DIMENSIONS]
    shape = tuple(buffer.number(at, "i") for at in sizes)
    return Tensor(_DTYPES.get(buffer.byte(tensor, _TENSOR_DTYPE)), shape)
