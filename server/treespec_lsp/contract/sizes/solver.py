"""Decides whether a condition follows from ranges and guards, or finds sizes for which it fails.

The search splits the ranges, smallest sizes first, until each part is decided by its bounds. A size
that is divided is also split by its remainder, which decides ranges without an upper end.
"""

import heapq
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from treespec_lsp.contract.sizes.algebra import (
    apply,
    evaluate,
    holds,
    replace_symbols,
    subtract,
    terms_of,
)
from treespec_lsp.contract.sizes.conditions import (
    Bounds,
    Range,
    against_zero,
    bounds,
    simplify_condition,
)
from treespec_lsp.contract.sizes.expressions import Expression, Operation, Symbol, symbols_in

_STEPS_FOR_ONE_CONDITION = 1000
_STEPS_IN_ALL = 10_000
_MOST_REMAINDERS = 128


class Verdict(NamedTuple):
    """With neither a proof nor a witness, the work ran out or the condition is unreadable."""

    is_proved: bool
    witness: dict[Symbol, int] | None = None


class _Part(NamedTuple):
    """Some values of the symbols.

    Attributes:
        origins: The real value of each symbol, such as `4*A + 1` after a split by remainder.
    """

    condition: Expression
    guards: Sequence[Expression]
    origins: dict[Symbol, Expression]
    box: dict[Symbol, Bounds]

    @property
    def corner(self) -> dict[Symbol, int]:
        return {symbol: int(low) for symbol, (low, _) in self.box.items()}

    def least_sizes(self) -> dict[Symbol, int]:
        corner = self.corner
        return {symbol: evaluate(origin, corner) for symbol, origin in self.origins.items()}


class Solver:
    """Its questions share one limit on work. A step is about one short expression simplified."""

    def __init__(self) -> None:
        self._steps = _STEPS_IN_ALL

    @property
    def has_steps_left(self) -> bool:
        return self._steps > 0

    def decide(
        self, condition: Expression, ranges: Mapping[Symbol, Range], guards: Sequence[Expression]
    ) -> Verdict:
        """Whether `condition` holds for all values within `ranges` that meet the `guards`."""
        if condition is True or condition in guards or False in guards:
            return Verdict(True)
        if not self.has_steps_left:
            return Verdict(False, {} if condition is False else None)
        symbols, guards = self._connected(condition, guards)
        return self._search(
            condition, guards, {it: ranges.get(it, Range()).bounds for it in symbols}
        )

    def decide_with_usual_witness(
        self, condition: Expression, ranges: Mapping[Symbol, Range], guards: Sequence[Expression]
    ) -> Verdict:
        """Avoids the sizes 0 and 1, on which a program may fail whatever its guards say."""
        verdict = self.decide(condition, ranges, guards)
        for least in (2, 1):
            if verdict.witness and min(verdict.witness.values()) < least:
                larger = {it: _from(least, ranges.get(it, Range())) for it in verdict.witness}
                if (other := self.decide(condition, larger, guards)).witness:
                    return other
        return verdict

    def _connected(
        self, condition: Expression, guards: Sequence[Expression]
    ) -> tuple[list[Symbol], list[Expression]]:
        """The symbols and the guards that have a bearing on `condition`."""
        symbols = list(dict.fromkeys(symbols_in(condition)))
        pending = {guard: dict.fromkeys(symbols_in(guard)) for guard in guards}
        found = []
        for symbol in symbols:
            self._steps -= 1 + len(pending) // 32
            for guard in [guard for guard, own in pending.items() if symbol in own]:
                found.append(guard)
                symbols += [other for other in pending.pop(guard) if other not in symbols]
        return symbols, found

    def _search(
        self, condition: Expression, guards: Sequence[Expression], box: dict[Symbol, Bounds]
    ) -> Verdict:
        stop = max(self._steps - _STEPS_FOR_ONE_CONDITION, 0)
        # A number without a lower bound may be negative, and only the other values are searched.
        is_complete = all(low > -math.inf for low, _ in box.values())
        box = {
            it: (min(0, high) if low == -math.inf else low, high) for it, (low, high) in box.items()
        }
        whole = _Part(condition, guards, {symbol: symbol for symbol in box}, box)
        numbers = count()
        pending = (
            [(0, next(numbers), whole)] if all(low <= high for low, high in box.values()) else []
        )
        while pending and self._steps > stop:
            unsimplified = heapq.heappop(pending)[2]
            self._steps -= sum(map(_cost, (unsimplified.condition, *unsimplified.guards)))
            if (part := _simplified(unsimplified)) is None:
                continue
            corner = part.corner
            obstacle: Expression | None = part.condition
            if holds(part.condition, corner) is False:
                obstacle = next((it for it in part.guards if not holds(it, corner)), None)
            if obstacle is None:
                return Verdict(False, part.least_sizes())
            smaller = list(_split(part, obstacle)) if holds(obstacle, corner) is not None else []
            is_complete &= bool(smaller)
            for each in smaller:
                heapq.heappush(pending, (sum(each.least_sizes().values()), next(numbers), each))
        return Verdict(is_complete and not pending)


