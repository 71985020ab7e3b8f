"""A class that is one node through the codec: its arrays are the children, the rest the context."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from treespec_core._base.dialects import Dialect
from treespec_core._base.layout import Doc
from treespec_core._codec.classes import class_path
from treespec_core._codec.decoder import decode
from treespec_core._codec.encoder import Encoder
from treespec_core._model.keys import KeyEntry, KeyPath, MappingKey, key_get, keystr
from treespec_core._model.nodes import Node
from treespec_core._model.registry import NodeRegistryEntry
from treespec_core._registering.custom import CustomKind
from treespec_core._stored import tagged
from treespec_core._stored.contexts import graph_context
from treespec_core._stored.records import Findings, WireNode
from treespec_core._stored.unresolved import UnresolvedGraph


def graph_kind(cls: type, serialized_type_name: str | None, namespace: str) -> GraphKind:
    flatten, unflatten = partial(_flatten, cls), partial(_unflatten, cls)
    return GraphKind(
        NodeRegistryEntry(cls, flatten, unflatten, serialized_type_name, namespace=namespace)
    )


def _flatten(cls: type, value: Any) -> tuple[list[Any], Any]:
    encoder = Encoder({class_path(cls): cls})
    return encoder.leaves, encoder.encode(value)


def _unflatten(cls: type, children: Sequence[Any], context: Any) -> Any:
    return decode(context, children, {class_path(cls): cls})


class _InnerKey(KeyEntry):
    """The step to one array of an object graph. Its entry is the child's position."""

    __slots__ = ("path",)
    path: KeyPath

    def __init__(self, position: int, path: KeyPath) -> None:
        super().__init__(position)
        object.__setattr__(self, "path", path)

    def get(self, obj: Any) -> Any:
        try:
            return key_get(obj, tuple(map(_live_key, self.path)))
        except TypeError:  # The path leads into a set, which has no items by position.
            return _flatten(type(obj), obj)[0][self.entry]

    def __str__(self) -> str:
        return keystr(self.path)

    def __repr__(self) -> str:
        return f"<key {self}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _InnerKey, (self.entry, self.path)


def _live_key(key: KeyEntry) -> KeyEntry:
    if isinstance(key.entry, tagged.CompoundKey):
        return MappingKey(decode(key.entry.value, (), {}))
    return key


class GraphKind(CustomKind):
    """`detail` is a list, which gets the path to each child when that is first asked for."""

    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        children, context, _ = self._flatten(value)
        return Node(self, len(children), context, []), children

    def places(self, node: Node) -> Sequence[KeyPath]:
        paths: list[KeyPath] = node.detail
        if len(paths) < node.arity:
            paths[:] = tagged.inspect(node.context, node.arity, Findings())
        return paths

    def names(self, node: Node) -> Sequence[Any] | None:
        return None

    def key(self, node: Node, position: int) -> KeyEntry:
        return _InnerKey(position, self.places(node)[position])

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        return tagged.draw(node.context, children)

    def dump_context(self, node: Node, dialect: Dialect) -> Any:
        return graph_context(node.context, dialect)

    def load_node(self, stored: WireNode) -> Node:
        for problem in stored.problems:
            raise ValueError(problem.message)
        if not isinstance(stored.kind, UnresolvedGraph):
            raise ValueError("it is registered as an object graph, but its context is not tagged")
        return Node(self, stored.arity, stored.context, stored.detail)
