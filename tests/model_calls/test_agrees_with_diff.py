"""A call that was written for the old model is flagged just when `diff` says that it breaks."""

import re
from itertools import permutations

import pytest

from tests.contract.programs import program
from tests.model_calls.shop import STORED
from treespec_lsp import check

T, LONG = "float32[2]", "int64[2]"
# Within a group, the model is exported with each value and called with each other one.
GROUPS = [
    [T, LONG, "float32[3]", "float32[2, 1]", None, [T]],
    [[T, T], (T, T), [T], {"a": T, "b": T}],
    [{"a": T, "b": LONG}, {"b": LONG, "a": T}, {"a": LONG, "b": T}, {"a": T, "c": LONG}],
    [{"a": [T], "b": (T,)}, {"b": (T,), "a": [T]}],
    [{"a": {"x": T}, "b": {"y": T}}, {"b": {"y": T}, "a": {"x": T}}],
    [
        {"a": {"x": T, "y": T}, "b": {"y": T, "x": T}},
        {"b": {"y": T, "x": T}, "a": {"x": T, "y": T}},
    ],
    [3, 4, "fast"],
]


def as_code(value):
    return re.sub(r"'(\w+)\[(.*?)\]'", r"torch.ones([\2], dtype=torch.\1)", repr(value))


@pytest.fixture
def verdicts(treespec, write):
    """Whether `diff` says that Python callers break, and whether `check` flags the call."""

    def verdicts(old, new, arguments):
        write("old.pt2", old)
        write("new.pt2", new)
        changes = treespec("diff", "old.pt2", "new.pt2", "--output-format", "json").json["changes"]
        code = "import torch\nfrom collections import OrderedDict\n"
        code += f"torch.export.load('new.pt2').module()({arguments})\n"
        rules = {each.rule for each in check(write("serve.py", code)).diagnostics}
        return any("python" in each["breaks"] for each in changes), "call-mismatch" in rules

    return verdicts


@pytest.mark.parametrize("old, new", [pair for group in GROUPS for pair in permutations(group, 2)])
def test_on_one_argument(verdicts, old, new):
    breaks, is_flagged = verdicts(program(x=old), program(x=new), as_code(old))

    assert breaks == is_flagged


@pytest.mark.parametrize(
    "new, is_broken",
    [
        ({"x": T, "b": T, "a": T, "keywords": ["b", "a"]}, False),
        ({"renamed": T, "a": T, "b": T, "keywords": ["a", "b"]}, False),
        ({"x": T, "a": T, "b": T, "keywords": ["b"]}, True),
        ({"x": T, "a": T, "c": T, "keywords": ["a", "c"]}, True),
    ],
)
def test_on_keywords(verdicts, new, is_broken):
    old = program(x=T, a=T, b=T, keywords=["a", "b"])

    assert verdicts(old, program(**new), "t, a=t, b=t") == (is_broken, is_broken)


@pytest.mark.parametrize("size", [2, 32, 33, 34])
def test_on_a_derived_size(verdicts, size):
    old = program(x=f"float32[{size}]")
    new = program(x="float32[2*s0]", ranges={"s0": (0, 16)})

    assert verdicts(old, new, f"torch.ones({size})") == (size > 32, size > 32)


def test_on_swapped_ordered_dicts(verdicts):
    old, new = ((STORED / name).read_bytes() for name in ("pages_swapped.pt2", "pages.pt2"))

    assert verdicts(old, new, "{'b': OrderedDict(y=t), 'a': OrderedDict(x=t)}") == (True, True)
