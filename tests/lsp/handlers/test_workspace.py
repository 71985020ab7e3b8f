"""The index of types, and how open specs follow Python files, settings and folders."""

import pytest

from tests.building import LEAF, node, torch_spec
from tests.features.marked import SHOP, batch
from tests.lsp.client import PULLING
from treespec_lsp.lsp.state import index
from treespec_lsp.registrations import KnownTypes

FORGOTTEN = torch_spec(node("shop.Forgotten", '[["value"], []]', LEAF))
REGISTERED = (
    SHOP + 'torch.export.register_dataclass(Forgotten, serialized_type_name="shop.Forgotten")\n'
)
DECLARED = 'known-types = ["shop.Forgotten"]\n'
CREATED, CHANGED, DELETED = 1, 2, 3


def rules(items):
    return [each["code"] for each in items]


def on_disk(client, path, kind=CHANGED):
    client.notify(
        "workspace/didChangeWatchedFiles", {"changes": [{"uri": path.as_uri(), "type": kind}]}
    )


@pytest.fixture
def spec(client, project):
    uri = client.open(project / "spec.json", FORGOTTEN)
    assert rules(client.pushed(uri)) == ["unregistered-type"]
    return uri


@pytest.mark.parametrize(
    ("name", "language", "mended"),
    [
        ("shop.py", "python", REGISTERED),
        ("treespec.toml", "toml", DECLARED),
        ("pyproject.toml", "plaintext", "[tool.treespec]\n" + DECLARED),
    ],
)
def test_a_spec_follows_unsaved_text_and_then_the_disk(
    client, project, spec, name, language, mended
):
    other = client.open(project / name, SHOP if language == "python" else "", language)
    client.change(other, mended)
    assert client.pushed(spec) == []
    client.notify("textDocument/didClose", {"textDocument": {"uri": other}})
    assert rules(client.pushed(spec)) == ["unregistered-type"]
    (project / name).write_text(mended)
    on_disk(client, project / name)
    assert client.pushed(spec) == []


def test_a_spec_follows_a_folder_that_is_moved(client, project, spec, tmp_path):
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins/more.py").write_text(REGISTERED.replace('"shop.', '"more.', 2))
    (tmp_path / "plugins").rename(project / "plugins")
    on_disk(client, project / "plugins", CREATED)
    assert client.pushed(spec) == []
    (project / "plugins").rename(tmp_path / "plugins")
    on_disk(client, project / "plugins", DELETED)
    assert rules(client.pushed(spec)) == ["unregistered-type"]


def test_watchers_are_registered_where_offered(client):
    (registration,) = client.next("client/registerCapability")["registrations"]
    assert registration["method"] == "workspace/didChangeWatchedFiles"


def test_without_watchers_a_save_looks_at_the_disk_again(connect, project):
    client = connect().initialize(project, capabilities={})
    spec = client.open(project / "spec.json", FORGOTTEN)
    assert client.pushed(spec)
    (project / "shop.py").write_text(REGISTERED)
    client.notify("textDocument/didSave", {"textDocument": {"uri": spec}})
    assert client.pushed(spec) == []
    assert client.sent("client/registerCapability") == []


def test_each_workspace_folder_is_a_project(client, project, spec, tmp_path):
    (other := tmp_path / "other").mkdir()
    (other / "shop.py").write_text(REGISTERED)
    theirs = client.open(other / "spec.json", FORGOTTEN)
    assert rules(client.pushed(theirs)) == ["unregistered-type"]
    event = {"added": [{"uri": other.as_uri(), "name": "other"}], "removed": []}
    client.notify("workspace/didChangeWorkspaceFolders", {"event": event})
    assert client.pushed(theirs) == []
    assert rules(client.pull(spec)) == ["unregistered-type"]


def test_a_slow_index_shows_progress_and_no_false_error(client, project, gate, monkeypatch):
    monkeypatch.setattr(index, "INDEX_TIMEOUT_SECONDS", 0.01)
    held = gate(KnownTypes, "warm")
    uri = client.open(project / "spec.json", torch_spec(batch()) + "!")
    other = client.open(project / "other.json", FORGOTTEN)
    assert (rules(client.pushed(uri)), client.pushed(other)) == (["invalid-json"], [])
    assert "still being read" in client.hover(uri, "shop.Batch")
    token = client.next("window/workDoneProgress/create")["token"]
    begun = client.next("$/progress")
    assert (begun["token"], begun["value"]["kind"]) == (token, "begin")
    held.open()
    assert rules(client.pushed(other)) == ["unregistered-type"]
    assert "import shop" in client.hover(uri, "shop.Batch")
    client.take(lambda message: message.get("params", {}).get("value") == {"kind": "end"})


def test_a_squiggle_stays_while_the_index_is_rebuilt(connect, project, gate, monkeypatch):
    client = connect().initialize(project, capabilities=PULLING)
    spec = client.open(project / "spec.json", FORGOTTEN)
    before = client.pull(spec)
    monkeypatch.setattr(index, "INDEX_TIMEOUT_SECONDS", 0.01)
    held = gate(KnownTypes, "warm")
    client.open(project / "shop.py", REGISTERED, "python")
    client.next("workspace/diagnostic/refresh")
    assert client.pull(spec) == before != []
    held.open()
    client.next("workspace/diagnostic/refresh")
    assert client.pull(spec) == []


