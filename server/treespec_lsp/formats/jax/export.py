"""What `jax.export.export(...).serialize()` gives: a flatbuffer around a StableHLO module."""

import json
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, BinaryIO

from treespec_core import TreeSpec
from treespec_core._internal import (
    BUILT_IN_NAMES,
    DICT,
    LEAF,
    LIST,
    MAX_DEPTH,
    NONE,
    ORDERED_DICT,
    TUPLE,
    Kind,
    Node,
    Options,
    decode_node,
    extents_of,
    is_names,
    nodes_of,
)
from treespec_lsp.contract.leaves import Tensor, symbols_of
from treespec_lsp.contract.model import Constraints, Contract, Role
from treespec_lsp.contract.program import ProgramFacts, spec_name
from treespec_lsp.contract.sizes.algebra import apply
from treespec_lsp.contract.sizes.conditions import Range
from treespec_lsp.contract.sizes.expressions import Expression
from treespec_lsp.contract.sizes.parsing import parse
from treespec_lsp.formats.common.flatbuffer import DamagedError, Flatbuffer
from treespec_lsp.formats.common.records import (
    RE_EXPORT_HINT,
    Document,
    FoundProgram,
    Obstacle,
    blocked,
    without_text,
)
from treespec_lsp.formats.common.trees import tree_of
from treespec_lsp.formats.jax.bytecode import MAGIC, Bytecode

# Field numbers in JAX's serialization.fbs.
_FUNCTION_NAME, _MODULE, _USED_INPUTS, _DISTINCT_ARRAYS = 1, 13, 15, 19
_KIND, _CHILDREN, _KEYS, _CUSTOM_NAME, _CUSTOM_DATA = range(5)
_SHAPE, _DTYPE = 1, 2
# For each role: the fields of its tree, of its arrays, and of their indices in newer files.
_FIELDS: dict[Role, tuple[int, int, int]] = {"input": (2, 3, 22), "output": (4, 5, 23)}
_LEAF_KIND, _NONE_KIND, _TUPLE_KIND, _LIST_KIND, _DICT_KIND, _CUSTOM_KIND = range(6)
_DTYPES = (
    "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16",
    "float32", "float64", "complex64", "complex128", "bfloat16", "int4", "uint4",
    "float8_e4m3b11fnuz", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz",
    "float0", "float8_e4m3", "float8_e3m4", "float8_e8m0fnu", "float4_e2m1fn", "key<fry>",
    "key<rbg>", "key<urbg>",
)  # fmt: skip
# However large its weights make a file, this bounds the work on its trees.
_MOST_SIGNATURE_BYTES = 32 << 20

# A constraint has no field of its own: it is in the message of the assertion that enforces it.
_CONSTRAINT = re.compile(
    rb"Input shapes do not match the symbolic shape constraint (.{1,2000}?)\. Expected '", re.S
)
_DIMENSION_NAME = re.compile(r"(?<!\w)[^\W\d]\w*+(?!\s*\()")
_ATTRIBUTE_STEP = re.compile(rb"\.(\w+)")


def _is_export(stream: BinaryIO) -> bool:
    """The format has no magic bytes, but the module at one of its fields has."""
    buffer = Flatbuffer(stream)
    try:
        root = buffer.follow(0)
        module = buffer.table(root, _MODULE)
        has_trees = all(buffer.field(root, tree) for tree, _, _ in _FIELDS.values())
        return has_trees and module is not None and buffer.read(module + 4, 4) == MAGIC
    except DamagedError:
        return False


def read(path: str, stream: BinaryIO) -> list[Document]:
    if not _is_export(stream):
        return []
    try:
        inputs, outputs = _contracts(stream)
    except DamagedError as error:
        message = f"the exported function is truncated or damaged near byte {error.args[0]:,}"
        return [blocked(path, None, Obstacle("unreadable", message, RE_EXPORT_HINT))]
    return [without_text(path, [FoundProgram("", inputs, outputs, ProgramFacts("jax-export"))])]


def _contracts(stream: BinaryIO) -> Iterator[Contract]:
    buffer = Flatbuffer(stream)
    buffer.budget = min(buffer.budget, _MOST_SIGNATURE_BYTES)
    root = buffer.follow(0)
    buffer.vector(root, _FUNCTION_NAME, 1)  # It is last in the file, so this notices a cut.
    module = Bytecode(buffer, buffer.vector(root, _MODULE, 1))
    inputs: Contract | None = None
    for role, tree in _trees(buffer, root, module).items():
        arrays = _arrays(buffer, root, *_FIELDS[role][1:])
        if len(arrays) != tree.num_leaves:
            raise DamagedError(root)
        contract = Contract(tree, spec_name("", role), role, arrays, inputs=inputs)
        if inputs is None:
            constraints = _constraints(module, arrays)
            contract = inputs = replace(contract, constraints=constraints, has_named_kwargs=True)
        yield contract


def _trees(buffer: Flatbuffer, root: int, module: Bytecode) -> dict[Role, TreeSpec]:
    """A namedtuple's field names are stored just as a dataclass's static strings may be.

    The module tells them apart: it names each array that it takes or gives by its path.
    """
    tables = {role: buffer.table(root, fields[0]) or 0 for role, fields in _FIELDS.items()}
    trees = {role: _tree(buffer, table) for role, table in tables.items()}
    used = {buffer.number(at, "H") for at in buffer.vector(root, _USED_INPUTS, 2)}
    fields = {
        *_supposed_fields(trees["input"], used),
        *_supposed_fields(trees["output"], range(trees["output"].num_leaves)),
    }
    if not fields or b"jax.result_info" not in module.strings:
        return trees
    in_paths = set(_ATTRIBUTE_STEP.findall(b" ".join(module.strings)))
    others = {kind for kind, field in fields if field.isascii() and field.encode() not in in_paths}
    if not others:
        return trees
    return {role: _tree(buffer, table, others) for role, table in tables.items()}


