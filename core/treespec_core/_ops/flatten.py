"""Takes trees apart and puts them together.

The loops here and in `_map` are the hot paths. They keep a stack of iterators, so that depth
costs no recursion, and handle leaves and the three commonest containers without a call.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from treespec_core._kernel.walk import UNWATCHED_DEPTH, DepthGuard, LeafPredicate
from treespec_core._model.containers import DICT, LIST, SHORT, TUPLE
from treespec_core._model.keys import describe_place
from treespec_core._model.nodes import LEAF, Node
from treespec_core._model.preorder import next_path
from treespec_core._model.registry import KindTable, find_kind, kind_table
from treespec_core._structure.spec import TreeSpec, nodes_of

_SHORT_LISTS, _SHORT_TUPLES = LIST.short_nodes, TUPLE.short_nodes


def tree_flatten(
    tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> tuple[list[Any], TreeSpec]:
    """The leaves of `tree`, depth first and left to right, and its shape.

    >>> pytree.tree_flatten({"ids": [7, 8], "mask": None})
    ([7, 8, None], TreeSpec({'ids': [*, *], 'mask': *}))

    Args:
        tree: Any value. What the registry does not know is a leaf.
        is_leaf: Makes a leaf of each value that it is true for, container or not.
        none_is_leaf: With `False`, `None` is a node without children and gives no leaf.
        namespace: Whose registrations count, beside the global ones.

    Raises:
        ValueError: The tree has a cycle, or is deeper than 1,000 levels.
    """
    kinds = kind_table(namespace, none_is_leaf)
    leaves: list[Any] = []
    nodes: list[Node] = []
    pending: list[Iterator[Any]] = []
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
            pending.append(siblings)
            if kind is DICT:
                nodes.append(Node(kind, len(value), tuple(value)))
                siblings = iter(value.values())
            elif (kind is LIST or kind is TUPLE) and len(value) < SHORT:
                nodes.append((_SHORT_LISTS if kind is LIST else _SHORT_TUPLES)[len(value)])
                siblings = iter(value)
            else:
                try:
                    node, children = kind.open(value)
                except Exception as error:
                    error.add_note(f"while flattening {describe_place(next_path(nodes))}")
                    raise
                nodes.append(node)
                siblings = iter(children)
            if len(pending) > UNWATCHED_DEPTH:
                guard = guard or DepthGuard(tree, is_leaf, kinds)
                guard.enter(value, len(pending))
            break
        else:
            if not pending:
                return leaves, TreeSpec(tuple(nodes), len(leaves), bool(none_is_leaf))
            siblings = pending.pop()


def tree_unflatten(treespec: TreeSpec, leaves: Iterable[Any]) -> Any:
    """The tree that has the shape `treespec` and holds `leaves`.

    >>> pytree.tree_unflatten(pytree.tree_structure({"size": (0, 0)}), [640, 480])
    {'size': (640, 480)}

    Raises:
        TypeError: `treespec` is not a `TreeSpec`.
        ValueError: The number of leaves is wrong, or the spec was loaded without resolving.
    """
    if type(treespec) is not TreeSpec:
        nodes_of(treespec)
    return treespec.unflatten(leaves)


def tree_structure(
    tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> TreeSpec:
    """The shape of `tree`.

    >>> pytree.tree_structure((1, {"lr": 0.1}))
    TreeSpec((*, {'lr': *}))
    """
    return tree_flatten(tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace)[1]


def tree_leaves(
    tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> list[Any]:
    """The leaves of `tree`, in the order of `tree_flatten`.

    >>> pytree.tree_leaves({"betas": (0.9, 0.99), "lr": 0.1})
    [0.9, 0.99, 0.1]
    """
    return list(_iterate(tree, is_leaf, kind_table(namespace, none_is_leaf)))


def tree_iter(
    tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> Iterator[Any]:
    """The leaves of `tree`, one at a time. A container is opened only when it is reached.

    >>> next(pytree.tree_iter([["first"], ["second"]]))
    'first'
    """
    return _iterate(tree, is_leaf, kind_table(namespace, none_is_leaf))


def _iterate(tree: Any, is_leaf: LeafPredicate | None, kinds: KindTable) -> Iterator[Any]:
    pending: list[Iterator[Any]] = []
    siblings: Iterator[Any] = iter((tree,))
    guard = None
    while True:
        for value in siblings:
            try:
                kind = kinds[type(value)]
            except KeyError:
                kind = find_kind(kinds, type(value))
            if (is_leaf is not None and is_leaf(value)) or kind is None:
                yield value
                continue
            pending.append(siblings)
            if kind is DICT:
                siblings = iter(value.values())
            else:
                siblings = iter(value if kind is LIST or kind is TUPLE else kind.children(value))
            if len(pending) > UNWATCHED_DEPTH:
                guard = guard or DepthGuard(tree, is_leaf, kinds)
                guard.enter(value, len(pending))
            break
        else:
            if not pending:
                return
            siblings = pending.pop()


def tree_is_leaf(
    tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> bool:
    """Whether `tree` is a leaf rather than a node.

    >>> pytree.tree_is_leaf("text"), pytree.tree_is_leaf([])
    (True, False)
    """
    return all_leaves((tree,), is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace)


def all_leaves(
    iterable: Iterable[Any],
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> bool:
    """Whether each item of `iterable` is a leaf.

    >>> pytree.all_leaves([0.1, "adam"]), pytree.all_leaves([0.1, (0.9, 0.99)])
    (True, False)
    """
    kinds = kind_table(namespace, none_is_leaf)
    return all(
        (is_leaf is not None and is_leaf(value)) or find_kind(kinds, type(value)) is None
        for value in iterable
    )
