"""Chooses sizes that meet ranges and guards.

The symbols are settled one after another. The range of each is halved until one value is left, and
a half in which the bounds refute a guard is given up.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from treespec_lsp.contract.sizes.box import Box
from treespec_lsp.contract.sizes.conditions import Bounds, Range
from treespec_lsp.contract.sizes.evaluation import Point, can_evaluate
from treespec_lsp.contract.sizes.expressions import Expression, Symbol, symbols_in

# How far above its start a range without an end is searched: a little at first, then further.
_REACHES = (1 << 6, 1 << 12, 1 << 24)
_TRIES_FOR_ONE_REACH = 5000


class WorkLimit:
    """How many more guards may be simplified."""

    def __init__(self, tries: int) -> None:
        self.tries = tries


class SymbolGroup(NamedTuple):
    """Symbols that guards connect, with those guards. `cost` is the steps that finding it took."""

    symbols: list[Symbol]
    guards: list[Expression]
    cost: int


def connected(start: Iterable[Symbol], guards: Sequence[Expression]) -> SymbolGroup:
    """The symbols and the guards that have a bearing on the symbols in `start`."""
    symbols, found, cost = list(start), [], 0
    pending = dict.fromkeys(guards)
    for symbol in symbols:
        cost += 1 + len(pending) // 32
        for guard in [guard for guard in pending if symbol in symbols_in(guard)]:
            del pending[guard]
            found.append(guard)
            symbols += [other for other in symbols_in(guard) if other not in symbols]
    return SymbolGroup(symbols, found, cost)


def groups(symbols: Iterable[Symbol], guards: Sequence[Expression]) -> Iterator[SymbolGroup]:
    """The groups of `symbols` whose values can be chosen apart from one another."""
    seen: set[Symbol] = set()
    for symbol in symbols:
        if symbol not in seen:
            group = connected([symbol], guards)
            seen.update(group.symbols)
            yield group


def find_sizes(
    ranges: Mapping[Symbol, Range],
    guards: Sequence[Expression],
    work: WorkLimit,
    *,
    largest: bool = False,
) -> dict[Symbol, int] | None:
    """The smallest or `largest` value of the first symbol, then of the second, and so on.

    Each range needs a lower end. The result is `None` if no values were found that surely meet
    every guard.
    """
    if work.tries <= 0 or not all(map(can_evaluate, guards)):
        return None
    is_bounded = all(high is not None for _, high in ranges.values())
    for reach in _REACHES[:1] if is_bounded else _REACHES:
        limits: dict[Symbol, Bounds] = {}
        for symbol, ends in ranges.items():
            low, high = ends.bounds
            limits[symbol] = (low, low + reach if math.isinf(high) else high)
        sizes = _search(limits, guards, work, largest)
        if sizes is not None:
            return sizes
    return None


def _search(
    limits: dict[Symbol, Bounds], guards: Sequence[Expression], work: WorkLimit, largest: bool
) -> dict[Symbol, int] | None:
    if any(low > high for low, high in limits.values()):
        return None
    stop = max(work.tries - _TRIES_FOR_ONE_REACH, 0)
    pending = [(Box(limits), list(guards))]
    while pending and work.tries > stop:
        box, open_guards = pending.pop()
        work.tries -= len(open_guards)
        open_guards = [guard for guard in map(box.simplify, open_guards) if guard is not True]
        if False in open_guards:
            continue
        if not open_guards:
            sizes = {
                symbol: int(high if largest else low) for symbol, (low, high) in box.limits.items()
            }
            if all(map(Point(sizes).holds, guards)):  # Simplifying can hide a division by zero.
                return sizes
            open_guards = list(guards)
        used = {symbol for guard in open_guards for symbol in symbols_in(guard)}
        unsettled = (each for each, (low, high) in box.limits.items() if low < high)
        symbol = next((each for each in unsettled if each in used), None)
        if symbol is None:
            continue
        low, high = box.limits[symbol]
        middle = (low + high) // 2
        lower, upper = (low, middle), (middle + 1, high)
        for half in (lower, upper) if largest else (upper, lower):  # The last is tried first.
            pending.append((box.with_bounds(symbol, half), open_guards))
    return None
