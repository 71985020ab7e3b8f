"""All that a process needs in order to load some specs: types, operators, and their imports."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from treespec_lsp.formats.common.archives import PickledName
from treespec_lsp.project_cache.project import Project
from treespec_lsp.registrations import Resolved, TypeInfo
from treespec_lsp.registrations.answers import absent_package
from treespec_lsp.registrations.records import AsScript, TypeRegistration
from treespec_lsp.rules.framework.loading import named_operators, pickled_classes
from treespec_lsp.rules.framework.named_types import named_types
from treespec_lsp.specs.programs import located_programs
from treespec_lsp.specs.spec import Spec

ProjectOf = Callable[[str], Project]


class NeededType(NamedTuple):
    dialect: str
    namespace: str
    info: TypeInfo


class LoadingNeeds(NamedTuple):
    """What loading needs.

    Attributes:
        sample_classes: What torch imports by itself, as it unpickles the sample inputs.
        imports: The modules to import first, sorted.
        calls: The calls to make after those imports, as code.
        unplaced: The types and operators that no import or call is known to provide.
    """

    types: list[NeededType]
    operators: list[TypeInfo]
    sample_classes: dict[PickledName, Resolved]
    imports: list[str]
    calls: list[str]
    unplaced: list[TypeInfo]


def needed_types(
    specs: Iterable[Spec], project_of: ProjectOf, *, takes_first: bool = False
) -> list[NeededType]:
    """Each type once, by name, unless the settings of two files give different answers for it."""
    found = dict.fromkeys(
        NeededType(spec.notation, spec.namespace, named.info)
        for spec in specs
        for named in named_types(spec, project_of(spec.document.path), takes_first=takes_first)
    )
    return sorted(found, key=lambda each: (each.info.name, each.dialect, each.namespace))


def loading_needs(
    specs: Sequence[Spec], project_of: ProjectOf, *, takes_first: bool = True
) -> LoadingNeeds:
    """With `takes_first`, a library's own registration is given without a search for others."""
    types = needed_types(specs, project_of, takes_first=takes_first)
    located = [(each, project_of(each.document.path)) for each in located_programs(specs)]
    called = dict.fromkeys(info for each in located for _, info in named_operators(*each))
    operators = sorted(called, key=lambda info: info.name)
    steps = {info: _provider(info) for info in (*(each.info for each in types), *operators)}
    return LoadingNeeds(
        types,
        operators,
        {name: found for each in located for name, found in pickled_classes(*each)},
        sorted({step.module for step in steps.values() if step and step.module}),
        sorted({step.call for step in steps.values() if step and step.call}),
        [info for info, step in steps.items() if step is None],
    )


def _provider(info: TypeInfo) -> TypeRegistration | None:
    """The registration that another program can make, by an import and perhaps a call."""
    absent = absent_package(info)
    found = absent.usual if absent else info.registration
    return found if found and found.module and not isinstance(found.trigger, AsScript) else None
