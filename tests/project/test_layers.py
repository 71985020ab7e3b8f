"""Holds the layers of docs/architecture.md to what each may know."""

import ast
import subprocess
import sys

import pytest

from tests.specs import CORPUS, ROOT

# A module of treespec_lsp may import from its own layer and from those above it in this list.
LAYERS = [
    {"version", "text", "config"},
    {"walk", "diagnostics", "shape"},
    {"sources", "discovery"},
    {"located", "labels", "formatting", "comparison", "printed"},
    {"project"},
    {"rules"},
    {"analysis", "settings", "explanations"},
    {"targets", "rewriting", "checker", "__init__"},
    {"features"},
    {"lsp"},
    {"cli", "__main__"},
]
RANKS = {name: rank for rank, layer in enumerate(LAYERS) for name in layer}
SERVER = ROOT / "server/treespec_lsp"


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path}: imports are absolute"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def violations(path):
    layer = path.relative_to(SERVER).parts[0].removesuffix(".py")
    for package, *rest in imports(path):
        inner = rest[0] if rest else ""
        if (
            (package in ("pygls", "lsprotocol") and layer != "lsp")
            or (package == "jsonschema" and layer not in ("shape", "discovery"))
            or (package in ("pickle", "torch", "runpy") and path.name != "probe.py")
            or (package == "subprocess" and path.name != "capture.py")
            or (package == "treespec_core" and inner.startswith("_") and inner != "_internal")
            or (package == "treespec_core" and layer in ("text", "sources"))
            or (package == "treespec_lsp" and RANKS[inner] > RANKS[layer])
        ):
            yield f"{path.relative_to(SERVER)} imports {'.'.join([package, *rest])}"


def test_data_flows_one_way():
    paths = sorted(SERVER.rglob("*.py"))

    assert [each for path in paths for each in violations(path)] == []
    assert {path.relative_to(SERVER).parts[0].removesuffix(".py") for path in paths} == set(RANKS)


def test_the_engine_needs_only_the_standard_library():
    packages = {name[0] for path in (ROOT / "core").rglob("*.py") for name in imports(path)}

    assert packages - set(sys.stdlib_module_names) == {"treespec_core"}


@pytest.mark.parametrize("command", ["check", "show"])
def test_a_sound_file_of_built_in_types_loads_nothing_heavy(command):
    script = "import sys, treespec_lsp.cli as cli; cli.main(sys.argv[1:]); print(*sys.modules)"
    arguments = [sys.executable, "-c", script, command, CORPUS / "pt2/kwargs.pt2"]

    loaded = set(subprocess.check_output(arguments, text=True).splitlines()[-1].split())

    assert "treespec_lsp.analysis" in loaded
    assert not loaded & {"jsonschema", "pygls", "lsprotocol", "torch", "treespec_lsp.discovery"}
