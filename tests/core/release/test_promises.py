"""What a release offered still works, and what it stored still loads."""

import json
import pickle
import subprocess
import sys

import pytest

from tests.core.release.pickled import CASES, PICKLES, public_objects
from tests.core.release.surface import SURFACES, describe, is_compatible

ROOT = PICKLES.parents[3]
NEEDS_NUMPY = "unravel"
# The pickle is read first, so that it alone decides what is imported, and in which order.
LOAD_AND_CHECK = """
import pathlib, pickle, sys
path = pathlib.Path(sys.argv[1])
loaded = pickle.loads(path.read_bytes())
from tests.core.release.pickled import CASES
CASES[path.stem][1](loaded)
"""


def run_python(code, *arguments):
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(PICKLES.glob("*/*.pickle")) if path.stem != NEEDS_NUMPY],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_released_pickle_has_its_value_in_a_fresh_process(path):
    run_python(LOAD_AND_CHECK, path)


def test_a_new_pickle_imports_the_kinds_that_it_needs(tmp_path):
    path = tmp_path / "loaded_torch_types.pickle"
    path.write_bytes(pickle.dumps(CASES[path.stem][0]()))
    run_python(LOAD_AND_CHECK, path)


def test_public_classes_and_functions_pickle_under_their_public_path():
    for name, member in public_objects().items():
        assert pickle.dumps(member, protocol=0).startswith(f"ctreespec_core\n{name}\n".encode())


def test_every_case_has_a_pickle():
    assert {path.stem for path in PICKLES.glob("*/*.pickle")} == set(CASES)


@pytest.mark.parametrize("path", sorted(SURFACES.iterdir()), ids=lambda path: path.stem)
def test_no_released_name_or_parameter_is_removed_or_changed(path):
    released, current = json.loads(path.read_text()), describe()
    changed = {
        name: (old, current.get(name))
        for name, old in released.items()
        if not is_compatible(old, current.get(name))
    }
    assert changed == {}


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (["positional_or_keyword a", "positional_or_keyword b=1", "keyword_only c=2"], True),
        (["positional_or_keyword a", "positional_or_keyword b=1", "keyword_only c"], False),
        (
            ["positional_or_keyword a", "positional_or_keyword c=2", "positional_or_keyword b=1"],
            False,
        ),
        (["positional_or_keyword a", "positional_or_keyword b=2"], False),
        (["positional_or_keyword a"], False),
        (None, False),
    ],
)
def test_only_optional_parameters_at_the_end_are_compatible(new, expected):
    assert is_compatible(["positional_or_keyword a", "positional_or_keyword b=1"], new) is expected


def test_a_released_snapshot_command_can_list_the_registry():
    """`treespec snapshot` of any release reads these names in the user's environment."""
    code = """
import json, sys, tests.core.samples
table = sys.modules.get("treespec_core._registry")._by_name
print(json.dumps([[*k, type(v.kind).__name__, v.entry.type.__name__] for k, v in table.items()]))
"""
    assert json.loads(run_python(code)) == [
        ["", "samples.Span", "NamedTupleKind", "Span"],
        ["", "samples.Pair", "DataclassKind", "Pair"],
        ["", "samples.Layer", "DataclassKind", "Layer"],
        ["", "samples.Box", "CustomKind", "Box"],
        ["", "samples.Scaled", "CustomKind", "Scaled"],
        ["", "samples.Bag", "GenericKind", "Bag"],
        ["", "samples.Cache", "GraphKind", "Cache"],
    ]
