"""The stored signature: contracts in normal form as JSON, with one leaf to a line.

`schemas/signature.schema.json` describes it. Its bytes are a promise: a later release has to read
them, and should write the same ones for the same model.
"""

import json
from collections.abc import Sequence
from typing import Any

from treespec_core import treespec_dumps
from treespec_core._internal import Dialect, UnresolvedTuple, WireNode
from treespec_lsp.contract.labels import leaf_rows
from treespec_lsp.contract.leaves import (
    NO_TENSOR,
    UNKNOWN,
    AtMost,
    Constant,
    Dimension,
    Encoded,
    Leaf,
    Number,
    Tensor,
    Unknown,
    spell_dimension,
    symbols_of,
)
from treespec_lsp.contract.model import Constraints, Contract
from treespec_lsp.contract.program import Omission, Program, ProgramFacts
from treespec_lsp.contract.signature.normal_form import normalise_program
from treespec_lsp.contract.sizes.conditions import Range
from treespec_lsp.contract.sizes.expressions import Expression, Symbol, spell
from treespec_lsp.contract.sizes.parsing import parse, unparse

VERSION_KEY, VERSION = "treespec_signature", 1
# These take calls by rules of their own, which nothing else in the format shows.
_STORED_RUNTIMES = ("aotinductor", "jax-export")


def signature_text(programs: Sequence[Program]) -> str:
    """Raises `TypeError` or `ValueError` for a tree that no dialect can hold."""
    specs = [
        _object(_members(contract, program.facts), 2)
        for program in map(normalise_program, programs)
        for contract in program.contracts
    ]
    return _object({VERSION_KEY: str(VERSION), "specs": _array(specs, 1)}, 0) + "\n"


def read_program_name(spec: dict[str, Any]) -> str:
    """The format stores a program's name only as the start of the names of its two specs."""
    name: str = spec["name"]
    return name.rpartition("/")[0] if spec["role"] in ("input", "output") else ""


def read_facts(spec: dict[str, Any]) -> ProgramFacts:
    """`spec` has to be valid by the schema."""
    known = {omission.value: omission for omission in Omission}
    return ProgramFacts(
        "stored-signature",
        takes_flat_list=spec.get("flat", False),
        is_submodule=spec.get("submodule", False),
        omissions=[known.get(text, text) for text in spec.get("not_recorded", ())],
        model_origin=spec.get("runtime"),
    )


def read_leaf(stored: dict[str, Any]) -> Leaf:
    """`stored` has to be valid by the schema."""
    match stored:
        case {"dtype": dtype, "shape": shape}:
            sizes = None if shape is None else tuple(map(read_size, shape))
            return Tensor(dtype, sizes, stored.get("mutated", False), stored.get("device"))
        case {"number": name}:
            return Number(name, parse(stored["value"]) if "value" in stored else None)
        case {"constant": {"float": text}}:
            return Constant(float(text))
        case {"constant": value}:
            return Constant(value)
        case {"encoding": encoding}:
            return Encoded(encoding)
    return NO_TENSOR if "tensor" in stored else UNKNOWN


def read_constraints(spec: dict[str, Any]) -> Constraints:
    """`spec` has to be valid by the schema."""
    guards = spec.get("guards", [])
    ranges: dict[Expression, Range] = {}
    for name, ends in spec.get("ranges", {}).items():
        # The schema takes 3.0 for an integer.
        ranges[Symbol(name)] = Range(*(None if end is None else int(end) for end in ends))
    return Constraints(
        ranges,
        None if guards is None else list(map(parse, guards)),
        spec.get("ties", True),
        is_normal=True,
    )


def read_size(size: float | str) -> Dimension:
    if not isinstance(size, str):
        return int(size)
    return AtMost(int(size[2:])) if size.startswith("<=") else parse(size)


