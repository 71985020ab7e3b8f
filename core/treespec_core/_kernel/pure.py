"""The kernel in Python. `c/` has the same functions, with the same results and errors.

Each loop keeps its own stack, so that depth costs no recursion, and handles leaves and the three
commonest containers without a call.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sized
from typing import Any

from treespec_core._kernel.walk import (
    UNWATCHED_DEPTH,
    DepthGuard,
    LeafPredicate,
    iterate_leaves,
    note_place,
    raise_resized,
)
from treespec_core._model.containers import DICT, LIST, SHORT, TUPLE
from treespec_core._model.nodes import LEAF, Node
from treespec_core._model.registry import KindTable, find_kind

_SHORT_LISTS, _SHORT_TUPLES = LIST.short_nodes, TUPLE.short_nodes
_ANY_TUPLE = Node(TUPLE, 0)


def flatten(
    tree: Any, is_leaf: LeafPredicate | None, kinds: KindTable, /
) -> tuple[list[Any], tuple[Node, ...]]:
    """The leaves of `tree`, and its nodes in preorder."""
    leaves: list[Any] = []
    nodes: list[Node] = []
    # For each open container: its remaining siblings, and what must keep its size.
    pending: list[tuple[Iterator[Any], Sized, int]] = []
    siblings: Iterator[Any] = iter((tree,))
    guard = None
    while True:
        for value in siblings:
            try:
                kind = kinds[type(value)]
            except KeyError:
                kind = find_kind(kinds, type(value))
            if (is_leaf is not None and is_leaf(value)) or kind is None:
                leaves.append(value)
                nodes.append(LEAF)
                continue
            if kind is DICT:
                children = value.copy()
                size = len(children)
                nodes.append(Node(kind, size, tuple(children)))
                pending.append((siblings, value, size))
                siblings = iter(children.values())
            elif (kind is LIST or kind is TUPLE) and (size := len(children := value[:])) < SHORT:
                nodes.append((_SHORT_LISTS if kind is LIST else _SHORT_TUPLES)[size])
                pending.append((siblings, value, size))
                siblings = iter(children)
            else:
                try:
                    node, children = kind.open(value)
                except Exception as error:
                    note_place(error, nodes)
                    raise
                nodes.append(node)
                pending.append(
                    (siblings, value, len(value)) if kind.can_resize else (siblings, (), 0)
                )
                siblings = iter(children)
            if len(pending) > UNWATCHED_DEPTH:
                guard = guard or DepthGuard(tree, is_leaf, kinds)
                guard.enter(value, len(pending))
            break
        else:
            if not pending:
                return leaves, tuple(nodes)
            siblings, container, size = pending.pop()
            if len(container) != size:
                raise_resized(container, size, tree, kinds)


def list_leaves(tree: Any, is_leaf: LeafPredicate | None, kinds: KindTable, /) -> list[Any]:
    """The leaves alone."""
    try:
        return list(iterate_leaves(tree, is_leaf, kinds))
    except RuntimeError as error:
        # A generator turns a callback's StopIteration into a RuntimeError, raised in this frame.
        is_raised_here = error.__traceback__ and error.__traceback__.tb_next is None
        if is_raised_here and isinstance(error.__cause__, StopIteration):
            raise error.__cause__ from None
        raise


def map_leaves(fn: Callable[[Any], Any], tree: Any, kinds: KindTable, /) -> Any:
    """Map in one pass and make no spec: copy each container, then overwrite its items."""
    results: Any = [tree]
    siblings: Iterator[tuple[Any, Any]] = enumerate(results)
    # For each open container: where its result belongs, and the node to close it with.
    pending: list[tuple[Iterator[tuple[Any, Any]], Any, Any, Node | None]] = []
    guard = None
    while True:
        for key, value in siblings:
            try:
                kind = kinds[type(value)]
            except KeyError:
                kind = find_kind(kinds, type(value))
            if kind is None:
                results[key] = fn(value)
                continue
            if kind is DICT:
                pending.append((siblings, results, key, None))
                results = value.copy()
                siblings = iter(results.items())
            else:
                if kind is LIST or kind is TUPLE:
                    node, children = None if kind is LIST else _ANY_TUPLE, value
                else:
                    node, children = kind.open(value)
                pending.append((siblings, results, key, node))
                results = [*children]
                siblings = enumerate(results)
            if len(pending) > UNWATCHED_DEPTH:
                guard = guard or DepthGuard(tree, None, kinds)
                guard.enter(value, len(pending))
            break
        else:
            if not pending:
                return results[0]
            done = results
            siblings, results, key, node = pending.pop()
            if node is None:
                results[key] = done
            else:
                results[key] = tuple(done) if node is _ANY_TUPLE else node.kind.close(node, done)


def rebuild(nodes: tuple[Node, ...], leaves: list[Any], /) -> Any:
    """The tree that `nodes` describe.

    Going backwards leaves each node's children on top of the stack, the first one uppermost.
    """
    leaves = leaves.copy()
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


def match(nodes: tuple[Node, ...], tree: Any, /) -> list[Any] | tuple[int, Any]:
    """The value of `tree` at each leaf; or a node's index and the value that does not fit it."""
    found: list[Any] = []
    pending = [tree]
    remaining = iter(nodes)
    for node in remaining:
        value = pending.pop()
        if node is LEAF:
            found.append(value)
            continue
        kind = node.kind
        if kind is DICT and type(value) is dict and tuple(value) == node.context:
            pending += reversed(value.values())
        elif (children := kind.match(node, value)) is not None:
            pending += reversed(tuple(children))
        else:
            return len(nodes) - len(list(remaining)) - 1, value
    return found


def call_each(fn: Callable[..., Any], columns: list[list[Any]], /) -> list[Any]:
    """Call `fn` with the first item of each column, then with the second, and so on."""
    # `map` would take a StopIteration from `fn` for the end of the columns.
    return [fn(*arguments) for arguments in zip(*columns, strict=True)]


def nodes_equal(nodes: tuple[Node, ...], others: tuple[Node, ...], /) -> bool:
    return len(nodes) == len(others) and nodes == others


def hash_nodes(nodes: tuple[Node, ...], /) -> int:
    """A number that is the same for equal nodes. It differs between the kernels."""
    kinds = [node.kind for node in nodes]
    return hash((*kinds, *[node.kind.hash_part(node) for node in nodes if node is not LEAF]))
