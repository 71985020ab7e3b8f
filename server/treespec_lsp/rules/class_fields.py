"""Checks each custom node against its class and against the way that it is registered.

It has no rule of its own: the faults are those that other rules find in built-in nodes.
"""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from treespec_core._internal import (
    NONE_AT,
    TORCH_FIELDS_FORM,
    WITH_CHILD_AT,
    Steps,
    WireNode,
    count,
    describe_json,
    is_names,
    quote,
    read_torch_fields,
)
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.child_count_mismatch import RULE as COUNT
from treespec_lsp.rules.container_mismatch import RULE as CONTAINER
from treespec_lsp.rules.duplicate_key import RULE as DUPLICATE
from treespec_lsp.rules.framework.named_types import named_types, related_source, renamings
from treespec_lsp.rules.framework.records import Finding, Fix, Rule, SpecCheck
from treespec_lsp.rules.invalid_context import RULE as INVALID
from treespec_lsp.specs.spec import Spec

if TYPE_CHECKING:
    from treespec_lsp.registrations import Field, TypeRegistration

_SAVE_AGAIN = "save the spec again if the class has changed since"


class _Fault(NamedTuple):
    """`at` is within the context, or `None` for the node's type. The last two give fixes."""

    rule: Rule
    at: Steps | None
    message: str
    help: str | None = None
    replacements: Sequence[str] = ()
    context: str | None = None


def check(spec: Spec, project: Project) -> Iterator[Finding]:
    for node, reference, info in named_types(spec, project):
        found = info.registration
        # With two classes for one name, there is no telling which the node should fit.
        if found is None or info.rivals or node.problems or reference.role == "structseq":
            continue
        related = related_source(found.cls.place if found.cls else None, "the class")
        faults_of = _namedtuple if reference.at is not None else _custom
        faults = list((_jax_node if spec.notation == "jax-export" else faults_of)(node, found))
        for fault in faults:
            for site in spec.sites(node, fault.at):
                fixes = renamings(site, fault.replacements)
                if fault.context:
                    fixes = [Fix("Store the context as JSON text", site, fault.context)]
                yield Finding(fault.rule, site, fault.message, fault.help, fixes, related)
        listed = spec.facts.namedtuple_fields.get(info.name)
        if listed and not faults and (message := _reordering(listed.names, found)):
            hint = "put the fields back in their old order, or export the model again"
            yield Finding(CONTAINER, listed.span, message, hint, related=related)


def _custom(node: WireNode, found: TypeRegistration) -> Iterator[_Fault]:
    name, value = quote(found.name, 160), node.value
    if found.layout == "namedtuple" and node.dialect == "native":
        hint = "its type is 'collections.namedtuple', and this name belongs in its context"
        yield _Fault(INVALID, None, f"{name} is a namedtuple, not a type of its own", hint)
    elif found.layout in ("custom", "namedtuple"):
        return
    elif node.dialect == "torch" and not node.in_text:
        if isinstance(node.stored, str):
            yield _Fault(INVALID, (), f"the context of {name} is not valid JSON")
        else:
            message = f"torch stores the context of {name} as a string that holds JSON"
            message += f"; found {describe_json(node.stored)}"
            yield _Fault(INVALID, (), message, context=json.dumps(json.dumps(node.stored)))
    elif found.layout == "tagged" and not (isinstance(value, dict) and "_t" in value):
        yield _wrong_shape(found, "an object with the key '_t'")
    elif found.layout == "key-value-cache":
        yield from _key_value_cache(node, found)
    elif found.layout == "model-output":
        if is_names(value):
            yield from _fields(node, found, (), value, [])
        else:
            yield _wrong_shape(found, "an array of field names")
    elif found.layout in ("dataclass", "attributes"):
        yield from (_torch_dataclass if node.dialect == "torch" else _native_record)(node, found)


def _jax_node(node: WireNode, found: TypeRegistration) -> Iterator[_Fault]:
    """JAX rebuilds a namedtuple by keyword. Any other type reads its own bytes."""
    if found.layout == "namedtuple" and node.kind.has_tags:
        yield from _fields(node, found, ("fields",), node.detail, [])


def _torch_dataclass(node: WireNode, found: TypeRegistration) -> Iterator[_Fault]:
    if (listed := read_torch_fields(node.value)) is None:
        yield _wrong_shape(found, TORCH_FIELDS_FORM)
        return
    others = [(name, (*NONE_AT, position)) for position, name in enumerate(listed.none)]
    yield from _fields(node, found, WITH_CHILD_AT, [*listed.with_child], others)


def _native_record(node: WireNode, found: TypeRegistration) -> Iterator[_Fault]:
    value, keys = node.value, {"fields", "meta"} if found.layout == "dataclass" else {"fields"}
    is_object = isinstance(value, dict) and value.keys() <= keys
    if is_object and is_names(value.get("fields")) and isinstance(value.get("meta", {}), dict):
        others = [(name, ("meta", name)) for name in value.get("meta", {})]
        yield from _fields(node, found, ("fields",), value["fields"], others)
    else:
        meta = ', "meta": {...}' * ("meta" in keys)
        yield _wrong_shape(found, f'{{"fields": [...]{meta}}}')


