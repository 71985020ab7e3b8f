import json
import os
import shutil
import stat

import pytest

from tests.building import CORPUS, LEAF, ROOT, list_of, node, torch_spec
from tests.platforms import needs_fifos, needs_file_modes, needs_symlinks
from treespec_lsp.cli.commands import options

GOOD = torch_spec(list_of(LEAF))
BAD = torch_spec(node("builtins.dict", '["a", "a"]', LEAF, LEAF))
CUSTOM = torch_spec(node("shop.Order", "null", LEAF))


def flagged(outcome):
    return [each["path"].replace(os.sep, "/") for each in outcome.json["diagnostics"]]


def test_the_full_output(treespec, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)

    status, out, err = treespec("check", "broken/model.pt2", "--torch", "2.13")

    column = out.split(":")[3].split()[0]
    assert out.replace(column, "N").splitlines() == [
        "error[unregistered-type]: nothing registers 'shop.Bacth'",
        "  --> broken/model.pt2 > model/models/model.json:1:N (in_spec, at batch)",
        r'   |  ..."children_spec\": [{\"type\": \"shop.Bacth\", \"context\": \"[[\\\"tokens\...',
        "   |                                     ^^^^^^^^^^",
        "   = help: did you mean 'shop.Batch', registered at shop/data.py:21?",
        "",
    ]
    assert (status, err) == (1, "Checked 2 specs in 1 file: 1 error.\n")


def test_the_json_output(treespec, write):
    write("a.json", GOOD)
    write("b.json", f"\n{BAD}")

    column = BAD.rindex('a\\"') + 1
    assert treespec("check", "--output-format", "json").json == {
        "files": 2,
        "specs": 2,
        "omitted": 0,
        "diagnostics": [
            {
                "path": "b.json",
                "member": None,
                "spec": None,
                "rule": "duplicate-key",
                "severity": "error",
                "message": "the key 'a' appears twice",
                "help": "only the last child under it survives",
                "key_path": "",
                "start": {"line": 2, "column": column},
                "end": {"line": 2, "column": column + 1},
            }
        ],
    }


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("good.json", 0, "all fine"),
        ("bad.json", 1, "1 error"),
        ("bad.json --rules duplicate-key=warning", 0, "1 warning"),
        ("bad.json --rules duplicate-key=warning --error-on-warning", 1, "1 warning"),
        ("bad.json --rules duplicate-key=off", 0, "all fine"),
        ("other.json", 2, "no-treespec"),
        ("other.json good.json", 1, "no-treespec"),
        ("other.json good.json --skip-unrelated", 0, "all fine"),
        ("good.json --color never bad.json", 1, "2 files"),
        ("other.json --skip-unrelated", 0, "0 specs"),
        ("cut.pt2", 1, "truncated"),
        ("empty", 2, "no treespec found in empty"),
        ("absent.json bad.json", 2, "duplicate-key"),
        ("absent.json", 2, "absent.json: no such file"),
        ("--frobnicate", 2, "unrecognized"),
        ("good.json --rules duplicate=off", 2, "did you mean 'duplicate-key'"),
        ("good.json --rules duplicate-key", 2, "must be 'error', 'warning' or 'off'"),
        ("good.json --source-roots absent", 2, "is not a folder"),
        ("good.json --snapshot absent.json", 2, "absent.json"),
        ("good.json --config absent.toml", 2, "cannot read the settings"),
        ("- --fix", 2, "cannot be used with"),
    ],
)
def test_exit_codes(treespec, write, arguments, status, said):
    for name, text in {"good.json": GOOD, "bad.json": BAD, "other.json": "{}"}.items():
        write(name, text)
    write("empty/notes.txt", "")
    write("cut.pt2", (CORPUS / "pt2/kwargs.pt2").read_bytes()[:999])

    outcome = treespec("check", *arguments.split())

    assert outcome.status == status
    assert said in outcome.out + outcome.err


def test_standard_input_takes_the_name_and_the_settings_of_its_file(treespec, write):
    write("app/treespec.toml", 'known-types = ["shop.*"]')

    unnamed = treespec("check", "-", "--output-format", "json", stdin=CUSTOM)

    assert flagged(unnamed) == ["-"]
    assert treespec("check", "-", "--stdin-filename", "app/x.json", stdin=CUSTOM).status == 0


def test_what_a_walk_passes_over(treespec, write):
    for name in ["b/z.json", "a.TREESPEC", "kept.log.json", "data/spec", "é x/s.json"]:
        write(name, BAD)
    for name in ["out/s.json", "x.log.json", "b/own.json", "env/s.json", "old/s.json", "n.ipynb"]:
        write(name, BAD)
    write(".gitignore", "out/\n*.log.json\n!kept.log.json\n")
    write("b/.gitignore", "own.json\r\n")
    write("env/pyvenv.cfg", "")
    write("treespec.toml", 'exclude = ["old"]')

    walked = treespec("check", "--output-format", "json")
    named = treespec("check", "out", "old/s.json", "out/s.json", "--output-format", "json")

    assert flagged(walked) == ["a.TREESPEC", "kept.log.json", "b/z.json", "data/spec", "é x/s.json"]
    assert flagged(named) == ["out/s.json", "old/s.json"]
    assert treespec("check", "old/s.json", "--skip-unrelated").status == 0


