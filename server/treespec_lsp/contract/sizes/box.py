"""What the ranges of the symbols alone say about an expression."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import reduce
from itertools import product
from operator import and_

from treespec_lsp.contract.sizes.algebra import (
    apply,
    divide,
    once_for_each_operation,
    replace_symbols,
    subtract,
    terms_of,
)
from treespec_lsp.contract.sizes.conditions import Bounds, Range, compare
from treespec_lsp.contract.sizes.evaluation import FUNCTIONS
from treespec_lsp.contract.sizes.expressions import (
    BIT_OPERATORS,
    COMPARISONS,
    Expression,
    Operation,
    Symbol,
    is_integer,
    symbols_in,
)

_ANY: Bounds = (-math.inf, math.inf)
_INCREASING = ("float", "floor", "ceil", "trunc", "round")


class Box:
    """Bounds for each symbol. Parts that several expressions share are worked out once."""

    def __init__(self, limits: Mapping[Symbol, Bounds]) -> None:
        self.limits = limits
        self._bounds: dict[str, Bounds] = {}
        self._simplified = once_for_each_operation(self._simplify_part)

    @classmethod
    def of(cls, ranges: Mapping[Symbol, Range]) -> "Box":
        return cls({symbol: ends.bounds for symbol, ends in ranges.items()})

    def with_bounds(self, symbol: Symbol, bounds: Bounds) -> "Box":
        return Box({**self.limits, symbol: bounds})

    def bounds(self, expression: Expression) -> Bounds:
        """No value of `expression` lies outside these, though not all inside need occur."""
        if isinstance(expression, Operation):
            if expression.text not in self._bounds:
                operands = list(map(self.bounds, expression.operands))
                try:
                    self._bounds[expression.text] = _combine(expression.operator, operands)
                except (OverflowError, ValueError):
                    self._bounds[expression.text] = _ANY
            return self._bounds[expression.text]
        if isinstance(expression, Symbol):
            return self.limits.get(expression, _ANY)
        return (expression, expression) if isinstance(expression, (int, float)) else _ANY

    def simplify(self, expression: Expression) -> Expression:
        """The same size or condition within the box; `True` or `False` if we can tell."""
        try:
            return self._simplified(expression)
        except ZeroDivisionError:
            return False

    def _simplify_part(self, expression: Expression) -> Expression:
        if isinstance(expression, Symbol):
            low, high = self.bounds(expression)
            return int(low) if low == high else expression
        if not isinstance(expression, Operation):
            return expression
        operator = expression.operator
        if operator == "if":
            return self._choice(expression)
        operands = list(map(self._simplified, expression.operands))
        if operator in ("and", "or"):
            return _without_decided_parts(operator, operands)
        if operator in COMPARISONS:
            return self._comparison(operator, *operands)
        if operator in ("//", "%", "/"):
            return self._division(operator, *operands)
        if operator in ("max", "min") and len(operands) == 2:
            return self._extreme(operator, *operands)
        return apply(operator, *operands)

    def _choice(self, choice: Operation) -> Expression:
        condition, then, otherwise = choice.operands
        condition = self._simplified(condition)
        if isinstance(condition, bool):
            return self._simplified(then if condition else otherwise)
        try:
            return apply("if", condition, self._simplified(then), self._simplified(otherwise))
        except ZeroDivisionError:  # That branch need not be taken.
            return choice

    def _comparison(self, relation: str, left: Expression, right: Expression) -> Expression:
        if is_integer(left) and is_integer(right):
            _, (left,) = self._cancel([subtract(left, right)])
            right = 0
        low, high = self._tighter_bounds(subtract(left, right))
        nearest_to_zero = min(max(0, low), high)
        outcomes = {FUNCTIONS[relation](value, 0) for value in (low, high, nearest_to_zero)}
        return outcomes.pop() if len(outcomes) == 1 else compare(relation, left, right)

    def _division(self, operator: str, dividend: Expression, divisor: Expression) -> Expression:
        if divisor == 0:
            raise ZeroDivisionError
        is_of_integers = operator != "/" and is_integer(dividend) and is_integer(divisor)
        if not is_of_integers or self.bounds(divisor)[0] <= 0:
            return apply(operator, dividend, divisor)
        if self.bounds(dividend)[0] >= 0 and self.bounds(subtract(dividend, divisor))[1] < 0:
            return dividend if operator == "%" else 0
        shared, (dividend, divisor) = self._cancel([dividend, divisor])
        result = divide(operator, dividend, divisor)
        if shared != 1 or result != Operation(operator, (dividend, divisor)):
            result = self._simplified(result)
        return apply("*", shared, result) if operator == "%" else result

    def _extreme(self, function: str, left: Expression, right: Expression) -> Expression:
        low, high = self.bounds(subtract(left, right))
        if low >= 0:
            return left if function == "max" else right
        if high <= 0:
            return right if function == "max" else left
        return apply(function, left, right)

    def _cancel(self, sums: list[Expression]) -> tuple[Expression, list[Expression]]:
        """The positive factor that every term of `sums` has, and the sums without it."""
        products = [factors for each in sums for factors in terms_of(each)]
        if not all(products):
            return 1, sums
        common = reduce(and_, map(Counter, products))
        positive = [factor for factor in common.elements() if self.bounds(factor)[0] > 0]
        if not positive:
            return 1, sums
        shared = apply("*", *positive)
        return shared, [divide("//", each, shared) for each in sums]

    def _tighter_bounds(self, expression: Expression) -> Bounds:
        """Counting each symbol from its least value shows, say, that `A*B - A` is not negative."""
        low, high = self.bounds(expression)
        if low > 0 or high < 0 or all(len(factors) < 2 for factors in terms_of(expression)):
            return low, high
        shifts, limits = {}, dict(self.limits)
        for symbol in symbols_in(expression):
            least, most = self.bounds(symbol)
            if least > 0:
                shifts[symbol] = apply("+", symbol, int(least))
                limits[symbol] = (0, most - int(least))
        other_low, other_high = Box(limits).bounds(replace_symbols(expression, shifts))
        return max(low, other_low), min(high, other_high)


def _without_decided_parts(joint: str, parts: list[Expression]) -> Expression:
    decisive = joint == "or"
    if any(part is decisive for part in parts):
        return decisive
    undecided = [part for part in parts if not isinstance(part, bool)]
    return apply(joint, *undecided) if undecided else not decisive


def _combine(operator: str, operands: list[Bounds]) -> Bounds:
    """The bounds of an operation, from those of its operands."""
    lows, highs = zip(*operands, strict=True)
    match operator, operands:
        case "+" | "max" | "min", [_, _, *_]:
            return FUNCTIONS[operator](*lows), FUNCTIONS[operator](*highs)
        case "*", _:
            return reduce(_multiply, operands)
        case "%", [_, (least, most)] if least > 0:
            return 0, most
        case "//" | "/", [(low, high), (least, most)] if least > 0:
            lowest = _unless_infinite(operator, low, most if low >= 0 else least)
            return lowest, _unless_infinite(operator, high, least if high >= 0 else most)
        case "if", _:
            return min(lows[1:]), max(highs[1:])
        case _, [(low, high)] if operator in _INCREASING:
            return _unless_infinite(operator, low), _unless_infinite(operator, high)
        case _ if operator in BIT_OPERATORS and min(lows) >= 0:
            return (0, min(highs)) if operator == "&" else (0, sum(highs))
    return _ANY


def _multiply(left: Bounds, right: Bounds) -> Bounds:
    corners = [a * b if a and b else 0 for a, b in product(left, right)]  # Infinity times 0 is 0.
    return min(corners), max(corners)


def _unless_infinite(operator: str, first: float, *others: float) -> float:
    result: float = first if math.isinf(first) else FUNCTIONS[operator](first, *others)
    return result
