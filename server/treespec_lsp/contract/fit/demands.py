"""What a program demands of the sizes that it is given.

The given sizes are numbers for one call, and expressions for all the calls of another program.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from treespec_lsp.contract.leaves import AtMost, Dimension
from treespec_lsp.contract.model import Constraints
from treespec_lsp.contract.sizes.algebra import apply, replace_symbols, solve, subtract
from treespec_lsp.contract.sizes.conditions import Range, compare, normal_condition
from treespec_lsp.contract.sizes.expressions import Expression, Operation, Symbol, symbols_in

DemandKind = Literal["equal", "multiple", "at-least", "at-most", "guard", "unsolved"]


class Slot(NamedTuple):
    """One size: as the program has it, and as it is given."""

    wanted: Dimension
    given: Expression


class Demand(NamedTuple):
    """A `condition` on the given sizes. An `unsolved` one could not be put into a condition.

    Attributes:
        slot: The position of the size that has to meet it; `None` for a guard.
        expected: What the size has to equal, its bound, or the guard as the program has it.
        symbols: The program's symbols that it is about.
    """

    kind: DemandKind
    slot: int | None
    condition: Expression
    expected: Expression
    symbols: Sequence[Symbol] = ()


class SizeDemands:
    """Works out the program's symbols from the given sizes, and what else then has to hold.

    Attributes:
        values: Each symbol that the sizes settle, in their terms.
        sources: For each such symbol, the position of the slot that settles it.
    """

    def __init__(self, constraints: Constraints, slots: Sequence[Slot]) -> None:
        self._constraints, self._slots = constraints, slots
        self.values: dict[Symbol, Expression] = {}
        self.sources: dict[Symbol, int] = {}
        self.demands = [*self._of_sizes(), *self._of_guards()]

    def _of_sizes(self) -> Iterator[Demand]:
        pending: list[tuple[int, Expression]] = []
        for slot, (wanted, given) in enumerate(self._slots):
            if isinstance(wanted, AtMost):
                yield Demand("at-most", slot, compare("<=", given, wanted.limit), wanted.limit)
            else:
                pending.append((slot, wanted))
        # `A` comes before `A + 2`, so that a range is reported on the size that is the symbol.
        pending.sort(key=lambda entry: isinstance(entry[1], Operation))
        while pending:
            waiting = []
            for slot, wanted in pending:
                demands = self._of_size(slot, wanted)
                if demands is None:
                    waiting.append((slot, wanted))
                else:
                    yield from demands
            if len(waiting) == len(pending):
                yield from self._of_unsolved(*waiting.pop(0))
            pending = waiting

    def _of_size(self, slot: int, wanted: Expression) -> list[Demand] | None:
        """`None` if the size cannot be solved for its symbols with those that are known so far."""
        given, symbols = self._slots[slot].given, list(dict.fromkeys(symbols_in(wanted)))
        unknown = [symbol for symbol in symbols if symbol not in self.values]
        if not unknown:
            value = replace_symbols(wanted, self.values)
            return [Demand("equal", slot, compare("==", value, given), value, symbols)]
        line = solve(wanted, unknown[0]) if len(unknown) == 1 else None
        if line is None or line[0] <= 0:
            return None
        factor, rest = line
        return list(
            self._settle(unknown[0], factor, replace_symbols(rest, self.values), given, slot)
        )

    def _of_unsolved(self, slot: int, wanted: Expression) -> Iterator[Demand]:
        """A size such as `A*B` does not give its symbols away, unless it is given as just that."""
        if wanted != self._slots[slot].given:
            yield Demand("unsolved", slot, False, wanted)
            return
        for symbol in symbols_in(wanted):
            if symbol not in self.values:
                yield from self._settle(symbol, 1, 0, symbol, slot)

    def _settle(
        self, symbol: Symbol, factor: int, rest: Expression, given: Expression, slot: int
    ) -> Iterator[Demand]:
        """Give `symbol` the value for which `factor*symbol + rest` is the `given` size."""
        multiple = subtract(given, rest)
        self.values[symbol], self.sources[symbol] = apply("//", multiple, factor), slot
        if factor > 1:
            is_whole = compare("==", apply("%", multiple, factor), 0)
            form = apply("+", apply("*", factor, symbol), rest)
            yield Demand("multiple", slot, is_whole, form, [symbol])
        low, high = self._constraints.ranges.get(symbol, Range())
        if low:  # The minimum 0 stands for none at all.
            least = apply("+", factor * low, rest)
            yield Demand("at-least", slot, compare("<=", least, given), least, [symbol])
        if high is not None:
            most = apply("+", factor * high, rest)
            yield Demand("at-most", slot, compare("<=", given, most), most, [symbol])

    def _of_guards(self) -> Iterator[Demand]:
        """A guard on a size that is not given demands nothing."""
        for guard in self._constraints.guards or ():
            symbols = list(symbols_in(guard))
            if all(symbol in self.values for symbol in symbols):
                condition = normal_condition(replace_symbols(guard, self.values))
                yield Demand("guard", None, condition, guard, symbols)
