"""Each feature through the protocol, for a client that can do everything and one that cannot."""

import json
import shutil
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

from tests.building import CORPUS, LEAF, dict_of, node, torch_spec, tuple_of
from tests.features.marked import SHOP, batch, embedded
from tests.lsp.client import RICH
from treespec_lsp.features.actions import rewrites
from treespec_lsp.lsp.handlers import navigation

SPEC = torch_spec(dict_of(key=batch()))
FORGOTTEN = torch_spec(node("shop.Forgotten", '[["value"], []]', LEAF))


@pytest.fixture
def plain(connect, project):
    return connect().initialize(project, capabilities={"workspace": {"applyEdit": True}})


def actions(client, uri, word="[", **context):
    at = client.at(uri, word)["position"]
    found = client.ask(
        "codeAction", uri, range={"start": at, "end": at}, context={"diagnostics": [], **context}
    )
    return {action["title"]: action for action in found}


def run(client, command):
    client.request(
        "workspace/executeCommand", {key: command[key] for key in ("command", "arguments")}
    )


def test_hover_is_markdown_only_for_a_client_that_asks(client, plain, project):
    rich, bare = (
        it.request("textDocument/hover", it.at(it.open(project / "a.json", SPEC), "key"))
        for it in (client, plain)
    )
    assert (rich["contents"]["kind"], bare["contents"]["kind"]) == ("markdown", "plaintext")
    assert ("```" in rich["contents"]["value"], "`" in bare["contents"]["value"]) == (True, False)
    assert client.marked(None, rich["range"], SPEC) == "key"


def test_symbols_are_nested_only_for_a_client_that_asks(client, plain, project):
    (root,), flat = (
        it.ask("documentSymbol", it.open(project / "a.json", SPEC)) for it in (client, plain)
    )
    (child,) = root["children"]
    assert json.loads(client.marked(None, child["range"], SPEC)) == batch()
    assert (flat[-1]["containerName"], flat[-1]["name"]) == ("root['key'].mask", "['pos']")


def test_hints_folds_and_selections(connect, project):
    client = connect().initialize(
        project, capabilities={"textDocument": {"foldingRange": {"rangeLimit": 2}}}
    )
    uri = client.open(project / "a.json", text := json.dumps(json.loads(SPEC), indent=1))
    hints = client.ask("inlayHint", uri, range=client.range(uri, 0, len(text)))
    assert [hint["label"] for hint in hints] == ["'key':", "tokens:", "#0", "mask:", "'pos':", "#1"]
    assert [fold["startLine"] for fold in client.ask("foldingRange", uri)] == [2, 5]
    (found,) = client.ask("selectionRange", uri, positions=[client.at(uri, "ey")["position"]])
    assert [client.marked(uri, each["range"]) for each in (found, found["parent"])] == [
        "key",
        r"\"key\"",
    ]


def test_a_snippet_is_escaped_and_only_for_a_client_that_takes_one(client, plain, project):
    text = torch_spec(tuple_of("x")).replace('"x"', "di")

    def insertion(client):
        items = client.request(
            "textDocument/completion", client.at(client.open(project / "a.json", text), "i]")
        )["items"]
        assert "shop.Batch" in [item["label"] for item in items]
        (item,) = (item for item in items if item["label"] == "dict")
        assert client.marked(None, item["textEdit"]["range"], text) == "di"
        return item.get("insertTextFormat"), item["textEdit"]["newText"]

    expected = json.dumps(dict_of(KEY=LEAF))
    assert insertion(plain) == (None, expected)
    assert insertion(client) == (
        2,
        expected.replace("\\", "\\\\").replace("}", "\\}").replace("KEY", "${1:KEY}"),
    )


@pytest.mark.parametrize(
    ("root", "word", "feature", "target"),
    [
        (batch(), "shop.Batch", "definition", "torch.export.register_dataclass"),
        (batch(), "shop.Batch", "typeDefinition", "Batch"),
        (batch("shop.Forgotten"), "shop.Forgotten", "definition", "Forgotten"),
        (
            node("collections.namedtuple", "shop.Point", LEAF, LEAF),
            "shop.Point",
            "typeDefinition",
            "Point",
        ),
        (
            node(
                "collections.defaultdict",
                {
                    "default_factory_module": "shop",
                    "default_factory_name": "fresh",
                    "dict_context": [],
                },
            ),
            "fresh",
            "definition",
            "fresh",
        ),
    ],
)
def test_a_name_leads_to_python(client, project, root, word, feature, target):
    module = client.open(project / "shop.py", "# 😀\n" + SHOP, "python")
    uri = client.open(project / "a.json", embedded(torch_spec(root)))
    (link,) = client.request(f"textDocument/{feature}", client.at(uri, word))
    assert client.marked(uri, link["originSelectionRange"]) == word
    assert (link["targetUri"], client.marked(module, link["targetSelectionRange"])) == (
        module,
        target,
    )


