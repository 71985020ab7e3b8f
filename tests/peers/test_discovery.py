"""Static discovery against the registries that real imports fill."""

import json
import logging
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest

import treespec_lsp
from tests.registrations.patterns import NATIVE_NAMES, PROJECT, TORCH_CALLS, TORCH_NAMES
from tests.registrations.workspace import torch_spec, write_files
from treespec_core._internal import BUILT_IN_NAMES
from treespec_lsp.config import Config
from treespec_lsp.pysource.codebase import Reader
from treespec_lsp.pysource.interpreter.process import Process
from treespec_lsp.registrations import KnownTypes
from treespec_lsp.registrations.scan.evidence import Evidence
from treespec_lsp.registrations.scan.library_facts import NO_NAME
from treespec_lsp.registrations.scan.observer import RegistrationObserver
from treespec_lsp.registrations.snapshots.capture import capture
from treespec_lsp.registrations.snapshots.reader import read_snapshot

CORPUS = Path(__file__).parents[1] / "data/corpus"

# Prints the names that each line of code registers, each time from a process with only torch.
_AFTER_EACH = """
import json, os, sys
import torch._dynamo, torch._export.utils
import torch.utils._pytree as pytree
for code in json.loads(sys.argv[1]):
    if not (child := os.fork()):
        exec(code)
        print(json.dumps(list(pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE)), flush=True)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0, code
"""

# Imports every module of transformers that can define an output. Some need absent libraries.
_EVERY_OUTPUT = """
import importlib, pathlib, re, transformers
root = pathlib.Path(transformers.__file__).parent
for path in sorted(root.rglob("*.py")):
    if re.search(r"^class \\w+\\([^)]*Output|^@dataclass", path.read_text("utf-8"), re.MULTILINE):
        if not path.name.startswith("modular_"):
            parts = path.relative_to(root.parent).with_suffix("").parts
            try:
                importlib.import_module(".".join(parts))
            except ImportError:
                pass
"""


def names_after_each(lines, folder):
    command = [sys.executable, "-c", _AFTER_EACH, json.dumps(lines)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = (set(json.loads(line)) - {NO_NAME} for line in done.stdout.splitlines())
    return dict(zip(lines, found, strict=True))


def really_registered(config, modules):
    path = Path(config.root, "snapshot.json")
    path.write_text(json.dumps(capture(config, modules, timeout=900)))
    return read_snapshot(path).entries


def project(root, files=""):
    write_files(root, files)
    return Config(root=root, python=sys.executable)


def essence(found):
    cls = found.cls
    return found.layout, found.renamed_fields, replace(cls, place=None)


def test_every_pattern(tmp_path):
    config = project(tmp_path, PROJECT)
    modules = {*TORCH_NAMES.values(), *(it for _, it in NATIVE_NAMES.values()), "shop.elsewhere"}
    real, types = really_registered(config, sorted(modules)), KnownTypes(config)
    ours = {
        (dialect, info.registration.namespace, name): info.registration
        for dialect in ("torch", "native")
        for namespace in ("", "space", "scoped")
        for name in types.names(dialect, namespace)
        if (info := types.lookup(name, dialect, namespace)).status == "registered"
    }
    assert len(real) == len(TORCH_NAMES) + len(NATIVE_NAMES)
    assert {key: essence(it) for key, it in ours.items()} == {
        key: essence(it) for key, it in real.items()
    }


def test_the_import_or_call_that_we_name_is_enough(tmp_path):
    types = KnownTypes(project(tmp_path, PROJECT))
    conditional = [
        *TORCH_CALLS,
        "transformers.cache_utils.DynamicCache",
        "transformers.cache_utils:DynamicCache",
        "transformers.cache_utils:StaticCache",
    ]
    imports, calls = {}, {}
    for name in (*TORCH_NAMES, *conditional, "transformers.modeling_outputs.BaseModelOutput"):
        info = types.lookup(name, "torch")
        imports[name] = f"import {info.registration.module}"
        if info.registration.call and info.registration.call.startswith("python -m"):
            calls[name] = (
                f"import runpy; runpy.run_module({info.registration.module!r}, run_name='__main__')"
            )
        elif info.registration.call:
            calls[name] = f"{imports[name]}; {info.registration.call}"
    lines = sorted({"pass", "import transformers", *imports.values(), *calls.values()})
    real = names_after_each(lines, tmp_path / "src")
    assert list(calls) == conditional
    assert [name for name, line in imports.items() if name not in real[line]] == conditional
    assert [name for name, line in calls.items() if name not in real[line]] == []
    assert real["pass"] == real["import transformers"] == BUILT_IN_NAMES["torch"]


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    root = tmp_path_factory.mktemp("outputs")
    real = really_registered(project(root, f"#- everything.py\n{_EVERY_OUTPUT}"), ["everything"])
    return {name: found for (_, _, name), found in real.items() if name.startswith("transformers.")}


def test_every_output_of_transformers_is_found_with_its_fields(outputs, tmp_path):
    types = KnownTypes(project(tmp_path))
    ours = {name: types.lookup(name, "torch") for name in outputs}
    assert len(outputs) > 600
    assert [name for name, info in ours.items() if info.status != "registered"] == []
    assert [
        name for name, info in ours.items() if info.registration.module != outputs[name].cls.module
    ] == []
    known = [name for name, info in ours.items() if info.cls.fields is not None]
    assert len(known) >= 0.99 * len(outputs)
    assert [it for it in known if essence(ours[it].registration) != essence(outputs[it])] == []
    print(f"{len(ours)} outputs found, {len(known)} with their fields")


def test_no_output_of_transformers_is_invented(outputs, tmp_path):
    """Follows every class of the modules that have an output, and of those that they lead to."""
    types = KnownTypes(project(tmp_path))
    claimed = set()
    for module in sorted({found.cls.module for found in outputs.values()}):
        evidence = Evidence(types.codebase, f"{module}.Absent")
        evidence.add_neighbours()
        claimed.update(it.registration.name for it in evidence.claims if it.is_on_import)
    assert claimed == set(outputs)


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("modeling_outputs.BaseModelOutptu", "modeling_outputs.BaseModelOutput"),
        ("modeling_output.BaseModelOutput", "modeling_outputs.BaseModelOutput"),
        ("BaseModelOutput", "modeling_outputs.BaseModelOutput"),
        ("cache_utils:DynamicCahce", "cache_utils:DynamicCache"),
        ("cache_utils.DynamicCahce", "cache_utils.DynamicCache"),
        (
            "models.bert.modeling_bert.BertForPretrainingOutput",
            "models.bert.modeling_bert.BertForPreTrainingOutput",
        ),
    ],
)
def test_a_misspelt_name_is_flagged_with_the_right_one(tmp_path, wrong, right):
    info = KnownTypes(project(tmp_path)).lookup(f"transformers.{wrong}", "torch")
    assert (info.status, info.near_misses[0].name) == ("unregistered", f"transformers.{right}")


