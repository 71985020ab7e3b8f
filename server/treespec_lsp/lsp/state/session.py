"""The state of one client's session, and the way in for every handler.

A handler module has a function `register(session)`, and is listed in `lifecycle.HANDLERS`:

    def register(session: Session) -> None:
        async def answer(params: Any) -> Any:
            return await session.ask_file(params["uri"], lambda views: len(views))

        session.connection.on_request("treespec/example", answer)
"""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types as lsp

from treespec_lsp.files.stamp import Stamp, stamp_of
from treespec_lsp.lsp.protocol.client import Client
from treespec_lsp.lsp.protocol.connection import Connection, invalid_params
from treespec_lsp.lsp.state.documents import Buffer, PythonRevision, SpecRevision, View, path_of
from treespec_lsp.lsp.state.index import ProjectIndex
from treespec_lsp.lsp.state.projects import Projects
from treespec_lsp.text.inert import inert

_log = logging.getLogger(__name__)
_T = TypeVar("_T")

QUIET_SECONDS = 0.15
"""How long typing has to pause before work starts that nobody has asked for."""

_MOST_CLOSED_FILES = 4


class Session:
    """Documents, projects and the client.

    Attributes:
        capabilities: What `initialize` answers. Each handler module adds its own.
        registrations: What is registered dynamically, once the client is initialized.
        buffers: The open documents, by URI.
        on_edit: Called with the URI of a spec or Python document that opened, changed or closed.
        on_refresh: Called when something else may have changed what a document shows.
    """

    def __init__(self, connection: Connection, client: Client) -> None:
        self.connection = connection
        self.client = client
        self.capabilities = lsp.ServerCapabilities(position_encoding=client.encoding)
        self.registrations: list[lsp.Registration] = []
        self.buffers: dict[str, Buffer] = {}
        self.on_edit: list[Callable[[str], None]] = []
        self.on_refresh: dict[str, Callable[[], None]] = {}
        new_index = partial(ProjectIndex, connection, client, self._call_refresh_listeners)
        self.projects = Projects(client, new_index, self._unsaved_texts, self.show_warning)
        self._closed_files: dict[str, tuple[Stamp, Buffer]] = {}
        self._timers: dict[object, asyncio.TimerHandle] = {}
        connection.at_exit.callback(self._cancel_timers)

    def answer(
        self, method: str, handler: Callable[[View, Any], Any], *, in_python: bool = False
    ) -> None:
        """Have `handler` answer a standard request about an open document, through `ask`."""

        async def answer(params: Any) -> Any:
            uri = params.text_document.uri
            return await self.ask(uri, lambda view: handler(view, params), in_python=in_python)

        self.connection.on_request(method, answer)

    async def ask(
        self,
        uri: str,
        question: Callable[[View], _T],
        *,
        needs_types: bool = False,
        in_python: bool = False,
    ) -> _T | None:
        """Answer a question about an open document, as it is now, in a worker thread.

        Gives `None` for a document that is not open, or that holds no specs.

        Args:
            needs_types: Have the Python files read, even if no spec names a type.
            in_python: Answer in a Python document too.
        """
        if (buffer := self.buffers.get(uri)) is None:
            return None
        views = await self.views_of(buffer, needs_types=needs_types, in_python=in_python)
        return await buffer.run(lambda: question(views[0])) if views else None

    async def ask_file(self, uri: str, question: Callable[[list[View]], _T]) -> _T:
        """As `ask`, for any file, open or only on disk. An archive has a view for each member.

        It waits until the types are known. A file on disk that holds no spec gives one view,
        with the diagnostic that says so; an open one gives none.
        """
        buffer = self.buffer_at(uri) or self._closed_file(uri)
        views = await self.views_of(buffer, with_timeout=False)
        return await buffer.run(lambda: question(views))

    async def views_of(
        self,
        buffer: Buffer,
        *,
        with_timeout: bool = True,
        needs_types: bool = False,
        in_python: bool = False,
    ) -> list[View]:
        """The analysis of the specs in the buffer's present text.

        If reading the Python files times out, that is the last analysis of the same text, or else
        one without the rules that need types.
        """
        revision = buffer.revision
        if in_python and isinstance(revision, PythonRevision):
            # Its rules read just the Python files that they need, so it waits for no index.
            project = self.projects.index_for(revision.path).project
            return [await buffer.check_python(revision, project)]
        if not isinstance(revision, SpecRevision) or not await buffer.read(revision):
            return []
        if needs_types or revision.needs_python:
            await self.wait_for_types(revision.path, with_timeout=with_timeout)
        index = self.projects.index_for(revision.path)
        types = index.types if index.types.is_warm else None
        if revision.needs_python and types is None and revision.views is not None:
            return revision.views
        is_first = revision.views is None
        check = partial(revision.check, index.project, types, index.has_editors_environment)
        views = await buffer.run(check)
        if is_first:
            self.when_quiet(buffer, lambda: self.connection.start(buffer.run(buffer.prepare_hover)))
        return views

    async def wait_for_types(self, path: Path | None, *, with_timeout: bool) -> None:
        """Have the Python files of the project around `path` read."""
        while True:
            index = self.projects.index_for(path)
            await index.wait(with_timeout=with_timeout)
            if index is self.projects.index_for(path) and (with_timeout or not index.is_due):
                return  # Otherwise the settings or the Python files have changed meanwhile.

    def spec_revisions(self) -> list[SpecRevision]:
        """The present version of each open document that may hold specs."""
        revisions = (buffer.revision for buffer in self.buffers.values())
        return [each for each in revisions if isinstance(each, SpecRevision)]

    def buffer_at(self, uri: str) -> Buffer | None:
        """The open document for a file, however its URI is spelt."""
        path = path_of(uri)
        same_file = (each for each in self.buffers.values() if path and each.revision.path == path)
        return self.buffers.get(uri) or next(same_file, None)

    def refresh(self) -> None:
        """Have the client ask again, since something outside its documents has changed."""
        self.when_quiet("refresh", self._call_refresh_listeners)

    def when_quiet(
        self, key: object, action: Callable[[], object], seconds: float | None = None
    ) -> None:
        """Do `action` after a pause. It takes the place of one that waits under the same key."""

        def act() -> None:
            del self._timers[key]
            action()

        if key in self._timers:
            self._timers[key].cancel()
        self._timers[key] = asyncio.get_running_loop().call_later(seconds or QUIET_SECONDS, act)

    def show_warning(self, message: str) -> None:
        _log.warning("%s", inert(message))
        # VS Code makes a link of `[text](target)` even here.
        text = f"treespec: {inert(message)}".replace("](", "] (")
        params = lsp.ShowMessageParams(lsp.MessageType.Warning, text)
        self.connection.notify(lsp.WINDOW_SHOW_MESSAGE, params)

    def _unsaved_texts(self) -> dict[Path, str]:
        revisions = (buffer.revision for buffer in self.buffers.values())
        return {
            each.path: each.text or ""
            for each in revisions
            if each.path and not isinstance(each, SpecRevision)
        }

    def _cancel_timers(self) -> None:
        for timer in self._timers.values():
            timer.cancel()

    def _call_refresh_listeners(self) -> None:
        for listener in self.on_refresh.values():
            listener()

    def _closed_file(self, uri: str) -> Buffer:
        if (path := path_of(uri)) is None:
            raise invalid_params(f"{uri} is neither open nor a file")
        stamp = stamp_of(path)
        earlier_stamp, buffer = self._closed_files.pop(uri, (None, None))
        if buffer is None or stamp != earlier_stamp:
            buffer = Buffer(SpecRevision(uri, "", None, None, self.client.encoding))
        if stamp is not None:
            self._closed_files[uri] = stamp, buffer
        if len(self._closed_files) > _MOST_CLOSED_FILES:
            del self._closed_files[next(iter(self._closed_files))]
        return buffer
