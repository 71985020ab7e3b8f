"""An ExecuTorch `.pte`: a flatbuffer, of which only the methods' signatures are read.

The file has no lines, so each spec is a member of its own, such as `forward/encoded_inp_str`.
"""

import re
from collections.abc import Iterator, Mapping
from typing import BinaryIO

from treespec_lsp.contract.leaves import NO_TENSOR, UNKNOWN, AtMost, Constant, Leaf, Number, Tensor
from treespec_lsp.contract.model import Role
from treespec_lsp.contract.program import ProgramFacts, program_name, spec_name
from treespec_lsp.formats.common.flatbuffer import DamagedError, Flatbuffer
from treespec_lsp.formats.common.records import (
    MAX_TEXT_BYTES,
    RE_EXPORT_HINT,
    Contents,
    Document,
    FoundProgram,
    LeafList,
    Obstacle,
    SpecFacts,
    SpecText,
    blocked,
    too_large,
)
from treespec_lsp.formats.pytorch.loading_executorch import runtime_parts
from treespec_lsp.text.embedding import Embedding
from treespec_lsp.text.lines import Span

# Field numbers in ExecuTorch's program.fbs.
_PROGRAM_PLANS = 1
_PLAN_NAME, _PLAN_METADATA, _PLAN_VALUES = 0, 1, 2
_VALUE_KIND, _VALUE_TABLE = 0, 1
_KIND_INT, _KIND_BOOL, _KIND_DOUBLE, _KIND_TENSOR = 2, 3, 4, 5
_TENSOR_DTYPE, _TENSOR_SIZES, _TENSOR_DYNAMISM = 0, 2, 8
# For each role: the string's name, its field in the metadata, and the plan's field of indices.
_SIGNATURE: dict[Role, tuple[str, int, int]] = {
    "input": ("encoded_inp_str", 0, 3),
    "output": ("encoded_out_str", 1, 4),
}
_DTYPES = {
    0: "uint8", 1: "int8", 2: "int16", 3: "int32", 4: "int64", 5: "float16", 6: "float32",
    7: "float64", 8: "complex32", 9: "complex64", 10: "complex128", 11: "bool", 12: "qint8",
    13: "quint8", 14: "qint32", 15: "bfloat16", 16: "quint4x2", 17: "quint2x4", 22: "bits16",
    23: "float8_e5m2", 24: "float8_e4m3fn", 25: "float8_e5m2fnuz", 26: "float8_e4m3fnuz",
    27: "uint16", 28: "uint32", 29: "uint64",
}  # fmt: skip
_MOST_DIMENSIONS = 64
_SCALARS = {_KIND_INT: ("q", int), _KIND_BOOL: ("B", bool), _KIND_DOUBLE: ("d", float)}
_STORED_LEAF = re.compile(r'"type":\s*null')
_FACTS = ProgramFacts("executorch", takes_flat_list=True)
_COMPACT_FORM = Obstacle(
    "no-spec", "the program stores ExecuTorch's own compact notation, which is not a torch treespec"
)


def read(path: str, stream: BinaryIO) -> Iterator[Document]:
    buffer = Flatbuffer(stream)
    documents = []
    try:
        plans = list(map(buffer.follow, buffer.vector(buffer.follow(0), _PROGRAM_PLANS)))
        methods = {_method_name(buffer, plan): plan for plan in plans}
        for plan in plans:
            documents += _read_method(path, buffer, plan, methods)
        parts = runtime_parts(buffer, plans)
    except DamagedError as error:
        message = f"the program is truncated or damaged near byte {error.args[0]:,}"
        yield blocked(path, None, Obstacle("unreadable", message, RE_EXPORT_HINT))
        return
    for document in documents:
        document.runtime_parts = parts
    ours = [document for document in documents if document.contents.obstacles != [_COMPACT_FORM]]
    yield from ours or documents[:1]


def _method_name(buffer: Flatbuffer, plan: int) -> str:
    return buffer.text(buffer.vector(plan, _PLAN_NAME, 1)[:256])


