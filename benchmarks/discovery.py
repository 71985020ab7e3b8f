"""Times finding a type beside its peers, as whole processes: `python benchmarks/discovery.py`.

Each runs with `--no-cache`, so it is cold but for the operating system's file cache.
"""

import json
import random
import resource
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from check import CHECK, compare

from treespec_lsp import Config
from treespec_lsp.registrations import KnownTypes

COLD_CHECK = [*CHECK, "--no-cache", "spec.json"]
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
            compare(f"`{cls}`, against importing its module", COLD_CHECK, peer, folder)
        write_workspace(folder)
        peer = [sys.executable, "-c", _PARSE_ALL]
        for kind, type_name in NAMES.items():
            write_spec(folder, type_name, "null")
            work = f"{kind} in a workspace of {FILES:,} files, against parsing them"
            compare(work, COLD_CHECK, peer, folder)
    with tempfile.TemporaryDirectory() as name:
        editing(Path(name))


def editing(folder: Path) -> None:
    """What the server does for one open spec with transformers as the workspace, in CPU time."""
    spec = find_spec("transformers")
    assert spec and spec.origin
    shutil.copytree(Path(spec.origin).parent, folder / "transformers")
    (folder / ".gitignore").write_text("runs/\n")
    types = KnownTypes(Config(root=folder, python=sys.executable))

    def answer(path: Path | None = None, text: str | None = None) -> float:
        nonlocal types
        start = time.process_time()
        types = types.updated(path, text) if path else types
        types.warm()
        assert types.lookup(OUTPUTS[0], "torch").status == "registered"
        return time.process_time() - start

    def keystroke(name: str, number: int) -> float:
        path = folder / "transformers" / name
        return answer(path, f"{path.read_text('utf-8')}\nx = {number}")

    def checkpoint(number: int) -> float:
        (folder / f"runs/{number}").mkdir(parents=True)
        return answer(folder / f"runs/{number}")

    print("\n| Work | Time | Share of the first index | Peak memory |\n| --- | --- | --- | --- |")
    first = answer()
    rows: dict[str, Callable[[int], float]] = {
        "the first index": lambda number: first,
        "a keystroke in an unrelated file": partial(keystroke, "models/bert/modeling_bert.py"),
        "a keystroke in a file that registers": partial(keystroke, "integrations/executorch.py"),
        "a new ignored folder": checkpoint,
    }
    for work, run in rows.items():
        seconds = statistics.median(map(run, range(30)))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        megabytes = peak >> (20 if sys.platform == "darwin" else 10)
        print(f"| {work} | {seconds * 1000:,.0f} ms | {seconds / first:.3f} | {megabytes} MB |")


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
