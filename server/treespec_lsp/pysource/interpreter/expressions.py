"""Evaluates expressions, and assigns to targets."""

import ast
import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

from treespec_lsp.pysource.interpreter import attributes, calls, containers, operators
from treespec_lsp.pysource.interpreter.changes import ChangeLog
from treespec_lsp.pysource.interpreter.containers import OneShot, Table, assume_changed, elements
from treespec_lsp.pysource.interpreter.effects import CHANGING_METHODS
from treespec_lsp.pysource.interpreter.uncertain import (
    MISSING,
    UNKNOWN,
    Constant,
    Value,
    either,
    lazy_parts,
    lift,
    only,
    options,
    or_unknown,
    parts,
)
from treespec_lsp.pysource.interpreter.values import (
    LOOSE,
    NEXT,
    Binding,
    CallSite,
    Flow,
    Frame,
    Function,
    Variables,
)
from treespec_lsp.pysource.source import SourceNode

# Decorators that leave a function's result as it is.
_TRANSPARENT = frozenset({"abstractmethod", "cache", "final", "lru_cache", "override", "wraps"})
_BINDINGS: dict[str, Binding] = {
    "classmethod": "classmethod",
    "staticmethod": "staticmethod",
    **dict.fromkeys(("property", "cached_property", "getter", "setter", "deleter"), "property"),
}


def evaluate(node: ast.expr, frame: Frame, *, is_statement: bool = False) -> Value:
    machine = frame.machine
    machine.spend_steps()
    match node:
        case ast.Constant():
            return node.value if isinstance(node.value, Constant) else UNKNOWN
        case ast.Name():
            return attributes.variable(node.id, frame)
        case ast.Attribute():
            return attributes.attribute(evaluate(node.value, frame), node.attr, machine)
        case ast.Call():
            callee, args = _callee(node.func, frame), tuple(evaluate_all(node.args, frame))
            given = CallSite(frame, node, args, keywords(node, frame))
            return calls.call_if_useful(callee, given, is_statement=is_statement)
        case ast.Lambda():
            return define_function(node, frame)
        case ast.NamedExpr():
            value = evaluate(node.value, frame)
            while frame.is_comprehension and frame.parent:
                frame = frame.parent
            assign(node.target, value, frame)
            return value
        case ast.Yield() | ast.YieldFrom():
            value = evaluate(node.value, frame) if node.value else None
            items = [value] if isinstance(node, ast.Yield) else elements(value)
            containers.replace_from(frame.yielded, len(frame.yielded), items, machine.changes)
            return UNKNOWN
        case ast.Await():
            return evaluate(node.value, frame)
        case ast.BinOp() | ast.UnaryOp() | ast.BoolOp() | ast.Compare() | ast.IfExp():
            return _evaluate_operator(node, frame)
    return _evaluate_text_or_container(node, frame)


def _evaluate_operator(
    node: ast.BinOp | ast.UnaryOp | ast.BoolOp | ast.Compare | ast.IfExp, frame: Frame
) -> Value:
    match node:
        case ast.BinOp():
            left = evaluate(node.left, frame)
            return operators.combine(node.op, left, evaluate(node.right, frame))
        case ast.UnaryOp():
            return lift(partial(operators.unary, node.op), evaluate(node.operand, frame))
        case ast.BoolOp():
            return _evaluate_boolean(node.values, isinstance(node.op, ast.Or), frame)
        case ast.Compare():
            operands = evaluate(node.left, frame), evaluate(node.comparators[0], frame)
            for each in node.comparators[1:]:
                _maybe(each, frame)
            return lift(operators.compare, node.ops[0], *operands) if not node.ops[1:] else UNKNOWN
    verdict = decide(node.test, frame)
    if verdict is None:
        return either([_maybe(node.body, frame), _maybe(node.orelse, frame)])
    return evaluate(node.body if verdict else node.orelse, frame)


