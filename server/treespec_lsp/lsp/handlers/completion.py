"""`textDocument/completion`."""

import re

from lsprotocol import types as lsp

from treespec_lsp.features.completion import Category, Completion, complete
from treespec_lsp.features.markup import clipped
from treespec_lsp.features.model_calls import open_call
from treespec_lsp.lsp.state.documents import View
from treespec_lsp.lsp.state.session import Session

_KINDS: dict[Category, lsp.CompletionItemKind] = {
    "type": lsp.CompletionItemKind.Class,
    "key": lsp.CompletionItemKind.Property,
    "node": lsp.CompletionItemKind.Snippet,
}
_TRIGGERS = ('"', ".")
# In a spec, a list that opened after `[` would take the Enter that was meant for a new line.
_TRIGGERS_OF_PYTHON = ("[", "'")


def register(session: Session) -> None:
    takes_snippets = session.client.can("textDocument.completion.completionItem.snippetSupport")

    def answer(view: View, params: lsp.CompletionParams) -> lsp.CompletionList | None:
        offset = view.positions.offset(params.position)
        if view.script:
            found, is_partial = open_call.complete(view.script, offset), False
            if not found:
                return None
        elif params.context and params.context.trigger_character in _TRIGGERS_OF_PYTHON:
            return None
        else:
            found, is_partial = complete(view.specs, offset, view.types)
        items = [_item(view, *numbered, takes_snippets) for numbered in enumerate(found)]
        return lsp.CompletionList(is_partial, [item for item in items if item])

    async def request(params: lsp.CompletionParams) -> lsp.CompletionList | None:
        uri = params.text_document.uri
        return await session.ask(
            uri, lambda view: answer(view, params), needs_types=True, in_python=True
        )

    session.capabilities.completion_provider = lsp.CompletionOptions(
        trigger_characters=[*_TRIGGERS, *_TRIGGERS_OF_PYTHON]
    )
    session.connection.on_request(lsp.TEXT_DOCUMENT_COMPLETION, request)


def _item(
    view: View, number: int, completion: Completion, takes_snippets: bool
) -> lsp.CompletionItem | None:
    where, text = view.positions.range(completion.span), completion.text
    if where.start.line != where.end.line:
        return None  # The word spans two C++ literals.
    item = lsp.CompletionItem(
        clipped(completion.label),
        kind=_KINDS[completion.category],
        detail=clipped(completion.detail.replace("`", "")) or None,
        filter_text=completion.typed + completion.label if completion.typed else None,
        sort_text=f"{number:04}",
    )
    if takes_snippets and completion.placeholder:
        start, end = completion.placeholder
        before, word, after = map(_escape, (text[:start], text[start:end], text[end:]))
        text, item.insert_text_format = (
            f"{before}${{1:{word}}}{after}",
            lsp.InsertTextFormat.Snippet,
        )
    item.text_edit = lsp.TextEdit(where, text)
    return item


def _escape(text: str) -> str:
    return re.sub(r"[\\$}]", r"\\\g<0>", text)
