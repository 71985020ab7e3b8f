"""What was written against a release, or stored with it, keeps working."""

import pickle

import pytest

import treespec_lsp
from tests.building import ROOT
from tests.release import surface
from treespec_lsp.diagnostics import details_of

RELEASES = ["1ab5559", "872d75a"]
PINS = ROOT / "tests/release"


@pytest.fixture(autouse=True)
def at_the_root(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.mark.parametrize("release", RELEASES)
def test_every_name_parameter_flag_rule_field_and_setting_is_still_there(release):
    promised = (PINS / release / "promises.txt").read_text().splitlines()

    assert set(promised) - set(surface.promises()) == set()


@pytest.mark.parametrize("release", RELEASES)
def test_pickled_objects_load_with_their_values(release):
    pickled = (PINS / release / "objects.pickle").read_bytes()
    config, report, error, function = pickle.loads(pickled)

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


@pytest.mark.parametrize("source", surface.SIGNED)
def test_a_stored_signature_is_sound_and_says_the_same_as_its_model(source, treespec):
    stored = PINS / "872d75a/signatures" / surface.signature_name(source)

    assert treespec("check", stored).status == 0
    for pair in [(stored, ROOT / source), (ROOT / source, stored)]:
        assert treespec("diff", *pair, "--output-format", "json").json["changes"] == []
