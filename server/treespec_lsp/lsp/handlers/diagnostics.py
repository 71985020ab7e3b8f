"""Diagnostics, pulled by a client that we can ask to pull again, and pushed to any other."""

import asyncio
import re
from functools import cache, partial
from pathlib import Path

from lsprotocol import types as lsp

from treespec_core._internal import count
from treespec_lsp.analysis.analyse import MOST_PER_RULE
from treespec_lsp.diagnostics import Diagnostic, Related, details_of
from treespec_lsp.files.bundled import RULES_PAGE
from treespec_lsp.lsp.protocol.client import Client
from treespec_lsp.lsp.state.documents import Buffer, PythonRevision, SpecRevision, View
from treespec_lsp.lsp.state.locations import FileTexts
from treespec_lsp.lsp.state.session import Session
from treespec_lsp.text.inert import inert
from treespec_lsp.text.lines import Span

SOURCE = "treespec"

_SEVERITIES = {"error": lsp.DiagnosticSeverity.Error, "warning": lsp.DiagnosticSeverity.Warning}


def register(session: Session) -> None:
    # A client that both pulls and is pushed to shows everything twice.
    is_pulled = session.client.can("textDocument.diagnostic") and session.client.can(
        "workspace.diagnostics.refreshSupport"
    )
    session.connection.on_request(lsp.TEXT_DOCUMENT_DIAGNOSTIC, partial(_pull, session, is_pulled))
    if is_pulled:
        session.capabilities.diagnostic_provider = lsp.DiagnosticOptions(
            inter_file_dependencies=True, workspace_diagnostics=False, identifier=SOURCE
        )
        session.on_refresh["diagnostics"] = partial(_ask_to_pull, session)
    else:
        publisher = _Publisher(session)
        session.on_edit.append(publisher.follow_edit)
        session.on_refresh["diagnostics"] = publisher.publish_all


def convert(diagnostic: Diagnostic, view: View, client: Client, files: FileTexts) -> lsp.Diagnostic:
    details = details_of(diagnostic)
    message = inert(diagnostic.message)
    if diagnostic.help:
        message += f"\nhelp: {inert(diagnostic.help)}"
    converted = lsp.Diagnostic(
        view.positions.range(details.span),
        message,
        _SEVERITIES[diagnostic.severity],
        diagnostic.rule,
        source=SOURCE,
    )
    link = _explanation_links().get(diagnostic.rule)
    if link and _takes(client, "codeDescriptionSupport"):
        converted.code_description = lsp.CodeDescription(link)
    if details.related and _takes(client, "relatedInformation"):
        converted.related_information = [_related(each, view, files) for each in details.related]
    return converted


async def _pull(
    session: Session, can_refresh: bool, params: lsp.DocumentDiagnosticParams
) -> lsp.RelatedFullDocumentDiagnosticReport:
    """A report names no version, so it is about the newest text, whenever it was asked for."""
    while buffer := session.buffers.get(params.text_document.uri):
        revision = buffer.revision
        await buffer.run(lambda: None)  # Edits pile up behind an analysis that is under way.
        if buffer.revision is revision:
            items = await _diagnose(session, buffer, with_timeout=can_refresh)
            if buffer.revision is revision:
                return lsp.RelatedFullDocumentDiagnosticReport(items)
    return lsp.RelatedFullDocumentDiagnosticReport([])


def _ask_to_pull(session: Session) -> None:
    revisions = (buffer.revision for buffer in session.buffers.values())
    if any(isinstance(revision, PythonRevision | SpecRevision) for revision in revisions):
        session.connection.tell(lsp.WORKSPACE_DIAGNOSTIC_REFRESH)


class _Publisher:
    """Pushes diagnostics, and never for a version older than the editor's."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._published: dict[str, tuple[int | None, list[lsp.Diagnostic]]] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def follow_edit(self, uri: str) -> None:
        if uri in self._tasks:
            self._tasks[uri].cancel()
        if uri not in self._session.buffers:
            self._tasks.pop(uri, None)
            if self._published.pop(uri, None):
                self._send(uri, None, [])
        elif uri in self._tasks:
            self._session.when_quiet(uri, partial(self._start, uri))
        else:
            self._start(uri)

    def publish_all(self) -> None:
        for uri in self._tasks:
            self._start(uri)

    def _start(self, uri: str) -> None:
        """An earlier attempt is cancelled, so that its result cannot arrive after this one's."""
        if uri in self._tasks:
            self._tasks[uri].cancel()
        if buffer := self._session.buffers.get(uri):
            self._tasks[uri] = self._session.connection.start(self._publish(uri, buffer))

    async def _publish(self, uri: str, buffer: Buffer) -> None:
        items, revision = await _diagnose(self._session, buffer, with_timeout=True), buffer.revision
        holds_specs = isinstance(revision, SpecRevision) and revision.views
        is_ours = items or holds_specs or uri in self._published
        if is_ours and self._published.get(uri) != (revision.version, items):
            self._published[uri] = revision.version, items
            self._send(uri, revision.version, items)

    def _send(self, uri: str, version: int | None, items: list[lsp.Diagnostic]) -> None:
        params = lsp.PublishDiagnosticsParams(uri, items, version)
        self._session.connection.notify(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)


async def _diagnose(
    session: Session, buffer: Buffer, *, with_timeout: bool
) -> list[lsp.Diagnostic]:
    client, language = session.client, buffer.revision.language
    views = await session.views_of(buffer, with_timeout=with_timeout, in_python=True)
    if not views or not (views[0].analysis.diagnostics or views[0].analysis.omitted):
        return []
    is_syntax_checked = language in client.options.syntax_checked_languages
    return await buffer.run(
        partial(_items, views[0], client, FileTexts(session), is_syntax_checked)
    )


def _items(
    view: View, client: Client, files: FileTexts, is_syntax_checked: bool
) -> list[lsp.Diagnostic]:
    items = [
        convert(each, view, client, files)
        for each in view.analysis.diagnostics
        # A syntax error that names a spec lies inside a string, where the editor does not look.
        if not (is_syntax_checked and each.rule == "invalid-json" and each.spec is None)
    ]
    if omitted := view.analysis.omitted:
        more = count(omitted, "more problem is", "more problems are")
        note = f"{more} not shown: each rule lists at most {MOST_PER_RULE}"
        start = view.positions.range(Span(0, 1))
        items.append(lsp.Diagnostic(start, note, lsp.DiagnosticSeverity.Information, source=SOURCE))
    return items


def _related(related: Related, view: View, files: FileTexts) -> lsp.DiagnosticRelatedInformation:
    if related.path == view.analysis.document.path:
        span = Span(*map(view.positions.offset_of, (related.start, related.end)))
        location = lsp.Location(view.uri, view.positions.range(span))
    else:
        location = files.location(Path(related.path).absolute(), related.start, related.end)
    return lsp.DiagnosticRelatedInformation(location, inert(related.message))


def _takes(client: Client, capability: str) -> bool:
    return any(
        client.can(f"textDocument.{way}.{capability}")
        for way in ("publishDiagnostics", "diagnostic")
    )


@cache
def _explanation_links() -> dict[str, str]:
    """By rule, its heading in the page of rules."""
    lines = enumerate(RULES_PAGE.read_text("utf-8").split("\n"), 1)
    headings = ((number, re.fullmatch(r"## (\S+)", line)) for number, line in lines)
    # Editors open a local file at a line, not at an anchor.
    return {found[1]: f"{RULES_PAGE.as_uri()}#L{number}" for number, found in headings if found}
