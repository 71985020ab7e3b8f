"""`check --entry` against real loading: a script is flagged if and only if it fails."""

import json
import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest

import treespec_lsp
from tests.registrations.workspace import write_files
from treespec_lsp.cli import main
from treespec_lsp.config import Config
from treespec_lsp.registrations.snapshots.capture import capture

PROJECT = """
#- shop/__init__.py
#- shop/inputs.py
import dataclasses, torch
@dataclasses.dataclass
class Batch:
    x: torch.Tensor
torch.export.register_dataclass(Batch, serialized_type_name="shop.Batch")
#- shop/outputs.py
import dataclasses, torch
@dataclasses.dataclass
class Result:
    y: torch.Tensor
torch.export.register_dataclass(Result, serialized_type_name="shop.Result")
#- shop/late.py
import dataclasses, torch
@dataclasses.dataclass
class Late:
    y: torch.Tensor
def setup():
    torch.export.register_dataclass(Late, serialized_type_name="shop.Late")
#- shop/api.py
from . import outputs
#- shop/helpers.py
def prepare():
    import shop.outputs
class Service:
    def start(self):
        import shop.outputs
    def idle(self): ...
#- shop/by_name.py
import importlib
importlib.import_module(".outputs", __package__)
#- shop/every/__init__.py
__all__ = ["part"]
#- shop/every/part.py
import shop.outputs
#- shop/lazy/__init__.py
import importlib
def __getattr__(name):
    return importlib.import_module(f"{__name__}.{name}")
#- shop/lazy/part.py
import shop.outputs
#- shop/model.py
import torch
MODEL = torch.export.load("output.pt2")
#- shop/routes.py
from . import model
#- shop/tool.py
import torch
def load():
    return torch.export.load("output.pt2")
if __name__ == "__main__":
    load()
#- shop/ops.py
import torch
@torch.library.custom_op("shop::boost", mutates_args=())
def boost(x: torch.Tensor) -> torch.Tensor:
    return x + 1
boost.register_fake(torch.empty_like)
#- shop/library.py
import torch
LIBRARY = torch.library.Library("depot", "DEF")
LIBRARY.define("damp.half(Tensor x) -> Tensor")
LIBRARY.impl("damp.half", lambda x: x.clone(), "CompositeExplicitAutograd")
#- make.py
import sys, types, torch
from transformers.modeling_outputs import BaseModelOutput
from shop import inputs, late, library, ops, outputs
late.setup()
def save(name, forward, sample=torch.ones(2), keeps_sample=True):
    model = type("Model", (torch.nn.Module,), {"forward": lambda self, x: forward(x)})()
    program = torch.export.export(model, (sample,))
    if not keeps_sample:
        program.example_inputs = None
    torch.export.save(program, f"{name}.pt2")
batch = inputs.Batch(torch.ones(2))
save("plain", lambda x: x + 1)
save("input", lambda batch: batch.x + 1, batch)
save("no_sample", lambda batch: batch.x + 1, batch, keeps_sample=False)
save("output", lambda x: outputs.Result(x + 1))
save("late", lambda x: late.Late(x + 1))
save("hf", lambda x: BaseModelOutput(last_hidden_state=x + 1))
save("op", ops.boost)
save("library", torch.ops.depot.damp.half)
save("nested_op", lambda x: torch.cond(x.sum() > 0, lambda x: ops.boost(x), lambda x: x + 1, (x,)))
for module in ("shop.old_place", "__main__"):
    inputs.Batch.__module__ = module
    sys.modules.setdefault(module, types.ModuleType(module)).Batch = inputs.Batch
    save(f"from_{module.strip('_')}", lambda batch: batch.x + 1, batch)
inputs.Batch.__module__ = "shop.old_place"
save("large", lambda batch: batch.x + 1, inputs.Batch(torch.ones(8_000_000)))
"""

# Runs each script in a process that has only torch, and prints whether it succeeds.
_RUN_EACH = """
import os, runpy, sys
import torch
torch.export.load("plain.pt2")  # The first load is slow, so the children share it.
for script in sys.argv[1:]:
    if not (child := os.fork()):
        runpy.run_path(script, run_name="__main__")
        os._exit(0)
    print(os.waitpid(child, 0)[1] == 0, flush=True)
"""

