"""Explains an error where nobody names the model: finds it, and the line that failed."""

import ast
import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from treespec_lsp.config import resolve_path
from treespec_lsp.formats.dispatch import is_model_name, read_file
from treespec_lsp.logs.explaining.explain import Explanation, explain_error, known_error
from treespec_lsp.logs.explaining.load_causes import LOAD_CAUSES
from treespec_lsp.logs.explaining.model_file import ModelFile
from treespec_lsp.logs.explaining.structures import called_program
from treespec_lsp.logs.explaining.values import broken_signature
from treespec_lsp.logs.reading.errors import LoggedError
from treespec_lsp.logs.reading.tracebacks import TracebackFrame, tracebacks_from
from treespec_lsp.logs.reading.wordings import CALL_CAUSES, VALUE_CAUSES
from treespec_lsp.project_cache.project import Project
from treespec_lsp.pysource.source import PythonFile
from treespec_lsp.selection.models import ProjectDocument
from treespec_lsp.text.ranges import FileRange, Position

_MOST_FRAMES = 200
_MOST_MODELS_TRIED = 20
_INSTALLED = ("site-packages", "dist-packages")


def explain_in_project(log: str, project: Project) -> Explanation:
    """Raises `LogError` if the log holds no error that we know."""
    error = known_error(log)
    own_lines = _own_lines(error, project)
    model = _find_model(error, own_lines, project)
    explanation = explain_error(error, lambda: project.types, model)
    return explanation._replace(failing_line=own_lines[0] if own_lines else None)


def _own_lines(error: LoggedError, project: Project) -> list[FileRange]:
    """The frames that are in the project, innermost first."""
    for frames in tracebacks_from(error.stream, error.offset):
        found = (_line_of(frame, project) for frame in reversed(frames[-_MOST_FRAMES:]))
        if lines := list(filter(None, found)):
            return lines
    return []


def _line_of(frame: TracebackFrame, project: Project) -> FileRange | None:
    """A log may come from a container, so any end of its path counts, if the code is the same."""
    steps = PurePosixPath(frame.path).parts
    if (
        not frame.path.endswith(".py")
        or "\0" in frame.path
        or any(step in _INSTALLED for step in steps)
    ):
        return None
    root = resolve_path(project.config, ".")
    for start in range(len(steps)):
        path = _joined(root, steps[start:])
        if not path.is_relative_to(root) or not project.types.codebase.finder.is_workspace(path):
            continue
        lines = project.types.codebase.source(path).lines
        if not 0 < frame.line <= len(lines):
            continue
        text = lines[frame.line - 1].decode(errors="replace").rstrip()
        if text and (start == 0 or text.strip() in frame.next_line):
            first_column = len(text) - len(text.lstrip()) + 1
            ends = Position(frame.line, first_column), Position(frame.line, len(text) + 1)
            return FileRange(path, *ends)
    return None


def _find_model(
    error: LoggedError, own_lines: Sequence[FileRange], project: Project
) -> ModelFile | None:
    """The only model that fits the error, among those that the failing code may mean."""
    cause = error.wording.cause
    if cause not in (*CALL_CAUSES, *VALUE_CAUSES, *LOAD_CAUSES):
        return None
    paths = _candidates(own_lines, project)
    if len(paths) > _MOST_MODELS_TRIED:
        return None
    models = (_read(path, project) for path in paths)
    fitting = [model for model in models if _may_have_raised(model, error)]
    return fitting[0] if len(fitting) == 1 else None


def _candidates(own_lines: Sequence[FileRange], project: Project) -> list[Path]:
    """The models that a failing line names, or else those that its file names, or else all."""
    stored = dict.fromkeys(spec.document.path for spec in project.stored.specs())
    models = [Path(path) for path in stored if is_model_name(path)]
    on_a_line, in_a_file = [], []
    for own in own_lines:
        for text, line in _model_names(project.types.codebase.source(own.path)):
            in_a_file.append(text)
            if line == own.start.line:
                on_a_line.append(text)
    names = on_a_line or in_a_file
    if not names:
        return models
    return sorted({path for name in names for path in _meant_by(name, models, project)})


def _model_names(source: PythonFile) -> Iterator[tuple[str, int]]:
    """Each string that ends as a model's name does, and its line."""
    for node in ast.walk(source.tree or ast.Module([], [])):
        match node:
            case ast.Constant(str(text)) if is_model_name(text):
                yield text, node.lineno


def _meant_by(name: str, models: Sequence[Path], project: Project) -> list[Path]:
    """The code may have run elsewhere, so this takes the longest end of `name` that fits."""
    root = resolve_path(project.config, ".")
    steps = PurePosixPath(name.replace("\\", "/")).parts
    for start in range(len(steps)):
        end = steps[start:]
        path = _joined(root, end)
        if path.is_relative_to(root) and os.path.isfile(path):  # It may be too damaged to list.
            return [path]
        if found := [model for model in models if model.parts[-len(end) :] == end]:
            return found
    if len(steps) == 1 and name.startswith("."):  # The end of an f-string.
        return [model for model in models if model.name.endswith(name)]
    return []


def _joined(root: Path, steps: Sequence[str]) -> Path:
    """The steps are joined first, since on Windows `C:` alone means a drive's current folder."""
    return Path(os.path.normpath(root / PurePosixPath(*steps).as_posix()))


def _read(path: Path, project: Project) -> ModelFile:
    name = path.relative_to(resolve_path(project.config, ".")).as_posix()
    documents = [ProjectDocument(document, project) for document in read_file(str(path))]
    return ModelFile(name, documents)


def _may_have_raised(model: ModelFile, error: LoggedError) -> bool:
    if error.wording.cause in CALL_CAUSES:
        return called_program(error, model) is not None
    if error.wording.cause in VALUE_CAUSES:
        return bool(broken_signature(error, model))
    return True
