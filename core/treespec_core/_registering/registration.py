"""The calls that make a class a node, given the functions that take it apart."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, overload

from treespec_core._model.containers import NamedTupleKind
from treespec_core._model.namedtuples import is_namedtuple_class, namedtuple_fields
from treespec_core._model.registry import (
    ContextHook,
    FlattenFn,
    FlattenWithKeysFn,
    NodeRegistryEntry,
    UnflattenFn,
    add_registration,
    check_namespace,
    check_registrable,
    find_kind,
    kind_table,
    remove_registration,
)
from treespec_core._registering.custom import CustomKind

ClassT = TypeVar("ClassT", bound=type)


def register_pytree_node(
    cls: ClassT,
    flatten_fn: FlattenFn,
    unflatten_fn: UnflattenFn,
    *,
    serialized_type_name: str | None = None,
    to_dumpable_context: ContextHook | None = None,
    from_dumpable_context: ContextHook | None = None,
    flatten_with_keys_fn: FlattenWithKeysFn | None = None,
    namespace: str = "",
) -> ClassT:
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
    for role, function in (("flatten_fn", flatten_fn), ("unflatten_fn", unflatten_fn)):
        if not callable(function):
            raise TypeError(f"the {role} of {cls.__qualname__} cannot be called: {function!r}")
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
    return remove_registration(cls, namespace)


@overload
def register_pytree_node_class(
    cls: str | None = None,
    /,
    *,
    namespace: str | None = None,
    serialized_type_name: str | None = None,
    to_dumpable_context: ContextHook | None = None,
    from_dumpable_context: ContextHook | None = None,
) -> Callable[[ClassT], ClassT]: ...
@overload
def register_pytree_node_class(
    cls: ClassT,
    /,
    *,
    namespace: str | None = None,
    serialized_type_name: str | None = None,
    to_dumpable_context: ContextHook | None = None,
    from_dumpable_context: ContextHook | None = None,
) -> ClassT: ...
def register_pytree_node_class(
    cls: ClassT | str | None = None,
    /,
    *,
    namespace: str | None = None,
    serialized_type_name: str | None = None,
    to_dumpable_context: ContextHook | None = None,
    from_dumpable_context: ContextHook | None = None,
) -> ClassT | Callable[[ClassT], ClassT]:
    """Register a class by its own methods. It works as a call and as a decorator.

    The class has `__tree_flatten__(self)` and the classmethod `__tree_unflatten__(cls, context,
    children)`, which takes the context first. The names `tree_flatten` and `tree_unflatten` do
    too, and such a class gains the other pair. A string in place of `cls` is the namespace.

    >>> @pytree.register_pytree_node_class("units")
    ... class Length:
    ...     def __init__(self, amount, unit):
    ...         self.amount, self.unit = amount, unit
    ...     def __tree_flatten__(self):
    ...         return [self.amount], self.unit, ["amount"]
    ...     @classmethod
    ...     def __tree_unflatten__(cls, context, children):
    ...         return cls(children[0], context)
    >>> pytree.tree_structure(Length(5, "km"), namespace="units")
    TreeSpec(Length(amount=*, context='km'), namespace='units')

    Raises:
        TypeError: The class has neither pair of methods, or the namespace is not a string.
        ValueError: The namespace is given twice, or the class is already registered in it.
    """

    def register(target: Any, scope: str) -> None:
        check_registrable(target, scope)
        has_dunders = _has_methods(target, "__tree_flatten__", "__tree_unflatten__")
        if not has_dunders and not _has_methods(target, "tree_flatten", "tree_unflatten"):
            raise TypeError(
                f"{target.__qualname__} needs the methods __tree_flatten__ and "
                "__tree_unflatten__, or tree_flatten and tree_unflatten"
            )
        register_pytree_node(
            target,
            lambda node: node.__tree_flatten__(),
            lambda children, context: target.__tree_unflatten__(context, children),
            serialized_type_name=serialized_type_name,
            to_dumpable_context=to_dumpable_context,
            from_dumpable_context=from_dumpable_context,
            namespace=scope,
        )
        if not has_dunders:
            # These delegate, so that a subclass's own plain pair is the one that runs.
            target.__tree_flatten__ = lambda self: self.tree_flatten()
            target.__tree_unflatten__ = classmethod(
                lambda owner, context, children: owner.tree_unflatten(context, children)
            )

    return call_or_decorate(register, cls, namespace)


def _has_methods(cls: type, *names: str) -> bool:
    return all(callable(getattr(cls, name, None)) for name in names)


def call_or_decorate(
    register: Callable[[Any, str], object], cls: ClassT | str | None, namespace: str | None
) -> ClassT | Callable[[ClassT], ClassT]:
    """Serve `@f`, `@f("namespace")`, `@f(namespace=...)` and `f(cls)` alike."""
    if isinstance(cls, str):
        if namespace is not None:
            raise ValueError(f"the namespace is given twice: {cls!r} and {namespace!r}")
        cls, namespace = None, cls
    scope = "" if namespace is None else namespace
    check_namespace(scope)

    def decorate(target: ClassT) -> ClassT:
        register(target, scope)
        return target

    return decorate if cls is None else decorate(cls)


def register_namedtuple(
    cls: ClassT, *, serialized_type_name: str | None = None, namespace: str = ""
) -> ClassT:
    """Give a namedtuple class its name in dumps, and return it. It is a node without this call.

    >>> from collections import namedtuple
    >>> Size = pytree.register_namedtuple(namedtuple("Size", "w h"), serialized_type_name="ui.Size")
    >>> '"ui.Size"' in pytree.treespec_dumps(pytree.tree_structure(Size(4, 3)), dialect="torch")
    True

    Raises:
        TypeError: `cls` is not a namedtuple class.
        ValueError: It or its name is already registered in `namespace`.
    """
    if not is_namedtuple_class(cls):
        raise TypeError(f"expected a namedtuple class, got {cls!r}")
    check_registrable(cls, namespace)
    add_registration(*namedtuple_registration(cls, serialized_type_name, namespace))
    return cls


def namedtuple_registration(
    cls: type, serialized_type_name: str | None, namespace: str
) -> tuple[NamedTupleKind, NodeRegistryEntry]:
    kind = NamedTupleKind(cls, namedtuple_fields(cls), is_structseq=False)
    kind.namespace = namespace
    entry = NodeRegistryEntry(
        cls,
        lambda value: (tuple(value), None),
        lambda children, context: cls(*children),
        serialized_type_name,
        namespace=namespace,
    )
    return kind, entry


def register_object_graph(
    cls: ClassT, *, serialized_type_name: str | None = None, namespace: str = ""
) -> ClassT:
    """Register a class, such as a cache, as one node whose leaves are all the arrays inside it.

    All else goes into the context through `flatten_to_context`. To exchange dumps with
    transformers, give its name for the class, `module:qualname`. It works as a decorator too.

    >>> import numpy as np
    >>> @pytree.register_object_graph
    ... class Cache:
    ...     def __init__(self):
    ...         self.layers, self.window = [{"keys": np.zeros(2)}], 128
    >>> pytree.tree_structure(Cache())
    TreeSpec(Cache(layers=[{'keys': *}], window=128))
    >>> pytree.tree_accessors(Cache())
    [PyTreeAccessor(*.layers[0]['keys'])]

    Raises:
        TypeError: `cls` is not a class.
        ValueError: It or its name is already registered in `namespace`.
    """
    from treespec_core._registering.object_graph import graph_kind

    check_registrable(cls, namespace)
    kind = graph_kind(cls, serialized_type_name, namespace)
    add_registration(kind, kind.entry)
    return cls


def is_registered(cls: type, *, namespace: str = "") -> bool:
    """Whether instances of `cls` are nodes: registered, built in, namedtuples or structseqs.

    >>> pytree.is_registered(list), pytree.is_registered(frozenset)
    (True, False)
    """
    if not isinstance(cls, type):
        raise TypeError(f"expected a class, got {cls!r}")
    return find_kind(kind_table(namespace, none_is_leaf=False), cls) is not None
