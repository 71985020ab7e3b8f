"""Records what every command prints for the files of the tests and the examples.

After an intended change of output, run `python -m tests.release.recorded`, and read the diff.
"""

import contextlib
import io
import shutil
import tempfile
from itertools import pairwise
from pathlib import Path

from treespec_lsp.cli import main

ROOT = Path(__file__).parents[2]
RECORDS = ROOT / "tests/release/output"
FOLDERS = [
    "examples",
    "tests/data/cases",
    "tests/data/corpus/bare",
    "tests/data/corpus/hf_dynamo",
    "tests/data/corpus/litdata",
    "tests/data/corpus/other",
    "tests/data/corpus/pt2",
    "tests/data/jax",
    "tests/data/logs",
    "tests/data/pte",
]
COMMANDS = ["check", "show", "signature", "types", "convert", "format", "diff", "explain"]
_LONGEST_LINE = 400
_MOST_LINES = 60


def command_lines(command, files):
    """The arguments of each run of `command`."""
    logs = [path for path in files if path.endswith(".log")]
    scripts = [path for path in files if path.endswith(".py")]
    specs = [path for path in files if path not in logs and path not in scripts]
    if command == "explain":
        return [[path] for path in logs]
    if command == "diff":
        neighbours = pairwise(specs)
        return [[old, new] for old, new in neighbours] + [[path] for path in logs]
    flags = {"show": ["--leaves"], "convert": ["--to", "native"], "format": ["--check"]}
    paths = specs + scripts if command == "check" else specs
    return [[path, *flags.get(command, [])] for path in paths]


def record(command, folder):
    """The transcript of `command` on a copy of the files in the empty `folder`."""
    files = []
    for name in FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        found = [path for path in (folder / name).rglob("*") if path.is_file()]
        files += sorted(path.relative_to(folder).as_posix() for path in found)
    shutil.copy(ROOT / "tests/data/corpus/demo_types.py", folder)
    # An empty environment, so that what is installed changes nothing.
    (folder / "env/lib/python3.11/site-packages").mkdir(parents=True)
    (folder / "env/pyvenv.cfg").write_text("version = 3.11.0\n")
    files = [path for path in files if not path.endswith(".toml")]
    with contextlib.chdir(folder):
        runs = [transcript(command, arguments) for arguments in command_lines(command, files)]
    return "\n".join(runs).replace(str(folder), ".")


def transcript(command, arguments):
    output = io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        status = main([command, *arguments, "--python", "env"])
    lines = [line[:_LONGEST_LINE].rstrip() for line in output.getvalue().splitlines()]
    heading = f"$ treespec {command} {' '.join(arguments)}"
    return "\n".join([heading, *lines[:_MOST_LINES], f"[exit {status}]", ""])


if __name__ == "__main__":
    for each in COMMANDS:
        with tempfile.TemporaryDirectory() as temporary:
            text = record(each, Path(temporary).resolve())
        (RECORDS / f"{each}.txt").write_bytes(text.encode())
