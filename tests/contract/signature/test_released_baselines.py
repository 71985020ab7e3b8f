"""Baselines of the first release, which kept torch's text of a guard that it could not read."""

from pathlib import Path

import pytest

from tests.contract.programs import program

FOLDER = Path(__file__).with_name("released")


def joined(count, batch=64, total=1024):
    """As torch writes a `cat` of `count` tensors with a check on the length of the result."""
    lengths = " + ".join(f"L['parts'][{n}].size()[1]" for n in range(count))
    return program(
        parts=[f"float32[s0, s{n + 1}]" for n in range(count)],
        ranges={"s0": (2, batch), **{f"s{n + 1}": (2, 256) for n in range(count)}},
        guards=[f"{lengths} <= {total}"],
    )


MODELS = {
    "long_sum": joined(41),
    "bits": program(
        x="float32[s1, s2]",
        gives="float32[s1 // 4]",
        guards=["L['x'].size()[0] & 3 == 0", "L['x'].size()[1] | 1 != 7"],
    ),
    "choice": program(
        x="float32[s1]",
        gives="float32[Piecewise(ExprCondPair(s1,StrictGreaterThan(s1,4)),ExprCondPair(2*s1,true))]",
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_it_still_says_the_same_as_its_model(treespec, write, name):
    model, baseline = write("m.pt2", MODELS[name]), FOLDER / f"{name}.json"

    assert treespec("check", baseline).status == 0
    assert treespec("signature", baseline).out == treespec("signature", model).out
    for old, new in ((baseline, model), (model, baseline)):
        assert treespec("diff", old, new, "--output-format=json").json["changes"] == []


@pytest.mark.parametrize("count", [18, 41])
def test_many_sizes_in_one_guard_hide_no_verdict(treespec, write, count):
    def changes(**new):
        paths = write("old.pt2", joined(count)), write("new.pt2", joined(count, **new))
        found = treespec("diff", *paths, "--output-format=json").json["changes"]
        return [(each["kind"], each["breaking"], bool(each.get("witness"))) for each in found]

    assert changes(batch=128) == [("size-changed", False, False)]
    assert changes(total=2048) == [("guard-removed", False, False)]
    assert changes(total=512) == [("guard-added", True, True)]
