"""Evaluates expressions on abstract values."""

import ast
import dataclasses
import operator
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from treespec_lsp.discovery import attributes, calls, interpreter
from treespec_lsp.discovery.values import (
    UNKNOWN,
    Call,
    Class,
    Constant,
    External,
    Frame,
    Function,
    Instance,
    Unknown,
    Value,
    either,
    elements,
    lazy_parts,
    lift,
    only,
    options,
    truth,
)

# Doubling a string or a list in a loop must not fill the memory.
LONGEST = 10_000

_ORDERINGS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}


def evaluate(node: ast.expr, frame: Frame) -> Value:
    frame.program.spend_step()
    match node:
        case ast.Constant():
            return node.value if isinstance(node.value, Constant) else UNKNOWN
        case ast.Name():
            return attributes.variable(node.id, frame)
        case ast.Attribute():
            return attributes.attribute(evaluate(node.value, frame), node.attr, frame.program)
        case ast.Call():
            callee = evaluate(node.func, frame)
            args = tuple(evaluate_all(node.args, frame))
            return calls.call_if_useful(callee, Call(frame, node, args, keywords(node, frame)))
        case ast.JoinedStr():
            text: Value = ""
            for part in node.values:
                text = combine(ast.Add(), text, evaluate(part, frame))
            return text
        case ast.FormattedValue(format_spec=None):
            return lift(partial(_format, node.conversion), evaluate(node.value, frame))
        case ast.FormattedValue(format_spec=ast.JoinedStr(values=[ast.Constant(value=str(spec))])):
            return lift(partial(_pad, spec), evaluate(node.value, frame))
        case ast.BinOp():
            return combine(node.op, evaluate(node.left, frame), evaluate(node.right, frame))
        case ast.Tuple():
            return tuple(evaluate_all(node.elts, frame))
        case ast.List() | ast.Set():
            return evaluate_all(node.elts, frame)
        case ast.Dict():
            return _evaluate_dict(node, frame)
        case ast.Subscript():
            return subscript(evaluate(node.value, frame), evaluate(node.slice, frame))
        case ast.Slice():
            bounds = (node.lower, node.upper, node.step)
            return lift(slice, *(evaluate(each, frame) if each else None for each in bounds))
        case ast.IfExp():
            verdict = decide(node.test, frame)
            branches = {True: [node.body], False: [node.orelse], None: [node.body, node.orelse]}
            return either(evaluate(branch, frame) for branch in branches[verdict])
        case ast.BoolOp():
            return _evaluate_boolean(node.values, isinstance(node.op, ast.Or), frame)
        case ast.UnaryOp():
            return lift(partial(_unary, node.op), evaluate(node.operand, frame))
        case ast.Compare(ops=[comparison], comparators=[right]):
            operands = evaluate(node.left, frame), evaluate(right, frame)
            return lift(partial(_compare, comparison), *operands)
        case ast.Lambda():
            return calls.define_function(node, frame)
        case ast.NamedExpr():
            value = evaluate(node.value, frame)
            interpreter.assign(node.target, value, frame)
            return value
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
            return [evaluate(node.elt, scope) for scope in _iterations(node.generators, frame)]
        case ast.DictComp():
            return {
                as_key(evaluate(node.key, scope)): evaluate(node.value, scope)
                for scope in _iterations(node.generators, frame)
            }
        case ast.Yield(value=ast.expr() as item) | ast.YieldFrom(value=item):
            value = evaluate(item, frame)
            items = [value] if isinstance(node, ast.Yield) else elements(value)
            frame.yielded = [*(frame.yielded or []), *items][:LONGEST]
        case ast.Await():
            return evaluate(node.value, frame)
    return UNKNOWN


def evaluate_all(nodes: Sequence[ast.expr], frame: Frame) -> list[Value]:
    values: list[Value] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            values += elements(evaluate(node.value, frame))[:LONGEST]
        else:
            values.append(evaluate(node, frame))
    return values


def keywords(node: ast.Call | ast.ClassDef, frame: Frame) -> dict[str, Value]:
    found: dict[str, Value] = {}
    for keyword in node.keywords:
        value = evaluate(keyword.value, frame)
        if keyword.arg:
            found[keyword.arg] = value
        else:
            for key, item in _entries(value):
                found[key if isinstance(key, str) else "**"] = item
    return found


def decide(test: ast.expr, frame: Frame) -> bool | None:
    """The outcome of a test, or `None` when it may go either way."""
    value = evaluate(test, frame)
    # A helper's test on an imported name, such as `if name is None`, is worth reading the import.
    if frame.is_function and all(lazy.is_cheap for lazy in lazy_parts(value)):
        value = either(options(value))
    return truth(value)


