"""Reading a snapshot, and taking one."""

import copy
import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from tests.platforms import needs_git
from tests.registrations.workspace import known_types, reason, write_files
from treespec_lsp.cli import main
from treespec_lsp.config import SettingsError
from treespec_lsp.files.bundled import load_schema
from treespec_lsp.registrations import Field
from treespec_lsp.registrations.snapshots.reader import read_snapshot
from treespec_lsp.rules.framework.type_wording import description

GOLDEN = Path(__file__).parents[1] / "snapshot_v1.json"
VALIDATOR = Draft202012Validator(load_schema("snapshot"))

SHOP = """
#- shop.py
import dataclasses, threading, time
import treespec_core as pytree
print("An import may print, and leave a thread behind.")
threading.Thread(target=time.sleep, args=(60,)).start()
@dataclasses.dataclass
class Batch:
    tokens: int
    mask: int = 0
class Late: ...
pytree.register_pytree_node(Batch, vars, Batch)
def setup():
    pytree.register_pytree_node(Late, vars, Late, namespace="space")
"""


def test_a_snapshot_is_the_sole_authority(tmp_path):
    types = known_types(tmp_path, SHOP, snapshot=GOLDEN, known_types=["shop.*"])
    assert reason(types.lookup("shop.Batch", "native")) == "not-in-snapshot"
    assert [it.name for it in types.lookup("shop.Outptu", "torch").near_misses] == ["shop.Output"]
    assert "only in namespace 'space'" in description(types.lookup("shop.Point", "native"))
    assert "only for the native dialect" in description(types.lookup("shop.Point", "torch"))
    point = types.lookup("shop.Point", "native", "space")
    assert (point.status, point.registration.call) == ("registered", "shop.setup()")
    output = types.lookup("shop.Output", "torch")
    assert output.cls.fields == (Field("logits", True), Field("cache", False))
    assert output.registration.renamed_fields == (("past_key_values", "cache"),)
    assert types.names("torch") == ["shop.Output"]
    assert types.resolve("only_on_the_server", "Thing").kind == "unknown"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_snapshot_as_a_shell_saves_it(tmp_path, encoding):
    path = tmp_path / "snapshot.json"
    path.write_text(GOLDEN.read_text(), encoding, newline="\r\n")
    assert read_snapshot(path) == read_snapshot(GOLDEN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "does not exist"),
        ("", "is not JSON"),
        ("[" * 100_000, "is not JSON"),
        ("[1, {}]", "is no snapshot"),
        (GOLDEN.read_text().replace('"version": 1', '"version": 2'), "its version is 2"),
        (GOLDEN.read_text().replace("true", "1"), "/types/1/class/fields/0/required has to be"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_snapshot_names_its_cause(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "snapshot.json").write_text(text)
    with pytest.raises(SettingsError, match=f"snapshot.json, .*{cause}"):
        known_types(tmp_path, snapshot="snapshot.json").validate()


def mutations(value):
    """`value` with one part removed, or replaced by one of another type."""
    yield from (None, True, 1, "x", [], {})
    if isinstance(value, list | dict):
        for key in value if isinstance(value, dict) else range(len(value)):
            smaller = copy.copy(value)
            del smaller[key]
            yield smaller
            for inner in mutations(value[key]):
                changed = copy.copy(value)
                changed[key] = inner
                yield changed


def test_the_reader_agrees_with_the_schema(tmp_path):
    path, verdicts = tmp_path / "snapshot.json", set()
    for document in mutations(json.loads(GOLDEN.read_text())):
        path.write_text(json.dumps(document))
        try:
            is_read = read_snapshot(path) is not None
        except SettingsError:
            is_read = False
        assert is_read == VALIDATOR.is_valid(document), document
        verdicts.add(is_read)
    assert verdicts == {True, False}


@pytest.fixture
def snapshot(tmp_path, monkeypatch, capsys):
    def run(files, *arguments):
        write_files(tmp_path, files)
        monkeypatch.chdir(tmp_path)
        return main(["snapshot", "--python", sys.executable, *arguments]), *capsys.readouterr()

    return run


def test_taking_a_snapshot(snapshot, tmp_path):
    # The shell empties the file that the settings name before the command starts.
    settings = "#- treespec.toml\nsnapshot = 'types.json'\n#- types.json\n"
    status, output, _ = snapshot(SHOP + settings, "shop", "shop:setup")
    assert status == 0
    VALIDATOR.validate(json.loads(output))
    (tmp_path / "types.json").write_text(output)
    found = read_snapshot(tmp_path / "types.json").entries
    assert {key: each.call for key, each in found.items()} == {
        ("native", "", "shop.Batch"): None,
        ("native", "space", "shop.Late"): "shop.setup()",
    }
    fields = found["native", "", "shop.Batch"].cls.fields
    assert fields == (Field("tokens", True), Field("mask", False))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x = 1\nraise KeyError('GPU')", ["importing shop failed", "KeyError: 'GPU'", "shop.py:2"]),
        ("import sys; sys.exit(0)", ["importing shop failed", "SystemExit"]),
        ("import os; os.write(2, b'no driver'); os._exit(3)", ["exit code 3", "| no driver"]),
        ("input()", ["EOFError"]),
        ("import time; time.sleep(60)", ["did not finish in", "--timeout"]),
    ],
)
def test_a_failed_import_is_explained(snapshot, source, words):
    timeout = "0.5" if "sleep" in source else "30"
    status, output, error = snapshot(f"#- shop.py\n{source}\n", "shop", "--timeout", timeout)
    assert (status, output) == (2, "")
    assert [word for word in words if word not in error] == []
    assert "Traceback" not in error


@needs_git
def test_an_environment_that_holds_the_first_release(snapshot, tmp_path):
    command = ["git", "archive", "--format=zip", "1ab5559:core"]
    packed = subprocess.run(command, cwd=GOLDEN.parents[2], capture_output=True, check=True).stdout
    zipfile.ZipFile(io.BytesIO(packed)).extractall(tmp_path)
    is_old = f"assert pytree.__file__.startswith({str(tmp_path)!r})\n"
    status, output, error = snapshot(f"{SHOP}{is_old}pytree.register_generic(Late)\n", "shop")
    assert status == 0, error
    listed = {each["name"]: each["layout"] for each in json.loads(output)["types"]}
    assert listed == {"shop.Batch": "custom", "shop.Late": "attributes"}
