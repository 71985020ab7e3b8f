"""Builds specs from specs, without a tree to flatten."""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from treespec_core._model.keys import describe_place
from treespec_core._model.namedtuples import is_namedtuple_instance
from treespec_core._model.nodes import LEAF
from treespec_core._model.registry import check_namespace, find_kind, kind_table
from treespec_core._structure.spec import TreeSpec, check_compatible, combined_spec, nodes_of


def treespec_from_collection(
    collection: Any, *, none_is_leaf: bool = True, namespace: str = ""
) -> TreeSpec:
    """The spec of any node whose children are specs. A value that is no node gives a leaf.

    >>> pytree.treespec_from_collection({"size": pytree.tree_structure((4, 3))})
    TreeSpec({'size': (*, *)})

    Raises:
        ValueError: A child is not a `TreeSpec`, or disagrees on `none_is_leaf` or the namespace.
    """
    leaf = treespec_leaf(none_is_leaf=none_is_leaf)
    kind = find_kind(kind_table(namespace, none_is_leaf), type(collection))
    if kind is None:
        return leaf
    root, opened = kind.open(collection)
    children = list(opened)
    nodes = [root]
    for position, child in enumerate(children):
        if not isinstance(child, TreeSpec):
            place = describe_place([root.kind.key(root, position)])
            raise ValueError(f"expected a TreeSpec at {place}, found {type(child).__name__}")
        nodes += nodes_of(child)
    check_compatible([leaf, *children], namespace)
    return combined_spec(nodes, leaf.none_is_leaf)


def treespec_leaf(*, none_is_leaf: bool = True, namespace: str = "") -> TreeSpec:
    """The spec of one leaf.

    >>> pytree.treespec_leaf() == pytree.tree_structure("anything")
    True
    """
    check_namespace(namespace)
    return TreeSpec((LEAF,), 1, bool(none_is_leaf))


class _MatchesLeaves(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, TreeSpec) and instance.is_leaf()


class LeafSpec(TreeSpec, metaclass=_MatchesLeaves):
    """`LeafSpec()` is the spec of one leaf, and every such spec is an instance of it.

    >>> pytree.LeafSpec(), isinstance(pytree.tree_structure(0.1), pytree.LeafSpec)
    (TreeSpec(*), True)
    """

    __module__ = "treespec_core"
    __slots__ = ()

    def __new__(cls, *, none_is_leaf: bool = True, namespace: str = "") -> Any:
        return treespec_leaf(none_is_leaf=none_is_leaf, namespace=namespace)


def treespec_none(*, none_is_leaf: bool = True, namespace: str = "") -> TreeSpec:
    """The spec of `None`: a leaf, or with `none_is_leaf=False` a node without children.

    >>> pytree.treespec_none().num_leaves, pytree.treespec_none(none_is_leaf=False).num_leaves
    (1, 0)
    """
    return treespec_from_collection(None, none_is_leaf=none_is_leaf, namespace=namespace)


def treespec_tuple(
    iterable: Iterable[TreeSpec] = (), *, none_is_leaf: bool = True, namespace: str = ""
) -> TreeSpec:
    """The spec of a tuple with these children.

    >>> pytree.treespec_tuple([pytree.treespec_leaf()] * 3)
    TreeSpec((*, *, *))
    """
    return treespec_from_collection(tuple(iterable), none_is_leaf=none_is_leaf, namespace=namespace)


def treespec_list(
    iterable: Iterable[TreeSpec] = (), *, none_is_leaf: bool = True, namespace: str = ""
) -> TreeSpec:
    """The spec of a list with these children.

    >>> pytree.treespec_list([pytree.treespec_tuple(), pytree.treespec_leaf()])
    TreeSpec([(), *])
    """
    return treespec_from_collection(list(iterable), none_is_leaf=none_is_leaf, namespace=namespace)


def treespec_dict(
    mapping: Mapping[Any, TreeSpec] | Iterable[tuple[Any, TreeSpec]] = (),
    *,
    none_is_leaf: bool = True,
    namespace: str = "",
    **kwargs: TreeSpec,
) -> TreeSpec:
    """The spec of a dict with these children.

    >>> pytree.treespec_dict({0: pytree.treespec_leaf()}, rest=pytree.treespec_list())
    TreeSpec({0: *, 'rest': []})
    """
    return treespec_from_collection(
        dict(mapping, **kwargs), none_is_leaf=none_is_leaf, namespace=namespace
    )


def treespec_ordereddict(
    mapping: Mapping[Any, TreeSpec] | Iterable[tuple[Any, TreeSpec]] = (),
    *,
    none_is_leaf: bool = True,
    namespace: str = "",
    **kwargs: TreeSpec,
) -> TreeSpec:
    """The spec of an `OrderedDict` with these children.

    >>> pytree.treespec_ordereddict(weight=pytree.treespec_leaf())
    TreeSpec(OrderedDict({'weight': *}))
    """
    return treespec_from_collection(
        OrderedDict(mapping, **kwargs), none_is_leaf=none_is_leaf, namespace=namespace
    )


def treespec_defaultdict(
    default_factory: Callable[[], Any] | None = None,
    mapping: Mapping[Any, TreeSpec] | Iterable[tuple[Any, TreeSpec]] = (),
    *,
    none_is_leaf: bool = True,
    namespace: str = "",
    **kwargs: TreeSpec,
) -> TreeSpec:
    """The spec of a `defaultdict` with this factory and these children.

    >>> pytree.treespec_defaultdict(int, hits=pytree.treespec_leaf())
    TreeSpec(defaultdict(<class 'int'>, {'hits': *}))
    """
    return treespec_from_collection(
        defaultdict(default_factory, dict(mapping, **kwargs)),
        none_is_leaf=none_is_leaf,
        namespace=namespace,
    )


def treespec_deque(
    iterable: Iterable[TreeSpec] = (),
    maxlen: int | None = None,
    *,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> TreeSpec:
    """The spec of a `deque` with these children.

    >>> pytree.treespec_deque([pytree.treespec_leaf()] * 2, maxlen=8)
    TreeSpec(deque([*, *], maxlen=8))
    """
    return treespec_from_collection(
        deque(iterable, maxlen), none_is_leaf=none_is_leaf, namespace=namespace
    )


def treespec_namedtuple(
    namedtuple: tuple[Any, ...], *, none_is_leaf: bool = True, namespace: str = ""
) -> TreeSpec:
    """The spec of a namedtuple whose fields hold specs.

    >>> from collections import namedtuple
    >>> Size = namedtuple("Size", "w h")
    >>> pytree.treespec_namedtuple(Size(pytree.treespec_leaf(), pytree.treespec_list()))
    TreeSpec(Size(w=*, h=[]))

    Raises:
        ValueError: `namedtuple` is not an instance of a namedtuple class.
    """
    if not is_namedtuple_instance(namedtuple):
        raise ValueError(f"expected a namedtuple of treespecs, got {type(namedtuple).__name__}")
    return treespec_from_collection(namedtuple, none_is_leaf=none_is_leaf, namespace=namespace)
