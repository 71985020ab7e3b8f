"""Copies leaves over the subtrees that another tree has in their place."""

from __future__ import annotations

from typing import Any

from treespec_core._kernel.active import kernel
from treespec_core._kernel.walk import LeafPredicate
from treespec_core._ops.flatten import tree_flatten, tree_structure
from treespec_core._structure.prefix import flatten_up_to, merge
from treespec_core._structure.spec import TreeSpec, extents_of, nodes_of


def tree_broadcast_prefix(
    prefix_tree: Any,
    full_tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> Any:
    """`prefix_tree`, with each leaf copied over the subtree that `full_tree` has there.

    >>> pytree.tree_broadcast_prefix({"body": 0.1, "head": 0.5}, {"body": ["w", "b"], "head": "w"})
    {'body': [0.1, 0.1], 'head': 0.5}

    Raises:
        StructureError: `prefix_tree` is not a prefix of `full_tree`.
    """
    spec, covered = _cover(
        prefix_tree, full_tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace
    )
    return spec.unflatten([below.unflatten([leaf] * below.num_leaves) for leaf, below in covered])


def broadcast_prefix(
    prefix_tree: Any,
    full_tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> list[Any]:
    """The leaves of `tree_broadcast_prefix`, in the order of `prefix_tree`.

    >>> pytree.broadcast_prefix((True, False), (["w", "b"], "scale"))
    [True, True, False]
    """
    _, covered = _cover(
        prefix_tree, full_tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace
    )
    return [leaf for leaf, below in covered for _ in range(below.num_leaves)]


def _cover(
    prefix_tree: Any, full_tree: Any, **options: Any
) -> tuple[TreeSpec, list[tuple[Any, TreeSpec]]]:
    """The spec of the prefix, and each of its leaves with the shape that it covers."""
    leaves, spec = tree_flatten(prefix_tree, **options)
    subtrees = flatten_up_to(nodes_of(spec), full_tree, spec.none_is_leaf, options["namespace"])
    try:
        shapes = [tree_structure(subtree, **options) for subtree in subtrees]
    except ValueError:
        # A cycle's path should start at the root of the full tree, not at a subtree.
        tree_structure(full_tree, **options)
        raise
    return spec, list(zip(leaves, shapes, strict=True))


def tree_broadcast_common(
    tree: Any,
    other_tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> tuple[Any, Any]:
    """Both trees, with each leaf copied over the subtree that the other has there.

    Each keeps its own dict types and key order.

    >>> pytree.tree_broadcast_common({"x": 0, "y": [1, 2]}, {"x": [3, 4], "y": 5})
    ({'x': [0, 0], 'y': [1, 2]}, {'x': [3, 4], 'y': [5, 5]})

    Raises:
        StructureError: The trees have different nodes at one place.
    """
    options: dict[str, Any] = {"is_leaf": is_leaf, "none_is_leaf": none_is_leaf}
    first = tree_flatten(tree, namespace=namespace, **options)
    second = tree_flatten(other_tree, namespace=namespace, **options)
    return _broadcast_to(*first, second[1]), _broadcast_to(*second, first[1])


def _broadcast_to(leaves: list[Any], spec: TreeSpec, other: TreeSpec) -> Any:
    merged = merge(extents_of(spec), extents_of(other))
    return kernel.rebuild(merged.nodes, [leaves[source] for source in merged.sources])


def broadcast_common(
    tree: Any,
    other_tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> tuple[list[Any], list[Any]]:
    """The leaves of `tree_broadcast_common`: two lists that correspond item by item.

    >>> pytree.broadcast_common({"x": 0, "y": [1, 2]}, {"y": 5, "x": [3, 4]})
    ([0, 0, 1, 2], [3, 4, 5, 5])
    """
    options: dict[str, Any] = {"is_leaf": is_leaf, "none_is_leaf": none_is_leaf}
    leaves, spec = tree_flatten(tree, namespace=namespace, **options)
    others, other_spec = tree_flatten(other_tree, namespace=namespace, **options)
    merged = merge(extents_of(spec), extents_of(other_spec))
    return [leaves[n] for n in merged.sources], [others[n] for n in merged.other_sources]
