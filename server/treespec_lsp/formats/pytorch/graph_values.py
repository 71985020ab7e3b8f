"""What the graph of a `torch.export` program says about its inputs and outputs."""

import re
from collections.abc import Container, Iterator
from typing import Any

from treespec_lsp.contract.leaves import UNKNOWN, Constant, Leaf, Number, Tensor
from treespec_lsp.contract.model import Constraints
from treespec_lsp.contract.sizes.conditions import Range
from treespec_lsp.contract.sizes.expressions import Expression, Unreadable
from treespec_lsp.contract.sizes.parsing import parse, parse_all
from treespec_lsp.formats.common.json_container import pick
from treespec_lsp.formats.pytorch.blocks import with_blocks

DTYPES = {
    1: "uint8", 2: "int8", 3: "int16", 4: "int32", 5: "int64", 6: "float16", 7: "float32",
    8: "float64", 9: "complex32", 10: "complex64", 11: "complex128", 12: "bool", 13: "bfloat16",
    28: "uint16", 29: "float8_e4m3fn", 30: "float8_e5m2", 31: "float8_e4m3fnuz",
    32: "float8_e5m2fnuz", 33: "float8_e8m0fnu", 34: "uint32", 35: "uint64",
}  # fmt: skip
_NO_BOUND = (1 << 63) - 2


def enforced_range(low: int | None, high: int | None) -> Range:
    """The sizes that torch accepts. It checks no minimum of 2 or less."""
    low, high = (None if end is None or abs(end) >= _NO_BOUND else end for end in (low, high))
    return Range(0 if low in (1, 2) else low, high)


def stored_bytes(tensor: Any) -> int:
    """The least size of the file that holds a weight. It is 0 if its description is unclear."""
    dtype = DTYPES.get(pick(tensor, int, "dtype") or 0)
    sizes, strides = (
        [pick(size, int, "as_int") or 0 for size in pick(tensor, list, key) or ()]
        for key in ("sizes", "strides")
    )
    if dtype is None or 0 in sizes:
        return 0
    last = sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=False))
    last += pick(tensor, int, "storage_offset", "as_int") or 0
    bits = re.search(r"\d+", dtype)
    return (last + 1) * (int(bits[0]) // 8 if bits else 1)


def device_of(tensor: Any) -> str | None:
    """The device in the record of a tensor, as torch prints it."""
    kind, index = pick(tensor, str, "device", "type"), pick(tensor, int, "device", "index")
    return kind if kind is None or index is None else f"{kind}:{index}"


def leaf_of(argument: Any, graph: dict[str, Any], mutated: Container[str] = ()) -> Leaf:
    variants = argument.items() if isinstance(argument, dict) else ()
    match next(((key, value) for key, value in variants if value is not None), None):
        case "as_tensor", {"name": str(name)}:
            tensor = pick(graph, dict, "tensor_values", name)
            sizes = pick(tensor, list, "sizes")
            dtype = DTYPES.get(pick(tensor, int, "dtype") or 0)
            dimensions = None if sizes is None else tuple(map(_size, sizes))
            return Tensor(dtype, dimensions, name in mutated, device_of(tensor))
        case "as_sym_int", {"as_name": str(name)}:
            value = pick(graph, dict, "sym_int_values", name)
            return Number("int", None if value is None else _size(value))
        case "as_sym_float", {"as_name": str()}:
            return Number("float")
        case "as_sym_bool", {"as_name": str()}:
            return Number("bool")
        case "as_sym_int" | "as_sym_float" | "as_sym_bool", dict() as fixed:
            return leaf_of(
                {key: it for key, it in fixed.items() if not isinstance(it, dict)}, graph
            )
        case "as_none", _:
            return Constant(None)
        case "as_float", "Infinity" | "-Infinity" | "NaN" as text:
            return Constant(float(text))
        case "as_int" | "as_float" | "as_string" | "as_bool", int() | float() | str() as constant:
            return Constant(constant)
    return UNKNOWN


def _size(size: Any) -> Expression:
    if (text := pick(size, str, "as_expr", "expr_str")) is not None:
        return parse(text)
    number = pick(size, int, "as_int")
    return Unreadable("unknown") if number is None else number


def constraints_of(program: Any) -> Constraints:
    ranges, minimums = {}, {}
    for text, ends in (pick(program, dict, "range_constraints") or {}).items():
        size, low = parse(text), pick(ends, int, "min_val")
        ranges[size] = enforced_range(low, pick(ends, int, "max_val"))
        if low is not None and abs(low) < _NO_BOUND:
            minimums[size] = low
    guards = pick(program, list, "guards_code")
    if guards is not None:
        graphs = with_blocks(pick(program, dict, "graph_module", "graph"))
        asserted = [text for graph in graphs for text in _assertions(graph)]
        guards = parse_all(map(str, [*guards, *asserted]))
    return Constraints(ranges, guards, exported_minimums=minimums)


def _assertions(graph: Any) -> Iterator[str]:
    """What the graph checks as it runs, which the guards need not repeat."""
    conditions = pick(graph, dict, "sym_bool_values")
    for node in (conditions and pick(graph, list, "nodes")) or ():
        if pick(node, str, "target") == "torch.ops.aten._assert_scalar.default":
            for argument in pick(node, list, "inputs") or ():
                name = pick(argument, str, "arg", "as_sym_bool", "as_name") or ""
                if text := pick(conditions, str, name, "as_expr", "expr_str"):
                    yield text
