"""What only a real process on a real terminal or pipe shows."""

import os
import subprocess
import sys

import pytest

from tests.building import LEAF, list_of, node, torch_spec
from tests.platforms import needs_posix_shell, needs_pseudo_terminal

COMMAND = [sys.executable, "-m", "treespec_lsp"]
BAD = node("builtins.dict", "[7, 7]", LEAF, LEAF)


@needs_pseudo_terminal
@pytest.mark.parametrize(("no_colour", "is_coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(write, no_colour, is_coloured):
    path = write("s.json", torch_spec(BAD))
    ours, theirs = os.openpty()
    environment = os.environ | {"NO_COLOR": no_colour, "TERM": "xterm"}

    subprocess.run([*COMMAND, "check", path], stdout=theirs, env=environment, check=False)

    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"duplicate-key" in shown
    assert (b"\x1b[" in shown) == is_coloured


def test_a_closed_pipe_is_quiet_and_keeps_the_exit_code(write):
    path = write("s.json", torch_spec(list_of(*[BAD] * 99)))
    reader, writer = os.pipe()
    os.close(reader)

    done = subprocess.run(
        [*COMMAND, "check", path, "--output-format=json"], stdout=writer, stderr=subprocess.PIPE
    )

    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@needs_posix_shell
def test_a_pipe_from_the_shell_and_a_closed_output(write):
    path = write("s.json", torch_spec(LEAF))

    done = subprocess.run(["bash", "-c", '"${@:2}" diff <(cat "$1") "$1" >&-', "-", path, *COMMAND])

    assert done.returncode == 0


def test_a_terminal_that_takes_only_ascii(write):
    path = write("s.json", torch_spec(node("builtins.dict", '["é"]', LEAF)))

    out = subprocess.check_output(
        [*COMMAND, "show", path], env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )

    assert out == b"TreeSpec({'\\xe9': *})\n"
