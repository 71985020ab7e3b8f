"""Turns a tree of trees inside out."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from treespec_core._kernel.walk import LeafPredicate
from treespec_core._ops.flatten import tree_flatten, tree_structure
from treespec_core._ops.map import call_across
from treespec_core._structure.difference import StructureError
from treespec_core._structure.prefix import flatten_up_to, merge
from treespec_core._structure.queries import treespec_keypaths
from treespec_core._structure.spec import TreeSpec, check_compatible, extents_of, nodes_of


def tree_transpose(
    outer_treespec: TreeSpec,
    inner_treespec: TreeSpec,
    tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
) -> Any:
    """Turn an outer tree of inner trees into an inner tree of outer trees.

    Where `tree` has that nesting, dict values pair by key. Any other tree with the right number
    of leaves is taken in flat order.

    >>> rows = [{"x": 1, "y": 2}, {"y": 4, "x": 3}]
    >>> outer, inner = pytree.tree_structure([0, 0]), pytree.tree_structure(rows[0])
    >>> pytree.tree_transpose(outer, inner, rows)
    {'x': [1, 3], 'y': [2, 4]}

    Raises:
        ValueError: The specs disagree on `none_is_leaf` or the namespace, one has no leaves, or
            `tree` has the wrong number of leaves.
    """
    namespace = check_compatible([outer_treespec, inner_treespec])
    height, width = outer_treespec.num_leaves, inner_treespec.num_leaves
    if not height or not width:
        raise ValueError(
            f"cannot transpose: the {'inner' if height else 'outer'} spec has no leaves"
        )
    none_is_leaf = outer_treespec.none_is_leaf
    leaves, spec = tree_flatten(
        tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace
    )
    if len(leaves) != height * width:
        raise ValueError(
            f"cannot transpose: expected {height} x {width} = {height * width} leaves, "
            f"found {len(leaves)}"
        )
    nested = outer_treespec.compose(inner_treespec)
    if nested != spec:
        with suppress(StructureError):
            merged = merge(extents_of(nested), extents_of(spec))
            in_order = list(range(len(leaves)))
            if merged.sources == in_order == sorted(merged.other_sources):
                leaves = [leaves[source] for source in merged.other_sources]
    columns = [outer_treespec.unflatten(leaves[column::width]) for column in range(width)]
    return inner_treespec.unflatten(columns)


def tree_transpose_map(
    fn: Callable[..., Any],
    tree: Any,
    *rests: Any,
    inner_treespec: TreeSpec | None = None,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> Any:
    """Map, then transpose: a tree shaped like a result, holding trees shaped like `tree`.

    The first result gives the shape of all, unless `inner_treespec` does.

    >>> pytree.tree_transpose_map(lambda n: divmod(n, 60), {"start": 75, "stop": 130})
    ({'start': 1, 'stop': 2}, {'start': 15, 'stop': 10})

    Raises:
        ValueError: `tree` or the inner shape has no leaves.
        StructureError: A result, or one of `rests`, does not fit.
    """
    leaves, spec = tree_flatten(
        tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace
    )
    if not leaves:
        raise ValueError("cannot transpose: the tree has no leaves")
    results = call_across(fn, [leaves], spec, rests, namespace)
    inner = inner_treespec
    if inner is None:
        inner = tree_structure(
            results[0], is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace
        )
    nodes = nodes_of(inner)
    if not inner.num_leaves:
        raise ValueError("cannot transpose: the inner spec has no leaves")
    rows: list[list[Any]] = []
    try:
        for result in results:
            rows.append(flatten_up_to(nodes, result, inner.none_is_leaf, namespace))
    except StructureError as error:
        path = treespec_keypaths(spec)[len(rows)] + error.path
        raise StructureError(error.difference._replace(path=path), "the results differ") from None
    return inner.unflatten([spec.unflatten(column) for column in zip(*rows, strict=True)])
