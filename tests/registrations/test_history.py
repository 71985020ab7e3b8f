"""The same files give the same answer whatever came before, and an edit redoes only its share."""

import gc
import random
import shutil
from pathlib import Path

import pytest

import treespec_lsp
from tests.registrations.patterns import NATIVE_NAMES, PROJECT, TORCH_CALLS, TORCH_NAMES
from tests.registrations.workspace import TORCH, TRANSFORMERS, make_config
from treespec_lsp.pysource.interpreter.process import Process
from treespec_lsp.registrations import KnownTypes

CASE = Path(__file__).parents[1] / "data/cases/lookup-order"
ABSENT = ["shop.Rwo", "shop.guarded.Nameless", "shop.middle.Aloof", "acme.Thing", "shop.Broken"]
LIBRARY = ["transformers.modeling_outputs.BaseModelOutput", "transformers.cache_utils.DynamicCache"]
QUESTIONS = [
    *((name, "torch", "") for name in (*TORCH_NAMES, *TORCH_CALLS, *ABSENT, *LIBRARY)),
    *((name, "torch", "") for name in ("shop.Batch", "shop.Other", LIBRARY[0][:-1])),
    *((name, "native", namespace) for name, (namespace, _) in NATIVE_NAMES.items()),
]


@pytest.fixture
def config(tmp_path):
    for name in ("api.py", "impl.py"):
        shutil.copy(CASE / name, tmp_path)
    return make_config(tmp_path, PROJECT + TRANSFORMERS + "#- .gitignore\nruns/\n#- plain.py\n")


@pytest.fixture
def loaded(monkeypatch):
    """The modules that the interpreter runs."""
    names, load = [], Process.load
    monkeypatch.setattr(Process, "load", lambda *args: names.append(args[1]) or load(*args))
    return names


def answers(types, questions=QUESTIONS):
    return {question: types.lookup(*question) for question in questions}


@pytest.mark.parametrize("order", [("Batch", "Other"), ("Other", "Batch")])
def test_the_order_of_two_files(order):
    assert treespec_lsp.check([CASE / f"{it}.treespec" for it in order]).diagnostics == []


def test_any_order_of_lookups_cold_or_warm(config):
    alone = {question: KnownTypes(config).lookup(*question) for question in QUESTIONS}
    assert {it.status for it in alone.values()} == {"registered", "conditional", "unregistered"}
    for seed in range(6):
        chance, types = random.Random(seed), KnownTypes(config)
        order = chance.sample(QUESTIONS, len(QUESTIONS))
        answers(types, order[: chance.randrange(5)])
        chance.choice([types.warm, lambda: None])()
        assert answers(types, order) == alone, seed


@pytest.mark.parametrize("seed", range(3))
def test_after_any_edits_the_answers_are_those_of_a_fresh_start(config, seed):
    chance, types, seen = random.Random(seed), KnownTypes(config), set()
    paths = [it for it in sorted(config.root.rglob("*.py")) if it.name != "broken.py"]
    texts, questions = {path: path.read_text() for path in paths}, chance.sample(QUESTIONS, 25)
    for path in chance.choices(chance.sample(paths, 8), k=10):
        text = chance.choice([None, "", "\n" + texts[path], texts[chance.choice(paths)]])
        path.unlink(missing_ok=True) if text is None else path.write_text(text)
        types = types.updated(path)
        assert answers(types, questions) == answers(KnownTypes(config), questions), path
        seen.add(tuple(answers(types, questions).values()))
    assert len(seen) > 1


def test_a_keystroke_in_an_unrelated_file_runs_no_module_again(config, loaded):
    types = KnownTypes(config)
    types.warm()
    before = answers(types)
    loaded.clear()
    types = types.updated(config.root / "plain.py", "x = 1\n")
    types.warm()
    assert (answers(types), loaded) == (before, [])


def test_an_edit_runs_only_the_modules_that_read_the_file(config, loaded):
    types, path = KnownTypes(config), config.root / "src/shop/models.py"
    types.warm()
    loaded.clear()
    types.updated(path, path.read_text() + "class Third: ...\n").warm()
    assert set(loaded) == {"shop.loops", "shop.models"}


@pytest.mark.parametrize("name", ["runs/checkpoint-1/model.py", "outputs/model.safetensors"])
def test_a_new_folder_that_is_ignored_or_has_no_python_changes_nothing(config, name):
    types, path = KnownTypes(config), config.root / name
    types.warm()
    path.parent.mkdir(parents=True)
    path.write_text(TORCH)
    assert types.updated(path.parent) is types.updated(path) is types


def test_an_ignored_file_counts_once_it_is_imported(config):
    user = f"{TORCH}from runs.names import NAME\n"
    user += "pytree.register_pytree_node(int, *F, serialized_type_name=NAME)\n"
    types = KnownTypes(config, overlays={config.root / "plain.py": user})
    assert "made.Name" not in types.names("torch")
    (config.root / "runs").mkdir()
    (config.root / "runs/names.py").write_text("NAME = 'made.Name'\n")
    assert "made.Name" in types.updated(config.root / "runs").names("torch")


def test_memory_stays_flat_while_ever_new_names_are_looked_up(tmp_path, monkeypatch):
    monkeypatch.setattr("treespec_lsp.registrations.known_types._MOST_ANSWERS", 20)
    monkeypatch.setattr("treespec_lsp.pysource.codebase._MOST_RESULTS", 20)
    monkeypatch.setattr("treespec_lsp.pysource.codebase._MOST_SCANS", 20)
    types = KnownTypes(make_config(tmp_path, "#- shop.py\nclass Batch: ...\n"))

    def objects_after(numbers):
        for number in numbers:
            assert types.lookup(f"shop.Batch{number}", "torch").status == "unregistered"
        gc.collect()
        return len(gc.get_objects())

    before = objects_after(range(100))
    assert objects_after(range(100, 300)) - before < 200
