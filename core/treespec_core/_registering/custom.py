"""The kind of a class with flatten and unflatten functions. It imports the code for dumps late."""

from __future__ import annotations

from collections.abc import (
    Callable,
    Iterable,
    Mapping,
    MutableMapping,
    MutableSequence,
    MutableSet,
    Sequence,
)
from typing import TYPE_CHECKING, Any

from treespec_core._base.deep import show
from treespec_core._base.dialects import Dialect
from treespec_core._base.layout import Doc
from treespec_core._base.wording import count
from treespec_core._model.containers import draw_call, draw_opaque
from treespec_core._model.keys import GetAttrKey, KeyEntry, MappingKey, SequenceKey
from treespec_core._model.nodes import Kind, Node, without_names
from treespec_core._model.registry import (
    FlattenWithKeysFn,
    NodeRegistryEntry,
    describe,
    find_by_class,
)
from treespec_core._registering.child_keys import child_key

if TYPE_CHECKING:
    from treespec_core._stored.records import WireNode

# Key functions written for torch or JAX give those libraries' keys, known here by class name.
_FOREIGN_KEYS: dict[str, tuple[Callable[[Any], KeyEntry], str]] = {
    "SequenceKey": (SequenceKey, "idx"),
    "MappingKey": (MappingKey, "key"),
    "DictKey": (MappingKey, "key"),
    "FlattenedIndexKey": (SequenceKey, "key"),
    "GetAttrKey": (GetAttrKey, "name"),
}


