"""The node kinds that need no registration."""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from treespec_core._base.deep import show
from treespec_core._base.layout import Doc, Group, printable, unlabelled
from treespec_core._model.keys import KeyEntry, MappingKey, field_key
from treespec_core._model.nodes import Attributes, Kind, Node, singleton

_DICT_TYPES = (dict, OrderedDict, defaultdict)


SHORT = 32
"""Tuples and lists with fewer items than this share their nodes."""


class _NoneKind(Kind):
    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        return Node(self, 0), ()

    def close(self, node: Node, children: list[Any]) -> Any:
        return None

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        return "None"


class SequenceKind(Kind):
    """A tuple or a list, or a type that prints like one."""

    def __init__(self, cls: Any, label: str, opener: str, closer: str) -> None:
        super().__init__(cls, label)
        self.opener = opener
        self.closer = closer
        self.short_nodes = [Node(self, arity) for arity in range(SHORT)]

    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        arity = len(value)
        return self.short_nodes[arity] if arity < SHORT else Node(self, arity), value

    def match(self, node: Node, value: Any) -> Iterable[Any] | None:
        return value if type(value) is self.type and len(value) == node.arity else None

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        return Group(self.opener, unlabelled(children), self.closer, lone_comma=self.opener == "(")


class _DequeKind(Kind):
    """The context is `maxlen`."""

    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        return Node(self, len(value), value.maxlen), value

    def match(self, node: Node, value: Any) -> Iterable[Any] | None:
        return value if type(value) is deque and len(value) == node.arity else None

    def close(self, node: Node, children: list[Any]) -> Any:
        return deque(children, node.context)

    def settings(self, node: Node) -> Any:
        return Attributes(maxlen=node.context)

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        closer = "])" if node.context is None else f"], maxlen={node.context})"
        return Group("deque([", unlabelled(children), closer)


class MappingKind(Kind):
    """The context is a tuple of the keys. When those were sorted, `detail` has their own order."""

    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        return Node(self, len(value), self.context(value, tuple(value))), value.values()

    def context(self, value: Any, keys: tuple[Any, ...]) -> Any:
        return keys

    def children(self, value: Any) -> Iterable[Any]:
        values: Iterable[Any] = value.values()
        return values

    def match(self, node: Node, value: Any) -> Iterable[Any] | None:
        if type(value) not in _DICT_TYPES or len(value) != node.arity:
            return None
        # Asking first keeps a defaultdict from growing.
        children = [value[key] for key in self.entries(node) if key in value]
        return children if len(children) == node.arity else None

    def close(self, node: Node, children: list[Any]) -> Any:
        items = dict(zip(self.entries(node), children, strict=True))
        if node.detail is not None:
            items = {key: items[key] for key in node.detail}
        return self.build(node, items)

    def build(self, node: Node, items: dict[Any, Any]) -> Any:
        return items if self.type is dict else self.type(items)

    def entries(self, node: Node) -> Sequence[Any]:
        keys: Sequence[Any] = node.context
        return keys

    def key(self, node: Node, position: int) -> KeyEntry:
        return MappingKey(self.entries(node)[position])

    def names(self, node: Node) -> Sequence[Any] | None:
        return self.entries(node)

    def brackets(self, node: Node) -> tuple[str, str]:
        return ("{", "}") if self.type is dict else (f"{self.label}({{", "})")

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        opener, closer = self.brackets(node)
        pairs = zip(self.entries(node), children, strict=False)
        return Group(opener, [(f"{key!r}: ", child) for key, child in pairs], closer)


class _DefaultDictKind(MappingKind):
    """The context is the factory and a tuple of the keys."""

    def context(self, value: Any, keys: tuple[Any, ...]) -> Any:
        return value.default_factory, keys

    def build(self, node: Node, items: dict[Any, Any]) -> Any:
        return defaultdict(node.context[0], items)

    def entries(self, node: Node) -> Sequence[Any]:
        keys: Sequence[Any] = node.context[1]
        return keys

    def settings(self, node: Node) -> Any:
        return Attributes(default_factory=node.context[0])

    def brackets(self, node: Node) -> tuple[str, str]:
        return f"defaultdict({node.context[0]!r}, {{", "})"


