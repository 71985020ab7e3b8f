"""Where the program of the `entry` setting stands when it loads a model."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from treespec_lsp.formats.code.python_files import Code, mentions_calls, python_document
from treespec_lsp.model_calls.earlier_imports import Moment
from treespec_lsp.model_calls.library_calls import LOADS
from treespec_lsp.model_calls.script import Script
from treespec_lsp.project_cache.project import Project
from treespec_lsp.pysource.codebase import Codebase
from treespec_lsp.pysource.imports import uses_of
from treespec_lsp.pysource.modules import Location
from treespec_lsp.registrations.reach import find_entry


class _Importer(NamedTuple):
    """The file that first imports another, and which statement and which of its names does."""

    path: Path
    statement: int
    name: int


def loads_by_entry(project: Project, model: Path) -> Iterator[list[Moment]]:
    """Each load in the entry or during its imports, followed by the imports that lead to it."""
    codebase = project.types.codebase
    importers = codebase.once(_importers, str(project.config.entry))
    for path, importer in importers.items():
        if not mentions_calls(codebase.source(path).data.decode(errors="replace")):
            continue
        script = _script(project, path)
        for call in script.checked(script.calls_of(*LOADS)):
            found, moments = script.model_loaded_by(call), [Moment.of_need(script, call)]
            is_run = moments[0].node and (importer is None or _runs_on_import(moments[0]))
            if not (found and found.path == model and is_run):
                continue
            above = importer
            while above:
                outer = _script(project, above.path)
                statement = outer.scopes.tree.body[above.statement]
                assert isinstance(statement, ast.Import | ast.ImportFrom)
                moments.append(Moment(outer, statement.names[above.name]))
                above = importers[above.path]
            yield moments


def _runs_on_import(moment: Moment) -> bool:
    top = moment.stack.get(None)
    around = moment.script.scopes.ancestors(top) if top else ()
    return top is not None and not any(isinstance(it, ast.If) for it, _ in around)


def _script(project: Project, path: Path) -> Script:
    text = project.types.codebase.source(path).data.decode(errors="replace")
    return Script(python_document(str(path), text, Code(text)), project)


def _importers(codebase: Codebase, entry: str) -> dict[Path, _Importer | None]:
    """The workspace's files that the entry imports without a condition, in Python's order."""
    name, path = find_entry(codebase, entry)
    found: dict[Path, _Importer | None] = {}
    pending: list[tuple[str, Location | None, _Importer | None]]
    # The cells of a notebook may run in any order.
    pending = [] if codebase.source(path).is_notebook else [(name, Location.of_file(path), None)]
    while pending:
        name, location, importer = pending.pop()
        if not (location and (file := location.file)) or file in found:
            continue
        if importer and not codebase.finder.is_workspace(file):
            continue
        found[file], tree = importer, codebase.source(file).tree
        is_package = bool(location.folders)
        imported = [
            (".".join(dotted.split(".")[:length]), _Importer(file, number, at))
            for number, statement in enumerate(tree.body if tree else ())
            if isinstance(statement, ast.Import | ast.ImportFrom)
            for at, (dotted, _) in enumerate(uses_of([statement], name, is_package).imports)
            for length in range(1, dotted.count(".") + 2)
        ]
        pending += [(it, codebase.finder.find(it, file), by) for it, by in reversed(imported)]
    return found
