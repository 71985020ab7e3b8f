"""Takes trees apart and puts them together."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from treespec_core._keys import describe_place
from treespec_core._nodes import LEAF, MAX_DEPTH, Node, next_path
from treespec_core._registry import kind_table
from treespec_core._spec import TreeSpec, nodes_of

LeafPredicate: TypeAlias = Callable[[Any], bool]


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
    """
    kinds = kind_table(namespace, none_is_leaf)
    leaves: list[Any] = []
    nodes: list[Node] = []
    pending: list[Iterator[Any]] = [iter((tree,))]
    while pending:
        for value in pending[-1]:
            kind = kinds[type(value)]
            if (is_leaf is not None and is_leaf(value)) or kind is None:
                leaves.append(value)
                nodes.append(LEAF)
                continue
            if len(pending) > MAX_DEPTH:
                place = describe_place(next_path(nodes))
                raise ValueError(f"the tree is deeper than {MAX_DEPTH} levels at {place}")
            node, children = kind.open(value)
            nodes.append(node)
            pending.append(iter(children))
            break
        else:
            pending.pop()
    return leaves, TreeSpec(tuple(nodes), len(leaves), none_is_leaf)


def tree_structure(
    tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> TreeSpec:
    """The shape of `tree`. The options are those of `tree_flatten`.

    >>> pytree.tree_structure((1, {"lr": 0.1}))
    TreeSpec((*, {'lr': *}))
    """
    return tree_flatten(tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace)[1]


def tree_unflatten(treespec: TreeSpec, leaves: Iterable[Any]) -> Any:
    """The tree that has the shape `treespec` and holds `leaves`.

    >>> pytree.tree_unflatten(pytree.tree_structure({"size": (0, 0)}), [640, 480])
    {'size': (640, 480)}

    Raises:
        TypeError: `treespec` is not a `TreeSpec`.
        ValueError: The number of leaves is wrong, or the spec was loaded without resolving.
    """
    nodes_of(treespec)
    return treespec.unflatten(leaves)
