"""The command and the editor convert and compare alike."""

import shutil
from itertools import pairwise

import pytest

from tests.building import CORPUS, LEAF, analyses, dict_of, torch_spec
from treespec_lsp import Config
from treespec_lsp.features.actions.changes import Impossible
from treespec_lsp.features.actions.rewrites import rewrites
from treespec_lsp.features.structure.one_file import ComparisonError, FileStructure
from treespec_lsp.project_cache.project import Project
from treespec_lsp.text.edits import apply_edits
from treespec_lsp.text.lines import Span

BARE = sorted(CORPUS.glob("bare/*.json"))
FILES = [
    path
    for path in sorted(CORPUS.glob("*/**/*"))
    if path.suffix in (".json", ".mlir", ".pt2", ".pte")
]


def converted_in_the_editor(text, dialect, folder):
    (analysis,) = analyses(text)
    for action in rewrites(analysis, Span(0, 0), Project(Config(root=folder))):
        if action.title == f"Convert to the {dialect} dialect":
            try:
                return apply_edits(text, action.effect().edits)[0]
            except Impossible:
                break
    return None


@pytest.mark.parametrize("is_in_sight", [True, False])
@pytest.mark.parametrize("path", BARE, ids=lambda path: path.stem)
def test_converting_there_and_back(treespec, tmp_path, path, is_in_sight):
    if is_in_sight:
        shutil.copy(CORPUS / "demo_types.py", tmp_path)
    text = path.read_text()

    for dialect in ("native", "torch"):
        printed = treespec("convert", "--to", dialect, "-", stdin=text).out.strip() or None
        assert converted_in_the_editor(text, dialect, tmp_path) == printed
        if (text := printed) is None:
            break

    assert text in (None, path.read_text())


def compared_in_the_editor(old, new):
    old, new = (FileStructure(it.name, analyses(it.read_bytes(), it)) for it in (old, new))
    try:
        return new.differences_from(old, Project(Config()))
    except ComparisonError:
        return None


@pytest.mark.parametrize(("one", "other"), list(pairwise(FILES)), ids=lambda it: it.stem)
def test_comparing_in_both_directions(treespec, one, other):
    for old, new in ((one, other), (other, one)):
        outcome, differences = treespec("diff", old, new), compared_in_the_editor(old, new)

        assert (differences is None) == (outcome.status == 2)
        if differences is not None:
            lines = [it for it in outcome.out.split("\n") if it.startswith("breaking")]
            assert len(lines) == min(differences.breaking_count, 100)
            for row in differences.changes.items[:50]:
                assert row.message in outcome.out


def test_a_renamed_key_is_one_change(write):
    old, new = (write(f"{key}.json", torch_spec(dict_of({"a": LEAF, key: LEAF}))) for key in "bc")

    differences = compared_in_the_editor(old, new)

    assert differences.breaking_count == 1
    assert [row.message for row in differences.changes.items] == ["the key 'b' became 'c'"]