def _evaluate_text_or_container(node: ast.expr, frame: Frame) -> Value:
    match node:
        case ast.JoinedStr():
            text: Value = ""
            for part in node.values:
                text = operators.combine(ast.Add(), text, evaluate(part, frame))
            return text
        case ast.FormattedValue():
            value = evaluate(node.value, frame)
            spec = evaluate(node.format_spec, frame) if node.format_spec else ""
            return lift(operators.formatted, node.conversion, value, spec)
        case ast.Tuple():
            return tuple(evaluate_all(node.elts, frame))
        case ast.List():
            return evaluate_all(node.elts, frame)
        case ast.Set():
            return [LOOSE, *evaluate_all(node.elts, frame)]
        case ast.Dict():
            return _evaluate_dict(node, frame)
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
            return _evaluate_comprehension(node, frame)
        case ast.DictComp():
            pair = ast.Tuple([node.key, node.value])
            pairs = _evaluate_comprehension(ast.ListComp(pair, node.generators), frame)
            table: Table = {}
            containers.update(table, pairs, ChangeLog())
            return table
        case ast.Subscript():
            return operators.subscript(evaluate(node.value, frame), evaluate(node.slice, frame))
        case ast.Slice():
            bounds = (node.lower, node.upper, node.step)
            return lift(slice, *(evaluate(each, frame) if each else None for each in bounds))
    return UNKNOWN


def evaluate_all(nodes: Sequence[ast.expr], frame: Frame) -> list[Value]:
    values: list[Value] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            values = containers.limited(values + elements(evaluate(node.value, frame)))
        else:
            values.append(evaluate(node, frame))
    return values


def keywords(node: ast.Call | ast.ClassDef, frame: Frame) -> Variables:
    found: Variables = {}
    for keyword in node.keywords:
        value = evaluate(keyword.value, frame)
        if keyword.arg:
            found[keyword.arg] = value
            continue
        table: Table = {}
        containers.update(table, value, ChangeLog())
        for key, item in table.items():
            if isinstance(key, str):
                found[key] = or_unknown(item) if LOOSE in table else item
            else:
                found["**"] = UNKNOWN
                assume_changed([item])
    return found


def decide(test: ast.expr, frame: Frame) -> bool | None:
    """The outcome of a test, or `None` when it may go either way."""
    value = evaluate(test, frame)
    # A helper's test on an imported name, such as `if name is None`, is worth reading the import.
    is_needed = frame.is_function and frame.start.is_import
    if is_needed and all(lazy.is_cheap for lazy in lazy_parts(value)):
        value = either(options(value))
    return operators.truth(value)


def assign(target: ast.expr, value: Value, frame: Frame) -> None:
    """With `MISSING` as the value, deletes the target."""
    machine = frame.machine
    match target:
        case ast.Name():
            attributes.bind(target.id, value, frame)
        case ast.Tuple() | ast.List():
            stars = (n for n, each in enumerate(target.elts) if isinstance(each, ast.Starred))
            count, star = len(target.elts), next(stars, None)
            unpacked = lift(
                lambda items: tuple(operators.unpack(elements(items), count, star)), value
            )
            for position, each in enumerate(target.elts):
                item = MISSING if value is MISSING else operators.subscript(unpacked, position)
                assign(each.value if isinstance(each, ast.Starred) else each, item, frame)
        case ast.Attribute():
            name = target.attr
            change_each(
                evaluate(target.value, frame),
                lambda owner: attributes.set_attribute(owner, name, value, machine),
                frame,
            )
        case ast.Subscript():
            container, key = evaluate(target.value, frame), evaluate(target.slice, frame)
            change_each(container, partial(_set_item, key, value, machine.changes), frame)


def change_each(owner: Value, change: Callable[[Value], None], frame: Frame) -> None:
    """Changes each value that `owner` may be."""
    owners = _to_be_changed(owner, frame)
    for each in owners:
        if len(owners) == 1:
            change(each)
        else:
            with frame.machine.changes.maybe():
                change(each)


