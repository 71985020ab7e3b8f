"""Reads and binds variables, and the attributes of modules, classes and instances."""

import builtins
import sys
from collections.abc import Iterable
from functools import partial

from treespec_lsp.pysource.interpreter.containers import are_equal, assume_changed, store
from treespec_lsp.pysource.interpreter.uncertain import (
    MISSING,
    UNKNOWN,
    External,
    Lazy,
    UnknownValue,
    Value,
    either,
    lift,
    only,
    options,
    or_unknown,
)
from treespec_lsp.pysource.interpreter.values import (
    Class,
    FieldSpecifier,
    Frame,
    Function,
    Instance,
    Machine,
    Method,
    Module,
    Partial,
    Super,
    Variables,
)
from treespec_lsp.pysource.words import may_export

_IMPLICIT_CLASS_METHODS = ("__init_subclass__", "__class_getitem__")
_NAMES = ("__module__", "__name__", "__qualname__")


def holder_of(name: str, frame: Frame | None) -> Variables | None:
    """The variables of the nearest scope that has `name`."""
    while frame:
        if name in frame.shared:
            return frame.shared[name] if name in frame.shared[name] else None
        if name in frame.variables:
            return frame.variables
        frame = frame.parent
    return None


def variable(name: str, frame: Frame) -> Value:
    if (variables := holder_of(name, frame)) is not None:
        return variables[name]
    if hasattr(builtins, name):
        return UNKNOWN if name.startswith("__") else External(f"builtins.{name}")
    if not frame.module.stars:
        return UNKNOWN
    return Lazy(partial(star_imported, frame.module, name, frame.machine), is_cheap=True)


def bind(name: str, value: Value, frame: Frame) -> None:
    variables = frame.shared.get(name, frame.variables)
    if variables is not frame.variables:
        # We may run a function at another time than Python does, or when Python does not.
        value = either([variables.get(name, UNKNOWN), value])
    store(variables, name, value, frame.machine.changes)


def attribute(owner: Value, name: str, machine: Machine) -> Value:
    found = lift(lambda option: _attribute(option, name, machine), owner)
    if type(owner) is Lazy and type(found) is Lazy:
        found.package = owner.package
    return found


def set_attribute(owner: Value, name: str, value: Value, machine: Machine) -> None:
    """For a plain `owner`."""
    if not isinstance(owner, Class | Instance | Module):
        assume_changed([value])
        return
    if machine.changes.is_in_branch and name not in owner.variables:
        # If the branch does not run, what the object inherits stays visible.
        cls = owner.cls if isinstance(owner, Instance) else owner
        is_name = owner is cls and name in _NAMES
        if isinstance(cls, Class) and (is_name or inherited(cls, name) is not MISSING):
            owner.variables[name] = _attribute(owner, name, machine)
    store(owner.variables, name, value, machine.changes)


def walk(owner: Value, names: Iterable[str], machine: Machine) -> Value:
    for name in names:
        owner = either(options(attribute(owner, name, machine)))
        if not options(owner):
            return MISSING
    return owner


def import_from(origin: str, name: str, importer: Module, machine: Machine) -> Value:
    """What `from origin import name` gives."""
    module = machine.import_module(origin or name, importer)
    found = options(attribute(module, name, machine) if origin else module)
    return either(found) if found else External(f"{origin}.{name}")


def inherited(cls: Class, name: str, after: Class | None = None) -> Value:
    """The attribute as the first class in the resolution order defines it, past `after`."""
    order, is_certain = [cls, *cls.ancestors], True
    for owner in order[order.index(after) + 1 if after in order else 0 :]:
        if isinstance(owner, Class) and name in owner.variables:
            return owner.variables[name] if is_certain else or_unknown(owner.variables[name])
        if isinstance(owner, External):
            is_certain &= owner.dotted.partition(".")[0] in sys.stdlib_module_names
        is_certain &= not isinstance(owner, UnknownValue)
    return MISSING


def star_imported(
    module: Module, name: str, machine: Machine, seen: set[str] | None = None
) -> Value:
    """The value that one of the module's `import *` statements gives to `name`."""
    guesses, seen = [], set() if seen is None else seen

    def is_likely(origin: str) -> bool:
        return origin.rpartition(".")[2].replace("_", "") in name.lower()

    # A library may import `*` from hundreds of modules, so look at bytes before parsing.
    for origin in sorted(module.stars, key=is_likely)[::-1]:
        if origin in seen:
            continue
        seen.add(origin)
        location = machine.reader.find(origin, module.location.file)
        file = location.file if location else None
        if file and not may_export(machine.reader.source(file).data, name):
            continue
        imported = machine.import_module(origin, module)
        if not isinstance(imported, Module):
            guesses.append(attribute(imported, name, machine))
        elif name in imported.variables:
            return imported.variables[name]
        elif not imported.is_complete:
            guesses.append(UNKNOWN)
        elif (value := star_imported(imported, name, machine, seen)) is not MISSING:
            return value
    return either(guesses) if guesses else MISSING


