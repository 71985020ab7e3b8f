"""`textDocument/codeLens`: a link to the structure view, for a client that has one.

It stands on the first line, since a spec may lie further along a line than an editor draws.
"""

from lsprotocol import types as lsp

from treespec_core._internal import count
from treespec_lsp.features.markup import clipped
from treespec_lsp.lsp.state.documents import View
from treespec_lsp.lsp.state.locations import START
from treespec_lsp.lsp.state.session import Session

SHOW_STRUCTURE = "treespec.showStructure"


def register(session: Session) -> None:
    if SHOW_STRUCTURE in session.client.options.client_commands:
        session.capabilities.code_lens_provider = lsp.CodeLensOptions()
        session.answer(lsp.TEXT_DOCUMENT_CODE_LENS, _answer)


def _answer(view: View, params: object) -> list[lsp.CodeLens]:
    match [spec for spec in view.specs if spec.reading]:
        case []:
            return []
        case [spec]:
            subject = f" of {clipped(spec.name, 60)}" if spec.name else ""
            title = f"Show the structure{subject} ({count(spec.tree.num_leaves, 'leaf', 'leaves')})"
        case specs:
            title = f"Show the structure of {count(len(specs), 'treespec')}"
    # VS Code draws `$(name)` as an icon.
    command = lsp.Command(title.replace("$(", "$ ("), SHOW_STRUCTURE, arguments=[view.uri])
    return [lsp.CodeLens(START, command)]
