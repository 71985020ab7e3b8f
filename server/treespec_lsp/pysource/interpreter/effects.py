"""What code that is not followed may change, told from the names in it."""

import ast
from collections.abc import Callable, Iterable
from typing import NamedTuple

from treespec_lsp.pysource.interpreter.attributes import holder_of
from treespec_lsp.pysource.interpreter.classes import own_ancestors
from treespec_lsp.pysource.interpreter.containers import assume_changed
from treespec_lsp.pysource.interpreter.uncertain import (
    UNKNOWN,
    Value,
    as_it_is_now,
    or_unknown,
    parts,
)
from treespec_lsp.pysource.interpreter.values import (
    Class,
    Frame,
    Function,
    Instance,
    Partial,
    Variables,
)
from treespec_lsp.pysource.source import PythonFile, Statement

CHANGING_METHODS = frozenset(
    {"add", "append", "clear", "discard", "extend", "insert", "pop", "popitem", "remove"}
    | {"reverse", "setattr", "setdefault", "shuffle", "sort", "update"}
)
_MOST_FUNCTIONS = 20


class Footprint(NamedTuple):
    """What a function or statement spells, and whether it writes into an object."""

    names: set[str]
    bound_names: set[str]
    shared_names: set[str]
    writes: bool


def _footprint(source: PythonFile, node: Statement) -> Footprint:
    known = source.derived(_footprints)
    if node not in known:
        names, bound, shared, writes = set[str](), set[str](), set[str](), False
        for each in ast.walk(node):
            if isinstance(each, ast.Name):
                (names if isinstance(each.ctx, ast.Load) else bound).add(each.id)
            elif isinstance(each, ast.Attribute | ast.Subscript):
                writes |= not isinstance(each.ctx, ast.Load)
                names.add(getattr(each, "attr", ""))
            elif isinstance(each, ast.Global | ast.Nonlocal):
                shared.update(each.names)
            elif isinstance(each, ast.AugAssign):
                writes = True
        writes |= not names.isdisjoint(CHANGING_METHODS)
        known[node] = Footprint(names | bound, bound, shared, writes)
    return known[node]


def skip_call(function: Function, given: list[Value]) -> Callable[[], bool]:
    """Makes unknown what a call that is not followed now may change.

    Returns:
        A test of whether all that the call reads is still as it was before.
    """
    read = _skip(function.scope, function.node, given)
    return lambda: all(variables.get(name) == value for variables, name, value in read)


def skip_statement(node: ast.stmt, frame: Frame) -> None:
    """Makes unknown what the rest of a statement that was given up may change."""
    _skip(frame, node, [])
    for name in _footprint(frame.source, node).bound_names:
        frame.variables[name] = or_unknown(frame.variables.get(name, UNKNOWN))


def _skip(scope: Frame, node: Statement, given: list[Value]) -> list[tuple[Variables, str, Value]]:
    read: list[tuple[Variables, str, Value]] = []
    reached, pending, seen, writes = list(given), [(scope, node)], {node}, False
    # The list grows while we go through it, by the functions that those before may call.
    for scope, node in pending:
        found = _footprint(scope.source, node)
        writes |= found.writes or len(pending) > _MOST_FUNCTIONS
        for name in sorted(found.names | found.shared_names):
            variables = holder_of(name, scope)
            if variables is not None:
                reached.append(variables[name])
                read.append((variables, name, as_it_is_now(variables[name])))
            if name in found.shared_names:
                variables = scope.module.variables if variables is None else variables
                variables[name] = or_unknown(variables.get(name, UNKNOWN))
        if len(pending) > _MOST_FUNCTIONS:
            continue
        for each in _functions(reached, found.names):
            if each.node not in seen:
                seen.add(each.node)
                pending.append((each.scope, each.node))
    for value in reached:
        if isinstance(value, Class | Instance):
            read += [
                (value.variables, name, as_it_is_now(v)) for name, v in value.variables.items()
            ]
    if writes:
        held = (
            member
            for each in reached
            if isinstance(each, Class)
            for member in each.variables.values()
        )
        assume_changed([*reached, *held])
    return read


def _functions(values: Iterable[Value], names: set[str]) -> Iterable[Function]:
    """The functions among `values`, and their methods that have one of `names`."""
    for value in (part for each in values for part in parts(each)):
        value = value.callee if isinstance(value, Partial) else value
        value = value.cls if isinstance(value, Instance) else value
        if isinstance(value, Function):
            yield value
        elif isinstance(value, Class):
            for owner in (value, *own_ancestors(value)):
                methods = (member for name, member in owner.variables.items() if name in names)
                yield from (each for each in methods if isinstance(each, Function))


def _footprints(source: PythonFile) -> dict[Statement, Footprint]:
    return {}
