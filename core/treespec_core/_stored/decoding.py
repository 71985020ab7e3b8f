"""Gives one stored node its meaning, and notes what is wrong with its context."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Sequence
from typing import Any

from treespec_core._base.dialects import Dialect
from treespec_core._base.json_text import is_names, parse_json
from treespec_core._base.wording import count, describe_json, quote
from treespec_core._model.containers import (
    DEFAULT_DICT,
    DEQUE,
    DICT,
    LIST,
    NONE,
    ORDERED_DICT,
    TUPLE,
    MappingKind,
)
from treespec_core._model.nodes import Kind
from treespec_core._stored.custom_nodes import decode_custom
from treespec_core._stored.key_lists import check_count, decode_keys
from treespec_core._stored.records import Findings, Options, Reference, Role, Steps, WireNode
from treespec_core._stored.unresolved import (
    TORCH_KINDS,
    BrokenKind,
    ImportName,
    NamedKeysKind,
    UnresolvedTuple,
)

NAMEDTUPLE = "collections.namedtuple"
STRUCTSEQ = "builtins.structseq"

_SHARED: dict[str, Kind] = {
    f"{kind.type.__module__}.{kind.type.__name__}": kind
    for kind in (TUPLE, LIST, DICT, ORDERED_DICT, DEFAULT_DICT, DEQUE)
}
KINDS: dict[Dialect, dict[str, Kind]] = {
    "native": {**_SHARED, "builtins.NoneType": NONE},
    "torch": {**_SHARED, **{k.type: k for k in TORCH_KINDS}},
}
BUILT_IN_NAMES: dict[str, frozenset[str]] = {
    "native": frozenset({*KINDS["native"], NAMEDTUPLE, STRUCTSEQ}),
    "torch": frozenset({*KINDS["torch"], NAMEDTUPLE}),
}
"""The types that need no registration."""

_TORCH_DEFAULTDICT_KEYS = ("default_factory_module", "default_factory_name", "dict_context")


def decode_node(name: str, stored: Any, arity: int, options: Options) -> WireNode:
    """The node with this `type`, `context` and number of children. It never raises."""
    kind = KINDS[options.dialect].get(name)
    node = WireNode(kind or BrokenKind(name), arity, options.dialect, name, stored)
    if kind is DICT and _has_plain_keys(node):
        return node
    findings = Findings()
    if kind is DEFAULT_DICT:
        _decode_defaultdict(node, findings)
    elif kind is not None:
        if options.dialect == "native" or _decode_text(node, findings):
            _decode_container(node, options, findings)
    elif name in BUILT_IN_NAMES[options.dialect]:
        _decode_namedtuple(node, options, findings)
    else:
        decode_custom(node, options, findings)
    if findings.problems:
        node.problems = tuple(findings.problems)
        node.kind, node.context = BrokenKind(name if kind is None else kind.label), None
    if findings.references:
        node.references = tuple(findings.references)
        if isinstance(node.kind, MappingKind) and _holds_names(node):
            node.kind = NamedKeysKind(node.kind)
    return node


def _has_plain_keys(node: WireNode) -> bool:
    """Decode a dict with nothing wrong and nothing to resolve, as nearly all in a big file are."""
    keys = node.stored
    try:
        if node.dialect == "torch":
            keys = parse_json(keys) if type(keys) is str else None
        if type(keys) is not list or not len(keys) == len(set(keys)) == node.arity:
            return False
    except (TypeError, ValueError):
        return False
    node.value, node.context, node.in_text = keys, tuple(keys), node.dialect == "torch"
    return True


def _holds_names(node: WireNode) -> bool:
    return node.kind is not DEFAULT_DICT or isinstance(node.context[0], ImportName)


def _decode_text(node: WireNode, findings: Findings) -> bool:
    """Decode a torch context, which is JSON inside a string."""
    if not isinstance(node.stored, str):
        findings.report(
            "encoding",
            f"torch stores the context of a {node.kind.label} as a string that holds JSON; "
            f"found {describe_json(node.stored)}",
        )
        return False
    try:
        node.value, node.in_text = parse_json(node.stored), True
    except ValueError:
        findings.report("syntax", f"the context of a {node.kind.label} is not valid JSON")
    return node.in_text


def _decode_container(node: WireNode, options: Options, findings: Findings) -> None:
    value, label = node.value, node.kind.label
    if isinstance(node.kind, MappingKind):
        node.context = decode_keys(node, value, (), findings)
    elif node.kind is DEQUE:
        node.context = _decode_maxlen(node, findings)
    elif value is not None:
        message = f"the context of a {label} is null; found {describe_json(value)}"
        findings.report("encoding" if value == "null" else "shape", message)
    elif node.kind is NONE and node.arity:
        findings.report("count", f"None has no children; found {node.arity}")
    elif node.kind is NONE and options.none_is_leaf:
        findings.report("shape", "None is a node only where 'none_is_leaf' is false")


def _decode_maxlen(node: WireNode, findings: Findings) -> int | None:
    maxlen = node.value
    if node.dialect == "native" and type(maxlen) is float and maxlen.is_integer():
        maxlen = int(maxlen)  # JSON Schema takes 2.0 for an integer.
    if maxlen is None:
        return None
    if type(maxlen) is not int or not 0 <= maxlen <= sys.maxsize:
        message = "the context of a deque is its maxlen, a whole number or null"
        findings.report("shape", f"{message}; found {describe_json(maxlen)}")
        return None
    if node.arity > maxlen:
        findings.report(
            "count",
            f"a deque with maxlen {maxlen} has {count(node.arity, 'child', 'children')}",
            hint=f"rebuilding silently drops the first {count(node.arity - maxlen, 'item')}",
        )
    return maxlen


def _check_object(node: WireNode, keys: Sequence[str], label: str, findings: Findings) -> bool:
    """Whether the context is an object with exactly `keys`."""
    value = node.value
    subject = f"the context of a {label}"
    if not isinstance(value, dict):
        is_text = isinstance(value, str) and value.startswith("{")
        message = f"{subject} is an object with {', '.join(map(repr, keys))}"
        findings.report(
            "encoding" if is_text else "shape", f"{message}; found {describe_json(value)}"
        )
        return False
    missing = [key for key in keys if key not in value]
    unknown = [key for key in value if key not in keys]
    if missing:
        found = f"; found {quote(unknown[0])}" if unknown else ""
        findings.report("shape", f"{subject} needs {missing[0]!r}{found}", tuple(unknown[:1]))
    elif unknown:
        findings.report("shape", f"{subject} has no field {quote(unknown[0])}", (unknown[0],))
    return not missing and not unknown


def _check_string(node: WireNode, key: str, findings: Findings) -> bool:
    if not isinstance(node.value[key], str):
        found = describe_json(node.value[key])
        findings.report("shape", f"{key!r} is a string; found {found}", (key,))
    return isinstance(node.value[key], str)


def _decode_defaultdict(node: WireNode, findings: Findings) -> None:
    value, path = node.value, None
    if node.dialect == "torch":
        module_key, name_key, keys_key = _TORCH_DEFAULTDICT_KEYS
        if not _check_object(node, _TORCH_DEFAULTDICT_KEYS, "defaultdict", findings):
            return
        if _check_string(node, module_key, findings) and _check_string(node, name_key, findings):
            path = f"{value[module_key]}:{value[name_key]}"
    else:
        name_key, keys_key = "default_factory", "keys"
        if not _check_object(node, (name_key, keys_key), "defaultdict", findings):
            return
        if value[name_key] is not None and _check_string(node, name_key, findings):
            path = value[name_key]
    factory: Any = None
    if path is not None:
        module, _, name = path.partition(":")
        factory = getattr(builtins, name, None) if module == "builtins" else None
        # The containers and scalars need no import, so they are resolved in any case.
        if factory not in (list, dict, set, tuple, frozenset, int, float, bool, str, bytes):
            factory = ImportName(path)
            findings.references.append(Reference("factory", path, (name_key,)))
    node.context = (factory, decode_keys(node, value[keys_key], (keys_key,), findings))


def _decode_namedtuple(node: WireNode, options: Options, findings: Findings) -> None:
    role: Role = "structseq" if node.name == STRUCTSEQ else "namedtuple"
    at: Steps = () if node.dialect == "torch" else ("name",)
    if node.dialect == "native":
        if not _check_object(node, ("fields", "name"), role, findings):
            return
        if not _check_string(node, "name", findings):
            return
    elif not isinstance(node.value, str):
        is_early = isinstance(node.value, dict) and "class_name" in node.value
        findings.report(
            "shape",
            f"a namedtuple's context is its registered name; found {describe_json(node.value)}",
            hint="an early torch wrote this form; write the file again" if is_early else None,
        )
        return
    name = node.value["name"] if at else node.value
    node.kind = UnresolvedTuple(name, options.namespace, role == "structseq")
    findings.references.append(Reference(role, name, at))
    if at:
        node.context = _decode_fields(node, findings)
    elif len(fields := options.namedtuple_fields.get(name, ())) == node.arity:
        node.context = tuple(fields)


def _decode_fields(node: WireNode, findings: Findings) -> tuple[str, ...]:
    fields = node.value["fields"]
    if not is_names(fields):
        findings.report("shape", "'fields' is an array of strings", ("fields",))
        return ()
    check_count(node, fields, "field", ("fields",), findings)
    seen = set()
    for position, field in enumerate(fields):
        if field in seen:
            message = f"the field {quote(field)} appears twice"
            findings.report("duplicate", message, ("fields", position))
        seen.add(field)
    return tuple(fields)
