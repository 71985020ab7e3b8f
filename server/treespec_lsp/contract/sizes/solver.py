"""Decides whether a condition follows from ranges and guards, or finds sizes for which it fails.

The search splits the ranges, smallest sizes first, until each part is decided by its bounds. A size
that is divided is also split by its remainder, which decides ranges without an upper end.
"""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from treespec_lsp.contract.sizes.algebra import apply, subtract, symbol_replacer, terms_of
from treespec_lsp.contract.sizes.box import Box
from treespec_lsp.contract.sizes.choice import WorkLimit, connected, find_sizes
from treespec_lsp.contract.sizes.conditions import Bounds, Range, against_zero, normal_condition
from treespec_lsp.contract.sizes.evaluation import Point
from treespec_lsp.contract.sizes.expressions import (
    Expression,
    Operation,
    Symbol,
    parts_of,
    symbols_in,
)

_STEPS_FOR_ONE_CONDITION = 1000
_STEPS_IN_ALL = 10_000
_MOST_REMAINDERS = 128
_TRIES_FOR_WITNESSES = 5000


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
    limits: dict[Symbol, Bounds]

    def lowest_point(self) -> Point:
        return Point({symbol: int(low) for symbol, (low, _) in self.limits.items()})

    def least_sizes(self) -> dict[Symbol, int]:
        point = self.lowest_point()
        return {symbol: point.evaluate(origin) for symbol, origin in self.origins.items()}


class Solver:
    """Its questions share one limit on work. A step is about one short expression simplified."""

    def __init__(self) -> None:
        self._steps = _STEPS_IN_ALL
        self._witness_work = WorkLimit(_TRIES_FOR_WITNESSES)

    @property
    def has_steps_left(self) -> bool:
        return self._steps > 0

    def decide(
        self, condition: Expression, ranges: Mapping[Symbol, Range], guards: Sequence[Expression]
    ) -> Verdict:
        """Whether `condition` holds for all values within `ranges` that meet the `guards`."""
        if condition is True or condition in guards or False in guards:
            return Verdict(True)
        own_ranges = {symbol: ranges.get(symbol, Range()) for symbol in symbols_in(condition)}
        if Box.of(own_ranges).simplify(condition) is True:
            return Verdict(True)
        if not self.has_steps_left:
            return Verdict(False, {} if condition is False else None)
        group = connected(symbols_in(condition), guards)
        self._steps -= group.cost
        limits = {symbol: ranges.get(symbol, Range()).bounds for symbol in group.symbols}
        return self._search(condition, group.guards, limits)

    def decide_with_usual_witness(
        self, condition: Expression, ranges: Mapping[Symbol, Range], guards: Sequence[Expression]
    ) -> Verdict:
        """Avoids the sizes 0 and 1, on which a program may fail whatever its guards say."""
        verdict = self.decide(condition, ranges, guards)
        if verdict.is_proved:
            return verdict
        for least in (2, 1, 0):
            if verdict.witness is None:
                witness = self._witness_among_many_sizes(condition, ranges, guards, least)
            elif min(verdict.witness.values(), default=least) < least:
                larger = _starting_at(least, list(verdict.witness), ranges)
                witness = self.decide(condition, larger, guards).witness
            else:
                break
            if witness:
                return Verdict(False, witness)
        return verdict

    def _witness_among_many_sizes(
        self,
        condition: Expression,
        ranges: Mapping[Symbol, Range],
        guards: Sequence[Expression],
        least: int,
    ) -> dict[Symbol, int] | None:
        """Where a long sum has to be large, there are too many smaller sizes to try them first."""
        group = connected(symbols_in(condition), guards)
        failing = normal_condition(apply("not", condition))
        larger = _starting_at(least, group.symbols, ranges)
        return find_sizes(larger, [*group.guards, failing], self._witness_work)

    def _search(
        self, condition: Expression, guards: Sequence[Expression], limits: dict[Symbol, Bounds]
    ) -> Verdict:
        stop = max(self._steps - _STEPS_FOR_ONE_CONDITION, 0)
        is_complete = True
        for symbol, (low, high) in limits.items():
            if low == -math.inf:  # It may be negative, and only the other values are searched.
                limits[symbol], is_complete = (min(0, high), high), False
        if any(low > high for low, high in limits.values()):
            return Verdict(is_complete)
        order = count()
        whole = _Part(condition, guards, {symbol: symbol for symbol in limits}, limits)
        pending = [(0, next(order), whole)]
        while pending and self._steps > stop:
            _, _, unsimplified = heapq.heappop(pending)
            self._steps -= sum(map(_cost, (unsimplified.condition, *unsimplified.guards)))
            part = _simplified(unsimplified)
            if part is None:
                continue
            point = part.lowest_point()
            obstacle = _obstacle_to_a_witness(part, point)
            if obstacle is None:
                return Verdict(False, part.least_sizes())
            smaller = [] if point.holds(obstacle) is None else list(_split(part, obstacle))
            is_complete &= bool(smaller)
            for each in smaller:
                heapq.heappush(pending, (sum(each.least_sizes().values()), next(order), each))
        return Verdict(is_complete and not pending)


