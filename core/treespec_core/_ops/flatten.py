"""Takes trees apart and puts them together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from treespec_core._kernel.active import kernel
from treespec_core._kernel.walk import LeafPredicate, iterate_leaves
from treespec_core._model.registry import find_kind, kind_table
from treespec_core._structure.spec import TreeSpec, make_spec, nodes_of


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
        RuntimeError: A container changed size during the call, such as in `is_leaf`.
    """
    leaves, nodes = kernel.flatten(tree, is_leaf, kind_table(namespace, none_is_leaf))
    return leaves, make_spec(nodes, len(leaves), bool(none_is_leaf))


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
    elif type(leaves) is list and len(leaves) == treespec._num_leaves:
        return kernel.rebuild(treespec._nodes, leaves)  # On a small tree, one call less shows.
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
    return kernel.list_leaves(tree, is_leaf, kind_table(namespace, none_is_leaf))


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
    return iterate_leaves(tree, is_leaf, kind_table(namespace, none_is_leaf))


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
