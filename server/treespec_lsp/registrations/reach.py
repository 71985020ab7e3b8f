"""Which modules a program imports, and so which registrations it makes.

The workspace is followed through the functions that running code names. Of an installed package,
only the imports at the top of its modules count.
"""

import ast
import os
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

from treespec_lsp.config import SettingsError, resolve_path
from treespec_lsp.pysource.codebase import Codebase, Reader
from treespec_lsp.pysource.imports import imports_on_loading, uses_of
from treespec_lsp.pysource.interpreter import attributes, classes
from treespec_lsp.pysource.interpreter.options import Value, lazy_parts, options
from treespec_lsp.pysource.interpreter.program import Program
from treespec_lsp.pysource.interpreter.values import Class, Function, Instance, Module, Partial
from treespec_lsp.pysource.modules import Location
from treespec_lsp.pysource.source import Source
from treespec_lsp.registrations.records import AsScript, Loader
from treespec_lsp.registrations.scan.library_facts import UNREAD_PACKAGES
from treespec_lsp.registrations.scan.observer import RegistrationObserver
from treespec_lsp.registrations.scan.summaries import Claim

_SIGNS_OF_A_LAZY_PACKAGE = (b"LazyModule", b"def __getattr__", b"__getattr__, __dir__")
IMPORTERS = ("importlib.import_module", "builtins.__import__")
# Each of these can import or register what no statement names.
HIDDEN_IMPORTERS = re.compile(
    r"builtins\.(exec|eval)|runpy\.run_\w+|pkgutil\.resolve_name|hydra\.utils\.instantiate"
    r"|importlib\.(util\.module_from_spec|metadata\.entry_points)"
    r"|(pickle|joblib|dill|cloudpickle|torch|torch\.hub|torch\.utils\.cpp_extension)\.loads?"
    r"|torch\.ops\.(load_library|import_module)|transformers\.(AutoModel.*|pipeline)"
)


@dataclass(frozen=True)
class ScriptSoFar(Loader):
    """A script up to one of its lines. Unlike an entry, it may have whatever code may import.

    Attributes:
        only_imported: The dotted names that it imports, whether or not it uses them.
        attributes: The attributes that it reads, which may be methods of imported classes.
    """

    only_imported: tuple[str, ...] = ()
    attributes: frozenset[str] = frozenset()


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


class EntryFile(NamedTuple):
    module: str
    path: Path


def reaches(codebase: Codebase, loader: Loader, claim: Claim) -> bool | None:
    """Whether `loader` makes the registration. `None` when the source does not settle that."""
    entry = find_entry(codebase, loader.entry) if loader.entry is not None else None
    reached = codebase.result(_follow, entry, loader)
    if reached.may_import_more and isinstance(loader, ScriptSoFar):
        return None
    trigger = claim.registration.trigger
    if isinstance(trigger, AsScript):
        return entry is not None and claim.path == entry.path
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


def find_entry(codebase: Codebase, entry: str) -> EntryFile:
    """The module that the `entry` setting names. Raises `SettingsError`."""
    path, finder = resolve_path(codebase.config, entry), codebase.finder
    if path in codebase.overlays or os.path.isfile(path):
        name, location = finder.name_of(path), Location.of_file(path)
    else:
        # A package runs its `__main__`, and `app:server` is how web servers name a module.
        module = entry.partition(":")[0]
        found = ((it, finder.find(it)) for it in (f"{module}.__main__", module))
        name, location = next(((it, at) for it, at in found if at and at.file), ("", Location()))
    if location.file is None:
        raise SettingsError(f"the 'entry' setting names {entry}, which is no file and no module")
    if (source := codebase.source(location.file)).tree is None and (failure := source.failure):
        line = f" at line {failure.line}" if failure.line else ""
        raise SettingsError(
            f"the 'entry' setting names {location.file}, which fails to {failure.step}{line}: "
            f"{failure.cause}"
        )
    return EntryFile(name, location.file)


