"""Sizes that have to be multiples of a number, or to leave one remainder.

A model that cuts an image into patches and windows has hundreds of guards. Nearly all follow from
one, such as `A % 16 == 0`, which shows once `A` is written as 16 times another number.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from treespec_lsp.contract.sizes.algebra import (
    apply,
    from_terms,
    holds,
    replace_symbols,
    terms_of,
)
from treespec_lsp.contract.sizes.conditions import Bounds, Range, compare, simplify_condition
from treespec_lsp.contract.sizes.expressions import Expression, Operation, Symbol, symbols_in

_MOST_SIZES_TRIED = 2048
_SIZES_COMPARED = 4


class Multiple(NamedTuple):
    """A size is a multiple of `step`, plus `rest`."""

    step: int
    rest: int

    def guard(self, symbol: Symbol) -> Expression:
        return compare("==", apply("%", symbol, self.step), self.rest)


def find_multiple(symbol: Symbol, within: Range, guards: Sequence[Expression]) -> Multiple | None:
    """The smallest sizes that meet `guards` suggest it, and it counts only if that is proved."""
    if within.low is None:
        return None
    tried = range(within.low, int(min(within.low + _MOST_SIZES_TRIED, within.bounds[1] + 1)))
    allowed = (it for it in tried if False not in (holds(guard, {symbol: it}) for guard in guards))
    sizes = list(islice(allowed, _SIZES_COMPARED))
    if (step := math.gcd(*(size - sizes[0] for size in sizes))) < 2:
        return None
    found, untried = Multiple(step, sizes[0] % step), within._replace(low=sizes[-1])
    for other in (Multiple(step, rest) for rest in range(step) if rest != found.rest):
        if not any(simplify(it, {symbol: other}, {symbol: untried}) is False for it in guards):
            return None
    return found


def stated_multiples(guards: Iterable[Expression]) -> dict[Symbol, Multiple]:
    """Those that `Multiple.guard` wrote."""
    found = {}
    for guard in guards:
        match guard:
            case Operation("==", (Operation("%", (Symbol() as symbol, int(step))), int(rest))):
                if 0 <= rest < step:
                    found[symbol] = Multiple(step, rest)
    return found


def simplify(
    expression: Expression, multiples: Mapping[Symbol, Multiple], ranges: Mapping[Symbol, Range]
) -> Expression:
    """A size or a guard that has the same value wherever `multiples` and `ranges` hold."""
    if multiples.keys().isdisjoint(symbols_in(expression)):
        return expression
    box: dict[Symbol, Bounds] = {symbol: ends.bounds for symbol, ends in ranges.items()}
    # Meanwhile each symbol stands for its number of steps.
    sizes = {}
    for symbol, (step, rest) in multiples.items():
        sizes[symbol] = apply("+", apply("*", step, symbol), rest)
        low, high = ranges.get(symbol, Range())
        box[symbol] = Range(
            None if low is None else -((rest - low) // step),
            None if high is None else (high - rest) // step,
        ).bounds
    return _from_steps(simplify_condition(replace_symbols(expression, sizes), box), multiples)


def _from_steps(expression: Expression, multiples: Mapping[Symbol, Multiple]) -> Expression:
    """Back from numbers of steps to sizes: with steps of 16, `4*A` becomes `A // 4`."""
    if isinstance(expression, Operation) and expression.operator not in ("+", "*"):
        operands = (_from_steps(it, multiples) for it in expression.operands)
        return apply(expression.operator, *operands)
    if not isinstance(expression, Operation | Symbol):
        return expression
    products: list[tuple[tuple[Expression, ...], int | float]] = []
    for factors, number in terms_of(expression).items():
        sizes = []
        for factor in factors:
            if isinstance(factor, Symbol):
                step, rest = multiples.get(factor, (1, 0))
                shared = math.gcd(number, step) if isinstance(number, int) and not rest else 1
                number = number // shared if shared > 1 else number
                sizes.append(apply("//", factor, step // shared))
            else:
                sizes.append(_from_steps(factor, multiples))
        products += terms_of(apply("*", number, *sizes)).items()
    return from_terms(products)
