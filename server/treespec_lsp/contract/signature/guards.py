"""Turns the ranges and guards that a file records into the fewest that say the same."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile

from treespec_core._internal import LEAF
from treespec_lsp.contract.leaves import AtMost, Constant, Number, Tensor, sizes_of, symbols_of
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.signature.multiples import find_multiple, simplify
from treespec_lsp.contract.sizes.algebra import (
    apply,
    holds,
    replace_parts,
    substitute,
    subtract,
    terms_of,
)
from treespec_lsp.contract.sizes.conditions import (
    Range,
    against_zero,
    compare,
    simplify_condition,
    split_conditions,
)
from treespec_lsp.contract.sizes.expressions import (
    Expression,
    InputValue,
    Operation,
    Symbol,
    spell,
    symbols_in,
)
from treespec_lsp.contract.sizes.solver import Solver

_MOST_EXCLUDED = 1024
_MOST_ROUNDS = 4
_WORD = re.compile(r"[a-z0-9]+")


def conditions_of(inputs: Contract) -> list[Expression]:
    """The guards in terms of the symbols, with the ranges of the sizes that are not symbols."""

    def value_of(part: Symbol | InputValue) -> Expression:
        return _value(inputs, part) if isinstance(part, InputValue) else part

    ranges = inputs.constraints.ranges
    conditions = [substitute(guard, value_of) for guard in inputs.constraints.guards or ()]
    # A condition on a size that depends on the data is no demand on the sizes of a call.
    own = set(symbols_of(inputs.leaves))
    conditions = [each for each in conditions if own.issuperset(symbols_in(each))]
    for size in {size for leaf in inputs.leaves for size in sizes_of(leaf)}:
        if not isinstance(size, int | Symbol | AtMost) and size in ranges:
            conditions += ranges[size].conditions(size)
    return in_normal_form(conditions)


def in_normal_form(
    conditions: Sequence[Expression], already_normal: Sequence[Expression] = ()
) -> list[Expression]:
    """Each once, shortest first. `a <= b` and `b <= a` become `a == b`."""
    new = {part for each in conditions for part in split_conditions(each) if part is not True}
    parts = new.union(already_normal)
    for part in new:
        match against_zero(part):
            case "<=", value if (opposite := compare("<=", 0, value)) in parts:
                parts -= {part, opposite}
                parts.add(compare("==", value, 0))
    return sorted(parts, key=lambda part: (len(text := spell(part)), text))


def shorten(
    ranges: Mapping[Symbol, Range], guards: Sequence[Expression]
) -> tuple[dict[Symbol, Range], list[Expression]]:
    """Narrow each range to what the guards allow, and drop the guards that then add nothing."""
    solver = Solver()
    narrowed = dict(ranges)
    for _ in range(_MOST_ROUNDS):
        before = narrowed
        narrowed, guards = _with_multiples(before, guards)
        for symbol in ranges:
            if own := [guard for guard in guards if symbol in symbols_in(guard)]:
                narrowed[symbol] = _narrow(symbol, narrowed, own)
        box = {symbol: ends.bounds for symbol, ends in narrowed.items()}
        simpler = (simplify_condition(it, box) for it in _with_numbers(guards))
        guards = in_normal_form(list(map(_as_remainder, simpler)))
        if narrowed == before:
            break
    kept = list(guards)
    for guard in takewhile(lambda _: solver.has_steps_left, reversed(guards)):
        others = [other for other in kept if other is not guard]
        if solver.decide(guard, narrowed, others).is_proved:
            kept = others
    return narrowed, kept


def _with_multiples(
    ranges: Mapping[Symbol, Range], guards: Sequence[Expression]
) -> tuple[dict[Symbol, Range], Sequence[Expression]]:
    """Says once that a size is a multiple, and simplifies the other guards with that."""
    narrowed, multiples = dict(ranges), {}
    for symbol, alone in _by_only_symbol(guards).items():
        if symbol in ranges:
            narrowed[symbol] = _narrow(symbol, ranges, alone)
            if found := find_multiple(symbol, narrowed[symbol], alone):
                multiples[symbol] = found
    if multiples:
        simpler = [simplify(guard, multiples, narrowed) for guard in guards]
        guards = in_normal_form([*simpler, *(it.guard(symbol) for symbol, it in multiples.items())])
    return narrowed, guards


def _by_only_symbol(guards: Iterable[Expression]) -> dict[Symbol, list[Expression]]:
    found: dict[Symbol, list[Expression]] = {}
    for guard in guards:
        if len(symbols := set(symbols_in(guard))) == 1:
            found.setdefault(symbols.pop(), []).append(guard)
    return found


def fixed_parts(guards: Iterable[Expression]) -> dict[Expression, int]:
    """The quotients that a guard equates with a number, as torch does for a reshape with -1."""
    fixed: dict[Expression, int] = {}
    for guard in guards:
        match guard:
            case Operation("==", (Operation("//") as quotient, int(number))):
                fixed[quotient] = number
    return fixed


def _with_numbers(guards: Sequence[Expression]) -> list[Expression]:
    """Each guard with the numbers that the others give for its parts."""
    fixed = fixed_parts(guards)
    return [it if fixed_parts([it]) else replace_parts(it, fixed) for it in guards]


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
    low, high = ranges[symbol]
    alone = _by_only_symbol(guards).get(symbol, [])
    for relation, value in filter(None, map(against_zero, alone)):
        terms = terms_of(value)
        limit = -int(terms.pop((), 0))
        if relation == "<=" and terms == {(symbol,): 1}:
            high = limit if high is None else min(high, limit)
        elif relation == "<=" and terms == {(symbol,): -1}:
            low = -limit if low is None else max(low, -limit)

    box = {it: ranges[it].bounds for guard in guards for it in symbols_in(guard) if it in ranges}

    def is_allowed(value: int) -> bool:
        if any(holds(guard, {symbol: value}) is False for guard in alone):
            return False
        # A convolution gives `(A - 1) // 8 != 0`, which 0 meets only because -1 // 8 is -1.
        if (
            value == 0
            and any(_divides_below_zero(it, symbol) for it in alone)
            and not is_allowed(1)
        ):
            return False
        # Guards on products, such as `2 <= A*B`, may rule out the smallest sizes.
        others = [guard for guard in guards if guard not in alone] if value < 2 else []
        return all(
            simplify_condition(it, {**box, symbol: (value, value)}) is not False for it in others
        )

    def allowed(end: int | None, step: int) -> Iterator[int]:
        if end is not None:
            yield from filter(is_allowed, range(end, end + step * _MOST_EXCLUDED, step))

    return Range(next(allowed(low, 1), low), next(allowed(high, -1), high))


def _divides_below_zero(expression: Expression, symbol: Symbol) -> bool:
    """Whether it has a `//` of a negative number when `symbol` is 0."""
    if not isinstance(expression, Operation):
        return False
    operator, operands = expression
    is_negative = operator == "//" and holds(Operation("<", (operands[0], 0)), {symbol: 0})
    return is_negative or any(_divides_below_zero(it, symbol) for it in operands)


def _value(inputs: Contract, named: InputValue) -> Expression:
    """The size that a guard names; `named` itself if we cannot tell which leaf it means."""
    number = _leaf_number(inputs, named.path)
    match None if number is None else inputs.leaf(number), named.axis:
        case Tensor(_, tuple(sizes)), int(axis) if axis < len(sizes):
            return named if isinstance(size := sizes[axis], AtMost) else size
        case Number(_, value), None if value is not None:
            return value
        case Constant(int() | float() as constant), None:
            return constant
    return named


def _leaf_number(inputs: Contract, path: tuple[object, ...]) -> int | None:
    if (call := inputs.call) is None:
        return None
    arguments = dict(
        zip(call.positional_names or (), inputs.extents.children(call.args), strict=False)
    )
    arguments |= zip(
        inputs.nodes[call.kwargs].context, inputs.extents.children(call.kwargs), strict=True
    )
    match path:
        case [str(name), *steps] if name in arguments:
            index = arguments[name]
        case ["flat_args", int(number)]:  # As a strict export writes it.
            return number if number < inputs.tree.num_leaves else None
        case [name, position, *steps] if f"{name}_{position}" in arguments:  # *args
            index = arguments[f"{name}_{position}"]
        case [_, str(keyword), *steps] if keyword in arguments:  # **kwargs
            index = arguments[keyword]
        case _:
            return None
    for step in steps:
        node = inputs.nodes[index]
        entries = list(node.kind.names(node) or node.kind.entries(node))
        if step in entries:
            index = inputs.child_index(index, entries.index(step))
        elif node.arity == 1:  # The file need not store the keys of a custom node.
            index += 1
        else:
            return _leaf_by_name(inputs, index, path)
    return inputs.extents.leaves_before[index] if inputs.nodes[index] is LEAF else None


def _leaf_by_name(inputs: Contract, parent: int, path: tuple[object, ...]) -> int | None:
    """The graph names an input after its path: `cache_keys_0` for `cache.keys[0]`."""
    wanted, names = _words("_".join(map(str, path))), inputs.constraints.leaf_names
    found = [
        number
        for number in inputs.extents.leaf_range(parent)
        if number < len(names) and _words(names[number] or "") == wanted
    ]
    return found[0] if len(found) == 1 else None


def _words(name: str) -> list[str]:
    return _WORD.findall(name.lower())
