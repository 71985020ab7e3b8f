"""Key paths: the steps from the root of a tree to one of its values."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, NoReturn, TypeAlias


class KeyEntry:
    """One step of a key path. Steps of different classes are never equal."""

    __slots__ = ("entry",)
    entry: Any

    def __init__(self, entry: Any) -> None:
        object.__setattr__(self, "entry", entry)

    def get(self, obj: Any) -> Any:
        """Take this step into `obj`."""
        return obj[self.entry]

    def __str__(self) -> str:
        return f"[{self.entry!r}]"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.entry!r})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, KeyEntry) or type(other) is not type(self):
            return NotImplemented
        return self.entry is other.entry or bool(self.entry == other.entry)

    def __hash__(self) -> int:
        return hash(self.entry)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __reduce__(self) -> tuple[type[KeyEntry], tuple[Any]]:
        return type(self), (self.entry,)


class SequenceKey(KeyEntry):
    """A step by position, written `[0]`."""

    __slots__ = ()
    __match_args__ = ("idx",)

    def __init__(self, idx: int) -> None:
        super().__init__(idx)

    @property
    def idx(self) -> int:
        position: int = self.entry
        return position


class MappingKey(KeyEntry):
    """A step by key, written `['name']`."""

    __slots__ = ()
    __match_args__ = ("key",)

    def __init__(self, key: Hashable) -> None:
        super().__init__(key)

    @property
    def key(self) -> Any:
        return self.entry


class GetAttrKey(KeyEntry):
    """A step by attribute, written `.name`."""

    __slots__ = ()
    __match_args__ = ("name",)

    def __init__(self, name: str) -> None:
        super().__init__(name)

    @property
    def name(self) -> str:
        name: str = self.entry
        return name

    def get(self, obj: Any) -> Any:
        return getattr(obj, self.entry)

    def __str__(self) -> str:
        return f".{self.entry}"


KeyPath: TypeAlias = tuple[KeyEntry, ...]


def keystr(kp: KeyPath) -> str:
    """Write a key path as the Python that follows it.

    >>> pytree.keystr((pytree.MappingKey("blocks"), pytree.SequenceKey(2), pytree.GetAttrKey("w")))
    "['blocks'][2].w"
    """
    return "".join(map(str, kp))


def key_get(obj: Any, kp: KeyPath) -> Any:
    """The value that the key path `kp` reaches in `obj`.

    >>> pytree.key_get({"sizes": [8, 16]}, (pytree.MappingKey("sizes"), pytree.SequenceKey(1)))
    16
    """
    for key in kp:
        obj = key.get(obj)
    return obj


def describe_place(path: Iterable[KeyEntry]) -> str:
    """A path for a message, with the middle of a very long one left out."""
    steps = [str(key) for key in path]
    if len(steps) > 24:
        steps[12:-12] = [f"...({len(steps) - 24} more)..."]
    return "".join(steps) or "the root"
