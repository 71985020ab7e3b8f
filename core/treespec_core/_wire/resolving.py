"""Raises the first fault of a dump, and turns its names into classes."""

from __future__ import annotations

import gc
import json
from typing import Any

from treespec_core._base.dialects import SERIALIZATION_PROTOCOL
from treespec_core._base.import_names import import_enum, import_name
from treespec_core._base.json_text import parse_json
from treespec_core._base.wording import count, describe_json
from treespec_core._model.containers import DEFAULT_DICT, DICT, NamedTupleKind
from treespec_core._model.keys import describe_place
from treespec_core._model.namedtuples import named_tuple_kind
from treespec_core._model.nodes import MAX_DEPTH, Kind, Node
from treespec_core._model.registry import describe, find_by_name
from treespec_core._registering.custom import CustomKind
from treespec_core._stored.records import WireNode
from treespec_core._stored.unresolved import EnumName, ImportName, NamedKeysKind, UnresolvedTuple
from treespec_core._structure.spec import TreeSpec, extents_of, nodes_of
from treespec_core._wire.reading import NODE_KEYS, Reading, read_envelope, read_nodes


def load_spec(data: str | bytes, resolve: bool) -> TreeSpec:
    # Parsing makes two containers for each leaf, and no cycles. On a large dump the garbage
    # collector would take several times as long as the parser to scan them, so it is paused.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        reading, namespace = _read(data)
    finally:
        if was_collecting:
            gc.enable()
    spec = reading.spec
    resolved: dict[int, Node] = {}
    for node in reading.distinct:
        try:
            if resolve and _is_registered_type(node, namespace):
                resolved[id(node)] = _resolve_custom(node, namespace)
            elif node.problems:
                raise ValueError(node.problems[0].message)
            elif resolve and node.references:
                resolved[id(node)] = _resolve(node, namespace)
        except ValueError as error:
            index = next(n for n, other in enumerate(nodes_of(spec)) if other is node)
            raise _error_at(spec, index, str(error)) from error.__cause__
    if not resolved:
        return spec
    nodes = tuple(resolved.get(id(node), node) for node in nodes_of(spec))
    return TreeSpec(nodes, spec.num_leaves, spec.none_is_leaf)


def _read(data: str | bytes) -> tuple[Reading, str]:
    if not isinstance(data, str | bytes | bytearray):
        raise TypeError(f"expected the text of a dump, got {type(data).__name__}")
    try:
        text = data if isinstance(data, str) else data.decode(json.detect_encoding(data))
        document = parse_json(text.removeprefix("\ufeff"))
    except ValueError as error:
        raise ValueError(f"not a treespec dump: the text is not JSON: {error}") from None
    envelope = read_envelope(document)
    if envelope.version_at and not envelope.is_known_version:
        version = describe_json(document[envelope.version_at[0]])
        raise ValueError(
            f"unknown treespec version: found {version}; this release reads version "
            f"{SERIALIZATION_PROTOCOL}"
        )
    if not envelope.is_valid or not envelope.root_at:
        raise ValueError(
            "not a treespec dump: expected [1, NODE], or an object with 'namespace', "
            "'none_is_leaf', 'root' and 'version'"
        )
    reading = read_nodes(document[envelope.root_at[0]], envelope.options)
    for index, stored in reading.malformed:
        raise _error_at(reading.spec, index, f"malformed node: {_what_is_malformed(stored)}")
    for index in reading.too_deep:
        raise _error_at(reading.spec, index, f"it is deeper than {MAX_DEPTH} levels")
    return reading, envelope.options.namespace


def _what_is_malformed(stored: Any) -> str:
    if not isinstance(stored, dict):
        return f"a node is an object; found {describe_json(stored)}"
    if stored.keys() != set(NODE_KEYS):
        return f"its keys are {list(stored)}, not {list(NODE_KEYS)}"
    if not isinstance(stored["children_spec"], list):
        return f"'children_spec' is an array; found {describe_json(stored['children_spec'])}"
    if stored["type"] is None:
        return "a leaf has a null context and no children"
    return f"'type' is a string or null; found {describe_json(stored['type'])}"


def _error_at(spec: TreeSpec, index: int, message: str) -> ValueError:
    place = describe_place(extents_of(spec).path(index))
    return ValueError(f"cannot load the treespec at {place}: {message}")


def _resolve(node: WireNode, namespace: str) -> Node:
    if isinstance(node.kind, NamedKeysKind):
        return _resolve_mapping(node, node.kind.kind)
    if isinstance(node.kind, UnresolvedTuple):
        return Node(_resolve_namedtuple(node, namespace), node.arity)
    raise ValueError(f"the type {node.name!r} is not registered in {describe(namespace)}")


def _is_registered_type(node: WireNode, namespace: str) -> bool:
    """No registration can take a built-in name, but one can take `torch.Size` and its like."""
    return node.kind is not DICT and find_by_name(node.name, namespace) is not None


def _resolve_custom(node: WireNode, namespace: str) -> Node:
    registration = find_by_name(node.name, namespace)
    if registration is None or not isinstance(registration.kind, CustomKind):
        raise ValueError(f"{node.name!r} names a namedtuple, which is no node type of its own")
    try:
        return registration.kind.load_node(node)
    except Exception as error:  # A hook may raise anything.
        reason = error if isinstance(error, ValueError) else repr(error)
        raise ValueError(f"{node.name}: {reason}") from error


def _resolve_mapping(node: WireNode, kind: Kind) -> Node:
    if kind is not DEFAULT_DICT:
        keys = (import_enum(*key) if isinstance(key, EnumName) else key for key in node.context)
        resolved = tuple(keys)
        if len(set(resolved)) < node.arity:
            raise ValueError(f"two of the keys {list(node.context)} are the same key to Python")
        return Node(kind, node.arity, resolved)
    name: ImportName = node.context[0]
    if not callable(factory := import_name(name.path)):
        raise ValueError(f"the default factory {name.path!r} cannot be called")
    return Node(kind, node.arity, (factory, node.context[1]))


def _resolve_namedtuple(node: WireNode, namespace: str) -> Kind:
    name = node.kind.type
    if (registration := find_by_name(name, namespace)) is not None:
        kind: Kind | None = registration.kind
    elif ":" in name and node.dialect == "native":
        kind = named_tuple_kind(import_name(name))
    else:
        raise ValueError(f"the namedtuple {name!r} is not registered in {describe(namespace)}")
    if not isinstance(kind, NamedTupleKind):
        raise ValueError(f"{name!r} is not a namedtuple class")
    if node.context is not None and node.context != kind.fields:
        raise ValueError(f"{name!r} has the fields {kind.fields}, but the dump has {node.context}")
    if len(kind.fields) != node.arity:
        children = count(node.arity, "child", "children")
        raise ValueError(f"{name!r} has the fields {kind.fields}, but the dump has {children}")
    return kind
