"""Findings in a Python document wait for a pause or a save, and never blink."""

import shutil

import pytest

from tests.building import ROOT
from tests.lsp.client import PULLING, TIMEOUT
from treespec_lsp.lsp.handlers import synchronization

LOAD = 'import torch\nmodel = torch.export.load("model.pt2").module()\n'
FAULTY = "model(batch, masks=mask)\n"
CLOSERS = {"(": ")", "[": "]", '"': '"'}


@pytest.fixture
def client(connect, tmp_path, monkeypatch):
    monkeypatch.setattr(synchronization, "PAUSE_SECONDS", 10 * TIMEOUT)
    shutil.copy(ROOT / "tests/data/corpus/pt2/kwargs.pt2", tmp_path / "other.pt2")
    shutil.copy(ROOT / "examples/good/model.pt2", tmp_path)
    shutil.copytree(ROOT / "examples/shop", tmp_path / "shop")
    return connect().initialize(tmp_path, capabilities=PULLING)


@pytest.fixture
def script(client, tmp_path):
    def script(text):
        uri = client.open(tmp_path / "serve.py", "import shop.data\n" + text, "python")
        client.pull(uri)
        return uri

    return script


def marked(client, uri):
    return [client.marked(uri, each["range"]) for each in client.pull(uri)]


def type_at(client, uri, offset, keys):
    """Brackets close themselves. Gives what is marked after each key."""
    seen = []
    for at, key in enumerate(keys, offset):
        if key not in CLOSERS.values() or not client.texts[uri].startswith(key, at):
            client.edit(uri, at, at, key + CLOSERS.get(key, ""))
        seen.append(marked(client, uri))
    return seen


def save(client, uri):
    client.notify("textDocument/didSave", {"textDocument": {"uri": uri}})


def test_typing_a_correct_call_shows_nothing_and_leaves_other_lines_alone(client, script):
    uri = script(LOAD + "\n" + FAULTY)
    call = "y = model(batch, mask=mask)"

    seen = type_at(client, uri, client.texts[uri].index("\n" + FAULTY), call)

    assert f"\n{call}\n" in client.texts[uri]
    assert seen == [["masks"]] * len(call)


def test_a_new_finding_comes_at_a_save(client, script):
    uri = script(LOAD)
    assert not any(type_at(client, uri, len(client.texts[uri]), FAULTY.strip()))

    save(client, uri)

    assert marked(client, uri) == ["masks"]


@pytest.mark.parametrize("is_pulled", [True, False])
def test_a_new_finding_comes_unasked_after_a_pause(
    client, connect, tmp_path, monkeypatch, is_pulled
):
    monkeypatch.setattr(synchronization, "PAUSE_SECONDS", 0.2)
    client = client if is_pulled else connect().initialize(tmp_path)
    text = f"import shop.data\n{LOAD}model(batch, mask=mask)\n"
    uri = client.open(tmp_path / "serve.py", text, "python")
    assert client.pull(uri) == []

    client.replace(uri, "mask=", "masks=")

    found = []
    while not found:
        if is_pulled:
            client.next("workspace/diagnostic/refresh")
        found = client.pull(uri) if is_pulled else client.pushed(uri)
    assert [client.marked(uri, each["range"]) for each in found] == ["masks"]


def test_a_finding_that_a_key_mends_goes_at_once(client, script):
    uri = script(LOAD + FAULTY)

    client.replace(uri, "masks", "mask")

    assert marked(client, uri) == []


def test_findings_on_other_lines_outlast_a_path_that_is_typed_again(client, script):
    uri = script(LOAD + FAULTY)
    start = client.texts[uri].index("model.pt2")
    for _ in "model":
        client.edit(uri, start, start + 1, "")
        assert marked(client, uri) == ["masks"]

    assert type_at(client, uri, start, "other") == [["masks"]] * 5
    save(client, uri)

    assert marked(client, uri) != ["masks"]


def test_a_paste_is_checked_at_once_unless_it_comes_between_keystrokes(client, script):
    uri = script(LOAD)
    client.change(uri, client.texts[uri] + FAULTY)
    assert marked(client, uri) == ["masks"]

    type_at(client, uri, len(client.texts[uri]), "m")
    client.change(uri, client.texts[uri] + FAULTY[1:])

    assert marked(client, uri) == ["masks"]


def test_a_finding_that_is_held_keeps_its_fix(client, script):
    uri = script(LOAD + FAULTY)
    type_at(client, uri, len(client.texts[uri]), "x")
    (found,) = client.pull(uri)

    actions = client.ask("codeAction", uri, range=found["range"], context={"diagnostics": []})

    assert [action["title"] for action in actions] == ["Change to 'mask'"]
