"""A stored signature that was edited by hand, or merged badly."""

import json

import pytest

from tests.building import ROOT, diagnostics, faults
from tests.contract.signature.test_signature import GOLDEN, everything

TEXT = GOLDEN.read_text(encoding="utf-8")
MODE, STEPS = (
    '{"label": "mode", "constant": "sum"}',
    '{"label": "steps", "number": "int", "value": "C"}',
)
GUARD = '"B % 4 == 0"'
EDITS = [
    ("[1, 64]", "[64, 3]", "[64, 3]", "the range of 'A' is empty: it starts at 64, above 3"),
    ('"int64"', '"int46"', "int46", "'int46' is no dtype"),
    ('"B + 1"', '"B +"', "B +", "'B +' is no size"),
    ('"B + 1"', '"B < 1"', "B < 1", "'B < 1' is no size"),
    ('"B + 1"', "-3", "-3", "-3 is no size"),
    ('"B + 1"', '"-3"', "-3", "'-3' is no size"),
    ('"B + 1"', '"Q + 1"', "Q + 1", "the size 'Q' has no entry in 'ranges'"),
    ('"B // 4"', '"Q // 4"', "Q // 4", "the size 'Q' has no entry in 'ranges'"),
    (', "C": [3, 9]', "", "C", "the size 'C' has no entry in 'ranges'"),
    ('"value": "C"', '"value": "C C"', "C C", "'C C' is no expression"),
    (GUARD, '"<<<<<<< HEAD"', "<<<<<<< HEAD", "'<<<<<<< HEAD' is no condition"),
    (GUARD, '"Q % 4 == 0"', "Q % 4 == 0", "the guard names 'Q', which is the size of no input"),
    (GUARD, '"B < 5"', "B < 5", "no sizes meet 'B < 5' together with the ranges"),
    (GUARD, '"False"', "False", "no sizes meet 'False' together with the ranges"),
    (GUARD, GUARD + ', "B % 2 == 1"', "B % 2 == 1", "with the ranges and the other guards"),
    ('"label": "mode"', '"label": "moed"', "moed", "'moed' names no leaf: the tree has 'mode'"),
    (f"{STEPS},\n        {MODE}", f"{MODE}, {STEPS}", "mode", "is out of order"),
    ('"number": "int"', '"number": "int", "constant": 1', '"constant"', "either 'number' or"),
    ('"out_spec"', '"in_spec"', "in_spec", "two specs have the name 'in_spec'"),
    ('"dtype"', '"dtpye"', '"dtpye"', "'dtpye' is no known key; did you mean 'dtype'?"),
    ('"treespec_signature"', '"treespec_signatur"', '"treespec_signatur"', "did you mean"),
    ('"treespec_signature": 1,', "", "{", "this object needs 'treespec_signature'"),
    ('"role": "input"', '"role": "in"', '"in"', '\'role\' has to be "input", "output", "sample"'),
    ("[1, 64]", "[1]", "[1]", "'A' has to be a pair of the least and the greatest value; found 1"),
    ('"B + 1"', "null", "null", "each item of 'shape' has to be an integer of at most 64 bits"),
    ('"mutated": true', '"mutated": 1', "1", "has to be true or false or null; found"),
    ('"mutated": true', '"device": "cuda 0"', '"cuda 0"', "'device' has to be a device such as"),
    ('{"float": "inf"}', '{"flaot": "1"}', '"flaot"', "did you mean 'float'?"),
]  # fmt: skip


@pytest.mark.parametrize(("old", "new", "marked", "said"), EDITS, ids=[each[1] for each in EDITS])
def test_the_fault_is_marked_and_said_plainly(old, new, marked, said):
    text = TEXT.replace(old, new, 1)

    assert faults(text, "m.signature.json") == [("schema-violation", marked)]
    assert said in diagnostics(text, "m.signature.json")[0].message


def test_a_misspelt_first_key_is_noticed_under_any_file_name():
    text = TEXT.replace("treespec_signature", "treespec_signatrue")

    assert faults(text, "baseline.json") == [("schema-violation", '"treespec_signatrue"')]


def test_diff_refuses_a_baseline_that_accepts_no_call(treespec, write):
    baseline = write("s.json", TEXT.replace("[1, 64]", "[64, 3]"))

    outcome = treespec("diff", baseline, write("m.pt2", everything()))

    assert outcome.status == 2
    assert "the range of 'A' is empty" in outcome.err


@pytest.mark.parametrize("place", ["64", '"B + 1"', '"sum"', "1,"])
@pytest.mark.parametrize("number", ["9" * 5000, f'"{"9" * 5000}"', f'"0x{"f" * 5000}"'], ids=len)
def test_an_integer_of_any_length_gives_no_traceback(treespec, write, place, number):
    path = write("s.json", TEXT.replace(place, number + "," * place.endswith(","), 1))

    for outcome in (treespec("signature", path), treespec("diff", GOLDEN, path)):
        assert outcome.status in (0, 1) or "error" in outcome.err
        assert "Traceback" not in outcome.err


def test_a_device_is_named_and_stored(treespec, tmp_path):
    model = ROOT / "tests/data/odd/cuda_all.pt2"
    treespec("signature", model, "-o", "s.json")
    stored = json.loads((tmp_path / "s.json").read_bytes())

    assert {leaf["device"] for spec in stored["specs"] for leaf in spec["leaves"]} == {"cuda:0"}
    assert treespec("signature", model).out.endswith("\non cuda:0\n")
    assert treespec("signature", "s.json").out.endswith("\non cuda:0\n")


def test_tensors_are_listed_where_they_are_on_different_devices(treespec, write):
    text = TEXT.replace('"float32",', '"float32", "device": "mps",')
    path = write("s.json", text.replace('"int64",', '"int64", "device": "cpu",'))

    assert "\non mps: x, output['score']\n" in treespec("signature", path).out


def test_the_runtime_of_a_jax_function_is_stored(treespec, tmp_path):
    treespec("signature", ROOT / "tests/data/jax/score.jax", "-o", "s.json")

    stored = treespec("signature", "s.json", "--output-format=json").json

    assert [spec["runtime"] for spec in stored["specs"]] == ["jax-export"] * 2


@pytest.mark.parametrize("name", ["in", "None", "not"])
def test_a_size_with_the_name_of_a_keyword_is_read_back(treespec, write, name):
    quoted = f"Symbol('{name}')"
    text = TEXT.replace('"B":', f'"{name}":').replace('"B', f'"{quoted}')

    assert (
        f"8 <= {name}, 3 <= C <= 9, {name} % 4 == 0"
        in treespec("signature", write("s.json", text)).out
    )
    assert treespec("signature", "s.json", "--output-format=json").out == text


def test_such_a_size_is_no_fault_as_the_first_release_stored_it():
    assert faults(TEXT.replace('"B + 1"', '"2*in + 1"'), "s.json") == []
