"""Metadata that nodes declare for the leaves below them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from treespec_core._base.wording import count
from treespec_core._kernel.walk import LeafPredicate, walk
from treespec_core._model.keys import describe_place
from treespec_core._model.nodes import LEAF, Node
from treespec_core._model.preorder import next_path
from treespec_core._model.registry import check_namespace, kind_table
from treespec_core._structure.spec import TreeSpec

_declared: dict[tuple[str, type], Callable[[Any], Sequence[Any]]] = {}


def register_leaf_meta(
    cls: type, meta_fn: Callable[[Any], Sequence[Any]], *, namespace: str = ""
) -> None:
    """Declare what a node type says about its leaves, for `tree_flatten_with_meta`.

    `meta_fn(node)` gives one value for each direct child, or `None` to say nothing. A value
    reaches every leaf under that child. A nearer node's value wins, and two dicts are merged.
    A second declaration for `cls` in `namespace` replaces the first.

    >>> Linear = pytree.make_dataclass("Linear", ["weight", "bias"])
    >>> pytree.register_leaf_meta(Linear, lambda layer: ("decay", None))
    >>> pytree.tree_flatten_with_meta(Linear([1, 2], 3))[1]
    ['decay', 'decay', None]

    Raises:
        TypeError: `cls` is not a class, or `meta_fn` cannot be called.
    """
    if not isinstance(cls, type):
        raise TypeError(f"expected a class, got {cls!r}")
    if not callable(meta_fn):
        raise TypeError(f"the meta_fn of {cls.__qualname__} cannot be called: {meta_fn!r}")
    check_namespace(namespace)
    _declared[namespace, cls] = meta_fn


def unregister_leaf_meta(cls: type, *, namespace: str = "") -> None:
    """Take back what `register_leaf_meta` declared for `cls` in `namespace`, if anything.

    >>> Norm = pytree.make_dataclass("Norm", ["scale"])
    >>> pytree.register_leaf_meta(Norm, lambda layer: ["frozen"])
    >>> pytree.unregister_leaf_meta(Norm)
    >>> pytree.tree_flatten_with_meta(Norm(1))[1]
    [None]
    """
    check_namespace(namespace)
    _declared.pop((namespace, cls), None)


def tree_flatten_with_meta(
    tree: Any,
    meta_fn: Callable[[Any], Any] | None = None,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> tuple[list[Any], list[Any], TreeSpec]:
    """The leaves of `tree`, the metadata of each, and its shape.

    A leaf's metadata is what the nodes above it declare through `register_leaf_meta`, with
    `meta_fn(leaf)` as the nearest value of all. It is `None` where nothing says anything.

    >>> pytree.tree_flatten_with_meta(["ab", ["c"]], len)
    (['ab', 'c'], [2, 1], TreeSpec([*, [*]]))

    Raises:
        ValueError: A declaration does not give one value for each child.
    """
    nodes: list[Node] = []
    leaves: list[Any] = []
    metas: list[Any] = []
    pending: list[Any] = [None]  # What each node that is still to come inherits.
    for node, value in walk(tree, is_leaf, kind_table(namespace, none_is_leaf)):
        inherited = pending.pop()
        if node is LEAF:
            leaves.append(value)
            metas.append(inherited if meta_fn is None else _combine(inherited, meta_fn(value)))
        else:
            declare = _declared.get((namespace, type(value))) or _declared.get(("", type(value)))
            declared = None if declare is None else declare(value)
            own = [None] * node.arity if declared is None else list(declared)
            if len(own) != node.arity:
                raise ValueError(
                    f"the leaf metadata of {node.kind.label} at {describe_place(next_path(nodes))} "
                    f"has {count(len(own), 'value')} for {count(node.arity, 'child', 'children')}"
                )
            pending += [_combine(inherited, meta) for meta in reversed(own)]
        nodes.append(node)
    return leaves, metas, TreeSpec(tuple(nodes), len(leaves), bool(none_is_leaf))


def _combine(farther: Any, nearer: Any) -> Any:
    if isinstance(farther, dict) and isinstance(nearer, dict):
        return {**farther, **nearer}
    return farther if nearer is None else nearer
