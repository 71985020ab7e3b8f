"""The code action on a load whose file is not known: a comment that says which model it is."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from treespec_lsp.features.actions.changes import Action
from treespec_lsp.model_calls import flow
from treespec_lsp.model_calls.models import LoadedModel
from treespec_lsp.model_calls.script import Load, Script
from treespec_lsp.rules.framework.type_wording import short_path
from treespec_lsp.text.edits import FileEdit, TextEdit
from treespec_lsp.text.lines import Span

_MOST_OFFERED = 5


def actions(script: Script, within: Span) -> Iterator[Action]:
    """One for each model of the project that the loader takes, or else one to fill in."""
    for load in script.loads:
        start, end = script.span(load.call)
        if load.model or load.loaded.comment or within.end < start or end < within.start:
            continue
        names = _candidates(script, load)[:_MOST_OFFERED]
        for name in names or ["PATH"]:
            title = f"Check it as {name}" if names else "Say which model this is"
            yield Action(title, "fix", partial(_comment, script, load, name))


def _candidates(script: Script, load: Load) -> list[str]:
    """Listed models come first, since a clone without the file has their stored signatures."""
    project = script.project
    paths = dict.fromkeys(Path(spec.document.path) for spec in project.stored.specs())
    files = [short_path(path, project.types.root).replace(os.sep, "/") for path in paths]
    found: dict[Path, str] = {}
    for name in [*(project.config.models or ()), *files]:
        model = script.models.named(name)
        if model and _is_callable(model, load) and name.isprintable() and '"' not in name:
            found.setdefault(model.path, name)
    return list(found.values())


def _is_callable(model: LoadedModel, load: Load) -> bool:
    program = model.program(load.loaded)
    return bool(program and program.inputs and program.inputs.call)


def _comment(script: Script, load: Load, name: str) -> FileEdit:
    """On a line of its own, which no formatter has to wrap."""
    statement = flow.statement_of(script.scopes, load.call)
    start, indent = script.line_start(script.span(statement).start)
    written = f'"{name}"' if any(mark in name for mark in " #'") else name
    line = f"{indent}# treespec: model={written}{script.newline}"
    return FileEdit([TextEdit(Span(start, start), line)])
