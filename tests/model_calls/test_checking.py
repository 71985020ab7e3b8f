"""Python files in `treespec check`. What torch makes of the scripts is in the peer tests."""

import json
import shutil

import pytest

from tests.building import LEAF, ROOT, dict_of, node, torch_spec
from tests.model_calls.marked import apply_fix, marked_by_check, unmarked
from tests.model_calls.shop import STORED, write_project
from treespec_lsp import check
from treespec_lsp.diagnostics import details_of

LOAD = "import torch\nimport shop.data\nmodel = torch.export.load('model.pt2').module()\n"
WRONG = "model(batch, «masks»=mask)\n"
BROKEN = json.dumps([1, node("builtins.dict", '["a", "b"]', LEAF)])


@pytest.fixture(autouse=True)
def project(tmp_path):
    shutil.copytree(ROOT / "examples/shop", tmp_path / "shop")
    shutil.copy(ROOT / "examples/good/model.pt2", tmp_path)
    (tmp_path / "treespec.toml").touch()


@pytest.fixture
def flags(write):
    """Asserts that exactly the marked ranges are flagged, and gives the diagnostics."""

    def flags(code, name="serve.py"):
        marked, found = marked_by_check(write(name, unmarked(code)))
        assert marked == code
        return found

    return flags


def notebook(*cells):
    code = [{"cell_type": "code", "source": it.splitlines(True)} for it in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": ["# A"]}, *code]})


def test_a_finding_is_a_warning_until_the_settings_ask_for_more(treespec, write):
    write("serve.py", unmarked(LOAD + WRONG))

    outcome = treespec("check", "--output-format", "concise")

    assert outcome.status == 0
    assert "serve.py:4:14: warning[call-mismatch] the model has no keyword 'masks'" in outcome.out
    assert treespec("check", "--error-on-warning").status == 1
    assert treespec("check", "--rules", "call-mismatch=error").status == 1
    assert treespec("check", "--rules", "call-mismatch=off").out == ""


@pytest.mark.parametrize(
    "name, text", [("a.py", "print(1)"), ("a.py", ""), ("a.ipynb", notebook())]
)
def test_a_named_file_counts_as_checked(treespec, write, name, text):
    write(name, text)

    assert treespec("check", name) == (0, "", "Checked 0 specs in 1 file: all fine.\n")


def test_a_walk_takes_only_files_with_the_calls_and_still_needs_a_spec(treespec, write, tmp_path):
    write("code/serve.py", LOAD)
    write("code/train.py", "import torch\nthis does not parse")

    assert check(tmp_path / "code").files == 1
    assert treespec("check", "code").status == 2


def test_a_named_file_that_does_not_parse_says_that_it_was_not_checked(write):
    (found,) = check(write("a.py", "import torch\nx = = 1\n")).diagnostics
    (other,) = check(write("a.ipynb", "[")).diagnostics

    assert (found.rule, found.severity, found.start.line) == ("unreadable-file", "warning", 2)
    assert other.message == "this is not a Jupyter notebook"


def test_standard_input_is_checked_in_place_of_the_file(treespec):
    outcome = treespec("check", "-", "--stdin-filename", "new.py", stdin=unmarked(LOAD + WRONG))

    assert "call-mismatch" in outcome.out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_ranges_do_not_depend_on_how_the_file_is_saved(write, encoding, newline):
    code = unmarked(f"{LOAD}'😀é\f'; {WRONG}").replace("\n", newline)

    (found,) = check(write("serve.py", code.encode(encoding))).diagnostics

    assert (found.start, found.end) == ((4, 21), (4, 26))


@pytest.mark.parametrize(
    "code",
    [
        "model(batch, masks=mask)  # treespec: ignore[call-mismatch]",
        "model(batch, masks=mask)  # noqa  # treespec: ignore[a, call-mismatch]",
        "model(batch, masks=mask)  # treespec: ignore",
        "model(  # treespec: ignore[call-mismatch]\n    batch,\n    masks=mask,\n)",
        "model(batch, «masks»=mask)  # treespec: ignore[load-before-import]",
        "# treespec: ignore\nmodel(batch, «masks»=mask)",
        "model('# treespec: ignore' and batch, «masks»=mask)",
    ],
)
def test_ignore_comments(flags, code):
    flags(f"{LOAD}{code}\n")


@pytest.mark.parametrize(
    "code",
    [
        "model = other\nmodel(masks=1)",
        "def replace():\n    global model\n    model = other\nmodel(masks=1)",
        "[model(masks=1) for model in others]",
        "model.register_forward_pre_hook(hook)\nmodel(masks=1)",
        "import os\nos.chdir(elsewhere)\nmodel(masks=1)",
        "torch.export.save(newer, 'model.pt2')\nmodel(masks=1)",
        "torch.export.load(path).module()(masks=1)",
        "torch.export.load('absent.pt2').module()(masks=1)",
        "torch.export.load('nul\\0.pt2').module()(masks=1)",
        "torch._inductor.package.load_package(path, 'other')(masks=1)",
        "model(*args, **options)",
        "class A:\n    def __init__(self):\n        self.m = model\n"
        "    def run(self):\n        self.m(masks=1)\nA().m = other",
        "a = b\nb = a\nmodel(a, mask=" + "+".join(["a"] * 600) + ")",
    ],
)
def test_what_is_unknown_is_not_reported(flags, code):
    assert flags(f"{LOAD}{code}\n") == []


def test_a_relative_path_that_means_two_files_is_unknown(flags, tmp_path):
    assert flags(LOAD + WRONG, "app/serve.py")
    shutil.copy(tmp_path / "model.pt2", tmp_path / "app")

    assert flags(unmarked(LOAD + WRONG), "app/serve.py") == []


def test_a_class_that_only_jax_knows_is_said_to_be_so(flags):
    code = (
        "import dataclasses, jax, torch\n@jax.tree_util.register_dataclass\n"
        "@dataclasses.dataclass\nclass A:\n    x: int\ntorch.export.export(m, («A»(1),))\n"
    )

    assert (
        flags(code)[0].message == "nothing registers A with torch; it is registered only with jax"
    )


def test_an_import_that_the_entry_makes_counts_in_other_files(flags, write):
    code = "import torch\ntorch.export.load(«'bare.json'»)\n"
    write("bare.json", torch_spec(node("shop.Batch", '[["tokens", "extras"], []]', LEAF, LEAF)))
    write("main.py", "import shop.data\nimport serve\n")
    assert flags(code)

    write("treespec.toml", "entry = 'main.py'")

    assert flags(unmarked(code)) == []


def test_a_test_may_get_its_imports_from_a_conftest(flags, write):
    code = "import torch\ntorch.export.load(«'bare.json'»)\n"
    write("bare.json", torch_spec(node("shop.Batch", '[["tokens", "extras"], []]', LEAF, LEAF)))
    assert flags(code, "tests/test_model.py")

    write("conftest.py", "import shop.data\n")

    assert flags(unmarked(code), "tests/test_model.py") == []


def test_a_registered_constant_is_not_told_to_take_a_name(flags):
    (found,) = flags(
        "import torch\nclass A: ...\ntorch.utils._pytree.register_constant(A)\n"
        "torch.export.save(torch.export.export(m, («A»(),)), 'a.pt2')\n"
    )

    assert "serialized_type_name" not in found.help and details_of(found).source_fix is None


def test_a_declared_class_is_left_alone(flags, write):
    write("treespec.toml", "known-types = ['serve.*']")

    assert flags("import torch\nclass A: ...\ntorch.export.export(m, (A(),))\n") == []


def test_a_compiled_package_compares_keywords_and_no_containers(flags, tmp_path):
    write_project(tmp_path, {"shop/data.py": ""}, [STORED / "compiled.pt2"])
    load = "import torch, shop.outputs\nrun = torch._inductor.aoti_load_package('compiled.pt2')\n"

    assert flags(f"{load}run('net', [books], «masks»=mask)\n")


def test_a_compiled_package_needs_its_imports_by_its_first_call(flags, write):
    write("bare.json", torch_spec(node("shop.Batch", '[["tokens", "extras"], []]', LEAF, LEAF)))
    load = "import torch\nrun = torch._inductor.aoti_load_package(«'bare.json'»)\n"

    assert flags(load)
    assert flags(f"{load}run(x)\nimport shop.data\n")
    assert flags(unmarked(f"{load}import shop.data\nrun(x)\n")) == []


def test_cells_of_a_notebook_share_their_names(treespec, write):
    write("a.ipynb", notebook(f"%pip install torch\n{LOAD}", "x = 1", unmarked(f"!ls\n{WRONG}")))

    (found,) = treespec("check", "--output-format", "json").json["diagnostics"]

    assert (found["member"], found["start"]) == ("cell 4", {"line": 2, "column": 14})


@pytest.mark.parametrize(
    "literal",
    [
        repr(BROKEN),
        json.dumps(BROKEN),
        f"r'''{BROKEN}'''",
        f"(\n    {BROKEN[:30]!r}  # The rest.\n    {BROKEN[30:]!r}\n)",
        repr(BROKEN).replace("children", "chil\\\ndren", 1).replace("builtins", "\\x62uiltins"),
    ],
)
def test_a_spec_in_a_string_is_checked_like_any_other(write, literal):
    path = write("repro.py", f"spec = treespec_loads({literal})\n")

    marked, (found,) = marked_by_check(path)

    (plain,) = check(write("plain.treespec", BROKEN)).diagnostics
    assert (found.rule, found.message, found.severity) == (plain.rule, plain.message, "warning")
    assert "«" in marked and found.spec.startswith("line ")


@pytest.mark.parametrize(
    "code",
    [
        f"x = {BROKEN[:-3]!r} + rest",
        f"template = {BROKEN.replace('null', '%s')!r}",
        f"x = {BROKEN!r}.replace('b', '')",
        f"x = b{BROKEN!r}",
        f"with pytest.raises(ValueError):\n    treespec_loads({BROKEN!r})",
        f"try:\n    if x:\n        treespec_loads({BROKEN!r})\nexcept ValueError:\n    pass",
        f"x = {BROKEN!r}  # treespec: ignore[child-count-mismatch]",
    ],
)
def test_strings_that_are_left_alone(flags, code):
    assert flags(code + "\n") == []


def test_a_fix_in_a_string_is_escaped_and_never_applied_unasked(flags, treespec, tmp_path):
    spec = json.dumps(json.dumps([1, node("builtins.lsit", "null", LEAF)]))
    path = tmp_path / "serve.py"
    (found,) = flags(f"x = {spec}\n".replace("builtins.lsit", "«builtins.lsit»"))

    treespec("check", "--fix", path)
    assert "lsit" in path.read_text()
    apply_fix(path, found)
    assert path.read_text() == f"x = {spec}\n".replace("lsit", "list")


def test_other_commands_read_the_specs_in_strings(treespec, write):
    write("repro.py", f"x = {torch_spec(dict_of(a=LEAF))!r}")

    assert "{'a': *}" in treespec("show", "repro.py").out


@pytest.mark.parametrize(
    "old, new",
    [
        ('"shop.Batch"', '«"store.Input"»'),
        ('"shop.Scores"', '«"shop.Scores2"»'),
        ("    tokens:", "    «words»:"),
        ("    buy: torch.Tensor\n    skip:", "    skip: torch.Tensor\n    buy:"),
    ],
)
def test_a_rename_that_breaks_a_stored_model_is_reported_where_it_is_made(
    flags, tmp_path, old, new
):
    code = (tmp_path / "shop/data.py").read_text()
    assert flags(code, "shop/data.py") == []

    code = code if "«" in new else code.replace("class Scores", "class «Scores»")

    (found,) = flags(code.replace(old, new), "shop/data.py")

    assert found.rule == "breaks-stored-file"
    assert found.message.startswith("this breaks model.pt2: ")
    assert "breaks-stored-file" not in {each.rule for each in check(tmp_path).diagnostics}


def test_fields_that_two_classes_have_blame_neither(flags, write, tmp_path):
    write("old.treespec", torch_spec(node("old.Till", '[["tokens", "extras"], []]', LEAF, LEAF)))
    twin = "\n\n@dataclass\nclass Cart:\n    tokens: int\n    extras: int\n"

    assert flags((tmp_path / "shop/data.py").read_text() + twin, "shop/data.py") == []
