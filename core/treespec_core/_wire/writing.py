"""Writes a spec as the text of a dump."""

from __future__ import annotations

import json
from typing import Any, cast

from treespec_core._base.dialects import SERIALIZATION_PROTOCOL, Dialect
from treespec_core._base.import_names import name_of
from treespec_core._base.json_text import dump_json
from treespec_core._model.containers import DEFAULT_DICT, DICT, MappingKind, NamedTupleKind
from treespec_core._model.keys import describe_place
from treespec_core._model.nodes import LEAF, MAX_DEPTH, Kind, Node
from treespec_core._model.registry import find_by_class, find_by_name
from treespec_core._registering.custom import CustomKind
from treespec_core._stored.contexts import (
    check_json_data,
    checked_keys,
    graph_context,
    torch_record,
    torch_text,
)
from treespec_core._stored.decoding import KINDS, NAMEDTUPLE, STRUCTSEQ
from treespec_core._stored.records import WireNode
from treespec_core._stored.unresolved import (
    ImportName,
    UnresolvedGraph,
    UnresolvedKind,
    UnresolvedRecord,
    UnresolvedTuple,
)
from treespec_core._structure.spec import TreeSpec, extents_of, nodes_of

_NAMES = {dialect: {kind: name for name, kind in kinds.items()} for dialect, kinds in KINDS.items()}
_TEXT = frozenset({str})


def write_spec(treespec: TreeSpec, dialect: Dialect) -> str:
    nodes = nodes_of(treespec)
    if dialect not in KINDS:
        raise ValueError(f"unknown dialect {dialect!r}; choose 'native' or 'torch'")
    namespace = treespec.namespace
    leaf = "".join(_brackets(None, None, dialect))
    known: dict[object, tuple[str, str]] = {}
    pieces: list[str] = []
    closers: list[str] = []
    missing: list[int] = []  # How many children each open node still waits for.
    for index, node in enumerate(nodes):
        if node is LEAF:
            pieces.append(leaf)
        else:
            # A flattened tree has a node for every dict, but few different lists of keys. Only
            # strings are safe to look up by value: 1, 1.0 and True are equal.
            has_text_keys = node.kind is DICT and _TEXT.issuperset(map(type, node.context))
            cache_key = node.context if has_text_keys else id(node)
            try:
                if len(missing) >= MAX_DEPTH:
                    raise ValueError(f"it is deeper than {MAX_DEPTH} levels")
                if cache_key not in known:
                    known[cache_key] = _brackets(*encode_node(node, dialect, namespace), dialect)
            except (TypeError, ValueError) as error:
                place = describe_place(extents_of(treespec).path(index))
                failure = TypeError if isinstance(error, TypeError) else ValueError
                raise failure(f"cannot dump {node.kind.label} at {place}: {error}") from error
            opener, closer = known[cache_key]
            pieces.append(opener)
            if node.arity:
                closers.append(closer)
                missing.append(node.arity)
                continue
            pieces.append(closer)
        while missing and missing[-1] == 1:
            missing.pop()
            pieces.append(closers.pop())
        if missing:
            missing[-1] -= 1
            pieces.append(", ")
    return _envelope("".join(pieces), treespec.none_is_leaf, namespace, dialect)


def _envelope(root: str, none_is_leaf: bool, namespace: str, dialect: Dialect) -> str:
    if dialect == "native":
        return (
            f'{{"namespace": {json.dumps(namespace)}, "none_is_leaf": {json.dumps(none_is_leaf)}, '
            f'"root": {root}, "version": {SERIALIZATION_PROTOCOL}}}'
        )
    if not none_is_leaf:
        raise ValueError("cannot dump the root: the torch dialect has no none_is_leaf=False")
    return f"[{SERIALIZATION_PROTOCOL}, {root}]"


def _brackets(name: str | None, context: Any, dialect: Dialect) -> tuple[str, str]:
    """The text before and after a node's children. A mapping in `context` keeps its order."""
    name_text, context_text = json.dumps(name), dump_json(context)
    if dialect == "torch":
        return f'{{"type": {name_text}, "context": {context_text}, "children_spec": [', "]}"
    return '{"children_spec": [', f'], "context": {context_text}, "type": {name_text}}}'