class CustomKind(Kind):
    """A type with flatten and unflatten functions. `detail` holds the entries, if it gave any.

    Two such kinds are equal when they stand for one class in one namespace, so a spec outlives
    taking a registration back and making it again.
    """

    is_custom = True

    def __init__(self, entry: NodeRegistryEntry, library: str = "") -> None:
        super().__init__(entry.type, entry.type.__name__)
        self.entry = entry
        self.library = library  # Whose functions these are, if they were adopted.
        self.namespace = entry.namespace
        self.can_resize = issubclass(entry.type, MutableMapping | MutableSequence | MutableSet)

    def open(self, value: Any) -> tuple[Node, Iterable[Any]]:
        children, context, entries = self._flatten(value)
        if self.entry.flatten_with_keys_fn is not None:
            entries = self._keys(self.entry.flatten_with_keys_fn, value, len(children))
        return Node(self, len(children), context, entries), children

    def children(self, value: Any) -> Iterable[Any]:
        return self._flatten(value)[0]

    def _flatten(self, value: Any) -> tuple[tuple[Any, ...], Any, tuple[Any, ...] | None]:
        result = self._call(self.entry.flatten_fn, "flatten", value)
        if not isinstance(result, tuple | list):
            raise TypeError(self._must_return(f"(children, context), not {type(result).__name__}"))
        if len(result) not in (2, 3):
            raise RuntimeError(self._must_return(f"2 or 3 items, not {len(result)}"))
        children = self._tuple(result[0], "children")
        if len(result) == 2 or result[2] is None:
            return children, result[1], None
        entries = self._tuple(result[2], "entries")
        self._check_count(len(entries), len(children), "flatten")
        return children, result[1], entries

    def _keys(self, function: FlattenWithKeysFn, value: Any, arity: int) -> tuple[Any, ...]:
        result = self._call(function, "flatten_with_keys", value)
        try:
            keyed, _ = result
            keys = tuple(_own_key(key) for key, _ in keyed)
        except (TypeError, ValueError) as error:
            expected = "([(key, child), ...], context)"
            raise TypeError(self._must_return(expected, "flatten_with_keys")) from error
        self._check_count(len(keys), arity, "flatten_with_keys")
        return keys

    def _tuple(self, items: Any, noun: str) -> tuple[Any, ...]:
        if type(items) is tuple:
            return items
        try:
            iterator = iter(items)
        except TypeError:
            message = self._must_return(f"an iterable of {noun}, not {type(items).__name__}")
            raise TypeError(message) from None
        return tuple(iterator)

    def _check_count(self, entries: int, arity: int, role: str) -> None:
        if entries != arity:
            expected = f"one entry for each of {count(arity, 'child', 'children')}, not {entries}"
            raise RuntimeError(self._must_return(expected, role))

    def _must_return(self, expected: str, role: str = "flatten") -> str:
        return f"the {role} function of {self.type.__qualname__} must return {expected}"

    def _call(self, function: Callable[..., Any], role: str, *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:
            error.add_note(f"in the {role} function of {self.type.__qualname__}")
            raise

    def close(self, node: Node, children: list[Any]) -> Any:
        return self._call(self.entry.unflatten_fn, "unflatten", tuple(children), node.context)

    def entries(self, node: Node) -> Sequence[Any]:
        return self.names(node) or range(node.arity)

    def names(self, node: Node) -> Sequence[Any] | None:
        if node.detail is None:
            return None
        return [entry.entry if isinstance(entry, KeyEntry) else entry for entry in node.detail]

    def settings(self, node: Node) -> Any:
        return without_names(node.context, self.entries(node))

    def key(self, node: Node, position: int) -> KeyEntry:
        plain = self._plain_key(node, position)
        return child_key(plain, position, node.detail is not None, self.namespace, self)

    def _plain_key(self, node: Node, position: int) -> KeyEntry:
        if node.detail is None:
            return SequenceKey(position)
        entry = node.detail[position]
        if isinstance(entry, KeyEntry):
            return entry
        if issubclass(self.type, Mapping):
            return MappingKey(entry)
        if isinstance(entry, str):
            return GetAttrKey(entry)
        return SequenceKey(entry) if isinstance(entry, int) else MappingKey(entry)

    def draw(self, node: Node, children: list[Doc]) -> Doc:
        names = self.names(node)
        if not names or names == list(range(node.arity)):
            return draw_opaque(self.label, node.context, children)
        names_show_context = node.context is None or (
            type(node.context) in (list, tuple) and list(node.context) == names
        )
        settings = [] if names_show_context else [("context", show(node.context))]
        return draw_call(self.label, names, children, settings)

    def dump_context(self, node: Node, dialect: Dialect) -> Any:
        """The JSON value that stands as the node's `context` in a file."""
        from treespec_core._stored.contexts import dump_custom_context

        return dump_custom_context(self.entry, node.context, dialect)

    def load_node(self, stored: WireNode) -> Node:
        """The node of this kind that a file describes.

        The problems of `stored` come from guessing what its context means. They count only for
        a kind that does use the form that was guessed.
        """
        from treespec_core._base.json_text import is_names
        from treespec_core._stored.contexts import load_custom_context

        context = load_custom_context(self.entry, stored)
        # Entries are not stored, but a mapping's context is nearly always its keys.
        has_keys = issubclass(self.type, Mapping) and is_names(context)
        entries = tuple(context) if has_keys and len(context) == stored.arity else None
        return Node(self, stored.arity, context, entries)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, CustomKind)
            and type(self) is type(other)
            and self.type is other.type
            and self.namespace == other.namespace
        )

    def __hash__(self) -> int:
        return hash(self.type)

    def __reduce__(self) -> tuple[Any, ...]:
        # The functions are often lambdas, so the process that unpickles supplies its own.
        return _registered_kind, (self.type, self.namespace)


def _registered_kind(cls: type, namespace: str) -> Kind:
    registration = find_by_class(cls, namespace)
    if registration is None:
        raise ValueError(
            f"cannot unpickle the treespec: {cls.__qualname__} is not registered in "
            f"{describe(namespace)}"
        )
    return registration.kind


def _own_key(key: Any) -> Any:
    if isinstance(key, KeyEntry) or type(key).__name__ not in _FOREIGN_KEYS:
        return key
    make, attribute = _FOREIGN_KEYS[type(key).__name__]
    return make(getattr(key, attribute))
