"""The package that the scripts of `cases` import, and the script that makes their models."""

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

MAKE_MODELS = """
import torch
from torch.export import Dim
from shop import inputs, late, ops, optional, outputs

late.register()

def save(name, forward, args, kwargs=None, **options):
    model = type("Model", (torch.nn.Module,), {"forward": forward})()
    model.linear = torch.nn.Linear(3, 2)
    torch.export.save(torch.export.export(model, args, kwargs, **options), f"{name}.pt2")

def sized(self, x, y, *, mask, scale):
    return self.linear(x) * y * mask * scale

rows = Dim("rows", min=3, max=50)
shapes = {"x": {0: rows}, "y": {0: rows}, "mask": None, "scale": None}
keywords = {"mask": torch.ones(2), "scale": 3}
save("sized", sized, (torch.ones(4, 3), torch.ones(4, 1)), keywords, dynamic_shapes=shapes)
n = Dim("n", max=8)
save("twice", lambda s, x, y: x.sum() + y.sum(), (torch.ones(3), torch.ones(6)),
     dynamic_shapes=({0: n}, {0: 2 * n}))
save("even", lambda s, x: x * 2 if x.shape[0] % 2 == 0 else x, (torch.ones(4),),
     dynamic_shapes=({0: Dim.AUTO},))
t = lambda: torch.ones(2)
tree = {"price": t(), "cost": t(), "pair": [t(), t()]}
save("nested", lambda s, d: d["price"] - d["cost"] + d["pair"][0], (tree,))
save("order", lambda s, order: order.price - order.cost, (inputs.Order(t(), t()),))
save("scores", lambda s, x: outputs.Scores(x + 1), (t(),))
save("late", lambda s, x: late.Late(x + 1), (t(),))
save("boost", lambda s, x: ops.boost(x), (t(),))
save("masked", lambda s, batch: batch.x + 1, (optional.Masked(t()),))
save("scalar", lambda s, x, factor: x * factor, (t(), torch.tensor(2.0)))

class Compiled(torch.nn.Module):
    def forward(self, mode, books, *, mask):
        return outputs.Scores((books["price"] - books["cost"]) * mask)

program = torch.export.export(Compiled(), ("net", {"price": t(), "cost": t()}), {"mask": t()})
torch._inductor.aoti_compile_and_package(program, package_path="compiled.pt2")
"""
