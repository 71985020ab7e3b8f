"""What is built in about IPython, transformers' loader and torch's operators, against those."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.pysource.test_notebook import CELLS
from tests.registrations.test_library_loaders import EXPORT
from tests.registrations.workspace import write_files
from treespec_lsp import Config, check
from treespec_lsp.registrations import KnownTypes
from treespec_lsp.registrations.scan.library_facts import OPERATORS_IN_TORCH

RUN_CELLS = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell
shell, outcomes = InteractiveShell.instance(), {}
for cell in json.loads(sys.argv[1]):
    sys.modules.pop("shop.data", None)
    is_run = shell.run_cell(cell).success
    outcomes[cell] = "shop.data" in sys.modules if is_run else "failed"
json.dump(outcomes, open("outcomes.json", "w"))
"""
IMPORTS = "import torch\nfrom transformers.exporters import ExportedModel\n"
SCRIPTS = {
    "plain.py": f"{IMPORTS}torch.export.load('export/model.pt2')\n",
    "own.py": f"{IMPORTS}ExportedModel.from_pretrained('export', trust_remote_code=True)\n",
}
# The scripts run in an order in which none can profit from the one before.
RUN_LOADERS = """
import importlib, json, runpy, sys, torch
def operators():
    return {schema.name for schema in torch._C._jit_get_all_schemas()}
torch.export.load(sys.argv[2])
at_load, loads, defined = operators(), {}, {}
for namespace, module in json.loads(sys.argv[1]).items():
    importlib.import_module(module)
    defined[namespace] = [name for name in operators() - at_load if name.startswith(namespace)]
for script in ("plain.py", "own.py"):
    try:
        loads[script] = bool(runpy.run_path(script))
    except Exception:
        loads[script] = False
json.dump({"loads": loads, "defined": defined}, open("outcomes.json", "w"))
"""


def outcomes_of(code, folder, *arguments):
    subprocess.run([sys.executable, "-c", code, *arguments], cwd=folder, check=True)
    return json.loads((folder / "outcomes.json").read_text("utf-8"))


def test_the_cells_import_what_the_quick_tests_say(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    write_files(tmp_path, "#- shop/__init__.py\n#- shop/data.py\n")
    assert outcomes_of(RUN_CELLS, tmp_path, json.dumps(list(CELLS))) == CELLS


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("loaders")
    shutil.copytree(EXPORT, root / "export", copy_function=shutil.copyfile)
    write_files(root, "".join(f"#- {name}\n{text}" for name, text in SCRIPTS.items()))
    model = EXPORT.parent / "pt2/kwargs.pt2"
    return root, outcomes_of(RUN_LOADERS, root, json.dumps(OPERATORS_IN_TORCH), str(model))


@pytest.mark.parametrize(("script", "loads"), [("plain.py", False), ("own.py", True)])
def test_an_entry_is_flagged_if_and_only_if_it_fails_to_load_an_export(project, script, loads):
    root, outcomes = project
    config = Config(root=root, python=sys.executable, entry=script)
    found = check([root / "export", root / script], config=config).diagnostics
    assert (outcomes["loads"][script], not found) == (loads, loads), found


def test_a_healthy_export_is_clean(project):
    config = Config(root=project[0], python=sys.executable)
    assert check(project[0] / "export", config=config).diagnostics == []


@pytest.mark.parametrize(("namespace", "module"), OPERATORS_IN_TORCH.items())
def test_the_operators_that_need_an_import_inside_torch(project, namespace, module):
    root, outcomes = project
    types = KnownTypes(Config(root=root, python=sys.executable))
    found = {name: types.lookup(name, "operator") for name in outcomes["defined"][namespace]}
    assert found
    modules = {name: info.registration and info.registration.module for name, info in found.items()}
    assert modules == dict.fromkeys(found, module)
