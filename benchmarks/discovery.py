"""Times finding a type beside its peers, as whole processes: `python benchmarks/discovery.py`.

Nothing is kept between runs, so each is cold but for the operating system's file cache.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

from check import CHECK, compare

FILES = 5_000
OUTPUTS = (
    "transformers.modeling_outputs.BaseModelOutput",
    "transformers.models.bert.modeling_bert.BertForPreTrainingOutput",
)
# The first leads to its own module. The second leads nowhere, so the workspace is searched.
NAMES = {"a class's path": "app.part49.module4950.Batch", "a literal name": "shop.Order"}

_PARSE_ALL = "import ast, pathlib\nfor p in pathlib.Path().rglob('*.py'): ast.parse(p.read_bytes())"
_BASE = """
import torch.utils._pytree as pytree

class Record:
    def __init_subclass__(cls):
        name = f"{cls.__module__}.{cls.__name__}"
        pytree.register_pytree_node(cls, vars, cls, serialized_type_name=name)

class Order: ...
pytree.register_pytree_node(Order, vars, Order, serialized_type_name="shop.Order")
"""
_LAYER = """
class Layer{number}(torch.nn.Module):
    def __init__(self, width: int = {width}) -> None:
        super().__init__()
        self.register_buffer("scale", torch.ones(width))
        self.project = torch.nn.Linear(width, width * 2)

    def forward(self, tokens, mask=None):
        hidden = self.project(tokens * self.scale)
        return hidden if mask is None else hidden.masked_fill(~mask, 0.0)
"""


def main() -> None:
    print("| Work | Ours | Peer | Times faster |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for output in OUTPUTS:
            write_spec(folder, output, "[]")
            module, _, cls = output.rpartition(".")
            peer = [sys.executable, "-c", f"import {module}"]
            compare(f"`{cls}`, against importing its module", [*CHECK, "spec.json"], peer, folder)
        write_workspace(folder)
        peer = [sys.executable, "-c", _PARSE_ALL]
        for kind, type_name in NAMES.items():
            write_spec(folder, type_name, "null")
            work = f"{kind} in a workspace of {FILES:,} files, against parsing them"
            compare(work, [*CHECK, "spec.json"], peer, folder)


def write_spec(folder: Path, name: str, context: str) -> None:
    node = {"type": name, "context": context, "children_spec": []}
    (folder / "spec.json").write_text(json.dumps([1, node]))


def write_workspace(folder: Path) -> None:
    """Files of about 200 lines. One in fifty registers a class, through a base in another file."""
    chance = random.Random(0)
    (folder / "app").mkdir()
    (folder / "app/records.py").write_text(_BASE)
    for index in range(FILES):
        path = folder / f"app/part{index // 100}/module{index}.py"
        path.parent.mkdir(exist_ok=True)
        layers = (_LAYER.format(number=n, width=chance.randrange(999)) for n in range(20))
        record = "from ..records import Record\nclass Batch(Record): ...\n" * (index % 50 == 0)
        path.write_text("import torch\n" + record + "".join(layers))


if __name__ == "__main__":
    main()
