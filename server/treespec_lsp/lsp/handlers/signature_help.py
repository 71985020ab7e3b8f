"""`textDocument/signatureHelp`, in a call of a loaded model."""

from lsprotocol import types as lsp

from treespec_lsp.features.model_calls.open_call import signature_help
from treespec_lsp.lsp.state.documents import View
from treespec_lsp.lsp.state.session import Session


def register(session: Session) -> None:
    def answer(view: View, params: lsp.SignatureHelpParams) -> lsp.SignatureHelp | None:
        found = view.script and signature_help(view.script, view.positions.offset(params.position))
        if not found:
            return None
        parameters = [lsp.ParameterInformation(each) for each in found.parameters]
        where = f"where {found.conditions}" if found.conditions else None
        # One past the last parameter highlights none.
        active = len(parameters) if found.active is None else found.active
        # Left out here, it would be sent as null, which VS Code takes for no parameter.
        signature = lsp.SignatureInformation(found.label, where, parameters, active)
        return lsp.SignatureHelp([signature], 0, active)

    session.capabilities.signature_help_provider = lsp.SignatureHelpOptions(["(", ","])
    session.answer(lsp.TEXT_DOCUMENT_SIGNATURE_HELP, answer, in_python=True)