@needs_fifos
@needs_symlinks
def test_a_walk_passes_over_pipes_and_loops(treespec, write, tmp_path):
    write("s.json", BAD)
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "self.treespec").symlink_to("self.treespec")
    os.mkfifo(tmp_path / "pipe.treespec")

    assert flagged(treespec("check", "--output-format", "json")) == ["s.json"]


@needs_fifos
@needs_symlinks
def test_pipes_loops_and_vanishing_files_do_not_stop_the_others(treespec, write, monkeypatch):
    os.mkfifo("pipe.json")
    os.symlink("loop.json", "loop.json")
    vanishing = [write("gone.json", GOOD), write("folder/gone.treespec", GOOD)]
    write("folder/last.json", BAD)
    select_files = options.select_files

    def find_then_delete(*arguments, **keywords):
        found = select_files(*arguments, **keywords)
        for path in vanishing:
            path.unlink()
        return found

    monkeypatch.setattr(options, "select_files", find_then_delete)
    outcome = treespec(
        "check", "pipe.json", "loop.json", "gone.json", "folder", "--output-format=json"
    )

    assert [each["rule"] for each in outcome.json["diagnostics"]] == [
        *["unreadable-file"] * 3,
        "duplicate-key",
    ]


def test_a_text_past_the_limit_is_refused_unread(treespec, write):
    os.truncate(write("huge.json", GOOD), (256 << 20) + 1)

    assert "error[limit-exceeded]" in treespec("check", "huge.json").out


def test_many_faults_are_capped_and_counted(treespec, write):
    write("many.json", torch_spec(list_of(*[json.loads(BAD)[1]] * 130)))

    assert "100 errors, and 30 more not shown" in treespec("check").err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_fix_keeps_the_encoding(treespec, write, encoding):
    path = write("real.json", (GOOD.replace('"null"', "null") + "\r\n").encode(encoding))

    assert treespec("check", "--fix", "real.json").status == 0
    assert path.read_bytes() == f"{GOOD}\r\n".encode(encoding)


@needs_file_modes
@needs_symlinks
def test_fix_keeps_the_mode_and_a_link(treespec, write):
    path = write("real.json", GOOD.replace('"null"', "null"))
    path.chmod(0o640)
    os.symlink("real.json", "link.json")

    assert "--fix` mends 1" in treespec("check", "link.json").err
    assert treespec("check", "--fix", "link.json").status == 0
    assert path.read_text() == GOOD
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert os.path.islink("link.json")


def test_fix_keeps_half_a_surrogate_pair(treespec, write):
    path = write("twice.json", json.dumps(CUSTOM.replace("Order", "\ud800")))

    treespec("check", "--fix")

    assert path.read_text() == CUSTOM.replace("Order", "\\ud800")


def test_a_failed_write_leaves_the_original_whole(treespec, write, monkeypatch):
    broken = GOOD.replace('"null"', "null")
    path = write("spec.json", broken)

    def disk_is_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_is_full)
    outcome = treespec("check", "--fix")

    assert (outcome.status, path.read_text(), os.listdir()) == (2, broken, ["spec.json"])
    assert "No space left" in outcome.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_nearest_settings_count_for_each_file(treespec, write, encoding):
    write("pyproject.toml", '[tool.treespec]\r\nknown-types = ["shop.*"]\r\n'.encode(encoding))
    write("plain/pyproject.toml", '[project]\nname = "plain"')
    write("strict/treespec.toml", "")
    for folder in ("plain", "strict"):
        write(f"{folder}/s.json", CUSTOM)

    assert flagged(treespec("check", "--output-format=json")) == ["strict/s.json"]
    assert treespec("check", "--known-types", "x,shop.Order").status == 0
    assert treespec("check", "--config", "pyproject.toml").status == 0


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("known-types = [", "invalid TOML"),
        ("known-types = []\n[tool.other]", "unknown setting 'tool'"),
        ("[tool.treespek]", "unknown setting 'tool'"),
        ("known_types = []", "did you mean 'known-types'"),
        ('known-types = "shop.*"', "must be a list"),
        ("[rules]\nduplicate-key = false", "must be 'error', 'warning' or 'off'"),
    ],
)
def test_bad_settings_name_the_file_and_the_cause(treespec, write, text, said):
    write("treespec.toml", text)
    write("s.json", GOOD)

    outcome = treespec("check")

    assert outcome.status == 2
    assert "treespec.toml" in outcome.err
    assert said in outcome.err
