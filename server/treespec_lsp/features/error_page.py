"""The explanation of an error in a log, as a page of Markdown."""

from collections.abc import Iterable

from treespec_lsp.features.markup import CodeBlock, InlineCode, as_markdown, with_code
from treespec_lsp.logs.explaining.diagnosis import as_sentence
from treespec_lsp.logs.explaining.explain import Explanation


def error_page(explanation: Explanation) -> str:
    general, diagnosis = explanation.general, explanation.diagnosis
    blocks = [
        f"# {general.name}",
        _text(diagnosis.summary),
        *_about_the_model(explanation),
        _listed(diagnosis.facts),
        as_markdown([CodeBlock(diagnosis.signature)]) if diagnosis.signature else "",
        "## What to do",
        _listed(explanation.solutions),
        "## Why",
        _text(general.meaning),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _about_the_model(explanation: Explanation) -> list[str]:
    if explanation.model is None:
        if not (wanted := explanation.diagnosis.model_would_show):
            return []
        return [_text(f"No one model of this project fits the error, so this omits {wanted}.")]
    name = as_markdown([["The model is taken to be ", InlineCode(explanation.model.name), "."]])
    return [name, _listed(as_sentence(fault.message) for fault in explanation.faults)]


def _text(sentence: str) -> str:
    return as_markdown([with_code(sentence)])


def _listed(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {_text(sentence)}" for sentence in sentences)
