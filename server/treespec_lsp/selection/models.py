"""Reads the specs that a command works on, as opposed to checking them."""

import errno
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from treespec_lsp.analysis.analyse import analyse, collector_paused
from treespec_lsp.contract.program import Program
from treespec_lsp.diagnostics import Diagnostic
from treespec_lsp.formats.common.records import Document
from treespec_lsp.project_cache.project import Project
from treespec_lsp.remote.urls import Url, path_or_url
from treespec_lsp.selection.paths import FileSelector, SelectedFile
from treespec_lsp.specs.programs import programs_of
from treespec_lsp.specs.spec import Spec

EXPORT_DESCRIPTION = "export.json"


class UnusableFileError(ValueError):
    """No specs can be taken from a path. `faults` are the causes, where the file has any."""

    def __init__(self, message: str, faults: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.faults = faults


class ProjectDocument(NamedTuple):
    document: Document
    project: Project


class ReadSpecs(NamedTuple):
    """The specs that have a root node, and what is wrong with the files, loading aside.

    Attributes:
        projects: The project of each file, by its path.
        is_complete: Whether every file was read, and no node of a spec had to be guessed.
        absent_models: The files that an `export.json` names and that are not there. Its own specs,
            which have no dtypes and sizes, stand in for theirs.
    """

    specs: list[Spec]
    faults: list[Diagnostic]
    documents: Sequence[Document]
    projects: dict[str, Project]
    is_complete: bool
    absent_models: Sequence[str] = ()

    @property
    def programs(self) -> list[Program]:
        return programs_of(self.specs)


class ModelDocuments(NamedTuple):
    """What was read for the path of one model.

    Attributes:
        descriptions: The `export.json` that led to the `models`, if there is one.
    """

    models: list[ProjectDocument]
    descriptions: Sequence[ProjectDocument] = ()
    absent_models: Sequence[str] = ()


def read_model(
    selector: FileSelector, path: str, *, spec_name: str | None = None, keep_bare: bool = False
) -> ReadSpecs:
    """The specs of a file, an export's folder or a URL, all of them sound.

    Raises:
        UnusableFileError: There is no spec, or a node is in doubt.
        OSError: The path does not exist, or the URL cannot be read.
    """
    path = path_or_url(path)
    found = model_documents(select_model(selector, path))
    return sound_specs(found, path, spec_name=spec_name, keep_bare=keep_bare)


def select_model(selector: FileSelector, path: str) -> list[SelectedFile]:
    """Raises `FileNotFoundError`. The folder of an export stands for its `export.json`."""
    description = os.path.join(path, EXPORT_DESCRIPTION)
    if not isinstance(path, Url) and os.path.isfile(description):
        files = selector.find([description])
        if any(map(_describes_models, files[0].documents())):
            return files
    files = selector.find([path])
    if path in selector.missing:
        raise FileNotFoundError(errno.ENOENT, "no such file or folder", path)
    return files


def model_documents(files: Iterable[SelectedFile]) -> ModelDocuments:
    """The documents of `files`, with the models that an `export.json` names in place of it."""
    models, descriptions, absent = [], [], []
    for file in files:
        with collector_paused():
            documents = list(file.documents())
        for document in documents:
            if not (file.named and _describes_models(document)):
                models.append(ProjectDocument(document, file.project))
                continue
            if isinstance(file.path, Url):
                raise UnusableFileError(
                    f"{file.path} only describes models; name a model's own URL"
                )
            paths = _described_paths(document)
            # A piped text has no folder for the models to be in.
            missing = [path for path in paths.values() if file.data or not os.path.isfile(path)]
            if missing:
                models.append(ProjectDocument(document, file.project))
                absent += missing
                continue
            descriptions.append(ProjectDocument(document, file.project))
            for name, path in paths.items():
                for part in SelectedFile(path, True, file.project).documents():
                    models.append(ProjectDocument(_as_component(part, name), file.project))
    return ModelDocuments(models, descriptions, absent)


def read_specs(
    documents: Sequence[ProjectDocument],
    source: str,
    *,
    spec_name: str | None = None,
    keep_bare: bool = False,
) -> ReadSpecs:
    """Raises `UnusableFileError` unless there is at least one spec.

    Args:
        source: What the user named, for the messages.
        spec_name: Keeps only the specs of this name.
        keep_bare: Whether a file that is one spec counts under any `spec_name`.
    """
    specs: list[Spec] = []
    faults: list[Diagnostic] = []
    projects = {document.path: project for document, project in documents}
    # A rule that is turned off still has to say why a file cannot be used.
    with_all_rules = {
        project: Project(replace(project.config, rules={})) for project in set(projects.values())
    }
    with collector_paused():
        for document, project in documents:
            analysis = analyse(document, with_all_rules[project], with_types=False)
            specs += analysis.specs
            faults += analysis.diagnostics
    if spec_name is not None and specs:
        names = ", ".join(spec.name or "one spec without a name" for spec in specs)
        wanted = (spec_name, None) if keep_bare else (spec_name,)
        specs = [spec for spec in specs if spec.name in wanted]
        faults = [fault for fault in faults if fault.spec in (spec_name, None)]
        if not specs:
            raise UnusableFileError(f"{source} has no spec named {spec_name!r}; it has {names}")
    if not any(spec.has_tree for spec in specs):
        raise UnusableFileError(f"no treespec could be read from {source}", faults)
    read = [each.document for each in documents]
    is_read = all(document.is_fully_read for document in read)
    is_complete = is_read and all(spec.has_valid_shape for spec in specs)
    return ReadSpecs([spec for spec in specs if spec.has_tree], faults, read, projects, is_complete)


def sound_specs(
    found: ModelDocuments, source: str, *, spec_name: str | None = None, keep_bare: bool = False
) -> ReadSpecs:
    """As `read_specs`, for work on one model whose result would mislead if a node were in doubt."""
    read = read_specs(found.models, source, spec_name=spec_name, keep_bare=keep_bare)
    if not (read.is_complete and all(spec.is_valid for spec in read.specs)):
        raise UnusableFileError(f"{source} has faults that have to be fixed first", read.faults)
    # One step of a checkpoint has a file for each of its items.
    items = {spec.name for spec in read.specs if spec.program.facts.origin == "orbax"}
    file_count = len({spec.document.path for spec in read.specs})
    if file_count > max(len(items), 1) and not found.descriptions:
        raise UnusableFileError(f"{source} holds several files with specs; name one of them")
    return read._replace(absent_models=found.absent_models)


def _describes_models(document: Document) -> bool:
    programs = document.contents.programs
    return bool(programs) and all(program.described_file for program in programs)


def _described_paths(description: Document) -> dict[str, str]:
    """The path of each component's model, by the name of its program."""
    folder = os.path.dirname(description.path)
    return {
        program.name: os.path.normpath(os.path.join(folder, program.described_file or ""))
        for program in description.contents.programs
    }


def _as_component(document: Document, component: str) -> Document:
    """Each component is the main program of its own file, so it takes the component's name."""
    if component:
        programs = [
            program.renamed(f"{component}/{program.name}".rstrip("/"))
            for program in document.contents.programs
        ]
        document.contents = document.contents._replace(programs=programs)
    return document
