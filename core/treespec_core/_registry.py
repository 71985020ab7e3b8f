"""Which classes are nodes, in which namespace, and under which serialized name."""

from __future__ import annotations

from _thread import RLock
from typing import NamedTuple

from treespec_core._containers import BUILT_IN, NONE
from treespec_core._custom import (
    ContextHook,
    CustomKind,
    FlattenFn,
    FlattenWithKeysFn,
    NodeRegistryEntry,
    UnflattenFn,
)
from treespec_core._namedtuples import named_tuple_kind
from treespec_core._nodes import Kind

_RESERVED_NAMES = frozenset(
    {f"{cls.__module__}.{cls.__name__}" for cls in BUILT_IN}
    | {"collections.namedtuple", "builtins.structseq"}
)
_MOST_REMEMBERED_CLASSES = 4096


class Registration(NamedTuple):
    kind: Kind
    entry: NodeRegistryEntry
    name: str | None
    """The serialized name; `None` when the class has no stable one."""


class KindTable(dict[type, Kind | None]):
    """The kind of each class in one namespace; `None` for a leaf. It fills as classes turn up."""

    def __missing__(self, cls: type) -> Kind | None:
        kind = named_tuple_kind(cls)
        # The bound keeps a program that mints classes from growing without end.
        if len(self) < _MOST_REMEMBERED_CLASSES:
            self[cls] = kind
        return kind


_lock = RLock()
_by_class: dict[tuple[str, type], Registration] = {}
_by_name: dict[tuple[str, str], Registration] = {}
_tables: dict[tuple[str, bool], KindTable] = {}


def register_pytree_node(
    cls: type,
    flatten_fn: FlattenFn,
    unflatten_fn: UnflattenFn,
    *,
    serialized_type_name: str | None = None,
    to_dumpable_context: ContextHook | None = None,
    from_dumpable_context: ContextHook | None = None,
    flatten_with_keys_fn: FlattenWithKeysFn | None = None,
    namespace: str = "",
) -> type:
    """Teach the engine to look inside instances of `cls`, and return `cls`.

    >>> class Interval:
    ...     def __init__(self, low, high):
    ...         self.low, self.high = low, high
    >>> _ = pytree.register_pytree_node(
    ...     Interval,
    ...     lambda span: ((span.low, span.high), None, ("low", "high")),
    ...     lambda children, context: Interval(*children),
    ... )
    >>> pytree.tree_flatten([Interval(0, 9)])
    ([0, 9], TreeSpec([Interval(low=*, high=*)]))

    Args:
        cls: The class. Its subclasses stay leaves.
        flatten_fn: Gives `(children, context)` for an instance, and optionally a third item
            with a name for each child.
        unflatten_fn: Gives an instance for `(children, context)`.
        serialized_type_name: The name in dumps; `module.qualname` by default.
        to_dumpable_context: Turns a context into JSON data.
        from_dumpable_context: Undoes `to_dumpable_context`. Give both or neither.
        flatten_with_keys_fn: Gives `([(key, child), ...], context)`, for key paths.
        namespace: Register only for calls that pass this namespace. The default, `""`, is
            seen by every call.

    Raises:
        TypeError: `cls` is not a class, or `namespace` is not a string.
        ValueError: `cls` is built in, it or its name is taken in the namespace, or one hook
            came without the other.
    """
    check_registrable(cls, namespace)
    if (to_dumpable_context is None) != (from_dumpable_context is None):
        raise ValueError(
            f"give {cls.__qualname__} both to_dumpable_context and from_dumpable_context, "
            "or neither"
        )
    entry = NodeRegistryEntry(
        cls,
        flatten_fn,
        unflatten_fn,
        serialized_type_name,
        to_dumpable_context,
        from_dumpable_context,
        flatten_with_keys_fn,
        namespace,
    )
    add_registration(CustomKind(entry), entry)
    return cls


def unregister_pytree_node(cls: type, *, namespace: str = "") -> NodeRegistryEntry:
    """Take back the registration of `cls` in `namespace`, and return it.

    >>> class Unit: ...
    >>> _ = pytree.register_pytree_node(Unit, lambda unit: ((), None), lambda *_: Unit())
    >>> pytree.unregister_pytree_node(Unit).type is Unit
    True

    Raises:
        TypeError: `cls` is not a class, or `namespace` is not a string.
        ValueError: `cls` is built in, or not registered in `namespace`.
    """
    check_registrable(cls, namespace)
    with _lock:
        registration = _by_class.pop((namespace, cls), None)
        if registration is None:
            raise ValueError(f"{cls.__qualname__} is not registered in {describe(namespace)}")
        if registration.name is not None:
            del _by_name[namespace, registration.name]
        _tables.clear()
    return registration.entry


def check_registrable(cls: object, namespace: object) -> None:
    if not isinstance(cls, type):
        raise TypeError(f"expected a class, got {cls!r}")
    if not isinstance(namespace, str):
        raise TypeError(f"a namespace is a string, got {namespace!r}")
    if cls in BUILT_IN:
        raise ValueError(f"{cls.__name__} is a built-in node type and cannot be changed")


def add_registration(kind: Kind, entry: NodeRegistryEntry) -> None:
    cls, namespace = entry.type, entry.namespace
    name = entry.serialized_type_name
    if name is None and "<" not in cls.__qualname__:
        name = _dotted(cls)
    if name in _RESERVED_NAMES:
        raise ValueError(f"the serialized name {name!r} belongs to a built-in node type")
    with _lock:
        if (namespace, cls) in _by_class:
            raise ValueError(f"{cls.__qualname__} is already registered in {describe(namespace)}")
        registration = Registration(kind, entry, name)
        if name is not None:
            holder = _by_name.get((namespace, name))
            if holder is not None:
                if _dotted(holder.entry.type) != _dotted(cls):
                    raise ValueError(
                        f"the serialized name {name!r} is already registered in "
                        f"{describe(namespace)}, for {_dotted(holder.entry.type)}"
                    )
                # The same class was defined again, as when a notebook cell runs twice.
                del _by_class[namespace, holder.entry.type]
            _by_name[namespace, name] = registration
        _by_class[namespace, cls] = registration
        _tables.clear()


def kind_table(namespace: str, none_is_leaf: bool) -> KindTable:
    """The kinds as they are now. A later registration makes a new table and leaves this one."""
    try:
        return _tables[namespace, none_is_leaf]
    except KeyError:
        pass
    if not isinstance(namespace, str):
        raise TypeError(f"a namespace is a string, got {namespace!r}")
    with _lock:
        table = KindTable(BUILT_IN)
        table[type(None)] = None if none_is_leaf else NONE
        for scope in ("", namespace):
            table.update({cls: r.kind for (home, cls), r in _by_class.items() if home == scope})
        _tables[namespace, none_is_leaf] = table
    return table


def find_by_name(name: str, namespace: str) -> Registration | None:
    return _by_name.get((namespace, name)) or _by_name.get(("", name))


def find_by_class(cls: type, namespace: str) -> Registration | None:
    return _by_class.get((namespace, cls)) or _by_class.get(("", cls))


def describe(namespace: str) -> str:
    return f"namespace {namespace!r}" if namespace else "the global namespace"


def _dotted(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"
