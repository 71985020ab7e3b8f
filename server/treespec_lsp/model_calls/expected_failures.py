"""Whether the code around a fault expects it, or catches it and goes on."""

import ast
import builtins
import re
from collections.abc import Iterable, Iterator, Sequence

from treespec_lsp.model_calls.classes import class_of
from treespec_lsp.model_calls.script import Script
from treespec_lsp.model_calls.values import Defined, Imported, Items, Value
from treespec_lsp.pysource.scopes import Function, last_name

Raised = Sequence[type[BaseException]]
"""The built-in classes of what a fault may raise."""

_EXPECTS_FAILURE = re.compile(r"[rR]aises|expectedFailure|xfail")
# Of the classes that are not built in, torch raises only those of these packages.
_RAISING_PACKAGES = ("torch", "zipfile", "pickle", "_pickle")


def unguarded(script: Script, calls: Iterable[ast.Call], raised: Raised) -> Iterator[ast.Call]:
    """Those in the script's document whose failure would be felt."""
    return (call for call in calls if script.holds(call) and not is_expected(script, call, raised))


def is_expected(script: Script, node: ast.AST, raised: Raised) -> bool:
    """It also counts if code that may lead to `node` expects the failure."""
    scopes = script.scopes
    pending, seen = [node], set[ast.AST]()
    for each in pending:
        if _is_guarded(script, each, raised):
            return True
        for outer, _ in scopes.ancestors(each):
            if isinstance(outer, Function) and outer not in seen:
                seen.add(outer)
                pending += scopes.mentions(outer)
                owner = scopes.scope_of(outer)
                if outer.name in ("__init__", "__post_init__") and isinstance(owner, ast.ClassDef):
                    pending += scopes.reads.get(owner.name, ())
    return False


def _is_guarded(script: Script, node: ast.AST, raised: Raised) -> bool:
    is_replaced = False
    for parent, child in script.scopes.ancestors(node):
        guards: list[ast.expr] = []
        if isinstance(parent, ast.Try | ast.TryStar) and child in parent.body:
            for handler in parent.handlers:
                caught = script.values.value(handler.type) if handler.type else None
                if is_replaced or _may_catch(script, caught, raised):
                    if not _fails_again(script, handler.body):
                        return True
                    last = handler.body[-1]
                    is_replaced |= isinstance(last, ast.Raise) and isinstance(last.exc, ast.Call)
        elif isinstance(parent, ast.With | ast.AsyncWith):
            guards = [item.context_expr for item in parent.items]
        elif isinstance(parent, Function | ast.ClassDef):
            guards = parent.decorator_list
        elif isinstance(parent, ast.Call):
            guards = [parent]
        if any(_is_guard(script, guard, raised) for guard in guards):
            return True
    return False


def _may_catch(script: Script, caught: Value, raised: Raised) -> bool:
    match caught:
        case Items(_, parts):
            return any(_may_catch(script, part.value, raised) for part in parts)
        case Defined():
            return False
        case Imported(dotted):
            package, name = dotted.partition(".")[0], dotted.rpartition(".")[2]
            if package == "builtins":
                cls = getattr(builtins, name, None)
                return isinstance(cls, type) and any(issubclass(each, cls) for each in raised)
            if package in _RAISING_PACKAGES:
                return name != "OutOfMemoryError"
            found = class_of(script, caught)
            return found is None or found.module == "builtins"
    return True


def _fails_again(script: Script, body: list[ast.stmt]) -> bool:
    """Whether a handler always ends by raising, or by exiting with a failure."""
    ways_out = ast.Return | ast.Continue | ast.Break
    if any(isinstance(node, ways_out) for statement in body for node in ast.walk(statement)):
        return False
    match body[-1]:
        case ast.Raise(exc=error):
            return error is None or "Skip" not in last_name(error)
        case ast.Expr(ast.Call(callee, [status])):
            is_success = isinstance(status, ast.Constant) and not status.value
            return script.values.dotted(callee) in ("sys.exit", "builtins.exit") and not is_success
    return False


def _is_guard(script: Script, node: ast.expr, raised: Raised) -> bool:
    """Also by another name, or as a parameter, which is how pytest passes `raises` around."""
    scopes = script.scopes
    callee = node.func if isinstance(node, ast.Call) else node
    if isinstance(node, ast.Call) and script.values.dotted(callee) == "contextlib.suppress":
        return any(_may_catch(script, script.values.value(each), raised) for each in node.args)
    names = [last_name(node)]
    for binding in scopes.bindings(callee) if isinstance(callee, ast.Name) else []:
        if isinstance(binding, ast.arg) and callee is node:
            return True
        assigned = getattr(scopes.parents[binding], "value", binding)
        names.append(binding.name if isinstance(binding, ast.alias) else last_name(assigned))
    return "suppress" in names or any(map(_EXPECTS_FAILURE.search, names))
