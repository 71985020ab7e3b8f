"""The rules that need to know types, through `treespec_lsp.check`."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import treespec_lsp
from tests.registrations.workspace import TRANSFORMERS, make_config, native_spec, torch_spec
from treespec_lsp.diagnostics import details_of

DATA = Path(__file__).parents[1] / "data"
VERDICTS = json.loads((DATA / "corpus/torch_verdicts.json").read_text())
# torch writes these, and cannot restore them.
UNRESTORABLE = {"defaultdict_lambda.json", "dict_tuple_keys.json"}

SHOP = """
#- shop.py
$TORCH
import treespec_core as engine
@dataclasses.dataclass
class Base:
    tokens: int
@dataclasses.dataclass
class Batch(Base):
    mask: int = 0; size: int = dataclasses.field(init=False)
@dataclasses.dataclass
class Loose:
    def __init__(self, **anything): ...
class Point(typing.NamedTuple):
    x: int
    y: int = 0
class Box: ...
class Perm(enum.Flag):
    READ = 1
    WRITE = 2
def make(): ...
pytree.register_dataclass(Batch, serialized_type_name="shop.Batch")
pytree.register_dataclass(Loose, serialized_type_name="shop.Loose")
pytree._register_namedtuple(Point, serialized_type_name="shop.Point")
pytree.register_pytree_node(Box, *F, serialized_type_name="shop.Box")
engine.register_dataclass(Batch)
engine.register_generic(Box)
engine.register_object_graph(Loose)
"""
OUTPUT = "transformers.modeling_outputs.CausalLMOutputWithCrossAttentions"


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    shutil.copy(DATA / "corpus/demo_types.py", root)
    return make_config(root, SHOP + TRANSFORMERS)


def check_text(config, text):
    path = Path(config.root, "spec.treespec")
    path.write_text(text, "utf-8")
    return treespec_lsp.check(path, config).diagnostics


def errors(diagnostics):
    return [each for each in diagnostics if each.severity == "error"]


def namedtuple(name, *fields):
    return native_spec("collections.namedtuple", {"fields": fields, "name": name}, len(fields))


def enum_key(name, member):
    key = {"__enum__": True, "fqn": name, "name": member}
    return torch_spec("builtins.dict", json.dumps([key]))


def factory(module, name):
    context = {"default_factory_module": module, "default_factory_name": name, "dict_context": []}
    return torch_spec("collections.defaultdict", context, 0)


def graph(**inner):
    return native_spec("shop.Loose", {"_t": "obj", "p": "shop:Loose", "s": {"a": inner}}, 0)


@pytest.mark.parametrize(
    ("text", "rule", "marked", "words"),
    [
        (torch_spec("shop.Bacth", "null"), "unregistered-type", "shop.Bacth", "at shop.py:22?"),
        (torch_spec(OUTPUT[:-1], "[]", 0), "unregistered-type", OUTPUT[:-1], f"mean '{OUTPUT}'"),
        (
            torch_spec("transformers.cache_utils.StaticCache", "null"),
            "unregistered-type",
            "transformers.cache_utils.StaticCache",
            "did you mean 'transformers.cache_utils:StaticCache'",
        ),
        (
            torch_spec("shop.Base", '[["tokens"], []]'),
            "unregistered-type",
            "shop.Base",
            'add `pytree.register_dataclass(Base, serialized_type_name="shop.Base")`',
        ),
        (torch_spec("shop.Batch", '[["token"], []]'), "invalid-context", "token", "'tokens'?"),
        (torch_spec("shop.Batch", '[["mask"], []]'), "invalid-context", None, "field 'tokens'"),
        (torch_spec("shop.Batch", '[["tokens"], ["tokens"]]'), "duplicate-key", "tokens", "twice"),
        (torch_spec("shop.Batch", '[["tokens"], []]', 2), "child-count-mismatch", None, "1 field"),
        (torch_spec("shop.Batch", '[["tokens"], ["size"]]'), "invalid-context", "size", "no field"),
        (torch_spec("shop.Box", None), "invalid-context", "null", "a string that holds JSON"),
        (torch_spec("shop.Box", "None"), "invalid-context", "None", "not valid JSON"),
        (torch_spec(OUTPUT, '["logit"]'), "invalid-context", "logit", "'logits'?"),
        (torch_spec(OUTPUT, '["loss"]', 2), "child-count-mismatch", None, "2 children"),
        (torch_spec(OUTPUT, "{}", 0), "invalid-context", "{}", "an array of field names"),
        (
            torch_spec("collections.namedtuple", "shop.Point", 0),
            "child-count-mismatch",
            None,
            "'y'",
        ),
        (torch_spec("collections.namedtuple", "shop.Box"), "invalid-context", None, "not a namedt"),
        (native_spec("shop.Batch", {"fields": ["x"], "meta": {}}), "invalid-context", "x", "no fi"),
        (native_spec("shop.Box", {"fields": ["a", "a"]}, 2), "duplicate-key", "a", "twice"),
        (native_spec("shop.Loose", [], 0), "invalid-context", "[]", "'_t'"),
        (namedtuple("shop:Point", "y", "x"), "invalid-context", None, "'x', 'y', not 'y', 'x'"),
        (namedtuple("shop:Point", "x"), "child-count-mismatch", None, "2 fields"),
        (namedtuple("shop:Piont", "x"), "unimportable-name", "shop:Piont", "mean 'Point'"),
        (namedtuple("shop.Other", "x"), "unregistered-type", "shop.Other", "the namedtuple"),
        (enum_key("shop:Perm", "REED"), "unimportable-name", "REED", "mean 'READ'"),
        (enum_key("shop:Perm", "READ|WRITE"), "unimportable-name", "READ|WRITE", "combination"),
        (enum_key("shop:Box", "A"), "unimportable-name", "shop:Box", "not an enum"),
        (enum_key("os:environ", "HOME"), None, None, None),
        (factory("shop", "F"), "unimportable-name", "F", "cannot be called"),
        (factory("shop", "make"), "unsafe-import", "make", "every missing key"),
        (factory("os", "abort"), "unsafe-import", "abort", "add 'os.abort' to"),
        (graph(_t="seq", p="subprocess:Popen", v=[]), "unsafe-import", "subprocess:Popen", "data"),
        (
            graph(_t="map", p="collections:defaultdict", v={}, f={"_t": "type", "p": "os:abort"}),
            "unsafe-import",
            "os:abort",
            "every missing key",
        ),
        (graph(_t="type", p="shop:Gone"), "unimportable-name", "shop:Gone", "has no 'Gone'"),
        (graph(_t="enum", p="shop:Perm", n="READ|WRITE"), None, None, None),
        (graph(_t="seq", p="shop:Point", v=[1, 2]), None, None, None),
        (factory("collections", "Counter"), None, None, None),
        (factory("shop", "Box"), None, None, None),
        (namedtuple("shop:Point", "x", "y"), None, None, None),
        (torch_spec("collections.namedtuple", "shop.Point", 1), None, None, None),
        (torch_spec("shop.Batch", '[["mask"], ["tokens"]]'), None, None, None),
        (torch_spec("shop.Loose", '[["anything"], []]'), None, None, None),
        (torch_spec(OUTPUT, '["loss", "past_key_values"]', 2), None, None, None),
        (native_spec("shop.Batch", {"fields": ["tokens"], "meta": {"size": 1}}), None, None, None),
    ],
)
def test_one_fault_gives_one_diagnostic(config, text, rule, marked, words):
    diagnostics = check_text(config, text)
    assert [each.rule for each in diagnostics] == ([rule] if rule else [])
    for each in diagnostics:
        assert words in f"{each.message}\n{each.help}"
        assert marked in (None, text[each.start.column - 1 : each.end.column - 1])


@pytest.mark.parametrize(
    "text",
    [
        torch_spec("shop.Bacth", '[["tokens"], []]'),
        torch_spec("shop.Batch", '[["token"], []]'),
        torch_spec("shop.Box", {"a": 1}),
        enum_key("shop:Perm", "REED"),
    ],
)
def test_the_first_fix_mends_the_file(config, text):
    (diagnostic,) = check_text(config, text)
    edit = details_of(diagnostic).edits[0]
    assert check_text(config, text[: edit.span.start] + edit.text + text[edit.span.end :]) == []


@pytest.mark.parametrize("name", [name for name, it in VERDICTS.items() if it["want"] != "either"])
def test_the_verdicts_of_torch(config, name):
    found = errors(check_text(config, VERDICTS[name]["text"]))
    assert bool(found) == (VERDICTS[name]["want"] == "flagged")


def test_what_torch_restores_gets_no_error(config):
    folders = [DATA / "corpus" / name for name in ("bare", "pt2", "hf_dynamo", "litdata", "other")]
    found = errors(treespec_lsp.check(folders, config).diagnostics)
    assert {Path(each.path).name for each in found} == UNRESTORABLE


def test_without_its_module_each_demo_type_is_flagged(tmp_path):
    report = treespec_lsp.check(DATA / "corpus/bare", make_config(tmp_path, TRANSFORMERS))
    found = [each for each in report.diagnostics if each.rule == "unregistered-type"]
    names = {f"demo.{name}" for name in ("Batch", "Box", "Point", "Scaled", "Span", "Tagged")}
    assert {details_of(each).type_name for each in found} == {*names, "demo_types.Prediction"}


def test_an_absent_package_is_one_fault_and_can_be_declared(tmp_path):
    path = DATA / "corpus/bare/hf_static_cache.json"
    (diagnostic,) = treespec_lsp.check(path, make_config(tmp_path)).diagnostics
    assert "no package 'transformers' is installed" in diagnostic.help
    assert "set 'python'" in diagnostic.help and "'known-types'" in diagnostic.help
    declared = make_config(tmp_path, known_types=["transformers.*"])
    assert treespec_lsp.check(path, declared).diagnostics == []


def test_two_classes_with_one_name(tmp_path):
    config = make_config(tmp_path, SHOP + SHOP.replace("shop.py", "copy_of_shop.py"))
    (diagnostic,) = check_text(config, torch_spec("shop.Batch", '[["unknown"], []]'))
    assert (diagnostic.rule, diagnostic.severity) == ("duplicate-registration", "warning")
    assert "Batch at shop.py:22, Batch at copy_of_shop.py:22" in diagnostic.message


@pytest.mark.parametrize(
    ("fields", "rules"),
    [
        ("x y", []),
        ("first second", []),
        ("y x", ["container-mismatch"]),
        ("x y z", ["child-count-mismatch"]),
    ],
)
def test_a_namedtuple_against_the_fields_that_a_pt2_saved(tmp_path, fields, rules):
    source = (DATA / "corpus/demo_types.py").read_text()
    changed = f"Point = collections.namedtuple('Point', {fields!r})\npytree._register_namedtuple(P"
    source = source.replace("pytree._register_namedtuple(P", changed)
    config = make_config(tmp_path, f"#- demo_types.py\n{source}")
    found = treespec_lsp.check(DATA / "corpus/pt2/namedtuple.pt2", config).diagnostics
    assert sorted({each.rule for each in found}) == rules
    if fields == "y x":
        assert "the value of 'x' silently lands in 'y'" in found[0].message


@pytest.mark.parametrize(
    ("case", "files", "rules", "phrases"),
    [
        ("01-unregistered-output.out", TRANSFORMERS, [], []),
        (
            "01-unregistered-output.out",
            "",
            ["unregistered-type"],
            ["first `import transformers.modeling_outputs`", "plain tuple or dict"],
        ),
        (
            "02-cache-layout-drift.old",
            TRANSFORMERS,
            ["conditional-registration", "invalid-context"],
            ["register_dynamic_cache_export_support()", "older transformers", "export the model"],
        ),
        ("02-cache-layout-drift.new", TRANSFORMERS, ["conditional-registration"], []),
        ("03-namedtuple-fields.saved", "", ["unregistered-type"], ["no field names", "snapshot"]),
        ("05-enum-keys.tagged", "", ["unimportable-name"] * 2, ["'__main__'", "loader imports"]),
        ("05-enum-keys.by-value", "", [], []),
    ],
)
def test_reported_cases(tmp_path, case, files, rules, phrases):
    report = treespec_lsp.check(DATA / f"cases/{case}.json", make_config(tmp_path, files))
    assert [each.rule for each in report.diagnostics] == rules
    said = "\n".join(f"{each.message}\n{each.help}" for each in report.diagnostics)
    assert [phrase for phrase in phrases if phrase not in said] == []


BATCH = torch_spec("shop.Batch", '[["tokens"], []]')


@pytest.mark.parametrize(
    "line",
    [
        "type Tokens = list[int]",
        "type Pair[T: (int, str)] = tuple[T, T]",
        "class Box[T, U: list[int]](typing.Protocol):\n    def get[V](self): ...",
        "def first[\n    É,\n](items): ...",
    ],
)
def test_the_type_syntax_of_python_3_12_is_read(tmp_path, line):
    config = make_config(tmp_path, f"{SHOP}{line}\n")
    assert check_text(config, BATCH) == []
    assert errors(check_text(config, BATCH.replace("tokens", "token")))


def test_a_file_that_cannot_be_parsed_or_opened_gives_a_warning(tmp_path, monkeypatch):
    config = make_config(tmp_path, f"{SHOP}print $x\n")
    (unparsed,) = check_text(config, BATCH)
    read_bytes = Path.read_bytes

    def refuse_python(path):
        if path.suffix == ".py":
            raise PermissionError(13, "Permission denied")
        return read_bytes(path)

    monkeypatch.setattr(Path, "read_bytes", refuse_python)
    (unopened,) = check_text(config, BATCH)
    assert {(it.rule, it.severity) for it in (unparsed, unopened)} == {
        ("unverified-type", "warning")
    }
    assert "shop.py mentions it, but does not parse (line 29: invalid syntax)" in unparsed.message
    assert "shop.py cannot be opened (Permission denied)" in unopened.message


def test_without_an_environment_a_known_library_gets_one_warning(tmp_path, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(sys, "path", [it for it in sys.path if "site-packages" not in it])
    config = treespec_lsp.Config(root=tmp_path)
    (cache,) = treespec_lsp.check(DATA / "corpus/bare/hf_static_cache.json", config).diagnostics
    (output,) = check_text(config, torch_spec(OUTPUT, '["loss"]'))
    (keyed,) = check_text(config, torch_spec("KeyedTensor", "null"))
    assert {(it.rule, it.severity) for it in (cache, output, keyed)} == {
        ("unverified-type", "warning")
    }
    assert output.help.startswith("`import transformers.modeling_outputs` before loading")
    assert "set 'python'" in output.help
    assert errors(check_text(config, torch_spec("acme.Thing", "null")))


def test_a_bad_entry_names_its_cause(tmp_path):
    for entry, cause in (
        ("absent.py", "no file and no module"),
        ("broken", "fails to parse at line 1"),
    ):
        with pytest.raises(treespec_lsp.SettingsError, match=f"'entry' setting names .*{cause}"):
            check_text(make_config(tmp_path, "#- broken.py\ndef (\n", entry=entry), BATCH)


@pytest.mark.parametrize(
    ("code", "rules"),
    [
        ("import web\napp = web.App()\n@app.on('start')\ndef start():\n    import shop", []),
        (
            "import web\nclass H(web.Base):\n    def load(self):\n        import shop\nH()",
            [],
        ),
        ("def unused():\n    import shop", ["missing-import"]),
        ("import acme", []),
        ("import acme_lazy", ["missing-import"]),
        ("import script", ["missing-import"]),
        ("def main(batch: 'shop.Batch'): ...\nmain(1)", ["missing-import"]),
    ],
)
def test_what_an_entry_reaches(tmp_path, code, rules):
    others = (
        "#- script.py\nif __name__ == '__main__':\n    import shop\n"
        "#- acme/__init__.py\nfrom .inner import *\n#- acme/inner.py\ntry:\n    import shop\n"
        "except ImportError: ...\n#- acme_lazy.py\ndef load():\n    import shop\n"
    )
    config = make_config(tmp_path, f"{SHOP}{others}#- serve.py\n{code}\n", entry="serve.py")
    assert [each.rule for each in check_text(config, BATCH)] == rules
