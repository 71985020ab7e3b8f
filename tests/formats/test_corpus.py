"""Files that the real producers wrote, against those libraries' own answers."""

import json

import pytest

from tests.building import CORPUS, analyses, specs_in
from treespec_core import treespec_custom_types, treespec_pprint
from treespec_lsp import Config, check
from treespec_lsp.contract.labels import leaf_rows
from treespec_lsp.contract.leaves import caption

EXPECTED = json.loads((CORPUS / "expected.json").read_text())["files"]
VERDICTS = json.loads((CORPUS / "torch_verdicts.json").read_text())
WITH_TYPES = Config(root=CORPUS, known_types=["transformers.*"])


def read(name):
    return specs_in((CORPUS / name).read_bytes(), CORPUS / name)


def is_restored(name):
    return not any({"loads_error", "unflatten_error"} & set(s) for s in EXPECTED[name]["specs"])


@pytest.mark.parametrize("name", EXPECTED)
def test_specs_and_counts(name):
    expected = sorted(EXPECTED[name]["specs"], key=lambda spec: spec.get("field", ""))
    specs = read(name)

    assert len(specs) == len(expected)
    for spec, theirs in zip(specs, expected, strict=True):
        assert spec.tree.num_leaves == theirs.get("num_leaves", 1)
        assert spec.tree.num_nodes == theirs.get("num_nodes", 2)
        assert set(theirs["custom_types"]) <= treespec_custom_types(spec.tree)
        assert name.endswith(".pte") or spec.document.member == theirs.get("member")
        if "container_count" in theirs:
            assert len(spec.facts.listed.leaves) == theirs["container_count"]
        # In a bare file, only the class knows the paths of these.
        if "key_paths" in theirs and not any(
            k in name for k in ("enum_key", "bare/named", "object")
        ):
            assert [row.key_path for row in leaf_rows(spec.contract)] == theirs["key_paths"]


@pytest.mark.parametrize("name", EXPECTED)
def test_an_error_exactly_where_torch_cannot_restore(name):
    found = check(CORPUS / name, WITH_TYPES).diagnostics

    assert any(each.severity == "error" for each in found) != is_restored(name), found


@pytest.mark.parametrize("name", EXPECTED)
def test_without_their_module_the_demo_types_are_flagged(name, tmp_path):
    found = check(CORPUS / name, Config(root=tmp_path, known_types=["transformers.*"])).diagnostics

    types = {each for spec in read(name) for each in treespec_custom_types(spec.tree)}
    flagged = {each.message.split("'")[1] for each in found if each.rule == "unregistered-type"}
    assert flagged == {each for each in types if each.startswith("demo")}


@pytest.mark.parametrize("name", VERDICTS)
def test_torchs_verdicts(name, tmp_path):
    path = tmp_path / "spec.treespec"
    path.write_text(VERDICTS[name]["text"], encoding="utf-8")

    found = check(path, WITH_TYPES).diagnostics

    verdict = "flagged" if any(each.severity == "error" for each in found) else "clean"
    assert VERDICTS[name]["want"] in (verdict, "either")


@pytest.mark.parametrize(
    ("name", "number", "rows"),
    [
        (
            "hf_dynamo/model.pt2",
            0,
            ["input_ids int64[1, 1]", "past_key_values.layers[0].keys float32[1, 1, 2, 4]"],
        ),
        ("hf_dynamo/export.json", 1, ["logits ", "cache.layers[0].keys "]),
        (
            "pt2/dataclass.pt2",
            0,
            ["batch.tokens float32[2, 3]", "batch.extras['pos'] float32[2, 3]"],
        ),
        ("pt2/namedtuple.pt2", 1, ["start float32[2, 3]", "stop float32[2, 3]"]),
        ("pt2/kwargs.pt2", 1, ["output['logits'] float32[2, 2]", "output['stats'][0] float32[]"]),
        ("litdata/nested/index.json", 0, ["sample['id'] int", "sample['text'] str"]),
        ("other/executorch.pte", 0, ["args[0] float32[2]", "args[1][0] float32[2]"]),
        ("other/turbine.mlir", 0, ["args[0] f32[2]", "args[1] f32[2]"]),
    ],
)
def test_leaves_get_a_persons_labels(name, number, rows):
    spec = read(name)[number]

    assert [
        f"{row.label} {caption(spec.contract.leaf(n))}"
        for n, row in enumerate(leaf_rows(spec.contract))
    ][:2] == rows


def test_an_unresolved_dataclass_prints_from_the_file():
    printed = treespec_pprint(read("pt2/dataclass.pt2")[0].tree)

    assert printed == "TreeSpec(((demo.Batch(tokens=*, extras={'pos': *}),), {}))"


SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf": lambda text: f"\n{text}\n\n".replace("\n", "\r\n").encode(),
    "sorted": lambda text: (
        json.dumps(json.loads(text), indent="\t", sort_keys=True) if text[0] in "[{" else text
    ).encode(),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(
    "name",
    [
        "bare/call_args_kwargs.json",
        "bare/dict_tuple_keys.json",
        "litdata/nested/index.json",
        "hf_dynamo/export.json",
        "other/turbine.mlir",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(name, saving):
    def result(data, path):
        (analysis,) = analyses(data, path)
        specs = [
            (s.name, s.tree, list(leaf_rows(s.contract)), s.contract.leaf(0))
            for s in analysis.specs
        ]
        return specs, [(each.rule, each.message, each.key_path) for each in analysis.diagnostics]

    text = (CORPUS / name).read_text()

    assert result(SAVINGS[saving](text), f"mon modèle/{name.upper()}") == result(text, name)
