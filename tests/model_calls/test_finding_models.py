"""Comments that name a model, defaults, notebooks, and the counts of loads."""

import shutil

import pytest

from tests.model_calls.marked import marked_by_check, script_of, unmarked
from tests.model_calls.shop import LIBRARY, STORED, write_project
from tests.model_calls.test_checking import notebook
from treespec_lsp import check

LOAD = "import torch\nnet = torch.export.load(fetch()).module()"
WRONG = "net(torch.ones(«7»))\n"


@pytest.fixture(autouse=True)
def project(tmp_path):
    write_project(tmp_path, {})
    shutil.copy(STORED / "even.pt2", tmp_path)


@pytest.fixture
def flags(write):
    def flags(code, name="serve.py"):
        marked, found = marked_by_check(write(name, unmarked(code)))
        assert marked == code
        return found

    return flags


@pytest.fixture
def clone(treespec, write, tmp_path):
    """A project that has the stored signature of a listed model, and not the model."""
    assert treespec("signature", "even.pt2", "-o", "net.signature.json").status == 0
    (tmp_path / "even.pt2").unlink()
    write("treespec.toml", "[models.net]\npath = 'even.pt2'\n")


@pytest.mark.usefixtures("clone")
@pytest.mark.parametrize("name", ["net", "net.signature.json", '"even.pt2"'])
def test_a_comment_works_in_a_clone_without_the_model(flags, name):
    (found,) = flags(f"{LOAD}  # treespec: model={name}\n{WRONG}", "app/serve.py")

    assert found.rule == "call-mismatch"


@pytest.mark.usefixtures("clone")
def test_the_path_of_a_listed_model_stands_for_its_signature(flags):
    assert flags(f"{LOAD}\n{WRONG}".replace("fetch()", "'even.pt2'"))


@pytest.mark.parametrize(
    "code, said",
    [
        (f"{LOAD}  «# treespec: model=odd.pt2»\n", "is found for 'odd.pt2'"),
        ("x = 'é'  # noqa «# treespec: model=»\n", "is found for ''"),
        (f"«# treespec: model=even.pt2»\n\n{LOAD}\n", "on no load"),
        ("print(1)  «# treespec: model=even.pt2»\n", "on no load"),
    ],
)
def test_a_comment_that_cannot_be_used_says_so(flags, code, said):
    (found,) = flags(code)

    assert found.rule == "unknown-model" and said in found.message


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_comment_covers_a_statement_of_several_lines(write, newline):
    code = f"\ufeffimport torch\nnet = fetch(\n    1,\n)  # treespec: model=even.pt2\n{WRONG}"

    (found,) = check(write("a.py", unmarked(code).replace("\n", newline))).diagnostics

    assert (found.rule, found.start) == ("call-mismatch", (5, 16))


@pytest.mark.parametrize(
    "path, note",
    [("os.getenv('M', 'even.pt2')", " (with the default path, even.pt2)"), ("'even.pt2'", "")],
)
def test_a_finding_says_whether_it_rests_on_a_default(flags, path, note):
    (found,) = flags(f"import os\n{LOAD}\n{WRONG}".replace("fetch()", path))

    assert found.message.endswith(f"(A is 7){note}")


def test_loads_are_counted(write):
    code = f"{LOAD}\ntorch.export.load('even.pt2')\ntorch.export.load('absent.pt2')\n"
    code += "def get(path):\n    return torch._inductor.aoti_load_package(path)\n"

    assert script_of(write("a.py", code)).load_counts() == (4, 1)
    code += "run = get(other)  # treespec: model=even.pt2\n"
    assert script_of(write("a.py", code)).load_counts() == (4, 2)


def test_a_broken_file_is_reported_with_its_own_cause_and_help(flags, write):
    write("large.pt2", "version https://git-lfs.github.com/spec/v1\n")

    (found,) = flags("import torch\ntorch.export.load(«'large.pt2'»)\n")

    assert found.message.startswith("large.pt2 is broken: this is a Git LFS pointer")
    assert "git lfs pull" in found.help