CASES = [
    ("input", ""),
    ("no_sample", ""),
    ("no_sample", "from shop.inputs import Batch"),
    ("output", "import shop"),
    ("output", "import shop.outputs"),
    ("output", "from shop import api"),
    ("output", "import typing\nif typing.TYPE_CHECKING:\n    import shop.outputs"),
    ("output", "import importlib\nimportlib.import_module('shop.outputs')"),
    ("output", "from shop.helpers import prepare"),
    ("output", "from shop import helpers\ndef main(): helpers.prepare()\nmain()"),
    ("output", "from shop.helpers import Service\nService().idle()"),
    ("output", "from shop.helpers import Service\nService().start()"),
    ("output", "if __name__ == '__main__':\n    import shop.outputs"),
    ("output", "import shop.by_name"),
    ("output", "__import__('shop', fromlist=['outputs'])"),
    ("output", "from shop.every import *"),
    ("output", "from shop import lazy\nlazy.part"),
    ("output", "torch.export.load('output.pt2')\nimport shop.outputs"),
    ("output", "def main(): torch.export.load('output.pt2')\nmain()\nimport shop.outputs"),
    ("output", "import shop.routes\nimport shop.outputs"),
    ("output", "from shop import model, outputs"),
    ("output", "from shop import outputs, model"),
    ("output", "import shop.tool\nimport shop.outputs\nshop.tool.load()"),
    ("late", "from shop.late import setup\ntorch.export.load('late.pt2')\nsetup()"),
    ("op", "torch.export.load('op.pt2')\nimport shop.ops"),
    ("late", "import shop.late"),
    ("late", "from shop.late import setup\nsetup()"),
    ("late", "import shop.late\ndef main(): shop.late.setup()\nif __name__ == '__main__': main()"),
    ("hf", "import transformers"),
    ("hf", "import transformers.modeling_outputs"),
    ("hf", "from transformers import BertModel"),
    ("op", ""),
    ("op", "import shop.ops"),
    ("library", "import shop.ops"),
    ("library", "import shop.library"),
    ("nested_op", ""),
    ("from_shop.old_place", "import shop.inputs"),
    ("from_main", "import shop.inputs"),
    ("from_main", "from shop.inputs import Batch"),
]


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    root = tmp_path_factory.mktemp("loading")
    write_files(root, PROJECT)
    done = subprocess.run([sys.executable, "make.py"], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (root / "make.py").unlink()
    return Config(root=root, python=sys.executable)


def found(config, model, **settings):
    return treespec_lsp.check(config.root / f"{model}.pt2", replace(config, **settings)).diagnostics


def test_flagged_if_and_only_if_loading_fails(config):
    scripts = [f"serve{number}.py" for number in range(len(CASES))]
    for script, (model, code) in zip(scripts, CASES, strict=True):
        (config.root / script).write_text(
            f"import torch\n{code}\ntorch.export.load('{model}.pt2')\n"
        )
    command = [sys.executable, "-c", _RUN_EACH, *scripts]
    done = subprocess.run(command, cwd=config.root, capture_output=True, text=True)
    real = dict(zip(CASES, (line == "True" for line in done.stdout.split()), strict=True))
    ours = {
        case: {each.severity for each in found(config, case[0], entry=script)}
        for script, case in zip(scripts, CASES, strict=True)
    }
    for script in scripts:
        (config.root / script).unlink()
    assert ours == {case: set() if loads else {"error"} for case, loads in real.items()}
    assert sum(real.values()) == 21


@pytest.mark.parametrize(
    ("model", "rule", "advice"),
    [
        ("output", "missing-import", "add `import shop.outputs` to shop/helpers.py"),
        ("late", "missing-import", "add `import shop.late` and `shop.late.setup()` to"),
        ("hf", "missing-import", "add `import transformers.modeling_outputs` to"),
        ("library", "missing-import", "add `import shop.library` to"),
        ("from_shop.old_place", "unimportable-name", "`from shop.inputs import Batch` in the"),
    ],
)
def test_the_help_gives_the_line_to_add(config, model, rule, advice):
    entry = "shop.helpers" if rule == "missing-import" else None
    (diagnostic,) = found(config, model, entry=entry)
    assert diagnostic.rule == rule and advice in diagnostic.help


def test_an_import_after_the_load_names_that_load(config):
    (script := config.root / "too_late.py").write_text("from shop import routes, outputs\n")
    (diagnostic,) = found(config, "output", entry=script.name)
    script.unlink()
    assert diagnostic.message == "too_late.py loads this file before it registers 'shop.Result'"
    assert diagnostic.help == (
        "add `import shop.outputs` to shop/model.py, before the file is loaded at shop/model.py:2"
    )


def test_operators_without_source_and_in_snapshots(config, tmp_path):
    (unseen,) = found(config, "op", source_roots=[])
    assert (unseen.rule, unseen.severity) == ("unknown-operator", "warning")
    assert found(config, "op", source_roots=[], known_types=["shop::*"]) == []
    document, path = capture(config, ["shop.ops"], timeout=300), tmp_path / "snapshot.json"
    assert document["operators"] == [{"name": "shop::boost", "import": "shop.ops"}]
    path.write_text(json.dumps(document))
    assert found(config, "op", source_roots=[], snapshot=path) == []
    assert [it.rule for it in found(config, "library", snapshot=path)] == ["missing-import"]
    del document["operators"]
    path.write_text(json.dumps(document))
    assert found(config, "library", snapshot=path) == []


def test_types_and_signature_show_all_that_loading_needs(config, monkeypatch, capsys):
    monkeypatch.chdir(config.root)
    assert main(["types", "op.pt2", "input.pt2", "late.pt2", "--output-format", "json"]) == 0
    shown = json.loads(capsys.readouterr().out)
    assert shown["imports"] == ["shop.inputs", "shop.late", "shop.ops"]
    assert [each["location"] for each in shown["operators"]] == ["shop/ops.py:2"]
    assert shown["sample_inputs"] == [{"module": "shop.inputs", "name": "Batch", "missing": False}]
    for model, start in (
        ("op", "import shop.ops\n"),
        ("late", "import shop.late\nshop.late.setup()"),
    ):
        assert main(["signature", f"{model}.pt2"]) == 0
        assert capsys.readouterr().out.startswith(start)


def test_the_tensors_of_the_sample_inputs_are_not_read(config, monkeypatch):
    assert (config.root / "large.pt2").stat().st_size > 30_000_000
    sizes, read = [], zipfile.ZipExtFile.read
    monkeypatch.setattr(
        zipfile.ZipExtFile, "read", lambda *args: (sizes.append(len(data := read(*args))), data)[1]
    )
    assert [each.rule for each in found(config, "large")] == ["unimportable-name"]
    assert sum(sizes) < 2_000_000