def encode_node(node: Node, dialect: Dialect, namespace: str) -> tuple[str, Any]:
    """The node's `type` and `context`."""
    kind = node.kind
    if dialect == "torch" and kind.namespace:
        raise ValueError(f"the torch dialect has no namespaces, and it needs {kind.namespace!r}")
    if (name := _NAMES[dialect].get(kind)) is not None:
        if kind == DEFAULT_DICT:
            return name, _encode_defaultdict(node, dialect)
        value = node.context
        if isinstance(kind, MappingKind):
            value = checked_keys(value, dialect, in_text=dialect == "torch")
        return name, json.dumps(value) if dialect == "torch" else value
    if isinstance(kind, NamedTupleKind | UnresolvedTuple):
        return _encode_namedtuple(node, kind, dialect, namespace)
    if isinstance(kind, CustomKind):
        # The class may have been registered again, and it is the new hooks that will load it.
        name, current = _registered(kind, namespace)
        return name, cast(CustomKind, current).dump_context(node, dialect)
    if isinstance(kind, UnresolvedKind) and isinstance(node, WireNode):
        return node.name, node.stored if node.dialect == dialect else _translate(node, dialect)
    raise ValueError(f"the {dialect} dialect has no such node")


def _encode_defaultdict(node: Node, dialect: Dialect) -> dict[str, Any]:
    factory, keys = node.context[0], checked_keys(node.context[1], dialect, in_text=False)
    path = None
    if factory is not None:
        path = factory.path if isinstance(factory, ImportName) else name_of(factory)
    if dialect == "native":
        return {"default_factory": path, "keys": keys}
    module, _, name = (path or "").partition(":")
    if not name or "." in name:
        raise ValueError("the torch dialect needs a factory that stands at the top of a module")
    return {"default_factory_module": module, "default_factory_name": name, "dict_context": keys}


def _encode_namedtuple(
    node: Node, kind: NamedTupleKind | UnresolvedTuple, dialect: Dialect, namespace: str
) -> tuple[str, Any]:
    if isinstance(kind, UnresolvedTuple):
        name, fields = kind.type, node.context
        is_registered = ":" not in name or (isinstance(node, WireNode) and node.dialect == "torch")
    else:
        is_registered = find_by_class(kind.type, kind.namespace) is not None
        name = _registered(kind, namespace)[0] if is_registered else name_of(kind.type)
        fields = kind.fields
    if dialect == "torch":
        if kind.is_structseq or not is_registered:
            raise ValueError("the torch dialect holds only namedtuples with a registered name")
        return NAMEDTUPLE, name
    if fields is None:
        raise ValueError("the native dialect needs its field names, which torch does not store")
    return STRUCTSEQ if kind.is_structseq else NAMEDTUPLE, {"fields": list(fields), "name": name}


def _registered(kind: Kind, namespace: str) -> tuple[str, Kind]:
    """The name under which loading finds an equal kind, and that kind."""
    registration = find_by_class(kind.type, kind.namespace)
    if (
        (registration is None or registration.kind != kind)
        and isinstance(kind, CustomKind)
        and kind.library
    ):
        raise ValueError(
            f"only {kind.library} has it registered; call register_from({kind.library!r}) first"
            if registration is None
            else f"{kind.library} flattens it in another way than the engine does"
        )
    if registration is None or registration.kind != kind:
        raise ValueError("its class was unregistered or defined again after the treespec was made")
    if registration.name is None:
        raise ValueError(
            f"{kind.type.__qualname__} has no stable name; register it with a serialized_type_name"
        )
    if find_by_name(registration.name, namespace) is not registration:
        raise ValueError(f"in {namespace!r} its name {registration.name!r} means another class")
    return registration.name, registration.kind


def _translate(node: WireNode, dialect: Dialect) -> Any:
    """The context of an unresolved custom node, for the dialect that it was not read from."""
    context = node.context
    if isinstance(node.kind, UnresolvedGraph):
        return graph_context(context, dialect)
    if dialect == "native":
        if node.in_text and any(reference.role == "enum" for reference in node.references):
            raise ValueError("the native dialect has no enum members in a custom context")
        check_json_data(context, "the native dialect is strict JSON")
        return context
    if isinstance(node.kind, UnresolvedRecord):
        if "meta" not in context:
            raise ValueError("the torch dialect has a form for dataclasses, and this is not one")
        return torch_record(context["fields"], context["meta"])
    return torch_text(context, "the torch dialect reserves that key")
