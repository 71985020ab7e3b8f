"""The help and the fix for a load that lacks an import."""

import ast
import os
from pathlib import Path

from treespec_lsp.model_calls import flow
from treespec_lsp.model_calls.script import Script
from treespec_lsp.registrations import TypeRegistration
from treespec_lsp.registrations.records import AsScript, OnCall
from treespec_lsp.rules.framework.loading import exports_on_import
from treespec_lsp.rules.framework.records import Fix
from treespec_lsp.rules.framework.type_wording import where
from treespec_lsp.text.lines import Span


def advice(script: Script, load: ast.Call, found: TypeRegistration) -> tuple[str, Fix | None]:
    """What makes the registration before `load`."""
    place, trigger = where(found.place, script.types.root), found.trigger
    if found.place and found.place.path == script.path:
        return f"move the registration at {place} before this line", None
    if isinstance(trigger, AsScript) or trigger.module is None:
        return f"move the registration at {place} to the top of a module, and import that", None
    module = trigger.module
    if found.place and script.types.codebase.finder.is_workspace(found.place.path):
        module = _import_name(script, found.place.path)
        if exports_on_import(script.types, module, found.place.path):
            what = (
                "the operator" if found.registry == "operator" else "the class and its registration"
            )
            why = f"importing {module} would export or save again"
            return f"move {what} at {place} to a module of its own, and import that: {why}", None
    if not isinstance(trigger, OnCall):
        fix = _insertion(script, load, module, f"Add `import {module}`")
        return f"add `import {module}` before this line", fix
    call = module + trigger.code.removeprefix(trigger.module)
    if not trigger.code.startswith(trigger.module):
        call = trigger.code
    hint = f"`import {module}` and call `{call}` before this line"
    if trigger.needs_arguments:
        return hint, None
    return hint, _insertion(script, load, module, f"Call `{call}`", call)


def _import_name(script: Script, file: Path) -> str:
    """From a folder that the script adds to the import path, if the file is in one."""
    for use in _uses_of_import_path(script):
        call = script.scopes.parents[script.scopes.parents[use]]
        added = (
            script.models.path_text(call.args[-1])
            if isinstance(call, ast.Call) and call.args
            else None
        )
        for start in script.models.start_folders if added is not None else []:
            folder = Path(os.path.normpath(start / str(added)))
            if file.is_relative_to(folder):
                parts = file.relative_to(folder).with_suffix("").parts
                if all(part.isidentifier() for part in parts) and parts != ("__init__",):
                    return ".".join(parts).removesuffix(".__init__")
    return script.types.codebase.finder.import_name(file, script.path)


def _uses_of_import_path(script: Script) -> list[ast.expr]:
    scopes = script.scopes
    named = [*scopes.attributes.get("path", ()), *scopes.reads.get("path", ())]
    named += scopes.attributes.get("addsitedir", ())
    return [use for use in named if script.values.dotted(use) in ("sys.path", "site.addsitedir")]


def _insertion(
    script: Script, load: ast.Call, module: str, title: str, call: str = ""
) -> Fix | None:
    """After the imports at the top, or just before the load if `sys.path` changes later."""
    scopes, package = script.scopes, module.partition(".")[0]
    if _is_variable(script, load, package):
        return None
    lines = [f"import {module}", "", call] if call else [f"import {module}  # noqa: F401"]
    top = _top_statement(script, load)
    path_uses = _uses_of_import_path(script)
    if any(
        scopes.function_around(use) or flow.end_of(use) > flow.start_of(top) for use in path_uses
    ):
        # In a function, the import would make a local variable of a name that is used above it.
        is_used = scopes.function_around(load) and package in scopes.reads
        return None if is_used else _before(script, flow.statement_of(scopes, load), title, lines)
    anchors = [_top_statement(script, use) for use in path_uses]
    anchors += [node for node in scopes.imports if scopes.parents[node] is scopes.tree]
    above = [node for node in anchors if flow.end_of(node)[0] < top.lineno and script.holds(node)]
    if not above:
        return _before(script, top, title, lines)
    index = script.document.lines
    last_line, _ = index.locate(script.span(max(above, key=flow.end_of)).end)
    offset = index.line_span(last_line).end
    return Fix(title, Span(offset, offset), "".join(script.newline + line for line in lines))


def _is_variable(script: Script, load: ast.Call, package: str) -> bool:
    """Whether importing the package would replace something else of its name."""
    for binding in script.scopes.bindings_at(load, package):
        is_plain_import = isinstance(script.scopes.parents[binding], ast.Import)
        if not is_plain_import or getattr(binding, "asname", None):
            return True
    return False


def _top_statement(script: Script, node: ast.AST) -> ast.stmt:
    scopes = script.scopes
    statement = next(child for parent, child in scopes.ancestors(node) if parent is scopes.tree)
    assert isinstance(statement, ast.stmt)
    return statement


def _before(script: Script, statement: ast.stmt, title: str, lines: list[str]) -> Fix | None:
    """`None` unless the statement has its lines to itself."""
    first = min([statement, *getattr(statement, "decorator_list", ())], key=flow.start_of)
    start = script.span(first).start
    line_start, indent = script.line_start(start)
    lead = script.document.text[line_start:start].strip()
    if lead not in ("", "@") or script.document.text.startswith("elif", start):
        return None
    text = "".join((indent + line).rstrip() + script.newline for line in lines)
    return Fix(title, Span(line_start, line_start), text)
