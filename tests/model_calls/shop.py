"""The package that the scripts of `cases` import, and the script that makes their models.

`python -m tests.model_calls.shop` writes the stored models again, which needs torch.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from tests.loading.cases import elf_library

STORED = Path(__file__).parents[1] / "data/scripts"

LIBRARY = {
    "shop/__init__.py": "",
    "shop/inputs.py": """
from dataclasses import dataclass
import torch

@dataclass
class Order:
    price: torch.Tensor
    cost: torch.Tensor

torch.export.register_dataclass(Order, serialized_type_name="shop.Order")
""",
    "shop/outputs.py": """
from typing import NamedTuple
import torch
import torch.utils._pytree as pytree

class Scores(NamedTuple):
    buy: torch.Tensor

pytree._register_namedtuple(Scores, serialized_type_name="shop.Scores")
""",
    "shop/late.py": """
from dataclasses import dataclass
import torch

@dataclass
class Late:
    value: torch.Tensor

def register():
    torch.export.register_dataclass(Late, serialized_type_name="shop.Late")
""",
    "shop/ops.py": """
import torch

@torch.library.custom_op("shop::boost", mutates_args=())
def boost(x: torch.Tensor) -> torch.Tensor:
    return x * 2

boost.register_fake(lambda x: torch.empty_like(x))
""",
    "shop/optional.py": """
from dataclasses import dataclass
import torch

@dataclass
class Masked:
    x: torch.Tensor
    mask: torch.Tensor | None = None

torch.export.register_dataclass(Masked, serialized_type_name="shop.Masked")
""",
    "shop/reports.py": """
from dataclasses import dataclass
import torch

@dataclass
class Report:
    total: torch.Tensor
    note: torch.Tensor | None = None

    def doubled(self):
        return 2 * self.total

torch.export.register_dataclass(Report, serialized_type_name="shop.Report")
""",
    "shop/service.py": "class Service:\n    def start(self):\n        import shop.outputs\n"
    "    def idle(self): ...\n",
    "shop/plugins.py": "import importlib\nfor name in ['outputs']:\n"
    "    importlib.import_module(f'shop.{name}')\n",
    "shop/weights.py": "import pickle\ndef read():\n"
    "    return pickle.loads(b'cshop.outputs\\nScores\\n.')\n",
    "shop/everything.py": "from . import outputs\n",
    "shop/nets.py": """
from dataclasses import dataclass
import torch

@dataclass
class Result:
    value: torch.Tensor

class Base(torch.nn.Module):
    def forward(self, x):
        result = Result(x + 1)
        return {"result": result}

class Derived(Base):
    pass
""",
}

_EXPORT_MODELS = """
from collections import OrderedDict
import dataclasses
import torch
from torch.export import Dim
from shop import inputs, late, ops, optional, outputs, reports

late.register()

def save(name, forward, args, kwargs=None, **options):
    model = type("Model", (torch.nn.Module,), {"forward": forward})()
    model.linear = torch.nn.Linear(3, 2)
    program = torch.export.export(model, args, kwargs, **options)
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    torch.export.save(program, f"{name}.pt2")

def sized(self, x, y, *, mask, scale):
    return self.linear(x) * y * mask * scale

torch.manual_seed(0)
rows = Dim("rows", min=3, max=50)
shapes = {"x": {0: rows}, "y": {0: rows}, "mask": None, "scale": None}
keywords = {"mask": torch.ones(2), "scale": 3}
save("sized", sized, (torch.ones(4, 3), torch.ones(4, 1)), keywords, dynamic_shapes=shapes)
n = Dim("n", max=8)
save("twice", lambda s, x, y: x.sum() + y.sum(), (torch.ones(3), torch.ones(6)),
     dynamic_shapes=({0: n}, {0: 2 * n}))
save("doubled", lambda s, x: x + 1, (torch.ones(6),), dynamic_shapes=({0: 2 * n},))
save("even", lambda s, x: x * 2 if x.shape[0] % 2 == 0 else x, (torch.ones(4),),
     dynamic_shapes=({0: Dim.AUTO},))
