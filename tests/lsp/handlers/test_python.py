"""What the server does in Python files."""

import shutil

import pytest

from tests.building import LEAF, ROOT, dict_of, node, torch_spec
from tests.lsp.client import PULLING, position

SERVE = """import torch
from shop.data import Batch

PATH = "model.pt2"
model = torch.export.load(PATH).module()
model(batch, masks=mask)
"""


@pytest.fixture
def project(tmp_path):
    shutil.copytree(ROOT / "examples/shop", tmp_path / "shop")
    shutil.copy(ROOT / "examples/good/model.pt2", tmp_path)
    (tmp_path / "serve.py").write_bytes(SERVE.encode())
    return tmp_path


@pytest.fixture
def uri(client, project):
    return client.open(project / "serve.py", language="python")


def marked(client, uri):
    return [client.marked(uri, each["range"]) for each in client.pull(uri)]


def at_cursor(client, uri, feature, line):
    """Asks at the `$` of a line that takes the place of the call."""
    text = SERVE.replace("model(batch, masks=mask)", line) + "print(1)\n"
    client.change(uri, text.replace("$", ""))
    return client.ask(feature, uri, position=position(text, text.index("$")))


def actions_of(client, uri):
    (found,) = client.pull(uri)
    return client.ask("codeAction", uri, range=found["range"], context={"diagnostics": [found]})


def test_a_finding_is_pushed_and_its_quick_fix_corrects_it(client, uri):
    assert [each["code"] for each in client.pushed(uri)] == ["call-mismatch"]

    (action,) = actions_of(client, uri)

    edits = action["edit"]["documentChanges"][0]["edits"]
    assert client.applied(SERVE, edits) == SERVE.replace("masks=", "mask=")


def test_a_fix_registers_a_class_in_its_own_file(client, project):
    code = "import dataclasses\n@dataclasses.dataclass\nclass Box: ...\n"
    (project / "box.py").write_bytes(code.encode())
    text = "import torch\nfrom box import Box\ntorch.export.export(m, (Box(),))\n"

    (action,) = actions_of(client, client.open(project / "a.py", text, "python"))

    (change,) = action["edit"]["documentChanges"]
    assert change["textDocument"]["uri"] == (project / "box.py").as_uri()
    assert 'serialized_type_name="box.Box"' in client.applied(code, change["edits"])


def test_findings_keep_their_place_while_a_line_is_half_typed(client, uri):
    assert marked(client, uri) == ["masks"]

    for old, new in [("PATH =", "x = (\nPATH ="), ("=mask)", "=mask, b"), ("x = (", "x = (1, ")]:
        client.replace(uri, old, new)
        assert marked(client, uri) == ["masks"]
    client.change(uri, SERVE.replace("masks", "mask"))

    assert marked(client, uri) == []


def test_findings_follow_the_model_on_disk(connect, project):
    client = connect().initialize(project, capabilities=PULLING)
    uri = client.open(project / "serve.py", language="python")
    assert marked(client, uri) == ["masks"]
    client.next("workspace/diagnostic/refresh")

    shutil.copy(ROOT / "tests/data/corpus/pt2/kwargs.pt2", project / "model.pt2")
    change = {"uri": (project / "model.pt2").as_uri(), "type": 2}
    client.notify("workspace/didChangeWatchedFiles", {"changes": [change]})

    client.next("workspace/diagnostic/refresh")
    assert marked(client, uri) != ["masks"]


@pytest.mark.parametrize("word", ["model.pt2", "PATH =", "PATH)", "model =", "model(batch"])
def test_hover_on_the_path_or_the_model_gives_the_signature(client, uri, word):
    assert "mask: float32[2, 8]" in client.hover(uri, word)


def test_definition_of_the_path_is_the_model(client, uri, project):
    (target,) = client.request("textDocument/definition", client.at(uri, "model.pt2"))

    assert target["targetUri"] == (project / "model.pt2").as_uri()


@pytest.mark.parametrize(
    "line, active",
    [
        ("model($)", 0),
        ("model($", 0),
        ("model({'a': 1, $", 0),
        ("x = [model(batch, $", 1),
        ("model(batch, mask=$)", 1),
        ("model(\n    batch,\n    mask=$\n)", 1),
        ("model(batch, other=$)", 2),
    ],
)
def test_signature_help(client, uri, line, active):
    found = at_cursor(client, uri, "signatureHelp", line)

    assert found["signatures"][0]["label"].endswith("/, *, mask: float32[2, 8])")
    assert found["activeParameter"] == found["signatures"][0]["activeParameter"] == active


