"""Conditions on sizes in a normal form, and what ranges alone say about them."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import product
from operator import and_
from typing import NamedTuple, TypeAlias

from treespec_lsp.contract.sizes.algebra import (
    FUNCTIONS,
    apply,
    divide,
    from_terms,
    is_integer,
    operands_of,
    replace_symbols,
    subtract,
    terms_of,
)
from treespec_lsp.contract.sizes.expressions import (
    COMPARISONS,
    Expression,
    Operation,
    Symbol,
    spell,
    symbols_in,
)

Bounds: TypeAlias = tuple[float, float]
"""The least and the greatest value; either may be infinite."""

_ANY: Bounds = (-math.inf, math.inf)
_INCREASING = ("float", "floor", "ceil", "trunc", "round")


class Range(NamedTuple):
    """Both ends belong to it. `None` is no bound."""

    low: int | None = None
    high: int | None = None

    @property
    def bounds(self) -> Bounds:
        low, high = self
        return -math.inf if low is None else low, math.inf if high is None else high

    def conditions(self, value: Expression) -> Iterator[Expression]:
        """What has to hold for `value` to be in the range."""
        if self.low is not None:
            yield compare("<=", self.low, value)
        if self.high is not None:
            yield compare("<=", value, self.high)


def compare(relation: str, left: Expression, right: Expression) -> Expression:
    """The comparison with no negative term, no common divisor, and `<` only where it is shorter."""
    if not (is_integer(left) and is_integer(right)):
        return apply(relation, left, right)
    terms = terms_of(subtract(left, right))
    constant = int(terms.pop((), 0)) + (relation == "<")
    relation = "<=" if relation == "<" else relation
    divisor = math.gcd(*map(int, terms.values()))
    if not divisor or (relation != "<=" and constant % divisor):
        return bool(FUNCTIONS[relation](constant, 0))
    if relation != "<=" and terms[min(terms, key=lambda it: list(map(spell, it)))] < 0:
        divisor = -divisor
    constant = -(-constant // divisor)
    terms = {factors: number // divisor for factors, number in terms.items()}
    if relation == "<=" and constant == 1 and min(terms.values()) < 0 < max(terms.values()):
        relation, constant = "<", 0
    items = [*terms.items(), ((), constant)]
    left = from_terms((factors, number) for factors, number in items if number > 0)
    right = from_terms((factors, -number) for factors, number in items if number < 0)
    return Operation(relation, (left, right))


def normal_condition(condition: Expression) -> Expression:
    match condition:
        case Operation("not", (Operation("==" | "!=" as relation, (left, right)),)):
            return compare("!=" if relation == "==" else "==", left, right)
        case Operation("not", (Operation("<" | "<=" as relation, (left, right)),)):
            return compare("<=" if relation == "<" else "<", right, left)
        case Operation("and" | "or" as joint, parts):
            return apply(joint, *map(normal_condition, parts))
        case Operation(relation, (left, right)) if relation in COMPARISONS:
            return compare(relation, left, right)
    return condition


def split_conditions(condition: Expression) -> tuple[Expression, ...]:
    return operands_of("and", normal_condition(condition))


def against_zero(condition: Expression) -> tuple[str, Expression] | None:
    """A comparison of integers as `==`, `!=` or `<=`, and what it compares with zero."""
    match condition:
        case Operation(relation, (left, right)) if relation in COMPARISONS:
            if is_integer(left) and is_integer(right):
                if relation == "<":
                    return "<=", apply("+", subtract(left, right), 1)
                return relation, subtract(left, right)
    return None


def simplify_condition(condition: Expression, box: Mapping[Symbol, Bounds]) -> Expression:
    """The same condition for values within `box`; `True` or `False` if we can tell."""
    try:
        return _simplify(condition, box)
    except ZeroDivisionError:
        return False


def _simplify(expression: Expression, box: Mapping[Symbol, Bounds]) -> Expression:
    if isinstance(expression, Symbol):
        low, high = box.get(expression, _ANY)
        return int(low) if low == high else expression
    if not isinstance(expression, Operation):
        return expression
    operator = expression.operator
    operands = [_simplify(operand, box) for operand in expression.operands]
    match operator, operands:
        case "//" | "%" | "/", [_, 0]:
            raise ZeroDivisionError
        case "//" | "%", [dividend, divisor] if is_integer(dividend) and is_integer(divisor):
            if bounds(divisor, box)[0] > 0:
                if bounds(dividend, box)[0] >= 0 > bounds(subtract(dividend, divisor), box)[1]:
                    return dividend if operator == "%" else 0
                shared, (dividend, divisor) = _cancel([dividend, divisor], box)
                result = divide(operator, dividend, divisor)
                if shared != 1 or result != Operation(operator, (dividend, divisor)):
                    result = _simplify(result, box)
                return apply("*", shared, result) if operator == "%" else result
        case "max" | "min", [left, right]:
            low, high = bounds(subtract(left, right), box)
            if low >= 0 or high <= 0:
                return left if (low >= 0) == (operator == "max") else right
        case "and" | "or", _:
            decisive = operator == "or"
            if any(each is decisive for each in operands):
                return decisive
            operands = [each for each in operands if not isinstance(each, bool)] or [not decisive]
        case _, [left, right] if operator in COMPARISONS:
            if is_integer(left) and is_integer(right):
                left, right = _cancel([subtract(left, right)], box)[1][0], 0
            low, high = _bounds_from_corner(subtract(left, right), box)
            outcomes = {FUNCTIONS[operator](end, 0) for end in (low, high, min(max(0, low), high))}
            return outcomes.pop() if len(outcomes) == 1 else compare(operator, left, right)
    return apply(operator, *operands)


def _cancel(
    sums: list[Expression], box: Mapping[Symbol, Bounds]
) -> tuple[Expression, list[Expression]]:
    """The positive factor that every term of `sums` has, and the sums without it."""
    terms = [terms_of(each) for each in sums]
    common = reduce(and_, (Counter(factors) for each in terms for factors in each))
    shared = apply("*", 1, *(it for it in common.elements() if bounds(it, box)[0] > 0))
    return shared, sums if shared == 1 else [divide("//", each, shared) for each in sums]


def _bounds_from_corner(expression: Expression, box: Mapping[Symbol, Bounds]) -> Bounds:
    """Counting each symbol from its least value shows, say, that `A*B - A` is not negative."""
    low, high = bounds(expression, box)
    if low > 0 or high < 0 or all(len(factors) < 2 for factors in terms_of(expression)):
        return low, high
    starts = {it: int(box[it][0]) for it in symbols_in(expression) if box.get(it, _ANY)[0] > 0}
    shifted = replace_symbols(expression, {it: apply("+", it, n) for it, n in starts.items()})
    other = bounds(shifted, {**box, **{it: (0, box[it][1] - n) for it, n in starts.items()}})
    return max(low, other[0]), min(high, other[1])


def bounds(expression: Expression, box: Mapping[Symbol, Bounds]) -> Bounds:
    """No value of `expression` lies outside these, though not all inside need occur."""
    if isinstance(expression, int | float):
        return expression, expression
    if isinstance(expression, Symbol):
        return box.get(expression, _ANY)
    if not isinstance(expression, Operation):
        return _ANY
    try:
        return _combine(expression.operator, [bounds(it, box) for it in expression.operands])
    except (OverflowError, ValueError):
        return _ANY


def _combine(operator: str, operands: list[Bounds]) -> Bounds:
    lows, highs = zip(*operands, strict=True)
    match operator, operands:
        case "+" | "max" | "min", [_, _, *_]:
            return FUNCTIONS[operator](*lows), FUNCTIONS[operator](*highs)
        case "*", [first, *others]:
            for other in others:
                corners = [a * b if a and b else 0 for a, b in product(first, other)]
                first = min(corners), max(corners)
            return first
        case "%", [_, (least, most)] if least > 0:
            return 0, most
        case "//" | "/", [(low, high), (least, most)] if least > 0:
            ends = (low, most if low >= 0 else least), (high, least if high >= 0 else most)
            low, high = (a if math.isinf(a) else FUNCTIONS[operator](a, b) for a, b in ends)
            return low, high
        case _, [own] if operator in _INCREASING:
            low, high = (end if math.isinf(end) else FUNCTIONS[operator](end) for end in own)
            return low, high
    return _ANY
