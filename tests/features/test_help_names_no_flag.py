"""An editor has no command line, so what it shows names settings and commands, and no flag."""

import ast
import re

import pytest

from tests.building import ROOT

FLAG = re.compile(r"(?:^|[\s`(])--[a-z]")
PACKAGE = ROOT / "server/treespec_lsp"
SHOWN_IN_THE_EDITOR = [
    "example",
    "features",
    "formats",
    "loading",
    "lsp",
    "model_calls",
    "pysource",
    "rules",
    "specs",
]


def messages_in(node):
    """Every string but docstrings and the manual page of a rule."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_manual = isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Rule"
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (is_docstring or is_manual):
        for child in ast.iter_child_nodes(node):
            yield from messages_in(child)


def flagged(source):
    return [text for text in messages_in(ast.parse(source)) if FLAG.search(text)]


def test_a_flag_is_found_in_a_help_text_and_not_in_a_rules_manual():
    source = 'R = Rule(solutions=["use --fix"])\nFinding(R, 0, "bad", f"give --python {path}")'
    assert flagged(source) == ["give --python "]


@pytest.mark.parametrize("folder", SHOWN_IN_THE_EDITOR)
def test_no_message_names_a_flag(folder):
    sources = {path: path.read_text("utf-8") for path in (PACKAGE / folder).rglob("*.py")}
    found = {name: flagged(source) for name, source in sources.items() if "--" in source}
    assert sources
    assert {name: texts for name, texts in found.items() if texts} == {}
