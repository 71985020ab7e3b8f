"""Sizes that have to be multiples of a number, or to leave one remainder.

A model that cuts an image into patches and windows has hundreds of guards. Nearly all follow from
one, such as `A % 16 == 0`, which shows once `A` is written as 16 times another number.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from treespec_lsp.contract.sizes.algebra import (
    Rewrite,
    Term,
    apply,
    from_terms,
    once_for_each_operation,
    symbol_replacer,
    terms_of,
)
from treespec_lsp.contract.sizes.box import Box
from treespec_lsp.contract.sizes.conditions import Range, compare
from treespec_lsp.contract.sizes.evaluation import Point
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
    allowed = (size for size in tried if False not in map(Point({symbol: size}).holds, guards))
    sizes = list(islice(allowed, _SIZES_COMPARED))
    step = math.gcd(*(size - sizes[0] for size in sizes))
    if step < 2:
        return None
    found = Multiple(step, sizes[0] % step)
    untried = {symbol: Range(sizes[-1], within.high)}
    for rest in range(step):
        if rest != found.rest:
            simplify = simplifier({symbol: Multiple(step, rest)}, untried)
            if not any(simplify(guard) is False for guard in guards):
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


def simplifier(multiples: Mapping[Symbol, Multiple], ranges: Mapping[Symbol, Range]) -> Rewrite:
    """Simplifies a size or a guard, and keeps its value wherever `multiples` and `ranges` hold."""
    # While an expression is simplified, each of these symbols stands for its number of steps.
    sizes, step_ranges = {}, dict(ranges)
    for symbol, (step, rest) in multiples.items():
        sizes[symbol] = apply("+", apply("*", step, symbol), rest)
        low, high = ranges.get(symbol, Range())
        step_ranges[symbol] = Range(
            None if low is None else -((rest - low) // step),
            None if high is None else (high - rest) // step,
        )
    to_steps, box, to_sizes = symbol_replacer(sizes), Box.of(step_ranges), _to_sizes(multiples)

    def simplify(expression: Expression) -> Expression:
        if multiples.keys().isdisjoint(symbols_in(expression)):
            return expression
        return to_sizes(box.simplify(to_steps(expression)))

    return simplify


def _to_sizes(multiples: Mapping[Symbol, Multiple]) -> Rewrite:
    """Back from numbers of steps to sizes: with steps of 16, `4*A` becomes `A // 4`."""

    @once_for_each_operation
    def convert(expression: Expression) -> Expression:
        if isinstance(expression, Operation) and expression.operator not in ("+", "*"):
            return apply(expression.operator, *map(convert, expression.operands))
        if not isinstance(expression, Operation | Symbol):
            return expression
        products = map(convert_product, terms_of(expression).items())
        return from_terms(term for product in products for term in terms_of(product).items())

    def convert_product(term: Term) -> Expression:
        factors, number = term
        sizes = []
        for factor in factors:
            if not isinstance(factor, Symbol):
                sizes.append(convert(factor))
                continue
            step, rest = multiples.get(factor, (1, 0))
            if isinstance(number, int) and not rest:
                shared = math.gcd(number, step)
                number, step = number // shared, step // shared
            sizes.append(apply("//", factor, step))
        return apply("*", number, *sizes)

    return convert
