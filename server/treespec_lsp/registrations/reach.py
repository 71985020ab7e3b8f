"""Which modules a program imports, and so which registrations it makes.

The workspace is followed through the functions that running code names. Of an installed package,
only the imports at the top of its modules count.
"""

import ast
import re
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from treespec_lsp.pysource.codebase import Codebase, Reader
from treespec_lsp.pysource.imports import imports_on_loading
from treespec_lsp.pysource.interpreter import attributes, classes
from treespec_lsp.pysource.interpreter.process import Process
from treespec_lsp.pysource.interpreter.uncertain import Value, lazy_parts, options
from treespec_lsp.pysource.interpreter.values import Class, Function, Instance, Module, Partial
from treespec_lsp.pysource.modules import Location
from treespec_lsp.pysource.source import PythonFile
from treespec_lsp.pysource.steps import Step, steps_in
from treespec_lsp.registrations.loaders import EntryFile, ScriptSoFar, find_entry, may_hide_imports
from treespec_lsp.registrations.records import AsScript, Loader
from treespec_lsp.registrations.scan.library_facts import UNREAD_PACKAGES
from treespec_lsp.registrations.scan.observer import RegistrationObserver
from treespec_lsp.registrations.scan.summaries import Claim

_SIGNS_OF_A_LAZY_PACKAGE = (b"LazyModule", b"def __getattr__", b"__getattr__, __dir__")


@dataclass
class Reached:
    """What a program gets to.

    Attributes:
        files: The files of the workspace that it imports, the entry's included.
        functions: The workspace's functions that it may call, by file and qualified name.
        installed: The installed modules that the workspace imports.
        names: The dotted names from outside the workspace that it uses.
        may_import_more: The workspace's code imports by a name that it computes or unpickles.
    """

    files: set[Path] = field(default_factory=set)
    functions: set[tuple[Path, str]] = field(default_factory=set)
    installed: dict[str, Location] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)
    may_import_more: bool = False


def reached_by(codebase: Codebase, loader: Loader) -> Reached:
    entry = find_entry(codebase, loader.entry) if loader.entry is not None else None
    return codebase.result(_follow, entry, loader)


def reaches(codebase: Codebase, loader: Loader, claim: Claim) -> bool | None:
    """Whether `loader` makes the registration. `None` when the source does not settle that."""
    reached = reached_by(codebase, loader)
    if reached.may_import_more and isinstance(loader, ScriptSoFar):
        return None
    trigger = claim.registration.trigger
    if isinstance(trigger, AsScript):
        return loader.entry is not None and claim.path == find_entry(codebase, loader.entry).path
    package = (trigger.module or "").partition(".")[0]
    if claim.function is not None:
        qualname, has_parameters = claim.function
        callee = qualname.removesuffix(".__init__").rpartition(".")[2]
        is_named = (claim.path, qualname) in reached.functions or any(
            (name.partition(".")[0], name.rpartition(".")[2]) == (package, callee)
            for name in reached.names
        )
        return None if is_named and has_parameters else is_named
    if claim.path in reached.files:
        return True
    starts = tuple(reached.installed.items())
    return claim.path in codebase.result(_installed_files, starts, package)


def used_on_import(reader: Reader, path: Path) -> frozenset[str]:
    """The dotted names from outside the workspace that importing one of its files uses."""
    follower = _Follower(reader, frozenset())
    follower.add_module(reader.name_of(path), Location.of_file(path))
    follower.finish()
    return frozenset(follower.reached.names)


def _follow(reader: Reader, entry: EntryFile | None, loader: Loader) -> Reached:
    script = loader if isinstance(loader, ScriptSoFar) else ScriptSoFar()
    follower = _Follower(reader, script.attributes)
    if entry:
        follower.import_name(entry.module.rpartition(".")[0], None)
        follower.add_module(entry.module, Location.of_file(entry.path), is_main=True)
    for dotted in script.only_imported:
        follower.run_import(dotted, loader.importer)
    for dotted in loader.imports:
        follower.import_name(dotted, loader.importer)
        follower.use_name(dotted, loader.importer)
    follower.finish()
    return follower.reached


