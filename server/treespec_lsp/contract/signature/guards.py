"""Turns the ranges and guards that a file records into the fewest that say the same."""

from collections.abc import Iterable, Mapping, Sequence

from treespec_lsp.contract.leaves import AtMost, sizes_of, symbols_of
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.signature.input_paths import size_named
from treespec_lsp.contract.signature.multiples import find_multiple, simplifier
from treespec_lsp.contract.sizes.algebra import (
    apply,
    quotient_replacer,
    substitution,
    subtract,
    terms_of,
)
from treespec_lsp.contract.sizes.box import Box
from treespec_lsp.contract.sizes.conditions import Range, against_zero, compare, split_conditions
from treespec_lsp.contract.sizes.evaluation import Point, holds
from treespec_lsp.contract.sizes.expressions import (
    Expression,
    InputValue,
    Operation,
    Symbol,
    parts_of,
    spell,
    symbols_in,
)
from treespec_lsp.contract.sizes.solver import Solver

_MOST_SIZES_EXCLUDED = 1024
_MOST_ROUNDS = 4


def conditions_of(inputs: Contract, names: Mapping[Symbol, Symbol]) -> list[Expression]:
    """The guards, and the ranges of the sizes that are not symbols, in terms of the new `names`."""

    def value_of(part: Symbol | InputValue) -> Expression:
        if isinstance(part, Symbol):
            return names.get(part, part)
        size = size_named(inputs, part)
        return part if size is part else substitute(size)

    substitute = substitution(value_of)
    own = set(symbols_of(inputs.leaves))
    # A condition on a size that depends on the data is no demand on the sizes of a call.
    guards = inputs.constraints.guards or ()
    conditions = [guard for guard in guards if own.issuperset(symbols_in(guard))]
    ranges = inputs.constraints.ranges
    for size in {size for leaf in inputs.leaves for size in sizes_of(leaf)}:
        if not isinstance(size, int | Symbol | AtMost) and size in ranges:
            conditions += ranges[size].conditions(size)
    return in_normal_form(list(map(substitute, conditions)))


def in_normal_form(
    conditions: Sequence[Expression], already_normal: Sequence[Expression] = ()
) -> list[Expression]:
    """Each once, shortest first. `a <= b` and `b <= a` become `a == b`."""
    distinct = dict.fromkeys(conditions)
    new = {part for each in distinct for part in split_conditions(each) if part is not True}
    parts = new.union(already_normal)
    for part in new:
        match against_zero(part):
            case "<=", value:
                opposite = compare("<=", 0, value)
                if opposite in parts:
                    parts -= {part, opposite}
                    parts.add(compare("==", value, 0))
    return sorted(parts, key=lambda part: (len(spell(part)), spell(part)))


def shorten(
    ranges: Mapping[Symbol, Range], guards: Sequence[Expression]
) -> tuple[dict[Symbol, Range], list[Expression]]:
    """Narrow each range to what the guards allow, and drop the guards that then add nothing."""
    narrowed = dict(ranges)
    for _ in range(_MOST_ROUNDS):
        before = narrowed
        narrowed, guards = _with_multiples(before, guards)
        for symbol in ranges:
            own = [guard for guard in guards if symbol in symbols_in(guard)]
            if own:
                narrowed[symbol] = _narrow(symbol, narrowed, own)
        simpler = map(Box.of(narrowed).simplify, _with_fixed_quotients(guards))
        guards = in_normal_form(list(map(_as_remainder, simpler)))
        if narrowed == before:
            break
    return narrowed, _without_implied(narrowed, guards)


def fixed_quotients(guards: Iterable[Expression]) -> dict[Expression, int]:
    """The quotients that a guard equates with a number, as torch does for a reshape with -1."""
    fixed: dict[Expression, int] = {}
    for guard in guards:
        match guard:
            case Operation("==", (Operation("//") as quotient, int(number))):
                fixed[quotient] = number
    return fixed


def _without_implied(
    ranges: Mapping[Symbol, Range], guards: Sequence[Expression]
) -> list[Expression]:
    """Drops each guard that follows from the others, the longest first."""
    solver = Solver()
    kept = list(guards)
    for guard in reversed(guards):
        if not solver.has_steps_left:
            break
        others = [other for other in kept if other is not guard]
        if solver.decide(guard, ranges, others).is_proved:
            kept = others
    return kept


