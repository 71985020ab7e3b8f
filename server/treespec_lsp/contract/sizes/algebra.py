"""Builds expressions in one normal form, so that most equal ones compare equal, and evaluates them.

A sum is a list of products, each with its number first, sorted by their text.
"""

import math
import operator as python
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from treespec_lsp.contract.sizes.expressions import (
    Expression,
    InputValue,
    Operation,
    Symbol,
    spell,
)

Terms: TypeAlias = dict[tuple[Expression, ...], int | float]
"""The factors of each product of a sum, and its coefficient. The constant has no factors."""

_MOST_TERMS = 64
_LARGEST = 1 << 256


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
    """A number or a truth value. Raises `UndecidedError`."""
    if isinstance(expression, int | float):
        return expression
    if isinstance(expression, Symbol) and expression in values:
        return values[expression]
    if not isinstance(expression, Operation) or expression.operator not in FUNCTIONS:
        raise UndecidedError
    try:
        result = FUNCTIONS[expression.operator](*[evaluate(e, values) for e in expression.operands])
    except (ArithmeticError, TypeError, ValueError):
        raise UndecidedError from None
    if abs(result) > _LARGEST:
        raise UndecidedError
    return result


def apply(operator: str, *operands: Expression) -> Expression:
    """The operation in normal form."""
    plain = Operation(operator, operands)
    if all(isinstance(operand, int | float) for operand in operands):
        try:
            number: int | float = evaluate(plain, {})
        except UndecidedError:
            return plain
        return number
    if operator == "+":
        return from_terms(item for operand in operands for item in terms_of(operand).items())
    if operator == "*":
        return _product(operands)
    if operator == "**" and operands[1:] in ((2,), (3,), (4,)):
        return _product(operands[:1] * evaluate(operands[1], {}))
    if operator in ("//", "%") and type(divisor := operands[-1]) is int and divisor > 0:
        terms = terms_of(operands[0])
        if not any(number % divisor for number in terms.values()):
            quotient = from_terms((factors, n // divisor) for factors, n in terms.items())
            return quotient if operator == "//" else 0
    if operator in ("max", "min", "and", "or", "==", "!="):
        ordered = sorted(operands, key=lambda each: (isinstance(each, int | float), spell(each)))
        return Operation(operator, tuple(ordered))
    return plain


def subtract(left: Expression, right: Expression) -> Expression:
    return apply("+", left, apply("*", -1, right))


def substitute(
    expression: Expression, replace: Callable[[Symbol | InputValue], Expression]
) -> Expression:
    """`expression` with each symbol and input replaced, in normal form."""
    if isinstance(expression, Symbol | InputValue):
        return replace(expression)
    if isinstance(expression, Operation):
        return apply(expression.operator, *(substitute(e, replace) for e in expression.operands))
    return expression


def operands_of(operator: str, expression: Expression) -> tuple[Expression, ...]:
    """The parts that `operator` joins; the expression alone if it is something else."""
    if isinstance(expression, Operation) and expression.operator == operator:
        return expression.operands
    return (expression,)


def terms_of(expression: Expression) -> Terms:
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
    for factors in sorted(totals, key=lambda it: (not it, totals[it] < 0, list(map(spell, it)))):
        if number := totals[factors]:
            parts = factors if number == 1 and factors else (number, *factors)
            terms.append(parts[0] if len(parts) == 1 else Operation("*", parts))
    return Operation("+", tuple(terms)) if len(terms) > 1 else terms[0] if terms else 0


def _product(operands: tuple[Expression, ...]) -> Expression:
    product: Expression = 1
    for operand in operands:
        left, right = terms_of(product), terms_of(operand)
        if len(left) * len(right) > _MOST_TERMS:
            return Operation("*", operands)
        product = from_terms(
            (tuple(sorted(factors + others, key=spell)), number * other)
            for factors, number in left.items()
            for others, other in right.items()
        )
    return product
