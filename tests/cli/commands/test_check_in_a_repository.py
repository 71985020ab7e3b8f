"""What `check` makes of `.gitignore`, of links, and of a commit."""

import subprocess

import pytest

from tests.building import CORPUS, LEAF, node, torch_spec
from tests.platforms import native, needs_git, needs_symlinks
from treespec_lsp.selection import paths

MODEL = (CORPUS / "pt2/kwargs.pt2").read_bytes()
TYPES = """
import torch.utils._pytree as pytree
class Box: ...
pytree.register_pytree_node(Box, None, None, serialized_type_name="shop.Box")
"""


@pytest.fixture
def project(write):
    write("pyproject.toml", '[tool.treespec]\nexclude = ["old/", "draft.pt2"]')
    write(".gitignore", "*.pt2\nbuild/\nenv/\n")
    write("s.treespec", torch_spec(LEAF))
    write("dist/.gitignore", "*\n")
    write("env/pyvenv.cfg", "")
    for name in ["dist/m.pt2", "dist/draft.pt2", "dist/old/m.pt2", "build/a/m.pte", "env/m.pt2"]:
        write(name, MODEL[:100])


def flagged(outcome):
    return [each["path"] for each in outcome.json["diagnostics"]]


def test_a_named_folder_is_read_without_gitignore_but_with_exclude(treespec, project):
    outcome = treespec("check", "dist", "--output-format=json")

    assert (outcome.status, flagged(outcome), outcome.err) == (1, [native("dist/m.pt2")], "")


def test_a_walk_of_the_root_counts_the_ignored_models(treespec, project, tmp_path):
    note = (
        f"Skipped 2 models that .gitignore names ({native('build/a/m.pte')}, ...); "
        "name a file or its folder to check it.\n"
    )

    assert treespec("check") == (0, "", f"Checked 1 spec in 1 file: all fine.\n{note}")
    assert treespec("check", tmp_path, "--output-format=sarif").err == note
    assert (
        native("Skipped 1 model that .gitignore names (dist/m.pt2)")
        in treespec("check", ".", "build").err
    )
    (tmp_path / "s.treespec").unlink()
    assert treespec("check") == (2, "", f"error: no treespec found in .\n{note}")


def test_gitignore_holds_above_the_root_too(treespec, project, write):
    write("ci/treespec.toml", "")

    assert treespec("check", "--config", "ci/treespec.toml").status == 0


def test_a_huge_ignored_folder_is_not_searched_to_its_end(treespec, project, write, monkeypatch):
    monkeypatch.setattr(paths, "_MOST_SEARCHED", 1)
    write("build/b/m.pt2", MODEL)

    assert "Skipped at least 2 models" in treespec("check").err


@needs_symlinks
def test_a_link_to_a_model_that_is_not_there_is_an_error(treespec, write, tmp_path):
    write("._model.pt2", b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X")
    write("chunk-0-0.bin", b"\x01")
    for name in ["model.pt2", "index.json", "notes.json", ".#s.treespec"]:
        (tmp_path / name).symlink_to("absent")

    assert flagged(treespec("check", "--output-format=json")) == ["index.json", "model.pt2"]


def git(*arguments):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


@pytest.fixture
def committed(treespec, write):
    write(".gitignore", "*.treespec\n")
    write("box.treespec", torch_spec(node("shop.Box", "null", LEAF)))
    write("shop.py", TYPES)
    write("other.json", "{}")
    git("init")
    git("add", "--force", ".")
    git("commit", "--message=All")
    write("untracked.treespec.json", "[1, ")


@needs_git
def test_a_commit_of_python_checks_every_tracked_file(treespec, write, committed):
    assert treespec("check", "--pre-commit", "shop.py").err.startswith("Checked 1 spec in 1 file")

    write("shop.py", TYPES.replace("shop.Box", "shop.Crate"))

    assert "nothing registers 'shop.Box'" in treespec("check", "--pre-commit", "shop.py").out
    assert treespec("check", "--pre-commit", "other.json").status == 0
    assert treespec("check", "--pre-commit").status == 0


@needs_git
@pytest.mark.parametrize("change", [("rm", "shop.py"), ("mv", "shop.py", "shop.txt")])
def test_so_does_a_commit_that_removes_python(treespec, committed, change):
    git(*change)

    assert treespec("check", "--pre-commit", "other.json").status == 1


@needs_git
def test_so_does_a_commit_of_settings_or_of_the_snapshot(treespec, write, committed):
    write("types.json", (CORPUS.parents[1] / "registrations/snapshot_v1.json").read_bytes())
    write("treespec.toml", 'snapshot = "types.json"')

    assert treespec("check", "--pre-commit", "treespec.toml").status == 1
    assert treespec("check", "--pre-commit", "types.json").status == 1


@needs_git
def test_a_commit_outside_a_repository(treespec):
    outcome = treespec("check", "--pre-commit")

    assert (outcome.status, "run it in a git repository" in outcome.err) == (2, True)
