"""Runs over a preorder sequence of nodes to build something: a tree, or the leaves' paths."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from treespec_core._containers import DICT, LIST, TUPLE
from treespec_core._keys import KeyEntry
from treespec_core._nodes import LEAF, Node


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


def fold(
    nodes: Iterable[Node], on_leaf: Callable[[], Any], on_node: Callable[[Node, list[Any]], Any]
) -> Any:
    """Combine results from the leaves up, calling in left-to-right postorder."""
    unfinished: list[tuple[Node, list[Any]]] = []
    result = None
    for node in nodes:
        if node.arity:
            unfinished.append((node, []))
            continue
        result = on_leaf() if node is LEAF else on_node(node, [])
        while unfinished:
            parent, children = unfinished[-1]
            children.append(result)
            if len(children) < parent.arity:
                break
            result = on_node(*unfinished.pop())
    return result


def paths_of(
    nodes: Iterable[Node], steps: Callable[[Node], Sequence[Any]]
) -> Iterator[tuple[Node, tuple[Any, ...]]]:
    """Each node with its path. `steps` gives the step to each child of a node."""
    pending: list[tuple[Any, ...]] = [()]
    for node in nodes:
        path = pending.pop()
        yield node, path
        if node.arity:
            pending += [(*path, step) for step in reversed(steps(node))]


def leaf_paths(nodes: Iterable[Node], steps: Callable[[Node], Sequence[Any]]) -> list[Any]:
    return [path for node, path in paths_of(nodes, steps) if node is LEAF]


def key_steps(node: Node) -> list[KeyEntry]:
    key = node.kind.key
    return [key(node, position) for position in range(node.arity)]


def raw_steps(node: Node) -> Sequence[Any]:
    return node.kind.entries(node)
