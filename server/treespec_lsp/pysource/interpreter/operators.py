"""Python's operators, on values that may be unknown."""

import ast
import operator
import re
from collections.abc import Sequence
from typing import Any

from treespec_lsp.pysource.interpreter.changes import ChangeLog
from treespec_lsp.pysource.interpreter.containers import (
    LONGEST,
    OneShot,
    any_item,
    are_equal,
    certain,
    limited,
    look_up,
    possible,
    update,
)
from treespec_lsp.pysource.interpreter.uncertain import (
    UNKNOWN,
    Constant,
    Either,
    External,
    Value,
    either,
    lift,
    only,
    parts,
)
from treespec_lsp.pysource.interpreter.values import (
    LOOSE,
    Class,
    Function,
    Instance,
    Module,
    Partial,
)

_ORDERINGS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub}
# Only plain formats: others can ask for a huge width.
_PLAIN_PERCENT = re.compile(r"(?:[^%]|%(?:\d{0,2}[sdr]|%))*")
_PLAIN_FORMAT = re.compile(r"\d{0,2}[ds]?")
_CONVERSIONS = {ord("s"): str, ord("r"): repr, ord("a"): ascii}


def truth(value: Value) -> bool | None:
    """Whether `value` is true, or `None` when that cannot be told without more work."""
    if isinstance(value, Either):
        verdicts = {truth(option) for option in value.options}
        return verdicts.pop() if len(verdicts) == 1 else None
    if isinstance(value, Constant) or value == ():
        return bool(value)
    # A module that was not read may have filled a list that looks empty.
    if isinstance(value, tuple | list):
        return True if certain(value) else None
    if isinstance(value, dict):
        return True if value and LOOSE not in value else None
    is_plain_class = isinstance(value, Class) and not value.metaclass
    return True if is_plain_class or isinstance(value, Function | Module | Partial) else None


def combine(operation: ast.operator, left: Value, right: Value) -> Value:
    def apply(left: Any, right: Any) -> Value:
        is_sum = isinstance(operation, ast.Add)
        if isinstance(left, int) and isinstance(right, int) and type(operation) in _ARITHMETIC:
            total = _ARITHMETIC[type(operation)](left, right)
            return total if total.bit_length() <= 64 else UNKNOWN
        if is_sum and isinstance(left, str) and isinstance(right, str):
            return short(left + right)
        if is_sum and (isinstance(left, tuple | list) or isinstance(right, tuple | list)):
            sides = [
                operand if isinstance(operand, tuple | list) else None for operand in (left, right)
            ]
            items = [
                item for side in sides for item in ([LOOSE, UNKNOWN] if side is None else side)
            ]
            return (tuple if tuple in map(type, sides) else list)(limited(items))
        if isinstance(operation, ast.BitOr) and isinstance(left, dict):
            update(joined := dict(left), right, ChangeLog())
            return joined
        if isinstance(operation, ast.Mod) and isinstance(left, str):
            return _percent(left, right)
        return UNKNOWN

    return lift(apply, left, right)


def subscript(container: Value, index: Value) -> Value:
    def apply(container: Any, index: Any) -> Value:
        if isinstance(container, External | Class):  # A generic class with its parameters.
            is_own = isinstance(container, Class) and container.is_enum
            return UNKNOWN if is_own or isinstance(index, str | int) else container
        if isinstance(container, dict):
            found = look_up(container, index)
            return found if parts(found) else UNKNOWN
        if not isinstance(container, str | tuple | list):
            return UNKNOWN
        if isinstance(container, str) or LOOSE not in container:
            try:
                return container[index]
            except (LookupError, TypeError, ValueError):
                pass
        elif isinstance(index, int) and 0 <= index < len(certain(container)):
            return container[index]
        if isinstance(container, str):
            return UNKNOWN
        if isinstance(index, slice):
            return type(container)([LOOSE, *possible(container)])
        return any_item(container)

    return lift(apply, container, index)


