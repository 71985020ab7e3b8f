"""Works out the value of an expression for given sizes."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

from treespec_lsp.contract.sizes.expressions import Expression, Operation, Symbol, parts_of

LARGEST_NUMBER = 1 << 256
_LARGEST_EXPONENT = 256


class UndecidedError(Exception):
    """An expression has no value that we can work out."""


def _power(base: Any, exponent: Any) -> Any:
    if abs(exponent) > _LARGEST_EXPONENT or (base < 0 and exponent != int(exponent)):
        raise OverflowError
    return base**exponent


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": lambda *terms: sum(terms),
    "*": lambda *factors: math.prod(factors),
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": _power,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    "not": operator.not_,
    "and": lambda *parts: all(parts),
    "or": lambda *parts: any(parts),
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


def can_evaluate(expression: Expression) -> bool:
    """Whether it has only numbers, symbols and the operators that we can evaluate."""
    for part in parts_of(expression):
        if isinstance(part, Operation):
            if part.operator != "if" and part.operator not in FUNCTIONS:
                return False
        elif not isinstance(part, int | float | Symbol):
            return False
    return True


def evaluate(expression: Expression, values: Mapping[Symbol, int]) -> Any:
    """A number or a truth value. Raises `UndecidedError`, or `ZeroDivisionError`."""
    return Point(values).evaluate(expression)


def holds(condition: Expression, values: Mapping[Symbol, int]) -> bool | None:
    """`None` if we cannot tell. A guard that divides by zero raises in torch, so it fails."""
    return Point(values).holds(condition)


class Point:
    """A value for each symbol. Parts that several expressions share are evaluated once."""

    def __init__(self, values: Mapping[Symbol, int]) -> None:
        self._values = values
        self._results: dict[str, Any] = {}

    def holds(self, condition: Expression) -> bool | None:
        try:
            return bool(self.evaluate(condition))
        except ZeroDivisionError:
            return False
        except UndecidedError:
            return None

    def evaluate(self, expression: Expression) -> Any:
        if isinstance(expression, Operation):
            if expression.text not in self._results:
                self._results[expression.text] = self._result_of(expression)
            return self._results[expression.text]
        if isinstance(expression, Symbol) and expression in self._values:
            return self._values[expression]
        if isinstance(expression, (int, float)):
            return expression
        raise UndecidedError

    def _result_of(self, operation: Operation) -> Any:
        if operation.operator == "if":
            condition, then, otherwise = operation.operands
            return self.evaluate(then if self.evaluate(condition) else otherwise)
        if operation.operator not in FUNCTIONS:
            raise UndecidedError
        operands = list(map(self.evaluate, operation.operands))
        try:
            result = FUNCTIONS[operation.operator](*operands)
        except (OverflowError, TypeError, ValueError):
            raise UndecidedError from None
        if not abs(result) <= LARGEST_NUMBER:  # NaN fails this too.
            raise UndecidedError
        return result