def test_settings_that_change_during_a_build_count(client, project, gate):
    held = gate(KnownTypes, "warm", lambda types, progress: not types.config.known_types)
    spec = client.open(project / "spec.json", FORGOTTEN)
    held.wait_until_reached()
    pull = client.start("textDocument/diagnostic", {"textDocument": {"uri": spec}})
    client.open(project / "treespec.toml", DECLARED, "toml")
    assert client.pushed(spec) == []
    held.open()
    assert client.finish(pull)["items"] == []
    assert client.sent("textDocument/publishDiagnostics") == []


def test_a_spec_of_built_in_types_reads_no_python(client, project, gate):
    held = gate(KnownTypes, "warm")
    uri = client.open(project / "spec.json", torch_spec(LEAF))
    assert (client.pushed(uri), bool(client.hover(uri, "null")), held.calls) == ([], True, [])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("known-types = [", "invalid TOML"),
        ("known_tipes = []", "did you mean 'known-types'"),
        ('python = "nowhere"', "nowhere"),
        ('snapshot = "nowhere.json"', "nowhere.json"),
        ('source-roots = ["nowhere"]', "not a folder"),
    ],
)
def test_bad_settings_give_one_message_and_defaults(client, project, settings, cause):
    (project / "treespec.toml").write_text(settings)
    good, bad = (
        client.open(project / "a.json", torch_spec(batch())),
        client.open(project / "b.json", FORGOTTEN),
    )
    assert (client.pushed(good), rules(client.pushed(bad))) == ([], ["unregistered-type"])
    on_disk(client, project / "treespec.toml")
    assert rules(client.pull(bad)) == ["unregistered-type"]
    (message,) = client.sent("window/showMessage")
    assert cause in message["message"]
    (project / "treespec.toml").write_text(DECLARED)
    on_disk(client, project / "treespec.toml")
    assert client.pushed(bad) == []


def test_half_typed_settings_fall_back_to_the_saved_ones_in_silence(client, project):
    (project / "treespec.toml").write_text(DECLARED)
    client.open(project / "treespec.toml", DECLARED + "exclude = [", "toml")
    assert client.pushed(client.open(project / "spec.json", FORGOTTEN)) == []
    assert client.sent("window/showMessage") == []


def environment(folder, module_text):
    packages = folder / "lib/python3.11/site-packages"
    packages.mkdir(parents=True)
    (folder / "pyvenv.cfg").write_text("version = 3.11.0\n")
    (packages / "shop.py").write_text(module_text)
    return str(folder)


def test_the_editor_names_the_environment_unless_the_project_does(connect, project, tmp_path):
    (project / "shop.py").unlink()
    with_type, without = environment(tmp_path / "a", REGISTERED), environment(tmp_path / "b", SHOP)
    client = connect().initialize(project, options={"python": without})
    spec = client.open(project / "spec.json", FORGOTTEN)
    assert client.pushed(spec)
    client.notify(
        "workspace/didChangeConfiguration", {"settings": {"treespec": {"python": with_type}}}
    )
    assert client.pushed(spec) == []
    client.open(project / "treespec.toml", f"python = '{without}'", "toml")
    assert client.pushed(spec)


def test_each_workspace_folder_has_its_own_environment(connect, tmp_path):
    folders = [tmp_path / name for name in ("first", "second", "third")]
    with_type, without = environment(tmp_path / "a", REGISTERED), environment(tmp_path / "b", SHOP)
    by_folder = {str(folders[0]): without, str(folders[1]): None}
    client = connect().initialize(
        *folders, options={"python": with_type, "pythonByFolder": by_folder}
    )
    counts = [len(client.pull(client.open(each / "a.json", FORGOTTEN))) for each in folders]
    assert counts == [1, 1, 0]


def test_an_interpreter_that_is_gone_is_ignored_with_a_message(connect, project):
    client = connect().initialize(project, options={"python": str(project / "gone")})
    assert client.pushed(client.open(project / "spec.json", torch_spec(batch()))) == []
    assert "gone" in client.next("window/showMessage")["message"]


def test_a_training_runs_checkpoints_are_no_work(client, project, spec, monkeypatch):
    (project / ".gitignore").write_text("runs/\n")
    builds, warm = [], KnownTypes.warm
    monkeypatch.setattr(KnownTypes, "warm", lambda *args: builds.append(args) or warm(*args))
    (project / "runs/1").mkdir(parents=True)
    on_disk(client, project / "runs/1", CREATED)
    for name in ("model.pth", "modeling.py", "config.json"):
        (project / "runs/1" / name).write_text(REGISTERED)
        on_disk(client, project / "runs/1" / name, CREATED)
    pulled = client.request("textDocument/diagnostic", {"textDocument": {"uri": spec}})
    assert (rules(pulled["items"]), builds) == (["unregistered-type"], [])