def test_the_target_decides_what_is_broken(flags, write, tmp_path):
    shutil.copy(STORED.parent / "odd/cuda_all.pt2", tmp_path)
    code = "import torch\ntorch.export.load(«'cuda_all.pt2'»)\n"
    assert flags(unmarked(code)) == []

    write("treespec.toml", "device = 'cpu'")

    assert "cuda" in flags(code)[0].message


def test_an_export_script_is_never_the_import_that_is_advised(flags, write, tmp_path):
    shutil.copy(STORED / "scores.pt2", tmp_path)
    write("shop/outputs.py", LIBRARY["shop/outputs.py"] + "torch.export.save(make(), 'x.pt2')\n")

    (found,) = flags("import torch\ntorch.export.load(«'scores.pt2'»)\n")

    assert found.help.startswith("move the class and its registration at shop/outputs.py:")


@pytest.mark.parametrize(
    "old, new, said",
    [
        ("Tensor\n\ntorch", "Tensor\n    «tax»: object = None\n\ntorch", "has gained 'tax'"),
        (
            "Order:\n    price: torch.Tensor\n    cost",
            "«Order»:\n    cost: torch.Tensor\n    price",
            "order",
        ),
        ("class Order:", "class «Purchase»:", "sample inputs hold 'Order'"),
    ],
)
def test_a_change_to_the_class_of_an_input_is_reported_where_it_is_made(
    flags, tmp_path, old, new, said
):
    shutil.copy(STORED / "order.pt2", tmp_path)
    code = LIBRARY["shop/inputs.py"].replace(old, new)
    if "Purchase" in new:
        code = code.replace("(Order,", "(Purchase,")

    (found,) = flags(code, "shop/inputs.py")

    assert found.message.startswith("this breaks order.pt2: ") and said in found.message
    assert [each.severity for each in check(tmp_path / "order.pt2").diagnostics] == ["error"]


def test_the_old_name_of_a_class_may_stay_as_an_alias(flags, tmp_path):
    shutil.copy(STORED / "order.pt2", tmp_path)
    code = LIBRARY["shop/inputs.py"].replace(" Order", " Purchase").replace("(Order", "(Purchase")

    assert flags(f"{code}Order = Purchase\n", "shop/inputs.py") == []


NET = "import torch\nnet = torch.export.load('even.pt2').module()"
SCORES = "import torch\ntorch.export.load('scores.pt2')"
UNREAD = "unreadable-file"


@pytest.mark.parametrize(
    "cells, expected",
    [
        (["import shop.outputs\ntorch.export.load?", SCORES], []),
        (["!pip install a \\\n    b\nimport shop.outputs", SCORES], []),
        (["  import shop.outputs", SCORES], []),
        (["%time import shop.outputs", SCORES], []),
        (["%%writefile a.py\nimport shop.outputs", SCORES], [("load-before-import", 3)]),
        (["%run setup.py", SCORES], [(UNREAD, 2)]),
        (["import shop.outputs\nbroken(", SCORES], [(UNREAD, 2)]),
        (["%cd shop", NET, "net(torch.ones(7))"], []),
        ([NET, "x = torch.ones(7)", "%time x = torch.ones(8)", "net(x)"], []),
        ([NET, "%timeit net(torch.ones(7))"], [("call-mismatch", 3)]),
        ([NET, "x = torch.ones(7)", "%run setup.py", "net(x)"], [(UNREAD, 4)]),
        (["%run setup.py", NET, "net(torch.ones(7))"], [(UNREAD, 2), ("call-mismatch", 4)]),
        (["!ls", f"{LOAD}  # treespec: model=even.pt2", unmarked(WRONG)], [("call-mismatch", 4)]),
    ],
)
def test_what_a_notebook_hides_is_unknown_and_said(write, tmp_path, cells, expected):
    shutil.copy(STORED / "scores.pt2", tmp_path)

    found = check(write("a.ipynb", notebook(*cells))).diagnostics

    assert [(each.rule, each.member) for each in found] == [(r, f"cell {n}") for r, n in expected]


@pytest.mark.parametrize("use", ["net(torch.ones({}))", "net({})", "net(x)[{}]", "net(f'{{{}}}')"])
def test_a_huge_number_gives_no_traceback(treespec, write, use):
    write("a.py", f"{NET}\n{use.format('0x' + 'f' * 5000)}\n")

    assert treespec("check", "a.py").status == 0