def test_the_corpus_against_real_transformers(tmp_path):
    config = Config(root=tmp_path, source_roots=[CORPUS], python=sys.executable)
    report = treespec_lsp.check([CORPUS / it for it in ("bare", "pt2", "hf_dynamo")], config)
    faulty = {Path(it.path).name for it in report.diagnostics if it.severity == "error"}
    assert faulty == {"defaultdict_lambda.json", "dict_tuple_keys.json"}


@pytest.mark.parametrize("package", ["asyncio", "email", "unittest", "optree", "_pytest", "pygls"])
def test_the_interpreter_never_fails_on_real_code(tmp_path, caplog, package):
    """Follows every statement and every function of a package, as if it were the workspace."""
    shutil.copytree(Path(find_spec(package).origin).parent, tmp_path / "copied")
    codebase = KnownTypes(project(tmp_path)).codebase
    reader = Reader(codebase)
    program = Process(reader, RegistrationObserver(reader, helpers=frozenset({b"def"})))
    with caplog.at_level(logging.INFO):
        for path in codebase.finder.workspace_files:
            program.try_entry_points(program.load_file(path))
    assert len(codebase.finder.workspace_files) > 10
    assert [record.exc_text for record in caplog.records if record.exc_info] == []


REGISTRIES = """
#- boxes.py
import collections, dataclasses
import jax, optree, torch
import torch.utils._pytree as pytree
import treespec_core
from litdata.utilities import _pytree as lit
F = (lambda box: ([1], None), lambda children, context: None)
class Ours: ...
class Theirs: ...
class Jaxed: ...
class Opted: ...
Pair = collections.namedtuple("Pair", "a b")
lit.register_pytree_node(Ours, *F, serialized_type_name="boxes.Ours")
lit._register_namedtuple(Pair, serialized_type_name="boxes.LitPair")
pytree.register_pytree_node(Theirs, *F, serialized_type_name="boxes.Torched")
jax.tree_util.register_pytree_node(Jaxed, *F)
optree.register_pytree_node(Opted, *F, namespace="space")
treespec_core.register_from("torch")
treespec_core.register_from("jax", Jaxed)
treespec_core.register_from("optree", Opted)
#- verdicts.py
import json, sys, boxes
for text in json.loads(sys.argv[1]):
    try:
        print(bool(boxes.lit.treespec_loads(text)) or True)
    except NotImplementedError:
        print(False)
"""


@pytest.fixture(scope="module")
def registries(tmp_path_factory):
    config = project(tmp_path_factory.mktemp("registries"), REGISTRIES)
    return config, really_registered(config, ["boxes"])


def test_litdata_and_adopted_registrations(registries):
    config, real = registries
    types = KnownTypes(config)
    ours = {key: types.lookup(key[2], key[0], key[1]) for key in real if "boxes" in key[2]}
    assert {key[:2] for key in ours} >= {("litdata", ""), ("native", ""), ("native", "space")}
    assert len(ours) == 6
    assert {key: (it.status, essence(it.registration)) for key, it in ours.items()} == {
        key: ("registered", essence(real[key])) for key in ours
    }


@pytest.mark.parametrize("snapshot", [None, "snapshot.json"])
def test_a_litdata_spec_is_judged_by_litdatas_registry(registries, snapshot):
    config = replace(registries[0], snapshot=snapshot)
    specs = [torch_spec(name, "null") for name in ("boxes.Ours", "boxes.Torched", "torch.Size")]
    command = [sys.executable, "verdicts.py", json.dumps(specs)]
    real = subprocess.run(command, cwd=config.root, capture_output=True, text=True).stdout.split()
    ours, path = [], config.root / "index.json"
    for spec in specs:
        path.write_text(json.dumps({"chunks": [], "config": {"data_spec": spec}}))
        ours.append(str(treespec_lsp.check(path, config).diagnostics == []))
    assert ours == real == ["True", "False", "False"]
