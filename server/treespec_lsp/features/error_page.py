"""The explanation of an error in a log, as a page of Markdown."""

from treespec_lsp.features.markup import CodeBlock, as_markdown, with_code
from treespec_lsp.logs.explaining.explain import Explanation


def error_page(explanation: Explanation) -> str:
    general, findings = explanation.general, explanation.findings

    def text(sentence: str) -> str:
        return as_markdown([with_code(sentence)])

    blocks = [
        f"# {general.name}",
        text(findings.summary),
        "\n".join(f"- {text(fact)}" for fact in findings.facts),
        as_markdown([CodeBlock(findings.signature)]) if findings.signature else "",
        "## What to do",
        "\n".join(f"- {text(step)}" for step in explanation.steps),
        "## Why",
        text(general.meaning),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"
