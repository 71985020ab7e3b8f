"""Expressions over sizes, as plain values, and how they print."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

COMPARISONS = ("==", "!=", "<", "<=")
BIT_OPERATORS = ("|", "^", "&")
_KEEP_INTEGERS = frozenset(["+", "*", "//", "%", "max", "min", "abs", *BIT_OPERATORS])
_GIVE_INTEGERS = frozenset(["floor", "ceil", "trunc"])

# How tightly each operator binds, as in Python.
_CHOICE, _OR, _AND, _NOT, _COMPARISON, _BIT_OR, _BIT_XOR, _BIT_AND = range(8)
_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(8, 13)
_PRECEDENCE = {
    "or": _OR, "and": _AND, **dict.fromkeys(COMPARISONS, _COMPARISON), "|": _BIT_OR,
    "^": _BIT_XOR, "&": _BIT_AND, "/": _PRODUCT, "//": _PRODUCT, "%": _PRODUCT, "**": _POWER,
}  # fmt: skip


class Symbol(NamedTuple):
    """A size, or a number, that may differ from call to call."""

    name: str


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


class Operation:
    """`operator` is written as in Python, such as `//`, or is a function, such as `max`.

    An operation never changes. Two are equal if they print alike, so `2*A` is not `2.0*A`. Large
    guards share most of their parts, and so each part works out its text and its symbols once.
    """

    __match_args__ = ("operator", "operands")
    __slots__ = ("is_integer", "operands", "operator", "precedence", "symbols", "text")

    def __init__(self, operator: str, operands: tuple["Expression", ...]) -> None:
        self.operator = operator
        self.operands = operands
        self.text, self.precedence = _spell_operation(operator, operands)
        self.is_integer = _gives_integer(operator, operands)
        symbols = [symbol for operand in operands for symbol in symbols_in(operand)]
        self.symbols = tuple(dict.fromkeys(symbols))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Operation) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"Operation({self.operator!r}, {self.operands!r})"


Expression: TypeAlias = int | float | Symbol | Operation | InputValue | Unreadable


def symbols_in(expression: Expression) -> Iterator[Symbol]:
    """Each once, in the order in which they are written."""
    if isinstance(expression, Operation):
        return iter(expression.symbols)
    return iter([expression] if isinstance(expression, Symbol) else [])


def parts_of(expression: Expression) -> Iterator[Expression]:
    """The expression and all that is inside it, with repeats."""
    yield expression
    if isinstance(expression, Operation):
        for operand in expression.operands:
            yield from parts_of(operand)


def is_integer(expression: Expression) -> bool:
    if isinstance(expression, Operation):
        return expression.is_integer
    return isinstance(expression, (int, Symbol, InputValue))


def spell(expression: Expression, outer: int = _CHOICE) -> str:
    """As Python, in brackets if it binds more weakly than `outer`."""
    if isinstance(expression, Operation):
        return f"({expression.text})" if expression.precedence < outer else expression.text
    if isinstance(expression, Symbol):
        return expression.name
    if isinstance(expression, Unreadable):
        return expression.text
    if isinstance(expression, InputValue):
        text = "L" + "".join(f"[{step!r}]" for step in expression.path)
        return text if expression.axis is None else f"{text}.size()[{expression.axis}]"
    return f"({expression!r})" if expression < 0 and outer > _SIGN else repr(expression)


def _spell_operation(operator: str, operands: tuple[Expression, ...]) -> tuple[str, int]:
    """The text, and how tightly it binds."""
    if operator == "+":
        return " + ".join([spell(term, _SUM) for term in operands]).replace("+ -", "- "), _SUM
    if operator == "*":
        factors = [spell(factor, _SIGN) for factor in operands]
        if factors[0] == "-1":
            return "-" + "*".join(factors[1:]), _PRODUCT
        return "*".join(factors), _PRODUCT
    if operator in _PRECEDENCE:
        own = _PRECEDENCE[operator]
        return f" {operator} ".join([spell(operand, own + 1) for operand in operands]), own
    if operator == "not" and len(operands) == 1:
        return f"not {spell(operands[0], _NOT)}", _NOT
    if operator == "if":
        condition, then, otherwise = (spell(operand, _OR) for operand in operands)
        return f"{then} if {condition} else {otherwise}", _CHOICE
    return f"{operator}({', '.join(map(spell, operands))})", _ATOM


def _gives_integer(operator: str, operands: tuple[Expression, ...]) -> bool:
    if operator in _KEEP_INTEGERS:
        return all(map(is_integer, operands))
    if operator == "if":
        return all(map(is_integer, operands[1:]))
    return operator in _GIVE_INTEGERS
