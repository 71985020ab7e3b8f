"""Recognises namedtuples and PyStructSequence types, which are nodes without registration."""

from __future__ import annotations

from types import MemberDescriptorType
from typing import Any

from treespec_core._model.containers import NamedTupleKind

CAN_BE_SUBCLASSED = 1 << 10  # Py_TPFLAGS_BASETYPE


def is_namedtuple_class(cls: object) -> bool:
    """Whether `cls` is a class that `collections.namedtuple` or `typing.NamedTuple` could make.

    >>> from collections import namedtuple
    >>> pytree.is_namedtuple_class(namedtuple("Size", "w h")), pytree.is_namedtuple_class(tuple)
    (True, False)
    """
    return (
        isinstance(cls, type)
        and issubclass(cls, tuple)
        and isinstance(fields := getattr(cls, "_fields", None), tuple)
        and all(type(field) is str for field in fields)
        and callable(getattr(cls, "_make", None))
        and callable(getattr(cls, "_asdict", None))
    )


def is_structseq_class(cls: object) -> bool:
    """Whether `cls` is a PyStructSequence type, the namedtuple of C extensions.

    >>> import os
    >>> pytree.is_structseq_class(os.terminal_size), pytree.is_structseq_class(tuple)
    (True, False)
    """
    return (
        isinstance(cls, type)
        and cls.__bases__ == (tuple,)
        and isinstance(getattr(cls, "n_sequence_fields", None), int)
        and not cls.__flags__ & CAN_BE_SUBCLASSED
    )


def is_namedtuple(obj: object) -> bool:
    """Whether `obj` is a namedtuple class, or an instance of one.

    >>> from collections import namedtuple
    >>> Size = namedtuple("Size", "w h")
    >>> pytree.is_namedtuple(Size), pytree.is_namedtuple(Size(4, 3)), pytree.is_namedtuple((4, 3))
    (True, True, False)
    """
    return is_namedtuple_class(_class_of(obj))


def is_namedtuple_instance(obj: object) -> bool:
    """Whether `obj` is an instance of a namedtuple class.

    >>> from collections import namedtuple
    >>> Size = namedtuple("Size", "w h")
    >>> pytree.is_namedtuple_instance(Size(4, 3)), pytree.is_namedtuple_instance(Size)
    (True, False)
    """
    return is_namedtuple_class(type(obj))


def namedtuple_fields(obj: object) -> tuple[str, ...]:
    """The field names of a namedtuple class or instance.

    >>> from collections import namedtuple
    >>> pytree.namedtuple_fields(namedtuple("Size", "w h"))
    ('w', 'h')

    Raises:
        TypeError: `obj` is neither.
    """
    if not is_namedtuple(obj):
        raise TypeError(f"expected a namedtuple class or instance, got {_class_of(obj).__name__}")
    fields: tuple[str, ...] = _class_of(obj)._fields
    return fields


def is_structseq(obj: object) -> bool:
    """Whether `obj` is a PyStructSequence type, or an instance of one.

    >>> import sys, time
    >>> pytree.is_structseq(time.struct_time), pytree.is_structseq(sys.version_info)
    (True, True)
    """
    return is_structseq_class(_class_of(obj))


def is_structseq_instance(obj: object) -> bool:
    """Whether `obj` is an instance of a PyStructSequence type.

    >>> import time
    >>> pytree.is_structseq_instance(time.gmtime()), pytree.is_structseq_instance(time.struct_time)
    (True, False)
    """
    return is_structseq_class(type(obj))


def structseq_fields(obj: object) -> tuple[str, ...]:
    """The names of the positional fields of a PyStructSequence type or instance.

    >>> import os
    >>> pytree.structseq_fields(os.terminal_size)
    ('columns', 'lines')

    Raises:
        TypeError: `obj` is neither.
    """
    cls = _class_of(obj)
    if not is_structseq_class(cls):
        raise TypeError(f"expected a PyStructSequence type or instance, got {cls.__name__}")
    names = [name for name, item in vars(cls).items() if type(item) is MemberDescriptorType]
    return tuple(names[: cls.n_sequence_fields])


def _class_of(obj: object) -> Any:
    return obj if isinstance(obj, type) else type(obj)


def named_tuple_kind(cls: Any) -> NamedTupleKind | None:
    """The kind for a namedtuple class or a PyStructSequence type; `None` for any other class."""
    if is_namedtuple_class(cls):
        return NamedTupleKind(cls, cls._fields, is_structseq=False)
    if is_structseq_class(cls):
        return NamedTupleKind(cls, structseq_fields(cls), is_structseq=True)
    return None
