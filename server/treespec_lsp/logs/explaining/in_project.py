"""Explains an error where nobody names the model: finds it, and the line that failed."""

import ast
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
from treespec_lsp.logs.reading.tracebacks import Frame, tracebacks_from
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


def _line_of(frame: Frame, project: Project) -> FileRange | None:
    """A log may come from a container, so any end of its path counts, if the code is the same."""
    steps = PurePosixPath(frame.path).parts
    if not frame.path.endswith(".py") or any(step in _INSTALLED for step in steps):
        return None
    root = resolve_path(project.config, ".")
    for start in range(len(steps)):
        path = resolve_path(project.config, Path(*steps[start:]))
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
    """The only model that fits the error, among those that are nearest to the failing line."""
    cause = error.wording.cause
    if cause not in (*CALL_CAUSES, *VALUE_CAUSES, *LOAD_CAUSES):
        return None
    for paths in _candidates(own_lines, project):
        if len(paths) > _MOST_MODELS_TRIED:
            return None
        models = (_read(path, project) for path in paths)
        if fitting := [model for model in models if _may_have_raised(model, error)]:
            return fitting[0] if len(fitting) == 1 else None
    return None


def _candidates(own_lines: Sequence[FileRange], project: Project) -> Iterator[list[Path]]:
    """The models that a failing line names, then those that its file names, then all."""
    stored = {spec.document.path: None for spec in project.stored.specs()}
    models = [Path(path) for path in stored if is_model_name(path)]
    sources = [project.types.codebase.source(line.path) for line in own_lines]
    for line, source in zip(own_lines, sources, strict=True):
        yield _named_models(source, models, line.start.line)
    for source in sources:
        yield _named_models(source, models, None)
    yield models


def _named_models(source: PythonFile, models: Sequence[Path], line: int | None) -> list[Path]:
    """Those whose path ends as a string in the source does, with as many folders as any has."""
    named: dict[Path, None] = {}
    for node in ast.walk(source.tree or ast.Module([], [])):
        if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
            continue
        if is_model_name(node.value) and line in (None, node.lineno):
            steps = PurePosixPath(node.value.replace("\\", "/")).parts
            for start in range(len(steps)):
                end = steps[start:]
                if found := [path for path in models if path.parts[-len(end) :] == end]:
                    named |= dict.fromkeys(found)
                    break
    return list(named)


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
