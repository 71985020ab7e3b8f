"""Ties the names in a spec to what discovery knows of them, for the rules that need both."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple, cast

from treespec_core._internal import Reference, WireNode
from treespec_lsp.diagnostics import Related
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.records import Fix, references
from treespec_lsp.specs.spec import Site, Spec
from treespec_lsp.text.ranges import FileRange

if TYPE_CHECKING:
    from treespec_lsp.registrations import KnownTypes, Resolved, TypeInfo
    from treespec_lsp.registrations.records import Registry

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
    target: Resolved


def named_types(spec: Spec, project: Project, *, takes_first: bool = False) -> Iterator[NamedType]:
    """With `takes_first`, a library's own registration is given without a search for others."""
    for node, reference in references(spec, *REGISTERED_ROLES):
        info = None
        if takes_first and registry_of(spec) == "torch":
            info = project.types.lookup_in_library(reference.name)
        yield NamedType(node, reference, info or type_info(spec, reference, project.types))
    for node in filter(spec.lacks_built_in, spec.notable_nodes):
        reference = Reference("type", node.name, None)
        yield NamedType(node, reference, type_info(spec, reference, project.types))


def type_info(spec: Spec, reference: Reference, types: KnownTypes) -> TypeInfo:
    lookup = types.lookup if reference.role == "type" else types.lookup_tuple
    question = reference.name, registry_of(spec), spec.namespace
    info = lookup(*question)
    if info.status == "unregistered" and info.is_ambiguous:
        from treespec_lsp.registrations.unregistered import NodeShape

        nodes = (
            node for node, each in references(spec, reference.role) if each.name == reference.name
        )
        if (node := next(nodes, None)) is not None:
            listed = spec.facts.namedtuple_fields.get(reference.name)
            names = listed.names if listed else _names_in(node.value)
            return lookup(*question, NodeShape(frozenset(names), node.arity))
    return info


def registry_of(spec: Spec) -> Registry:
    """Where the spec's loader looks names up. Only LitData stores the spec of a sample."""
    if spec.notation == "jax-export":
        return "jax-export"
    return "litdata" if spec.dialect == "torch" and spec.role == "sample" else spec.dialect


def _names_in(context: object, depth: int = 2) -> list[str]:
    """The strings near the top of a context, which is where every layout has its field names."""
    items = context.values() if isinstance(context, dict) else context
    if isinstance(context, list | dict) and depth:
        return [
            name for item in cast("Iterable[object]", items) for name in _names_in(item, depth - 1)
        ]
    return [context] if isinstance(context, str) else []


def named_imports(spec: Spec, project: Project) -> Iterator[NamedImport]:
    """Leaves out what is missing only because the package of the node's own type is."""
    for node, reference in references(spec, "factory", "enum", "class", "called"):
        module, colon, qualname = reference.name.partition(":")
        if not colon and reference.role in ("class", "called") and spec.dialect == "torch":
            target = _resolve_dotted(reference.name, project)
        else:
            target = project.types.resolve(module, qualname)
        if target.kind == "missing" and node.references[0].role == "type":
            from treespec_lsp.registrations.answers import PackageAbsent

            info = project.types.lookup(node.name, registry_of(spec), spec.namespace)
            is_same_package = module.partition(".")[0] == node.name.replace(":", ".").split(".")[0]
            if info.status == "unregistered" and (
                reference.name == node.name
                or (is_same_package and isinstance(info.reason, PackageAbsent))
            ):
                continue
        yield NamedImport(node, reference, target)


def _resolve_dotted(name: str, project: Project) -> Resolved:
    """transformers also takes a dotted path, in which any start may be the module."""
    module, _, qualname = name.rpartition(".")
    targets = [project.types.resolve(module, qualname)]
    while targets[-1].kind == "missing" and "." in module and len(targets) < 8:
        module, _, outer = module.rpartition(".")
        qualname = f"{outer}.{qualname}"
        targets.append(project.types.resolve(module, qualname))
    return targets[0] if targets[-1].kind == "missing" else targets[-1]


def related_source(place: FileRange | None, message: str) -> list[Related]:
    """A place in Python source. One in a notebook has no line of the file to point at."""
    if place is None or place.cell is not None:
        return []
    return [Related(message, str(place.path), place.start, place.end)]


def renamings(site: Site, names: Iterable[str]) -> list[Fix]:
    return [Fix(f"Change to {name!r}", site, json.dumps(name)) for name in names]
