"""`treespec verify`, as a team with several models uses it."""

import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from tests.building import CORPUS, LEAF, ROOT, node, torch_spec
from tests.contract.programs import program
from tests.platforms import native, needs_git

SETTINGS = """
[tool.treespec.models.ranker]
path = "dist/ranker.pt2"

[tool.treespec.models.tagger]
path = "dist/tagger.pt2"
baseline = "baselines/tagger.json"
"""


def limited(limit, dtype="float32"):
    return program(x=f"{dtype}[s0]", gives=f"{dtype}[s0]", ranges={"s0": (2, limit)})


@pytest.fixture
def verify(treespec, write):
    """Two models, each with its baseline. Gives the exit code and each model's verdict."""
    write("pyproject.toml", SETTINGS)
    write("dist/ranker.pt2", limited(128))
    write("dist/tagger.pt2", limited(8))
    assert treespec("verify", "--update").status == 0

    def verify(*arguments):
        outcome = treespec("verify", *arguments, "--output-format=json")
        return outcome.status, [model["verdict"] for model in outcome.json["models"]]

    return verify


def commit():
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for arguments in (["init"], ["add", "."], ["commit", "--message=All"]):
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def test_update_writes_what_signature_writes(verify, treespec):
    stored = treespec("signature", "dist/ranker.pt2", "--output-format=json").out

    assert Path("ranker.signature.json").read_bytes() == stored.encode()
    assert Path("baselines/tagger.json").is_file()
    assert verify() == verify("--update") == (0, ["ok", "ok"])


def test_a_limit_cannot_go_up_and_down_again_unseen(verify, treespec, write):
    write("dist/ranker.pt2", limited(256))
    assert verify() == (1, ["stale-baseline", "ok"])
    assert "run `treespec verify --update ranker`" in treespec("verify").out
    assert verify("--update") == (0, ["updated", "ok"])

    write("dist/ranker.pt2", limited(128))
    assert verify() == (1, ["breaking", "ok"])
    accepted = treespec("verify", "--update").out
    assert "accepts 1 breaking change" in accepted
    assert "size 129 now fails" in accepted


def test_one_failing_model_hides_no_other(verify, write):
    Path("dist/ranker.pt2").unlink()
    write("dist/tagger.pt2", limited(4))

    assert verify() == (1, ["missing-model", "breaking"])
    assert verify("tagger") == (1, ["breaking"])


def test_a_model_that_does_not_load_gets_no_baseline(verify, treespec, write):
    write("dist/ranker.pt2", "version https://git-lfs.github.com/spec/v1\n")
    shutil.copy(ROOT / "examples/broken/model.pt2", "dist/tagger.pt2")
    Path("ranker.signature.json").unlink()
    before = Path("baselines/tagger.json").read_bytes()

    assert verify("--update") == (1, ["does-not-load", "does-not-load"])
    assert not Path("ranker.signature.json").exists()
    assert Path("baselines/tagger.json").read_bytes() == before
    assert "git lfs pull" in treespec("verify", "--rules=unreadable-file=off").out


def test_a_missing_or_damaged_baseline_fails_until_it_is_written(verify, write):
    Path("ranker.signature.json").unlink()
    write("baselines/tagger.json", '{\n"treespec_signature": 1,\n<<<<<<< HEAD\n')

    assert verify() == (1, ["missing-baseline", "damaged-baseline"])
    assert verify("--update") == (0, ["updated", "updated"])
    assert verify() == (0, ["ok", "ok"])


def test_update_writes_over_nothing_but_a_signature(verify, write):
    notes = write("ranker.signature.json", '{"notes": 1}')

    assert verify("--update") == (2, ["not-checked", "ok"])
    assert notes.read_bytes() == b'{"notes": 1}'


def test_a_baseline_in_another_layout_is_current_and_left_alone(verify, write):
    data = json.loads(Path("ranker.signature.json").read_bytes())
    saved = json.dumps(data, indent=4).replace("\n", "\r\n").encode("utf-16")
    write("ranker.signature.json", saved)

    assert verify() == verify("--update") == (0, ["ok", "ok"])
    assert Path("ranker.signature.json").read_bytes() == saved


