import json
from xml.etree import ElementTree

import pytest

from tests.building import CORPUS, LEAF, ROOT, call, dict_of, litdata_index, torch_spec, tuple_of
from tests.contract.programs import operator, program

PTE = ROOT / "tests/data/pte"
T = "float32[2]"
X = "L['x'].size()[0]"


def one(x, **more):
    return {"x": x, **more}


def two(x, y, **more):
    return {"x": f"float32[{x}]", "y": f"float32[{y}]", **more}


def ranged(low, high, **more):
    return one("float32[s0]", ranges={"s0": (low, high)}, **more)


@pytest.fixture
def diff(treespec, write):
    def diff(old, new, *flags):
        write("old.pt2", program(**old))
        write("new.pt2", program(**new))
        outcome = treespec("diff", "old.pt2", "new.pt2", *flags)
        treespec("signature", "old.pt2", "-o", "old.json")
        if not any("format" in flag for flag in flags):
            assert treespec("diff", "old.json", "new.pt2", *flags) == outcome
        return outcome

    return diff


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (one(T), one("float16[2]"), "x: the dtype was float32, is float16"),
        (one(T), one("float32[2, 1]"), "x: the rank was 1, is 2"),
        (one(T), one("float32[3]"), "x, axis 0: was 2, is 3; size 2 now fails"),
        (ranged(3, 64), ranged(3, 32), "x, axis 0: was 3..64, is 3..32; size 33 now fails"),
        (
            ranged(2, None),
            ranged(4, None),
            "x, axis 0: was any size, is 4 or more; size 2 now fails",
        ),
        (ranged(2, 8), one(T), "x, axis 0: was 0..8, is 2; size 3 now fails"),
        (one(T), ranged(3, 8), "x, axis 0: was 2, is 3..8; size 2 now fails"),
        (
            two("s0", "s1"),
            two("s5", "s5"),
            "y, axis 0: was any size, is tied to x.shape[0]; "
            "x.shape[0] = 3 with y.shape[0] = 2 now fails",
        ),
        (
            two("s0", "s0"),
            two("s0", "2*s0"),
            "y, axis 0: was tied to x.shape[0], is 2*x.shape[0]; size 2 now fails",
        ),
        (
            ranged(2, 9),
            ranged(2, 9, guards=[f"{X} % 3 != 1"]),
            "x, axis 0: the guard x.shape[0] % 3 != 1 is new; size 4 now fails",
        ),
        (
            ranged(0, 9),
            ranged(0, 9, guards=[f"{X} != 1"]),
            "x, axis 0: the guard x.shape[0] != 1 is new; size 1 now fails",
        ),
        (one("sum"), one("mean"), "x: was 'sum', is 'mean'"),
        (one(float("inf")), one("Infinity"), "x: was inf, is 'Infinity'"),
        (one("int(s0)"), one(2), "x: was any number, is 2; the value 3 now fails"),
        (one(None), one(T), "x: was None, is a tensor of float32"),
        (one(T), one(None), "x: was a tensor of float32, is None"),
        (
            one(T),
            one(T, nodes=[operator("relu_", "x", "r")]),
            "x: was left as it is, and is now written to",
        ),
        (one(T, gives=T), one(T, gives="int64[2]"), "output: the dtype was float32, is int64"),
        (one(T, gives=T), one(T, gives=None), "output: was a tensor of float32, is None"),
        (
            two("s0", "s1", gives="float32[s0]"),
            two("s0", "s1", gives="float32[s1]"),
            "output, axis 0: was x.shape[0], is y.shape[0]; "
            "they differ for x.shape[0] = 3 with y.shape[0] = 2",
        ),
    ],
)
def test_one_break_is_one_line(diff, old, new, said):
    outcome = diff(old, new)

    assert outcome.status == 1
    place = "" if said.startswith("output") else "input "
    assert outcome.out == f"breaking: {place}{said} [breaks all callers]\n"
    assert diff(old, new, "--structure-only").out == "The structures are the same.\n"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (ranged(3, 32), ranged(3, 64), "was 3..32, is 3..64"),
        (one(T, gives=T), ranged(2, 8, gives="float32[s0]"), "was 2, is 0..8"),
        (
            two("s0", "s0", gives="float32[2*s0]"),
            two("s0", "s1", gives="float32[s0 + s1]"),
            "was tied to x.shape[0], is any size",
        ),
        (
            ranged(2, 8, guards=[f"{X} % 2 == 0"]),
            ranged(2, 8),
            "the guard x.shape[0] % 2 == 0 is gone",
        ),
        (
            ranged(2, None, guards=[f"{X} % 4 == 0"]),
            ranged(2, None, guards=[f"{X} % 2 == 0"]),
            "the guard x.shape[0] % 4 == 0 is gone",
        ),
        (one(3, gives=6), one("int(s0)", gives="int(2*s0)"), "was 3, is any number"),
    ],
)
def test_a_freer_program_is_compatible(diff, old, new, said):
    outcome = diff(old, new)

    assert outcome.status == 0
    assert outcome.out.startswith("compatible: input ")
    assert outcome.out.endswith(f": {said}\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (ranged(0, 8), ranged(2, 8)),
        (two("s0", "s1", gives="float32[s1]"), two("s1", "s0", gives="float32[s0]")),
        (two("s0", "s0 + 1"), two("s4 - 1", "s4")),
        (ranged(2, None, guards=[f"{X} % 4 == 0"]), one("float32[4*s0]")),
        (
            ranged(2, 9, guards=[f"{X} != 5"]),
            ranged(2, 9, guards=["5 != L['flat_args'][0].size()[0]"]),
        ),
        (one(T, gives="int64[u0]"), one(T, gives="int64[u3]")),
        (one("float32[s0*s1]"), one("float32[s0*s1]")),
    ],
)
def test_another_spelling_is_no_change(diff, old, new):
    assert diff(old, new) == (0, "The signatures are the same.\n", "")


