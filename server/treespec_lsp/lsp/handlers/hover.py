"""`textDocument/hover`."""

from lsprotocol import types as lsp

from treespec_lsp.features.hover import hover
from treespec_lsp.features.markup import as_markdown, as_plain_text
from treespec_lsp.features.model_calls import pointing
from treespec_lsp.lsp.state.documents import View
from treespec_lsp.lsp.state.session import Session


def register(session: Session) -> None:
    is_markdown = session.client.prefers_markdown("textDocument.hover.contentFormat")

    def answer(view: View, params: lsp.HoverParams) -> lsp.Hover | None:
        offset = view.positions.offset(params.position)
        found = hover(view.specs, offset, view.types)
        if found is None and view.script:
            found = pointing.hover(view.script, offset)
        if found is None:
            return None
        if is_markdown:
            contents = lsp.MarkupContent(lsp.MarkupKind.Markdown, as_markdown(found.blocks))
        else:
            contents = lsp.MarkupContent(lsp.MarkupKind.PlainText, as_plain_text(found.blocks))
        return lsp.Hover(contents, found.span and view.positions.range(found.span))

    session.capabilities.hover_provider = True
    session.answer(lsp.TEXT_DOCUMENT_HOVER, answer, in_python=True)
