"""Real releases export programs and load each other's, and we have to foresee each outcome.

`make test-peers` installs the other releases under `build/torch`.
"""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from scripts.torch_releases import probe
from tests.building import ROOT
from treespec_lsp import check
from treespec_lsp.loading.table import known_releases

SCRIPT = ROOT / "tests/loading/across_releases.py"
PYTHONS = {path.parents[1].name: path for path in ROOT.glob("build/torch/*/bin/python")}
PYTHONS[torch.__version__.rpartition(".")[0]] = Path(sys.executable)


def run(python, *arguments):
    return subprocess.run([python, SCRIPT, *arguments], check=True, capture_output=True).stdout


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    assert len(PYTHONS) >= 3, "run `make test-peers`, which installs two more releases"
    folder = tmp_path_factory.mktemp("exports")
    for release, python in PYTHONS.items():
        run(python, "export", folder / release)
        assert len(list(folder.glob(f"{release}/*.pt2"))) >= 10
    return sorted(map(str, folder.glob("*/*.pt2")))


@pytest.mark.parametrize("release", PYTHONS)
def test_a_file_gets_a_finding_exactly_if_it_does_not_load(release, files):
    errors = json.loads(run(PYTHONS[release], "load", *files))
    refused = sorted(path for path, error in errors.items() if error)

    assert 0 < len(refused) < len(files)
    for settings in ({"torch": release}, {"python": str(PYTHONS[release])}):
        found = check(files, settings).diagnostics
        assert sorted(each.path for each in found) == refused
        # On old releases, a block loads after an import.
        assert all(each.severity == "error" or "no_grad" in each.path for each in found)


@pytest.mark.parametrize("release", PYTHONS)
def test_the_table_has_what_the_installation_has(release):
    installed = probe(str(PYTHONS[release]))

    known = known_releases()[installed.number]

    # A later patch of the release may have other comments in its files.
    assert known._replace(operators=dict(known.operators), file_sizes=[]) == installed._replace(
        file_sizes=[]
    )


def test_the_table_names_each_argument_as_the_operator_does():
    known = known_releases()[tuple(map(int, torch.__version__.split(".")[:2]))]
    compared = 0
    for schema in torch._C._jit_get_all_schemas():
        namespace, _, name = schema.name.partition("::")
        names = known.arguments_of(f"{name}.{schema.overload_name or 'default'}")
        if namespace == "aten" and names is not None:
            assert names == [argument.name for argument in schema.arguments], schema
            compared += 1

    assert compared > 2000
