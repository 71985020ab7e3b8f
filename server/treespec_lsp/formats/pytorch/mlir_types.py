"""The types of an MLIR function's arguments and results, with the sizes that its body binds."""

import re
from itertools import count, zip_longest

from treespec_lsp.contract.leaves import UNKNOWN, Leaf, Number, Tensor
from treespec_lsp.contract.model import Constraints, Role
from treespec_lsp.contract.sizes.algebra import replace_symbols
from treespec_lsp.contract.sizes.expressions import Expression, Symbol
from treespec_lsp.contract.sizes.parsing import parse
from treespec_lsp.formats.pytorch.graph_values import enforced_range

_VALUE = r"%[\w$.#-]++"
_DTYPE = r"\w+(?:<\w+>)?"
_TENSOR = re.compile(
    rf"tensor<(?P<sizes>(?:(?:\d{{1,18}}|\?)x)*)(?P<dtype>{_DTYPE})>"
    rf"|(?P<is_value>v)?tensor<\[(?P<torch_sizes>[\d?, ]*)\],\s*(?P<torch_dtype>{_DTYPE})>"
)
_NUMBER = re.compile(r"!torch\.(int|float|bool)\b")
_SYMBOL = re.compile(
    rf'({_VALUE}) = torch\.symbolic_int "(\w+)" \{{min_val = (\d{{1,19}}), max_val = (\d{{1,19}})'
)
_BINDING = re.compile(
    rf"torch\.bind_symbolic_shape ({_VALUE}), \[([^\]\n]*)\], "
    r"affine_map<\(\)\[[^\]\n]*\] -> \(([^>\n]*)\)>"
)
_RETURN = re.compile(r"^[ \t]*+(?:func\.|util\.)?return ([^:\n]*)", re.M)


class TypeReader:
    """Reads the leaves of one function. A dynamic size that nothing binds gets a new symbol."""

    def __init__(self, body: str) -> None:
        declared = _SYMBOL.findall(body)
        self._symbols = {value: Symbol(name) for value, name, _, _ in declared}
        self._ranges = {Symbol(it[1]): enforced_range(int(it[2]), int(it[3])) for it in declared}
        self._bindings = {value: rest for value, *rest in _BINDING.findall(body)}
        self._results = re.findall(_VALUE, "".join(_RETURN.findall(body)[-1:]))
        self._unused = (it for it in (Symbol(f"s{n}") for n in count()) if it not in self._ranges)
        self._has_ties = True

    def leaves(self, items: list[str], role: Role) -> list[Leaf]:
        """`items` are the texts of the arguments, with their names, or those of the results."""
        names = (
            [item.partition(":")[0].strip() for item in items] if role == "input" else self._results
        )
        pairs = zip_longest(items, names[: len(items)], fillvalue="")
        return [self._leaf(item, name, role) for item, name in pairs]

    def constraints(self) -> Constraints:
        return Constraints(dict(self._ranges.items()), has_ties=self._has_ties)

    def _leaf(self, text: str, name: str, role: Role) -> Leaf:
        if (tensor := _TENSOR.search(text)) is None:
            return Number(number[1]) if (number := _NUMBER.search(text)) else UNKNOWN
        stated = re.findall(r"\d{1,18}|\?", tensor["sizes"] or tensor["torch_sizes"] or "")
        if len(sizes := self._bound_sizes(name)) != len(stated):
            sizes = [next(self._unused) if size == "?" else int(size) for size in stated]
            self._has_ties &= role != "input" or "?" not in stated
        # An argument that the function writes to is a `torch.tensor`, not a `torch.vtensor`.
        is_mutated = role == "input" and bool(tensor["torch_dtype"]) and not tensor["is_value"]
        return Tensor(tensor["dtype"] or tensor["torch_dtype"], tuple(sizes), is_mutated)

    def _bound_sizes(self, name: str) -> list[Expression]:
        operands, sizes = self._bindings.get(name, ("", ""))
        symbols = [self._symbols.get(value) for value in re.findall(_VALUE, operands)]
        values = {Symbol(f"s{n}"): it or next(self._unused) for n, it in enumerate(symbols)}
        python = sizes.replace("floordiv", "//").replace("mod", "%")
        return [replace_symbols(parse(size), values) for size in python.split(",") if size]
