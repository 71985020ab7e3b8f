"""Looks up variables, and the attributes of modules, classes and instances."""

from __future__ import annotations

import builtins
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from treespec_lsp.discovery import search
from treespec_lsp.discovery.values import (
    MISSING,
    UNKNOWN,
    Class,
    External,
    Frame,
    Function,
    Instance,
    Lazy,
    Method,
    Module,
    Partial,
    Super,
    Value,
    either,
    lift,
    options,
)

if TYPE_CHECKING:
    from treespec_lsp.discovery.program import Program

_IMPLICIT_CLASS_METHODS = ("__init_subclass__", "__class_getitem__")


def variable(name: str, frame: Frame) -> Value:
    scope: Frame | None = frame
    while scope:
        if name in scope.variables:
            return scope.variables[name]
        scope = scope.parent
    if hasattr(builtins, name):
        return External(f"builtins.{name}")
    if not frame.module.stars:
        return UNKNOWN
    return Lazy(partial(_star_imported, frame.module, name, frame.program, set()), is_cheap=True)


def attribute(owner: Value, name: str, program: Program) -> Value:
    return lift(lambda option: _attribute(option, name, program), owner)


def walk(owner: Value, names: Iterable[str], program: Program) -> Value:
    for name in names:
        owner = either(options(attribute(owner, name, program)))
        if not options(owner):
            return MISSING
    return owner


def import_from(origin: str, name: str, importer: Module, program: Program) -> Value:
    """What `from origin import name` gives."""
    module = program.import_module(origin or name, importer)
    found = options(attribute(module, name, program) if origin else module)
    return either(found) if found else External(f"{origin}.{name}")


def inherited(cls: Class, name: str, after: Class | None = None) -> Value:
    """The attribute as the first class in the resolution order defines it, past `after`."""
    order = [cls, *cls.ancestors]
    for owner in order[order.index(after) + 1 if after in order else 0 :]:
        if isinstance(owner, Class) and name in owner.variables:
            return owner.variables[name]
    return MISSING


def _attribute(owner: Value, name: str, program: Program) -> Value:
    match owner:
        case Module():
            return _module_attribute(owner, name, program)
        case External() if name in ("__module__", "__name__", "__qualname__"):
            defined = [each for each in program.definitions(owner) if isinstance(each, Class)]
            if defined:
                return _attribute(defined[0], name, program)
            return owner.dotted.rpartition(".")[0 if name == "__module__" else 2]
        case External():
            return External(f"{owner.dotted}.{name}", owner.namespace)
        case Class():
            facts = {
                "__module__": owner.module_name,
                "__name__": owner.variables.get("__name__", owner.name),
                "__qualname__": owner.variables.get("__qualname__", owner.qualname),
                "__subclasses__": Method(owner, name),
            }
            return facts[name] if name in facts else _member(owner, name)
        case Instance():
            if name == "__class__":
                return owner.cls
            # Methods that were not followed may have changed what `__init__` stored.
            stored = owner.variables.get(name, MISSING)
            if stored is None or isinstance(stored, int):
                return either([stored, UNKNOWN])
            return _member(owner, name) if stored is MISSING else stored
        case Super(receiver=Class() | Instance() as receiver):
            if name == "__new__" and program.classes_in_progress:
                return External("builtins.type.__new__")
            return _member(receiver, name, after=owner.owner)
        case Function() if name in ("__name__", "__qualname__"):
            return owner.qualname.rpartition(".")[2] if name == "__name__" else owner.qualname
        case str() if name == "value":
            return owner  # The member of an enum stands for its value.
        case str() | list() | dict():
            return Method(owner, name)
    return UNKNOWN


def _member(receiver: Class | Instance, name: str, after: Class | None = None) -> Value:
    cls = receiver if isinstance(receiver, Class) else receiver.cls

    def bound(value: Value) -> Value:
        if not isinstance(value, Function) or value.binding == "staticmethod":
            return value
        if value.binding == "classmethod" or name in _IMPLICIT_CLASS_METHODS:
            return Partial(value, (cls,))
        if value.binding == "property":
            return UNKNOWN
        return value if receiver is cls else Partial(value, (receiver,))

    value = inherited(cls, name, after)
    return UNKNOWN if value is MISSING else lift(bound, value)


def _module_attribute(module: Module, name: str, program: Program) -> Value:
    # `from . import name` in a package refers to itself, and then means the submodule.
    submodule = f"{module.name}.{name}"
    found = options(module.variables.get(name, MISSING))
    if found and found != [External(submodule)]:
        return either(found)
    if module.location.folders and (location := program.finder.find(submodule)):
        return program.load(submodule, location)
    return either(found) if found else _star_imported(module, name, program, set())


def _star_imported(module: Module, name: str, program: Program, seen: set[str]) -> Value:
    """The value that one of the module's `import *` statements gives to `name`."""
    guesses = []

    def is_likely(origin: str) -> bool:
        return origin.rpartition(".")[2].replace("_", "") in name.lower()

    # A library may import `*` from hundreds of modules, so look at bytes before parsing.
    for origin in sorted(module.stars, key=is_likely)[::-1]:
        if origin in seen:
            continue
        seen.add(origin)
        location = program.finder.find(origin, module.location.file)
        file = location.file if location else None
        if file and not search.may_export(program.finder.files.source(file), name):
            continue
        imported = program.import_module(origin, module)
        if not isinstance(imported, Module):
            guesses.append(attribute(imported, name, program))
        elif name in imported.variables:
            return imported.variables[name]
        elif not imported.is_complete:
            guesses.append(UNKNOWN)
        elif (value := _star_imported(imported, name, program, seen)) is not MISSING:
            return value
    return either(guesses) if guesses else MISSING
