"""The manual says what the product does."""

import doctest
import re
import shlex

import pytest

from tests.building import ROOT
from treespec_lsp.cli import main

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
SESSIONS = [
    (command, shown)
    for page in PAGES
    for block in re.findall(r"```console\n(.*?)```", page.read_text("utf-8"), re.S)
    for command, shown in re.findall(
        r"^\$ treespec (.*examples/.*)\n((?:(?!\$ ).*\n)*)", block, re.M
    )
]


@pytest.fixture(autouse=True)
def at_the_root(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.mark.parametrize(("command", "shown"), SESSIONS, ids=[command for command, _ in SESSIONS])
def test_a_command_prints_what_the_page_shows(command, shown, capsys):
    main(shlex.split(command))

    # Windows prints paths with backslashes, and the pages have other backslashes too.
    assert capsys.readouterr().out.strip().replace("\\", "/") == shown.strip().replace("\\", "/")


@pytest.mark.parametrize("page", ["README.md", "docs/python-api.md"])
def test_python_examples(page):
    failed, attempted = doctest.testfile(page, module_relative=False, encoding="utf-8")

    assert attempted
    assert not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)

    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
