"""Headless Neovim, from PATH, with its own LSP client and nothing else."""

import json
import os
import subprocess
from pathlib import Path

from tests.building import node
from tests.features.marked import SHOP, batch
from tests.lsp.client import SERVER

SCRIPT = Path(__file__).with_name("neovim.lua")


def test_attach_diagnostics_fix_hover_format_and_definition(tmp_path):
    project = tmp_path / "a projéct"
    (project / ".git").mkdir(parents=True)
    (project / "shop.py").write_text(SHOP)
    spec = [1, node("builtins.dict", '["😀é"]', batch("shop.Bacth"))]
    text = json.dumps(spec, ensure_ascii=False)
    (project / "spec.json").write_text(text, "utf-8")
    homes = {f"XDG_{kind}_HOME": str(tmp_path / kind) for kind in ("STATE", "CACHE", "DATA")}

    finished = subprocess.run(
        ["nvim", "--clean", "--headless", "-n", "-l", SCRIPT, project / "spec.json", *SERVER],
        env={**os.environ, **homes},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=180,
    )

    assert finished.returncode == 0 and finished.stdout, finished.stderr
    seen, mended = json.loads(finished.stdout), text.replace("Bacth", "Batch")
    assert seen["encoding"] == "utf-8"
    assert seen["diagnostics"] == [{"code": "unregistered-type", "text": "shop.Bacth"}]
    assert seen["fixed"] == mended
    assert "['😀é']" in seen["hover"]
    assert "TreeSpec(shop.Batch(tokens=*, mask={'pos': *}))" in seen["hover"]
    assert len(seen["formatted"]) > 1
    assert json.loads("".join(seen["formatted"])) == json.loads(mended)
    assert seen["definition"].startswith("torch.export.register_dataclass(Batch")