def _cost(expression: Expression) -> int:
    """The steps that it takes to simplify. Products and quotients of many symbols are slow."""
    uses = sum(isinstance(part, Symbol) for part in parts_of(expression))
    steps = max(1, uses - 1) ** 2
    return min(steps, 4 + uses // 8) if uses > 3 and _is_linear(expression) else steps


def _is_linear(condition: Expression) -> bool:
    comparison = against_zero(condition)
    if comparison is None:
        return False
    products = [factors for factors in terms_of(comparison[1]) if factors]
    return all(len(factors) == 1 and isinstance(factors[0], Symbol) for factors in products)


def _starting_at(
    least: int, symbols: Sequence[Symbol], ranges: Mapping[Symbol, Range]
) -> dict[Symbol, Range]:
    return {symbol: ranges.get(symbol, Range()).starting_at(least) for symbol in symbols}


def _obstacle_to_a_witness(part: _Part, point: Point) -> Expression | None:
    """The condition, unless it fails at `point`; then a guard that does not hold there, if any."""
    if point.holds(part.condition) is not False:
        return part.condition
    return next((guard for guard in part.guards if not point.holds(guard)), None)


def _simplified(part: _Part) -> _Part | None:
    """`None` if the condition holds in all of the part, or no values in it meet the guards."""
    box = Box(part.limits)
    condition = box.simplify(part.condition)
    if condition is True:
        return None
    guards = []
    for guard in map(box.simplify, part.guards):
        if guard is False:
            return None
        if guard is not True:
            guards.append(guard)
    if _follows(condition, guards, box):
        return None
    return part._replace(condition=condition, guards=guards)


def _follows(condition: Expression, guards: Sequence[Expression], box: Box) -> bool:
    """Whether one guard says at least as much, as `A < B` does for `A != B`."""
    if condition in guards:
        return True
    wanted = against_zero(condition)
    if wanted is None:
        return False
    at_most_zero = []
    for relation, value in filter(None, map(against_zero, guards)):
        if relation != "!=":
            at_most_zero.append(value)
        if relation == "==":
            at_most_zero.append(subtract(0, value))

    def greatest(side: Expression) -> float:
        ends = [box.bounds(subtract(side, known))[1] for known in at_most_zero]
        return min(ends, default=math.inf)

    relation, value = wanted
    if relation == "<=":
        return greatest(value) <= 0
    if relation == "==":
        return greatest(value) <= 0 and greatest(subtract(0, value)) <= 0
    return greatest(value) < 0 or greatest(subtract(0, value)) < 0


def _split(part: _Part, obstacle: Expression) -> Iterator[_Part]:
    """Smaller parts, in some of which `obstacle` may be decided."""
    for symbol, period in _periods(obstacle):
        low, high = part.limits[symbol]
        if high - low >= period:
            yield from (_with_remainder(part, symbol, period, rest) for rest in range(period))
            return
    # A symbol that has only one value left has been simplified away.
    symbols = [*symbols_in(obstacle), *symbols_in(part.condition)]
    if symbols:
        symbol = min(symbols, key=part.least_sizes().__getitem__)
        low, high = part.limits[symbol]
        cut = low + abs(low) if math.isinf(high) else (low + high) // 2
        for half in ((low, cut), (cut + 1, high)):
            yield part._replace(limits={**part.limits, symbol: half})


def _with_remainder(part: _Part, symbol: Symbol, period: int, rest: int) -> _Part:
    """The values of `symbol` that leave `rest`. The symbol then stands for the quotient."""
    replace = symbol_replacer({symbol: apply("+", apply("*", period, symbol), rest)})
    low, high = part.limits[symbol]
    first = -((rest - low) // period)
    last = high if math.isinf(high) else (high - rest) // period
    return _Part(
        replace(part.condition),
        list(map(replace, part.guards)),
        {**part.origins, symbol: replace(part.origins[symbol])},
        {**part.limits, symbol: (first, last)},
    )


def _periods(expression: Expression) -> Iterator[tuple[Symbol, int]]:
    """Each symbol that is divided by a number, and how many remainders that can leave."""
    if not isinstance(expression, Operation):
        return
    for operand in expression.operands:
        yield from _periods(operand)
    match expression:
        case Operation("//" | "%", (dividend, int(divisor))):
            for factors, number in terms_of(dividend).items():
                period = divisor // math.gcd(divisor, number) if isinstance(number, int) else 1
                if 1 < period <= _MOST_REMAINDERS:
                    yield from ((each, period) for each in factors if isinstance(each, Symbol))
