"""The command as a real process, where systems differ: streams, paths and the shell's duties."""

import json
import os
import subprocess
import sys

import pytest

from tests.building import CORPUS, LEAF, ROOT, node, torch_spec
from tests.platforms import native, needs_pseudo_terminal, windows_only

COMMAND = [sys.executable, "-m", "treespec_lsp"]
KEYS = ["größe", "😀"]
SPEC = json.dumps(
    [1, node("builtins.dict", json.dumps(KEYS, ensure_ascii=False), LEAF, LEAF)], ensure_ascii=False
)
BAD = torch_spec(node("builtins.dict", '["a", "a"]', LEAF, LEAF))
# On Windows the code page decides. Elsewhere, these make Python choose ASCII.
NOT_UTF_8 = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "PYTHONIOENCODING": ""}


def run(*arguments, stdin=b"", **environment):
    environment = os.environ | NOT_UTF_8 | environment
    return subprocess.run([*COMMAND, *arguments], input=stdin, capture_output=True, env=environment)


def flagged(outcome):
    return [each["path"] for each in outcome.json["diagnostics"]]


@pytest.mark.parametrize(("line_end", "encoding"), [("\n", ""), ("\r\n", ""), ("\n", "cp1252")])
def test_a_spec_formatted_through_pipes_equals_one_formatted_in_place(
    treespec, write, line_end, encoding
):
    data = f"{SPEC}{line_end}".encode()
    path = write("s.treespec", data)

    piped = run("format", "-", stdin=data, PYTHONIOENCODING=encoding)

    assert (treespec("format", path).status, piped.returncode) == (0, 0)
    assert piped.stdout == path.read_bytes()
    assert "größe".encode() in piped.stdout


def test_a_pipe_gets_utf_8_and_plain_line_ends():
    shown = run("show", "-", stdin=SPEC.encode())

    assert shown.stdout == "TreeSpec({'größe': *, '😀': *})\n".encode()


def test_an_annotation_names_its_file_in_utf_8(write, tmp_path):
    write("données/模型.treespec", BAD)

    done = subprocess.run(
        [*COMMAND, "check", "--output-format=github"], capture_output=True, cwd=tmp_path
    )

    assert "file=données/模型.treespec".encode() in done.stdout


_SLOW_CHECK = """
import sys
from treespec_lsp.cli import main
from treespec_lsp.selection.paths import SelectedFile

read = SelectedFile.documents
SelectedFile.documents = lambda file, **options: sys.stdin.read() or read(file, **options)
sys.exit(main(["check", sys.argv[1]]))
"""


@needs_pseudo_terminal
def test_a_terminal_shows_progress_while_one_file_takes_long(write):
    command = [sys.executable, "-c", _SLOW_CHECK, write("slow.treespec", torch_spec(LEAF))]
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1"}
    shown = b""

    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=theirs, env=environment) as check:
        os.close(theirs)
        while b"Checking slow.treespec" not in shown:
            shown += os.read(ours, 4096)
            assert len(shown) < 10_000
        check.stdin.close()
        while b"\n" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)

    assert shown.rpartition(b"\r\x1b[K")[2] == b"Checked 1 spec in 1 file: all fine.\r\n"


@windows_only
def test_wildcards_name_files(treespec, write):
    for name in ("models/a.treespec", "models/b.treespec", "models/c.json"):
        write(name, BAD)

    outcome = treespec("check", r"models\*.treespec", "--output-format=json")

    assert flagged(outcome) == [r"models\a.treespec", r"models\b.treespec"]
    assert "*.pte: no such file" in treespec("check", "*.pte").err


@windows_only
def test_a_drive_letter_in_either_case_is_one_drive(treespec, write, tmp_path):
    write("treespec.toml", 'exclude = ["old"]')
    write("old/a.treespec", BAD)
    write("new/a.treespec", BAD)
    other_case = tmp_path.drive.swapcase() + str(tmp_path)[2:]

    configured = treespec("check", other_case, "--config=treespec.toml", "--output-format=json")
    twice = treespec("check", tmp_path / "new", other_case, "--output-format=json")

    assert len(flagged(configured)) == len(flagged(twice)) == 1


def test_a_flag_excludes_a_path_as_the_shell_writes_it(treespec, write):
    write("old/a.treespec", BAD)
    write("old/b.treespec", BAD)

    outcome = treespec("check", "--exclude", native("old/a.treespec"), "--output-format=json")

    assert flagged(outcome) == [native("old/b.treespec")]


def test_ignored_models_are_named_from_another_folder_or_drive(
    treespec, write, tmp_path, monkeypatch
):
    write("treespec.toml", "")
    write(".gitignore", "*.pt2\n")
    write("m.pt2", (CORPUS / "pt2/kwargs.pt2").read_bytes())
    write("s.treespec", torch_spec(LEAF))
    monkeypatch.chdir(ROOT)  # Under Wine the checkout is on Z:, and temporary files are on C:.

    outcome = treespec("check", tmp_path)

    assert outcome.status == 0
    assert f"{native(f'{tmp_path.name}/m.pt2')})" in outcome.err
