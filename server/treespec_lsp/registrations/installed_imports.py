"""Which files importing an installed module runs. Only the imports at the top of a module count."""

import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from treespec_lsp.pysource.codebase import Codebase, Reader
from treespec_lsp.pysource.imports import imports_on_loading
from treespec_lsp.pysource.interpreter import attributes
from treespec_lsp.pysource.interpreter.process import Process
from treespec_lsp.pysource.interpreter.uncertain import Value, lazy_parts, options
from treespec_lsp.pysource.interpreter.values import Class, Function, Instance, Module, Partial
from treespec_lsp.pysource.modules import Location
from treespec_lsp.pysource.source import PythonFile
from treespec_lsp.registrations.scan.library_facts import UNREAD_PACKAGES
from treespec_lsp.registrations.scan.observer import RegistrationObserver

NamedModule = tuple[str, Location]

_SIGNS_OF_A_LAZY_PACKAGE = (b"LazyModule", b"def __getattr__", b"__getattr__, __dir__")
_MOST_NAME_PARTS = 32


class Imports(NamedTuple):
    """Installed modules, and the dotted names behind which a lazy package imports more."""

    modules: tuple[NamedModule, ...] = ()
    lazy_names: tuple[str, ...] = ()


def runs_file(codebase: Codebase, start: Imports, package: str, path: Path) -> bool:
    """Whether these imports run a file of `package`. Each stays in its own package or that one."""
    seen: set[NamedModule | str] = set()
    modules, lazy_names = deque[NamedModule](), deque[str]()
    found = start
    while not any(location.file == path for _, location in found.modules):
        modules += [module for module in found.modules if module not in seen]
        lazy_names += [name for name in found.lazy_names if name not in seen]
        seen.update(found.modules, found.lazy_names)
        # A lazy name takes far longer to follow.
        if modules:
            found = codebase.kept_result(_imports_of, *modules.popleft(), package)
        elif lazy_names:
            found = codebase.kept_result(_behind_lazy_name, lazy_names.popleft())
        else:
            return False
    return True


def modules_on(reader: Reader, dotted: str, importer: Path | None) -> list[NamedModule]:
    """The modules that importing `dotted` runs: each start of it that is one."""
    parts, found = dotted.split(".")[:_MOST_NAME_PARTS], list[NamedModule]()
    if parts[0] in UNREAD_PACKAGES:
        return []
    for length in range(1, len(parts) + 1):
        name = ".".join(parts[:length])
        location = reader.find(name, importer)
        if location is None:
            break
        is_own = location.file and reader.is_workspace(location.file)
        if parts[0] in sys.stdlib_module_names and not is_own:
            break
        found.append((name, location))
        if not location.folders:
            break
    return found


def is_lazy(reader: Reader, location: Location) -> bool:
    """Whether it is a package that imports its parts when they are first used."""
    if location.file is None or not location.folders:
        return False
    return reader.source(location.file).derived(_has_sign_of_laziness)


def definitions_on(process: Process, module: Module, names: list[str]) -> list[Class | Function]:
    """The classes and functions on the way through some attributes, as far as no call is needed."""
    owner: Value = module
    found: list[Class | Function] = []
    with process.budget(module):
        for name in names:
            # What a call of the workspace leads to is reached through the names in that call.
            if (
                isinstance(owner, Module)
                and owner.is_workspace
                and _needs_a_call(owner.variables.get(name))
            ):
                break
            owner = attributes.attribute(owner, name, process)
            if _needs_a_call(owner):
                break
            found += _definitions(owner)
    return found


def module_of(definition: Class | Function) -> Module:
    return definition.module if isinstance(definition, Class) else definition.scope.module


def _needs_a_call(value: Value) -> bool:
    return not all(lazy.is_cheap for lazy in lazy_parts(value))


def _definitions(owner: Value) -> Iterator[Class | Function]:
    for option in options(owner):
        value = option.callee if isinstance(option, Partial) else option
        if isinstance(value, Instance):
            yield value.cls
        elif isinstance(value, Class | Function):
            yield value


def _has_sign_of_laziness(file: PythonFile) -> bool:
    return any(sign in file.data and sign in file.code for sign in _SIGNS_OF_A_LAZY_PACKAGE)


def _imports_of(reader: Reader, name: str, location: Location, package: str) -> Imports:
    """What a module imports of its own package and of `package`."""
    if location.file is None:
        return Imports()
    modules: dict[NamedModule, None] = {}
    lazy_names = []
    for dotted in reader.source(location.file).derived(imports_on_loading, location.package(name)):
        if dotted.partition(".")[0] in (package, name.partition(".")[0]):
            found = modules_on(reader, dotted, None)
            modules.update(dict.fromkeys(found))
            if found and found[-1][0] != dotted and is_lazy(reader, found[-1][1]):
                lazy_names.append(dotted)
    return Imports(tuple(modules), tuple(dict.fromkeys(lazy_names)))


def _behind_lazy_name(reader: Reader, dotted: str) -> Imports:
    name, location = modules_on(reader, dotted, None)[-1]
    process = Process(reader, RegistrationObserver(reader))
    rest = dotted.split(".")[name.count(".") + 1 :]
    modules: dict[NamedModule, None] = {}
    for definition in definitions_on(process, process.load(name, location), rest):
        modules.update(dict.fromkeys(modules_on(reader, module_of(definition).name, None)))
    return Imports(tuple(modules))