def _read_method(
    path: str, buffer: Flatbuffer, plan: int, methods: Mapping[str, int]
) -> list[Document]:
    if (metadata := buffer.table(plan, _PLAN_METADATA)) is None:
        return []
    method = _method_name(buffer, plan)
    program = program_name(method)
    leaves = _leaves(buffer, plan, metadata, _training_outputs(buffer, method, methods))
    documents = []
    for role, (name, text_field, _) in _SIGNATURE.items():
        member, place = f"{method}/{name}", buffer.vector(metadata, text_field, 1)
        if len(place) > MAX_TEXT_BYTES:
            documents.append(blocked(path, member, too_large(len(place))))
        elif (text := buffer.text(place)).startswith(("T", "L", "D", "N", "C", "$")):
            documents.append(blocked(path, None, _COMPACT_FORM))
        elif text:
            listed = LeafList("method", leaves[role], Span(0, 0))
            spec = SpecText(spec_name(program, role), Embedding(text), role, SpecFacts(listed))
            inputs, outputs = (spec, None) if role == "input" else (None, spec)
            found = FoundProgram(program, inputs, outputs, _FACTS)
            documents.append(Document(path, member, text, Contents([found])))
    return documents


def _training_outputs(buffer: Flatbuffer, method: str, methods: Mapping[str, int]) -> int:
    """How many gradients and parameters a training method gives after its own outputs.

    Constant methods tell where each kind starts, and name the parameters. They also count mutated
    buffers, which are no outputs, so only the distance between the two starts is right.
    """

    def constants(kind: str) -> list[Leaf]:
        if (plan := methods.get(f"__et_training_{kind}_{method}")) is None:
            return []
        values = buffer.vector(plan, _PLAN_VALUES)
        return [_leaf(buffer, values, index) for index in _indices(buffer, plan, "output")]

    match constants("gradients_index"), constants("parameters_index"):
        case [Constant(int(gradients))], [Constant(int(parameters))]:
            return max(parameters - gradients, 0) + len(constants("fqn"))
    return 0


def _indices(buffer: Flatbuffer, plan: int, role: Role) -> list[int]:
    """Where a method's inputs or outputs are among its values."""
    return [buffer.number(at, "i") for at in buffer.vector(plan, _SIGNATURE[role][2])]


def _leaves(
    buffer: Flatbuffer, plan: int, metadata: int, training_outputs: int
) -> dict[Role, list[Leaf]]:
    values = buffer.vector(plan, _PLAN_VALUES)
    inputs, outputs = _indices(buffer, plan, "input"), _indices(buffer, plan, "output")
    del outputs[max(len(outputs) - training_outputs, 0) :]
    # What the method mutates is listed ahead of the outputs that its spec has.
    text = buffer.text(buffer.vector(metadata, _SIGNATURE["output"][1], 1)[:MAX_TEXT_BYTES])
    extra = max(len(outputs) - len(_STORED_LEAF.findall(text)), 0)
    mutated = set(outputs[:extra])

    def result(index: int) -> Leaf:
        leaf = _leaf(buffer, values, index)
        if inputs and isinstance(leaf, Constant):  # The method may overwrite the stored number.
            return Number(type(leaf.value).__name__)
        return leaf

    return {
        "input": [_leaf(buffer, values, index, index in mutated) for index in inputs],
        "output": list(map(result, outputs[extra:])),
    }


def _leaf(buffer: Flatbuffer, values: range, index: int, is_mutated: bool = False) -> Leaf:
    if not 0 <= index < len(values):
        return UNKNOWN
    value = buffer.follow(values[index])
    kind, table = buffer.byte(value, _VALUE_KIND), buffer.table(value, _VALUE_TABLE)
    if table is not None and kind in _SCALARS:
        (code, convert), at = _SCALARS[kind], buffer.field(table, 0)
        return Constant(convert(0 if at is None else buffer.number(at, code)))
    if table is None or kind != _KIND_TENSOR:
        return NO_TENSOR  # None and a string are stored alike.
    sizes = [
        buffer.number(at, "i") for at in buffer.vector(table, _TENSOR_SIZES)[:_MOST_DIMENSIONS]
    ]
    dimensions = map(AtMost, sizes) if buffer.byte(table, _TENSOR_DYNAMISM) else sizes
    return Tensor(_DTYPES.get(buffer.byte(table, _TENSOR_DTYPE)), tuple(dimensions), is_mutated)
