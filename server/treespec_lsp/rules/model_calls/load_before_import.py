"""The check of `load-before-import`, which `missing-import` also applies to the entry."""

import ast
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from treespec_core._internal import quote
from treespec_lsp.formats.code.python_files import mentions_calls
from treespec_lsp.model_calls.library_calls import LOADS
from treespec_lsp.model_calls.script import LoadedModel, Script
from treespec_lsp.model_calls.values import Loaded
from treespec_lsp.project_cache.project import Project
from treespec_lsp.pysource.program_point import ProgramPoint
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
        for info in _lacking(script, _point_of_need(script, call), model.specs, needs):
            if info.registration and not _is_left_to_the_entry(script, model, info):
                missing.setdefault(info.registration.trigger, []).append(info)
        for infos in missing.values():
            yield _finding(script, call, script.narrowest(call, loaded.path.node), model, infos)


def early_loads(spec: Spec, project: Project, needs: list[TypeInfo]) -> dict[TypeInfo, FileRange]:
    """For each of `needs` that the entry lacks when it loads the spec's file, that load."""
    found: dict[TypeInfo, FileRange] = {}
    path = Path(os.path.abspath(spec.document.path))
    for file, imports in project.types.files_run_by_entry().items():
        source = project.types.codebase.source(file)
        if not mentions_calls(source.data.decode(errors="replace")):
            continue
        script = Script.of_file(source, project)
        for call in script.checked(script.calls_of(*LOADS)):
            model, point = script.model_loaded_by(call), _point_of_need(script, call)
            is_run = not imports or point.runs_on_import
            if not (model and model.path == path and is_run and isinstance(point.node, ast.Call)):
                continue
            lacking = _lacking(script, point, [spec], needs)
            for outer in imports:
                lacking = _lacking(Script.of_file(outer.file, project), outer, [spec], lacking)
            found |= dict.fromkeys(lacking, source.place(point.node))
    return found


def _point_of_need(script: Script, load: ast.Call) -> ProgramPoint:
    """When a load needs its types. A compiled package reads its specs at its first call."""
    loaded = script.values.value(load)
    if not (isinstance(loaded, Loaded) and loaded.is_compiled):
        return ProgramPoint(script.source, load)
    calls = [call for call in script.scopes.calls if script.values.value(call.func) is loaded]
    first = min(calls, key=lambda call: (call.lineno, call.col_offset), default=None)
    return ProgramPoint(script.source, first)


def _lacking(
    script: Script, point: ProgramPoint, specs: Sequence[Spec], needs: list[TypeInfo]
) -> list[TypeInfo]:
    """Those of `needs` that some code registers, and that the script is sure to lack by then."""
    # Loading imports the modules of a model's sample inputs.
    loaded_specs = list(specs)
    for load in filter(point.may_have_run, script.calls_of(*LOADS)):
        earlier = script.model_loaded_by(load)
        if earlier is None:
            return []
        loaded_specs += earlier.specs
    modules = sample_input_modules(loaded_specs)
    return [
        info
        for info in needs
        if info.registration and script.types.is_registered_at(point, info, modules) is False
    ]


def _is_left_to_the_entry(script: Script, model: LoadedModel, info: TypeInfo) -> bool:
    """Whether the `entry` setting names another program, which makes the import."""
    if script.project.config.entry is None or script.types.entry_file() == script.path:
        return False
    return entry_reaches(model.specs[0], script.project, info) is not False


def _finding(
    script: Script, call: ast.Call, span: Span, model: LoadedModel, infos: list[TypeInfo]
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
