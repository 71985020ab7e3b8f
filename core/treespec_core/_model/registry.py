"""Which classes are nodes, in which namespace, and under which serialized name."""

from _thread import RLock
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

from treespec_core._model.containers import BUILT_IN, NONE, SORTED
from treespec_core._model.namedtuples import named_tuple_kind
from treespec_core._model.nodes import Kind

_RESERVED_NAMES = frozenset(
    {f"{cls.__module__}.{cls.__name__}" for cls in BUILT_IN}
    | {"collections.namedtuple", "builtins.structseq"}
)
_MOST_REMEMBERED_CLASSES = 4096

KindTable: TypeAlias = dict[type, Kind | None]
"""The kind of each class in one namespace; `None` for a leaf. `find_kind` fills it.

It is a plain dict because the interpreter has a fast path for exactly that.
"""


FlattenFn: TypeAlias = Callable[[Any], tuple[Any, ...]]
UnflattenFn: TypeAlias = Callable[[tuple[Any, ...], Any], Any]
FlattenWithKeysFn: TypeAlias = Callable[[Any], tuple[Iterable[tuple[Any, Any]], Any]]
ContextHook: TypeAlias = Callable[[Any], Any]


class NodeRegistryEntry(NamedTuple):
    """One registration: the arguments of `register_pytree_node`, with the class as `type`.

    >>> Pair = pytree.make_dataclass("Pair", ["left", "right"], namespace="demo")
    >>> entry = pytree.unregister_pytree_node(Pair, namespace="demo")
    >>> entry.namespace, entry.flatten_fn(Pair(1, 2))[0]
    ('demo', (1, 2))
    """

    type: type[Any]
    flatten_fn: FlattenFn
    unflatten_fn: UnflattenFn
    serialized_type_name: str | None = None
    to_dumpable_context: ContextHook | None = None
    from_dumpable_context: ContextHook | None = None
    flatten_with_keys_fn: FlattenWithKeysFn | None = None
    namespace: str = ""


NodeRegistryEntry.__module__ = "treespec_core"


class Registration(NamedTuple):
    kind: Kind
    entry: NodeRegistryEntry
    name: str | None
    """The serialized name; `None` when the class has no stable one."""


lock = RLock()
_by_class: dict[tuple[str, type], Registration] = {}
# `treespec snapshot` of every release reads this table, and the class names of its kinds.
_by_name: dict[tuple[str, str], Registration] = {}
# The open `dict_insertion_ordered` blocks, oldest first: the namespace and the mode of each.
_order_blocks: dict[object, tuple[str, bool]] = {}
_tables: dict[tuple[str, bool], KindTable] = {}


def kind_table(namespace: str, none_is_leaf: bool) -> KindTable:
    """The kinds as they are now. A later registration makes a new table and leaves this one."""
    try:
        return _tables[namespace, none_is_leaf]
    except (KeyError, TypeError):
        check_namespace(namespace)
    with lock:
        table: KindTable = dict(BUILT_IN)
        table[type(None)] = None if none_is_leaf else NONE
        newest_modes = dict(_order_blocks.values())
        if not newest_modes.get(namespace, newest_modes.get("", True)):
            table.update(SORTED)
        for scope in ("", namespace):
            table.update({cls: r.kind for (home, cls), r in _by_class.items() if home == scope})
        _tables[namespace, none_is_leaf] = table
    return table


def find_kind(table: KindTable, cls: type) -> Kind | None:
    """The kind of `cls`, which the table may not have met yet."""
    if cls not in table:
        table[cls] = named_tuple_kind(cls)
        # Drop the tables now and then, so that a program that keeps making classes frees them.
        if len(table) > _MOST_REMEMBERED_CLASSES + len(_by_class):
            _tables.clear()
    return table[cls]