def define_function(
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, frame: Frame
) -> Function:
    """Decorators are taken to keep the effects of a function, as caches and wrappers do."""
    arguments = node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    pairs = [
        *zip(reversed(positional), reversed(arguments.defaults), strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    defaults = {each.arg: evaluate(value, frame) for each, value in pairs if value}
    function = Function(node, frame.prefix + getattr(node, "name", "<lambda>"), frame, defaults)
    if isinstance(node, ast.Lambda):
        return function
    for decorator in node.decorator_list:
        callee = decorator.func if isinstance(decorator, ast.Call) else decorator
        name = getattr(callee, "id", getattr(callee, "attr", ""))
        if name in _BINDINGS:
            function.binding = _BINDINGS[name]
        elif name not in _TRANSPARENT:
            function.is_wrapped = True
            is_call = callee is not decorator
            if is_call and frame.machine.observer.is_of_interest(SourceNode(frame.source, callee)):
                evaluate(decorator, frame)
    # An inner function that was reached through a call is that call's to run.
    is_on_trial = not frame.start.is_import and frame.outermost_call is None
    if "<locals>" not in frame.prefix or is_on_trial:
        frame.module.entry_points.append(function)
    return function


def _callee(node: ast.expr, frame: Frame) -> Value:
    if not (isinstance(node, ast.Attribute) and node.attr in CHANGING_METHODS):
        return evaluate(node, frame)
    owner = _to_be_changed(evaluate(node.value, frame), frame)
    return attributes.attribute(either(owner), node.attr, frame.machine)


def _to_be_changed(owner: Value, frame: Frame) -> Sequence[Value]:
    """The options of `owner`. Only the workspace's imports are read for the sake of a change."""
    waiting = lazy_parts(owner)
    if (
        frame.module.is_workspace
        and frame.start.is_import
        and all(lazy.is_cheap for lazy in waiting)
    ):
        return options(owner)
    assume_changed(waiting)
    return parts(owner)


def _maybe(node: ast.expr, frame: Frame) -> Value:
    with frame.machine.changes.maybe():
        return evaluate(node, frame)


def _set_item(key: Value, value: Value, log: ChangeLog, container: Value) -> None:
    if isinstance(container, dict):
        containers.put(container, key if lazy_parts(key) else only(key), value, log)
    elif isinstance(container, list):
        key = only(key)
        added = elements(value) if isinstance(key, slice) else [value]
        added += [] if isinstance(key, slice | int) else [UNKNOWN]
        items = [LOOSE, *container, *(() if value is MISSING else added)]
        if type(key) is int and LOOSE not in container and -len(container) <= key < len(container):
            items = list(container)
            items[key : key + 1 or None] = [] if value is MISSING else [value]
        containers.replace_from(container, 0, items, log)
    else:
        assume_changed([container, value])


def _evaluate_dict(node: ast.Dict, frame: Frame) -> Value:
    table: Table = {}
    log = ChangeLog()
    for key, item in zip(node.keys, node.values, strict=True):
        if key:
            containers.put(table, evaluate(key, frame), evaluate(item, frame), log)
        else:
            containers.update(table, evaluate(item, frame), log)
    return table


def _evaluate_boolean(nodes: list[ast.expr], stops_at: bool, frame: Frame) -> Value:
    first = evaluate(nodes[0], frame)
    if len(nodes) == 1 or (verdict := operators.truth(first)) is stops_at:
        return first
    if verdict is not None:
        return _evaluate_boolean(nodes[1:], stops_at, frame)
    with frame.machine.changes.maybe():
        rest = _evaluate_boolean(nodes[1:], stops_at, frame)
    return operators.short_circuit(first, rest, stops_at)


def _evaluate_comprehension(
    node: ast.ListComp | ast.SetComp | ast.GeneratorExp, outer: Frame
) -> list[Value]:
    results: list[Value] = [LOOSE] if isinstance(node, ast.SetComp) else []
    scope = dataclasses.replace(outer, variables={}, parent=outer, shared={}, is_comprehension=True)
    log = outer.machine.changes

    def run(clauses: list[ast.AST], is_certain: bool) -> None:
        """`clauses` are the loops and conditions that are still to come."""
        if not clauses:
            item = evaluate(node.elt, scope)
            results.extend([item] if is_certain else [LOOSE, item])
        elif isinstance(loop := clauses[0], ast.comprehension):

            def run_round(item: Value, is_certain_round: bool) -> Flow:
                assign(loop.target, item, scope)
                log.forget(scope.variables)
                run(clauses[1:], is_certain and is_certain_round)
                return NEXT

            containers.for_each(evaluate(loop.iter, scope), outer, run_round)
        elif (verdict := decide(cast(ast.expr, loop), scope)) is None:
            with log.maybe():
                run(clauses[1:], False)
        elif verdict:
            run(clauses[1:], is_certain)

    run([clause for loop in node.generators for clause in (loop, *loop.ifs)], True)
    results = containers.limited(results)
    return OneShot(results) if isinstance(node, ast.GeneratorExp) else results
