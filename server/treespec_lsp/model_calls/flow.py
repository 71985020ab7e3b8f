"""Which assignment gives a variable its value at a use, and which argument fills a parameter."""

import ast
from collections.abc import Sequence

from treespec_lsp.pysource.scopes import Function, Scopes, last_name
from treespec_lsp.pysource.source import PythonFile

_LOOPS = ast.For | ast.AsyncFor | ast.While
_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_MOST_BINDINGS = 50


def start_of(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def end_of(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)


def is_within(inner: ast.AST, outer: ast.AST) -> bool:
    return start_of(outer) <= start_of(inner) and end_of(inner) <= end_of(outer)


def statement_of(scopes: Scopes, node: ast.AST) -> ast.stmt:
    """The innermost one around `node`."""
    return next(outer for outer, _ in scopes.ancestors(node) if isinstance(outer, ast.stmt))


def reaching_binding(scopes: Scopes, use: ast.AST, bindings: Sequence[ast.AST]) -> ast.AST | None:
    """The one of a variable's `bindings` that has run last whenever `use` runs, if that is sure."""
    scope = scopes.scope_of(use)
    if len(bindings) > _MOST_BINDINGS or any(scopes.scope_of(b) is not scope for b in bindings):
        return None
    times = {binding: _time_of(scopes, binding) for binding in bindings}
    earlier = [binding for binding in bindings if times[binding] <= start_of(use)]
    if not earlier:
        return None
    last = max(earlier, key=times.__getitem__)
    always_runs = _always_runs_before(scopes, last, use)
    if not always_runs and len(earlier) > 1:
        return None
    for loop in _loops_around(scopes, use):
        is_bound_afresh = always_runs and is_within(last, loop)
        if not is_bound_afresh and any(is_within(binding, loop) for binding in bindings):
            return None
    return last


def uses_before(
    scopes: Scopes, use: ast.AST, binding: ast.AST, uses: Sequence[ast.expr]
) -> list[ast.expr]:
    """Those of a variable's `uses` that may run between `binding` and `use`."""
    scope = scopes.scope_of(use)
    is_repeated = any(not is_within(binding, loop) for loop in _loops_around(scopes, use))
    if is_repeated or scopes.scope_of(binding) is not scope:
        return list(uses)
    return [
        other
        for other in uses
        if start_of(other) < start_of(use) or scopes.scope_of(other) is not scope
    ]


def may_be_bound_unseen(file: PythonFile, use: ast.AST, binding: ast.AST) -> bool:
    """Whether a part of a notebook that cannot be read may run between the two."""
    if not file.is_notebook or file.scopes.scope_of(binding) is not file.scopes.tree:
        return False
    places = (file.place(ast.copy_location(ast.Pass(), node)) for node in (binding, use))
    start, end = ((place.cell or 0, place.start.line) for place in places)
    runs_later = file.scopes.function_around(use) is not None
    return any(
        start < (cell, line) and (runs_later or (cell, line) < end) for cell, line, _ in file.unread
    )


def is_one_of_several_ways(scopes: Scopes, node: ast.AST) -> bool:
    """Whether it is in a branch to which the code has an alternative."""
    for outer, child in scopes.ancestors(node):
        if isinstance(outer, ast.match_case):
            return True
        if isinstance(outer, ast.IfExp) and child is not outer.test:
            return True
        if not isinstance(outer, ast.If) or child is outer.test:
            continue
        if outer.orelse or isinstance(outer.body[-1], ast.Return):
            return True
    return False


def default_of(function: Function, parameter: ast.arg) -> ast.expr | None:
    listed = function.args
    positional = [*listed.posonlyargs, *listed.args]
    defaults: dict[ast.arg, ast.expr | None] = {
        **dict(zip(reversed(positional), reversed(listed.defaults), strict=False)),
        **dict(zip(listed.kwonlyargs, listed.kw_defaults, strict=True)),
    }
    return defaults.get(parameter)


def position_of(scopes: Scopes, function: Function, parameter: ast.arg) -> int | None:
    """Among the positional arguments of a call, which leave out `self`."""
    positional = [*function.args.posonlyargs, *function.args.args]
    is_static = "staticmethod" in map(last_name, function.decorator_list)
    if isinstance(scopes.scope_of(function), ast.ClassDef) and not is_static:
        positional = positional[1:]
    return positional.index(parameter) if parameter in positional else None


def hides_arguments(call: ast.Call) -> bool:
    is_starred = any(isinstance(argument, ast.Starred) for argument in call.args)
    return is_starred or any(keyword.arg is None for keyword in call.keywords)


def argument_of(call: ast.Call, position: int | None, name: str) -> ast.expr | None:
    if position is not None and position < len(call.args):
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def _time_of(scopes: Scopes, binding: ast.AST) -> tuple[int, int]:
    """An assignment binds its targets only after it has worked out its value."""
    statement = statement_of(scopes, binding) if isinstance(binding, ast.Name) else None
    is_assignment = isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign)
    return end_of(statement) if statement and is_assignment else start_of(binding)


def _always_runs_before(scopes: Scopes, binding: ast.AST, use: ast.AST) -> bool:
    """For a binding that is written before the use."""
    parent = scopes.parents[binding]
    if isinstance(binding, ast.arg):
        return True
    if isinstance(parent, ast.Tuple):
        parent = scopes.parents[parent]
    if not isinstance(parent, ast.Assign | ast.AnnAssign | ast.withitem):
        return False
    statement: ast.AST = statement_of(scopes, binding)
    while isinstance(scopes.parents[statement], ast.With | ast.AsyncWith):
        statement = scopes.parents[statement]
    for _, block in ast.iter_fields(scopes.parents[statement]):
        if isinstance(block, list) and statement in block:
            return end_of(use) <= end_of(block[-1])
    return False


def _loops_around(scopes: Scopes, node: ast.AST) -> list[ast.AST]:
    around = (outer for outer, _ in scopes.ancestors(node))
    return [outer for outer in around if isinstance(outer, _LOOPS | _COMPREHENSIONS)]
