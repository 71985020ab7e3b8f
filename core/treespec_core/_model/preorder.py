"""Passes over the nodes of a spec: a fold from the leaves up, and the path to each node."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from treespec_core._model.keys import KeyEntry, KeyPath
from treespec_core._model.nodes import LEAF, Node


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


def next_path(nodes: Sequence[Node]) -> KeyPath:
    """The path of the node that would follow an unfinished preorder sequence."""
    unfinished: list[tuple[Node, int]] = []
    for node in nodes:
        unfinished.append((node, 0))
        while unfinished and unfinished[-1][1] == unfinished[-1][0].arity:
            unfinished.pop()
            if unfinished:
                parent, done = unfinished[-1]
                unfinished[-1] = (parent, done + 1)
    return tuple(node.kind.key(node, done) for node, done in unfinished)
