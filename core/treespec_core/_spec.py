"""`TreeSpec`: the shape of a tree, with its leaves taken out."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NoReturn

from treespec_core._nodes import LEAF, Extents, Node
from treespec_core._pprint import COLUMNS, namespace_of, print_spec


class TreeSpec:
    """The shape of a tree. It is immutable and hashable; `tree_flatten` makes one."""

    __slots__ = ("_extents", "_nodes", "_none_is_leaf", "_num_leaves")

    def __init__(self, nodes: tuple[Node, ...], num_leaves: int, none_is_leaf: bool) -> None:
        self._nodes = nodes
        self._num_leaves = num_leaves
        self._none_is_leaf = none_is_leaf
        self._extents: Extents | None = None

    @property
    def num_leaves(self) -> int:
        return self._num_leaves

    @property
    def num_nodes(self) -> int:
        """How many nodes there are, leaves included."""
        return len(self._nodes)

    @property
    def num_children(self) -> int:
        return self._nodes[0].arity

    @property
    def none_is_leaf(self) -> bool:
        return self._none_is_leaf

    @property
    def namespace(self) -> str:
        """The namespace that rebuilding needs; `""` when every type in the spec is global."""
        return namespace_of(self._nodes)

    @property
    def type(self) -> Any:
        """The class of the root: `None` for a leaf, and a name if it was not resolved."""
        return self._nodes[0].kind.type

    @property
    def context(self) -> Any:
        """What the root needs, beside its children, to be rebuilt."""
        return self._nodes[0].context

    def is_leaf(self) -> bool:
        return self._nodes[0] is LEAF

    def entries(self) -> list[Any]:
        """The index, key or field name of each child of the root."""
        root = self._nodes[0]
        return list(root.kind.entries(root))

    def children(self) -> list[TreeSpec]:
        return [subspec(self, index) for index in extents_of(self).children(0)]

    def unflatten(self, leaves: Iterable[Any]) -> Any:
        """The tree of this shape that holds `leaves`."""
        remaining = list(leaves)
        if len(remaining) != self._num_leaves:
            raise ValueError(
                f"the treespec has {self._num_leaves} leaves, but {len(remaining)} were given"
            )
        built: list[Any] = []
        for node in reversed(self._nodes):
            if node is LEAF:
                built.append(remaining.pop())
            else:
                start = len(built) - node.arity
                children = built[start:]
                children.reverse()
                built[start:] = (node.kind.close(node, children),)
        return built[0]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TreeSpec):
            return NotImplemented
        return self._none_is_leaf == other._none_is_leaf and self._nodes == other._nodes

    def __hash__(self) -> int:
        return hash((self._nodes, self._none_is_leaf))

    def __repr__(self) -> str:
        return print_spec(self._nodes, self._none_is_leaf, columns=None)


def nodes_of(spec: TreeSpec) -> tuple[Node, ...]:
    if not isinstance(spec, TreeSpec):
        _reject(spec)
    return spec._nodes


def extents_of(spec: TreeSpec) -> Extents:
    if spec._extents is None:
        spec._extents = Extents(spec._nodes)
    return spec._extents


def subspec(spec: TreeSpec, index: int) -> TreeSpec:
    """The spec of the subtree under the node at `index`."""
    extents = extents_of(spec)
    nodes = spec._nodes[index : extents.ends[index]]
    return TreeSpec(nodes, len(extents.leaf_range(index)), spec.none_is_leaf)


def _reject(value: object) -> NoReturn:
    raise TypeError(f"expected a TreeSpec, got {type(value).__name__}")


def treespec_pprint(treespec: TreeSpec) -> str:
    """Write `treespec` in 80 columns: a container that is wider gets one child a line.

    >>> print(pytree.treespec_pprint(pytree.tree_structure({"ids": [1, 2], "mask": None})))
    TreeSpec({'ids': [*, *], 'mask': *})
    """
    return print_spec(nodes_of(treespec), treespec.none_is_leaf, COLUMNS)


def treespec_custom_types(treespec: TreeSpec) -> set[Any]:
    """The types that must be registered to rebuild `treespec`; names, if it is unresolved.

    >>> pytree.treespec_custom_types(pytree.tree_structure({"only": ["built-ins"]}))
    set()
    """
    return {node.kind.type for node in nodes_of(treespec) if node.kind.is_custom}
