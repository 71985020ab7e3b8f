"""A command is not green where it has looked at no model."""

import json
import shutil
from pathlib import Path

import pytest

from tests.building import CORPUS
from tests.contract.programs import program

MODEL = program(x="float32[2]", gives="float32[2]")


def test_stored_signatures_alone_do_not_make_a_walk_green(treespec, write):
    model = write("m.pt2", MODEL)
    treespec("signature", "m.pt2", "-o", "m.signature.json")
    assert treespec("check").status == 0
    model.unlink()

    status, _, error = treespec("check")

    assert (status, "stored signatures, but no model" in error) == (2, True)
    assert treespec("check", "m.signature.json").status == 0


def test_a_walk_of_faultless_python_says_so(treespec, write):
    write("serve.py", "import sys, torch\nmodel = torch.export.load(sys.argv[1])\n")

    status, _, error = treespec("check")

    assert status == 2
    assert "1 Python file that exports or loads models: no fault found" in error
    assert "error" not in error


@pytest.fixture
def exports(write):
    """Two exports of two components each. Only the models say that one went to float16."""
    description = json.loads((CORPUS / "hf_dynamo/export.json").read_bytes())
    component = description["components"].pop("model")
    for name in ("prefill", "decode"):
        description["components"][name] = component | {"file": f"{name}.pt2"}
    for folder, dtype in (("old", "float32"), ("new", "float16")):
        write(f"{folder}/export.json", json.dumps(description))
        write(f"{folder}/prefill.pt2", MODEL)
        write(f"{folder}/decode.pt2", program(x=f"{dtype}[2]", gives="float32[2]"))


@pytest.mark.parametrize("name", ["", "/export.json"])
def test_diff_compares_the_models_that_an_export_names(treespec, exports, name):
    outcome = treespec("diff", f"old{name}", f"new{name}", "--output-format=json")

    assert outcome.status == 1
    assert [(each["spec"], each["kind"]) for each in outcome.json["changes"]] == [
        ("decode/in_spec", "dtype-changed")
    ]


def test_an_export_without_its_model(treespec):
    for folder in ("whole", "described"):
        shutil.copytree(CORPUS / "hf_dynamo", folder)
    Path("described/model.pt2").unlink()

    as_baseline = treespec("diff", "described/export.json", "whole")

    assert (as_baseline.status, "not compared" in as_baseline.out) == (0, True)
    assert treespec("diff", "whole", "described").status == 2
    assert treespec("diff", "whole", "described", "--structure-only").status == 0


def test_signature_takes_a_folder_and_several_paths(treespec, write, exports):
    write("m.pt2", MODEL)

    status, out, error = treespec("signature", "new", "absent.pt2", "m.pt2")

    assert (status, error) == (2, "error: absent.pt2: no such file or folder\n")
    assert out.splitlines() == [
        "# new",
        "prefill(x: float32[2], /) -> float32[2]",
        "",
        "decode(x: float16[2], /) -> float32[2]",
        "",
        "# m.pt2",
        "forward(x: float32[2], /) -> float32[2]",
    ]
    assert treespec("signature", "new", "m.pt2", "-o", "s.json").status == 2