def _key_value_cache(node: WireNode, found: TypeRegistration) -> Iterator[_Fault]:
    value = node.value
    if isinstance(value, list) and len(value) == 2 and is_names(value[0]):
        yield from _fields(node, found, (0,), value[0], [])
    elif is_names(value):
        yield _Fault(
            INVALID,
            (),
            f"the context of {quote(found.name, 160)} holds only keys, as an older transformers "
            "wrote it; the installed one needs [keys, the window of each layer]",
            "export the model again: this file loads, but its cache cannot be unflattened",
        )
    else:
        yield _wrong_shape(found, "[keys, the window of each layer]")


def _wrong_shape(found: TypeRegistration, expected: str) -> _Fault:
    return _Fault(INVALID, (), f"the context of {quote(found.name, 160)} has to be {expected}")


def _fields(
    node: WireNode,
    found: TypeRegistration,
    at: Steps,
    with_child: list[str],
    others: Sequence[tuple[str, Steps]],
) -> Iterator[_Fault]:
    """`with_child` stands at `at`. `others` are the fields without a child, with their places."""
    owner = quote(found.name, 160)
    if len(with_child) != node.arity:
        message = f"{owner} lists {count(len(with_child), 'field')} but has {_children(node)}"
        yield _Fault(COUNT, at, message, "give each child one field, in the same order")
    has_own_fields = found.layout in ("dataclass", "model-output", "namedtuple")
    fields = found.cls.fields if found.cls and has_own_fields else None
    known = [field.name for field in fields or ()]
    if found.cls and node.dialect == "native":
        # The engine sets these after calling the class; torch has no such step.
        known += found.cls.derived_fields
    renamed = {old: new for old, new in found.renamed_fields if old not in known}
    listed = [*((name, (*at, position)) for position, name in enumerate(with_child)), *others]
    absent = sorted(set(known) - {renamed.get(name, name) for name, _ in listed}, key=known.index)
    seen: set[str] = set()
    is_valid = len(with_child) == node.arity
    for name, place in listed:
        if name in seen:
            is_valid = False
            hint = "only the last child under it survives" if place[:-1] == at else None
            yield _Fault(DUPLICATE, place, f"the field {quote(name)} appears twice", hint)
        elif fields is not None and renamed.get(name, name) not in known:
            is_valid = False
            close = difflib.get_close_matches(name, absent, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"its fields are {_list(known)}"
            is_key = place[0] == "meta"
            message = f"{owner} has no field {quote(name)}"
            yield _Fault(INVALID, place, message, hint, () if is_key else close)
        seen.add(name)
    # After any other fault, a missing field is likely just its echo.
    missing = [field.name for field in fields or () if field.required and field.name in absent]
    if missing and is_valid:
        noun = "field" if len(missing) == 1 else "fields"
        yield _Fault(INVALID, at, f"{owner} needs the {noun} {_list(missing)}", _SAVE_AGAIN)


def _namedtuple(node: WireNode, found: TypeRegistration) -> Iterator[_Fault]:
    owner, cls = quote(found.name, 160), found.cls
    is_native = node.dialect == "native"
    if cls and cls.kind not in ("namedtuple", "unknown"):
        message = f"{owner} is {cls.qualname}, which is not a namedtuple"
        hint = None if is_native else "torch would call that class with the children"
        yield _Fault(INVALID, ("name",) if is_native else (), message, hint)
    if cls is None or cls.kind != "namedtuple" or cls.fields is None:
        return
    names = [field.name for field in cls.fields]
    # torch calls the class with the children, so defaults make up for missing ones.
    fewest = len(names) if is_native else _required(cls.fields)
    if not fewest <= node.arity <= len(names):
        yield _Fault(
            COUNT,
            ("fields",) if is_native else (),
            f"{owner} has {count(len(names), 'field')} ({_list(names)}), but the node has "
            f"{_children(node)}",
            _SAVE_AGAIN,
        )
    elif is_native and list(node.context) != names:
        message = f"{owner} has the fields {_list(names)}, not {_list(node.context)}"
        yield _Fault(INVALID, ("fields",), message, _SAVE_AGAIN)


def _reordering(saved: Sequence[str], found: TypeRegistration) -> str | None:
    """A message if some value would land under the name of another. Renaming does no harm."""
    names = [field.name for field in (found.cls and found.cls.fields) or ()]
    for old, new in zip(saved, names, strict=False):
        if old != new and (old in names or new in saved):
            return (
                f"{quote(found.name, 160)} was saved with the fields {_list(saved)}, but now has "
                f"{_list(names)}: the value of {quote(old)} silently lands in {quote(new)}"
            )
    return None


def _required(fields: Sequence[Field]) -> int:
    return sum(field.required for field in fields)


def _children(node: WireNode) -> str:
    return count(node.arity, "child", "children")


def _list(names: Sequence[str]) -> str:
    return ", ".join(map(quote, names[:12])) + ", ..." * (len(names) > 12) or "none"


CHECKS = [SpecCheck(check, is_about_loading=True)]
