"""One open project. Its Python is read in the background, with progress if that takes a while."""

import asyncio
import itertools
import logging
from collections.abc import Callable, Mapping
from pathlib import Path

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from treespec_lsp.config import Config, resolve_path
from treespec_lsp.lsp.protocol.client import Client
from treespec_lsp.lsp.protocol.connection import Connection
from treespec_lsp.project_cache.project import Project
from treespec_lsp.registrations import KnownTypes

_log = logging.getLogger(__name__)

INDEX_TIMEOUT_SECONDS = 0.4
"""How long an answer waits for the index. After that it is given without checking types."""

_SECONDS_BETWEEN_REPORTS = 0.2
_tokens = itertools.count(1)


class ProjectIndex:
    """What is known of one project. No Python is read until a spec names a type.

    Attributes:
        project: The files as they are now. Any change puts another `Project` here, so an analysis
            is up to date as long as this is the one that it was made with.
        has_editors_environment: Whether `config.python` is the editor's, and not the project's.

    Args:
        on_late_finish: Called after a build that answers did not wait for.
    """

    def __init__(
        self,
        connection: Connection,
        client: Client,
        on_late_finish: Callable[[], None],
        config: Config,
        has_editors_environment: bool,
        overlays: Mapping[Path, str],
    ) -> None:
        self.config = config
        self.has_editors_environment = has_editors_environment
        self.snapshot = config.snapshot and resolve_path(config, config.snapshot)
        self.project = Project(config, KnownTypes(config, overlays=overlays))
        self._connection = connection
        self._client = client
        self._on_late_finish = on_late_finish
        self._build: asyncio.Task[None] | None = None
        self._deadline = 0.0
        self._is_late = False
        self._percentage = 0
        self._failed: KnownTypes | None = None

    @property
    def types(self) -> KnownTypes:
        return self.project.types

    def python_changed(self, path: Path, unsaved_text: str | None) -> None:
        types = self.types.updated(path, unsaved_text)
        if types is not self.types:
            self.project = self.project.renewed(types)

    def models_changed(self) -> None:
        """A file that may hold a spec was written, made or removed."""
        self.project.stored.forget_listing()
        self.project = self.project.renewed(self.types)

    async def wait(self, *, with_timeout: bool) -> None:
        """Start a build if one is due, and wait for it."""
        if not self.is_due:
            return
        now = asyncio.get_running_loop().time()
        if self._build is None or self._build.done():
            self._build = asyncio.create_task(self._run())
            self._deadline, self._is_late = now + INDEX_TIMEOUT_SECONDS, False
        timeout = self._deadline - now if with_timeout else None
        _, unfinished = await asyncio.wait([self._build], timeout=timeout)
        # The clock cannot tell this later: on Windows a timer may end before its time.
        if unfinished:
            self._is_late = True

    @property
    def is_due(self) -> bool:
        return not self.types.is_warm and self.types is not self._failed

    async def _run(self) -> None:
        reading = asyncio.create_task(self._read_until_current())
        await asyncio.wait([reading], timeout=INDEX_TIMEOUT_SECONDS)
        if not reading.done() and self._client.can("window.workDoneProgress"):
            self._connection.start(self._show_progress(reading))
        await reading
        if self._is_late:
            self._on_late_finish()

    async def _read_until_current(self) -> None:
        while self.is_due:
            types, self._percentage = self.types, 0
            try:
                await asyncio.to_thread(types.warm, self._note_progress)
            except Exception:
                _log.exception("cannot read the Python files of %s", self.config.root)
                self._failed = types

    def _note_progress(self, done: int, total: int) -> None:
        self._percentage = 100 * done // max(total, 1)

    async def _show_progress(self, reading: "asyncio.Task[None]") -> None:
        token, shown = f"treespec-index-{next(_tokens)}", 0
        try:
            request = lsp.WorkDoneProgressCreateParams(token)
            await self._connection.request(lsp.WINDOW_WORK_DONE_PROGRESS_CREATE, request)
        except JsonRpcException:
            return

        def send(value: object) -> None:
            self._connection.notify(lsp.PROGRESS, lsp.ProgressParams(token, value))

        name = Path(self.config.root).name
        send(lsp.WorkDoneProgressBegin("Finding registered types", message=name, percentage=0))
        while not reading.done():
            if self._percentage > shown:
                shown = self._percentage
                send(lsp.WorkDoneProgressReport(percentage=shown))
            await asyncio.wait([reading], timeout=_SECONDS_BETWEEN_REPORTS)
        send(lsp.WorkDoneProgressEnd())
