"""What is imported, beyond the layers that `.importlinter` holds."""

import ast
import subprocess
import sys

import pytest

from tests.building import CORPUS, ROOT


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_the_engine_needs_only_the_standard_library():
    packages = {name for path in (ROOT / "core").rglob("*.py") for name in imported_packages(path)}

    assert packages - set(sys.stdlib_module_names) == {"treespec_core"}


@pytest.mark.parametrize("command", ["check", "show"])
def test_a_valid_file_of_built_in_types_loads_nothing_heavy(command):
    script = "import sys, treespec_lsp.cli as cli; cli.main(sys.argv[1:]); print(*sys.modules)"
    arguments = [sys.executable, "-c", script, command, CORPUS / "pt2/kwargs.pt2"]

    loaded = set(subprocess.check_output(arguments, text=True).splitlines()[-1].split())

    assert "treespec_lsp.analysis" in loaded
    assert not loaded & {"jsonschema", "pygls", "lsprotocol", "torch", "treespec_lsp.registrations"}
