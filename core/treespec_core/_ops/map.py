"""Applies a function to the leaves of trees."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import UnionType
from typing import Any, TypeAlias

from treespec_core._kernel.active import kernel
from treespec_core._kernel.walk import LeafPredicate
from treespec_core._model.preorder import key_steps, leaf_paths
from treespec_core._model.registry import kind_table
from treespec_core._ops.flatten import tree_flatten, tree_leaves
from treespec_core._structure.prefix import flatten_up_to
from treespec_core._structure.spec import TreeSpec, nodes_of

Selector: TypeAlias = type | tuple[type, ...] | UnionType | Callable[[Any], bool]


def tree_map(
    fn: Callable[..., Any],
    tree: Any,
    *rests: Any,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> Any:
    """A tree shaped like `tree`, with what `fn` returns for each leaf.

    With `rests`, `fn` also gets what each of them has at the leaf's place, which may be a
    subtree. Dicts pair their values by key.

    >>> pytree.tree_map(lambda w, step: w - step, {"a": 5, "b": [7]}, {"b": [2], "a": 1})
    {'a': 4, 'b': [5]}

    Raises:
        StructureError: `tree` is not a prefix of one of `rests`. `fn` has not been called.
    """
    kinds = kind_table(namespace, none_is_leaf)
    if not rests and is_leaf is None:
        return kernel.map_leaves(fn, tree, kinds)
    leaves, nodes = kernel.flatten(tree, is_leaf, kinds)
    columns = [leaves]
    for rest in rests:
        columns.append(flatten_up_to(nodes, rest, none_is_leaf, namespace))
    return kernel.rebuild(nodes, kernel.call_each(fn, columns))


def call_across(
    fn: Callable[..., Any],
    columns: list[list[Any]],
    spec: TreeSpec,
    rests: Sequence[Any],
    namespace: str,
) -> list[Any]:
    """Call `fn` for each leaf of `spec`, with an item of each column and of each of `rests`."""
    nodes = nodes_of(spec)
    columns = columns + [flatten_up_to(nodes, rest, spec.none_is_leaf, namespace) for rest in rests]
    return kernel.call_each(fn, columns)


def tree_map_(
    fn: Callable[..., Any],
    tree: Any,
    *rests: Any,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> Any:
    """Like `tree_map`, for the side effects of `fn` alone. It returns `tree` itself.

    >>> _ = pytree.tree_map_(print, {"name": "adam", "lr": [0.1]})
    adam
    0.1
    """
    leaves, spec = tree_flatten(
        tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace
    )
    call_across(fn, [leaves], spec, rests, namespace)
    return tree


def tree_map_with_path(
    fn: Callable[..., Any],
    tree: Any,
    *rests: Any,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> Any:
    """Like `tree_map`, with the leaf's key path as the first argument of `fn`.

    >>> pytree.tree_map_with_path(lambda path, _: pytree.keystr(path), {"sizes": [8]})
    {'sizes': ["['sizes'][0]"]}
    """
    leaves, spec = tree_flatten(
        tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace
    )
    paths = leaf_paths(nodes_of(spec), key_steps)
    return spec.unflatten(call_across(fn, [paths, leaves], spec, rests, namespace))


def tree_map_with_path_(
    fn: Callable[..., Any],
    tree: Any,
    *rests: Any,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> Any:
    """Like `tree_map_with_path`, for the side effects of `fn` alone. It returns `tree` itself.

    >>> _ = pytree.tree_map_with_path_(lambda path, x: print(pytree.keystr(path), x), {"lr": 0.1})
    ['lr'] 0.1
    """
    leaves, spec = tree_flatten(
        tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace
    )
    call_across(fn, [leaf_paths(nodes_of(spec), key_steps), leaves], spec, rests, namespace)
    return tree


def tree_map_only(
    type_or_types_or_pred: Selector,
    fn: Callable[[Any], Any],
    tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> Any:
    """Map the leaves that have the given type or types, or satisfy a predicate; keep the rest.

    >>> pytree.tree_map_only(str, str.upper, {"name": "adam", "lr": 0.1})
    {'name': 'ADAM', 'lr': 0.1}
    """
    selects = as_predicate(type_or_types_or_pred)
    return tree_map(
        lambda leaf: fn(leaf) if selects(leaf) else leaf,
        tree,
        is_leaf=is_leaf,
        none_is_leaf=none_is_leaf,
        namespace=namespace,
    )


def tree_map_only_(
    type_or_types_or_pred: Selector,
    fn: Callable[[Any], Any],
    tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> Any:
    """Like `tree_map_only`, for the side effects of `fn` alone. It returns `tree` itself.

    >>> _ = pytree.tree_map_only_(float, print, {"name": "adam", "lr": 0.1})
    0.1
    """
    selects = as_predicate(type_or_types_or_pred)
    for leaf in tree_leaves(tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace):
        if selects(leaf):
            fn(leaf)
    return tree


def as_predicate(selector: Selector) -> Callable[[Any], bool]:
    # `Optional[int]` and `Union[int, str]` can be called, but are meant for `isinstance`.
    if isinstance(selector, type | tuple | UnionType) or type(selector).__module__ == "typing":
        types: Any = selector
        return lambda leaf: isinstance(leaf, types)
    if not callable(selector):
        raise TypeError(f"expected a type, a tuple of types or a predicate, got {selector!r}")
    return selector


def tree_replace_nones(sentinel: Any, tree: Any, *, namespace: str = "") -> Any:
    """`tree` with `sentinel` in place of every `None`.

    >>> pytree.tree_replace_nones("?", {"name": None, "sizes": [8, None]})
    {'name': '?', 'sizes': [8, '?']}
    """
    return tree_map(lambda leaf: sentinel if leaf is None else leaf, tree, namespace=namespace)


def tree_partition(
    pred: Callable[[Any], bool],
    tree: Any,
    *,
    fillvalue: Any = None,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> tuple[Any, Any]:
    """Two trees shaped like `tree`: the leaves that satisfy `pred`, and the others.

    `fillvalue` stands wherever a leaf went to the other tree.

    >>> pytree.tree_partition(lambda x: x < 0, [3, -1, {"z": -2}], fillvalue=0)
    ([0, -1, {'z': -2}], [3, 0, {'z': 0}])
    """
    leaves, spec = tree_flatten(
        tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace
    )
    verdicts = [(leaf, bool(pred(leaf))) for leaf in leaves]
    return (
        spec.unflatten([leaf if holds else fillvalue for leaf, holds in verdicts]),
        spec.unflatten([fillvalue if holds else leaf for leaf, holds in verdicts]),
    )