def unpack(items: Sequence[Value], count: int, star: int | None) -> list[Value]:
    """The value of each of `count` targets, of which the one at `star` takes a list."""
    first, found = certain(items), list[Value]()
    is_exact = len(first) == len(items) >= count - (star is not None)
    for position in range(count):
        if position == star:
            rest = items[star : len(items) - (count - star - 1)]
            found.append(list(rest) if is_exact else [LOOSE, *possible(items)])
        elif star is not None and position > star:
            found.append(items[position - count] if is_exact else any_item(items))
        else:
            found.append(first[position] if position < len(first) else any_item(items))
    return found


def formatted(conversion: int, value: Value, spec: Value) -> Value:
    """One replacement field of an f-string."""
    value = as_text(value) if conversion in (-1, ord("s")) else value
    if not (isinstance(value, Constant) and isinstance(spec, str)):
        return UNKNOWN
    value = _CONVERSIONS[conversion](value) if conversion in _CONVERSIONS else value
    try:
        return short(format(value, spec)) if _PLAIN_FORMAT.fullmatch(spec) else UNKNOWN
    except (TypeError, ValueError):
        return UNKNOWN


def as_text(value: Value, *bases: str) -> Value:
    """The string that a member of a `StrEnum`, or of an enum with one of `bases`, stands for."""
    if isinstance(value, Instance) and value.cls.is_enum:
        is_text = not {"enum.StrEnum", *bases}.isdisjoint(value.cls.ancestor_names)
        if is_text and (bases or value.cls.variables.keys().isdisjoint({"__str__", "__format__"})):
            return only(value.variables.get("value", UNKNOWN))
    return value


def short(result: Value) -> Value:
    return UNKNOWN if isinstance(result, str) and len(result) > LONGEST else result


def unary(operation: ast.unaryop, value: Value) -> Value:
    if isinstance(operation, ast.Not) and (verdict := truth(value)) is not None:
        return not verdict
    return -value if isinstance(operation, ast.USub) and isinstance(value, int) else UNKNOWN


def compare(comparison: ast.cmpop, left: Value, right: Value) -> Value:
    verdict: bool | None = None
    if isinstance(comparison, ast.Eq | ast.NotEq):
        verdict = are_equal(left, right)
    elif isinstance(comparison, ast.Is | ast.IsNot):
        verdict = are_equal(left, right)
        if verdict and type(left) is not type(right):
            verdict = False
        elif verdict and type(left) in (str, bytes, int, float):
            verdict = None  # Equal strings and numbers need not be one object.
    elif isinstance(comparison, ast.In | ast.NotIn):
        if isinstance(left, str) and isinstance(right, str):
            verdict = left in right
        # A list or dict is often a record of what is done, which our own trial calls add to.
        elif isinstance(right, tuple) and LOOSE not in right:
            verdicts = {are_equal(left, only(item)) for item in right}
            verdict = True if True in verdicts else None if None in verdicts else False
        elif isinstance(right, OneShot):
            right.insert(0, LOOSE)
    elif isinstance(left, int) and isinstance(right, int):
        verdict = _ORDERINGS[type(comparison)](left, right)
    if verdict is None:
        return UNKNOWN
    return verdict != isinstance(comparison, ast.NotEq | ast.IsNot | ast.NotIn)


def short_circuit(first: Value, rest: Value, stops_at: bool) -> Value:
    """`first or rest` if it `stops_at` true, and otherwise `first and rest`."""

    def choose(value: Value) -> Value:
        verdict = truth(value)
        return either([value, rest]) if verdict is None else value if verdict is stops_at else rest

    return lift(choose, first)


def _percent(template: str, values: Value) -> Value:
    def apply(*items: Value) -> Value:
        items = tuple(map(as_text, items)) if "%r" not in template else items
        if not all(isinstance(item, Constant) for item in items):
            return UNKNOWN
        try:
            return short(template % items)
        except (TypeError, ValueError, OverflowError):
            return UNKNOWN

    if not _PLAIN_PERCENT.fullmatch(template):
        return UNKNOWN
    return lift(apply, *(values if isinstance(values, tuple) else [values]))
