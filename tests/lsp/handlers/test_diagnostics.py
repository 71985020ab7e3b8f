import json
import shutil
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

from tests.building import CASES, CORPUS, LEAF, dict_of, list_of, litdata_index, torch_spec
from tests.features.marked import SHOP, batch, embedded
from tests.lsp.client import PULLING, RICH
from tests.lsp.soak import as_checked, checked
from treespec_lsp import Config
from treespec_lsp.project_cache.project import Project

PUSH = "textDocument/publishDiagnostics"
SPEC = torch_spec(dict_of(key=LEAF))


def test_pushed_and_pulled_diagnostics_equal_those_of_the_command(client, project):
    paths = [
        *CORPUS.glob("bare/*.json"),
        *CORPUS.glob("*/*.mlir"),
        *CORPUS.glob("litdata/*/*.json"),
    ]
    paths = [Path(shutil.copy(path, project)) for path in [*paths, *CASES.glob("10-*")]]
    found, afresh = [], Project(Config(root=project))
    for path in dict.fromkeys(paths):
        uri = client.open(path)
        pushed = client.pushed(uri)
        assert pushed == client.pull(uri)
        assert as_checked(client, uri, pushed) == checked(path, afresh)
        found += pushed
    assert {"unregistered-type", "unhashable-key", "container-mismatch"} <= {
        it["code"] for it in found
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_a_range_is_exact_after_an_emoji_and_inside_a_string(connect, project, encoding, start):
    client = connect().initialize(project, encoding=encoding)
    uri = client.open(project / "a.json", start + embedded(torch_spec(batch("shop.Bacth"))))
    assert [client.marked(uri, each["range"]) for each in client.pushed(uri)] == ["shop.Bacth"]


def test_a_diagnostic_links_to_its_rule_and_to_the_class(client, project):
    (found,) = client.pushed(client.open(project / "a.json", torch_spec(batch("shop.Forgotten"))))
    link = urlsplit(found["codeDescription"]["href"])
    lines = Path(url2pathname(link.path)).read_text("utf-8").split("\n")
    assert lines[int(link.fragment.removeprefix("L")) - 1] == "## unregistered-type"
    location = found["relatedInformation"][0]["location"]
    assert location["uri"] == (project / "shop.py").as_uri()
    assert client.marked(None, location["range"], SHOP) == "Forgotten"


def test_a_plain_client_gets_neither(connect, project):
    client = connect().initialize(project, capabilities={})
    (found,) = client.pushed(client.open(project / "a.json", torch_spec(batch("shop.Forgotten"))))
    assert found.keys() == {"range", "message", "severity", "code", "source"}


@pytest.mark.parametrize(
    ("name", "language", "text"),
    [
        ("package.json", "json", '{"name": "x", "type": "module",}'),
        ("index.json", "json", '{"chunks": [], "config": {}}'),
        ("a.py", "python", json.dumps(SPEC + "!")),
        ("a.ipynb", "json", json.dumps({"cells": [SPEC + "!"]})),
        ("a.cpp", "cpp", "int main() {}"),
        ("treespec.toml", "toml", "[rules]"),
    ],
)
def test_other_documents_get_nothing(client, project, name, language, text):
    uri = client.open(project / name, text, language)
    start = {"line": 0, "character": 1}
    params = {"position": start, "range": {"start": start, "end": start}}
    for feature in ("hover", "completion", "documentSymbol", "inlayHint", "foldingRange"):
        assert client.ask(feature, uri, **params) is None
    assert client.ask("codeAction", uri, context={"diagnostics": []}, **params) is None
    assert client.pull(uri) == []
    assert client.sent(PUSH) == []


def test_diagnostics_go_when_the_spec_does_or_the_document_closes(client, project):
    uri = client.open(project / "a.json", SPEC + "!")
    assert client.pushed(uri)
    client.change(uri, "{}")
    assert client.pushed(uri) == []
    client.change(uri, SPEC + "!")
    assert client.pushed(uri)
    client.notify("textDocument/didClose", {"textDocument": {"uri": uri}})
    assert client.next(PUSH) == {"uri": uri, "diagnostics": []}


def test_an_untitled_treespec_is_checked_however_broken(connect):
    client = connect().initialize()
    uri = client.open("untitled:Untitled-1", "[1, ", "treespec")
    assert [each["code"] for each in client.pushed(uri)] == ["invalid-json"]


def test_syntax_errors_that_the_editor_reports_are_left_to_it(connect, project):
    client = connect().initialize(project, options={"syntaxCheckedLanguages": ["json"]})
    index = litdata_index(list_of(LEAF), ["int"])

    def count(text, language="json"):
        return len(client.pull(client.open(project / "index.json", text, language)))

    assert (count(SPEC + "!"), count(index + "!"), count(SPEC + "!", "jsonc")) == (0, 0, 1)
    assert count(index.replace("[]}]}]", "[]},]}]")) == 1
    settings = {"treespec": {"syntaxCheckedLanguages": []}}
    client.notify("workspace/didChangeConfiguration", {"settings": settings})
    assert count(SPEC + "!") == 1


def test_a_flood_is_capped_with_a_count(client, project):
    items = client.pushed(
        client.open(project / "a.json", torch_spec(list_of(*[batch("a.B")] * 130)))
    )
    assert len(items) == 101
    assert items[-1]["message"].startswith("30 more problems are not shown")


@pytest.mark.parametrize(
    ("capabilities", "is_pulled"),
    [(PULLING, True), ({**PULLING, "workspace": RICH["workspace"]}, False), (RICH, False)],
)
def test_a_client_is_pushed_to_or_pulls_but_never_both(connect, project, capabilities, is_pulled):
    client = connect().initialize(project, capabilities=capabilities)
    assert ("diagnosticProvider" in client.capabilities) == is_pulled
    client.open(project / "a.json", SPEC + "!")
    client.open(project / "shop.py", language="python")
    client.next("workspace/diagnostic/refresh" if is_pulled else PUSH)
    assert client.sent(PUSH) == []
