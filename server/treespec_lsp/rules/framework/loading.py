"""All that loading a file needs, and what of that a given process lacks."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from treespec_lsp.formats.common.archives import PickledName
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.named_types import named_types
from treespec_lsp.rules.framework.records import references
from treespec_lsp.specs.programs import LocatedProgram, located_programs
from treespec_lsp.specs.spec import Spec
from treespec_lsp.text.lines import Span

if TYPE_CHECKING:
    from treespec_lsp.registrations import KnownTypes, Resolved, TypeInfo

_EXPORT_MANIFEST = "export.json"


def named_operators(program: LocatedProgram, project: Project) -> Iterator[tuple[Span, TypeInfo]]:
    for name, span in program.operators.items():
        yield span, project.types.lookup(name, "operator")


def needs_of(specs: Sequence[Spec], project: Project) -> list[TypeInfo]:
    """The custom types and operators of one file, each once."""
    types = (each.info for spec in specs for each in named_types(spec, project))
    operators = (
        info for program in located_programs(specs) for _, info in named_operators(program, project)
    )
    return list(dict.fromkeys([*types, *operators]))


def sample_input_modules(specs: Sequence[Spec]) -> tuple[str, ...]:
    """The modules that torch imports by itself, as it unpickles the sample inputs."""
    programs = (program for spec in specs for program in spec.document.contents.programs)
    names = (name for program in programs for name in program.pickled_names)
    return tuple(dict.fromkeys(name.module for name in names if name.module != "__main__"))


def entry_reaches(spec: Spec, project: Project, info: TypeInfo) -> bool | None:
    """Whether the program of the `entry` setting registers it. `None` without that setting."""
    if project.config.entry is None or info.registration is None:
        return None
    from treespec_lsp.registrations import Loader

    loader = Loader(str(project.config.entry), sample_input_modules([spec]))
    return project.types.reaches(loader, info)


def is_registered_by_its_loader(spec: Spec, project: Project, info: TypeInfo) -> bool:
    """Whether the file is part of a transformers export, whose loader registers the type."""
    if not project.types.is_registered_by_export_loader(info):
        return False
    path = Path(os.path.abspath(spec.document.path))
    if path.name == _EXPORT_MANIFEST or spec.program.described_file:
        return True
    described = project.specs_in(path.with_name(_EXPORT_MANIFEST))
    return any(
        reference.name == info.name
        for other in described
        if other.program.described_file == path.name
        for _, reference in references(other, "type")
    )


def name_to_import(module: str, file: Path, importer: Path | None, project: Project) -> str | None:
    """The name by which to import a module. `None` if importing it would export or save a model."""
    finder = project.types.codebase.finder
    if not finder.is_workspace(file):
        return module
    name = finder.import_name(file, importer) if importer else module
    return None if exports_on_import(project.types, name, file) else name


def exports_on_import(types: KnownTypes, module: str, file: Path) -> bool:
    """Whether importing a file of the workspace as `module` may export or save a model."""
    from treespec_lsp.model_calls.library_calls import EXPORTS, WRITERS

    functions = {*EXPORTS, *WRITERS, "torch.save", "torch.jit.save", "torch.onnx.export"}
    folders = file.parents[: module.count(".") + (file.name == "__init__.py")]
    packages = filter(os.path.isfile, (folder / "__init__.py" for folder in folders))
    return any(functions & types.used_on_import(each) for each in (file, *packages))


def pickled_classes(
    program: LocatedProgram, project: Project
) -> Iterator[tuple[PickledName, Resolved]]:
    """What each name in the sample inputs leads to."""
    for name in program.found.pickled_names:
        yield name, resolve_pickled(name, project)


def resolve_pickled(name: PickledName, project: Project) -> Resolved:
    """What unpickling a name gives. `__main__` is the entry, if one is set."""
    if name.module == "__main__" and project.config.entry is not None:
        return project.types.resolve_in_entry(name.qualname)
    return project.types.resolve(*name)
