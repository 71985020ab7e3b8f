"""The custom types that a process needs in order to load some specs."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from treespec_lsp.discovery import TypeInfo
from treespec_lsp.project.project import Project
from treespec_lsp.rules.framework.named_types import named_types
from treespec_lsp.specs.located import LocatedSpec


class NeededType(NamedTuple):
    dialect: str
    namespace: str
    info: TypeInfo


def needed_types(
    specs: Iterable[LocatedSpec], project_of: Callable[[str], Project]
) -> list[NeededType]:
    """Each type once, by name, unless the settings of two files give different answers for it."""
    found = dict.fromkeys(
        NeededType(spec.notation, spec.namespace, named.info)
        for spec in specs
        for named in named_types(spec, project_of(spec.document.path))
    )
    return sorted(found, key=lambda it: (it.info.name, it.dialect, it.namespace))
