"""`textDocument/inlayHint`."""

from lsprotocol import types as lsp

from treespec_lsp.features.inlay_hints import inlay_hints
from treespec_lsp.lsp.state.documents import View
from treespec_lsp.lsp.state.session import Session


def register(session: Session) -> None:
    session.capabilities.inlay_hint_provider = True
    session.answer(lsp.TEXT_DOCUMENT_INLAY_HINT, _answer)


def _answer(view: View, params: lsp.InlayHintParams) -> list[lsp.InlayHint]:
    return [
        lsp.InlayHint(
            view.positions.position(hint.offset),
            hint.text,
            lsp.InlayHintKind.Parameter if hint.kind == "name" else lsp.InlayHintKind.Type,
            padding_left=hint.kind != "name",
            padding_right=hint.kind == "name",
        )
        for hint in inlay_hints(view.specs, view.positions.span(params.range))
    ]
