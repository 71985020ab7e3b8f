"""Runs over a preorder sequence of nodes to build something: a tree, or the leaves' paths."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from treespec_core._model.containers import DICT, LIST, TUPLE
from treespec_core._model.nodes import LEAF, Node


def rebuild(nodes: Sequence[Node], leaves: list[Any]) -> Any:
    """The tree that `nodes` describe. It uses `leaves` up.

    Going backwards leaves each node's children on top of the stack, the first one uppermost.
    """
    built: list[Any] = []
    for node in reversed(nodes):
        if node is LEAF:
            built.append(leaves.pop())
            continue
        kind = node.kind
        if kind is DICT and node.detail is None:
            mapping = {}
            for key in node.context:
                mapping[key] = built.pop()
            built.append(mapping)
            continue
        arity = node.arity
        if arity == 2:
            children = [built.pop(), built.pop()]
        elif arity:
            children = built[: -arity - 1 : -1]
            del built[-arity:]
        else:
            children = []
        if kind is LIST:
            built.append(children)
        else:
            built.append(tuple(children) if kind is TUPLE else kind.close(node, children))
    return built[0]