def test_what_cannot_be_decided_possibly_breaks(diff):
    guarded = ranged(2, 9, guards=[f"mystery({X}) == 1"])

    outcome = diff(ranged(2, 9), guarded)

    assert outcome.status == 1
    assert outcome.out.startswith("possibly breaking: input x, axis 0: the guard mystery(")
    assert diff(guarded, guarded).status == 0


def test_a_guard_that_is_new_since_a_file_with_no_guards_breaks(diff):
    old, new = ranged(2, 9, guards=None), ranged(2, 9, guards=[f"{X} != 5"])

    assert diff(old, new) == (
        1,
        "breaking: input x, axis 0: the guard x.shape[0] != 5 is new; size 5 now fails "
        "[breaks all callers]\n",
        "",
    )
    assert diff(old, ranged(2, 9)).out == "The signatures are the same.\n"


def test_what_one_side_does_not_record_is_named(diff):
    old, new = ranged(2, 9), ranged(2, 9, guards=None)

    outcome = diff(old, new)

    assert outcome.status == 0
    assert "not compared: the new file does not record guards on the sizes" in outcome.out
    assert diff(old, new, "--output-format=json").json["not_compared"] == [
        {"program": "", "aspect": "guards on the sizes", "missing_in": ["new"]}
    ]


AB, BA = dict.fromkeys("ab", T), dict.fromkeys("ba", T)


@pytest.mark.parametrize(
    ("old", "new", "by_default", "breaks"),
    [
        (one(AB), one(BA), 1, ["flat"]),
        (one({"a": T, "b": [T]}), one({"b": [T], "a": T}), 1, ["python", "flat"]),
        (two(2, 2, keywords=["x", "y"]), two(2, 2, keywords=["y", "x"]), 0, ["flat"]),
        (one(T, gives=AB), one(T, gives=BA), 1, ["flat"]),
        (one(T, gives={"a": T}), one(T, gives=AB), 1, ["flat"]),
        (one(T, gives=AB), one(T, gives={"a": T}), 1, ["python", "flat"]),
        (one([T, T]), one((T, T)), 1, ["python"]),
        (one({"a": T}), one({"z": T}), 1, ["python"]),
        (one({"a": T}), one(AB), 1, ["python", "flat"]),
    ],
)
def test_whom_a_change_of_structure_breaks(diff, old, new, by_default, breaks):
    assert diff(old, new).status == by_default
    assert diff(old, new, "--output-format=json").json["changes"][0]["breaks"] == breaks
    for caller in ("python", "flat"):
        assert diff(old, new, "--caller", caller).status == (caller in breaks)