def _supposed_fields(tree: TreeSpec, leaves: Container[int]) -> Iterator[tuple[Kind, str]]:
    """The type and the field of each child of a custom node that holds one of `leaves`."""
    extents = extents_of(tree)
    for index, node in enumerate(nodes_of(tree)):
        if node.kind.is_custom and (names := node.kind.names(node)):
            for name, child in zip(names, extents.children(index), strict=True):
                if any(leaf in leaves for leaf in extents.leaf_range(child)):
                    yield node.kind, str(name)


def _tree(buffer: Flatbuffer, root: int, without_fields: Container[Kind] = ()) -> TreeSpec:
    nodes: list[Node] = []
    pending = [(root, 0)]
    while pending:
        table, depth = pending.pop()
        if (kind := buffer.byte(table, _KIND)) == _LEAF_KIND:
            nodes.append(LEAF)
            continue
        children = buffer.vector(table, _CHILDREN)
        node = _node(buffer, table, kind, len(children))
        if node is not None and node.kind in without_fields:
            node = _node(buffer, table, kind, len(children), may_be_namedtuple=False)
        if node is None or depth >= MAX_DEPTH:
            raise DamagedError(table)
        nodes.append(node)
        pending += [(buffer.follow(child), depth + 1) for child in reversed(children)]
    return tree_of(nodes, none_is_leaf=False)


def _node(
    buffer: Flatbuffer, table: int, kind: int, arity: int, may_be_namedtuple: bool = True
) -> Node | None:
    if kind == _NONE_KIND and not arity:
        return Node(NONE, 0)
    if kind in (_TUPLE_KIND, _LIST_KIND):
        return Node(TUPLE if kind == _TUPLE_KIND else LIST, arity)
    if kind == _DICT_KIND:
        keys = _strings(buffer, table, _KEYS)
        return Node(DICT, arity, tuple(keys)) if _name_each_child(keys, arity) else None
    if kind != _CUSTOM_KIND or not (name := buffer.text(buffer.vector(table, _CUSTOM_NAME, 1))):
        return None
    place = buffer.vector(table, _CUSTOM_DATA, 1)
    return custom_node(name, buffer.read(place.start, len(place)), arity, may_be_namedtuple)


def custom_node(name: str, data: bytes, arity: int, may_be_namedtuple: bool = True) -> Node | None:
    """A type's own function wrote `data`. It may be a pickle, and so stays text."""
    text = data.decode(errors="backslashreplace")
    try:
        keys = json.loads(text)
    except (ValueError, RecursionError):
        keys = None
    has_keys = _name_each_child(keys, arity)
    if name == "collections.OrderedDict":
        return Node(ORDERED_DICT, arity, tuple(keys)) if has_keys else None
    is_namedtuple = may_be_namedtuple and has_keys and all(map(str.isidentifier, keys))
    context = {"fields": keys} if is_namedtuple else text or None
    # A user may take the name of one of the engine's own types.
    name = f"jax:{name}" if name in BUILT_IN_NAMES["native"] else name
    return decode_node(name, context, arity, Options("native", none_is_leaf=False))


def _name_each_child(value: Any, arity: int) -> bool:
    return is_names(value) and len(value) == len(set(value)) == arity


def _strings(buffer: Flatbuffer, table: int, field: int) -> list[str]:
    starts = map(buffer.follow, buffer.vector(table, field))
    return [buffer.text(range(at + 4, at + 4 + buffer.number(at, "I"))) for at in starts]


def _arrays(buffer: Flatbuffer, root: int, arrays_field: int, indices_field: int) -> list[Tensor]:
    @cache
    def array(entry: int) -> Tensor:
        table = buffer.follow(entry)
        dtype = buffer.byte(table, _DTYPE)
        sizes = tuple(map(_expression, _strings(buffer, table, _SHAPE)))
        return Tensor(_DTYPES[dtype] if dtype < len(_DTYPES) else f"dtype {dtype}", sizes)

    if not (indices := buffer.vector(root, indices_field)):
        return list(map(array, buffer.vector(root, arrays_field)))
    distinct = buffer.vector(root, _DISTINCT_ARRAYS)
    try:
        return [array(distinct[buffer.number(at, "I")]) for at in indices]
    except IndexError:
        raise DamagedError(indices.start) from None


def _expression(text: str) -> Expression:
    """JAX takes any name for a dimension, also one that Python reserves, such as `in`."""
    return parse(_DIMENSION_NAME.sub(r"Symbol('\g<0>')", text.replace("^", "**")))


def _constraints(module: Bytecode, inputs: Sequence[Tensor]) -> Constraints:
    """JAX demands that each dimension is at least 1, beside the user's own constraints."""
    symbols = symbols_of(inputs)
    guards = dict.fromkeys(apply("<=", 1, symbol) for symbol in symbols)
    ranges: dict[Expression, Range] = dict.fromkeys(symbols, Range(1, None))
    try:
        messages = module.asserted_by_main() if symbols else []
    except DamagedError:  # It may be of a newer version, so the constraints are just unknown.
        return Constraints(ranges)
    for message in messages:
        if constraint := _CONSTRAINT.match(message):
            guards[_expression(constraint[1].decode(errors="replace"))] = None
    return Constraints(ranges, list(guards))
