"""The plain walk over a live tree, and the guard that stops every walk at a cycle or too deep."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from treespec_core._model.keys import describe_place
from treespec_core._model.nodes import LEAF, MAX_DEPTH, Node
from treespec_core._model.preorder import next_path
from treespec_core._model.registry import KindTable, find_kind

LeafPredicate: TypeAlias = Callable[[Any], bool]

UNWATCHED_DEPTH = 32
"""Walks look for cycles only below this depth, which costs ordinary trees nothing."""


def walk(tree: Any, is_leaf: LeafPredicate | None, kinds: KindTable) -> Iterator[tuple[Node, Any]]:
    """Each node of `tree` in preorder, with its value."""
    nodes: list[Node] = []
    ancestors: dict[int, tuple[int, Any]] = {}  # By id: the depth, and the value to keep it alive.
    pending: list[Iterator[Any]] = [iter((tree,))]
    while pending:
        for value in pending[-1]:
            kind = find_kind(kinds, type(value))
            if (is_leaf is not None and is_leaf(value)) or kind is None:
                nodes.append(LEAF)
                yield LEAF, value
                continue
            if id(value) in ancestors:
                path = next_path(nodes)
                raise ValueError(
                    f"the tree has a cycle: the {kind.label} at {describe_place(path)} is the one "
                    f"at {describe_place(path[: ancestors[id(value)][0]])}"
                )
            if len(pending) > MAX_DEPTH:
                place = describe_place(next_path(nodes))
                raise ValueError(f"the tree is deeper than {MAX_DEPTH} levels at {place}")
            node, children = kind.open(value)
            nodes.append(node)
            yield node, value
            ancestors[id(value)] = (len(ancestors), value)
            pending.append(iter(children))
            break
        else:
            pending.pop()
            if ancestors:
                ancestors.popitem()


class DepthGuard:
    """Watches the deep part of a fast walk. On trouble `walk` goes again, to name the place."""

    __slots__ = ("ancestors", "arguments")

    def __init__(self, tree: Any, is_leaf: LeafPredicate | None, kinds: KindTable) -> None:
        self.arguments = (tree, is_leaf, kinds)
        self.ancestors: dict[int, Any] = {}

    def enter(self, value: Any, depth: int) -> None:
        """Note a container that is the `depth`th on its path, past `UNWATCHED_DEPTH`."""
        while len(self.ancestors) >= depth - UNWATCHED_DEPTH:
            self.ancestors.popitem()
        if id(value) in self.ancestors or depth > MAX_DEPTH:
            for _ in walk(*self.arguments):
                pass
            # The tree changed under the first walk, or a flatten function answers differently.
            raise ValueError(f"the tree has a cycle, or is deeper than {MAX_DEPTH} levels")
        self.ancestors[id(value)] = value
