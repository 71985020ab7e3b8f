"""The node kinds that need no registration."""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from treespec_core._base.deep import show
from treespec_core._base.layout import Doc, Group, printable, unlabelled
from treespec_core._model.keys import KeyEntry, MappingKey, SequenceKey, field_key
from treespec_core._model.nodes import Attributes, Kind, Node, singleton
from treespec_core._model.shortcuts import Form, Shortcut

_DICT_TYPES = (dict, OrderedDict, defaultdict)


SHORT = 32
"""Tuples and lists with fewer items than this share their nodes."""


class _NoneKind(Kind):
    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        return _NONE_NODE, ()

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
        self.short_nodes = tuple(Node(self, arity) for arity in range(SHORT))
        self.can_resize = cls is list

    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        children = tuple(value)
        arity = len(children)
        return self.short_nodes[arity] if arity < SHORT else Node(self, arity), children

    def match(self, node: Node, value: Any) -> Iterable[Any] | None:
        return value if type(value) is self.type and len(value) == node.arity else None

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        return Group(self.opener, unlabelled(children), self.closer, lone_comma=self.opener == "(")


class _DequeKind(Kind):
    """The context is `maxlen`."""

    can_resize = True

    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        children = tuple(value)
        return Node(self, len(children), value.maxlen), children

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

    can_resize = True

    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        keys = tuple(value)
        return Node(self, len(keys), self.context(value, keys)), tuple(value.values())

    def context(self, value: Any, keys: tuple[Any, ...]) -> Any:
        return keys

    def children(self, value: Any) -> Iterable[Any]:
        return tuple(value.values())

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

    def hash_part(self, node: Node) -> object:
        return self.entries(node)

    def unpickled_detail(self, node: Node) -> Any:
        # `pickle` makes two floats of one that it meets twice, and a NaN equals only itself.
        keys, copies = set(self.entries(node)), set(node.detail)
        without_copy = (key for key in self.entries(node) if key not in copies)
        return tuple(key if key in keys else next(without_copy) for key in node.detail)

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

    can_resize = True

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
        self.keys = _field_keys(cls, fields)
        self.node = Node(self, len(fields))
        if not is_structseq and _iterates_as_a_tuple(cls):
            self.shortcut = Shortcut(Form.NAMEDTUPLE, cls, self, (self.node,), fields)

    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        items = tuple(value)
        if len(items) != self.node.arity:
            raise ValueError(f"a {self.label} has {len(items)} items for the fields {self.fields}")
        return self.node, items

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


def _iterates_as_a_tuple(cls: Any) -> bool:
    return cls.__iter__ is tuple.__iter__


def _field_keys(cls: Any, fields: tuple[str, ...]) -> list[KeyEntry]:
    """The step to each item: by name, or by position where that name gives another value.

    Items 7 to 9 of `os.stat_result` have no name, and `st_atime` and the like are finer times.
    A subclass of a namedtuple may replace a field with a property.
    """
    named = set(cls.__match_args__ if getattr(cls, "n_unnamed_fields", 0) else fields)
    for subclass in takewhile(lambda base: "_fields" not in vars(base), cls.__mro__):
        named -= vars(subclass).keys() if hasattr(subclass, "_fields") else set()
    return [
        field_key(name, n) if name in named else SequenceKey(n) for n, name in enumerate(fields)
    ]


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

_NONE_NODE = Node(NONE, 0)
NONE.shortcut = Shortcut(Form.NONE, type(None), NONE, (_NONE_NODE,))
TUPLE.shortcut = Shortcut(Form.TUPLE, tuple, TUPLE, TUPLE.short_nodes)
LIST.shortcut = Shortcut(Form.LIST, list, LIST, LIST.short_nodes)
DICT.shortcut = Shortcut(Form.DICT, dict, DICT)
SORTED[dict].shortcut = Shortcut(Form.SORTED_DICT, dict, DICT)
ORDERED_DICT.shortcut = Shortcut(Form.ORDERED_DICT, OrderedDict, ORDERED_DICT)
