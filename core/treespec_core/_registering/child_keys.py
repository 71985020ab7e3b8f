"""Key path steps that reach the child of a custom node through its flatten function.

A class need not offer its children as items or attributes, or may offer other values there. These
steps print and compare as the plain ones that they extend.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from treespec_core._model.keys import GetAttrKey, KeyEntry, MappingKey, SequenceKey
from treespec_core._model.nodes import Kind
from treespec_core._model.registry import find_by_class


class _ChildKey(KeyEntry):
    """Its attributes are the arguments of `child_key`."""

    plain: KeyEntry
    position: int
    is_named: bool
    namespace: str
    kind: Kind | None

    def get(self, obj: Any) -> Any:
        kind = self.kind
        if kind is None or kind.type is not type(obj):
            registration = find_by_class(type(obj), self.namespace)
            kind = None if registration is None else registration.kind
        if kind is None:
            return self.plain.get(obj)
        # Flattening a wide mapping again for each of its keys would take quadratic time.
        if isinstance(self, MappingKey) and isinstance(obj, Mapping) and self.entry in obj:
            return obj[self.entry]
        if not self.is_named:
            return tuple(kind.children(obj))[self.position]
        node, children = kind.open(obj)
        names = list(kind.names(node) or ())
        if names[self.position : self.position + 1] == [self.entry]:
            return tuple(children)[self.position]
        if self.entry in names:
            return tuple(children)[names.index(self.entry)]
        return self.plain.get(obj)

    def __eq__(self, other: object) -> bool:
        return self.plain == (other.plain if isinstance(other, _ChildKey) else other)

    def __hash__(self) -> int:
        return hash(self.plain)

    def __repr__(self) -> str:
        return repr(self.plain)

    def __reduce__(self) -> tuple[Any, ...]:
        # Without the kind, since a path must pickle even where its classes do not.
        return child_key, (self.plain, self.position, self.is_named, self.namespace)


_CLASSES: dict[type, type] = {
    plain: type(plain.__name__, (_ChildKey, plain), {"__module__": __name__})
    for plain in (SequenceKey, MappingKey, GetAttrKey)
}


def child_key(
    plain: KeyEntry, position: int, is_named: bool, namespace: str, kind: Kind | None = None
) -> KeyEntry:
    """A step that equals `plain`. It finds its child by name if `is_named`, else by `position`."""
    if type(plain) not in _CLASSES:
        return plain  # A class of the user's, with its own `get`.
    key: KeyEntry = _CLASSES[type(plain)](plain.entry)
    vars(key).update(
        plain=plain, position=position, is_named=is_named, namespace=namespace, kind=kind
    )
    return key