def combine(operation: ast.operator, left: Value, right: Value) -> Value:
    def apply(left: Any, right: Any) -> Value:
        result: Value = UNKNOWN
        if isinstance(operation, ast.Add):
            if type(left) is type(right) and isinstance(left, str | int | tuple | list):
                result = left + right
            elif isinstance(left, tuple | list) or isinstance(right, tuple | list):
                result = elements(left) + elements(right)
        elif isinstance(operation, ast.BitOr) and isinstance(left, dict):
            result = left | dict(_entries(right))
        elif isinstance(operation, ast.Mod) and isinstance(left, str):
            items = [only(item) for item in (right if isinstance(right, tuple) else [right])]
            is_simple = left.count("%") == left.count("%s") + left.count("%d") == len(items)
            if is_simple and all(isinstance(item, str | int) for item in items):
                result = left.replace("%d", "%s") % tuple(items)
        too_long = isinstance(result, str | tuple | list) and len(result) > LONGEST
        return UNKNOWN if too_long else result

    return lift(apply, left, right)


def subscript(container: Value, index: Value) -> Value:
    def apply(container: Any, index: Any) -> Value:
        if isinstance(container, Class | External):
            return container  # A generic class with its parameters.
        if not isinstance(container, str | tuple | list | dict) or isinstance(index, Unknown):
            return UNKNOWN
        try:
            return container[index]
        except (LookupError, TypeError, ValueError):
            return UNKNOWN

    return lift(apply, container, index)


def as_key(value: Value) -> Value:
    """`value` in a form that a dict can hold."""
    return UNKNOWN if isinstance(value, tuple | list | dict | slice) else value


def _entries(table: Value) -> list[tuple[Value, Value]]:
    table = only(table)
    return list(table.items()) if isinstance(table, dict) else [(UNKNOWN, UNKNOWN)]


def _evaluate_dict(node: ast.Dict, frame: Frame) -> Value:
    table: dict[Value, Value] = {}
    for key, item in zip(node.keys, node.values, strict=True):
        value = evaluate(item, frame)
        table.update([(as_key(evaluate(key, frame)), value)] if key else _entries(value))
    return table


def _evaluate_boolean(nodes: list[ast.expr], stops_at: bool, frame: Frame) -> Value:
    first = evaluate(nodes[0], frame)
    if len(nodes) == 1 or truth(first) is stops_at:
        return first
    rest = _evaluate_boolean(nodes[1:], stops_at, frame)

    def choose(value: Value) -> Value:
        verdict = truth(value)
        return either([value, rest]) if verdict is None else value if verdict is stops_at else rest

    return lift(choose, first)


def _format(conversion: int, value: Value) -> Value:
    if not isinstance(value, str | int | None):
        return UNKNOWN
    return repr(value) if conversion == ord("r") else str(value)


def _pad(spec: str, value: Value) -> Value:
    pattern = {int: r"\d{0,2}d?", str: "s"}.get(type(value))
    return format(value, spec) if pattern and re.fullmatch(pattern, spec) else UNKNOWN


def _unary(operation: ast.unaryop, value: Value) -> Value:
    if isinstance(operation, ast.Not) and (verdict := truth(value)) is not None:
        return not verdict
    return -value if isinstance(operation, ast.USub) and isinstance(value, int) else UNKNOWN


def _compare(comparison: ast.cmpop, left: Value, right: Value) -> Value:
    verdict: bool | None = None
    if isinstance(comparison, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
        verdict = _are_equal(left, right)
    elif isinstance(comparison, ast.In | ast.NotIn):
        if isinstance(left, str) and isinstance(right, str):
            verdict = left in right
        # A list or dict is often a record of what is done, which our own trial calls add to.
        elif isinstance(right, tuple):
            verdicts = {_are_equal(left, only(item)) for item in right}
            verdict = True if True in verdicts else None if None in verdicts else False
    elif isinstance(left, int) and isinstance(right, int):
        verdict = _ORDERINGS[type(comparison)](left, right)
    if verdict is None:
        return UNKNOWN
    return verdict != isinstance(comparison, ast.NotEq | ast.IsNot | ast.NotIn)


def _are_equal(left: Value, right: Value) -> bool | None:
    if isinstance(left, Constant | Class) and isinstance(right, Constant | Class):
        return left == right
    if right is None and isinstance(left, Function | Instance | tuple | list | dict):
        return False
    return None


def _iterations(generators: Sequence[ast.comprehension], outer: Frame) -> Iterator[Frame]:
    """A scope for each round of a comprehension that its conditions may let through."""
    if not generators:
        yield outer
        return
    generator = generators[0]
    for item in elements(evaluate(generator.iter, outer)):
        scope = dataclasses.replace(outer, variables={}, parent=outer)
        interpreter.assign(generator.target, item, scope)
        if all(decide(test, scope) is not False for test in generator.ifs):
            yield from _iterations(generators[1:], scope)
