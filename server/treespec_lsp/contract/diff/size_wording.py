"""Says how a size has changed, and names sizes by the inputs that have them."""

from collections.abc import Mapping
from typing import NamedTuple

from treespec_lsp.contract.diff.sizes import Axis, UnmetDemand
from treespec_lsp.contract.labels import leaf_rows
from treespec_lsp.contract.leaves import AtMost, Dimension, Tensor, sizes_of
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.sizes.algebra import apply, replace_symbols, solve, subtract
from treespec_lsp.contract.sizes.box import Box
from treespec_lsp.contract.sizes.evaluation import evaluate
from treespec_lsp.contract.sizes.expressions import Expression, Symbol, spell, symbols_in


class _Source(NamedTuple):
    """The size of an input from which a symbol is read: its leaf and axis, and its name."""

    place: tuple[int, int]
    name: Symbol
    size: Expression


class SizeWords:
    """Each program has its own letters, so this names its sizes by the inputs that have them."""

    def __init__(self, inputs: Contract | None) -> None:
        self._ranges = inputs.constraints.ranges if inputs else {}
        self._sources: dict[Symbol, _Source] = {}
        rows = zip(leaf_rows(inputs), inputs.leaves, strict=False) if inputs else ()
        for number, (row, leaf) in enumerate(rows):
            for axis, size in enumerate(sizes_of(leaf)):
                if not isinstance(size, AtMost):
                    name = f"{row.label}.shape[{axis}]" if isinstance(leaf, Tensor) else row.label
                    self._offer(_Source((number, axis), Symbol(name), size))

    def _offer(self, source: _Source) -> None:
        """The first size that gives a symbol away is kept, unless a later one is the symbol."""
        symbols = set(symbols_in(source.size))
        if len(symbols) != 1:
            return
        (symbol,) = symbols
        known = self._sources.get(symbol)
        is_better = known is None or (source.size == symbol and known.size != symbol)
        if is_better and solve(source.size, symbol):
            self._sources[symbol] = source

    def formula(self, expression: Expression) -> str:
        values = {}
        for symbol in self._sources.keys() & symbols_in(expression):
            _, name, size = self._sources[symbol]
            factor, rest = solve(size, symbol) or (1, 0)
            values[symbol] = apply("//", subtract(name, rest), factor)
        return spell(replace_symbols(expression, values))

    def output_size(self, size: Dimension) -> str:
        if isinstance(size, AtMost):
            return f"at most {size.limit}"
        free = [symbol for symbol in dict.fromkeys(symbols_in(size)) if symbol not in self._sources]
        if not free:
            return self.formula(size)
        if size in free:
            return "dependent on the data"
        return f"{self.formula(size)} with {' and '.join(map(spell, free))} dependent on the data"

    def input_size(self, size: Dimension, leaf: int, axis: int | None) -> str:
        if isinstance(size, AtMost | int):
            return self.output_size(size)
        symbols = list(dict.fromkeys(symbols_in(size)))
        source = self._sources.get(symbols[0]) if len(symbols) == 1 else None
        if source is None or source.place != (leaf, axis or 0):
            return (
                f"tied to {self.formula(size)}" if isinstance(size, Symbol) else self.formula(size)
            )
        if symbols[0] not in self._ranges:
            return "dynamic"
        factor, _ = solve(size, symbols[0]) or (1, 0)
        low, high = Box.of({symbols[0]: self._ranges[symbols[0]]}).bounds(size)
        steps = f" in steps of {factor}" if factor > 1 else ""
        if high != float("inf"):
            return f"{low}..{high}{steps}"
        if low > 0 or steps:
            return f"{low} or more{steps}"
        return "any number" if axis is None else "any size"

    def witness(self, unmet: UnmetDemand, is_input: bool) -> str:
        """`size 33`, or `x.shape[0] = 2 with y.shape[0] = 3`; empty if no size is free."""
        values = unmet.witness or {}
        at = unmet.at
        if at and is_input and _is_only_size(at, values):
            size = at.old.limit if isinstance(at.old, AtMost) else evaluate(at.old, values)
            return f"{'the value' if at.axis is None else 'size'} {size}"
        sources = sorted(self._sources[symbol] for symbol in values if symbol in self._sources)
        return " with ".join(f"{name.name} = {evaluate(size, values)}" for _, name, size in sources)


def _is_only_size(at: Axis, values: Mapping[Symbol, int]) -> bool:
    if isinstance(at.old, AtMost | int):
        return not values
    return (
        len(values) == 1
        and bool(solve(at.old, next(iter(values))))
        and {*symbols_in(at.old)} == {*values}
    )