def test_a_baseline_of_an_earlier_release_is_not_stale(treespec, write):
    stored = "tests-data-corpus-pt2-kwargs.pt2.signature.json"
    shutil.copy(ROOT / "tests/release/872d75a/signatures" / stored, "m.signature.json")
    shutil.copy(CORPUS / "pt2/kwargs.pt2", "m.pt2")
    write("treespec.toml", 'models.m.path = "m.pt2"')

    assert treespec("verify").status == 0


def test_a_caller_decides_what_breaks(verify, write):
    def with_keys(*keys):
        return program(x=dict.fromkeys(keys, "float32[2]"), gives="float32[2]")

    write("dist/ranker.pt2", with_keys("a", "b"))
    verify("--update")
    write("dist/ranker.pt2", with_keys("b", "a"))
    assert verify("ranker") == (1, ["breaking"])

    write("pyproject.toml", SETTINGS.replace('ranker.pt2"', 'ranker.pt2"\ncaller = "python"'))
    assert verify("ranker") == (1, ["stale-baseline"])


def test_each_model_has_its_own_entry_and_a_flag_wins(treespec, write):
    shutil.copytree(ROOT / "examples/shop", "shop")
    write("m.treespec", torch_spec(node("shop.Batch", '[["tokens", "extras"], []]', LEAF, LEAF)))
    write("good.py", "import shop.data\n")
    write("bad.py", "import torch\n")
    tables = [
        f'[models.{name}]\npath = "m.treespec"\nentry = "{name}.py"' for name in ("good", "bad")
    ]
    write(
        "treespec.toml", "\n".join([*tables, '[models.lost]\npath = "m.treespec"\nentry = "x.py"'])
    )

    outcome = treespec("verify", "--update", "--output-format=json")

    verdicts = [model["verdict"] for model in outcome.json["models"]]
    assert (outcome.status, verdicts) == (2, ["updated", "does-not-load", "not-checked"])
    assert treespec("verify", "--update", "--entry=good.py").status == 0


def test_the_folder_of_an_export(treespec, write):
    shutil.copytree(CORPUS / "hf_dynamo", "out")
    write("treespec.toml", 'known-types = ["*"]\nmodels.m.path = "out"')
    off = "--rules=unimportable-name=off"

    assert treespec("verify", "--update", off).status == 0
    assert b'"int64"' in Path("m.signature.json").read_bytes()
    Path("out/model.pt2").unlink()
    outcome = treespec("verify", off)
    assert (outcome.status, native("missing model: out/model.pt2") in outcome.out) == (1, True)


def test_a_stored_signature_is_no_model(verify, write):
    write("pyproject.toml", SETTINGS.replace("dist/ranker.pt2", "ranker.signature.json"))

    assert verify() == (2, ["not-checked", "ok"])


def test_it_runs_from_any_folder(verify, monkeypatch):
    monkeypatch.chdir("dist")

    assert verify() == (0, ["ok", "ok"])


def test_without_a_list_it_shows_lines_that_work(treespec, write):
    write("pyproject.toml", "")
    write(".gitignore", "dist\n")
    for name in ("dist/a b.pt2", "dist/one/model.pt2", "dist/two/a b.pt2"):
        write(name, limited(8))

    status, _, error = treespec("verify")
    write("pyproject.toml", error.partition("\n")[2])

    assert status == 2
    assert treespec("verify", "--update").status == 0
    written = sorted(path.name for path in Path().glob("*.json"))
    assert written == ["a-b-2.signature.json", "a-b.signature.json", "one.signature.json"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('models.a.pth = "x"', "models.a has no path"),
        (
            'models.a = {path = "x", basline = "y"}',
            "'basline' in models.a; did you mean 'baseline'",
        ),
        ('models.a = {path = "x", caller = "c"}', "models.a.caller must be 'python' or 'flat'"),
        ('models.a = {path = "x", torch = 2.10}', "models.a.torch must be a release in quotes"),
        ('models.a = "x"', "models.a must be a table with a path"),
        ('models.a = {path = "x", baseline = "https://u:secret@h/b"}', "got https://h/b"),
        ('models.a.path = "x"\nmodels.b = {path = "y", baseline = "a.signature.json"}', "one base"),
    ],
)
def test_a_wrong_table_is_named(treespec, write, settings, words):
    write("treespec.toml", settings)

    outcome = treespec("verify")

    assert (outcome.status, words in outcome.err) == (2, True)


