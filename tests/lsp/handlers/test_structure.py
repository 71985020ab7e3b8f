import json
import os
import re
import select
import shutil
import socket
from pathlib import Path

import pytest

import treespec_core as pytree
from tests.building import CORPUS, ROOT
from tests.lsp.client import ResponseError
from treespec_lsp.files.stamp import stamp_of
from treespec_lsp.lsp.handlers.private import PROTOCOL_VERSION
from treespec_lsp.lsp.state import session

FIRST_ROWS = {"spec": 0, "start": 0, "count": 50}


@pytest.fixture
def client(connect, tmp_path):
    return connect().initialize(tmp_path)


def ask(client, name, uri, **params):
    return client.request(f"treespec/{name}", {"protocol": PROTOCOL_VERSION, "uri": uri, **params})


def dump(tree):
    return pytree.treespec_dumps(pytree.tree_structure(tree), dialect="torch")


def copy(name, folder):
    return Path(shutil.copy(CORPUS / name, folder)).as_uri()


def test_an_archive_is_read_from_disk(client, tmp_path):
    uri = copy("pt2/kwargs.pt2", tmp_path)
    structure = ask(client, "structure", uri)
    assert structure["specs"]["items"][0] == {
        "title": "Inputs",
        "caption": "in_spec · torch dialect",
        "leafCount": 7,
        "columns": ["dtype", "shape", "value"],
        "hasValidShape": True,
    }
    assert structure["problems"] == structure["types"] == {"total": 0, "items": []}
    assert structure["isText"] is False
    assert ask(client, "leaves", uri, **FIRST_ROWS, query="MASK")["items"] == [
        {
            "path": [1, 1],
            "number": 5,
            "label": "mask",
            "dtype": "float32",
            "shape": "[2, 3]",
            "encoding": "",
            "value": "",
        }
    ]
    assert ask(client, "locate", uri, spec=0, path=[]) is None


def test_nothing_in_an_executorch_program_can_be_jumped_to(client, tmp_path):
    structure = ask(client, "structure", copy("other/executorch.pte", tmp_path))
    assert (structure["specs"]["total"], structure["isText"]) == (2, False)


def test_the_answers_follow_unsaved_edits(client, tmp_path):
    uri = client.open(tmp_path / "a.treespec", dump({"first": [0, 0]}), "treespec")
    client.replace(uri, "first", "second")
    rows = ask(client, "nodes", uri, **FIRST_ROWS, folds=[{"path": [0], "isOpen": False}])
    assert [(row["key"], row["isOpen"], row["parentRow"]) for row in rows["items"]] == [
        ("", True, None),
        ("['second']", False, 0),
    ]


def test_a_node_is_located_inside_an_escaped_string_after_an_emoji(client, tmp_path):
    text = json.dumps({"note": "😀", "spec": dump({"a": 0, "b": ()})}, ensure_ascii=False)
    uri = client.open(tmp_path / "holder.json", text)
    place = ask(client, "locate", uri, spec=0, path=[1])
    node = json.loads(json.loads(f'"{client.marked(uri, place["range"])}"'))
    assert (place["uri"], node["type"]) == (uri, "builtins.tuple")


def test_what_an_edit_has_removed_gives_empty_answers(client, tmp_path):
    uri = client.open(tmp_path / "a.treespec", dump([0]), "treespec")
    assert ask(client, "locate", uri, spec=0, path=[3]) is None
    assert ask(client, "leaves", uri, spec=1, start=0, count=9, query="")["total"] == 0


def test_a_new_registration_is_announced_and_then_listed(client, tmp_path):
    uri = copy("pt2/dataclass.pt2", tmp_path)

    def batch():
        types = ask(client, "structure", uri)["types"]["items"]
        return next(each for each in types if each["name"] == "demo.Batch")

    assert (batch()["status"], batch()["place"]) == ("unregistered", None)
    module = Path(shutil.copy(CORPUS / "demo_types.py", tmp_path))
    source = client.open(module, language="python")
    client.next("treespec/refresh")
    assert (batch()["status"], batch()["place"]["uri"]) == ("registered", source)
    line = client.texts[source].split("\n")[batch()["place"]["range"]["start"]["line"]]
    assert "register_dataclass(Batch" in line


def test_a_problem_in_a_text_has_its_place(client, tmp_path):
    uri = client.open(tmp_path / "a.json", dump([0]).replace("builtins.list", "shop.Nothing"))
    [problem] = ask(client, "structure", uri)["problems"]["items"]
    assert problem["rule"] == "unregistered-type"
    assert client.marked(uri, problem["place"]["range"]) == "shop.Nothing"


@pytest.mark.parametrize(("content", "cause"), [(b"PK\x03\x04cut", "zip"), (None, "cannot read")])
def test_a_file_that_cannot_be_read_says_why(client, tmp_path, content, cause):
    path = tmp_path / "modèle 1.pt2"
    if content:
        path.write_bytes(content)
    [problem] = ask(client, "structure", path.as_uri())["problems"]["items"]
    assert (problem["rule"], problem["place"]) == ("unreadable-file", None)
    assert cause in problem["message"]


def test_an_open_text_is_compared_with_a_file_on_disk(client, tmp_path):
    old = tmp_path / "old.treespec"
    old.write_text(dump({"a": 0, "b": 0}))
    uri = client.open(tmp_path / "new.treespec", dump({"b": 0, "a": 0}), "treespec")
    comparison = ask(client, "compare", uri, oldUri=old.as_uri())
    assert comparison["breakingCount"] == 1
    assert comparison["moves"]["items"][0] == {"where": "['a']", "oldIndex": 0, "newIndex": 1}
    unrelated = client.open(tmp_path / "package.json", "{}")
    with pytest.raises(ResponseError, match=r"package\.json cannot be compared: it holds no"):
        ask(client, "compare", uri, oldUri=unrelated)