class _Follower:
    """Takes the steps of each module that is imported, and of each function that is named."""

    def __init__(self, reader: Reader, attributes: frozenset[str]) -> None:
        self.reached = Reached()
        self._reader = reader
        self._process = Process(reader, RegistrationObserver(reader))
        self._pending = deque[tuple[Module, Step]]()
        self._attributes = set(attributes)
        self._classes: dict[Class, None] = {}
        self._used: set[tuple[str, Path | None]] = set()

    def finish(self) -> None:
        while True:
            while self._pending:
                self._take(*self._pending.popleft())
            for cls in list(self._classes):
                self._use_methods(cls)
            if not self._pending:
                return

    def add_module(self, name: str, location: Location, *, is_main: bool = False) -> None:
        file = location.file
        if file and not (is_main or self._reader.is_workspace(file)):
            self.reached.installed.setdefault(name, location)
        elif file and file not in self.reached.files:
            self.reached.files.add(file)
            self._add_steps(self._process.load(name, location), None, is_main)

    def import_name(self, dotted: str, importer: Path | None) -> None:
        for name, location in _modules_on(self._reader, dotted, importer):
            self.add_module(name, location)
            if dotted == f"{name}.*" and location.folders and location.file:
                for each in self._reader.source(location.file).derived(_names_in_all):
                    self.import_name(f"{name}.{each}", importer)

    def run_import(self, dotted: str, importer: Path | None) -> None:
        """`from package import name` is already a use of that name in a lazy package."""
        self.import_name(dotted, importer)
        modules = _modules_on(self._reader, dotted, importer)
        if any(_is_lazy(self._reader, location) for _, location in modules):
            self.use_name(dotted, importer)

    def use_name(self, dotted: str, importer: Path | None) -> None:
        """Using a name runs a function of the workspace, or loads a part of a lazy package."""
        if (dotted, importer) in self._used:
            return
        self._used.add((dotted, importer))
        modules = list(_modules_on(self._reader, dotted, importer))
        files = [location.file for _, location in modules if location.file]
        is_own = bool(files) and self._reader.is_workspace(files[-1])
        if not is_own:
            self.reached.names.add(dotted)
        is_lazy = any(_is_lazy(self._reader, location) for _, location in modules)
        if is_own or is_lazy:
            name, location = modules[-1]
            if is_lazy:
                self.import_name(name, importer)
            rest = dotted.split(".")[name.count(".") + 1 :]
            self._use_attributes(self._process.load(name, location), rest)

    def _add_steps(
        self, module: Module, function: ast.FunctionDef | ast.AsyncFunctionDef | None, is_main: bool
    ) -> None:
        if module.source is None:
            return
        self.reached.may_import_more |= bool(module.source.unread)
        for step in steps_in(module.source, module.package, function):
            if is_main or not step.needs_main:
                self._pending.append((module, step))

    def _take(self, module: Module, step: Step) -> None:
        # Loading another model unpickles its sample inputs.
        if may_hide_imports(step) or (step.kind, step.name) == ("use", "torch.export.load"):
            self.reached.may_import_more = True
        match step.kind:
            case "import":
                self.run_import(step.name, module.location.file)
            case "use":
                self.use_name(step.name, module.location.file)
            case "variable":
                self._use_attributes(module, step.name.split("."))
            case "attribute":
                self._attributes.add(step.name)
            case "decoration" if not step.functions and not _is_unread_library(step.name):
                # After `@app.get("/")`, a framework calls the function.
                self._use_attributes(module, [getattr(step.node, "name", "")])

    def _use_methods(self, cls: Class) -> None:
        """A method counts if its name is spelled, or if a library's base class may call it."""
        has_foreign_base = not all(
            type(base) is Class and base.module.is_workspace for base in cls.ancestors
        )
        for owner in (cls, *classes.own_ancestors(cls)):
            for name, value in list(owner.variables.items()):
                is_called = has_foreign_base or name.startswith("__") or name in self._attributes
                if is_called and isinstance(value, Function):
                    self._use(value)

    def _use_attributes(self, module: Module, names: list[str]) -> None:
        owner: Value = module
        with self._process.budget(module):
            for name in names:
                owner = attributes.attribute(owner, name, self._process)
                if not all(lazy.is_cheap for lazy in lazy_parts(owner)):
                    return
                for value in options(owner):
                    self._use(value)

    def _use(self, value: Value) -> None:
        value = value.callee if isinstance(value, Partial) else value
        value = value.cls if isinstance(value, Instance) else value
        if not isinstance(value, Class | Function):
            return
        module = value.module if isinstance(value, Class) else value.scope.module
        file = module.location.file
        if not (module.is_workspace or file in self.reached.files):
            self.import_name(module.name, None)
            self.reached.names.add(value.dotted)
        elif isinstance(value, Class):
            self._classes[value] = None
        elif file and (file, value.qualname) not in self.reached.functions:
            self.reached.functions.add((file, value.qualname))
            self.add_module(module.name, module.location)
            if not isinstance(value.node, ast.Lambda):
                self._add_steps(module, value.node, is_main=False)


