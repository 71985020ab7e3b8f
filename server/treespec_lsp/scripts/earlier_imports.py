"""What a script may have imported and called by the time that one of its lines runs."""

import ast
import sys

from treespec_lsp.python.imports import is_type_checking
from treespec_lsp.scripts.library_calls import text_of
from treespec_lsp.scripts.scopes import Function
from treespec_lsp.scripts.script import Script

_IMPORTERS = ("importlib.import_module", "builtins.__import__")
# Each of these can import or register what no statement names.
_OPAQUE = (
    *("builtins.exec", "builtins.eval", "runpy.run_path", "runpy.run_module"),
    *("importlib.util.module_from_spec", "importlib.metadata.entry_points"),
    *("pickle.load", "pickle.loads", "joblib.load", "dill.load", "cloudpickle.load"),
    *("torch.load", "torch.hub.load", "torch.ops.load_library", "torch.ops.import_module"),
    *("torch.utils.cpp_extension.load", "hydra.utils.instantiate"),
)


def names_before(script: Script, call: ast.Call | None) -> tuple[str, ...] | None:
    """The dotted names that are imported or used, or `None` if there may be others.

    Without a `call`, those of the whole script.
    """
    scopes, values = script.scopes, script.values
    if any(may_run_before(script, it, call) for it in script.calls_of(*_OPAQUE)):
        return None
    imported = set()
    for node in (it for it in scopes.imports if may_run_before(script, it, call)):
        origin = ""
        if isinstance(node, ast.ImportFrom):
            origin = "." * node.level + (f"{node.module}." if node.module else "")
        imported |= {(origin + alias.name).removesuffix(".*") for alias in node.names}
    for node_call in script.calls_of(*_IMPORTERS):
        if may_run_before(script, node_call, call):
            given = values.arguments(node_call).get(0, "name")
            if not (name := text_of(given.value) if given else None):
                return None
            imported.add(name)
    if "sys.path" in map(values.dotted, scopes.attributes.get("path", ())):
        find = script.types.codebase.finder.find
        tops = {it.partition(".")[0] for it in imported} - {"", "torch", *sys.stdlib_module_names}
        if not all(find(each, script.path) for each in tops):
            return None
    uses = [
        it for found in (scopes.reads, scopes.attributes) for each in found.values() for it in each
    ]
    used = {
        name
        for use in uses
        if not isinstance(scopes.parents[use], ast.Attribute)
        and (name := values.dotted(use))
        and not name.startswith(("builtins.", "torch."))
        and may_run_before(script, use, call)
    }
    # The script's own package, ".", is imported before it.
    names = {script.absolute(name, script.path) for name in (".", *imported, *used)}
    return tuple(sorted(names - {""}))


def may_run_before(script: Script, node: ast.stmt | ast.expr, call: ast.Call | None) -> bool:
    scopes = script.scopes
    for parent, child in scopes.ancestors(node):
        if isinstance(parent, ast.If) and is_type_checking(parent.test) and child in parent.body:
            return False
    if call is None:
        return True
    own, function = scopes.function_around(call), scopes.function_around(node)
    is_later = (node.lineno, node.col_offset) > (call.end_lineno, call.end_col_offset)
    if is_later and own in (None, function):
        return False
    if function is own or not isinstance(function, Function):
        return True
    # A framework may call a method or a decorated function, and any caller may precede a function.
    is_plain = not function.decorator_list and scopes.scope_of(function) is scopes.tree
    return not (own is None and is_plain) or function.name in scopes.words
