"""Whatever a file says about sizes, it is printed, stored and compared without a traceback."""

import json
import random
import re

import pytest

from tests.building import analyses, specs_in
from tests.contract.signature.test_signature import GOLDEN, everything
from treespec_lsp.contract.diff.programs import compare_programs
from treespec_lsp.contract.signature.printing import signature_lines
from treespec_lsp.contract.signature.stored import signature_text
from treespec_lsp.specs.programs import programs_of

TEXTS = [
    *("A // 0", "A % (B - B)", "-A", "A*A", "0*A", "A / 2", "1e18*A", "max()", "max(A)", "Add(A)"),
    *("Z", "s77 < 3", "False", "not A", "A if B else 1", "floor(A, B)", "Not(A, B)", "L['x']"),
    *("L['x'].size()[9]", "L['flat_args'][99]", "L['extras'][None]", "L[[]]", "s27 - s77", "'a'"),
    *("A == B == 7", "s77 == 2*s27", "s77 + s27 == 5", "Pow(s77, s27)", "A in B", "", "<=3"),
]
VALUES = [None, True, -1, 0, 1.0, 2.5, 10**30, [], {}, [None, None], [9, 3], *TEXTS]
SEEDS = {"stored": GOLDEN.read_text(), "model": analyses(everything(), "m.pt2")[0].document.text}


def damaged(text, rng):
    data = json.loads(text)
    for _ in range(2):
        places, pending = [], [data]
        for owner in pending:
            for key, value in owner.items() if isinstance(owner, dict) else enumerate(owner):
                pending += [value] if isinstance(value, list | dict) else []
                is_size = isinstance(value, str) and re.search(r"\b([AB]|L|s\d+)\b", value)
                places += [(owner, key, TEXTS)] * 8 if is_size else [(owner, key, VALUES)]
        owner, key, choices = rng.choice(places)
        owner[key] = rng.choice(choices)
    return json.dumps(data)


def programs(text):
    return programs_of(spec for spec in specs_in(text, "file.json") if spec.is_valid)


@pytest.mark.parametrize("kind", SEEDS)
@pytest.mark.parametrize("seed", range(30))
def test_a_damaged_file_is_read_and_does_not_break_itself(kind, seed):
    original = programs(SEEDS[kind])
    if not (changed := programs(damaged(SEEDS[kind], random.Random(seed)))):
        return

    assert all(map(signature_lines, changed))
    for old, new in ((original, changed), (changed, original)):
        assert all(change.message for change in compare_programs(old, new).changes)
    assert not any(change.breaking for change in compare_programs(changed, changed).changes)
    assert signature_text(changed).startswith("{")