def _is_unread_library(dotted: str) -> bool:
    package = dotted.partition(".")[0]
    return package in UNREAD_PACKAGES or package in sys.stdlib_module_names


def _names_in_all(file: PythonFile) -> list[str]:
    """The words in a package's `__all__`, of which `import *` imports those that are modules."""
    found = re.search(rb"^__all__\b.*?=([^])]*)", file.uncommented, re.MULTILINE)
    return re.findall(r"\w+", found[1].decode(errors="replace")) if found else []


def _is_lazy(reader: Reader, location: Location) -> bool:
    """Whether it is a package that imports its parts when they are first used."""
    if location.file is None or not location.folders:
        return False
    code = reader.source(location.file).code
    return any(sign in code for sign in _SIGNS_OF_A_LAZY_PACKAGE)


def _modules_on(
    reader: Reader, dotted: str, importer: Path | None
) -> Iterator[tuple[str, Location]]:
    """The modules that importing `dotted` runs: each start of it that is one."""
    parts = dotted.split(".")[:32]
    if parts[0] in UNREAD_PACKAGES:
        return
    for length in range(1, len(parts) + 1):
        name = ".".join(parts[:length])
        location = reader.find(name, importer)
        is_own = location and location.file and reader.is_workspace(location.file)
        if location is None or (parts[0] in sys.stdlib_module_names and not is_own):
            return
        yield name, location


def _installed_files(
    reader: Reader, starts: tuple[tuple[str, Location], ...], package: str
) -> frozenset[Path]:
    """The files that importing `starts` runs, within their own packages and within `package`."""
    found = {location.file for _, location in starts}
    home = reader.find(package)
    is_installed = home and not (home.file and reader.is_workspace(home.file))
    pending = list(starts) if is_installed else []
    for name, location in pending:
        for module in _imported_modules(reader, name, location, package):
            if module[1].file not in found:
                found.add(module[1].file)
                pending.append(module)
    return frozenset(filter(None, found))


def _imported_modules(
    reader: Reader, name: str, location: Location, package: str
) -> Iterator[tuple[str, Location]]:
    """What an installed module imports of its own package and of `package`."""
    if location.file is None:
        return
    file = reader.source(location.file)
    for dotted in file.derived(imports_on_loading, location.package(name)):
        if dotted.partition(".")[0] not in (package, name.partition(".")[0]):
            continue
        modules = list(_modules_on(reader, dotted, None))
        yield from modules
        if modules and modules[-1][0] != dotted and _is_lazy(reader, modules[-1][1]):
            yield from reader.ask(_behind_lazy_name, dotted)


def _behind_lazy_name(codebase: Codebase, dotted: str) -> list[tuple[str, Location]]:
    return list(codebase.result(_follow, None, Loader(imports=(dotted,))).installed.items())


# TEMPORARY: until model_calls has moved to `is_registered_at` and `files_run_by_entry`.
from treespec_lsp.registrations import loaders as _loaders  # noqa: E402

HIDDEN_IMPORTERS = _loaders._HIDDEN_IMPORTERS
IMPORTERS = ("importlib.import_module", "builtins.__import__")
__all__ = ["ScriptSoFar", "find_entry"]


def imported_by(call: ast.Call, package: str) -> list[str] | None:
    from treespec_lsp.pysource.scopes import Scopes
    from treespec_lsp.pysource.steps import _Names

    return _Names(Scopes(ast.Module([], [])), package)._imported_by(call) or None
