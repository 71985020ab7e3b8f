"""Finds the calls of one program whose sizes another does not accept, or answers differently.

The new program's symbols are worked out from the old one's sizes. Each of its demands then is a
condition on the old symbols, which has to follow from the old ranges and guards.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from treespec_lsp.contract.fit.demands import Demand, SizeDemands, Slot
from treespec_lsp.contract.leaves import AtMost, Constant, Dimension, Leaf, Tensor, sizes_of
from treespec_lsp.contract.model import Constraints, Contract
from treespec_lsp.contract.sizes.algebra import replace_symbols
from treespec_lsp.contract.sizes.conditions import compare
from treespec_lsp.contract.sizes.expressions import Expression, Symbol, symbols_in
from treespec_lsp.contract.sizes.solver import Solver, Verdict


class Axis(NamedTuple):
    """One size that both programs have. `axis` is `None` for a leaf that is a number."""

    old_leaf: int
    new_leaf: int
    axis: int | None
    old: Dimension
    new: Dimension

    def reversed(self) -> "Axis":
        return Axis(self.new_leaf, self.old_leaf, self.axis, self.new, self.old)


class UnmetDemand(NamedTuple):
    """What the new program demands and an old call need not meet, or an output size that differs.

    Attributes:
        witness: Values of the old symbols that show it; `None` if we found none, and no proof that
            there are none either.
    """

    at: Axis | None
    witness: dict[Symbol, int] | None
    demand: Demand | None = None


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
        self._ranges = {
            size: ends for size, ends in self._old.ranges.items() if isinstance(size, Symbol)
        }
        # A demand that fails joins these, so that what follows from it is not reported again.
        self._assumed = list(self._old.guards or ())
        self._values: dict[Symbol, Expression] = {}
        self._solver = Solver()
        self._is_unchanged = self._old == self._new and all(at.old == at.new for at in axes)

    @cached_property
    def unmet_by_inputs(self) -> list[UnmetDemand]:
        if not self._is_unchanged:
            return list(self._check_inputs())
        self._values.update({symbol: symbol for symbol in self._ranges})
        return []

    def differing_outputs(
        self, axes: Sequence[Axis], old: Contract, new: Contract
    ) -> Iterator[UnmetDemand]:
        """The sizes that differ for some call that both programs accept."""
        _ = self.unmet_by_inputs  # It works out the new symbols in terms of the old.
        from_data: dict[Symbol, Expression] = {}
        for at in axes:
            if isinstance(at.old, AtMost) or isinstance(at.new, AtMost):
                continue
            was_free, is_free = _from_data(at.old, old), _from_data(at.new, new)
            if was_free and is_free:
                if not self._is_same_formula(at.old, at.new, was_free, is_free, from_data):
                    yield UnmetDemand(at, None)
            elif self._is_unchanged and at.old == at.new and not (was_free or is_free):
                continue
            elif was_free or is_free:
                if self._is_recorded(at.old) if is_free else self._in_old_terms(at.new) is not None:
                    yield UnmetDemand(at, None)
            elif (value := self._in_old_terms(at.new)) is not None and self._is_recorded(at.old):
                verdict = self._decide(compare("==", value, at.old))
                if not verdict.is_proved:
                    yield UnmetDemand(at, verdict.witness)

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

    def _check_inputs(self) -> Iterator[UnmetDemand]:
        axes, slots = [], []
        for at in self._axes:
            # A call with every size at its upper bound is the one that such a file vouches for.
            size = at.old.limit if isinstance(at.old, AtMost) else at.old
            if self._is_recorded(size):
                axes.append(at)
                slots.append(Slot(at.new, size))
            elif isinstance(at.new, int):
                yield UnmetDemand(at, {})
        solved = SizeDemands(self._new, slots)
        self._values = solved.values
        reported = set()
        for demand in solved.demands:
            if demand.slot is None:
                if self._old.guards is not None or demand.condition is False:
                    place = axes[solved.sources[demand.symbols[0]]] if demand.symbols else None
                    yield from self._check_demand(demand, place)
            elif self._can_be_judged(demand, slots[demand.slot]):
                for unmet in self._check_demand(demand, axes[demand.slot]):
                    if demand.slot not in reported:
                        reported.add(demand.slot)
                        yield unmet

    def _can_be_judged(self, demand: Demand, slot: Slot) -> bool:
        """A tie cannot, if the old file does not say which of its sizes are equal."""
        is_tie = demand.kind == "equal" and demand.symbols and not isinstance(slot.given, int)
        return self._old.has_ties or not is_tie

    def _check_demand(self, demand: Demand, at: Axis | None) -> Iterator[UnmetDemand]:
        if demand.kind == "unsolved":
            yield UnmetDemand(at, None, demand)
            return
        verdict = self._decide(demand.condition)
        if not verdict.is_proved:
            yield UnmetDemand(at, verdict.witness, demand)
            if verdict.witness:
                self._assumed.append(demand.condition)

    def _decide(self, condition: Expression) -> Verdict:
        return self._solver.decide_with_usual_witness(condition, self._ranges, self._assumed)

    def _is_recorded(self, size: Expression) -> bool:
        return all(symbol in self._ranges for symbol in symbols_in(size))

    def _in_old_terms(self, expression: Expression) -> Expression | None:
        """`None` if it depends on an input that the old program lacks, or does not describe."""
        is_known = all(symbol in self._values for symbol in symbols_in(expression))
        return replace_symbols(expression, self._values) if is_known else None


def _from_data(size: Expression, outputs: Contract) -> list[Symbol]:
    """The symbols of an output's size that depend on the data."""
    symbols = dict.fromkeys(symbols_in(size))
    return [symbol for symbol in symbols if symbol in outputs.constraints.ranges]
