"""Registered node types: what a registration holds, and the kind that acts on it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from treespec_core._containers import draw_call, draw_opaque
from treespec_core._keys import GetAttrKey, KeyEntry, MappingKey, SequenceKey
from treespec_core._layout import Doc
from treespec_core._nodes import Kind, Node

if TYPE_CHECKING:
    from treespec_core._wire.records import Dialect, WireNode

FlattenFn: TypeAlias = Callable[[Any], tuple[Any, ...]]
UnflattenFn: TypeAlias = Callable[[tuple[Any, ...], Any], Any]
FlattenWithKeysFn: TypeAlias = Callable[[Any], tuple[Iterable[tuple[Any, Any]], Any]]
ContextHook: TypeAlias = Callable[[Any], Any]


class NodeRegistryEntry(NamedTuple):
    """One registration: the arguments of `register_pytree_node`."""

    type: type[Any]
    flatten_fn: FlattenFn
    unflatten_fn: UnflattenFn
    serialized_type_name: str | None = None
    to_dumpable_context: ContextHook | None = None
    from_dumpable_context: ContextHook | None = None
    flatten_with_keys_fn: FlattenWithKeysFn | None = None
    namespace: str = ""


class CustomKind(Kind):
    """A type with flatten and unflatten functions. `detail` holds the entries, if it gave any."""

    is_custom = True

    def __init__(self, entry: NodeRegistryEntry) -> None:
        super().__init__(entry.type, entry.type.__name__)
        self.entry = entry
        self.namespace = entry.namespace

    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        children, context, *rest = self.entry.flatten_fn(value)
        children = tuple(children)
        entries = tuple(rest[0]) if rest and rest[0] is not None else None
        return Node(self, len(children), context, entries), children

    def close(self, node: Node, children: list[Any]) -> Any:
        return self.entry.unflatten_fn(tuple(children), node.context)

    def entries(self, node: Node) -> Sequence[Any]:
        return node.detail or range(node.arity)

    def key(self, node: Node, position: int) -> KeyEntry:
        entry = self.entries(node)[position]
        if isinstance(entry, KeyEntry):
            return entry
        if node.detail and issubclass(self.type, Mapping):
            return MappingKey(entry)
        if isinstance(entry, str):
            return GetAttrKey(entry)
        return SequenceKey(entry) if isinstance(entry, int) else MappingKey(entry)

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        if node.detail is None:
            return draw_opaque(self.label, node.context, children)
        settings = [] if node.context is None else [("context", repr(node.context))]
        return draw_call(self.label, node.detail, children, settings)

    def dump_context(self, node: Node, dialect: Dialect) -> Any:
        """The JSON value that stands as the node's `context` in a file."""
        from treespec_core._wire.contexts import dump_custom_context

        return dump_custom_context(self.entry, node.context, dialect)

    def load_node(self, stored: WireNode) -> Node:
        """The node of this kind that a file describes."""
        from treespec_core._wire.contexts import load_custom_context

        return Node(self, stored.arity, load_custom_context(self.entry, stored))
