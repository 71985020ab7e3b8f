"""Loaders that register types by themselves, and operators that are defined inside torch."""

import shutil
from pathlib import Path

import pytest

from tests.building import ROOT
from tests.registrations.workspace import TRANSFORMERS, known_types, make_config, torch_spec
from treespec_lsp import check
from treespec_lsp.cli import main
from treespec_lsp.registrations import Loader

EXPORT = ROOT / "tests/data/corpus/hf_dynamo"
FROM_PRETRAINED = "from transformers.exporters import ExportedModel\n"
OPERATOR = "quantized_decomposed::quantize_per_tensor"
MODULE = "torch.ao.quantization.fx._decomposed"
TORCH_FILES = """
#- $SITE/torch/__init__.py
#- $SITE/torch/ao/quantization/fx/_decomposed.py
from torch.library import Library
lib = Library("quantized_decomposed", "DEF")
lib.define("quantize_per_tensor(Tensor input) -> Tensor")
"""


def findings(root, script=None):
    shutil.copytree(EXPORT, root / "export", dirs_exist_ok=True, copy_function=shutil.copyfile)
    entry = "serve.py" if script else None
    config = make_config(root, f"{TRANSFORMERS}#- serve.py\n{script or ''}\n", entry=entry)
    found = check(root / "export", config=config).diagnostics
    return [(each.rule, each.path.rpartition(".")[2]) for each in found if "Cache" in each.message]


@pytest.mark.parametrize(
    "script",
    [
        None,
        f"{FROM_PRETRAINED}ExportedModel.from_pretrained('export')",
        "import transformers.exporters as e\ndef main(path):\n"
        "    return e.ExportedModel.from_pretrained(path)\nmain(input())",
    ],
)
def test_an_export_is_loaded_with_its_types(tmp_path, script):
    assert findings(tmp_path, script) == []


def test_another_loader_lacks_them_once_for_each_file(tmp_path):
    found = findings(tmp_path, f"{FROM_PRETRAINED}import torch\ntorch.export.load(input())")
    assert found == [("missing-import", "json"), ("missing-import", "pt2")]


def test_signature_reads_no_file_of_the_workspace(tmp_path, monkeypatch, capsys):
    make_config(tmp_path, f"{TRANSFORMERS}#- serve.py\nimport transformers\n")
    read, read_bytes = [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read.append(path.name) or read_bytes(path))
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(EXPORT / "model.pt2", "model.pt2")
    assert main(["signature", "model.pt2", "--python", "env"]) == 0
    assert "import transformers.modeling_outputs" in capsys.readouterr().out
    assert ("cache_utils.py" in read, "serve.py" in read) == (True, False)


def test_a_model_away_from_its_export_gets_one_warning(tmp_path):
    shutil.copyfile(EXPORT / "model.pt2", tmp_path / "model.pt2")
    found = check(tmp_path / "model.pt2", config=make_config(tmp_path, TRANSFORMERS)).diagnostics
    assert [each.rule for each in found].count("conditional-registration") == 1


@pytest.mark.parametrize("installed", [TORCH_FILES, ""], ids=["installed", "absent"])
def test_an_operator_inside_torch_names_its_import(tmp_path, installed):
    info = known_types(tmp_path, installed).lookup(OPERATOR, "operator")
    assert (info.status, info.registration.module) == ("registered", MODULE)


def test_an_operator_that_the_installed_torch_lacks(tmp_path):
    info = known_types(tmp_path, TORCH_FILES).lookup("quantized_decomposed::other", "operator")
    assert info.status == "unregistered"


@pytest.mark.parametrize("installed", [TORCH_FILES, ""], ids=["installed", "absent"])
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("import torch", False),
        (f"import {MODULE}", True),
        ("from torch.ao.quantization.fx import _decomposed", True),
        ("from torch.ao.quantization import quantize_fx", None),
        ("import torchao", None),
    ],
)
def test_whether_an_entry_defines_it(tmp_path, installed, script, expected):
    types = known_types(tmp_path, f"{installed}#- $SITE/torchao.py\n#- serve.py\n{script}\n")
    assert types.reaches(Loader("serve.py"), types.lookup(OPERATOR, "operator")) is expected


def test_what_transformers_returns_to_a_script_is_not_worked_out(tmp_path, monkeypatch):
    script = """
#- $SITE/transformers/auto.py
def from_pretrained(name): ...
#- serve.py
from transformers.auto import from_pretrained
from transformers.exporters.exporter_dynamo import register_pytree_node
from_pretrained("model")
for output in from_pretrained("model"):
    register_pytree_node(type(output.cache))
"""
    types = known_types(tmp_path, TRANSFORMERS + script)
    read, read_bytes = [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read.append(path.name) or read_bytes(path))
    info = types.lookup("transformers.cache_utils:DynamicCache", "torch")
    assert types.reaches(Loader("serve.py"), info) is None
    assert ("serve.py" in read, "auto.py" in read) == (True, False)


def test_what_another_library_returns_may_be_a_name(tmp_path):
    script = "#- $SITE/acme.py\ndef prefix(): return 'v1.'\n#- a.py\n$TORCH\nimport acme\n"
    script += (
        "P = acme.prefix()\npytree.register_pytree_node(int, *F, serialized_type_name=P + 'A')"
    )
    assert known_types(tmp_path, script).lookup("v1.A", "torch").status == "registered"


@pytest.mark.parametrize(
    ("last_line", "advice"),
    [
        ("", "add `import tag` to g/serve.py"),
        ("if __name__ == '__main__': torch.export.save(0, 'm.pt2')", "add `import tag`"),
        ("torch.export.save(0, 'm.pt2')", "importing g.tag would export or save again, so move"),
    ],
)
def test_the_help_for_a_missing_import_is_safe_to_follow(tmp_path, last_line, advice):
    files = f"#- g/serve.py\n#- a.json\n{torch_spec('Tag', 'null')}\n#- g/tag.py\n$TORCH\n"
    files += "import torch\nclass Tag: ...\n"
    files += f"pytree.register_pytree_node(Tag, *F, serialized_type_name='Tag')\n{last_line}\n"
    config = make_config(tmp_path, files, entry="g/serve.py")
    [found] = check(tmp_path / "a.json", config=config).diagnostics
    assert found.help.startswith(advice)
