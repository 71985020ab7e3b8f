import json
import shutil

import pytest

import treespec_core as pytree
from tests.building import CORPUS
from treespec_lsp import Config
from treespec_lsp.analysis.analyse import analyse
from treespec_lsp.contract.labels import leaf_rows
from treespec_lsp.features.structure.one_file import (
    MOST_LISTED,
    MOST_SPECS,
    ComparisonError,
    FileStructure,
)
from treespec_lsp.formats.dispatch import read_file
from treespec_lsp.formats.texts import read_text
from treespec_lsp.project_cache.project import Project

ALL = slice(None)
NO_SOURCES = Project(Config(source_roots=(), root=CORPUS))


def dump(tree):
    return pytree.treespec_dumps(pytree.tree_structure(tree), dialect="torch")


def of_documents(name, documents, project=NO_SOURCES):
    return FileStructure(name, [analyse(each, project, with_types=False) for each in documents])


def of_text(text, name="a.treespec", project=NO_SOURCES):
    return of_documents(name, [read_text(name, text)], project)


def of_file(name):
    return of_documents(name, read_file(str(CORPUS / name)))


def of_tree(tree):
    return of_text(dump(tree)).structures[0]


def drawn(structure, folds=None):
    return [
        "  " * row.level + " ".join(filter(None, [row.key, row.type, row.detail, row.leaves]))
        for row in structure.tree_rows(ALL, folds or {}).items
    ]


def test_a_signature_is_drawn_with_its_argument_names():
    assert "\n".join(drawn(of_file("pt2/kwargs.pt2").structures[0])).replace("\u2013", "-") == (
        "x float32[2, 3] #0\n"
        "pair list 2 items #1-2\n"
        "  [0] float32[2, 3] #1\n"
        "  [1] float32[2, 3] #2\n"
        "opts dict 2 items #3-4\n"
        "  ['scale'] 2.0 #3\n"
        "  ['name'] 'a' #4\n"
        "mask float32[2, 3] #5\n"
        "bias None #6"
    )
    rows = of_file("pt2/kwargs.pt2").structures[0].tree_rows(ALL, {}).items
    arguments = [(row.position, row.siblings, row.parent_row) for row in rows if row.level == 0]
    assert arguments == [(position, 5, None) for position in range(5)]


def test_a_wide_node_and_its_children_start_folded():
    structure = of_tree({"layers": [[0]] * 17, "head": [0]})
    states = [row.is_open for row in structure.tree_rows(ALL, {}).items]
    assert states == [True, False, True, None]
    page = structure.tree_rows(slice(18, 21), {(0,): True, (0, 16): True, (5, 5): False})
    assert page.total == 22
    assert [(row.path, row.parent_row, row.siblings) for row in page.items] == [
        ((0, 16), 1, 17),
        ((0, 16, 0), 18, 1),
        ((1,), 0, 2),
    ]


def test_the_root_folds_and_an_empty_node_has_no_leaves():
    assert drawn(of_tree([(), 0])) == ["list 2 items #0", "  [0] tuple 0 items", "  [1] * #0"]
    assert drawn(of_tree([(), 0]), {(): False}) == ["list 2 items #0"]


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(CORPUS.glob("*/**/*.*")) if path.suffix != ".pyc"],
    ids=lambda path: path.name,
)
def test_the_table_lists_the_leaves_that_the_command_lists(path):
    structures = of_file(path.relative_to(CORPUS)).structures
    assert structures
    for structure in structures:
        leaves = structure.leaves(ALL).items
        expected = [row.label or "*" for row in leaf_rows(structure.spec.contract)]
        assert [(leaf.number, leaf.label) for leaf in leaves] == list(enumerate(expected))
        opened = {leaf.path[:depth]: True for leaf in leaves for depth in range(len(leaf.path))}
        rows = structure.tree_rows(ALL, opened).items
        assert [row.path for row in rows if not row.type] == [leaf.path for leaf in leaves]


def test_the_filter_pages_through_its_matches():
    page = of_tree([{"Weight": 0, "bias": 0}] * 30).leaves(slice(28, 40), "wEIGHT")
    assert page.total == 30
    assert [(leaf.number, leaf.label) for leaf in page.items] == [
        (56, "[28]['Weight']"),
        (58, "[29]['Weight']"),
    ]


def test_a_table_has_only_the_columns_that_the_file_fills():
    assert of_file("litdata/nested/index.json").summaries().items[0].columns == ["encoding"]
    assert of_tree([0]).summary().columns == []


def test_the_deepest_spec_is_drawn():
    opening = '{"type": "builtins.list", "context": "null", "children_spec": ['
    leaf = '{"type": null, "context": null, "children_spec": []}'
    [structure] = of_text(f"[1, {opening * 1000}{leaf}{']}' * 1000}]").structures
    [row] = structure.tree_rows(slice(1000, None), {}).items
    assert structure.spec.document.text[slice(*structure.span(row.path))] == leaf
    assert len(structure.leaves(ALL).items[0].label) == 1001


def test_a_cut_text_is_drawn_as_far_as_it_goes():
    file = of_text(dump([[0], 0])[:-40])
    assert not file.summaries().items[0].has_valid_shape
    assert drawn(file.structures[0])[2] == "    [0] * #0"
    assert [problem.rule for problem in file.problems(tuple).items] == ["invalid-json"]


