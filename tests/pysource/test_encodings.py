"""A Python file is decoded as Python decodes it."""

import pytest

from tests.registrations.workspace import make_config
from treespec_lsp import check

SCRIPT = """\
import dataclasses, torch
@dataclasses.dataclass
class {name}:
    x: torch.Tensor
note = "{name}"; torch.export.export(torch.nn.Identity(), ({name}(torch.ones(1)),))
"""


@pytest.mark.parametrize(
    ("encoding", "name"), [("latin-1", "Größe"), ("shift_jis", "表示"), ("utf-8", "Größe")]
)
def test_a_coding_line_is_heeded(tmp_path, encoding, name):
    text = f"# -*- coding: {encoding} -*-\n{SCRIPT.format(name=name)}"
    (tmp_path / "a.py").write_bytes(text.encode(encoding))

    [found] = check(tmp_path / "a.py", config=make_config(tmp_path)).diagnostics

    assert (found.rule, name in found.message) == ("unexportable-type", True)
    assert found.start == (6, text.splitlines()[5].rindex(name) + 1)


@pytest.mark.parametrize("encoding", ["no-such-encoding", "hex", "idna"])
def test_a_bad_coding_line_gives_no_traceback(tmp_path, encoding):
    (tmp_path / "a.py").write_text(f"# coding: {encoding}\nimport torch\n", "utf-8")
    assert check(tmp_path / "a.py", config=make_config(tmp_path)).diagnostics == []