def imported_by(call: ast.Call, package: str) -> list[str] | None:
    """The names that a call of one of `IMPORTERS` in `package` imports, if they are literals."""
    match [*call.args, *(it.value for it in call.keywords)]:
        case [ast.Constant(str(name))]:
            return [name]
        case [ast.Constant(str(name)), ast.List(parts) | ast.Tuple(parts)]:
            return [name, *(f"{name}.{getattr(it, 'value', '*')}" for it in parts)]
        case [ast.Constant(str(name)), ast.Constant(str()) | ast.Name("__package__") as anchor]:
            with suppress(ImportError):
                return [resolve_name(name, getattr(anchor, "value", package))]
    return None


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
    def __init__(self, reader: Reader, attributes: Iterable[str]) -> None:
        self.reached = Reached()
        self._reader = reader
        self._program = Program(reader, RegistrationObserver(reader))
        self._pending = deque[tuple[Module, list[ast.stmt], bool]]()
        self._aliases: dict[Module, dict[str, str]] = {}
        self._attributes = set(attributes)
        self._classes: dict[Class, None] = {}
        self._used: set[tuple[str, Path | None]] = set()

    def finish(self) -> None:
        while self._pending:
            self._read(*self._pending.popleft())
            # A method counts if its name is spelled, or if code out of sight may call it.
            for cls in () if self._pending else list(self._classes):
                order = [cls, *classes.own_ancestors(cls)]
                is_driven = not all(
                    type(it) is Class and it.module.is_workspace for it in cls.ancestors
                )
                for name, value in (it for each in order for it in list(each.variables.items())):
                    is_called = is_driven or name.startswith("__") or name in self._attributes
                    if is_called and isinstance(value, Function):
                        self._use(value)

    def add_module(self, name: str, location: Location, *, is_main: bool = False) -> None:
        file = location.file
        if file and not (is_main or self._reader.is_workspace(file)):
            self.reached.installed.setdefault(name, location)
        elif file and file not in self.reached.files:
            self.reached.files.add(file)
            module = self._program.load(name, location)
            if module.source and module.source.tree:
                self._pending.append((module, module.source.tree.body, is_main))

    def import_name(self, dotted: str, importer: Path | None) -> None:
        for name, location in _modules_on(self._reader, dotted, importer):
            self.add_module(name, location)
            if dotted == f"{name}.*" and location.folders and location.file:
                for each in self._reader.source(location.file).derived(_names_in_all):
                    self.import_name(f"{name}.{each}", importer)

    def run_import(self, dotted: str, importer: Path | None) -> None:
        """`from package import name` is already a use of that name in a lazy package."""
        self.import_name(dotted, importer)
        files = (at.file for _, at in _modules_on(self._reader, dotted, importer) if at.file)
        if any(_is_lazy(self._reader, file) for file in files):
            self.use_name(dotted, importer)

    def use_name(self, dotted: str, importer: Path | None) -> None:
        """Using a name runs a function of the workspace, or loads a part of a lazy package."""
        if (dotted, importer) in self._used:
            return
        self._used.add((dotted, importer))
        modules = list(_modules_on(self._reader, dotted, importer))
        files = [at.file for _, at in modules if at.file]
        is_own = bool(files) and self._reader.is_workspace(files[-1])
        if not is_own:
            self.reached.names.add(dotted)
        is_lazy = any(_is_lazy(self._reader, file) for file in files)
        if is_own or is_lazy:
            name, location = modules[-1]
            self.import_name(name if is_lazy else "", importer)
            rest = dotted.split(".")[name.count(".") + 1 :]
            self._use_attributes(self._program.load(name, location), rest)

    def _read(self, module: Module, body: list[ast.stmt], is_main: bool) -> None:
        file, aliases = module.location.file, self._aliases.setdefault(module, {})
        uses = uses_of(body, module.name, bool(module.location.folders), is_main)
        self._attributes |= uses.attributes
        for dotted, alias in uses.imports:
            self.run_import(dotted, file)
            top = dotted.partition(".")[0]
            aliases[alias or top] = dotted if alias else top
        for dotted in uses.names:
            first, *rest = dotted.split(".")
            origin = aliases.get(first, f"builtins.{first}")
            full = ".".join([origin, *rest])
            # Loading another model unpickles its sample inputs.
            if full == "torch.export.load" or HIDDEN_IMPORTERS.fullmatch(full):
                self.reached.may_import_more = True
            if full in IMPORTERS:
                self._import_by_calls(module, body, dotted)
            elif first in aliases:
                self.use_name(full, file)
            elif first in module.variables or module.stars:
                self._use_attributes(module, [first, *rest])
        is_top_level = bool(
            module.source and module.source.tree and body is module.source.tree.body
        )
        for node in uses.definitions:
            if not is_top_level:
                self._pending.append((module, node.body, False))
            elif any(_hands_to_an_object(each, aliases) for each in node.decorator_list):
                self._use_attributes(module, [node.name])

    def _import_by_calls(self, module: Module, body: list[ast.stmt], callee: str) -> None:
        package = module.name if module.location.folders else module.name.rpartition(".")[0]
        for node in (it for statement in body for it in ast.walk(statement)):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == callee:
                names = imported_by(node, package)
                self.reached.may_import_more |= names is None
                for name in names or ():
                    self.import_name(name, module.location.file)

    def _use_attributes(self, module: Module, names: list[str]) -> None:
        owner: Value = module
        with self._program.budget(module):
            for name in names:
                owner = attributes.attribute(owner, name, self._program)
                if not all(lazy.is_cheap for lazy in lazy_parts(owner)):
                    return
                for value in options(owner):
                    self._use(value)

    def _use(self, value: Value) -> None:
        value = value.callee if isinstance(value, Partial) else value
        value = value.cls if isinstance(value, Instance) else value
        if isinstance(value, Class | Function):
            module = value.module if isinstance(value, Class) else value.scope.module
            file = module.location.file
            if not (module.is_workspace or file in self.reached.files):
                self.import_name(module.name, None)
                self.reached.names.add(value.dotted)
            elif isinstance(value, Class):
                self._classes[value] = None
            elif file and (file, value.qualname) not in self.reached.functions:
                self.reached.functions.add((file, value.qualname))
                self.add_module(module.name, module.location)  # Its imports are read first.
                if not isinstance(value.node, ast.Lambda):
                    self._pending.append((module, value.node.body, False))