def _with_multiples(
    ranges: Mapping[Symbol, Range], guards: Sequence[Expression]
) -> tuple[dict[Symbol, Range], Sequence[Expression]]:
    """Says once that a size is a multiple, and simplifies the other guards with that."""
    narrowed, multiples = dict(ranges), {}
    for symbol, alone in _by_only_symbol(guards).items():
        if symbol in ranges:
            narrowed[symbol] = _narrow(symbol, ranges, alone)
            if multiple := find_multiple(symbol, narrowed[symbol], alone):
                multiples[symbol] = multiple
    if multiples:
        stated = [multiple.guard(symbol) for symbol, multiple in multiples.items()]
        guards = in_normal_form([*map(simplifier(multiples, narrowed), guards), *stated])
    return narrowed, guards


def _by_only_symbol(guards: Iterable[Expression]) -> dict[Symbol, list[Expression]]:
    found: dict[Symbol, list[Expression]] = {}
    for guard in guards:
        symbols = list(symbols_in(guard))
        if len(symbols) == 1:
            found.setdefault(symbols[0], []).append(guard)
    return found


def _with_fixed_quotients(guards: Sequence[Expression]) -> list[Expression]:
    """Each guard with the numbers that the others give for its quotients."""
    replace = quotient_replacer(fixed_quotients(guards))
    return [guard if fixed_quotients([guard]) else replace(guard) for guard in guards]


def _as_remainder(guard: Expression) -> Expression:
    """For a reshape with -1, torch writes `8*(A // 8) == A` beside `A % 8 == 0`."""
    match against_zero(guard):
        case "==", value:
            for factors, number in terms_of(value).items():
                match factors:
                    case [Operation("//", (dividend, int(divisor))) as quotient]:
                        remainder = subtract(dividend, apply("*", divisor, quotient))
                        if abs(number) == divisor and value in (remainder, subtract(0, remainder)):
                            return compare("==", apply("%", dividend, divisor), 0)
    return guard


def _narrow(symbol: Symbol, ranges: Mapping[Symbol, Range], guards: Sequence[Expression]) -> Range:
    """The range of `symbol`, without the sizes at either end that its `guards` rule out."""
    alone = _by_only_symbol(guards).get(symbol, [])
    shared = [guard for guard in guards if len(list(symbols_in(guard))) > 1]
    used = {other for guard in shared for other in symbols_in(guard)}
    box = Box.of({other: ranges[other] for other in used if other in ranges})

    def is_allowed(size: int) -> bool:
        if False in map(Point({symbol: size}).holds, alone):
            return False
        # A convolution gives `(A - 1) // 8 != 0`, which 0 meets only because -1 // 8 is -1.
        if size == 0 and _divide_below_zero(alone, symbol) and not is_allowed(1):
            return False
        if size >= 2:
            return True
        # Guards on products, such as `2 <= A*B`, may rule out the smallest sizes.
        simpler = map(box.with_bounds(symbol, (size, size)).simplify, shared)
        return all(guard is not False for guard in simpler)

    def first_allowed(end: int | None, step: int) -> int | None:
        if end is None:
            return None
        return next(filter(is_allowed, range(end, end + step * _MOST_SIZES_EXCLUDED, step)), end)

    low, high = _with_stated_ends(symbol, ranges[symbol], alone)
    return Range(first_allowed(low, 1), first_allowed(high, -1))


def _with_stated_ends(symbol: Symbol, within: Range, guards: Sequence[Expression]) -> Range:
    """Applies the guards that compare `symbol` itself with a number."""
    low, high = within
    for relation, value in filter(None, map(against_zero, guards)):
        terms = terms_of(value)
        limit = -int(terms.pop((), 0))
        if relation == "<=" and terms == {(symbol,): 1}:
            high = limit if high is None else min(high, limit)
        elif relation == "<=" and terms == {(symbol,): -1}:
            low = -limit if low is None else max(low, -limit)
    return Range(low, high)


def _divide_below_zero(guards: Sequence[Expression], symbol: Symbol) -> bool:
    """Whether one of them has a `//` of a negative number when `symbol` is 0."""
    for part in {part for guard in guards for part in parts_of(guard)}:
        match part:
            case Operation("//", (dividend, _)) if holds(apply("<", dividend, 0), {symbol: 0}):
                return True
    return False