def _attribute(owner: Value, name: str, machine: Machine) -> Value:
    match owner:
        case Module():
            return _module_attribute(owner, name, machine)
        case External() if name in _NAMES:
            defined = [each for each in machine.definitions(owner) if isinstance(each, Class)]
            if defined:
                return _attribute(defined[0], name, machine)
            # It may be defined in another module, or under another name, than it is imported by.
            guess = owner.dotted.rpartition(".")[0 if name == "__module__" else 2]
            return guess if owner.dotted.startswith("builtins.") else or_unknown(guess)
        case External():
            return External(f"{owner.dotted}.{name}", owner.tag)
        case Class() if name in _NAMES:
            defaults = (owner.module.name, owner.name, owner.qualname)
            return owner.variables.get(name, defaults[_NAMES.index(name)])
        case Class() if name == "__subclasses__":
            return Method(owner, name)
        case Class():
            return _enum_member(owner, name) or _member(owner, name)
        case Instance():
            return owner.cls if name == "__class__" else _instance_attribute(owner, name)
        case Super(receiver=Class() | Instance() as receiver):
            if name == "__new__" and machine.classes_in_progress:
                return External("builtins.type.__new__")
            return _member(receiver, name, after=owner.owner)
        case Function() if name in ("__name__", "__qualname__"):
            found = owner.qualname.rpartition(".")[2] if name == "__name__" else owner.qualname
            return or_unknown(found) if owner.is_wrapped else found
        case str() | list() | dict():
            return Method(owner, name)
    return UNKNOWN


def _instance_attribute(instance: Instance, name: str) -> Value:
    found = instance.variables.get(name, MISSING)
    definition = inherited(instance.cls, name)
    if found is MISSING or (isinstance(definition, Function) and definition.binding == "property"):
        found = _member(instance, name)
    elif isinstance(definition, Instance) and _is_descriptor(definition):
        return UNKNOWN
    # A flag or a counter is often changed by a method that is called from code out of sight.
    is_flag = (found is None or isinstance(found, int)) and not instance.cls.is_enum
    return found if instance.is_exact and not is_flag else or_unknown(found)


def _enum_member(cls: Class, name: str) -> Instance | None:
    value = cls.variables.get(name, MISSING)
    if value is MISSING or name[0] == "_" or isinstance(value, Function) or not cls.is_enum:
        return None
    earlier = list(cls.variables.items())[: list(cls.variables).index(name)]
    may_be_alias = any(are_equal(only(value), only(member)) is not False for _, member in earlier)
    is_converted = inherited(cls, "__new__") is not MISSING or isinstance(value, tuple)
    return Instance(
        cls,
        {
            "name": or_unknown(name) if may_be_alias else name,
            "value": UNKNOWN if is_converted else value,
        },
    )


def _is_descriptor(instance: Instance) -> bool:
    return inherited(instance.cls, "__get__") is not MISSING


def _member(receiver: Class | Instance, name: str, after: Class | None = None) -> Value:
    cls = receiver if isinstance(receiver, Class) else receiver.cls

    def bound(value: Value) -> Value:
        if isinstance(value, FieldSpecifier):
            return UNKNOWN
        if isinstance(value, Instance) and _is_descriptor(value):
            return UNKNOWN
        if not isinstance(value, Function) or value.binding == "staticmethod":
            return value
        if value.binding == "classmethod" or name in _IMPLICIT_CLASS_METHODS:
            return Partial(value, (cls,))
        if value.binding == "property":
            return UNKNOWN
        return value if receiver is cls else Partial(value, (receiver,))

    value = inherited(cls, name, after)
    return UNKNOWN if value is MISSING else lift(bound, value)


def _module_attribute(module: Module, name: str, machine: Machine) -> Value:
    # `from . import name` in a package refers to itself, and then means the submodule.
    submodule = f"{module.name}.{name}"
    found = options(module.variables.get(name, MISSING))
    if found and found != [External(submodule)]:
        return either(found)
    if module.location.folders and (location := machine.reader.find(submodule)):
        return machine.load(submodule, location)
    return either(found) if found else star_imported(module, name, machine)
