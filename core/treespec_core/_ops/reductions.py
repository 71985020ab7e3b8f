"""Reduces the leaves of a tree to one value."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

from treespec_core._kernel.walk import LeafPredicate
from treespec_core._ops.flatten import tree_iter, tree_leaves
from treespec_core._ops.map import Selector, as_predicate


class _Missing:
    def __repr__(self) -> str:
        return "<missing>"


_MISSING: Any = _Missing()


def tree_reduce(
    fn: Callable[[Any, Any], Any],
    tree: Any,
    initial: Any = _MISSING,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> Any:
    """Combine the leaves from left to right, as `functools.reduce` does.

    >>> pytree.tree_reduce(lambda product, size: product * size, {"h": 2, "rest": (3, 4)})
    24

    Raises:
        TypeError: The tree has no leaves, and there is no `initial`.
    """
    leaves = tree_leaves(tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace)
    if initial is not _MISSING:
        return reduce(fn, leaves, initial)
    if not leaves:
        raise TypeError("cannot reduce an empty tree with no initial value")
    return reduce(fn, leaves)


def tree_sum(
    tree: Any,
    start: Any = 0,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> Any:
    """`start` plus every leaf, from left to right. Strings and bytes are joined.

    >>> pytree.tree_sum({"train": 80, "held_out": (15, 5)}), pytree.tree_sum(["a", ["b"]], ">")
    (100, '>ab')
    """
    leaves = tree_leaves(tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace)
    if isinstance(start, str | bytes | bytearray):
        text: Any = start
        return text + text[:0].join(leaves)
    # `sum` adds floats differently from Python 3.12 on.
    return reduce(add, leaves, start)


def tree_max(
    tree: Any,
    *,
    default: Any = _MISSING,
    key: Callable[[Any], Any] | None = None,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> Any:
    """The largest leaf, by `key` if it is given; `default` if there is none.

    >>> pytree.tree_max({"a": [4, -9], "b": 2}, key=abs)
    -9

    Raises:
        ValueError: The tree has no leaves, and there is no `default`.
    """
    leaves = tree_leaves(tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace)
    return _choose(max, leaves, default, key)


def tree_min(
    tree: Any,
    *,
    default: Any = _MISSING,
    key: Callable[[Any], Any] | None = None,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> Any:
    """The smallest leaf, by `key` if it is given; `default` if there is none.

    >>> pytree.tree_min({"a": [4, -9], "b": 2}, key=abs)
    2

    Raises:
        ValueError: The tree has no leaves, and there is no `default`.
    """
    leaves = tree_leaves(tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace)
    return _choose(min, leaves, default, key)


def _choose(choose: Callable[..., Any], leaves: list[Any], default: Any, key: Any) -> Any:
    if leaves:
        return choose(leaves, key=key)
    if default is _MISSING:
        raise ValueError(f"cannot take the {choose.__name__} of an empty tree with no default")
    return default


def tree_all(
    pred_or_tree: Any,
    tree: Any = _MISSING,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> bool:
    """Whether every leaf is true, or, as `tree_all(pred, tree)`, satisfies `pred`.

    It stops at the first leaf that settles the answer. A tree without leaves gives `True`.

    >>> pytree.tree_all([1, [0]]), pytree.tree_all(lambda x: x < 2, [1, [0]])
    (False, True)
    """
    pred, tree = (bool, pred_or_tree) if tree is _MISSING else (pred_or_tree, tree)
    leaves = tree_iter(tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace)
    return all(pred(leaf) for leaf in leaves)


def tree_all_only(
    type_or_types_or_pred: Selector,
    pred: Callable[[Any], bool],
    tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> bool:
    """Like `tree_all`, among the leaves that have the given types or satisfy a predicate.

    >>> pytree.tree_all_only(float, lambda x: x < 1, {"name": "adam", "lr": 0.1})
    True
    """
    selects = as_predicate(type_or_types_or_pred)
    leaves = tree_iter(tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace)
    return all(pred(leaf) for leaf in leaves if selects(leaf))


def tree_any(
    pred_or_tree: Any,
    tree: Any = _MISSING,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> bool:
    """Whether some leaf is true, or, as `tree_any(pred, tree)`, satisfies `pred`.

    It stops at the first leaf that settles the answer. A tree without leaves gives `False`.

    >>> pytree.tree_any([0, [1]]), pytree.tree_any(lambda x: x > 1, [0, [1]])
    (True, False)
    """
    pred, tree = (bool, pred_or_tree) if tree is _MISSING else (pred_or_tree, tree)
    leaves = tree_iter(tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace)
    return any(pred(leaf) for leaf in leaves)


def tree_any_only(
    type_or_types_or_pred: Selector,
    pred: Callable[[Any], bool],
    tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> bool:
    """Like `tree_any`, among the leaves that have the given types or satisfy a predicate.

    >>> pytree.tree_any_only(float, lambda x: x > 1, {"steps": 500, "lr": 0.1})
    False
    """
    selects = as_predicate(type_or_types_or_pred)
    leaves = tree_iter(tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace)
    return any(pred(leaf) for leaf in leaves if selects(leaf))
