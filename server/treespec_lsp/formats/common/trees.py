"""Builds a tree from the engine's nodes, for the sources that hold no serialized spec."""

from collections.abc import Sequence
from typing import Any

from treespec_core import GetAttrKey, MappingKey, SequenceKey, TreeSpec
from treespec_core._internal import LEAF, Doc, KeyEntry, Node, UnresolvedKind, draw_call


class KeyedKind(UnresolvedKind):
    """A class that is known by name only. The context is its keys, and its static data."""

    def __init__(self, name: str, has_attributes: bool = False) -> None:
        super().__init__(name)
        self._step = GetAttrKey if has_attributes else MappingKey

    def entries(self, node: Node) -> Sequence[Any]:
        keys: Sequence[Any] = node.context[0]
        return keys

    def key(self, node: Node, position: int) -> KeyEntry:
        key = node.context[0][position]
        return (
            SequenceKey(key) if self._step is GetAttrKey and type(key) is int else self._step(key)
        )

    def names(self, node: Node) -> Sequence[Any]:
        return self.entries(node)

    def settings(self, node: Node) -> Any:
        return node.context[1]

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        return draw_call(self.label, self.entries(node), children)


def tree_of(nodes: Sequence[Node], *, none_is_leaf: bool) -> TreeSpec:
    """The tree that has these nodes in preorder."""
    return TreeSpec(tuple(nodes), sum(node is LEAF for node in nodes), none_is_leaf)
