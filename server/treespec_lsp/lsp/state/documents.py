"""The editor's documents, and what has been worked out about each version of one."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from lsprotocol import types as lsp
from pygls.uris import to_fs_path

from treespec_lsp.analysis.analyse import Analysis, analyse
from treespec_lsp.lsp.protocol.positions import Positions
from treespec_lsp.project.project import Project
from treespec_lsp.sources.buffers import read_buffer
from treespec_lsp.sources.common.records import Document
from treespec_lsp.sources.dispatch import read_file
from treespec_lsp.specs.located import LocatedSpec, Site, locate_specs
from treespec_lsp.text.json_reader import JsonReader, read_json
from treespec_lsp.text.json_rereader import Rereader
from treespec_lsp.workspace.settings import SETTINGS_FILES

if TYPE_CHECKING:
    from treespec_lsp.discovery import KnownTypes

_log = logging.getLogger(__name__)
_T = TypeVar("_T")

PYTHON_SUFFIXES = (".py", ".pyi")


@dataclass(frozen=True)
class View:
    """All that a request needs of one version of a text, or of one member of an archive.

    Attributes:
        version: `None` for a file on disk.
        is_complete: `False` while the Python files are being read, so no type was checked.
    """

    uri: str
    version: int | None
    analysis: Analysis
    project: Project
    positions: Positions
    is_complete: bool

    @property
    def specs(self) -> list[LocatedSpec]:
        return self.analysis.specs

    @property
    def types(self) -> "KnownTypes | None":
        """`None` until the Python files have been read, so that asking never takes long."""
        return self.project.types if self.is_complete and self.project.types.is_warm else None


class Revision:
    """One version of a document, or with no `text`, a file on disk. It is read at most once."""

    def __init__(
        self, uri: str, language: str, version: int | None, text: str | None, encoding: str
    ) -> None:
        self.uri = uri
        self.path = path_of(uri)
        self.language = language
        self.version = version
        self.text = text
        self.views: list[View] | None = None
        self._encoding = encoding
        self._positions: Positions | None = None
        self._documents: list[tuple[Document, list[LocatedSpec]]] | None = None
        self._checked_as: tuple[int, bool] | None = None

    @property
    def positions(self) -> Positions:
        if self._positions is None:
            self._positions = Positions(self.text or "", self._encoding)
        return self._positions

    @property
    def is_overlay(self) -> bool:
        """Whether this is Python or settings, which matter only for what they say of specs."""
        name = self.path.name.lower() if self.path else ""
        is_ours = name.endswith(PYTHON_SUFFIXES) or name in SETTINGS_FILES
        return is_ours or self.language in ("python", "toml")

    def edited(
        self, version: int, changes: Sequence[lsp.TextDocumentContentChangeEvent]
    ) -> "Revision":
        revision = Revision(self.uri, self.language, version, self.text, self._encoding)
        revision._positions = self._positions
        for change in changes:
            text, before = change.text, revision.text or ""
            if isinstance(change, lsp.TextDocumentContentChangePartial):
                start, end = revision.positions.span(change.range)
                text = "".join((before[:start], text, before[end:]))
            revision = Revision(self.uri, self.language, version, text, self._encoding)
        return revision

    def read(self, reader: JsonReader) -> list[LocatedSpec] | None:
        """Every spec; `None` if the text is none of our business."""
        if self._documents is None:
            started = time.perf_counter()
            self._documents = [(each, locate_specs(each)) for each in self.read_afresh(reader)]
            seconds = time.perf_counter() - started
            _log.debug("read version %s of %s in %.3f s", self.version, self.uri, seconds)
        return [spec for _, specs in self._documents for spec in specs] if self._documents else None

    def read_afresh(self, reader: JsonReader = read_json) -> list[Document]:
        """Documents that share nothing with those of `read`, so any thread may use them."""
        name = str(self.path or self.uri)
        if self.text is None:
            return list(read_file(name))
        return read_buffer(name, self.text, is_spec=self.language == "treespec", reader=reader)

    def check(self, project: Project, epoch: int, with_types: bool) -> list[View]:
        """Run the rules on what `read` found, unless that was done in this `epoch`."""
        if self.views is None or self._checked_as != (epoch, with_types):
            self.views = [
                View(
                    self.uri,
                    self.version,
                    analyse(document, project, specs=specs, with_types=with_types),
                    project,
                    self.positions if self.text else Positions(document.text, self._encoding),
                    with_types,
                )
                for document, specs in self._documents or ()
            ]
            self._checked_as = epoch, with_types
        return self.views


class Buffer:
    """A document with its own thread, so that work on it never waits for work on another."""

    def __init__(self, revision: Revision) -> None:
        self.revision = revision
        self._thread = ThreadPoolExecutor(1)
        self._reader = Rereader()

    async def read(self, revision: Revision) -> list[LocatedSpec] | None:
        return await self.run(lambda: revision.read(self._reader))

    def prepare(self) -> None:
        """Work out the tables that a first hover on a large spec would otherwise wait for."""
        for view in self.revision.views or ():
            for spec in (spec for spec in view.specs if spec.nodes):
                spec.node_at(spec.span(Site(len(spec.nodes) - 1)).start)

    async def run(self, work: Callable[[], _T]) -> _T:
        """Work that is cancelled before its turn is not done."""
        return await asyncio.wrap_future(self._thread.submit(work))


def path_of(uri: str) -> Path | None:
    """`None` for a document that is no file, such as an untitled one."""
    try:
        path = to_fs_path(uri)
    except ValueError:
        return None
    return Path(os.path.abspath(path)) if path and "\0" not in path else None