def _hands_to_an_object(decorator: ast.expr, imported: dict[str, str]) -> bool:
    """As `@app.get("/")` does, after which a framework calls the function."""
    callee = decorator.func if isinstance(decorator, ast.Call) else decorator
    owner = imported.get(getattr(getattr(callee, "value", None), "id", ""), "").partition(".")[0]
    is_library = owner in UNREAD_PACKAGES or owner in sys.stdlib_module_names
    return isinstance(callee, ast.Attribute) and not is_library


def _names_in_all(source: Source) -> list[str]:
    """The words in a package's `__all__`, of which `import *` imports those that are modules."""
    found = re.search(rb"^__all__\b.*?=([^])]*)", source.data, re.MULTILINE)
    return re.findall(r"\w+", found[1].decode(errors="replace")) if found else []


def _is_lazy(reader: Reader, file: Path) -> bool:
    data = reader.source(file).data if file.name == "__init__.py" else b""
    return any(sign in data for sign in _SIGNS_OF_A_LAZY_PACKAGE)


def _modules_on(
    reader: Reader, dotted: str, importer: Path | None
) -> Iterator[tuple[str, Location]]:
    """The modules that importing `dotted` runs: each start of it that is one."""
    parts = dotted.split(".")[:32]
    for length in range(1, len(parts) + 1) if parts[0] not in UNREAD_PACKAGES else ():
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
    found, pending = {at.file for _, at in starts}, list(starts)
    is_installed = (home := reader.find(package)) and not (
        home.file and reader.is_workspace(home.file)
    )
    for name, location in pending if is_installed else ():
        source = reader.source(location.file) if location.file else None
        imports = source.derived(imports_on_loading, name, bool(location.folders)) if source else []
        for dotted in imports:
            if dotted.partition(".")[0] not in (package, name.partition(".")[0]):
                continue
            modules = list(_modules_on(reader, dotted, None))
            last, at = modules[-1] if modules else (dotted, None)
            if last != dotted and at and at.file and _is_lazy(reader, at.file):
                modules += reader.ask(_behind_lazy_name, dotted)
            for module in modules:
                if module[1].file not in found:
                    found.add(module[1].file)
                    pending.append(module)
    return frozenset(filter(None, found))


def _behind_lazy_name(codebase: Codebase, dotted: str) -> list[tuple[str, Location]]:
    return list(codebase.result(_follow, None, Loader(imports=(dotted,))).installed.items())
