"""A notebook's cells are read as IPython runs them, and what is not understood is listed."""

import ast
import json
from pathlib import Path

import pytest

from tests.registrations.workspace import make_config, torch_spec
from treespec_lsp import check
from treespec_lsp.pysource.source import PythonFile
from treespec_lsp.pysource.steps import steps_of

# Each cell, and whether running it imports `shop.data` into the notebook's process.
CELLS = {
    "import shop.data\nlen?": True,
    "?len\nimport shop.data": True,
    "!echo foo \\\n    bar\nimport shop.data": True,
    "  import shop.data\n  x = 1": True,
    "  %pwd\n  import shop.data": True,
    'import shop.data\nprint("%d"\n      %(3))': True,
    'x = """\n%run nothing.py\n"""\nimport shop.data': True,
    "x = (1\n     != 2)\nimport shop.data": True,
    "if True:\n    !echo a\n    import shop.data": True,
    "lines = !echo (\nimport shop.data": True,
    "%load_ext autoreload\n%aimport shop.data": True,
    "%time import shop.data": True,
    "%timeit -n 1 -r1 import shop.data": True,
    "x = %time __import__('shop.data')": True,
    "\n%%time\nimport shop.data": True,
    "%%capture\nimport shop.data": True,
    "%%writefile other.py\nimport shop.data": False,
    "%%python\nimport shop.data": False,
    "!echo import shop.data": False,
    "# import shop.data?": False,
}


def notebook(*cells):
    listed = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    text = json.dumps({"cells": [{"cell_type": "markdown", "source": "# Title"}, *listed]})
    return PythonFile(Path("n.ipynb"), text)


def imports(file):
    return [step.name for step in steps_of(file, "") if step.kind == "import"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("cell", CELLS)
def test_a_cell_imports_what_it_does_in_ipython(cell, newline):
    file = notebook(cell.replace("\n", newline))
    assert ("shop.data" in imports(file), file.unread) == (CELLS[cell], [])


@pytest.mark.parametrize(
    ("cell", "line", "cause"),
    [
        ("x = 1\n%run setup_env.py", 2, "%run is not followed"),
        ("%%cython\nimport shop.data", 1, "%%cython is not followed"),
        ("import shop.data\nx = = 1", 2, "it does not parse: invalid syntax"),
        ("  x = 1\n  x = = 1", 2, "it does not parse: invalid syntax"),
    ],
)
def test_what_is_not_understood_is_listed_and_other_cells_are_kept(cell, line, cause):
    file = notebook("import torch", cell, "import os")
    assert (file.unread, imports(file)) == ([(3, line, cause)], ["torch", "os"])


@pytest.mark.parametrize("line", ["%time m(x)", "%timeit -n 5 m(x)", "y = %time m(x)", "   m(x)"])
def test_a_call_keeps_its_place(line):
    file = notebook("import torch\n", f"# first\n{line}")
    [call] = file.scopes.calls
    place = file.place(call)
    assert (place.cell, place.start) == (3, (2, line.index("m(") + 1))


def test_a_change_of_folder_is_a_call_of_chdir():
    assert "os.chdir" in [step.name for step in steps_of(notebook("%cd sub"), "")]


def test_nbformat_3():
    cell = {"cell_type": "code", "input": ["import torch"]}
    file = PythonFile(Path("N.IPYNB"), json.dumps({"worksheets": [{"cells": [cell]}]}))
    assert ast.unparse(file.tree) == "import torch"


@pytest.mark.parametrize(
    ("cell", "rule"),
    [
        ("register_dataclass(Batch, serialized_type_name='shop.Batch'", "unverified-type"),
        ("print('unrelated'", "unregistered-type"),
    ],
)
def test_a_broken_cell_that_may_register_a_type_makes_it_unknown(tmp_path, cell, rule):
    cells = [{"cell_type": "code", "source": text} for text in ("class Batch: ...", cell)]
    files = f"#- n.ipynb\n{json.dumps({'cells': cells})}\n"
    files += f"#- a.json\n{torch_spec('shop.Batch', 'null')}\n"
    [found] = check(tmp_path / "a.json", config=make_config(tmp_path, files)).diagnostics
    assert found.rule == rule
