"""`diff` calls a change breaking for Python callers just if some old call no longer fits."""

import itertools
import random

import pytest

from tests.building import specs_in
from tests.contract.fit.test_fit import call
from tests.contract.programs import program
from treespec_lsp.contract.diff.programs import compare_programs
from treespec_lsp.contract.fit.matching import fit
from treespec_lsp.contract.fit.runtimes import Runtime
from treespec_lsp.contract.signature.normal_form import normalise_program
from treespec_lsp.specs.programs import programs_of

T = "float32[2]"
X, Y = "L['x'].size()[0]", "L['y'].size()[0]"
CHOICES = {
    "x": ["float32[s0]", "float32[2*s0]", "float32[4]", "int64[s0]"],
    "y": ["float32[s0]", "float32[s1]", "float32[s0 + 1]", "float32[4]"],
    "tree": [
        {"a": T, "b": T},
        {"b": T, "a": T},
        {"a": T, "b": [T]},
        {"b": [T], "a": T},
        {"a": T, "b": (T,)},
    ],
    "ranges": [{"s0": ends, "s1": (2, 6)} for ends in ((2, 6), (3, 6), (3, 4))],
    "guards": [[], [f"{X} != 3"], [f"{X} % 2 == 0"], [f"{X} <= {Y} + 2"]],
}


def read(design):
    (found,) = programs_of(specs_in(program(**design), "model.pt2"))
    return normalise_program(found)


@pytest.mark.parametrize("seed", range(24))
def test_a_change_breaks_if_an_old_call_does_not_fit(seed):
    rng = random.Random(seed)
    before = {key: rng.choice(options) for key, options in CHOICES.items()}
    changed = rng.choice(list(CHOICES))
    old, new = read(before), read(before | {changed: rng.choice(CHOICES[changed])})
    runtime, dtype = Runtime("torch", rng.choice([None, (2, 9)])), before["x"].partition("[")[0]
    calls = [
        call(f"{dtype}[{x}]", f"float32[{y}]", before["tree"])
        for x, y in itertools.product(range(1, 13), range(1, 8))
    ]
    old_calls = [each for each in calls if not fit(old.inputs, each, runtime)]

    comparison = compare_programs([old], [new], caller="python", release=runtime.release)

    assert old_calls
    assert comparison.is_breaking == any(fit(new.inputs, each, runtime) for each in old_calls)
