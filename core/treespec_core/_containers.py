"""The node kinds that need no registration."""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any

from treespec_core._deep import show
from treespec_core._keys import GetAttrKey, KeyEntry, MappingKey
from treespec_core._layout import Doc, Group, printable, unlabelled
from treespec_core._nodes import Attributes, Kind, Node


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

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        return Group(self.opener, unlabelled(children), self.closer, lone_comma=self.opener == "(")


class _DequeKind(Kind):
    """The context is `maxlen`."""

    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        return Node(self, len(value), value.maxlen), value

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


class NamedTupleKind(Kind):
    """One namedtuple class, or one PyStructSequence type."""

    def __init__(self, cls: type, fields: tuple[str, ...], is_structseq: bool) -> None:
        label = f"{cls.__module__}.{cls.__qualname__}" if is_structseq else cls.__name__
        super().__init__(cls, label)
        self.fields = fields
        self.is_structseq = is_structseq

    def close(self, node: Node, children: list[Any]) -> Any:
        return self.type(children) if self.is_structseq else self.type(*children)

    def key(self, node: Node, position: int) -> KeyEntry:
        return GetAttrKey(self.fields[position])

    def names(self, node: Node) -> Sequence[Any] | None:
        return self.fields

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        return draw_call(self.label, self.fields, children)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NamedTupleKind) and self.type is other.type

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


NONE = _NoneKind(type(None), "None")
TUPLE = SequenceKind(tuple, "tuple", "(", ")")
LIST = SequenceKind(list, "list", "[", "]")
DICT = MappingKind(dict, "dict")
ORDERED_DICT = MappingKind(OrderedDict, "OrderedDict")
DEFAULT_DICT = _DefaultDictKind(defaultdict, "defaultdict")
DEQUE = _DequeKind(deque, "deque")

BUILT_IN: dict[type, Kind] = {
    kind.type: kind for kind in (NONE, TUPLE, LIST, DICT, ORDERED_DICT, DEFAULT_DICT, DEQUE)
}
