"""All that loading a file needs, and what of that a given process lacks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from treespec_lsp.formats.common.records import PickledName
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.named_types import named_types
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.text.lines import Span

if TYPE_CHECKING:
    from treespec_lsp.registrations import Resolved, TypeInfo


def needs_python(spec: LocatedSpec) -> bool:
    """Whether the spec, or the program that it is the first of, names anything to look up."""
    document = spec.document
    is_for_program = is_first(spec) and bool(document.operators or document.pickled_names)
    names_a_type = any(it.references or spec.lacks_built_in(it) for it in spec.notable_nodes)
    return is_for_program or names_a_type


def is_first(spec: LocatedSpec) -> bool:
    """What concerns a whole program is reported once, with its first spec."""
    return bool(spec.document.contents.specs) and spec.source is spec.document.contents.specs[0]


def named_operators(spec: LocatedSpec, project: Project) -> Iterator[tuple[Span, TypeInfo]]:
    for name, span in spec.document.operators.items() if is_first(spec) else ():
        yield span, project.types.lookup(name, "operator")


def needs_of(specs: Sequence[LocatedSpec], project: Project) -> list[TypeInfo]:
    """The custom types and operators of one file, each once."""
    types = (each.info for spec in specs for each in named_types(spec, project))
    operators = (info for spec in specs for _, info in named_operators(spec, project))
    return list(dict.fromkeys([*types, *operators]))


def sample_input_modules(specs: Sequence[LocatedSpec]) -> tuple[str, ...]:
    """The modules that torch imports by itself, as it unpickles the sample inputs."""
    names = (name for spec in specs for name in spec.document.pickled_names)
    return tuple(dict.fromkeys(name.module for name in names if name.module != "__main__"))


def entry_reaches(spec: LocatedSpec, project: Project, info: TypeInfo) -> bool | None:
    """Whether the program of the `entry` setting registers it. `None` without that setting."""
    if project.config.entry is None or info.registration is None:
        return None
    from treespec_lsp.registrations import Loader

    loader = Loader(str(project.config.entry), sample_input_modules([spec]))
    return project.types.reaches(loader, info)


def pickled_classes(spec: LocatedSpec, project: Project) -> Iterator[tuple[PickledName, Resolved]]:
    """What each name in the sample inputs leads to. `__main__` is the entry, if one is set."""
    for name in spec.document.pickled_names if is_first(spec) else ():
        if name.module == "__main__" and project.config.entry is not None:
            found = project.types.resolve_in_entry(name.qualname)
        else:
            found = project.types.resolve(*name)
        yield name, found