def test_leaves_are_compared_below_a_change_that_a_flat_caller_does_not_see(diff):
    for old, new in (([T], ("int64[2]",)), ({"a": T}, {"z": "int64[2]"})):
        outcome = diff(one(old), one(new), "--caller", "flat")

        assert outcome.status == 1
        assert "the dtype was float32, is int64" in outcome.out


def test_executorch_has_no_keywords(treespec):
    outcome = treespec("diff", PTE / "kw_ab.pte", PTE / "kw_ba.pte")

    assert outcome.status == 1
    assert "[breaks flat callers]" in outcome.out


def test_upper_bounds_are_compared(treespec, write):
    stored = treespec("signature", PTE / "dyn.pte", "--output-format=json").out
    smaller = write("smaller.json", stored.replace("<=16", "<=8"))

    assert (
        "was at most 16, is at most 8; size 16 now fails"
        in treespec("diff", PTE / "dyn.pte", smaller).out
    )
    assert treespec("diff", smaller, PTE / "dyn.pte").status == 0


def test_an_encoding_of_a_sample(treespec, write):
    old, new = (
        write(f"{it}/index.json", litdata_index(dict_of(a=LEAF), [it])) for it in ("int", "str")
    )

    assert (
        treespec("diff", old, new).out == "breaking: data_spec, at sample['a']: was int, is str\n"
    )


def test_the_list_of_arguments_of_turbine_is_a_tuple(treespec, write):
    bare = write("in.json", torch_spec(call(LEAF, LEAF)))

    assert treespec("diff", bare, CORPUS / "other/turbine.mlir", "--spec=in_spec").status == 0


def test_a_bare_spec_says_that_leaves_were_not_compared(treespec, write):
    bare = write("in.json", torch_spec(tuple_of(LEAF)))

    assert "neither file records the dtypes and sizes" in treespec("diff", bare, bare).out


def test_ci_formats_point_at_the_line_of_the_baseline(diff, treespec, tmp_path):
    diff(two(2, 2), two(2, 3))
    lines = (tmp_path / "old.json").read_text().split("\n")
    line = next(n for n, text in enumerate(lines, 1) if '"label": "y"' in text)

    github, sarif, junit = (
        treespec("diff", "old.json", "new.pt2", "--output-format", name)
        for name in ("github", "sarif", "junit")
    )

    assert github.status == sarif.status == junit.status == 1
    assert github.out.startswith(
        f"::error title=treespec (size-changed),file=old.json,line={line},"
    )
    (result,) = json.loads(sarif.out)["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == line
    assert "size 2 now fails" in ElementTree.fromstring(junit.out).find(".//failure").get("message")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("u0", "2*u0", "was dependent on the data, is 2*B with B dependent on the data"),
        ("u0", "s0 + u0", "is B + x.shape[0] with B dependent on the data"),
        ("u0, u0", "u0, u1", "may no longer equal an earlier output's size"),
    ],
)
def test_another_formula_of_the_data_possibly_breaks(diff, old, new, said):
    old, new = (ranged(2, 9, gives=f"float32[{it}]") for it in (old, new))

    outcome = diff(old, new)

    assert outcome.status == 1
    assert outcome.out.startswith("possibly breaking: ")
    assert outcome.out.endswith(f"{said}\n")
    assert diff(new, new).status == 0


def test_a_range_is_told_of_the_size_that_others_derive_from(diff):
    old, new = (two("s0 + 2", "s0", ranges={"s0": (low, 9)}) for low in (3, 4))

    assert "input y, axis 0: was 3..9, is 4..9; size 3 now fails" in diff(old, new).out
