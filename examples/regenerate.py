"""Writes the example files with torch: `python examples/regenerate.py`."""

import json
import zipfile
from pathlib import Path

import torch
import torch.utils._pytree as pytree
from shop.data import Batch, Scores

HERE = Path(__file__).parent


class Ranker(torch.nn.Module):
    def forward(self, batch: Batch, *, mask: torch.Tensor) -> Scores:
        margin = batch.extras["price"] - batch.extras["cost"]
        score = (batch.tokens * mask).sum(1) + margin
        return Scores(score, -score)


def export(path: Path, *extras: str) -> None:
    batch = Batch(torch.ones(2, 8, dtype=torch.int64), {name: torch.ones(2) for name in extras})
    program = torch.export.export(Ranker(), (batch,), {"mask": torch.ones(2, 8)})
    save(program, path)


def export_version(path: Path, most_rows: int, dtype: torch.dtype) -> None:
    rows, length = torch.export.Dim("rows", min=3, max=most_rows), torch.export.Dim("length")
    extras = {"price": torch.ones(4), "cost": torch.ones(4)}
    batch, mask = Batch(torch.ones(4, 8, dtype=dtype), extras), torch.ones(4, 8)
    sizes = {"batch": [[rows, length], {name: [rows] for name in extras}], "mask": [rows, length]}
    save(torch.export.export(Ranker(), (batch,), {"mask": mask}, dynamic_shapes=sizes), path)


def save(program: torch.export.ExportedProgram, path: Path) -> None:
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # It holds this machine's paths.
    torch.export.save(program, path)


def misspell(source: Path, target: Path) -> None:
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for member in old.infolist():
            new.writestr(member, old.read(member).replace(b"shop.Batch", b"shop.Bacth"))


def dump(tree: object) -> str:
    return pytree.treespec_dumps(pytree.tree_structure(tree))


def index(sample: object, *encodings: str) -> str:
    config = {"data_format": encodings, "data_spec": dump(sample)}
    return json.dumps({"chunks": [], "config": config})


if __name__ == "__main__":
    export(HERE / "good/model.pt2", "price", "cost")
    export(HERE / "good/reordered.pt2", "cost", "price")
    export_version(HERE / "versions/v1.pt2", 64, torch.int64)
    export_version(HERE / "versions/v2.pt2", 32, torch.int32)
    misspell(HERE / "good/model.pt2", HERE / "broken/model.pt2")
    sample = {"id": 0, "box": (0, 0), "title": ""}
    (HERE / "good/index.json").write_text(index(sample, "int", "float", "float", "str"))
    (HERE / "broken/index.json").write_text(index(sample, "int", "float", "str"))
    (HERE / "good/batch.treespec").write_text(dump(Batch(torch.ones(1), {"price": torch.ones(1)})))
    (HERE / "broken/grid.treespec").write_text(dump({"origin": 0, (0, 3): 0}))
