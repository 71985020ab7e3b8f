"""The editor's documents, and what has been worked out about each version of one."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from lsprotocol import types as lsp
from pygls.uris import to_fs_path

from treespec_lsp.analysis.analyse import Analysis, analyse
from treespec_lsp.analysis.python_code import analyse_script
from treespec_lsp.features.absent_packages import blaming_the_environment
from treespec_lsp.features.while_typing import carried_over, held_back
from treespec_lsp.formats.buffers import read_buffer
from treespec_lsp.formats.code.python_files import Code, python_document
from treespec_lsp.formats.common.records import Document
from treespec_lsp.formats.dispatch import read_file
from treespec_lsp.lsp.protocol.positions import Positions
from treespec_lsp.model_calls.script import Script
from treespec_lsp.project_cache.project import Project
from treespec_lsp.pysource.source import PYTHON_SUFFIXES
from treespec_lsp.registrations import KnownTypes
from treespec_lsp.settings import SETTINGS_FILES
from treespec_lsp.specs.located import LocatedSpec, with_text
from treespec_lsp.specs.programs import locate_specs, located_programs
from treespec_lsp.specs.spec import Site, Spec
from treespec_lsp.text.json_reader import JsonReader, read_json
from treespec_lsp.text.json_rereader import Rereader

_log = logging.getLogger(__name__)
_T = TypeVar("_T")


@dataclass(frozen=True)
class View:
    """All that a request needs of one version of a text, or of one member of an archive.

    Attributes:
        version: `None` for a file on disk.
        project: The view is out of date once another `Project` has taken the place of this one.
        types: `None` if the Python files had not been read, so that no type was checked.
        script: Only a Python document has one.
    """

    uri: str
    version: int | None
    analysis: Analysis
    project: Project
    positions: Positions
    types: KnownTypes | None
    script: Script | None = None

    @property
    def specs(self) -> list[LocatedSpec]:
        """Those that have a place in the text."""
        return with_text(self.analysis.specs)


class Revision:
    """One version of a document, or with no `text`, a file on disk.

    Specs and Python files have a subclass each. A settings file or a notebook needs none: its
    unsaved text counts, but it is not checked.
    """

    def __init__(
        self, uri: str, language: str, version: int | None, text: str | None, encoding: str
    ) -> None:
        self.uri = uri
        self.path = path_of(uri)
        self.language = language
        self.version = version
        self.text = text
        self.encoding = encoding

    @cached_property
    def positions(self) -> Positions:
        return Positions(self.text or "", self.encoding)

    def edited(self, version: int, changes: Sequence[lsp.TextDocumentContentChangeEvent]) -> Self:
        text = self.text or ""
        for change in changes:
            if isinstance(change, lsp.TextDocumentContentChangePartial):
                positions = self.positions if text is self.text else Positions(text, self.encoding)
                start, end = positions.span(change.range)
                text = "".join((text[:start], change.text, text[end:]))
            else:
                text = change.text
        return type(self)(self.uri, self.language, version, text, self.encoding)


class PythonRevision(Revision):
    """A Python file. It is checked as the command checks a file that is named to it."""

    _view: View | None = None

    def check(self, project: Project) -> View:
        """A text that does not parse has no findings."""
        if self._view is None or self._view.project is not project:
            text = self.text or ""
            script = Script(python_document(str(self.path), text, Code(text, None, True)), project)
            if script.source.tree is None:
                analysis = Analysis(script.document, [], [], 0)
            else:
                analysis = analyse_script(script)
            self._view = View(
                self.uri, self.version, analysis, project, self.positions, project.types, script
            )
        return self._view


class SpecRevision(Revision):
    """A text or file that may hold specs. It is read at most once.

    Attributes:
        views: The latest result of `check`.
        needs_python: Whether `read` found a spec that cannot be checked without the Python files.
    """

    views: list[View] | None = None
    needs_python = False
    _documents: list[tuple[Document, list[Spec]]] | None = None

    def read(self, reader: JsonReader) -> bool:
        """Whether the text has anything to do with specs."""
        if self._documents is None:
            started = time.perf_counter()
            documents = [(each, locate_specs(each)) for each in self.read_afresh(reader)]
            programs = located_programs(spec for _, specs in documents for spec in specs)
            self.needs_python = any(program.needs_python for program in programs)
            self._documents = documents
            seconds = time.perf_counter() - started
            _log.debug("read version %s of %s in %.3f s", self.version, self.uri, seconds)
        return bool(self._documents)

    def read_afresh(self, reader: JsonReader = read_json) -> list[Document]:
        """Documents that share nothing with those of `read`, so any thread may use them."""
        name = str(self.path or self.uri)
        if self.text is None:
            return list(read_file(name))
        return read_buffer(name, self.text, is_spec=self.language == "treespec", reader=reader)

    def check(
        self, project: Project, types: KnownTypes | None, has_editors_environment: bool
    ) -> list[View]:
        """Run the rules on what `read` found. `types` is `None` until the Python files are read."""
        if self.views and self.views[0].project is project and self.views[0].types is types:
            return self.views
        can_judge_loading = types is not None or not self.needs_python
        views = []
        for document, specs in self._documents or ():
            analysis = analyse(document, project, specs=specs, with_types=can_judge_loading)
            if has_editors_environment:
                analysis = blaming_the_environment(analysis, project)
            positions = self.positions if self.text else Positions(document.text, self.encoding)
            views.append(View(self.uri, self.version, analysis, project, positions, types))
        self.views = views
        return views


class Buffer:
    """A document, and the queue of work on it.

    Its work runs one piece at a time in the threads that all documents share. So a document takes
    up one thread at most, and none while it is idle.

    Attributes:
        is_being_typed: From a keystroke in a Python document until a pause or a save.
    """

    def __init__(self, revision: Revision) -> None:
        self.revision = revision
        self.is_being_typed = False
        self._turn = asyncio.Lock()
        self._reader = Rereader()
        self._shown: Analysis | None = None

    async def read(self, revision: SpecRevision) -> bool:
        return await self.run(lambda: revision.read(self._reader))

    async def check_python(self, revision: PythonRevision, project: Project) -> View:
        """The view has the findings to show now, which lag behind half-typed text."""
        is_being_typed = self.is_being_typed

        def check() -> View:
            view = revision.check(project)
            if view.script and view.script.source.tree is None:
                self._shown = carried_over(self._shown, view.analysis.document)
            elif is_being_typed:
                self._shown = held_back(self._shown, view.analysis)
            else:
                self._shown = view.analysis
            return replace(view, analysis=self._shown)

        return await self.run(check)

    def prepare_hover(self) -> None:
        """Build the tables that a first hover on a large spec would otherwise wait for."""
        if not isinstance(self.revision, SpecRevision):
            return
        for view in self.revision.views or ():
            for spec in view.specs:
                if spec.nodes:
                    spec.node_at(spec.span(Site(len(spec.nodes) - 1)).start)

    async def run(self, work: Callable[[], _T]) -> _T:
        """Work that is cancelled before its turn is not done. Once started, it runs to its end."""
        await self._turn.acquire()
        return await asyncio.shield(self._run_and_release(work))

    async def _run_and_release(self, work: Callable[[], _T]) -> _T:
        try:
            return await asyncio.to_thread(work)
        finally:
            self._turn.release()


def first_revision(item: lsp.TextDocumentItem, encoding: str) -> Revision:
    """A document that was just opened, of the kind that its name or its language says."""
    language = getattr(item.language_id, "value", item.language_id)
    path = path_of(item.uri)
    name = path.name.lower() if path else ""
    kind: type[Revision]
    if language == "python" or name.endswith(PYTHON_SUFFIXES):
        kind = Revision if path is None or name.endswith(".ipynb") else PythonRevision
    elif language == "toml" or name in SETTINGS_FILES:
        kind = Revision
    else:
        kind = SpecRevision
    return kind(item.uri, language, item.version, item.text, encoding)


def path_of(uri: str) -> Path | None:
    """`None` for a document that is no file, such as an untitled one."""
    try:
        path = to_fs_path(uri)
    except ValueError:
        return None
    return Path(os.path.abspath(path)) if path and "\0" not in path else None


def path_in_project(uri: str | None) -> Path | None:
    """A file with the settings of `uri`, which may be a folder. They are found from its parent."""
    path = path_of(uri) if uri else None
    return path / "file" if path and path.is_dir() else path
