"""Key paths: the steps from the root of a tree to one of its values."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NoReturn, TypeAlias

from treespec_core._base.layout import printable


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

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.entry,)


class SequenceKey(KeyEntry):
    """A step by position.

    >>> step = pytree.SequenceKey(1)
    >>> str(step), step.idx, step.get("ab")
    ('[1]', 1, 'b')
    """

    __module__ = "treespec_core"
    __slots__ = ()
    __match_args__ = ("idx",)

    def __init__(self, idx: int) -> None:
        super().__init__(idx)

    @property
    def idx(self) -> int:
        position: int = self.entry
        return position


class MappingKey(KeyEntry):
    """A step by key.

    >>> step = pytree.MappingKey("lr")
    >>> str(step), step.key, step.get({"lr": 0.1})
    ("['lr']", 'lr', 0.1)
    """

    __module__ = "treespec_core"
    __slots__ = ()
    __match_args__ = ("key",)

    def __init__(self, key: Hashable) -> None:
        super().__init__(key)

    @property
    def key(self) -> Any:
        return self.entry


class GetAttrKey(KeyEntry):
    """A step by attribute.

    >>> step = pytree.GetAttrKey("imag")
    >>> str(step), step.name, step.get(2j)
    ('.imag', 'imag', 2.0)
    """

    __module__ = "treespec_core"
    __slots__ = ("_position",)
    __match_args__ = ("name",)

    def __init__(self, name: str) -> None:
        super().__init__(name)

    @property
    def name(self) -> str:
        name: str = self.entry
        return name

    def get(self, obj: Any) -> Any:
        return getattr(obj, self.entry)

    def __reduce__(self) -> tuple[Any, ...]:
        if hasattr(self, "_position"):
            return field_key, (self.entry, self._position)
        return super().__reduce__()

    def __str__(self) -> str:
        return f".{self.entry}"


def field_key(name: str, position: int) -> GetAttrKey:
    """The step to a namedtuple's field, whose raw entry is its position."""
    key = GetAttrKey(name)
    object.__setattr__(key, "_position", position)
    return key


def raw_entry(key: KeyEntry) -> Any:
    return getattr(key, "_position", key.entry)


KeyPath: TypeAlias = tuple[KeyEntry, ...]


class PyTreeAccessor(tuple[KeyEntry, ...]):
    """A key path that can be called on a tree to fetch its value.

    >>> (accessor,) = pytree.tree_accessors({"sizes": [8]})
    >>> accessor({"sizes": [16]}), accessor.path, accessor.codify("config")
    (16, ('sizes', 0), "config['sizes'][0]")
    """

    __module__ = "treespec_core"
    __slots__ = ()

    @property
    def path(self) -> tuple[Any, ...]:
        """The raw entries, as `tree_paths` gives them."""
        return tuple(map(raw_entry, self))

    def codify(self, root: str = "") -> str:
        """The Python expression that fetches the value from a variable called `root`."""
        return root + keystr(self)

    def __call__(self, obj: Any) -> Any:
        return key_get(obj, self)

    def __repr__(self) -> str:
        return f"PyTreeAccessor({self.codify('*')})"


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
    return printable("".join(steps) or "the root")


def repeated(names: Sequence[str]) -> str | None:
    """The first field name that appears a second time."""
    seen = set()
    for name in names:
        if name in seen:
            return name
        seen.add(name)
    return None
