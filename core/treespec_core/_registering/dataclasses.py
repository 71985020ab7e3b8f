"""The calls that make a class a node by its fields.

`dataclasses` and the kinds are slow to import, so each function imports what it needs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, dataclass_transform, overload

from treespec_core._model.keys import repeated
from treespec_core._model.registry import add_registration, check_namespace, check_registrable
from treespec_core._registering.reexport import calling_module
from treespec_core._registering.registration import ClassT, call_or_decorate

_FLAG = "pytree_node"


def field(
    *, pytree_node: bool = True, metadata: dict[Any, Any] | None = None, **kwargs: Any
) -> Any:
    """`dataclasses.field`, which also says whether the field is a child or part of the context.

    The flag is kept as `metadata["pytree_node"]`.

    >>> pytree.field(default="relu", pytree_node=False).metadata["pytree_node"]
    False

    Raises:
        ValueError: A child has `init=False`, so the node could not be rebuilt.
    """
    import dataclasses

    if pytree_node and not kwargs.get("init", True):
        raise ValueError(
            "a child must be an argument of __init__; write field(init=False, pytree_node=False)"
        )
    return dataclasses.field(metadata={**(metadata or {}), _FLAG: pytree_node}, **kwargs)


@overload
def dataclass(
    cls: None = None,
    /,
    *,
    namespace: str = "",
    serialized_type_name: str | None = None,
    **dataclass_kwargs: Any,
) -> Callable[[ClassT], ClassT]: ...
@overload
def dataclass(
    cls: ClassT,
    /,
    *,
    namespace: str = "",
    serialized_type_name: str | None = None,
    **dataclass_kwargs: Any,
) -> ClassT: ...
@dataclass_transform(field_specifiers=(field,))
def dataclass(
    cls: ClassT | None = None,
    /,
    *,
    namespace: str = "",
    serialized_type_name: str | None = None,
    **dataclass_kwargs: Any,
) -> ClassT | Callable[[ClassT], ClassT]:
    """`dataclasses.dataclass`, which also registers the class as `register_dataclass` does.

    >>> @pytree.dataclass(frozen=True)
    ... class Dense:
    ...     weight: list
    ...     activation: str = pytree.field(default="relu", pytree_node=False)
    >>> pytree.tree_flatten(Dense([1, 2]))
    ([1, 2], TreeSpec(Dense(weight=[*, *], activation='relu')))
    """
    import dataclasses

    check_namespace(namespace)

    def decorate(target: ClassT) -> ClassT:
        check_registrable(target, namespace)
        made: Any = dataclasses.dataclass(**dataclass_kwargs)(target)
        registered: ClassT = register_dataclass(
            made, namespace=namespace, serialized_type_name=serialized_type_name
        )
        return registered

    return decorate if cls is None else decorate(cls)


def make_dataclass(
    cls_name: str,
    fields: Iterable[Any],
    *,
    namespace: str = "",
    serialized_type_name: str | None = None,
    **kwargs: Any,
) -> type:
    """`dataclasses.make_dataclass`, which also registers the class. It is the caller's module's.

    >>> Span = pytree.make_dataclass("Span", ["start", ("stop", int)])
    >>> pytree.tree_map(lambda n: n + 1, Span(0, 9))
    Span(start=1, stop=10)
    """
    import dataclasses

    module = kwargs.pop("module", None) or calling_module()
    cls = dataclasses.make_dataclass(cls_name, fields, **kwargs)
    cls.__module__ = module
    return register_dataclass(cls, namespace=namespace, serialized_type_name=serialized_type_name)


@overload
def register_node(
    cls: str | None = None,
    /,
    *,
    namespace: str | None = None,
    serialized_type_name: str | None = None,
) -> Callable[[ClassT], ClassT]: ...
@overload
def register_node(
    cls: ClassT, /, *, namespace: str | None = None, serialized_type_name: str | None = None
) -> ClassT: ...
def register_node(
    cls: ClassT | str | None = None,
    /,
    *,
    namespace: str | None = None,
    serialized_type_name: str | None = None,
) -> ClassT | Callable[[ClassT], ClassT]:
    """`register_dataclass` as a decorator or a call. A string in place of `cls` is the namespace.

    >>> import dataclasses
    >>> @pytree.register_node("audio")
    ... @dataclasses.dataclass
    ... class Clip:
    ...     samples: list
    >>> pytree.tree_leaves(Clip([3, 1]), namespace="audio")
    [3, 1]
    """

    def register(target: Any, scope: str) -> None:
        register_dataclass(target, namespace=scope, serialized_type_name=serialized_type_name)

    return call_or_decorate(register, cls, namespace)


def register_dataclass(
    cls: ClassT,
    data_fields: Iterable[str] | None = None,
    meta_fields: Iterable[str] | None = None,
    *,
    drop_fields: Iterable[str] = (),
    namespace: str = "",
    serialized_type_name: str | None = None,
) -> ClassT:
    """Register an existing dataclass, and return it.

    Given one list of fields, the other arguments of `__init__` make up the other list. Given
    neither, each field is a child unless it is a `field(pytree_node=False)`. A field with
    `init=False` is left to `__post_init__` unless `meta_fields` names it.

    >>> import dataclasses
    >>> Clip = dataclasses.make_dataclass("Clip", ["samples", "rate"])
    >>> _ = pytree.register_dataclass(Clip, ["samples"])
    >>> pytree.tree_flatten(Clip([3, 1], 16000))
    ([3, 1], TreeSpec(Clip(samples=[*, *], rate=16000)))

    Args:
        cls: The dataclass.
        data_fields: The children, in this order.
        meta_fields: The fields that stay in the context, where they count in `==`.
        drop_fields: Fields that are neither. They come back as their defaults.

    Raises:
        TypeError: `cls` is not a dataclass, it has an `InitVar`, or a child has `init=False`.
        ValueError: A field is unknown, listed twice, listed nowhere, or dropped without a
            default; or the class is already registered in `namespace`.
    """
    import dataclasses

    from treespec_core._registering.attribute_kinds import DataclassKind

    check_registrable(cls, namespace)
    name = cls.__qualname__
    if not dataclasses.is_dataclass(cls):
        raise TypeError(f"{name} is not a dataclass")
    for declared in cls.__dataclass_fields__.values():
        # `dataclasses` has no public way to tell an InitVar from a ClassVar.
        if getattr(declared, "_field_type", None) is vars(dataclasses)["_FIELD_INITVAR"]:
            raise TypeError(f"{name} has the InitVar {declared.name!r}, so it cannot be rebuilt")
    fields = {declared.name: declared for declared in dataclasses.fields(cls)}
    dropped = _names(drop_fields)
    data, meta = _split_fields(name, fields, data_fields, meta_fields, dropped)
    arguments = [declared for declared in fields.values() if declared.init]
    required = [f.name for f in arguments if f.default is f.default_factory is dataclasses.MISSING]
    for argument in (declared.name for declared in arguments):
        if argument not in (*data, *meta, *dropped):
            raise ValueError(f"the field {argument!r} of {name} is not data, meta or dropped")
        if argument in dropped and argument in required:
            raise ValueError(f"the field {argument!r} of {name} needs a default to be dropped")
    kind = DataclassKind(
        cls,
        serialized_type_name,
        namespace,
        data=data,
        meta=meta,
        required=required,
        optional=[declared.name for declared in arguments if declared.name not in required],
    )
    add_registration(kind, kind.entry)
    return cls


def _split_fields(
    owner: str,
    fields: dict[str, Any],
    data_fields: Iterable[str] | None,
    meta_fields: Iterable[str] | None,
    dropped: tuple[str, ...],
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    data, meta = _names(data_fields or ()), _names(meta_fields or ())
    listed = (*data, *meta, *dropped)
    for name in listed:
        if name not in fields:
            raise ValueError(f"{owner} has no field {name!r}; it has {', '.join(fields) or 'none'}")
    if (twice := repeated(listed)) is not None:
        raise ValueError(f"the field {twice!r} of {owner} is listed twice")
    unlisted = [name for name in fields if name not in listed]
    if data_fields is None and meta_fields is None:
        data = tuple(name for name in unlisted if fields[name].metadata.get(_FLAG, True))
    others = tuple(name for name in unlisted if fields[name].init and name not in data)
    if meta_fields is None:
        meta = others
    elif data_fields is None:
        data = others
    for name in data:
        if not fields[name].init:
            raise TypeError(
                f"the field {name!r} of {owner} has init=False, so it cannot be a child; "
                "declare it with field(init=False, pytree_node=False)"
            )
    return data, meta


def _names(names: Iterable[str]) -> tuple[str, ...]:
    listed = tuple(names)
    if isinstance(names, str) or not all(isinstance(name, str) for name in listed):
        raise TypeError(f"expected a list of field names, got {names!r}")
    return listed


def register_generic(
    cls: ClassT,
    fields: Iterable[str] | None = None,
    *,
    namespace: str = "",
    serialized_type_name: str | None = None,
) -> ClassT:
    """Register any class by its attributes, and return it.

    The children are `fields`, or else every slot and `__dict__` item that is set, sorted by name.
    Rebuilding skips `__init__`, sets the attributes, and calls `__post_init__` if there is one.

    >>> class Result:
    ...     def __init__(self):
    ...         self.scores, self.best = [0.2, 0.8], 1
    >>> _ = pytree.register_generic(Result)
    >>> pytree.tree_flatten(Result())
    ([1, 0.2, 0.8], TreeSpec(Result(best=*, scores=[*, *])))

    Raises:
        TypeError: `cls` is not a class.
        ValueError: It is already registered in `namespace`, or a field is listed twice.
    """
    from treespec_core._registering.attribute_kinds import GenericKind

    check_registrable(cls, namespace)
    kind = GenericKind(cls, serialized_type_name, namespace)
    if fields is not None:
        kind.fields = _names(fields)
        if (twice := repeated(kind.fields)) is not None:
            raise ValueError(f"the field {twice!r} of {cls.__qualname__} is listed twice")
    add_registration(kind, kind.entry)
    return cls
