"""Headless Neovim, from PATH, with its own LSP client and nothing else."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.building import ROOT, node
from tests.features.marked import SHOP, batch
from tests.lsp.client import SERVER

SCRIPT = Path(__file__).with_name("neovim.lua")


def seen_by_neovim(script, file, tmp_path):
    homes = {f"XDG_{kind}_HOME": str(tmp_path / kind) for kind in ("STATE", "CACHE", "DATA")}

    finished = subprocess.run(
        ["nvim", "--clean", "--headless", "-n", "-l", script, file, *SERVER],
        env={**os.environ, **homes},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=180,
    )

    assert finished.returncode == 0 and finished.stdout, finished.stderr
    return json.loads(finished.stdout)


def test_attach_diagnostics_fix_hover_format_and_definition(tmp_path):
    project = tmp_path / "a projéct"
    (project / ".git").mkdir(parents=True)
    (project / "shop.py").write_text(SHOP)
    spec = [1, node("builtins.dict", '["😀é"]', batch("shop.Bacth"))]
    text = json.dumps(spec, ensure_ascii=False)
    (project / "spec.json").write_text(text, "utf-8")

    seen = seen_by_neovim(SCRIPT, project / "spec.json", tmp_path)

    mended = text.replace("Bacth", "Batch")
    assert seen["encoding"] == "utf-8"
    assert seen["diagnostics"] == [{"code": "unregistered-type", "text": "shop.Bacth"}]
    assert seen["fixed"] == mended
    assert "['😀é']" in seen["hover"]
    assert "TreeSpec(shop.Batch(tokens=*, mask={'pos': *}))" in seen["hover"]
    assert len(seen["formatted"]) > 1
    assert json.loads("".join(seen["formatted"])) == json.loads(mended)
    assert seen["definition"].startswith("torch.export.register_dataclass(Batch")


def test_squiggle_fix_and_hover_in_a_python_file(tmp_path):
    project = shutil.copytree(ROOT / "examples", tmp_path / "a projéct")
    (project / ".git").mkdir()
    serve = project / "serve.py"
    serve.write_text(
        serve.read_text().replace("(model(batch, mask", "('😀', model(batch, masks"), "utf-8"
    )

    seen = seen_by_neovim(SCRIPT.with_name("neovim_python.lua"), serve, tmp_path)

    assert (seen["code"], seen["marked"]) == ("call-mismatch", "masks")
    assert seen["fixed"] == "print('😀', model(batch, mask=torch.ones(2, 8)))"
    assert "mask: float32[2, 8]" in seen["hover"]
