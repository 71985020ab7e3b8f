"""What AOTInductor's C++ checks about its inputs, when it is asked to check them."""

import re
from itertools import count

from treespec_lsp.contract.leaves import Tensor
from treespec_lsp.contract.model import Constraints
from treespec_lsp.contract.sizes.algebra import replace_symbols
from treespec_lsp.contract.sizes.conditions import Range
from treespec_lsp.contract.sizes.expressions import Expression, Symbol, symbols_in
from treespec_lsp.contract.sizes.parsing import parse
from treespec_lsp.formats.pytorch.graph_values import enforced_range

_FUNCTION = re.compile(r"void check_input_\d+\(((?:[^\n]++|\n(?!\}))*+)")
_DTYPE = re.compile(r"int32_t (\w+)_expected_dtype = aoti_torch_dtype_(\w+)\(")
_AXIS = r"\w+_size\[(?P<axis>\d{1,2})\]"
_FIXED = re.compile(rf"if \((?P<size>\d{{1,19}}) != {_AXIS}\)")
_BOUND = re.compile(rf"if \({_AXIS} (?P<side>[<>]) (?P<size>\d{{1,19}})\)")
_STRIDE = re.compile(r"_stride\[(\d{1,2})\]\)")
# The body of the program gives the sizes of each input that it uses, in terms of symbols.
_ASSERTION = re.compile(r'assert_size_stride\((\w+), \{([^{}\n]*)\}, \{[^{}\n]*\}, "input"')
_NESTING = {"(": 1, ")": -1}


def checked_inputs(text: str) -> tuple[dict[str, Tensor], Constraints]:
    """Each tensor by its name in the C++."""
    asserted = {name: _sizes(sizes) for name, sizes in _ASSERTION.findall(text)}
    taken = {each for sizes in asserted.values() for size in sizes for each in symbols_in(size)}
    unused = (symbol for symbol in (Symbol(f"s{n}") for n in count()) if symbol not in taken)
    tensors: dict[str, Tensor] = {}
    ranges: dict[Expression, Range] = dict.fromkeys(taken, Range(0))
    has_ties = True
    for body in _FUNCTION.findall(text):
        if (dtype := _DTYPE.search(body)) is None:
            continue
        fixed = {int(check["axis"]): int(check["size"]) for check in _FIXED.finditer(body)}
        ends = {
            (int(check["axis"]), check["side"]): int(check["size"])
            for check in _BOUND.finditer(body)
        }
        axes = [*fixed, *(axis for axis, _ in ends), *map(int, _STRIDE.findall(body))]
        if (sizes := asserted.get(dtype[1])) is None:
            sizes = [
                fixed[n] if n in fixed else next(unused) for n in range(max(axes, default=-1) + 1)
            ]
            has_ties &= bool(asserted) or len(sizes) == len(fixed)
        for axis, size in enumerate(sizes):
            if not isinstance(size, int):
                low = _declared_minimum(size, ends.get((axis, "<"), 0))
                ranges[size] = enforced_range(low, ends.get((axis, ">")))
        tensors[dtype[1]] = Tensor(dtype[2], tuple(sizes), is_mutated=None)
    return tensors, Constraints(ranges, has_ties=has_ties)


def _declared_minimum(size: Expression, checked: int) -> int:
    """0 for a minimum that only follows from the compiler's taking each symbol to be 2 or more.

    Smaller sizes run, as they do in the exported program, unless the checks are turned on.
    """
    implied = replace_symbols(size, dict.fromkeys(symbols_in(size), 2))
    return 0 if isinstance(implied, int) and checked <= implied else checked


def _sizes(text: str) -> list[Expression]:
    """`1L + s77, 3L`. A comma inside a function's brackets parts no sizes."""
    python = re.sub(r"(?<=\d)L+\b|static_cast<int64_t>|std::", "", text)
    python = python.replace("c10::div_floor_integer", "floordiv")
    sizes, depth = [""], 0
    for character in python:
        depth += _NESTING.get(character, 0)
        if character == "," and not depth:
            sizes.append("")
        else:
            sizes[-1] += character
    return [parse(size) for size in sizes if size.strip()]
