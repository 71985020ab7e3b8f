"""Ten real releases loaded each stored file, or failed to. Every one of those verdicts is ours."""

import json

import pytest

from tests.loading.cases import NAMES, ODD, RELEASES
from treespec_lsp import check

LOADS_ON = json.loads((RELEASES / "loads_on.json").read_bytes())
ODD_VERDICTS = json.loads((ODD / "loads_on.json").read_bytes())
# These load, and then fail at the call or compute with zeros.
WITHOUT_DATA = {"fake.pt2", "meta.pt2"}


def findings(folder, names, tmp_path, **settings):
    """By file. The loading processes had the test programs' types, and no GPU."""
    config = {"known-types": ["hv.*", "hv_types.*", "hv::*"], "device": "cpu"} | settings
    (tmp_path / "env/lib/python3.11/site-packages").mkdir(parents=True)
    config |= {"python": str(tmp_path / "env"), "source-roots": [str(tmp_path)]}
    report = check([folder / name for name in names], config)
    return {
        name: [each for each in report.diagnostics if each.path == str(folder / name)]
        for name in names
    }


@pytest.mark.parametrize("release", NAMES)
def test_a_file_gets_one_error_exactly_where_it_did_not_load(release, tmp_path):
    found = findings(RELEASES, LOADS_ON, tmp_path, torch=release)

    assert {name: [each.rule for each in found[name]] for name in LOADS_ON} == {
        name: [] if release in releases else ["incompatible-release"]
        for name, releases in LOADS_ON.items()
    }


@pytest.mark.parametrize("release", NAMES)
def test_an_odd_file_gets_an_error_exactly_where_it_did_not_load(release, tmp_path):
    found = findings(ODD, ODD_VERDICTS, tmp_path, torch=release)

    refused = {name for name in found if any(each.severity == "error" for each in found[name])}
    assert refused == WITHOUT_DATA | {
        name for name, verdict in ODD_VERDICTS.items() if release not in verdict["loads_on"]
    }


def test_with_no_torch_only_what_no_release_loads_is_an_error(tmp_path):
    assert not any(findings(RELEASES, LOADS_ON, tmp_path / "a").values())

    found = findings(ODD, ODD_VERDICTS, tmp_path / "b")

    assert {name: len(found[name]) for name in found if found[name]} == {
        name: 1
        for name, verdict in ODD_VERDICTS.items()
        if not verdict["loads_on"] or name in WITHOUT_DATA
    }


def test_needs_lists_the_releases_that_loaded_each_file(treespec, write):
    write("treespec.toml", 'known-types = ["hv.*", "hv_types.*", "hv::*"]')

    files = treespec("needs", "--output-format", "json", *(RELEASES / name for name in LOADS_ON))

    by_path = {each["path"]: each["releases"] for each in files.json["files"]}
    assert by_path == {str(RELEASES / name): releases for name, releases in LOADS_ON.items()}
