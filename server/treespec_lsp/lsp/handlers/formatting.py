"""`textDocument/formatting`, for a file that is one spec."""

import logging

from lsprotocol import types as lsp

from treespec_lsp.features.actions.changes import Impossible
from treespec_lsp.features.actions.rewrites import formatted
from treespec_lsp.lsp.state.documents import View
from treespec_lsp.lsp.state.session import Session

_log = logging.getLogger(__name__)


def register(session: Session) -> None:
    method = lsp.TEXT_DOCUMENT_FORMATTING
    if session.client.can("textDocument.formatting.dynamicRegistration"):
        # A second formatter for all JSON would make the editor ask which one to use.
        options = {"documentSelector": [{"language": "treespec"}]}
        session.registrations.append(lsp.Registration(method, method, options))
    else:
        session.capabilities.document_formatting_provider = True
    session.answer(method, _answer)


def _answer(view: View, params: object) -> list[lsp.TextEdit] | None:
    """The editor's indentation is ignored, so that `treespec format --check` agrees."""
    if not view.analysis.document.is_bare:
        return None
    try:
        change = formatted(view.specs[0])
    except Impossible as error:
        _log.info("%s: %s", view.uri, error)
        return None
    return [lsp.TextEdit(view.positions.range(span), text) for span, text in change.edits]
