"""The processes that load a file: the program of the `entry` setting, and a script at a line."""

import ast
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from treespec_lsp.config import SettingsError, resolve_path
from treespec_lsp.pysource.codebase import Codebase
from treespec_lsp.pysource.modules import Location
from treespec_lsp.pysource.program_point import ProgramPoint
from treespec_lsp.pysource.steps import Step, steps_in, steps_of
from treespec_lsp.registrations.records import Loader

# Each of these can import or register what no statement names.
_HIDDEN_IMPORTERS = re.compile(
    r"builtins\.(exec|eval|get_ipython)|IPython\.get_ipython|runpy\.run_\w+|pkgutil\.resolve_name"
    r"|hydra\.utils\.instantiate|importlib\.(util\.module_from_spec|metadata\.entry_points)"
    r"|(pickle|joblib|dill|cloudpickle|torch|torch\.hub|torch\.utils\.cpp_extension)\.loads?"
    r"|torch\.ops\.(load_library|import_module)|transformers\.(AutoModel.*|pipeline)"
)


@dataclass(frozen=True)
class ScriptSoFar(Loader):
    """A script up to one of its lines. If it can import by a computed name, nothing is certain.

    Attributes:
        only_imported: The dotted names that it imports, whether or not it uses them.
        attributes: The attributes that it reads, which may be methods of imported classes.
    """

    only_imported: tuple[str, ...] = ()
    attributes: frozenset[str] = frozenset()


class EntryFile(NamedTuple):
    module: str
    path: Path


def may_hide_imports(step: Step) -> bool:
    if step.kind == "use":
        return _HIDDEN_IMPORTERS.fullmatch(step.name) is not None
    return step.kind == "computed-import"


def find_entry(codebase: Codebase, entry: str) -> EntryFile:
    """The module that the `entry` setting names. Raises `SettingsError`."""
    found = _entry_file(codebase, entry)
    if found is None:
        raise SettingsError(f"the 'entry' setting names {entry}, which is no file and no module")
    file = codebase.source(found.path)
    if file.tree is None and file.failure:
        step, cause, line = file.failure
        place = f" at line {line}" if line else ""
        raise SettingsError(
            f"the 'entry' setting names {found.path}, which fails to {step}{place}: {cause}"
        )
    return found


def _entry_file(codebase: Codebase, entry: str) -> EntryFile | None:
    path = resolve_path(codebase.config, entry)
    if path in codebase.overlays or os.path.isfile(path):
        return EntryFile(codebase.finder.name_of(path), path)
    # A package runs its `__main__`, and `app:server` is how web servers name a module.
    module = entry.partition(":")[0]
    for name in (f"{module}.__main__", module):
        location = codebase.finder.find(name)
        if location and location.file:
            return EntryFile(name, location.file)
    return None


def files_run_by_entry(codebase: Codebase, entry: str) -> dict[Path, tuple[ProgramPoint, ...]]:
    """See `KnownTypes.files_run_by_entry`."""
    name, path = find_entry(codebase, entry)
    # The cells of a notebook may run in any order.
    if codebase.source(path).is_notebook:
        return {}
    found: dict[Path, tuple[ProgramPoint, ...]] = {}
    pending: list[tuple[str, Location | None, tuple[ProgramPoint, ...]]]
    pending = [(name, Location.of_file(path), ())]
    while pending:
        name, location, importers = pending.pop()
        if location is None or location.file is None or location.file in found:
            continue
        if importers and not codebase.finder.is_workspace(location.file):
            continue
        found[location.file] = importers
        file, imported = codebase.source(location.file), []
        parents = file.scopes.parents
        for step in steps_in(file, location.package(name), None):
            if isinstance(step.node, ast.alias) and parents[parents[step.node]] is file.tree:
                in_progress = (ProgramPoint(file, step.node), *importers)
                parts = step.name.split(".")
                for length in range(1, len(parts) + 1):
                    module = ".".join(parts[:length])
                    imported.append((module, codebase.finder.find(module, file.path), in_progress))
        pending += reversed(imported)
    return found


def script_so_far(
    codebase: Codebase, point: ProgramPoint, also_imported: tuple[str, ...]
) -> ScriptSoFar | None:
    """What a script has imported and used at a point, or `None` if there may be more."""
    file = point.file
    package = codebase.finder.package_of(file.path)
    every_step = steps_of(file, package)
    steps = [
        step
        for step in every_step
        if step.kind in ("import", "computed-import", "use")
        and isinstance(step.node, ast.alias | ast.expr)
        and point.may_have_run(step.node)
    ]
    if (
        file.unread
        or any(map(may_hide_imports, steps))
        or _runs_after_conftest(codebase, file.path)
    ):
        return None
    # The script's own package is imported before it.
    imported = {package, *(step.name for step in steps if step.kind == "import")} - {""}
    # A notebook may have written a module with `%%writefile`.
    may_find_more = file.is_notebook or any(
        step.kind == "use" and f"{step.name}.".startswith("sys.path.") for step in every_step
    )
    if may_find_more and not all(_is_found(codebase, name, file.path) for name in imported):
        return None
    used = {
        step.name for step in steps if step.kind == "use" and not step.name.startswith("builtins.")
    }
    attributes = frozenset(step.name for step in every_step if step.kind == "attribute")
    imports = (*sorted(used), *also_imported)
    return ScriptSoFar(None, imports, file.path, tuple(sorted(imported)), attributes)


def _is_found(codebase: Codebase, dotted: str, importer: Path) -> bool:
    top = dotted.partition(".")[0]
    is_known = top == "torch" or top in sys.stdlib_module_names
    return is_known or codebase.finder.find(top, importer) is not None


def _runs_after_conftest(codebase: Codebase, path: Path) -> bool:
    """pytest runs each `conftest.py` above a test before the test."""
    is_test = path.stem.startswith("test_") or path.stem.endswith("_test")
    folders = (folder for folder in path.parents if folder.is_relative_to(codebase.finder.root))
    return is_test and any((folder / "conftest.py").is_file() for folder in folders)
