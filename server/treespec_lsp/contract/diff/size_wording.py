"""Says how a size has changed, and names sizes by the inputs that have them."""

from collections.abc import Mapping

from treespec_lsp.contract.diff.sizes import Axis, Violation
from treespec_lsp.contract.labels import leaf_rows
from treespec_lsp.contract.leaves import AtMost, Dimension, Tensor, sizes_of
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.sizes.algebra import apply, evaluate, replace_symbols, solve, subtract
from treespec_lsp.contract.sizes.conditions import Range, bounds
from treespec_lsp.contract.sizes.expressions import Expression, Symbol, spell, symbols_in


class SizeWords:
    """The words for the sizes of one program. Letters would mean nothing beside another's."""

    def __init__(self, inputs: Contract | None) -> None:
        self._ranges = inputs.constraints.ranges if inputs else {}
        # For each symbol: the leaf and axis that first give it, that size's name, and the size.
        self._homes: dict[Symbol, tuple[tuple[int, int], Symbol, Expression]] = {}
        rows = zip(leaf_rows(inputs), inputs.leaves, strict=False) if inputs else ()
        for number, (row, leaf) in enumerate(rows):
            for axis, size in enumerate(sizes_of(leaf)):
                if isinstance(size, AtMost) or len(symbols := set(symbols_in(size))) != 1:
                    continue
                symbol = symbols.pop()
                is_better = symbol not in self._homes or size == symbol != self._homes[symbol][2]
                if is_better and solve(size, symbol):
                    name = f"{row.label}.shape[{axis}]" if isinstance(leaf, Tensor) else row.label
                    self._homes[symbol] = (number, axis), Symbol(name), size

    def formula(self, expression: Expression) -> str:
        values = {}
        for symbol in self._homes.keys() & symbols_in(expression):
            _, name, size = self._homes[symbol]
            factor, rest = solve(size, symbol) or (1, 0)
            values[symbol] = apply("//", subtract(name, rest), factor)
        return spell(replace_symbols(expression, values))

    def output_size(self, size: Dimension) -> str:
        if isinstance(size, AtMost):
            return f"at most {size.limit}"
        free = [it for it in dict.fromkeys(symbols_in(size)) if it not in self._homes]
        if not free:
            return self.formula(size)
        if size in free:
            return "dependent on the data"
        return f"{self.formula(size)} with {' and '.join(map(spell, free))} dependent on the data"

    def input_size(self, size: Dimension, leaf: int, axis: int | None) -> str:
        if isinstance(size, AtMost | int):
            return self.output_size(size)
        symbols = list(dict.fromkeys(symbols_in(size)))
        home = self._homes.get(symbols[0]) if len(symbols) == 1 else None
        if home is None or home[0] != (leaf, axis or 0):
            return (
                f"tied to {self.formula(size)}" if isinstance(size, Symbol) else self.formula(size)
            )
        if symbols[0] not in self._ranges:
            return "dynamic"
        factor, _ = solve(size, symbols[0]) or (1, 0)
        low, high = bounds(size, {symbols[0]: self._ranges.get(symbols[0], Range()).bounds})
        steps = f" in steps of {factor}" if factor > 1 else ""
        if high != float("inf"):
            return f"{low}..{high}{steps}"
        return (
            f"{low} or more{steps}"
            if low > 0 or steps
            else "any size"
            if axis is not None
            else "any number"
        )

    def witness(self, violation: Violation, is_input: bool) -> str:
        """`size 33`, or `x.shape[0] = 2 with y.shape[0] = 3`; empty if no size is free."""
        values = violation.witness or {}
        at = violation.at
        if at and is_input and _is_only_size(at, values):
            size = at.old.limit if isinstance(at.old, AtMost) else evaluate(at.old, values)
            return f"{'the value' if at.axis is None else 'size'} {size}"
        homes = sorted(self._homes[symbol] for symbol in values if symbol in self._homes)
        return " with ".join(f"{name.name} = {evaluate(size, values)}" for _, name, size in homes)


def _is_only_size(at: Axis, values: Mapping[Symbol, int]) -> bool:
    if isinstance(at.old, AtMost | int):
        return not values
    return (
        len(values) == 1
        and bool(solve(at.old, next(iter(values))))
        and {*symbols_in(at.old)} == {*values}
    )
