"""The facade: settings, change, threads, files as people save them, and the edits it offers."""

import ast
import logging
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.registrations.patterns import PROJECT, TORCH_NAMES
from tests.registrations.workspace import TORCH, TRANSFORMERS, known_types, make_config
from treespec_lsp.registrations import KnownTypes
from treespec_lsp.rules.framework.type_wording import advice, description
from treespec_lsp.text.edits import apply_edits

CLASS = TORCH + "@dataclasses.dataclass\nclass Batch:\n    tokens: int\n"
REGISTERED = CLASS + "pytree.register_dataclass(Batch, serialized_type_name='shop.Bätch')\n"


def test_built_in_names_need_no_file(tmp_path, monkeypatch):
    config = make_config(tmp_path, f"#- shop.py\n{REGISTERED}")
    monkeypatch.setattr(Path, "read_bytes", None)
    assert description(KnownTypes(config).lookup("torch.Size", "torch")) == "Built into torch."


def test_declared_names(tmp_path):
    declared = ["vendor.*", "exact.Name", "transformers.*"]
    types = known_types(tmp_path, TRANSFORMERS, known_types=declared)
    assert (
        description(types.lookup("vendor.Thing", "torch"))
        == "Declared by 'vendor.*' in 'known-types'."
    )
    assert [it.name for it in types.lookup("exact.Nmae", "native").near_misses] == ["exact.Name"]
    assert types.names("torch") == ["exact.Name"]
    cache = types.lookup("transformers.cache_utils.DynamicCache", "torch")
    assert (cache.status, cache.registration.layout) == ("registered", "key-value-cache")


def test_a_call_that_only_a_type_checker_sees_registers_nothing(tmp_path):
    unreached = REGISTERED.replace("\npytree.", "\nimport typing\nif typing.TYPE_CHECKING: pytree.")
    assert unreached != REGISTERED
    types = known_types(tmp_path, f"#- shop.py\n{unreached}")
    assert types.lookup("shop.Bätch", "torch").status == "unregistered"


def test_excluded_and_ignored_files_register_nothing(tmp_path):
    files = f"#- .gitignore\nbuild/\n#- build/shop.py\n{REGISTERED}#- old/shop.py\n{REGISTERED}"
    assert known_types(tmp_path, files, exclude=["old"]).names("torch") == []


@pytest.mark.parametrize(
    "data",
    [
        REGISTERED.encode("utf-8-sig"),
        REGISTERED.replace("\n", "\r\n").encode(),
        REGISTERED.replace("\n", "\r").encode(),
        REGISTERED.replace("    ", "\t").encode(),
        REGISTERED.replace("\nF =", "\n\fF =").encode(),
        REGISTERED.replace("import collections, ", "# coding: latin-1\nimport ")
        .replace("typing\n", "typing; ")
        .encode("latin-1"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, data):
    (tmp_path / "shop.py").write_bytes(data)
    origin = description(known_types(tmp_path).lookup("shop.Bätch", "torch"))
    assert origin == "Registered by `import shop` (shop.py:7)."


def test_a_file_that_python_cannot_decode_registers_nothing(tmp_path):
    (tmp_path / "shop.py").write_bytes(REGISTERED.replace("ä", "a").encode("utf-16"))
    info = known_types(tmp_path).lookup("shop.Batch", "torch")
    assert (info.status, advice(info)) == ("unregistered", "save that file as UTF-8")
    assert description(info).startswith("shop.py mentions it, but Python cannot decode that file")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("bad.py", b"treespec_core.dataclass("),
        ("bad.py", b"treespec_core.dataclass\0"),
        ("bad.py", b"treespec_core.dataclass(" + b"(" * 5000),
        ("bad.ipynb", b"{"),
        ("bad.ipynb", b'{"cells": [7]}'),
    ],
)
def test_a_broken_file_is_skipped_with_a_log_line(tmp_path, caplog, name, data):
    (tmp_path / name).write_bytes(data)
    with caplog.at_level(logging.INFO):
        assert known_types(tmp_path, f"#- shop.py\n{REGISTERED}").names("torch") == ["shop.Bätch"]
    assert f"skipping {tmp_path / name}" in caplog.text


def test_an_update_parses_only_the_file_that_changed(tmp_path, monkeypatch):
    before = known_types(tmp_path, f"{PROJECT}#- shop.py\n{CLASS}")
    before.warm()
    parsed, parse = [], ast.parse
    monkeypatch.setattr(ast, "parse", lambda text: parsed.append(text) or parse(text))
    after = before.updated(tmp_path / "shop.py", REGISTERED)
    assert "shop.Bätch" in after.names("torch")
    assert "shop.Bätch" not in before.names("torch")
    assert parsed == [REGISTERED]


def test_updates_follow_the_editor_and_the_disk(tmp_path):
    path, types = tmp_path / "new.py", known_types(tmp_path)
    assert (types := types.updated(path, REGISTERED)).names("torch") == ["shop.Bätch"]
    # While a line is half typed, the file keeps saying what it last said.
    for half_typed in ("def (", "def (:"):
        assert (types := types.updated(path, REGISTERED + half_typed)).names("torch")
    assert (types := types.updated(path)).names("torch") == []
    path.write_text(REGISTERED, "utf-8")
    assert (types := types.updated(path)).names("torch") == ["shop.Bätch"]
    assert KnownTypes(types.config, overlays={path: CLASS}).names("torch") == []
    path.unlink()
    assert types.updated(path).names("torch") == []


