"""`textDocument/formatting`, for a file that is one spec."""

from functools import partial

from lsprotocol import types as lsp

from treespec_lsp.features.actions.changes import Impossible
from treespec_lsp.features.actions.rewrites import formatted
from treespec_lsp.lsp.state.documents import View
from treespec_lsp.lsp.state.session import Session


def register(session: Session) -> None:
    method = lsp.TEXT_DOCUMENT_FORMATTING
    if session.client.can("textDocument.formatting.dynamicRegistration"):
        # A second formatter for all JSON would make the editor ask which one to use.
        options = {"documentSelector": [{"language": "treespec"}]}
        session.registrations.append(lsp.Registration(method, method, options))
    else:
        session.capabilities.document_formatting_provider = True
    session.connection.on_request(method, partial(_format, session))


async def _format(
    session: Session, params: lsp.DocumentFormattingParams
) -> list[lsp.TextEdit] | None:
    try:
        return await session.ask(params.text_document.uri, _edits)
    except Impossible as error:
        session.show_warning(str(error))
        return None


def _edits(view: View) -> list[lsp.TextEdit] | None:
    """The editor's indentation is ignored, so that `treespec format --check` agrees."""
    if not view.analysis.document.is_bare:
        return None
    edits = formatted(view.specs[0]).edits
    return [lsp.TextEdit(view.positions.range(span), text) for span, text in edits]
