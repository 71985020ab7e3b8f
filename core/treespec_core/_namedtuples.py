"""Recognises namedtuples and PyStructSequence types, which are nodes without registration."""

from __future__ import annotations

from types import MemberDescriptorType
from typing import Any

from treespec_core._containers import NamedTupleKind

_CAN_BE_SUBCLASSED = 1 << 10  # Py_TPFLAGS_BASETYPE


def is_namedtuple_class(cls: object) -> bool:
    """Whether `cls` is a class that `collections.namedtuple` or `typing.NamedTuple` could make.

    >>> from collections import namedtuple
    >>> pytree.is_namedtuple_class(namedtuple("Size", "w h")), pytree.is_namedtuple_class(tuple)
    (True, False)
    """
    fields = getattr(cls, "_fields", None)
    return (
        isinstance(cls, type)
        and issubclass(cls, tuple)
        and isinstance(fields, tuple)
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
        and not cls.__flags__ & _CAN_BE_SUBCLASSED
    )


def named_tuple_kind(cls: Any) -> NamedTupleKind | None:
    """The kind for a namedtuple class or a PyStructSequence type; `None` for any other class."""
    if is_namedtuple_class(cls):
        return NamedTupleKind(cls, cls._fields, is_structseq=False)
    if is_structseq_class(cls):
        names = [name for name, item in vars(cls).items() if type(item) is MemberDescriptorType]
        return NamedTupleKind(cls, tuple(names[: cls.n_sequence_fields]), is_structseq=True)
    return None