def test_a_key_leads_to_its_child(plain, project):
    uri = plain.open(project / "a.json", SPEC)
    (location,) = plain.request("textDocument/definition", plain.at(uri, "key"))
    assert location["range"]["start"] == plain.at(uri, '{"type": "shop')["position"]


def test_references_span_open_saved_and_binary_files(client, project, monkeypatch):
    spec = torch_spec(batch("demo.Batch"))
    shutil.copy(CORPUS / "pt2/dataclass.pt2", project)
    shutil.copy(CORPUS / "demo_types.py", project)
    for name, text in [("saved.json", embedded(spec)), ("a.json", spec), ("other.json", SPEC)]:
        (project / name).write_text(text, "utf-8")
    uri = client.open(project / "a.json", torch_spec(tuple_of(*[batch("demo.Batch")] * 2)))
    params = {**client.at(uri, "demo.Batch"), "context": {"includeDeclaration": True}}
    found = client.request("textDocument/references", params)
    names = [each["uri"].rpartition("/")[2] for each in found]
    assert names == ["demo_types.py", "a.json", "a.json", "dataclass.pt2", "saved.json"]
    assert client.marked(None, found[-1]["range"], embedded(spec)) == "demo.Batch"
    monkeypatch.setattr(navigation, "MOST_REFERENCES", 2)
    assert client.request("textDocument/references", params) == found[:2]
    assert "only the first 2" in client.next("window/showMessage")["message"]


def test_quick_fixes_edit_the_spec_the_module_and_new_settings(client, project):
    uri = client.open(project / "a.json", SPEC.replace("Batch", "Bacth"))
    fix = actions(client, uri, "Bacth")["Change to 'shop.Batch'"]
    (change,) = fix["edit"]["documentChanges"]
    assert (change["textDocument"], fix["isPreferred"]) == ({"uri": uri, "version": 1}, True)
    assert client.applied(client.texts[uri], change["edits"]) == SPEC
    assert fix["diagnostics"] == client.pull(uri)

    client.change(uri, FORGOTTEN)
    register, declare = actions(client, uri, "Forgotten", only=["quickfix"]).values()
    for action, name, before in [(register, "shop.py", SHOP), (declare, "treespec.toml", "")]:
        *creation, change = action["edit"]["documentChanges"]
        assert change["textDocument"] == {"uri": (project / name).as_uri(), "version": None}
        assert [step["kind"] for step in creation] == ([] if before else ["create"])
        other = client.open(project / name, client.applied(before, change["edits"]), "")
        assert client.pull(uri) == []
        client.notify("textDocument/didClose", {"textDocument": {"uri": other}})


def test_a_plain_client_gets_commands_that_apply_their_edit(plain, project):
    before = "[project]  # Kept.\n"
    (project / "pyproject.toml").write_bytes(before.encode())
    uri = plain.open(project / "a.json", FORGOTTEN)
    run(
        plain,
        actions(plain, uri, "Forgotten")["Add 'shop.Forgotten' to known-types in pyproject.toml"],
    )
    edits = plain.next("workspace/applyEdit")["edit"]["changes"][
        (project / "pyproject.toml").as_uri()
    ]
    assert (
        plain.applied(before, edits)
        == before + '\n[tool.treespec]\nknown-types = ["shop.Forgotten"]\n'
    )


def test_a_costly_action_waits_to_be_chosen_and_refuses_a_changed_text(
    client, project, monkeypatch
):
    monkeypatch.setattr(rewrites, "MOST_EAGER_NODES", 1)
    uri = client.open(project / "a.json", SPEC)
    action = actions(client, uri)["Format: one node a line"]
    assert "edit" not in action
    run(client, action["command"])
    (change,) = client.next("workspace/applyEdit")["edit"]["documentChanges"]
    assert client.applied(SPEC, change["edits"]).count("\n") == 8
    client.replace(uri, "key", "other")
    run(client, action["command"])
    assert "has changed" in client.next("window/showMessage")["message"]
    assert client.sent("workspace/applyEdit") == []


