"""The records that a treespec is made of.

A treespec is a flat tuple of `Node`s in preorder. A node says how many children follow it, and
its `Kind` says what it means. Nodes hold no children, so equal ones are shared freely.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, TypeVar

from treespec_core._base.deep import Packed, equal, pack, unpack
from treespec_core._base.layout import Doc, Group, unlabelled
from treespec_core._model.keys import KeyEntry, KeyPath, SequenceKey
from treespec_core._model.shortcuts import Shortcut

MAX_DEPTH = 1000
"""How many containers may stand inside one another."""


class Attributes(dict[str, Any]):
    """Settings by attribute name, such as a deque's `maxlen`."""


class Kind:
    """The behaviour of one type of node. The defaults suit a sequence.

    Attributes:
        type: The class of the values, or its serialized name when that was not resolved.
        label: What messages and printed specs call the type.
        namespace: Where the type is registered.
        is_custom: Whether a process has to register the type before it can rebuild it.
        family: What `TreeSpec.kind` gives.
        has_tags: Whether `settings` gives tagged JSON rather than live values.
        can_resize: Whether a value's length can change, so that walks have to check it.
        shortcut: Lets the C kernel do without this object's methods, which it must then agree with.
    """

    namespace = ""
    is_custom = False
    has_tags = False
    family = "custom"
    can_resize = False
    shortcut: Shortcut | None = None

    def __init__(self, cls: Any, label: str) -> None:
        self.type = cls
        self.label = label

    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        """The node for `value`, and its children. Later changes to `value` affect neither."""
        children = tuple(value)
        return Node(self, len(children)), children

    def children(self, value: Any) -> Iterable[Any]:
        """The children alone, for walks that make no spec."""
        return self.open(value)[1]

    def match(self, node: Node, value: Any) -> Iterable[Any] | None:
        """The children of `value` in the order of `node`; `None` if it does not fit the node."""
        if type(value) is not self.type:
            return None
        other, children = self.open(value)
        return children if other == node else None

    def close(self, node: Node, children: list[Any]) -> Any:
        """The value that `node` describes. It may keep the list `children`."""
        return self.type(children)

    def entries(self, node: Node) -> Sequence[Any]:
        """The raw index, key or field name of each child."""
        return range(node.arity)

    def key(self, node: Node, position: int) -> KeyEntry:
        """The key path step to one child."""
        return SequenceKey(position)

    def names(self, node: Node) -> Sequence[Any] | None:
        """The keys or fields by which two nodes pair their children; `None` pairs by position."""
        return None

    def settings(self, node: Node) -> Any:
        """What the context holds beside `names`."""
        return None

    def unpickled_detail(self, node: Node) -> Any:
        """The node's detail, mended where pickling has parted it from the context."""
        return node.detail

    def hash_part(self, node: Node) -> object:
        """What counts in a spec's hash beside the kind. Most contexts may be lists or dicts."""
        return node.arity

    def places(self, node: Node) -> Sequence[KeyPath] | None:
        """For an object graph, the path to each child inside the object."""
        return None

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        """How the node prints. `children` stops short when the output is cut."""
        return Group(f"{self.label}(", unlabelled(children), ")")

    def __repr__(self) -> str:
        return f"<kind {self.label}>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        for name, kind in _SINGLETONS.items():
            if kind is self:
                return _find_singleton, (name,)
        return _new_kind, (type(self),), vars(self)


def note_rebuilding(error: Exception, cls: type) -> None:
    """Say that `error` came from calling a dataclass with its fields."""
    error.add_note(f"while rebuilding a {cls.__qualname__}")


_SINGLETONS: dict[str, Kind] = {}
_K = TypeVar("_K", bound=Kind)


def singleton(kind: _K, family: str = "custom") -> _K:
    """Mark a kind that is tested for with `is`, so that unpickling gives the same object."""
    kind.family = family
    _SINGLETONS[kind.label] = kind
    return kind


def _find_singleton(label: str) -> Kind:
    return _SINGLETONS[label]


