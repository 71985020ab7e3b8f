"""Flattens trees together with the way to each leaf."""

from __future__ import annotations

from typing import Any

from treespec_core._kernel.walk import LeafPredicate
from treespec_core._model.keys import KeyPath, PyTreeAccessor
from treespec_core._ops.flatten import tree_flatten, tree_structure
from treespec_core._structure.queries import treespec_keypaths
from treespec_core._structure.spec import TreeSpec


def tree_flatten_with_path(
    tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> tuple[list[tuple[KeyPath, Any]], TreeSpec]:
    """Each leaf as `(key path, leaf)`, and the shape of `tree`.

    >>> pytree.tree_flatten_with_path({"sizes": [8]})
    ([((MappingKey('sizes'), SequenceKey(0)), 8)], TreeSpec({'sizes': [*]}))
    """
    leaves, spec = tree_flatten(
        tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace
    )
    return list(zip(treespec_keypaths(spec), leaves, strict=True)), spec


def tree_leaves_with_path(
    tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> list[tuple[KeyPath, Any]]:
    """Each leaf as `(key path, leaf)`.

    >>> {pytree.keystr(path): x for path, x in pytree.tree_leaves_with_path({"sizes": [8, 16]})}
    {"['sizes'][0]": 8, "['sizes'][1]": 16}
    """
    return tree_flatten_with_path(
        tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace
    )[0]


def tree_paths(
    tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> list[tuple[Any, ...]]:
    """The raw entries on the way to each leaf: indices, keys and dataclass field names.

    A namedtuple's entries are positions.

    >>> pytree.tree_paths({"sizes": [8, 16], "lr": 0.1})
    [('sizes', 0), ('sizes', 1), ('lr',)]
    """
    return tree_structure(
        tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace
    ).paths()


def tree_accessors(
    tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> list[PyTreeAccessor]:
    """An accessor for each leaf.

    >>> pytree.tree_accessors({"sizes": [8], "lr": 0.1})
    [PyTreeAccessor(*['sizes'][0]), PyTreeAccessor(*['lr'])]
    """
    return tree_structure(
        tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace
    ).accessors()


def tree_flatten_with_accessor(
    tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> tuple[list[PyTreeAccessor], list[Any], TreeSpec]:
    """The accessors, the leaves and the shape of `tree`.

    >>> pytree.tree_flatten_with_accessor({"lr": 0.1})
    ([PyTreeAccessor(*['lr'])], [0.1], TreeSpec({'lr': *}))
    """
    leaves, spec = tree_flatten(
        tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace
    )
    return spec.accessors(), leaves, spec