@pytest.mark.parametrize("capabilities", [{}, {"textDocument": RICH["textDocument"]}])
def test_a_client_that_applies_no_edits_is_offered_no_command_that_sends_one(
    connect, project, monkeypatch, capabilities
):
    monkeypatch.setattr(rewrites, "MOST_EAGER_NODES", 1)
    client = connect().initialize(project, capabilities=capabilities)
    uri = client.open(project / "a.json", SPEC.replace("Batch", "Bacth"))
    offered = actions(client, uri, "Bacth")
    assert [it for it in offered if "edit" not in offered[it]] == ["Show as Python structure"]
    assert ("Change to 'shop.Batch'" in offered) == bool(capabilities)


def test_the_diagnostics_of_other_servers_do_not_matter_to_code_actions(client, project):
    uri = client.open(project / "a.json", SPEC)
    start = client.range(uri, 0, 0)
    theirs = [{"range": start, "message": "theirs", "severity": 9, "tags": [7]}]
    offered = client.ask("codeAction", uri, range=start, context={"diagnostics": theirs})
    assert [each["title"] for each in offered] == list(actions(client, uri))


def test_copying_uses_the_best_way_that_the_client_has(connect, client, plain, project):
    structure = "{'key': shop.Batch(tokens=..., mask={'pos': ...})}"
    able = connect().initialize(project, options={"clientCommands": ["treespec.copyText"]})
    command = actions(able, able.open(project / "a.json", SPEC))["Copy as Python structure"][
        "command"
    ]
    assert (command["command"], command["arguments"]) == ("treespec.copyText", [structure])

    run(
        client,
        actions(client, client.open(project / "a.json", SPEC))["Show as Python structure"][
            "command"
        ],
    )
    shown = url2pathname(urlsplit(client.next("window/showDocument")["uri"]).path)
    assert Path(shown).read_text() == structure + "\n"

    run(plain, actions(plain, plain.open(project / "a.json", SPEC))["Show as Python structure"])
    assert plain.next("window/showMessage")["message"] == structure


def test_only_a_whole_bare_spec_is_formatted(client, project):
    def formatted(text):
        uri = client.open(project / "a.json", text)
        edits = client.ask("formatting", uri, options={"tabSize": 8, "insertSpaces": False})
        return edits and client.applied(text, edits)

    assert client.capabilities["documentFormattingProvider"] is True
    assert json.loads(spread := formatted(SPEC)) == json.loads(SPEC)
    assert [formatted(text) for text in (spread, embedded(SPEC), SPEC[:-3])] == [[], None, None]


def test_formatting_is_registered_for_our_language_alone(connect, project):
    capabilities = {
        "textDocument": {**RICH["textDocument"], "formatting": {"dynamicRegistration": True}}
    }
    client = connect().initialize(project, capabilities=capabilities)
    (registration,) = client.next("client/registerCapability")["registrations"]
    assert registration["registerOptions"] == {"documentSelector": [{"language": "treespec"}]}
    assert "documentFormattingProvider" not in client.capabilities


def test_what_cannot_be_formatted_or_converted_gives_the_reason(client, project):
    uri = client.open(project / "a.treespec", SPEC[:-1], "treespec")
    client.ask("formatting", uri, options={"tabSize": 2, "insertSpaces": True})
    assert (
        "cannot format the treespec: invalid JSON" in client.next("window/showMessage")["message"]
    )
    run(client, actions(client, uri)["Convert to the native dialect"]["command"])
    assert (
        "cannot convert the treespec: invalid JSON" in client.next("window/showMessage")["message"]
    )


def test_an_edit_of_another_file_is_saved_unless_that_would_save_more(connect, project):
    client = connect().initialize(project, options={"clientCommands": ["treespec.saveFile"]})
    uri, module = client.open(project / "a.json", FORGOTTEN), (project / "shop.py").as_uri()

    def follow_up():
        return next(iter(actions(client, uri, "Forgotten").values()))["command"]

    assert (follow_up()["command"], follow_up()["arguments"]) == ("treespec.saveFile", [module])
    client.open(module, SHOP + "unsaved = True\n", "python")
    run(client, follow_up())
    assert client.next("window/showDocument")["uri"] == module


def test_a_client_with_a_view_and_a_picker_is_led_to_them(connect, client, project):
    commands = ["treespec.showStructure", "treespec.chooseEnvironment"]
    able = connect().initialize(project, options={"clientCommands": commands})
    uri = able.open(project / "a.json", embedded(FORGOTTEN))
    (lens,) = able.ask("codeLens", uri)
    assert lens["command"]["title"] == "Show the structure of /spec (1 leaf)"
    fixes = list(actions(able, uri, "Forgotten", only=["quickfix"]).values())
    called = [
        (each["command"]["command"], each["command"]["arguments"]) for each in (lens, fixes[-1])
    ]
    assert called == [(command, [uri]) for command in commands]
    assert "codeLensProvider" not in client.capabilities
