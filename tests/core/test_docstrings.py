"""Every public name is documented, its examples hold, and the API reference says the same."""

import ast
import doctest
from importlib import import_module
from pathlib import Path

import pytest

import treespec_core as pytree
from scripts.api_reference import PAGE, SECTIONS, VALUES, render

NEEDS_NUMPY = ["flatten_to_context", "register_object_graph", "tree_ravel"]
NEEDS_PEERS = ["register_from", "treespec_from"]
DOCUMENTED = [name for name in pytree.__all__ if name not in VALUES]


def run_examples(name, text):
    scope = {"pytree": pytree, "__name__": __name__}
    examples = doctest.DocTestParser().get_doctest(text, scope, name, None, 0)
    report = []
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    failed, attempted = runner.run(examples, out=report.append)
    assert attempted, f"{name} has no example"
    assert not failed, "".join(report)


@pytest.mark.parametrize("name", sorted(set(DOCUMENTED) - {*NEEDS_NUMPY, *NEEDS_PEERS}))
def test_the_examples_hold(name):
    run_examples(name, getattr(pytree, name).__doc__)


def test_the_examples_of_the_guide_hold():
    text = (Path(__file__).parents[2] / "docs/reference/engine.md").read_text(encoding="utf-8")
    run_examples("engine.md", text.replace("\n```\n", "\n\n"))


def test_the_reference_lists_each_public_name_once():
    listed = [name for names in SECTIONS.values() for name in names.split()]
    assert sorted(listed) == sorted(pytree.__all__)


def test_nothing_else_is_public():
    assert {name for name in dir(pytree) if not name.startswith("_")} == set(pytree.__all__)
    assert not hasattr(pytree, "nodes_of")


def test_type_checkers_see_the_objects_that_programs_get():
    source = ast.parse(Path(pytree.__file__).read_text(encoding="utf-8"))
    block = next(statement for statement in source.body if isinstance(statement, ast.If))
    declared = {
        alias.name: getattr(import_module(statement.module), alias.name)
        for statement in block.body
        for alias in statement.names
    }
    assert declared == {name: getattr(pytree, name) for name in pytree.__all__}


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == render(), "run: make docs"