class SortedKeys(Kind):
    """Opens a mapping with its keys sorted. The nodes that it makes are of the mapping's kind."""

    def __init__(self, kind: MappingKind) -> None:
        super().__init__(kind.type, kind.label)
        self.kind = kind

    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        inserted = tuple(value)
        keys = tuple(_in_total_order(inserted))
        node = Node(self.kind, len(keys), self.kind.context(value, keys), inserted)
        return node, [value[key] for key in keys]


def _in_total_order(keys: Sequence[Any]) -> list[Any]:
    """Sorted; failing that by the name of their type, and within a type by value or by `repr`."""
    with suppress(TypeError):
        return sorted(keys)
    groups: dict[str, list[Any]] = {}
    for key in keys:
        groups.setdefault(f"{type(key).__module__}.{type(key).__qualname__}", []).append(key)
    ordered: list[Any] = []
    for _, group in sorted(groups.items()):
        try:
            ordered += sorted(group)
        except TypeError:
            ordered += sorted(group, key=repr)
    return ordered


class NamedTupleKind(Kind):
    """One namedtuple class, or one PyStructSequence type."""

    def __init__(self, cls: type, fields: tuple[str, ...], is_structseq: bool) -> None:
        label = f"{cls.__module__}.{cls.__qualname__}" if is_structseq else cls.__name__
        super().__init__(cls, label)
        self.fields = fields
        self.is_structseq = is_structseq
        self.family = "structseq" if is_structseq else "namedtuple"
        self.keys = [field_key(name, position) for position, name in enumerate(fields)]
        self.node = Node(self, len(fields))

    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        if len(value) != self.node.arity:
            raise ValueError(f"a {self.label} has {len(value)} items for the fields {self.fields}")
        return self.node, value

    def match(self, node: Node, value: Any) -> Iterable[Any] | None:
        return self.open(value)[1] if type(value) is self.type else None

    def close(self, node: Node, children: list[Any]) -> Any:
        return self.type(children) if self.is_structseq else self.type(*children)

    def key(self, node: Node, position: int) -> KeyEntry:
        return self.keys[position]

    def names(self, node: Node) -> Sequence[Any] | None:
        return self.fields

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        return draw_call(self.label, self.fields, children)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, NamedTupleKind)
            and self.type is other.type
            and self.namespace == other.namespace
        )

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = (self.type, self.fields, self.is_structseq)
        return NamedTupleKind, arguments, {"namespace": self.namespace}

    def __hash__(self) -> int:
        return hash(self.type)


def draw_call(
    label: str, names: Iterable[Any], children: list[Doc], settings: Iterable[tuple[str, Doc]] = ()
) -> Group:
    """`label(name=child, ...)`, followed by `settings`, which are not children."""
    pairs = [*zip(names, children, strict=False), *settings]
    return Group(f"{printable(label)}(", [(_keyword(name), doc) for name, doc in pairs], ")")


def draw_opaque(label: str, context: Any, children: list[Doc]) -> Group:
    """`label(child, ..., context=...)`, for a node whose children have no names."""
    settings = [] if context is None else [("context=", show(context))]
    return Group(f"{printable(label)}(", [*unlabelled(children), *settings], ")")


def _keyword(name: Any) -> str:
    return f"{name}=" if isinstance(name, str) and name.isidentifier() else f"{name!r}: "


NONE = singleton(_NoneKind(type(None), "None"), "none")
TUPLE = singleton(SequenceKind(tuple, "tuple", "(", ")"), "tuple")
LIST = singleton(SequenceKind(list, "list", "[", "]"), "list")
DICT = singleton(MappingKind(dict, "dict"), "dict")
ORDERED_DICT = singleton(MappingKind(OrderedDict, "OrderedDict"), "ordereddict")
DEFAULT_DICT = singleton(_DefaultDictKind(defaultdict, "defaultdict"), "defaultdict")
DEQUE = singleton(_DequeKind(deque, "deque"), "deque")

BUILT_IN: dict[type, Kind] = {
    kind.type: kind for kind in (NONE, TUPLE, LIST, DICT, ORDERED_DICT, DEFAULT_DICT, DEQUE)
}
SORTED: dict[type, Kind] = {dict: SortedKeys(DICT), defaultdict: SortedKeys(DEFAULT_DICT)}
