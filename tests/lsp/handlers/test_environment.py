"""The extension learns which environment is read, and whether a path is one."""

import sys
from pathlib import Path

import pytest

from tests.building import LEAF, node, torch_spec, tuple_of
from tests.lsp.handlers.test_structure import ask
from tests.lsp.handlers.test_workspace import environment


@pytest.fixture(autouse=True)
def no_active_environment(monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT"):
        monkeypatch.delenv(name, raising=False)


def test_each_choice_gives_way_to_the_next(connect, project, tmp_path, monkeypatch):
    def read(options=None):
        client = connect().initialize(project, options=options)
        found = ask(client, "environment", project.as_uri())
        return found["origin"], Path(found["path"]), found["settingsUri"]

    assert read() == ("own", Path(sys.prefix), None)
    nearby = Path(environment(project / ".venv", ""))
    assert read() == ("project", nearby, None)
    active = Path(environment(tmp_path / "active", ""))
    monkeypatch.setenv("VIRTUAL_ENV", str(active))
    assert read() == ("VIRTUAL_ENV", active, None)
    picked = Path(environment(tmp_path / "picked", ""))
    assert read({"python": str(picked)}) == ("editor", picked, None)
    assert read({"python": str(tmp_path / "gone")}) == ("VIRTUAL_ENV", active, None)
    (project / "treespec.toml").write_text('python = ".venv"', encoding="utf-8")
    assert read({"python": str(picked)}) == (
        "setting",
        nearby,
        (project / "treespec.toml").as_uri(),
    )


def test_a_window_without_a_folder_has_an_environment_too(connect, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert ask(connect().initialize(), "environment", "untitled:")["origin"] == "own"


def test_only_an_environment_has_no_fault(client, project, tmp_path):
    def fault(path):
        return ask(client, "environmentFault", project.as_uri(), path=str(path))

    assert fault(environment(tmp_path / "real", "")) is None
    assert "no such file" in fault(tmp_path / "gone")
    assert "neither a Python environment" in fault(project)
    assert "neither a Python environment" in fault(project / "shop.py")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("", [("unverified-type", 2)]),
        ('rules = {unverified-type = "off"}', []),
        ('python = "bare"', [("unregistered-type", 1)] * 2),
    ],
)
def test_a_library_that_the_editors_environment_lacks_leads_to_the_picker(
    connect, project, settings, expected
):
    (project / "treespec.toml").write_text(settings, encoding="utf-8")
    python = environment(project / "bare", "")
    options = {"python": python, "clientCommands": ["treespec.chooseEnvironment"]}
    client = connect().initialize(project, options=options)
    output = node("transformers.modeling_outputs.CausalLMOutput", '["logits"]', LEAF)
    uri = client.open(project / "spec.json", torch_spec(tuple_of(output, output)))

    found = client.pull(uri)

    assert [(each["code"], each["severity"]) for each in found] == expected
    for each in found:
        assert "transformers is not installed" in each["message"]
        actions = client.ask("codeAction", uri, range=each["range"], context={"diagnostics": []})
        assert actions[0]["command"]["command"] == "treespec.chooseEnvironment"
