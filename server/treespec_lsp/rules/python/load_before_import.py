"""The check of `load-before-import`."""

import ast
from collections.abc import Iterator

from treespec_core._internal import quote
from treespec_lsp.discovery import Loader, TypeInfo, TypeRegistration
from treespec_lsp.discovery.reach import find_entry
from treespec_lsp.discovery.records import AsScript, OnCall
from treespec_lsp.rules.framework.loading import (
    entry_reaches,
    needs_of,
    not_reached,
    sample_input_modules,
)
from treespec_lsp.rules.framework.named_types import related_source
from treespec_lsp.rules.framework.records import Finding, Fix
from treespec_lsp.rules.framework.type_wording import where
from treespec_lsp.rules.python.records import LOAD_BEFORE_IMPORT
from treespec_lsp.scripts.earlier_imports import may_run_before, names_before
from treespec_lsp.scripts.library_calls import LOADS
from treespec_lsp.scripts.script import Model, Script
from treespec_lsp.scripts.values import Loaded
from treespec_lsp.text.lines import Span


def check(script: Script) -> Iterator[Finding]:
    loads = script.calls_of(*LOADS)
    for call in script.checked(loads):
        loaded, model = script.values.value(call), _model(script, call)
        if not (model and isinstance(loaded, Loaded) and loaded.path):
            continue
        # A compiled package reads its specs only when it is called.
        deadline = _first_call(script, loaded) if loaded.is_compiled else call
        is_needy = bool(needs_of(model.specs, script.project))
        if not is_needy or (names := names_before(script, deadline)) is None:
            continue
        # Loading imports the modules of a model's sample inputs.
        earlier = [_model(script, it) for it in loads if may_run_before(script, it, deadline)]
        if None in earlier:
            continue
        names += tuple(
            name for each in earlier if each for name in sample_input_modules(each.specs)
        )
        loader = Loader(imports=names, importer=script.path)
        missing: dict[object, list[TypeInfo]] = {}
        for info in not_reached(model.specs, script.project, loader):
            if _is_left_to_the_entry(script, model, info) or _may_register(script, deadline, info):
                continue
            if info.registration:
                missing.setdefault(info.registration.trigger, []).append(info)
        for infos in missing.values():
            yield _finding(script, call, script.narrowest(call, loaded.path.node), model, infos)


def _model(script: Script, call: ast.Call) -> Model | None:
    loaded = script.values.value(call)
    return script.model_of(loaded) if isinstance(loaded, Loaded) else None


def _first_call(script: Script, loaded: Loaded) -> ast.Call | None:
    calls = (it for it in script.scopes.calls if script.values.value(it.func) is loaded)
    return min(calls, key=lambda it: (it.lineno, it.col_offset), default=None)


def _is_left_to_the_entry(script: Script, model: Model, info: TypeInfo) -> bool:
    """Whether the `entry` setting names another program, which makes the import."""
    entry, codebase = script.project.config.entry, script.types.codebase
    if entry is None or find_entry(codebase, str(entry)).path == script.path:
        return False
    return entry_reaches(model.specs[0], script.project, info) is not False


def _may_register(script: Script, call: ast.Call | None, info: TypeInfo) -> bool:
    """Whether the script's own code may have registered the name by the time of `call`."""
    found = [info.registration, *info.rivals]
    found += script.types.registrations_of(info.cls).found if info.cls else ()
    own = [it.place for it in found if it and it.place and it.place.path == script.path]
    if not own:
        return any(f"{mark}{info.name}{mark}".encode() in script.source.data for mark in "\"'")
    if call is None:
        return True
    load = script.source.place(call)
    is_before = ((it.cell or 0, it.start) < (load.cell or 0, load.start) for it in own)
    return script.scopes.function_around(call) is not None or any(is_before)


def _finding(
    script: Script, call: ast.Call, span: Span, model: Model, infos: list[TypeInfo]
) -> Finding:
    found = infos[0].registration
    assert found is not None
    names = ", ".join(quote(it.name, 160) for it in infos[:3]) + ", ..." * (len(infos) > 3)
    verb = "defined" if found.registry == "operator" else "registered"
    are = "is" if len(infos) == 1 else "are"
    place, fixes = where(found.place, script.types.root), []
    trigger = found.trigger
    if found.place and found.place.path == script.path:
        hint = f"move the registration at {place} before this line"
    elif isinstance(trigger, AsScript) or trigger.module is None:
        hint = f"move the registration at {place} to the top of a module, and import that"
    elif isinstance(trigger, OnCall):
        hint = f"`import {trigger.module}` and call `{trigger.code}` before this line"
        fixes = [] if trigger.needs_arguments else _add_import(script, call, found)
    else:
        hint = f"add `import {trigger.module}` before this line"
        fixes = _add_import(script, call, found)
    return Finding(
        LOAD_BEFORE_IMPORT,
        span,
        f"{model.path.name} needs {names}, which {are} not {verb} yet",
        hint,
        fixes,
        related_source(found.place, "the registration"),
    )


def _add_import(script: Script, call: ast.Call, found: TypeRegistration) -> list[Fix]:
    """After the last import at the top level that comes before the call."""
    scopes, module = script.scopes, found.module or ""
    bound = scopes.bound_in(scopes.tree, module.partition(".")[0])
    is_module = (isinstance(it, ast.alias) and it.asname is None for it in bound)
    if not all(is_module) or any(isinstance(scopes.parents[it], ast.ImportFrom) for it in bound):
        return []  # The import would replace a variable.
    text, lines = script.document.text, script.document.lines
    newline = "\r\n" if "\r\n" in text else "\n"
    title, code = f"Add `import {module}`", f"import {module}  # noqa: F401"
    if isinstance(found.trigger, OnCall):
        title, code = f"Call `{found.call}`", f"import {module}{2 * newline}{found.call}"
    statement = next(it for parent, it in scopes.ancestors(call) if parent is scopes.tree)
    assert isinstance(statement, ast.stmt)
    imports = [
        it
        for it in scopes.tree.body
        if isinstance(it, ast.Import | ast.ImportFrom)
        and (it.end_lineno or 0) < statement.lineno
        and script.holds(it)
    ]
    if imports:
        offset = lines.line_span(lines.locate(script.span(imports[-1]).end)[0]).end
        return [Fix(title, Span(offset, offset), newline + code)]
    first = min([statement, *getattr(statement, "decorator_list", ())], key=lambda it: it.lineno)
    offset = lines.locate(script.span(first).start)[1]
    return [Fix(title, Span(offset, offset), code + newline)]
