"""What the codec has to know about a class: its name, its slots, and whether it hides state."""

from __future__ import annotations

import sys
from collections import OrderedDict, defaultdict, deque
from collections.abc import Mapping
from contextlib import suppress
from types import MemberDescriptorType, ModuleType
from typing import Any

_POINTER = tuple.__itemsize__
_CONTAINER_BASES = (OrderedDict, defaultdict, dict, list, tuple, set, frozenset, deque)


def class_path(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def find_class(path: str, known: Mapping[str, type]) -> type:
    """The class that `path` names in a module already imported. Raises `ValueError`.

    It reads namespaces directly, since a lazy module's `__getattr__` would import.
    """
    if path in known:
        return known[path]
    module, colon, qualname = path.partition(":")
    while not colon and "." in module and not _is_imported(module):
        module = module.rpartition(".")[0]
        qualname = path[len(module) + 1 :]
    if not _is_imported(module):
        raise ValueError(f"{path!r} needs the module {module!r}, which is not imported")
    found: Any = sys.modules[module]
    for name in qualname.split("."):
        if not isinstance(found, type | ModuleType) or name not in vars(found):
            raise ValueError(f"the module {module!r} has no class {qualname!r}")
        found = vars(found)[name]
    if not isinstance(found, type):
        raise ValueError(f"{path!r} is not a class")
    return found


def _is_imported(module: str) -> bool:
    return sys.modules.get(module) is not None


def container_base(cls: type) -> Any:
    """The built-in container that `cls` is or extends; `None` if there is none."""
    return next((base for base in _CONTAINER_BASES if issubclass(cls, base)), None)


def slots_of(cls: type) -> dict[str, MemberDescriptorType]:
    """The slots that Python code declared, by their mangled names, a base class's first."""
    return {
        name: member
        for owner in reversed(cls.__mro__)
        if "__slots__" in vars(owner)
        for name, member in vars(owner).items()
        if type(member) is MemberDescriptorType and member.__objclass__ is owner
    }


def attributes_of(value: object) -> dict[str, Any]:
    """The slots that are set, then the items of `__dict__`."""
    state = {}
    for name, slot in slots_of(type(value)).items():
        with suppress(AttributeError):
            state[name] = slot.__get__(value)
    if type(value).__dictoffset__:
        state.update(object.__getattribute__(value, "__dict__"))
    return state


def set_attributes(value: object, state: Mapping[str, Any]) -> None:
    """Undo `attributes_of`, past any `__setattr__` or property."""
    slots = slots_of(type(value))
    for name, item in state.items():
        if name in slots:
            slots[name].__set__(value, item)
        elif type(value).__dictoffset__:
            object.__getattribute__(value, "__dict__")[name] = item
        else:
            raise ValueError(f"{type(value).__qualname__} has no slot {name!r}")


def hides_state(cls: type) -> bool:
    """Whether instances have state outside their attributes, such as C fields."""
    slots = sum(
        type(member) is MemberDescriptorType
        for owner in cls.__mro__
        if "__slots__" in vars(owner)
        for member in vars(owner).values()
    )
    pointers = slots + (cls.__dictoffset__ > 0) + (cls.__weakrefoffset__ > 0)
    return bool(cls.__itemsize__) or cls.__basicsize__ > object.__basicsize__ + pointers * _POINTER


def blank_instance(cls: Any) -> Any:
    """An instance for which none of the class's own code has run."""
    maker = next(base for base in cls.__mro__ if _has_native_new(base))
    return maker.__new__(cls)


def _has_native_new(cls: type) -> bool:
    return isinstance(vars(cls).get("__new__"), type(object.__new__))
