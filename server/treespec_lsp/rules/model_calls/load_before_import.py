"""The check of `load-before-import`, which `missing-import` also applies to the entry."""

import ast
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from treespec_core._internal import quote
from treespec_lsp.formats.code.python_files import mentions_calls
from treespec_lsp.model_calls import flow
from treespec_lsp.model_calls.expected_failures import is_expected
from treespec_lsp.model_calls.models import LoadedModel
from treespec_lsp.model_calls.script import Load, Script
from treespec_lsp.model_calls.values import Loaded
from treespec_lsp.project_cache.project import Project
from treespec_lsp.pysource.program_point import ProgramPoint
from treespec_lsp.registrations import TypeInfo
from treespec_lsp.rules.framework.loading import entry_reaches, needs_of, sample_input_modules
from treespec_lsp.rules.framework.named_types import related_source
from treespec_lsp.rules.framework.records import Finding
from treespec_lsp.rules.model_calls.adding_imports import advice
from treespec_lsp.rules.model_calls.records import LOAD_BEFORE_IMPORT
from treespec_lsp.specs.spec import Spec
from treespec_lsp.text.ranges import FileRange

_MOST_NAMED = 3


def check_load(script: Script, load: Load, model: LoadedModel) -> Iterator[Finding]:
    point = _point_of_need(script, load)
    # Nothing loads a stored signature, but the model that it stands for needs the same types.
    lacking = _lacking(script, point, model.specs, needs_of(model.specs, script.project))
    if not lacking or _is_expected(script, load, point):
        return
    by_trigger: dict[object, list[TypeInfo]] = {}
    for info in lacking:
        if info.registration and not _is_left_to_the_entry(script, model, info):
            by_trigger.setdefault(info.registration.trigger, []).append(info)
    for infos in by_trigger.values():
        yield _finding(script, load, model, infos)


def early_loads(spec: Spec, project: Project, needs: list[TypeInfo]) -> dict[TypeInfo, FileRange]:
    """For each of `needs` that the entry lacks when it loads the spec's file, that load."""
    found: dict[TypeInfo, FileRange] = {}
    path = Path(os.path.abspath(spec.document.path))
    for file, imports in project.types.files_run_by_entry().items():
        source = project.types.codebase.source(file)
        if not mentions_calls(source.data.decode(errors="replace")):
            continue
        script = Script.of_file(source, project)
        for load in script.loads:
            if load.model is None or load.model.path != path:
                continue
            point = _point_of_need(script, load)
            is_run = not imports or point.runs_on_import
            if (
                not is_run
                or not isinstance(point.node, ast.Call)
                or _is_expected(script, load, point)
            ):
                continue
            lacking = _lacking(script, point, [spec], needs)
            for outer in imports:
                lacking = _lacking(Script.of_file(outer.file, project), outer, [spec], lacking)
            found |= dict.fromkeys(lacking, source.place(point.node))
    return found


def _point_of_need(script: Script, load: Load) -> ProgramPoint:
    """When a load needs its types. A compiled package reads its specs at its first call."""
    has_only_compiled = load.model is not None and load.model.origins == {"aotinductor"}
    if load.loaded.form != "compiled" and not has_only_compiled:
        return ProgramPoint(script.source, load.call)
    calls = []
    for call in script.scopes.calls:
        callee = script.values.value(call.func)
        if isinstance(callee, Loaded) and callee.load is load.call:
            calls.append(call)
    return ProgramPoint(script.source, min(calls, key=flow.start_of, default=None))


def _is_expected(script: Script, load: Load, point: ProgramPoint) -> bool:
    return is_expected(script, point.node or load.call, [NotImplementedError])


def _lacking(
    script: Script, point: ProgramPoint, specs: Sequence[Spec], needs: list[TypeInfo]
) -> list[TypeInfo]:
    """Those of `needs` that some code registers, and that the script is sure to lack by then."""
    # Loading imports the modules of a model's sample inputs.
    loaded_specs = list(specs)
    for earlier in script.loads:
        if earlier.call is point.node or point.may_have_run(earlier.call):
            # A stored signature does not say what its model's sample inputs are.
            if earlier.model is None or _hides_sample_inputs(earlier.model):
                return []
            loaded_specs += earlier.model.specs
    modules = sample_input_modules(loaded_specs)
    return [
        info
        for info in needs
        if info.registration and script.types.is_registered_at(point, info, modules) is False
    ]


def _hides_sample_inputs(model: LoadedModel) -> bool:
    inputs = [spec for spec in model.specs if spec.role == "input"]
    return any(spec.names_a_type and not spec.is_loaded for spec in inputs)


def _is_left_to_the_entry(script: Script, model: LoadedModel, info: TypeInfo) -> bool:
    """Whether the `entry` setting names another program, which makes the import."""
    if script.project.config.entry is None or script.types.entry_file() == script.path:
        return False
    return entry_reaches(model.specs[0], script.project, info) is not False


def _finding(script: Script, load: Load, model: LoadedModel, infos: list[TypeInfo]) -> Finding:
    found = infos[0].registration
    assert found is not None
    names = [quote(info.name, 160) for info in infos[:_MOST_NAMED]]
    if len(infos) > _MOST_NAMED:
        names.append("...")
    verb = "defined" if found.registry == "operator" else "registered"
    are = "is" if len(infos) == 1 else "are"
    hint, fix = advice(script, load.call, found)
    return Finding(
        LOAD_BEFORE_IMPORT,
        script.path_span(load),
        model.noted(f"{model.path.name} needs {', '.join(names)}, which {are} not {verb} yet"),
        hint,
        [fix] if fix else [],
        related_source(found.place, "the registration"),
    )
