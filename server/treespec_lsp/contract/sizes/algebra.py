"""Evaluates expressions, and builds them in a normal form, so that most equal ones compare equal.

A sum is a list of products, each with its number first, sorted by their text.
"""

import math
import operator as python
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

from treespec_lsp.contract.sizes.expressions import (
    Expression,
    InputValue,
    Operation,
    Symbol,
    Unreadable,
    spell,
    symbols_in,
)

Terms: TypeAlias = dict[tuple[Expression, ...], int | float]
"""The factors of each product of a sum, and its coefficient. The constant has no factors."""

_MOST_TERMS = 64
_LARGEST = 1 << 256
_KEEP_INTEGERS = ("+", "*", "//", "%", "max", "min", "abs")


class UndecidedError(Exception):
    """An expression has no value that we can work out."""


def _power(base: Any, exponent: Any) -> Any:
    if abs(exponent) > 256 or (base < 0 and exponent != int(exponent)):
        raise OverflowError
    return base**exponent


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": lambda *terms: sum(terms),
    "*": lambda *factors: math.prod(factors),
    "/": python.truediv,
    "//": python.floordiv,
    "%": python.mod,
    "**": _power,
    "==": python.eq,
    "!=": python.ne,
    "<": python.lt,
    "<=": python.le,
    "not": python.not_,
    "and": lambda *parts: all(parts),
    "or": lambda *parts: any(parts),
    "if": lambda condition, then, otherwise: then if condition else otherwise,
    "max": max,
    "min": min,
    "abs": abs,
    "float": float,
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "round": round,
    "sqrt": math.sqrt,
}


def evaluate(expression: Expression, values: Mapping[Symbol, int]) -> Any:
    """A number or a truth value. Raises `UndecidedError`, or `ZeroDivisionError`."""
    if isinstance(expression, int | float):
        return expression
    if isinstance(expression, Symbol) and expression in values:
        return values[expression]
    if not isinstance(expression, Operation) or expression.operator not in FUNCTIONS:
        raise UndecidedError
    operands = [evaluate(operand, values) for operand in expression.operands]
    try:
        result = FUNCTIONS[expression.operator](*operands)
    except (OverflowError, TypeError, ValueError):
        raise UndecidedError from None
    if not abs(result) <= _LARGEST:
        raise UndecidedError
    return result


def holds(condition: Expression, values: Mapping[Symbol, int]) -> bool | None:
    """`None` if we cannot tell. A guard that divides by zero raises in torch, so it fails."""
    try:
        return bool(evaluate(condition, values))
    except ZeroDivisionError:
        return False
    except UndecidedError:
        return None


def apply(operator: str, *operands: Expression) -> Expression:
    """The operation in normal form."""
    # To a cache, `2.0*A` is the same key as `2*A`, though only one of them is an integer.
    return (_apply if _has_float_or_bool(operands) else _cached_apply)(operator, operands)


def _has_float_or_bool(operands: tuple[Expression, ...]) -> bool:
    for operand in operands:
        if isinstance(operand, Operation):
            if _has_float_or_bool(operand.operands):
                return True
        elif isinstance(operand, (float, bool)):
            return True
    return False


def _apply(operator: str, operands: tuple[Expression, ...]) -> Expression:
    plain = Operation(operator, operands)
    if all(isinstance(operand, int | float) for operand in operands):
        try:
            number: int | float = evaluate(plain, {})
        except (UndecidedError, ZeroDivisionError):
            return plain
        return number
    if operator == "+":
        return from_terms(item for operand in operands for item in terms_of(operand).items())
    if operator == "*":
        return _product(operands)
    match operator, operands:
        case "**", (Symbol() | InputValue() as base, int(exponent)) if 1 <= exponent <= 4:
            return _product((base,) * exponent)
        case "//" | "%", (dividend, int(divisor)) if divisor > 0 and is_integer(dividend):
            return divide(operator, dividend, divisor)
        case "max" | "min" | "and" | "or", _:
            parts = {part for operand in operands for part in operands_of(operator, operand)}
            ordered = tuple(sorted(parts, key=spell))
            return Operation(operator, ordered) if len(ordered) > 1 else ordered[0]
    return plain


_cached_apply = lru_cache(maxsize=4096)(_apply)  # Large guards repeat their parts many times.