t = lambda: torch.ones(2)
tree = {"price": t(), "cost": t(), "pair": [t(), t()]}
save("nested", lambda s, d: d["price"] - d["cost"] + d["pair"][0], (tree,))
pages = {"a": OrderedDict(x=t()), "b": OrderedDict(y=t())}
save("pages", lambda s, d: d["a"]["x"] - d["b"]["y"], (pages,))
save("pages_swapped", lambda s, d: d["a"]["x"] - d["b"]["y"], (dict(reversed(pages.items())),))
save("order", lambda s, order: order.price - order.cost, (inputs.Order(t(), t()),))
save("scores", lambda s, x: outputs.Scores(x + 1), (t(),))
save("late", lambda s, x: late.Late(x + 1), (t(),))
save("boost", lambda s, x: ops.boost(x), (t(),))
save("masked", lambda s, batch: batch.x + 1, (optional.Masked(t()),))
save("scalar", lambda s, x, factor: x * factor, (t(), torch.tensor(2.0)))
save("ranked", lambda s, scores: scores.buy + 1, (outputs.Scores(t()),))

def counted(self, x, n):
    torch._check(n <= 16)
    return x * n

save("counted", counted, (t(), 4), dynamic_shapes=(None, Dim.DYNAMIC))

def results(self, x):
    return {"logits": x + 1, "pair": (x + 2, x + 3), "scores": outputs.Scores(x + 4),
            "report": reports.Report(x + 5)}

save("results", results, (t(),))

@dataclasses.dataclass
class Tag:
    x: torch.Tensor

torch.export.register_dataclass(Tag, serialized_type_name="app.Tag")
save("tag_out", lambda s, x: Tag(x + 1), (t(),))
save("tag_in", lambda s, tag: tag.x + 1, (Tag(t()),))

class Compiled(torch.nn.Module):
    def forward(self, mode, books, *, mask):
        return outputs.Scores((books["price"] - books["cost"]) * mask)

program = torch.export.export(Compiled(), ("net", {"price": t(), "cost": t()}), {"mask": t()})
"""

MAKE_MODELS = f"""{_EXPORT_MODELS}
torch._inductor.aoti_compile_and_package(program, package_path="compiled.pt2")
"""

# A real package is large and made for one machine. This one only describes the same program.
_DESCRIBE_PACKAGE = """
import zipfile
from torch.utils._pytree import treespec_dumps

lines = [
    f'in_spec_ = R"({treespec_dumps(program.call_spec.in_spec)})";',
    f'out_spec_ = R"({treespec_dumps(program.call_spec.out_spec)})";',
    'outputs_info_[0].name = "output0";',
]
for number, name in enumerate(["arg1_1", "arg2_1", "arg3_1"]):
    lines += [
        f'inputs_info_[{number}].name = "{name}";',
        f"void check_input_{number}() {{",
        f"  int32_t {name}_expected_dtype = aoti_torch_dtype_float32();",
        f"  if (2 != {name}_size[0]) fail();",
        "}",
    ]
with zipfile.ZipFile("compiled.pt2", "w") as package:
    package.writestr("compiled/archive_format", "pt2")
    package.writestr("compiled/archive_version", "0")
    package.writestr("compiled/data/aotinductor/model/model.wrapper.cpp", "\\n".join(lines))
"""


def write_project(folder, files, models=()):
    """The package, settings, `files` by name and copies of `models`."""
    for name, text in {**LIBRARY, "treespec.toml": "", **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    for model in models:
        try:
            os.link(model, folder / model.name)
        except OSError:
            shutil.copy(model, folder)


def _store_models():
    with tempfile.TemporaryDirectory() as name:
        write_project(Path(name), {"make.py": _EXPORT_MODELS + _DESCRIBE_PACKAGE})
        subprocess.run([sys.executable, "make.py"], cwd=name, check=True)
        with zipfile.ZipFile(Path(name, "compiled.pt2"), "a") as package:
            wrapper = "compiled/data/aotinductor/model/model.wrapper"
            package.writestr(f"{wrapper}.so", elf_library())
            package.writestr(f"{wrapper}_metadata.json", '{"AOTI_DEVICE_KEY": "cpu"}')
        STORED.mkdir(exist_ok=True)
        for model in Path(name).glob("*.pt2"):
            shutil.copy(model, STORED)


if __name__ == "__main__":
    _store_models()
