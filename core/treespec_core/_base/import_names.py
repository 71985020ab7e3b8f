"""Importable things and their `module:qualname`."""

from __future__ import annotations

import sys
from functools import reduce
from importlib import import_module
from typing import Any


def import_name(path: str) -> Any:
    """Import what `path` names. Raises `ValueError`."""
    module, _, qualname = path.partition(":")
    try:
        return reduce(getattr, qualname.split("."), import_module(module))
    except Exception as error:  # Importing runs the module, which may raise anything.
        raise ValueError(f"cannot import {path!r}: {error}") from error


def import_enum(path: str, member: str) -> Any:
    from enum import EnumType

    cls = import_name(path)
    if not isinstance(cls, EnumType) or member not in cls.__members__:
        raise ValueError(f"{path!r} is not an enum with the member {member!r}")
    return cls[member]


def name_of(target: Any) -> str:
    """The name under which importing gives `target` back. Raises `ValueError` if there is none."""
    module, qualname = getattr(target, "__module__", None), getattr(target, "__qualname__", "?")
    found: Any = sys.modules.get(module or "")
    for attribute in qualname.split("."):
        found = getattr(found, attribute, None)
    if found is None or found != target:
        shown = f"{module}.{qualname}" if module and qualname != "?" else repr(target)
        raise ValueError(f"{shown} has no importable name; define it at the top of a module")
    return f"{module}:{qualname}"
