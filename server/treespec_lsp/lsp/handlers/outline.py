"""`textDocument/documentSymbol`, as a tree or as a flat list."""

from collections.abc import Iterator, Sequence

from lsprotocol import types as lsp

from treespec_lsp.features.outline import OutlineEntry, Shape, outline
from treespec_lsp.lsp.state.documents import View
from treespec_lsp.lsp.state.session import Session
from treespec_lsp.text.lines import Span

# Every client knows these kinds.
_KINDS: dict[Shape, lsp.SymbolKind] = {
    "leaf": lsp.SymbolKind.Field,
    "sequence": lsp.SymbolKind.Array,
    "mapping": lsp.SymbolKind.Namespace,
    "custom": lsp.SymbolKind.Class,
    "note": lsp.SymbolKind.String,
}


def register(session: Session) -> None:
    is_nested = session.client.can("textDocument.documentSymbol.hierarchicalDocumentSymbolSupport")

    def answer(view: View, params: object) -> Sequence[object]:
        symbols = outline(view.specs)
        return _nested(view, symbols) if is_nested else list(_flat(view, symbols, ""))

    session.capabilities.document_symbol_provider = lsp.DocumentSymbolOptions(label="Treespec")
    session.answer(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL, answer)


def _nested(view: View, symbols: list[OutlineEntry]) -> list[lsp.DocumentSymbol]:
    return [
        lsp.DocumentSymbol(
            symbol.name,
            _KINDS[symbol.shape],
            view.positions.range(symbol.span),
            view.positions.range(Span(symbol.span.start, symbol.span.start)),
            symbol.detail,
            children=_nested(view, symbol.children) or None,
        )
        for symbol in symbols
    ]


def _flat(
    view: View, symbols: list[OutlineEntry], container: str
) -> Iterator[lsp.SymbolInformation]:
    for symbol in symbols:
        location = lsp.Location(view.uri, view.positions.range(symbol.span))
        kind = _KINDS[symbol.shape]
        yield lsp.SymbolInformation(location, symbol.name, kind, container_name=container or None)
        joint = "." if container and symbol.name[0] not in ".[" else ""
        yield from _flat(view, symbol.children, container + joint + symbol.name)