def divide(operator: str, dividend: Expression, divisor: Expression) -> Expression:
    """`//` or `%` of integers. The terms that the positive `divisor` divides are taken out."""
    ((shared, step), *others) = terms_of(divisor).items()
    quotient, rest = [], []
    for factors, number in terms_of(dividend).items():
        if others or number % step or Counter(shared) - Counter(factors):
            rest.append((factors, number))
        else:
            quotient.append(
                (tuple((Counter(factors) - Counter(shared)).elements()), number // step)
            )
    remainder = from_terms(rest)
    if isinstance(remainder, int) and (isinstance(divisor, int) or not remainder):
        left: Expression = remainder and FUNCTIONS[operator](remainder, divisor)
    else:
        left = Operation(operator, (remainder, divisor))
    return left if operator == "%" else apply("+", from_terms(quotient), left)


def is_integer(expression: Expression) -> bool:
    if isinstance(expression, Operation):
        if expression.operator in _KEEP_INTEGERS:
            return all(map(is_integer, expression.operands))
        return expression.operator in ("floor", "ceil", "trunc")
    return isinstance(expression, int | Symbol | InputValue)


def solve(expression: Expression, symbol: Symbol) -> tuple[int, Expression] | None:
    """`a` and `b`, if `expression` is `a*symbol + b` and `b` does not depend on `symbol`."""
    terms = terms_of(expression)
    factor = terms.pop((symbol,), 0)
    rest = from_terms(terms.items())
    is_linear = factor and is_integer(expression) and symbol not in symbols_in(rest)
    return (int(factor), rest) if is_linear else None


def subtract(left: Expression, right: Expression) -> Expression:
    negated = ((factors, -number) for factors, number in terms_of(right).items())
    return from_terms([*terms_of(left).items(), *negated])


def substitute(
    expression: Expression, replace: Callable[[Symbol | InputValue], Expression]
) -> Expression:
    """`expression` with each symbol and input replaced, in normal form."""
    if isinstance(expression, Symbol | InputValue):
        return replace(expression)
    if isinstance(expression, Operation):
        return apply(expression.operator, *(substitute(e, replace) for e in expression.operands))
    return expression


def replace_symbols(expression: Expression, values: Mapping[Symbol, Expression]) -> Expression:
    if values.keys().isdisjoint(symbols_in(expression)):
        return expression
    return substitute(expression, lambda it: values.get(it, it) if isinstance(it, Symbol) else it)


def replace_parts(expression: Expression, numbers: Mapping[Expression, int]) -> Expression:
    if not numbers or not isinstance(expression, Operation):
        return expression
    if expression in numbers:
        return numbers[expression]
    if expression.operator == "%" and (quotient := Operation("//", expression.operands)) in numbers:
        return subtract(quotient.operands[0], apply("*", numbers[quotient], quotient.operands[-1]))
    return apply(expression.operator, *(replace_parts(it, numbers) for it in expression.operands))


def operands_of(operator: str, expression: Expression) -> tuple[Expression, ...]:
    """The parts that `operator` joins; the expression alone if it is something else."""
    if isinstance(expression, Operation) and expression.operator == operator:
        return expression.operands
    return (expression,)


def terms_of(expression: Expression) -> Terms:
    if not isinstance(expression, Operation):
        return {(): expression} if isinstance(expression, int | float) else {(expression,): 1}
    terms: Terms = {}
    for term in operands_of("+", expression):
        parts = operands_of("*", term)
        factors = tuple(part for part in parts if not isinstance(part, int | float))
        number = math.prod(part for part in parts if isinstance(part, int | float))
        terms[factors] = terms.get(factors, 0) + number
    return terms


def from_terms(items: Iterable[tuple[tuple[Expression, ...], int | float]]) -> Expression:
    totals: Terms = {}
    for factors, number in items:
        totals[factors] = totals.get(factors, 0) + number
    terms: list[Expression] = []
    order = list(totals)
    if len(order) - (() in totals) > 1:  # Spelling is slow, and most sums have one term to sort.
        order.sort(key=lambda it: list(map(spell, it)))
    for factors in sorted(order, key=lambda it: (not it, totals[it] < 0)):
        if number := totals[factors]:
            parts = factors if number == 1 and factors else (number, *factors)
            terms.append(parts[0] if len(parts) == 1 else Operation("*", parts))
    return Operation("+", tuple(terms)) if len(terms) > 1 else terms[0] if terms else 0


def _product(operands: tuple[Expression, ...]) -> Expression:
    product: list[tuple[tuple[Expression, ...], int | float]] = [((), 1)]
    for operand in operands:
        terms = terms_of(operand).items()
        if len(product) * len(terms) > _MOST_TERMS:
            return Operation("*", operands)
        product = [(own + other, a * b) for own, a in product for other, b in terms]
        if any(abs(number) > _LARGEST for _, number in product):
            return Unreadable("a number that is too large")
    return from_terms((tuple(sorted(factors, key=spell)), number) for factors, number in product)
