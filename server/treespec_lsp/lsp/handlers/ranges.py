"""`textDocument/foldingRange` and `textDocument/selectionRange`."""

from lsprotocol import types as lsp

from treespec_lsp.features.folding import MOST_FOLDS, folds
from treespec_lsp.features.selection import selection_ranges
from treespec_lsp.formats.common.json_container import pick
from treespec_lsp.lsp.state.documents import View
from treespec_lsp.lsp.state.session import Session


def register(session: Session) -> None:
    wanted = pick(session.client.capabilities, int, "textDocument", "foldingRange", "rangeLimit")
    limit = min(wanted or MOST_FOLDS, MOST_FOLDS)

    def fold(view: View, params: object) -> list[lsp.FoldingRange] | None:
        # An empty list would keep the editor from folding the rest of the file by indentation.
        found = folds(view.specs, view.positions.line, limit)
        return [lsp.FoldingRange(each.first_line, each.last_line) for each in found] or None

    session.capabilities.folding_range_provider = True
    session.capabilities.selection_range_provider = True
    session.answer(lsp.TEXT_DOCUMENT_FOLDING_RANGE, fold)
    session.answer(lsp.TEXT_DOCUMENT_SELECTION_RANGE, _select)


def _select(view: View, params: lsp.SelectionRangeParams) -> list[lsp.SelectionRange]:
    answers = []
    for position in params.positions:
        chain = None
        for span in reversed(selection_ranges(view.specs, view.positions.offset(position))):
            chain = lsp.SelectionRange(view.positions.range(span), chain)
        answers.append(chain or lsp.SelectionRange(lsp.Range(position, position)))
    return answers
