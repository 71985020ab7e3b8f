"""What is kept between runs saves time and never changes an answer."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.registrations.workspace import SITE, TORCH, TRANSFORMERS, make_config, torch_spec
from treespec_lsp.files import cache
from treespec_lsp.pysource import kept_results
from treespec_lsp.pysource.interpreter.process import Process
from treespec_lsp.registrations import KnownTypes, Loader

FILES = f"""{TRANSFORMERS}
#- serve.py
import acme
from transformers import DynamicCache
#- $SITE/acme/__init__.py
from . import data
#- $SITE/acme/data.py
from .base import Record
class Batch(Record): ...
#- $SITE/acme/base.py
$TORCH
try:
    from acme_names import PREFIX
except ImportError:
    PREFIX = "acme.data."
class Record:
    def __init_subclass__(cls):
        pytree.register_pytree_node(cls, *F, serialized_type_name=PREFIX + cls.__name__)
#- $SITE/editable.pth
../../../../../checkout
#- ../checkout/linked/__init__.py
$TORCH
class A: ...
pytree.register_pytree_node(A, *F, serialized_type_name="linked.A")
"""
NAMES = (
    *("acme.data.Batch", "acme.data.Patch", "acme.next.Batch", "acme.Later", "linked.A"),
    *("transformers.modeling_outputs.BaseModelOutput", "transformers.cache_utils:DynamicCache"),
    *("transformers.cache_utils.DynamicCache", "transformers.Nothing"),
)
LONG_AGO = (1_600_000_000, 1_600_000_000)
LATER = f"{TORCH}class Later: ...\n"
LATER += "pytree.register_pytree_node(Later, *F, serialized_type_name='acme.Later')\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/treespec"


@pytest.fixture
def config(tmp_path, folder):
    config = make_config(tmp_path / "project", FILES, entry="serve.py")
    for path in tmp_path.rglob("*.py"):
        os.utime(path, LONG_AGO)
    return config


@pytest.fixture
def loaded(monkeypatch):
    """The modules that the interpreter runs."""
    names, load = set(), Process.load
    monkeypatch.setattr(Process, "load", lambda *args: names.add(args[1]) or load(*args))
    return names


def answers(config, types=None):
    types = types or KnownTypes(config)
    found = [types.lookup(name, "torch") for name in NAMES]
    reached = [types.reaches(Loader("serve.py"), info) for info in found]
    facts = [(info.cls.bases, info.cls.attributes) for info in found if info.cls]
    return found, reached, facts, types.resolve("acme.data", "Batch")


def uncached(config):
    return answers(replace(config, cache=False))


def rewrite(path, old, new, times=(1_700_000_000, 1_700_000_000)):
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    os.utime(path, times)


def test_a_second_run_reads_no_installed_module_even_after_an_edit(config, loaded):
    cold = answers(config)
    assert {"acme.base", "linked", "transformers.modeling_outputs"} <= loaded
    loaded.clear()
    rewrite(config.root / "serve.py", "import acme", "import acme\nx = 1")
    assert (answers(config), loaded) == (cold, {"serve"})
    assert cold == uncached(config)


def add(path, text):
    path.write_text(text, "utf-8")
    os.utime(path, LONG_AGO)


def upgrade(site):
    (site / "acme/data.py").rename(site / "acme/next.py")
    rewrite(site / "acme/base.py", "acme.data.", "acme.next.")


CHANGES = {
    "an upgrade": upgrade,
    "a rewrite of the same size": lambda site: rewrite(site / "acme/data.py", "Batch", "Patch"),
    "an edited editable install": lambda site: rewrite(
        site.parents[4] / "checkout/linked/__init__.py", "linked.A", "linked.B"
    ),
    "a module that was absent": lambda site: add(site / "acme_names.py", "PREFIX = 'acme.next.'"),
    "a new file in the package": lambda site: add(site / "acme/later.py", LATER),
    "a removed file": lambda site: (site / "acme/base.py").unlink(),
    "an import that was dropped": lambda site: rewrite(site / "acme/__init__.py", "from", "# from"),
    "a module of the workspace that hides one": lambda site: add(site.parents[3] / "acme.py", ""),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_after_a_change_the_answers_are_those_without_a_cache(config, change):
    before = answers(config)
    change(config.root / SITE)
    assert answers(config) == answers(config) == uncached(config) != before


def test_a_rewrite_right_after_a_run_is_seen_even_if_it_leaves_the_same_stamp(config, monkeypatch):
    path = config.root / SITE / "acme/data.py"
    path.touch()
    stamp, stamp_of = kept_results.stamp_of(path), kept_results.stamp_of
    monkeypatch.setattr(kept_results.time, "time_ns", lambda: stamp.modified_ns + 1)
    monkeypatch.setattr(
        "treespec_lsp.pysource.source.stamp_of", lambda at: stamp if at == path else stamp_of(at)
    )
    before = answers(config)
    rewrite(path, "Batch", "Patch")
    assert answers(config) == uncached(config) != before


def test_the_server_uses_it_and_still_sees_changes(config, loaded):
    cold, types = answers(config), KnownTypes(config)
    loaded.clear()
    assert (answers(config, types), loaded) == (cold, {"serve"})
    path = config.root / SITE / "acme/data.py"
    edited = types.updated(path, path.read_text("utf-8").replace("Batch", "Patch"))
    assert edited.lookup("acme.data.Patch", "torch").status == "registered"
    assert answers(config) == cold
    rewrite(path, "Batch", "Patch")
    assert answers(config, types.updated(path)) == uncached(config) != cold


def test_a_change_to_our_own_code_starts_afresh(config, loaded, monkeypatch):
    answers(config)
    loaded.clear()
    stamp_of = kept_results.stamp_of

    def with_one_longer_file(path):
        return stamp_of(path)._replace(size=1) if path.endswith("lookup.py") else stamp_of(path)

    monkeypatch.setattr(kept_results, "stamp_of", with_one_longer_file)
    monkeypatch.setattr(kept_results, "own_code", kept_results.own_code.__wrapped__)
    answers(config)
    assert "acme.base" in loaded


def test_a_server_that_outlives_an_upgrade_keeps_nothing(config, folder, monkeypatch):
    monkeypatch.setattr("treespec_lsp.pysource.codebase._LOADED_NS", 0)
    answers(config)
    assert not folder.exists()


DAMAGE = {
    "empty": lambda data, other: b"",
    "cut short": lambda data, other: data[:-9],
    "still JSON": lambda data, other: data.replace(b"acme.data.Batch", b"acme.data.Patch"),
    "that of another key": lambda data, other: other,
    "noise": lambda data, other: bytes(range(256)),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_damage_costs_only_time(config, folder, damage):
    cold, paths = answers(config), sorted(folder.iterdir())
    contents = [path.read_bytes() for path in paths]
    for path, data, other in zip(paths, contents, [*contents[1:], contents[0]], strict=True):
        path.write_bytes(damage(data, other))
    assert answers(config) == cold


@pytest.mark.parametrize("kind", ["os:system", "treespec_lsp.cli:main", "pathlib:Path", 5])
def test_an_entry_can_name_only_our_own_records(config, monkeypatch, kind):
    expected, get = answers(config), cache.DiskCache.get
    forged = {"result": [kind, "echo"]}
    monkeypatch.setattr(cache.DiskCache, "get", lambda *args: (get(*args) or {}) | forged)
    assert answers(config) == expected


def test_a_folder_that_cannot_be_written_costs_only_time(config, folder):
    folder.parent.write_text("a file in the place of the folder")
    assert answers(config) == uncached(config)


def test_it_holds_plain_data_and_keeps_to_its_size(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 100_000)
    folder.mkdir(parents=True)
    (folder / "notes.txt").write_text("not ours")
    disk = cache.DiskCache()
    for number in range(100):
        disk.put(number, ["x" * 5_000, number])
        assert sum(path.stat().st_size for path in folder.iterdir()) <= 100_000
    stored = (folder / cache.digest(99)).read_bytes().partition(b"\n")[2]
    assert json.loads(stored) == disk.get(99) == ["x" * 5_000, 99]
    assert (folder / "notes.txt").exists()


def test_runs_at_once_agree_and_no_cache_writes_nothing(config, folder):
    (config.root / "a.json").write_text(torch_spec("acme.data.Patch", "null"))

    def run(*flags):
        command = [sys.executable, "-m", "treespec_lsp", "types", "a.json", "--python", "env"]
        done = subprocess.run([*command, *flags], cwd=config.root, capture_output=True)
        return done.returncode, done.stdout, done.stderr

    expected = run("--no-cache")
    assert not folder.exists()
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(lambda _: run(), range(3))) == [expected] * 3
    assert any(folder.iterdir())
    assert run() == expected
