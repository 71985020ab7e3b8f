"""`changed-class`: the model loads, but no instance of today's class fits its input."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from treespec_core._internal import UnresolvedRecord, UnresolvedTuple, WireNode, quote
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.named_types import named_types, related_source
from treespec_lsp.rules.framework.records import Finding, SpecCheck
from treespec_lsp.rules.model_calls.records import CHANGED_CLASS
from treespec_lsp.specs.spec import Spec

if TYPE_CHECKING:
    from treespec_lsp.registrations import TypeRegistration


def check(spec: Spec, project: Project) -> Iterator[Finding]:
    facts = spec.program.facts
    is_compiled = facts.origin == "aotinductor"
    is_called = (is_compiled or facts.origin == "torch-export") and not facts.is_submodule
    if spec.role != "input" or not is_called:
        return
    for node, reference, info in named_types(spec, project):
        found = info.registration
        if found is None or found.cls is None or info.rivals or node.problems:
            continue
        name = quote(info.name, 160)
        # A compiled model takes the tensors in order, and drops a field that is `None`.
        if not is_compiled and (added := _added_fields(node, found)):
            message = f"{name} has gained {_listed(added)} since the export, so every call fails"
            hint = "remove it, even if it is optional, or export the model again"
        elif order := _stored_order(node, found):
            message = f"the fields of {name} are in another order than at export"
            hint = f"put them back as {_listed(order)}, or export the model again"
        else:
            continue
        site = next(iter(spec.sites(node, reference.at)))
        related = related_source(found.cls.place, "the class")
        yield Finding(CHANGED_CLASS, site, message, hint, related=related, cause=info.name)


def _added_fields(node: WireNode, found: TypeRegistration) -> list[str]:
    """Only optional ones, and only if nothing else has changed: the rest are faults of the load."""
    fields, names = found.cls.fields if found.cls else None, found.field_names
    if fields is None or names is None:
        return []
    added: list[str] = []
    if isinstance(node.kind, UnresolvedTuple):
        added = list(names[node.arity :])
    elif isinstance(node.kind, UnresolvedRecord):
        stored = {*node.context["fields"], *node.context.get("meta", ())}
        if stored.issubset(names):
            added = [name for name in names if name not in stored]
    return [] if any(field.required and field.name in added for field in fields) else added


def _stored_order(node: WireNode, found: TypeRegistration) -> Sequence[str]:
    """The stored fields of a dataclass, if it now has them in another order."""
    if not isinstance(node.kind, UnresolvedRecord) or found.field_names is None:
        return []
    # torch lists the fields that were `None` apart from the others.
    for stored in (list(node.context["fields"]), list(node.context.get("meta", ()))):
        now = [name for name in found.field_names if name in stored]
        if now != stored and len(now) == len(stored):
            return stored
    return []


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(quote, names))


CHECKS = [SpecCheck(check, is_about_loading=True)]
