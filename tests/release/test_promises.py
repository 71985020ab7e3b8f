"""What was written against a release, or stored with it, keeps working."""

import pickle

import pytest

import treespec_lsp
from tests.building import ROOT
from tests.release import surface
from treespec_lsp.diagnostics import details_of

RELEASE = ROOT / "tests/release/1ab5559"


@pytest.fixture(autouse=True)
def at_the_root(monkeypatch):
    monkeypatch.chdir(ROOT)


def test_every_name_parameter_flag_rule_field_and_setting_is_still_there():
    promised = (RELEASE / "promises.txt").read_text().splitlines()

    assert set(promised) - set(surface.promises()) == set()


def test_pickled_objects_load_with_their_values():
    config, report, error, function = pickle.loads((RELEASE / "objects.pickle").read_bytes())

    assert config == surface.pickled_objects()[0]
    assert repr(error) == "SettingsError('no')"
    assert function is treespec_lsp.check
    assert (report.files, report.specs, report.omitted) == (3, 4, 0)
    assert [(it.rule, it.start.line) for it in report.diagnostics] == [
        ("unhashable-key", 1),
        ("container-mismatch", 1),
        ("unregistered-type", 1),
    ]
    _, mismatch, unregistered = map(details_of, report.diagnostics)
    assert mismatch.related[0].path == "examples/broken/index.json"
    assert mismatch.related[0].start.line == 1
    assert unregistered.excerpt.marked == "shop.Bacth"
    assert unregistered.edits[0].title == "Change to 'shop.Batch'"
