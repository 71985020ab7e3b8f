"""Finds the calls of one program whose sizes another does not accept, or answers differently.

The new program's symbols are worked out from the old one's sizes. Each of its demands then is a
condition on the old symbols, which has to follow from the old ranges and guards.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from treespec_lsp.contract.leaves import AtMost, Constant, Dimension, Leaf, Tensor, sizes_of
from treespec_lsp.contract.model import Constraints, Contract
from treespec_lsp.contract.sizes.algebra import apply, replace_symbols, solve, subtract
from treespec_lsp.contract.sizes.conditions import Range, compare, normal_condition
from treespec_lsp.contract.sizes.expressions import Expression, Operation, Symbol, symbols_in
from treespec_lsp.contract.sizes.solver import Solver


class Axis(NamedTuple):
    """One size that both programs have. `axis` is `None` for a leaf that is a number."""

    old_leaf: int
    new_leaf: int
    axis: int | None
    old: Dimension
    new: Dimension

    def reversed(self) -> "Axis":
        return Axis(self.new_leaf, self.old_leaf, self.axis, self.new, self.old)


class Violation(NamedTuple):
    """A demand of the new program that the old one's calls need not meet.

    Attributes:
        guard: The new program's guard, if that is the demand.
        witness: Values of the old symbols that do not meet it; `None` if we found none, and no
            proof that there are none either.
    """

    at: Axis | None
    guard: Expression | None
    witness: dict[Symbol, int] | None


def paired_axes(old_leaf: int, new_leaf: int, old: Leaf, new: Leaf) -> list[Axis]:
    before, after = (
        (leaf.value,) if isinstance(leaf, Constant) and type(leaf.value) is int else sizes_of(leaf)
        for leaf in (old, new)
    )
    if len(before) != len(after) or isinstance(old, Tensor) != isinstance(new, Tensor):
        return []
    if isinstance(old, Constant) and isinstance(new, Constant):
        return []
    return [
        Axis(old_leaf, new_leaf, axis if isinstance(old, Tensor) else None, *sizes)
        for axis, sizes in enumerate(zip(before, after, strict=True))
    ]


class SizeComparison:
    """Compares the sizes of two programs, given the axes of their inputs in normal form."""

    def __init__(self, old: Contract | None, new: Contract | None, axes: Sequence[Axis]) -> None:
        self._axes = axes
        self._old, self._new = (side.constraints if side else Constraints() for side in (old, new))
        self._ranges = {it: ends for it, ends in self._old.ranges.items() if isinstance(it, Symbol)}
        # A demand that fails joins these, so that what follows from it is not reported again.
        self._assumed = list(self._old.guards or ())
        self._values: dict[Symbol, Expression] = {}
        self._solver = Solver()
        self._is_unchanged = self._old == self._new and all(at.old == at.new for at in axes)

    @cached_property
    def input_violations(self) -> list[Violation]:
        if not self._is_unchanged:
            return list(self._check_inputs())
        self._values.update({symbol: symbol for symbol in self._ranges})
        return []

    def output_violations(
        self, axes: Sequence[Axis], old: Contract, new: Contract
    ) -> Iterator[Violation]:
        """The sizes that differ for some call that both programs accept."""
        _ = self.input_violations
        from_data: dict[Symbol, Expression] = {}
        for at in axes:
            if isinstance(at.old, AtMost) or isinstance(at.new, AtMost):
                continue
            was_free, is_free = _from_data(at.old, old), _from_data(at.new, new)
            if was_free and is_free:
                if not self._is_same_formula(at.old, at.new, was_free, is_free, from_data):
                    yield Violation(at, None, None)
            elif self._is_unchanged and at.old == at.new and not (was_free or is_free):
                continue
            elif was_free or is_free:
                if self._is_recorded(at.old) if is_free else self._in_old_terms(at.new) is not None:
                    yield Violation(at, None, None)
            elif (value := self._in_old_terms(at.new)) is not None and self._is_recorded(at.old):
                yield from self._check(compare("==", value, at.old), at, is_demand=False)

    def _is_same_formula(
        self,
        old: Expression,
        new: Expression,
        was_free: Sequence[Symbol],
        is_free: Sequence[Symbol],
        partners: dict[Symbol, Expression],
    ) -> bool:
        """For sizes that depend on the data. `partners` pairs their symbols, by first use."""
        pairs = list(zip(was_free, is_free, strict=False))
        if any(partners.setdefault(before, after) != after for before, after in pairs):
            return False
        values = self._values | {after: before for before, after in pairs}
        if not values.keys() >= {*symbols_in(new)}:
            return False
        value = replace_symbols(new, values)
        is_same = value == old or compare("==", value, old)
        return self._solver.decide(is_same, self._ranges, self._assumed).is_proved

    def _check_inputs(self) -> Iterator[Violation]:
        pending = []
        for at in self._axes:
            # A call with every size at its upper bound is the one that such a file vouches for.
            size = at.old.limit if isinstance(at.old, AtMost) else at.old
            if not self._is_recorded(size):
                if isinstance(at.new, int):
                    yield Violation(at, None, {})
            elif isinstance(at.new, AtMost):
                yield from self._check(compare("<=", size, at.new.limit), at)
            else:
                pending.append((at, size, at.new))
        # A range is best told of the size that is the symbol itself, not of one such as `A + 2`.
        pending.sort(key=lambda it: isinstance(it[2], Operation))
        first_uses: dict[Symbol, Axis] = {}
        while pending:
            waiting = []
            for at, size, wanted in pending:
                unknown = [it for it in dict.fromkeys(symbols_in(wanted)) if it not in self._values]
                if not unknown:
                    if self._old.has_ties or not any(symbols_in(wanted)) or isinstance(size, int):
                        value = replace_symbols(wanted, self._values)
                        yield from self._check(compare("==", value, size), at)
                elif len(unknown) == 1 and (line := solve(wanted, unknown[0])) and line[0] > 0:
                    first_uses[unknown[0]] = at
                    yield from self._bind(unknown[0], *line, size, at)
                else:
                    waiting.append((at, size, wanted))
            if len(waiting) == len(pending):
                # Sizes such as `A*B` do not give their symbols away, unless nothing has changed.
                at, size, wanted = waiting.pop(0)
                if size == wanted:
                    for symbol in [it for it in symbols_in(wanted) if it not in self._values]:
                        yield from self._bind(symbol, 1, 0, symbol, at)
                else:
                    yield Violation(at, None, None)
            pending = waiting
        for guard in self._new.guards or ():
            condition = self._in_old_terms(guard)
            if condition is not None and (self._old.guards is not None or condition is False):
                place = next((first_uses[it] for it in symbols_in(guard) if it in first_uses), None)
                yield from self._check(normal_condition(condition), place, guard)

    def _bind(
        self, symbol: Symbol, factor: int, rest: Expression, size: Expression, at: Axis
    ) -> Iterator[Violation]:
        """Give `symbol` the value for which `factor*symbol + rest` is the old `size`."""
        multiple = subtract(size, replace_symbols(rest, self._values))
        self._values[symbol] = apply("//", multiple, factor)
        demands = [compare("==", apply("%", multiple, factor), 0)]
        demands += self._new.ranges.get(symbol, Range()).conditions(self._values[symbol])
        violations = [found for demand in demands for found in self._check(demand, at)]
        yield from violations[:1]

    def _check(
        self,
        condition: Expression,
        at: Axis | None,
        guard: Expression | None = None,
        *,
        is_demand: bool = True,
    ) -> Iterator[Violation]:
        verdict = self._solver.decide_with_usual_witness(condition, self._ranges, self._assumed)
        if not verdict.is_proved:
            yield Violation(at, guard, verdict.witness)
            if is_demand and verdict.witness:
                self._assumed.append(condition)

    def _is_recorded(self, size: Expression) -> bool:
        return all(symbol in self._ranges for symbol in symbols_in(size))

    def _in_old_terms(self, expression: Expression) -> Expression | None:
        """`None` if it depends on an input that the old program lacks, or does not describe."""
        is_known = all(symbol in self._values for symbol in symbols_in(expression))
        return replace_symbols(expression, self._values) if is_known else None


def _from_data(size: Expression, outputs: Contract) -> list[Symbol]:
    """The symbols of an output's size that depend on the data."""
    return [it for it in dict.fromkeys(symbols_in(size)) if it in outputs.constraints.ranges]
