"""The check of `load-before-import`, which `missing-import` also applies to the entry."""

import ast
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from treespec_core._internal import quote
from treespec_lsp.model_calls.earlier_imports import Moment
from treespec_lsp.model_calls.entry_order import loads_by_entry
from treespec_lsp.model_calls.library_calls import LOADS
from treespec_lsp.model_calls.script import Model, Script
from treespec_lsp.model_calls.values import Loaded
from treespec_lsp.project_cache.project import Project
from treespec_lsp.registrations import TypeInfo, TypeRegistration
from treespec_lsp.registrations.records import AsScript, OnCall
from treespec_lsp.rules.framework.loading import entry_reaches, needs_of, sample_input_modules
from treespec_lsp.rules.framework.named_types import related_source
from treespec_lsp.rules.framework.records import Finding, Fix
from treespec_lsp.rules.framework.type_wording import where
from treespec_lsp.rules.model_calls.records import LOAD_BEFORE_IMPORT
from treespec_lsp.specs.spec import Spec
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import FileRange


def check(script: Script) -> Iterator[Finding]:
    for call in script.checked(script.calls_of(*LOADS)):
        loaded, model = script.values.value(call), script.model_loaded_by(call)
        if not (model and isinstance(loaded, Loaded) and loaded.path):
            continue
        needs = needs_of(model.specs, script.project)
        missing: dict[object, list[TypeInfo]] = {}
        for info in _lacking(Moment.of_need(script, call), model.specs, needs):
            if info.registration and not _is_left_to_the_entry(script, model, info):
                missing.setdefault(info.registration.trigger, []).append(info)
        for infos in missing.values():
            yield _finding(script, call, script.narrowest(call, loaded.path.node), model, infos)


def early_loads(spec: Spec, project: Project, needs: list[TypeInfo]) -> dict[TypeInfo, FileRange]:
    """For each of `needs` that the entry lacks when it loads the spec's file, that load."""
    found: dict[TypeInfo, FileRange] = {}
    for moments in loads_by_entry(project, Path(os.path.abspath(spec.document.path))):
        lacking, load = needs, moments[0]
        for moment in moments:
            lacking = _lacking(moment, [spec], lacking)
        if isinstance(load.node, ast.Call):
            found |= dict.fromkeys(lacking, load.script.source.place(load.node))
    return found


def _lacking(moment: Moment, specs: Sequence[Spec], needs: list[TypeInfo]) -> list[TypeInfo]:
    """Those of `needs` that some code registers, and that the script is sure to lack by then."""
    script, needs = moment.script, [it for it in needs if it.registration]
    if not needs or (loader := moment.loader()) is None:
        return []
    # Loading imports the modules of a model's sample inputs.
    earlier = list(map(script.model_loaded_by, filter(moment.may_follow, script.calls_of(*LOADS))))
    if None in earlier:
        return []
    modules = sample_input_modules([*specs, *(it for each in earlier if each for it in each.specs)])
    loader = replace(loader, imports=(*loader.imports, *modules))
    unreached = (it for it in needs if script.project.types.reaches(loader, it) is False)
    return [it for it in unreached if not _may_register(moment, it)]


def _is_left_to_the_entry(script: Script, model: Model, info: TypeInfo) -> bool:
    """Whether the `entry` setting names another program, which makes the import."""
    if script.project.config.entry is None or script.types.entry_file() == script.path:
        return False
    return entry_reaches(model.specs[0], script.project, info) is not False


def _may_register(moment: Moment, info: TypeInfo) -> bool:
    """Whether the script's own code may have registered the name by then."""
    script, found = moment.script, [info.registration, *info.rivals]
    found += script.types.registrations_of(info.cls).found if info.cls else ()
    own = [it.place for it in found if it and it.place and it.place.path == script.path]
    if not own:
        return any(f"{mark}{info.name}{mark}".encode() in script.source.data for mark in "\"'")
    if (top := moment.stack.get(None)) is None:
        return True
    now = script.source.place(ast.copy_location(ast.Pass(), top))
    # A registration within a call that is still running has the place of that call.
    return any((it.cell or 0, it.start.line) <= (now.cell or 0, now.start.line) for it in own)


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