def test_warming_reports_progress_while_other_threads_ask(tmp_path):
    types, steps = known_types(tmp_path, PROJECT), []
    assert not types.is_warm
    with ThreadPoolExecutor(4) as pool:
        types.warm(lambda *step: steps.append((step, pool.submit(types.names, "torch"))))
        infos = list(pool.map(lambda name: types.lookup(name, "torch"), TORCH_NAMES))
    assert [info.registration.module for info in infos] == list(TORCH_NAMES.values())
    assert all(set(names.result()) >= set(TORCH_NAMES) for _, names in steps)
    done, totals = zip(*(step for step, _ in steps), strict=True)
    assert list(done) == sorted(done) and set(totals) == {done[-1]} and types.is_warm


def apply(edit):
    text = edit.path.read_bytes().decode()
    return apply_edits(text, edit.edits(text))[0]


@pytest.mark.parametrize(
    ("source", "dialect", "namespace", "added"),
    [
        (
            CLASS,
            "torch",
            "",
            '\n\n\npytree.register_dataclass(Batch, serialized_type_name="x.Batch")',
        ),
        (CLASS.replace("\n", "\r\n"), "torch", "", "\r\n\r\n\r\npytree.register_dataclass("),
        (CLASS + "pytree.register_dataclass(Batch,)", "torch", "", "(Batch, serialized_type_name="),
        (CLASS, "native", "space", '"x.Batch", namespace="space")'),
        ("import typing\nclass Batch(typing.NamedTuple):\n  é: int  # é", "torch", "", "# é\n\n\n"),
        (
            '"""Text."""\nclass Batch:\n    def tree_flatten(self): ...\nafter = 1\n',
            "native",
            "",
            '"""\nimport treespec_core\n',
        ),
    ],
)
def test_the_edit_registers_the_name(tmp_path, source, dialect, namespace, added):
    (tmp_path / "shop.py").write_bytes(source.encode())
    types = known_types(tmp_path)
    edit = types.lookup("x.Batch", dialect, namespace).fix
    assert added in apply(edit)
    edited = types.updated(edit.path, apply(edit))
    assert edited.lookup("x.Batch", dialect, namespace).status == "registered"


def test_no_edit_invents_flatten_functions(tmp_path):
    info = known_types(tmp_path, "#- shop.py\nclass Box: ...\n").lookup("shop.Box", "torch")
    assert info.fix.path is None
    assert "register_pytree_node(Box, flatten_fn, unflatten_fn, serialized_type_name=" in advice(
        info
    )


@pytest.mark.parametrize(
    ("source", "ending"),
    [
        ("class Batch: ...", "after the class at shop.py:1, and `import torch.utils._pytree`"),
        ("import torch\nclass Batch: ...", "after the class at shop.py:2"),
        (
            CLASS + "pytree.register_constant(Batch)",
            '`register_pytree_node` with `serialized_type_name="shop.Batch"`',
        ),
    ],
)
def test_advice_can_be_followed_as_it_stands(tmp_path, source, ending):
    info = known_types(tmp_path, f"#- shop.py\n{source}\n").lookup("shop.Batch", "torch")
    assert advice(info).endswith(ending) and info.fix.path is None


MODULES = """
#- pkg/__init__.py
from .colours import *
#- pkg/colours.py
import enum
class Colour(enum.Enum):
    RED = 1
    ROUGE = RED
    _ignore_ = []
    def mix(self): ...
Size = enum.Enum("Size", [("S", 1), ("M", 2)])
class Outer:
    class Inner(dict): ...
def make(): ...
LIMIT = 3
#- pkg/lazy.py
def __getattr__(name): ...
#- pkg/wrapper.py
from .fast import *
#- pkg/fast.cpython-311-x86_64-linux-gnu.so
#- pkg/broken.py
def (
"""


@pytest.mark.parametrize(
    ("name", "kind", "members"),
    [
        ("pkg:Colour", "class", ("RED", "ROUGE")),
        ("pkg.colours:Size", "class", ("S", "M")),
        ("pkg.colours:Outer.Inner", "class", None),
        ("pkg.colours:make", "function", None),
        ("pkg.colours:LIMIT", "value", None),
        ("plistlib:PlistFormat", "class", ("FMT_XML", "FMT_BINARY")),
        ("uuid:SafeUUID", "class", ("safe", "unsafe", "unknown")),
        ("builtins:print", "function", None),
        *(
            (name, "unknown", None)
            for name in [
                *("pkg.fast:Any", "pkg.wrapper:Any", "pkg.lazy:Any", "pkg.broken:Any"),
                *("time:struct_time", "os:stat_result", "os.path:join", "signal:Signals"),
                *("torch:dtype", "declared.sub:Any"),
            ]
        ),
        *(
            (name, "missing", None)
            for name in [
                *("pkg:Color", "pkg.colours:Outer.Outer", "pkg.none:A", "none:A", "builtins:lsit"),
                *("__main__:A", "pkg:<lambda>", "pkg:make.<locals>.A", "colorsys:nothing"),
                *(":A", "pkg:", "..:A", "/etc/passwd:A", "a\0b:A", f"{'a.' * 3000}a:A"),
            ]
        ),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_resolving(tmp_path, name, kind, members):
    target = known_types(tmp_path, MODULES, known_types=["declared.*"]).resolve(*name.split(":"))
    assert (target.kind, target.members) == (kind, members)
    assert (target.missing is not None) == (kind == "missing")