def _members(contract: Contract, facts: ProgramFacts) -> dict[str, str]:
    """The text of each member that does not have its default."""
    members = {key: json.dumps(value) for key, value in _description(contract, facts).items()}
    members |= _size_members(contract)
    rows = enumerate(leaf_rows(contract))
    leaves = [json.dumps({"label": row.label, **_leaf(contract.leaf(n))}) for n, row in rows]
    members["leaves"] = _array(leaves, 3)
    return members | _tree_members(contract)


def _description(contract: Contract, facts: ProgramFacts) -> dict[str, Any]:
    values: dict[str, Any] = {"name": contract.name or "tree", "role": contract.role}
    call = contract.call
    if call and call.has_named_kwargs:
        key = "keyword_names" if call.positional_names is None else "argument_names"
        values[key] = [*(call.positional_names or ()), *contract.nodes[call.kwargs].context]
    if facts.omissions:
        values["not_recorded"] = facts.omission_texts
    if facts.takes_flat_list:
        values["flat"] = True
    if facts.made_for in _STORED_RUNTIMES:
        values["runtime"] = facts.made_for
    if facts.is_submodule:
        values["submodule"] = True
    return values


def _size_members(contract: Contract) -> dict[str, str]:
    constraints, members = contract.constraints, {}
    if constraints.ranges:
        ranges = {spell(symbol): ends for symbol, ends in constraints.ranges.items()}
        members["ranges"] = json.dumps(ranges)
    is_dynamic = contract.role != "output" and bool(symbols_of(contract.leaves))
    if constraints.guards is not None and (is_dynamic or constraints.guards):
        members["guards"] = _array([json.dumps(unparse(guard)) for guard in constraints.guards], 3)
    elif is_dynamic:
        members["guards"] = "null"
    if is_dynamic and not constraints.has_ties:
        members["ties"] = "false"
    return members


def _tree_members(contract: Contract) -> dict[str, str]:
    dialects = {node.dialect for node in contract.nodes if isinstance(node, WireNode)}
    dialect: Dialect = "torch" if dialects <= {"torch"} and contract.tree.none_is_leaf else "native"
    members = {}
    fields = {
        node.kind.type: node.context
        for node in contract.nodes
        if isinstance(node.kind, UnresolvedTuple) and node.context
    }
    if fields and dialect == "torch":
        members["namedtuple_fields"] = json.dumps(fields)
    members["tree"] = json.dumps(treespec_dumps(contract.tree, dialect=dialect))
    return members


def _size(size: Dimension) -> int | str:
    if isinstance(size, AtMost):
        return spell_dimension(size)
    return size if isinstance(size, int) else unparse(size)


def _tensor(tensor: Tensor) -> dict[str, Any]:
    stored: dict[str, Any] = {"dtype": tensor.dtype, "shape": None}
    if tensor.dimensions is not None:
        stored["shape"] = list(map(_size, tensor.dimensions))
    if tensor.device is not None:
        stored["device"] = tensor.device
    if tensor.is_mutated is not False:
        stored["mutated"] = tensor.is_mutated
    return stored


def _leaf(leaf: Leaf) -> dict[str, Any]:
    match leaf:
        case Tensor():
            return _tensor(leaf)
        case Number(name, value):
            return {"number": name} | ({} if value is None else {"value": unparse(value)})
        case Constant(float(number)):  # JSON has no infinity, and tools rewrite 1.0 as 1.
            return {"constant": {"float": repr(number)}}
        case Constant(constant):
            return {"constant": constant}
        case Encoded(encoding):
            return {"encoding": encoding}
        case Unknown(is_no_tensor):
            return {"tensor": False} if is_no_tensor else {}


def _object(members: dict[str, str], depth: int) -> str:
    return _lines("{", [f'"{key}": {text}' for key, text in members.items()], "}", depth)


def _array(items: list[str], depth: int) -> str:
    return _lines("[", items, "]", depth)


def _lines(opener: str, items: list[str], closer: str, depth: int) -> str:
    if not items:
        return opener + closer
    margin = "\n" + "  " * depth
    return opener + ",".join(f"{margin}  {item}" for item in items) + margin + closer