def _new_kind(cls: type[Kind]) -> Kind:
    return cls.__new__(cls)


class Node:
    """One node without its children. Never changed once made.

    Attributes:
        context: What, beside the kind and the children, rebuilding needs. It counts in `==`.
        detail: What the kind remembers beyond that, such as the names of the children or the
            order in which sorted keys were inserted. It does not count in `==`.
    """

    __slots__ = ("arity", "context", "detail", "kind")

    def __init__(self, kind: Kind, arity: int, context: Any = None, detail: Any = None) -> None:
        self.kind = kind
        self.arity = arity
        self.context = context
        self.detail = detail

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Node)
            and self.arity == other.arity
            and self.kind == other.kind
            and (self.context is other.context or equal(self.context, other.context))
        )

    def __hash__(self) -> int:
        # A context may be a list or a dict, so it stays out of the hash.
        return hash((self.kind, self.arity))

    def __reduce__(self) -> str | tuple[Any, ...]:
        if self is LEAF:
            return "LEAF"
        # Packed, since `pickle` recurses and a context may nest deeply.
        return _unpickle_node, (self.kind, self.arity, pack(self.context), self.detail)


def _unpickle_node(kind: Kind, arity: int, context: Packed, detail: Any) -> Node:
    node = Node(kind, arity, unpack(context), detail)
    if detail is not None:
        node.detail = kind.unpickled_detail(node)
    return node


class _LeafKind(Kind):
    def draw(self, node: Node, children: list[Doc]) -> Doc:
        return "*"


LEAF = Node(singleton(_LeafKind(None, "leaf"), "leaf"), 0)
"""The one leaf node: test for it with `is`."""


class Extents:
    """Where each node of a preorder sequence stands. Every table is indexed by node.

    Attributes:
        ends: The index just past the node's subtree, which is that of its next sibling.
        parents: The index of the node's parent; -1 for the root.
        positions: Which child of its parent the node is.
        leaves_before: How many leaves precede the node. One more item gives the total.
    """

    __slots__ = ("ends", "leaves_before", "nodes", "parents", "positions")

    def __init__(self, nodes: Sequence[Node]) -> None:
        count = len(nodes)
        self.nodes = nodes
        self.ends = ends = array("i", range(1, count + 1))
        self.parents = parents = array("i", [-1]) * count
        self.positions = positions = array("i", [0]) * count
        self.leaves_before = array("i", accumulate([node is LEAF for node in nodes], initial=0))
        for index in reversed([index for index, node in enumerate(nodes) if node.arity]):
            child = index + 1
            for position in range(nodes[index].arity):
                parents[child] = index
                positions[child] = position
                child = ends[child]
            ends[index] = child

    def children(self, index: int) -> list[int]:
        found = []
        child = index + 1
        while child < self.ends[index]:
            found.append(child)
            child = self.ends[child]
        return found

    def lineage(self, index: int) -> list[int]:
        """The nodes on the way from the root to `index`, with that one and without the root."""
        found = []
        while index > 0:
            found.append(index)
            index = self.parents[index]
        return found[::-1]

    def key(self, index: int) -> KeyEntry:
        """The step from the node's parent to it."""
        parent = self.nodes[self.parents[index]]
        return parent.kind.key(parent, self.positions[index])

    def path(self, index: int) -> KeyPath:
        return tuple(map(self.key, self.lineage(index)))

    def leaf_range(self, index: int) -> range:
        return range(self.leaves_before[index], self.leaves_before[self.ends[index]])


class _Keys:
    def __repr__(self) -> str:
        return "<keys>"


_KEYS = _Keys()


def without_names(context: Any, names: Sequence[Any]) -> Any:
    """A custom context without the list of keys that it is, or that it starts with."""
    if type(context) not in (list, tuple):
        return context
    if equal(list(context), list(names)):
        return _KEYS
    if context and type(context[0]) in (list, tuple) and equal(list(context[0]), list(names)):
        return type(context)([_KEYS, *context[1:]])
    return context
