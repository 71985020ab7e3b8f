"""Which modules a program imports, and so which registrations it makes.

The workspace is followed through the functions that running code names. Installed packages are
left to `installed_imports`.
"""

import ast
import re
import sys
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from treespec_lsp.pysource.codebase import Codebase, Reader
from treespec_lsp.pysource.interpreter import classes
from treespec_lsp.pysource.interpreter.process import Process
from treespec_lsp.pysource.interpreter.values import Class, Function, Module
from treespec_lsp.pysource.modules import Location
from treespec_lsp.pysource.source import PythonFile
from treespec_lsp.pysource.steps import Step, steps_in
from treespec_lsp.registrations.installed_imports import (
    Imports,
    definitions_on,
    is_lazy,
    module_of,
    modules_on,
    runs_file,
)
from treespec_lsp.registrations.loaders import EntryFile, ScriptSoFar, find_entry, may_hide_imports
from treespec_lsp.registrations.records import AsScript, Loader
from treespec_lsp.registrations.scan import library_facts
from treespec_lsp.registrations.scan.library_facts import UNREAD_PACKAGES
from treespec_lsp.registrations.scan.observer import RegistrationObserver
from treespec_lsp.registrations.scan.summaries import Claim


@dataclass
class Reached:
    """What a program gets to.

    Attributes:
        files: The files of the workspace that it imports, the entry's included.
        functions: The workspace's functions that it may call, by file and qualified name.
        installed: The installed modules that the workspace imports.
        lazy_names: The dotted names of installed lazy packages that it uses, as an ordered set.
        unread_imports: The dotted names that it imports from packages that are not read.
        names: The dotted names from outside the workspace that it uses.
        may_import_more: The workspace's code imports by a name that it computes or unpickles.
    """

    files: set[Path] = field(default_factory=set)
    functions: set[tuple[Path, str]] = field(default_factory=set)
    installed: dict[str, Location] = field(default_factory=dict)
    lazy_names: dict[str, None] = field(default_factory=dict)
    unread_imports: set[str] = field(default_factory=set)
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
    if package in UNREAD_PACKAGES:
        return imports_torch_module(codebase, loader, trigger.module or "")
    start = Imports(tuple(reached.installed.items()), tuple(reached.lazy_names))
    is_installed = codebase.finder.is_installed(package)
    return is_installed and codebase.once(runs_file, start, package, claim.path)


def imports_torch_module(codebase: Codebase, loader: Loader, module: str) -> bool | None:
    reached = reached_by(codebase, loader)
    if reached.may_import_more and isinstance(loader, ScriptSoFar):
        return None
    return library_facts.imports_torch_module([*reached.unread_imports, *reached.installed], module)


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
        if dotted.partition(".")[0] in UNREAD_PACKAGES:
            self.reached.unread_imports.add(dotted)
        for name, location in modules_on(self._reader, dotted, importer):
            self.add_module(name, location)
            if dotted == f"{name}.*" and location.folders and location.file:
                for each in self._reader.source(location.file).derived(_names_in_all):
                    self.import_name(f"{name}.{each}", importer)

    def run_import(self, dotted: str, importer: Path | None) -> None:
        """`from package import name` is already a use of that name in a lazy package."""
        self.import_name(dotted, importer)
        modules = modules_on(self._reader, dotted, importer)
        if any(is_lazy(self._reader, location) for _, location in modules):
            self.use_name(dotted, importer)

    def use_name(self, dotted: str, importer: Path | None) -> None:
        """Using a name runs a function of the workspace, or loads a part of a lazy package."""
        if (dotted, importer) in self._used:
            return
        self._used.add((dotted, importer))
        modules = modules_on(self._reader, dotted, importer)
        files = [location.file for _, location in modules if location.file]
        is_own = bool(files) and self._reader.is_workspace(files[-1])
        if any(is_lazy(self._reader, location) for _, location in modules):
            self.import_name(modules[-1][0], importer)
            if not is_own:
                self.reached.lazy_names[dotted] = None
        if is_own:
            name, location = modules[-1]
            rest = dotted.split(".")[name.count(".") + 1 :]
            self._use_attributes(self._process.load(name, location), rest)
        else:
            self.reached.names.add(dotted)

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
        for definition in definitions_on(self._process, module, names):
            self._use(definition)

    def _use(self, value: Class | Function) -> None:
        module = module_of(value)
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