def test_control_characters_are_spelt_out_everywhere():
    name = "a\x1b[31m\n\u202e<b>"
    node = {"type": name, "context": "null", "children_spec": []}
    file = of_text(json.dumps([1, node]))
    [row] = file.structures[0].tree_rows(ALL, {}).items
    [needed] = file.needed_types(NO_SOURCES, str).items
    [change] = file.differences_from(of_text(dump({name: 0})), NO_SOURCES).changes.items
    [leaf] = of_tree({name: 0}).leaves(ALL, r"\x1b").items
    for text in (row.type, needed.name, change.message, leaf.label):
        assert r"a\x1b[31m\n\u202e<b>" in text
    assert needed.origin.isprintable()


def test_long_lists_are_cut_and_counted():
    holder = json.dumps({f"spec{number}": dump([0]) for number in range(MOST_SPECS + 5)})
    summaries = of_text(holder, "holder.json").summaries()
    assert (summaries.total, len(summaries.items)) == (MOST_SPECS + 5, MOST_SPECS)
    problems = of_text(dump([{"a": 0, "b": 0}] * 300).replace(r"\"b\"", r"\"a\"")).problems(tuple)
    assert (problems.total, problems.items[0].where) == (300, "[0]")
    differences = of_text(dump([[0]] * 300)).differences_from(
        of_text(dump([(0,)] * 300)), NO_SOURCES
    )
    assert (differences.breaking_count, differences.changes.total) == (300, 300)
    assert len(differences.changes.items) == MOST_LISTED


def test_types_that_nothing_registers_come_first():
    project = Project(Config(known_types=["demo.Batch"], source_roots=(), root=CORPUS))
    types = of_file("pt2/dataclass.pt2").needed_types(project, str).items
    assert [(each.name, each.status) for each in types] == [
        ("demo_types.Prediction", "unregistered"),
        ("demo.Batch", "registered"),
    ]


def test_a_faulty_file_is_not_compared_even_with_its_rule_off():
    lenient = Project(Config(rules={"duplicate-key": "off"}, root=CORPUS))
    faulty = of_text(dump({"a": 0, "b": 0}).replace(r"\"b\"", r"\"a\""), "old.treespec", lenient)
    with pytest.raises(ComparisonError, match=r"old\.treespec cannot be compared: .*'a'"):
        of_text(dump([0])).differences_from(faulty, NO_SOURCES)


def test_one_spec_is_not_compared_with_several():
    with pytest.raises(ComparisonError, match=r"in_spec, out_spec.*treespec diff"):
        of_text(dump([0])).differences_from(of_file("pt2/kwargs.pt2"), NO_SOURCES)


def test_a_faulty_node_is_marked_and_not_hidden_by_a_fold():
    text = dump([[{"a": 0, "b": 0}], *[[0]] * 20]).replace(r"\"b\"", r"\"a\"")
    rows = of_text(text).structures[0].tree_rows(ALL, {}).items
    [marked] = (row for row in rows if row.severity)
    assert (marked.path, marked.severity) == ((0, 0), "error")
    assert "'a'" in marked.problem


@pytest.mark.parametrize("name", ["pt2/dataclass.pt2", "litdata/nested/index.json"])
def test_the_signature_is_that_of_the_command(treespec, tmp_path, name):
    lines = of_file(name).signature(NO_SOURCES).items
    assert (
        "\n".join([*lines, ""]) == treespec("signature", shutil.copy(CORPUS / name, tmp_path)).out
    )


def test_a_bare_spec_has_no_signature():
    assert of_text(dump([0])).signature(NO_SOURCES).total == 0


def test_a_model_is_compared_with_a_stored_signature(treespec):
    stored = treespec("signature", "--output-format", "json", CORPUS / "pt2/kwargs.pt2").out
    model = of_file("pt2/kwargs.pt2")
    same = model.differences_from(of_text(stored, "model.json"), NO_SOURCES)
    assert (same.changes.total, same.has_leaves) == (0, True)
    changed = model.differences_from(
        of_text(stored.replace("float32", "int64", 1), "model.json"), NO_SOURCES
    )
    assert [(row.where, row.verdict) for row in changed.changes.items] == [("input x", "breaking")]


def test_what_a_file_does_not_record_is_listed_as_not_compared():
    differences = of_file("other/executorch.pte").differences_from(
        of_file("other/executorch_edge.pt2"), NO_SOURCES
    )
    assert any("neither file records the names" in each for each in differences.not_compared.items)


@pytest.mark.parametrize("name", ["pt2/kwargs.pt2", "other/executorch.pte"])
def test_the_needs_are_those_of_the_command(treespec, name):
    rows = [f"{row.label} {row.text}" for row in of_file(name).needs(NO_SOURCES).items]
    printed = treespec("needs", CORPUS / name).out.strip().splitlines()[1:]
    assert rows == [" ".join(line.split()) for line in printed] != []


def test_a_bare_spec_has_no_needs():
    assert of_text(dump([0])).needs(NO_SOURCES).total == 0