def _cost(expression: Expression) -> int:
    """The steps that it takes to simplify. Each further symbol in it is slow to work with."""
    return max(1, sum(1 for _ in symbols_in(expression)) - 1) ** 2


def _from(least: int, within: Range) -> Range:
    low, high = within
    start = least if high is None else min(least, high)
    return Range(start if low is None else max(low, start), high)


def _simplified(part: _Part) -> _Part | None:
    """`None` if the condition holds in all of the part, or no values in it meet the guards."""
    if (condition := simplify_condition(part.condition, part.box)) is True:
        return None
    guards = []
    for guard in part.guards:
        if (guard := simplify_condition(guard, part.box)) is False:
            return None
        if guard is not True:
            guards.append(guard)
    if _follows(condition, guards, part.box):
        return None
    return part._replace(condition=condition, guards=guards)


def _follows(
    condition: Expression, guards: Sequence[Expression], box: Mapping[Symbol, Bounds]
) -> bool:
    """Whether one guard says at least as much, as `A < B` does for `A != B`."""
    if condition in guards:
        return True
    if (wanted := against_zero(condition)) is None:
        return False
    at_most_zero = []
    for relation, value in filter(None, map(against_zero, guards)):
        at_most_zero += {"<=": [value], "==": [value, subtract(0, value)], "!=": []}[relation]
    relation, value = wanted
    above, below = (
        min((bounds(subtract(side, known), box)[1] for known in at_most_zero), default=math.inf)
        for side in (value, subtract(0, value))
    )
    return {"<=": above <= 0, "==": max(above, below) <= 0, "!=": min(above, below) < 0}[relation]


def _split(part: _Part, obstacle: Expression) -> Iterator[_Part]:
    """Smaller parts, in some of which `obstacle` may be decided."""
    for symbol, period in _periods([obstacle]):
        low, high = part.box[symbol]
        if high - low >= period:
            for rest in range(period):
                change = {symbol: apply("+", apply("*", period, symbol), rest)}
                last = high if math.isinf(high) else (high - rest) // period
                yield _Part(
                    replace_symbols(part.condition, change),
                    [replace_symbols(guard, change) for guard in part.guards],
                    {**part.origins, symbol: replace_symbols(part.origins[symbol], change)},
                    {**part.box, symbol: (-((rest - low) // period), last)},
                )
            return
    # A symbol that has only one value left has been simplified away.
    if symbols := [*symbols_in(obstacle), *symbols_in(part.condition)]:
        symbol = min(symbols, key=part.least_sizes().__getitem__)
        low, high = part.box[symbol]
        cut = low + abs(low) if math.isinf(high) else (low + high) // 2
        for half in ((low, cut), (cut + 1, high)):
            yield part._replace(box={**part.box, symbol: half})


def _periods(expressions: Iterable[Expression]) -> Iterator[tuple[Symbol, int]]:
    """Each symbol that is divided by a number, and how many remainders that can leave."""
    for expression in expressions:
        if isinstance(expression, Operation):
            yield from _periods(expression.operands)
            if expression.operator in ("//", "%") and len(expression.operands) == 2:
                dividend, divisor = expression.operands
                for factors, number in terms_of(dividend).items():
                    if isinstance(divisor, int) and isinstance(number, int):
                        period = divisor // math.gcd(divisor, number)
                        if 1 < period <= _MOST_REMAINDERS:
                            yield from ((it, period) for it in factors if isinstance(it, Symbol))
