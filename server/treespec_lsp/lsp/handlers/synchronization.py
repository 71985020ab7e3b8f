"""Keeps our copy of each open document equal to the editor's."""

from functools import partial

from lsprotocol import types as lsp

from treespec_lsp.features.while_typing import is_keystroke
from treespec_lsp.lsp.handlers.workspace import files_changed
from treespec_lsp.lsp.state.documents import (
    Buffer,
    PythonRevision,
    Revision,
    SpecRevision,
    first_revision,
)
from treespec_lsp.lsp.state.session import Session

PAUSE_SECONDS = 1.5
"""How long after the last keystroke a Python document shows its new findings."""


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
    _announce(session, revision)


def _did_change(session: Session, params: lsp.DidChangeTextDocumentParams) -> None:
    buffer = session.buffers.get(params.text_document.uri)
    if buffer is None:
        return
    old = buffer.revision
    new = buffer.revision = old.edited(params.text_document.version, params.content_changes)
    # A completion that is accepted between two keystrokes is part of the typing.
    if isinstance(new, PythonRevision) and (
        buffer.is_being_typed or is_keystroke(old.text or "", new.text or "")
    ):
        buffer.is_being_typed = True
        session.when_quiet(("typing", buffer), partial(_end_typing, session, buffer), PAUSE_SECONDS)
    _announce(session, new)


def _end_typing(session: Session, buffer: Buffer) -> None:
    if buffer.is_being_typed:
        buffer.is_being_typed = False
        session.refresh()


def _did_close(session: Session, params: lsp.DidCloseTextDocumentParams) -> None:
    if buffer := session.buffers.pop(params.text_document.uri, None):
        _announce(session, buffer.revision)


def _did_save(session: Session, params: lsp.DidSaveTextDocumentParams) -> None:
    buffer = session.buffers.get(params.text_document.uri)
    if buffer:
        _end_typing(session, buffer)
    if not session.client.can("workspace.didChangeWatchedFiles.dynamicRegistration"):
        # Nothing tells us of changes on disk, so a save is the moment to look again.
        session.projects.forget_everything()
        session.refresh()
    elif buffer and buffer.revision.path:
        files_changed(session, [buffer.revision.path])  # It may lie outside the watched folders.


def _announce(session: Session, revision: Revision) -> None:
    if not isinstance(revision, SpecRevision) and revision.path is not None:
        files_changed(session, [revision.path])
    if isinstance(revision, SpecRevision | PythonRevision):
        for listener in session.on_edit:
            listener(revision.uri)