@contextmanager
def dict_insertion_ordered(mode: bool, /, *, namespace: str = "") -> Iterator[None]:
    """Within the block, flatten dicts and defaultdicts in insertion order, or with sorted keys.

    Unflattening restores each dict's own order either way, and an `OrderedDict` is never sorted.
    Keys that cannot be compared are grouped by type. The choice holds for all threads and tasks.
    Where blocks overlap, the newest one that is still open counts.

    >>> with pytree.dict_insertion_ordered(False):
    ...     leaves, spec = pytree.tree_flatten({"y": 1, "x": 2})
    >>> leaves, spec.unflatten(leaves)
    ([2, 1], {'y': 1, 'x': 2})

    Args:
        mode: `True` for insertion order, which is the default; `False` for sorted keys.
        namespace: Choose for calls with this namespace only. A namespace that has made no
            choice follows the global one.
    """
    check_namespace(namespace)
    block = object()
    with lock:
        _order_blocks[block] = (namespace, bool(mode))
        _tables.clear()
    try:
        yield
    finally:
        with lock:
            del _order_blocks[block]
            _tables.clear()


def check_namespace(namespace: object) -> None:
    if not isinstance(namespace, str):
        raise TypeError(f"a namespace is a string, got {namespace!r}") from None


def check_registrable(cls: object, namespace: object) -> None:
    if not isinstance(cls, type):
        raise TypeError(f"expected a class, got {cls!r}")
    check_namespace(namespace)
    if cls in BUILT_IN:
        raise ValueError(f"{cls.__name__} is a built-in node type and cannot be changed")


def add_registration(kind: Kind, entry: NodeRegistryEntry, is_named: bool = True) -> None:
    cls, namespace = entry.type, entry.namespace
    name = serialized_name(entry) if is_named else None
    with lock:
        if is_registered_in(cls, namespace):
            raise ValueError(f"{cls.__qualname__} is already registered in {describe(namespace)}")
        registration = Registration(kind, entry, name)
        if name is not None:
            check_name_is_free(entry)
            if (holder := _by_name.get((namespace, name))) is not None:
                del _by_class[namespace, holder.entry.type]
            _by_name[namespace, name] = registration
        _by_class[namespace, cls] = registration
        _tables.clear()


def serialized_name(entry: NodeRegistryEntry) -> str | None:
    """`None` when the class has no stable name."""
    name = entry.serialized_type_name
    if name is None and "<" not in entry.type.__qualname__:
        name = dotted(entry.type)
    if name is not None and not isinstance(name, str):
        raise TypeError(f"a serialized name is a string, got {name!r}")
    if name in _RESERVED_NAMES:
        raise ValueError(f"the serialized name {name!r} belongs to a built-in node type")
    return name


def check_name_is_free(entry: NodeRegistryEntry) -> None:
    """An older definition of the same class gives way, as when a notebook cell runs twice."""
    name = serialized_name(entry)
    holder = None if name is None else _by_name.get((entry.namespace, name))
    if holder is not None and dotted(holder.entry.type) != dotted(entry.type):
        raise ValueError(
            f"the serialized name {name!r} is already registered in "
            f"{describe(entry.namespace)}, for {dotted(holder.entry.type)}"
        )


def is_registered_in(cls: type, namespace: str) -> bool:
    """Whether `cls` is registered in this very namespace."""
    return (namespace, cls) in _by_class


def remove_registration(cls: type, namespace: str) -> NodeRegistryEntry:
    with lock:
        registration = _by_class.pop((namespace, cls), None)
        if registration is None:
            raise ValueError(f"{cls.__qualname__} is not registered in {describe(namespace)}")
        if registration.name is not None:
            del _by_name[namespace, registration.name]
        _tables.clear()
    return registration.entry


def find_by_name(name: str, namespace: str) -> Registration | None:
    return _by_name.get((namespace, name)) or _by_name.get(("", name))


def find_by_class(cls: type, namespace: str) -> Registration | None:
    return _by_class.get((namespace, cls)) or _by_class.get(("", cls))


def describe(namespace: str) -> str:
    return f"namespace {namespace!r}" if namespace else "the global namespace"


def dotted(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"
