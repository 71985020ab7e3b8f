"""Turns the nodes of another library's spec into the engine's."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NoReturn

from treespec_core._base.deep import pack, unpack
from treespec_core._interop.library import ForeignNode, Library
from treespec_core._model.containers import BUILT_IN, MappingKind
from treespec_core._model.namedtuples import named_tuple_kind
from treespec_core._model.nodes import LEAF, Kind, Node
from treespec_core._model.registry import KindTable, find_kind, kind_table
from treespec_core._registering.attribute_kinds import DataclassKind
from treespec_core._registering.custom import CustomKind
from treespec_core._stored.decoding import decode_node
from treespec_core._stored.records import Options
from treespec_core._stored.torch_fields import read_torch_fields
from treespec_core._stored.unresolved import TORCH_KINDS
from treespec_core._structure.spec import TreeSpec


class _RivalKind(CustomKind):
    """A library's registration of a class that the engine flattens in another way.

    As a class of its own, it equals no registered kind, and so it is never dumped as one.
    """

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            f"cannot pickle the treespec: {self.library} flattens {self.label} in another way "
            "than the engine does"
        )


def convert(library: Library, spec: Any, namespace: str) -> TreeSpec:
    none_is_leaf, namespace = library.options(spec, namespace)
    kinds = kind_table(namespace, none_is_leaf)
    nodes: list[Node] = []
    pending = [spec]
    while pending:
        root = library.root(pending.pop())
        if root is None:
            nodes.append(LEAF)
            continue
        if root.is_custom:
            nodes.append(_custom_node(library, root, kinds, namespace))
        else:
            nodes.append(_built_in_node(root, kinds))
        pending += reversed(root.children)
    return TreeSpec(tuple(nodes), spec.num_leaves, none_is_leaf)


def _built_in_node(root: ForeignNode, kinds: KindTable) -> Node:
    if root.type in BUILT_IN:
        return Node(BUILT_IN[root.type], len(root.children), root.context, root.detail)
    kind = find_kind(kinds, root.type)  # A registered namedtuple's kind has its namespace.
    if kind is None or kind.is_custom:
        kind = named_tuple_kind(root.type)
    if kind is None:
        raise TypeError(f"the engine has no node for {root.type.__qualname__}")
    return Node(kind, len(root.children))


def _custom_node(library: Library, root: ForeignNode, kinds: KindTable, namespace: str) -> Node:
    arity, context = len(root.children), unpack(pack(root.context))
    theirs, entry = library.registration(root.type, namespace)
    own = find_kind(kinds, root.type)
    if own is None:
        for built_in in TORCH_KINDS:  # As `treespec_loads` reads them.
            if library.name == "torch" and built_in.type == entry.serialized_type_name:
                return Node(
                    built_in, arity, tuple(context) if isinstance(built_in, MappingKind) else None
                )
    elif getattr(own, "library", "") == library.name:
        theirs = own
    elif (node := _in_own_form(library, own, theirs, root)) is not None:
        return node
    else:
        theirs = _RivalKind(entry, library.name)
    named = _reopen(theirs, theirs, root)
    return Node(theirs, arity, context, None if named is None else named.detail)


def _in_own_form(library: Library, own: Kind, theirs: Kind, root: ForeignNode) -> Node | None:
    """The node as the engine's own registration has it, if that has the same children."""
    fields = read_torch_fields(root.context) if library.name == "torch" else None
    if fields is not None and isinstance(own, DataclassKind):
        # torch leaves out fields that are None, which only a loaded node can do too.
        with suppress(ValueError):
            stored = decode_node(own.label, fields.text(), len(root.children), Options("torch"))
            return own.load_node(stored)
    return _reopen(own, theirs, root)


def _reopen(opener: Kind, builder: Kind, root: ForeignNode) -> Node | None:
    """Build a value with placeholders, and open it. `None` unless those come back, in order."""
    placeholders = [object() for _ in root.children]
    with suppress(Exception):  # A class may check its fields in any way.
        value = builder.close(Node(builder, len(placeholders), root.context), [*placeholders])
        node, children = opener.open(value)
        if type(value) is root.type and [*map(id, children)] == [*map(id, placeholders)]:
            return node
    return None