def test_an_unknown_name(verify, treespec):
    assert "did you mean 'ranker'" in treespec("verify", "rankr").err


@needs_git
def test_an_accepted_break_is_still_seen_against_a_commit(verify, treespec, write):
    commit()
    write("dist/ranker.pt2", limited(64))
    moved = SETTINGS.replace("models.tagger", "models.fresh").replace("tagger.json", "fresh.json")
    write("pyproject.toml", moved.replace('ranker.pt2"', 'ranker.pt2"\nbaseline = "r.json"'))
    verify("--update")

    status, out, _ = treespec("verify", "--against", "HEAD")
    annotations = treespec("verify", "--against", "HEAD", "--output-format=github").out

    assert status == 0
    assert "since HEAD: 1 breaking change" in out
    assert "since HEAD: new" in out
    assert "tagger: removed" in out
    assert "::error" not in annotations
    assert "size 65 now fails" in annotations
    for name in ("absent", "--all"):
        assert "git knows no commit" in treespec("verify", f"--against={name}").err


def test_the_ci_formats_fail_where_the_exit_code_does(verify, treespec, write):
    write("dist/ranker.pt2", limited(256))
    Path("dist/tagger.pt2").unlink()

    github, sarif, junit = (
        treespec("verify", f"--output-format={name}") for name in ("github", "sarif", "junit")
    )

    assert {github.status, sarif.status, junit.status} == {1}
    assert "::error title=treespec (stale-baseline),file=ranker.signature.json" in github.out
    errors = [each for each in sarif.json["runs"][0]["results"] if each["level"] == "error"]
    assert [each["ruleId"] for each in errors] == ["stale-baseline", "missing-model"]
    assert len(ElementTree.fromstring(junit.out).findall(".//failure[@type='error']")) == 2


def test_markdown_has_a_table_each_change_and_a_diff(verify, treespec, write):
    write("dist/old.pt2", limited(128))
    write("dist/ranker.pt2", limited(256))

    page = treespec("verify", "--output-format=markdown").out
    pair = treespec("diff", "dist/old.pt2", "dist/ranker.pt2", "--output-format=markdown").out

    assert "| ranker | stale baseline |" in page
    assert "| tagger | ok |" in page
    for text in (page, pair):
        assert "- **compatible**: `input x, axis 0`: was 0..128, is 0..256" in text
        assert "```diff\n" in text
        assert "\n-where A <= 128\n+where A <= 256\n" in text


def test_text_from_a_model_is_no_markup(verify, treespec, write):
    hostile = "``` | <img src=x> [a](b)\n# @all"
    write("dist/ranker.pt2", program(x={hostile: "float32[2]"}, gives="float32[2]"))
    write("pyproject.toml", SETTINGS.replace("models.tagger", f"models.{json.dumps(hostile)}"))

    tokens = MarkdownIt("js-default", {"html": True}).parse(
        treespec("verify", "--output-format=markdown").out
    )

    inner = {child.type for token in tokens for child in token.children or ()}
    assert inner <= {"text", "code_inline", "strong_open", "strong_close"}
    assert [token.type for token in tokens].count("td_open") == 6
    assert [token.info for token in tokens if token.type == "fence"] == ["diff"]
    assert [token.tag for token in tokens if token.type == "heading_open"] == ["h2", "h3"]