@pytest.mark.parametrize(
    "line, texts",
    [
        ("model(batch, $)", ["mask="]),
        ("model(batch, ma$", ["mask="]),
        ("model(batch, ma$=1)", ["mask"]),
        ("model(batch, $, mask=1)", []),
        ("model(batch, mask=$)", []),
        ("model([$])", []),
        ("model(batch,  # the $\n)", []),
    ],
)
def test_keyword_completion(client, uri, line, texts):
    found = at_cursor(client, uri, "completion", line) or {"items": []}

    assert [each["textEdit"]["newText"] for each in found["items"]] == texts


@pytest.mark.parametrize(
    "line", ["pri$nt(1)", "model(torch.ones($))", "model(batch)$", "x = 'a$b'"]
)
@pytest.mark.parametrize("feature", ["hover", "signatureHelp", "completion", "definition"])
def test_elsewhere_there_is_no_answer(client, uri, line, feature):
    assert at_cursor(client, uri, feature, line) is None


def test_a_spec_in_a_string_has_a_hover_and_no_feature_of_a_whole_file(client, project):
    text = f"x = {torch_spec(dict_of(a=LEAF))!r}\n"
    uri = client.open(project / "repro.py", text, "python")
    whole = client.range(uri, 0, len(text))

    assert "{'a': *}" in client.hover(uri, "builtins.dict")
    assert not client.ask("codeAction", uri, range=whole, context={"diagnostics": []})
    for feature in ("documentSymbol", "foldingRange"):
        assert not client.ask(feature, uri)


@pytest.mark.parametrize("word", ["Batch:", "register_dataclass", "Batch, ser", "shop.Batch"])
def test_hover_on_a_registered_class(client, project, word):
    shown = client.hover(client.open(project / "shop/data.py", language="python"), word)

    assert "TreeSpec(shop.Batch(tokens=*, extras=*))" in shown
    assert "Registered with torch as `shop.Batch`" in shown
    assert "Needed by `model.pt2`." in shown


def test_an_unsaved_rename_warns_about_stored_models_and_new_ones(client, project):
    uri = client.open(project / "shop/data.py", language="python")
    assert marked(client, uri) == []
    shutil.copy(project / "model.pt2", project / "old.pt2")
    change = {"uri": (project / "old.pt2").as_uri(), "type": 1}
    client.notify("workspace/didChangeWatchedFiles", {"changes": [change]})

    client.replace(uri, "    tokens", "    words")

    assert marked(client, uri) == ["words"]
    assert client.pull(uri)[0]["message"].startswith("this breaks model.pt2, old.pt2: ")


def test_a_class_that_another_file_registers_is_checked_though_it_imports_no_library(
    connect, tmp_path
):
    files = {
        "reg.py": "import torch\n\ndef registered(cls):\n"
        '    torch.export.register_dataclass(cls, serialized_type_name="v1." + cls.__name__)\n'
        "    return cls\n",
        "zdata.py": "from dataclasses import dataclass\nfrom reg import registered\n\n"
        "@registered\n@dataclass\nclass Batch:\n    words: object\n",
        "batch.treespec": torch_spec(node("v1.Batch", '[["tokens"], []]', LEAF)),
    }
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
    client = connect().initialize(tmp_path)

    found = client.pull(client.open(tmp_path / "zdata.py", language="python"))

    assert [each["code"] for each in found] == ["breaks-stored-file"]


def test_a_dot_lists_the_fields_of_the_result(client, uri):
    found = at_cursor(client, uri, "completion", "out = model(batch, mask=mask)\nout.$")

    assert "." in client.capabilities["completionProvider"]["triggerCharacters"]
    assert [each["label"] for each in found["items"]] == ["buy", "skip"]


def test_a_bracket_opens_no_list_in_a_spec_unless_one_is_asked_for(client, project):
    uri = client.open(project / "new.treespec", "[", "treespec")
    end = position("[", 1)
    typed = {"triggerKind": 2, "triggerCharacter": "["}

    assert client.ask("completion", uri, position=end, context=typed) is None
    assert client.ask("completion", uri, position=end, context={"triggerKind": 1})["items"]


def test_an_action_names_the_model_of_a_load_that_is_not_resolved(client, uri):
    text = SERVE.replace('"model.pt2"', "input()")
    client.change(uri, text)
    assert marked(client, uri) == []
    at_load = client.range(uri, text.index("load"), text.index("load"))

    (action,) = client.ask("codeAction", uri, range=at_load, context={"diagnostics": []})
    client.change(uri, client.applied(text, action["edit"]["documentChanges"][0]["edits"]))

    assert marked(client, uri) == ["masks"]
