from collections.abc import Iterator
from typing import TYPE_CHECKING

from treespec_core._internal import quote
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import spec_file, torch_module
from treespec_lsp.rules.framework.loading import entry_reaches, name_to_import, named_operators
from treespec_lsp.rules.framework.named_types import named_types, related_source
from treespec_lsp.rules.framework.records import Finding, ProgramCheck, Rule, SpecCheck
from treespec_lsp.specs.programs import LocatedProgram
from treespec_lsp.specs.spec import Site, Spec
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import FileRange

if TYPE_CHECKING:
    from treespec_lsp.registrations import TypeInfo


def _project(serving_code: str) -> dict[str, str]:
    call = 'torch.export.register_dataclass(Batch, serialized_type_name="shop.Batch")'
    return {
        **spec_file("shop.Batch", '[["tokens"], []]', 1),
        "shop.py": torch_module(call),
        "serve.py": serving_code,
        "treespec.toml": 'entry = "serve.py"\n',
    }


RULE = Rule(
    name="missing-import",
    severity="error",
    summary="The process that loads the file lacks a type or an operator.",
    message_pattern=r".+ (never registers|never defines|does not hold|loads this file) .+",
    meaning="A registration counts only in a process that has run it. With `entry` set, only what "
    "that program's imports and calls reach counts, with the modules of the classes in the sample "
    "inputs, which torch imports by itself. A snapshot that lists operators is held to them too.",
    triggers=[
        "Nothing that the entry imports leads to the module that registers the type or operator.",
        "The import is under `if TYPE_CHECKING`, or in a function that nothing calls.",
        "The import comes after the load, in the entry or in a module that loads on import.",
        "The registration needs a call that the entry does not make.",
        "The graph calls an operator that the snapshot does not hold.",
    ],
    common_situations=[
        "A model returns a transformers output, and the server has only `import transformers`, "
        "which is lazy and registers nothing.",
        "A formatter removed an import that looked unused.",
    ],
    solutions=[
        "Add the import or the call that the diagnostic names, before the file is loaded.",
        "If the program imports it by a name that it computes, add the type to `known-types`.",
    ],
    prevention=["Set `entry` to the serving program, and check models in CI."],
    related=["unregistered-type", "conditional-registration", "unknown-operator"],
    bad=_project("import torch\n"),
    good=_project("import torch\n\nimport shop\n"),
)


def check(spec: Spec, project: Project) -> Iterator[Finding]:
    places: dict[TypeInfo, Site | Span] = {}
    if project.config.entry:
        for node, reference, info in named_types(spec, project):
            places.setdefault(info, next(iter(spec.sites(node, reference.at))))
    return _not_reached(spec, places, project)


def check_program(program: LocatedProgram, project: Project) -> Iterator[Finding]:
    spec = program.specs[0]
    places: dict[TypeInfo, Site | Span] = {}
    for span, info in named_operators(program, project):
        places[info] = span
        if info.status == "unregistered" and project.types.is_decided_by_snapshot("operator"):
            from treespec_lsp.rules.framework.type_wording import advice

            message = f"the snapshot does not hold the operator {quote(info.name, 160)}"
            yield Finding(RULE, span, message, advice(info), spec=spec)
    for finding in _not_reached(spec, places, project):
        yield finding._replace(spec=spec)


def _not_reached(
    spec: Spec, places: "dict[TypeInfo, Site | Span]", project: Project
) -> Iterator[Finding]:
    verdicts = {info: entry_reaches(spec, project, info) for info in places}
    yield from (_finding(places[info], info, project) for info in places if verdicts[info] is False)
    if reached := [info for info in places if verdicts[info]]:
        from treespec_lsp.rules.model_calls.load_before_import import early_loads

        for info, load in early_loads(spec, project, reached).items():
            yield _finding(places[info], info, project, load)


def _finding(
    site: Site | Span, info: "TypeInfo", project: Project, load: FileRange | None = None
) -> Finding:
    """`load` is where the entry loads the file, if it makes the registration only later."""
    from treespec_lsp.rules.framework.type_wording import addition, short_path, where

    root, found = project.types.root, info.registration
    entry = short_path(project.types.entry_file(), root)
    is_operator = info.question.registry == "operator"
    what = f"{'defines the operator' if is_operator else 'registers'} {quote(info.name, 160)}"
    related = related_source(
        found.place if found else None, f"{'defined' if is_operator else 'registered'} here"
    )
    module = found.module if found else None
    if found and found.place and module:
        importer = load.path if load else project.types.entry_file()
        module = name_to_import(module, found.place.path, importer, project)
    if load is None:
        message, hint = f"{entry} never {what}", addition(info, entry, module)
    else:
        message = f"{entry} loads this file before it {what}"
        hint = f"{addition(info, short_path(load.path, root), module)} at {where(load, root)}"
        related = [*related_source(load, "the load"), *related]
    return Finding(RULE, site, message, hint, (), related, info.name, cause=info.name)


CHECKS = [
    SpecCheck(check, is_about_loading=True),
    ProgramCheck(check_program, is_about_loading=True),
]
