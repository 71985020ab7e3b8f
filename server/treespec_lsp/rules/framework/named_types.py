"""Ties the names in a spec to what discovery knows of them, for the rules that need both."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from treespec_core._internal import Reference, WireNode
from treespec_lsp.diagnostics import Related
from treespec_lsp.project.project import Project
from treespec_lsp.rules.framework.records import Fix, references
from treespec_lsp.specs.located import LocatedSpec, Site
from treespec_lsp.text.ranges import Position

if TYPE_CHECKING:
    from treespec_lsp.discovery import KnownTypes, Place, Target, TypeInfo

REGISTERED_ROLES = ("type", "namedtuple", "structseq")


class NamedType(NamedTuple):
    """A name that the loader looks up in its registry."""

    node: WireNode
    reference: Reference
    info: TypeInfo


class NamedImport(NamedTuple):
    """A `module:qualname` that the loader imports."""

    node: WireNode
    reference: Reference
    target: Target


def named_types(spec: LocatedSpec, project: Project) -> Iterator[NamedType]:
    for node, reference in references(spec, *REGISTERED_ROLES):
        yield NamedType(node, reference, type_info(spec, reference, project.types))


def type_info(spec: LocatedSpec, reference: Reference, types: KnownTypes) -> TypeInfo:
    lookup = types.lookup if reference.role == "type" else types.lookup_tuple
    return lookup(reference.name, spec.notation, spec.namespace)


def named_imports(spec: LocatedSpec, project: Project) -> Iterator[NamedImport]:
    """Leaves out what is missing only because the package of the node's own type is."""
    for node, reference in references(spec, "factory", "enum", "class", "called"):
        module, colon, qualname = reference.name.partition(":")
        if not colon and reference.role in ("class", "called") and spec.dialect == "torch":
            target = _resolve_dotted(reference.name, project)
        else:
            target = project.types.resolve(module, qualname)
        if target.kind == "missing" and node.references[0].role == "type":
            info = project.types.lookup(node.name, spec.dialect, spec.namespace)
            is_same_package = module.partition(".")[0] == node.name.replace(":", ".").split(".")[0]
            is_absent = info.reason == "package-absent" and is_same_package
            if is_absent or (info.status == "unregistered" and reference.name == node.name):
                continue
        yield NamedImport(node, reference, target)


def _resolve_dotted(name: str, project: Project) -> Target:
    """transformers also takes a dotted path, in which any start may be the module."""
    module, _, qualname = name.rpartition(".")
    targets = [project.types.resolve(module, qualname)]
    while targets[-1].kind == "missing" and "." in module and len(targets) < 8:
        module, _, outer = module.rpartition(".")
        qualname = f"{outer}.{qualname}"
        targets.append(project.types.resolve(module, qualname))
    return targets[0] if targets[-1].kind == "missing" else targets[-1]


def related_source(place: Place | None, message: str) -> list[Related]:
    """A place in Python source. One in a notebook has no line of the file to point at."""
    if place is None or place.cell is not None:
        return []
    start, end = Position(place.line, place.column), Position(place.line, place.end_column)
    return [Related(message, str(place.path), start, end)]


def renamings(site: Site, names: Iterable[str]) -> list[Fix]:
    return [Fix(f"Change to {name!r}", site, json.dumps(name)) for name in names]


def as_clause(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:].removesuffix(".")