def test_another_version_of_the_protocol_is_refused_as_an_unknown_method(client, tmp_path):
    with pytest.raises(ResponseError, match="speaks version") as refusal:
        ask(client, "structure", tmp_path.as_uri(), protocol=PROTOCOL_VERSION + 1)
    assert refusal.value.code == -32601


def test_the_extension_speaks_this_version():
    source = (ROOT / "vscode-extension" / "src" / "view" / "protocol.ts").read_text("utf-8")
    assert re.findall(r"PROTOCOL_VERSION = (\d+)", source) == [str(PROTOCOL_VERSION)]


@pytest.mark.parametrize(
    "params", [{}, {**FIRST_ROWS, "folds": [7]}, {**FIRST_ROWS, "folds": [{"path": ["a"]}]}]
)
def test_malformed_parameters_are_refused(client, tmp_path, params):
    with pytest.raises(ResponseError) as refusal:
        ask(client, "nodes", tmp_path.as_uri(), **params)
    assert refusal.value.code == -32602


def test_a_file_without_json_has_a_view(client, tmp_path):
    uri = copy("../jax/score.jax", tmp_path)

    structure = ask(client, "structure", uri)
    leaves = ask(client, "leaves", uri, spec=0, start=0, count=1, query="")

    assert [each["name"] for each in structure["types"]["items"]] == ["shop.Batch"]
    assert leaves["items"][0]["shape"] == "[batch, n]"
    assert ask(client, "locate", uri, spec=0, path=[0]) is None


def test_a_rewrite_of_the_same_size_is_seen_where_it_keeps_the_creation_time(
    client, tmp_path, monkeypatch
):
    def as_on_windows(path):
        return stamp_of(path)._replace(changed_ns=0)

    monkeypatch.setattr(session, "stamp_of", as_on_windows)
    path = tmp_path / "a.treespec"
    for number, key in enumerate(["old", "new"]):
        path.write_bytes(dump({key: 0}).encode())
        os.utime(path, (number, number))
        (leaf,) = ask(client, "leaves", path.as_uri(), **FIRST_ROWS, query="")["items"]
        assert leaf["label"] == f"['{key}']"


def test_the_previous_extension_is_still_answered(client, tmp_path):
    uri = copy("pt2/kwargs.pt2", tmp_path)
    assert ask(client, "structure", uri, protocol=2) == ask(client, "structure", uri)


def test_a_listed_model_says_how_it_stands_against_its_baseline(client, tmp_path, treespec):
    def standing():
        found = ask(client, "structure", model.as_uri())["baseline"]
        return found["tone"], found["verdict"], found.get("uri")

    versions, model = ROOT / "examples/versions", tmp_path / "m.pt2"
    baseline = tmp_path / "m.signature.json"
    settings = '[models.m]\npath = "m.pt2"\nbaseline = "m.signature.json"\n'
    (tmp_path / "treespec.toml").write_bytes(settings.encode())
    shutil.copy(versions / "v1.pt2", model)
    assert standing() == ("warning", "missing baseline", None)
    baseline.write_bytes(b"{")
    assert standing() == ("warning", "damaged baseline", None)
    stored = treespec("signature", "--output-format", "json", model).out
    baseline.write_bytes(stored.encode())
    assert standing() == ("good", "matches its baseline", None)
    baseline.write_bytes(stored.replace("[3, 64]", "[3, 32]").encode())
    assert standing() == ("warning", "stale baseline", baseline.as_uri())
    shutil.copy(versions / "v2.pt2", model)
    assert standing() == ("error", "breaking", baseline.as_uri())
    assert ask(client, "structure", copy("pt2/kwargs.pt2", tmp_path))["baseline"] is None


def test_no_url_in_the_settings_or_in_a_request_is_opened(client, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/kwargs.pt2"
        settings = f'[models.far]\npath = "{url}"\n'
        settings += f'[models.near]\npath = "kwargs.pt2"\nbaseline = "{url}"\n'
        (tmp_path / "treespec.toml").write_bytes(settings.encode())
        uri = copy("pt2/kwargs.pt2", tmp_path)
        code = f"import torch\nm = torch.export.load('{url}').module()  # treespec: model=far\nm()"

        assert ask(client, "structure", uri)["specs"]["total"] == 2
        (found,) = client.pull(client.open(tmp_path / "serve.py", code, "python"))
        assert found["code"] == "unknown-model"
        with pytest.raises(ResponseError, match="neither open nor a file"):
            ask(client, "compare", uri, oldUri=url)

        assert select.select([listener], [], [], 0)[0] == []


def test_the_example_is_that_of_the_command_in_the_workspace_folder(
    client, tmp_path, treespec, monkeypatch
):
    (tmp_path / "dist").mkdir()
    uri = copy("pt2/kwargs.pt2", tmp_path / "dist")
    monkeypatch.chdir(tmp_path)

    assert ask(client, "structure", uri)["hasExample"]
    assert ask(client, "example", uri)["script"] == treespec("example", "dist/kwargs.pt2").out


def test_a_file_that_cannot_be_called_has_no_example_and_says_why(client, tmp_path):
    bare = client.open(tmp_path / "a.treespec", dump([0]), "treespec")
    (tmp_path / "cut.pt2").write_bytes((CORPUS / "pt2/kwargs.pt2").read_bytes()[:4000])

    for uri, cause in [(bare, "no program"), ((tmp_path / "cut.pt2").as_uri(), "damaged")]:
        assert not ask(client, "structure", uri)["hasExample"]
        assert cause in ask(client, "example", uri)["obstacle"]
