"""Times `signature` of a Swin transformer with about 500 guards: `python benchmarks/guards.py`.

The peer is `torch.export.load` of the same file. Exporting it takes about a minute.
"""

import compileall
import subprocess
import sys
import tempfile
from pathlib import Path

from check import BIN, ROOT, compare

EXPORT = """\
import torch
from transformers import SwinConfig, SwinModel

config = SwinConfig(image_size=64, embed_dim=8, depths=[2, 2], num_heads=[1, 2], window_size=4)
sizes = [dict.fromkeys((0, 2, 3), torch.export.Dim.AUTO)]
images = torch.ones(2, 3, 64, 64)
program = torch.export.export(SwinModel(config).eval(), (images,), dynamic_shapes=sizes)
torch.export.save(program, "swin.pt2")
print(len(program._guards_code))
"""
LOAD = "import torch, transformers.models.swin.modeling_swin; torch.export.load('swin.pt2')"


def main() -> None:
    for package in ("core", "server"):  # An installed package has its bytecode.
        compileall.compile_dir(ROOT / package, quiet=1)
    with tempfile.TemporaryDirectory() as name:
        guards = int(subprocess.check_output([sys.executable, "-c", EXPORT], cwd=name))
        print("| Work | Ours | Peer | Times faster |\n| --- | --- | --- | --- |")
        compare(
            f"`signature` of Swin, with {guards} guards, against `torch.export.load`",
            [str(BIN / "treespec"), "signature", "--no-cache", "swin.pt2"],
            [sys.executable, "-c", LOAD],
            Path(name),
            peer_runs=1,
        )


if __name__ == "__main__":
    main()
