"""Expressions over sizes, as plain values, and how they print."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias


class Symbol(NamedTuple):
    """A size, or a number, that may differ from call to call."""

    name: str


class Operation(NamedTuple):
    """`operator` is written as in Python, such as `//`, or is a function, such as `max`."""

    operator: str
    operands: tuple["Expression", ...]


class InputValue(NamedTuple):
    """How a guard names the size of an input on an `axis`, or without one the input itself.

    Attributes:
        path: The argument's name, then the keys, indices and attribute names below it.
    """

    path: tuple[object, ...]
    axis: int | None


@dataclass(frozen=True)
class Unreadable:
    """A part of an expression that we cannot work with. It is kept, so that it can be shown."""

    text: str


Expression: TypeAlias = int | float | Symbol | Operation | InputValue | Unreadable

COMPARISONS = ("==", "!=", "<", "<=")
_PRECEDENCE = {"or": 1, "and": 2, "not": 3, **dict.fromkeys(COMPARISONS, 4), "+": 5}
_PRECEDENCE |= {"*": 6, "/": 6, "//": 6, "%": 6, "**": 8}
_ATOM = 9


def symbols_in(expression: Expression) -> Iterator[Symbol]:
    """In the order in which they are written, with repeats."""
    if isinstance(expression, Symbol):
        yield expression
    elif isinstance(expression, Operation):
        for operand in expression.operands:
            yield from symbols_in(operand)


def spell(expression: Expression, outer: int = 0) -> str:
    """As Python, in brackets if it binds more weakly than `outer`."""
    text, precedence = _spell(expression)
    return f"({text})" if precedence < outer else text


def _spell(expression: Expression) -> tuple[str, int]:
    match expression:
        case Symbol(name):
            return name, _ATOM
        case Unreadable(text):
            return text, _ATOM
        case InputValue(path, axis):
            steps = "".join(f"[{step!r}]" for step in path)
            return f"L{steps}" + ("" if axis is None else f".size()[{axis}]"), _ATOM
        case Operation("not", (operand,)):
            return f"not {spell(operand, 3)}", 3
        case Operation("if", (condition, then, otherwise)):
            return f"{spell(then, 1)} if {spell(condition, 1)} else {spell(otherwise, 1)}", 0
        case Operation("+", terms):
            return " + ".join(spell(term, 5) for term in terms).replace("+ -", "- "), 5
        case Operation("*", (-1, *factors)):
            return "-" + "*".join(spell(factor, 7) for factor in factors), 6
        case Operation("*", factors):
            return "*".join(spell(factor, 7) for factor in factors), 6
        case Operation(operator, operands) if operator in _PRECEDENCE:
            own = _PRECEDENCE[operator]
            return f" {operator} ".join(spell(each, own + 1) for each in operands), own
        case Operation(function, operands):
            return f"{function}({', '.join(map(spell, operands))})", _ATOM
    return repr(expression), 7 if isinstance(expression, int | float) and expression < 0 else _ATOM
