"""Keeps our copy of each open document equal to the editor's."""

from functools import partial

from lsprotocol import types as lsp

from treespec_lsp.lsp.handlers.workspace import files_changed
from treespec_lsp.lsp.state.documents import (
    Buffer,
    PythonRevision,
    Revision,
    SpecRevision,
    first_revision,
)
from treespec_lsp.lsp.state.session import Session


def register(session: Session) -> None:
    session.capabilities.text_document_sync = lsp.TextDocumentSyncOptions(
        open_close=True, change=lsp.TextDocumentSyncKind.Incremental, save=True
    )
    on = session.connection.on_notification
    on(lsp.TEXT_DOCUMENT_DID_OPEN, partial(_did_open, session))
    on(lsp.TEXT_DOCUMENT_DID_CHANGE, partial(_did_change, session))
    on(lsp.TEXT_DOCUMENT_DID_CLOSE, partial(_did_close, session))
    on(lsp.TEXT_DOCUMENT_DID_SAVE, partial(_did_save, session))


def _did_open(session: Session, params: lsp.DidOpenTextDocumentParams) -> None:
    revision = first_revision(params.text_document, session.client.encoding)
    session.buffers[revision.uri] = Buffer(revision)
    _announce(session, revision, revision.text)


def _did_change(session: Session, params: lsp.DidChangeTextDocumentParams) -> None:
    if buffer := session.buffers.get(params.text_document.uri):
        version = params.text_document.version
        buffer.revision = buffer.revision.edited(version, params.content_changes)
        _announce(session, buffer.revision, buffer.revision.text)


def _did_close(session: Session, params: lsp.DidCloseTextDocumentParams) -> None:
    if buffer := session.buffers.pop(params.text_document.uri, None):
        _announce(session, buffer.revision, None)


def _did_save(session: Session, params: lsp.DidSaveTextDocumentParams) -> None:
    buffer = session.buffers.get(params.text_document.uri)
    if not session.client.can("workspace.didChangeWatchedFiles.dynamicRegistration"):
        # Nothing tells us of changes on disk, so a save is the moment to look again.
        session.projects.forget_everything()
        session.refresh()
    elif buffer and buffer.revision.path:
        files_changed(session, [buffer.revision.path])  # It may lie outside the watched folders.


def _announce(session: Session, revision: Revision, text: str | None) -> None:
    if not isinstance(revision, SpecRevision) and revision.path is not None:
        if text is None:
            session.projects.overlays.pop(revision.path, None)
        else:
            session.projects.overlays[revision.path] = text
        files_changed(session, [revision.path])
    if isinstance(revision, SpecRevision | PythonRevision):
        for listener in session.on_edit:
            listener(revision.uri)
