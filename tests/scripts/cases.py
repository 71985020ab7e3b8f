"""Scripts that torch runs. Each is flagged, at the marked ranges, if and only if it fails.

A name that ends in "fixed" has a quick fix, after which the script has to run.
"""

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
from shop import inputs, late, ops, outputs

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
"""

_HEAD = """import dataclasses, typing, collections, enum, torch
import torch.utils._pytree as pytree
t = torch.ones(2)
@dataclasses.dataclass
class Batch:
    x: torch.Tensor
class Pair(typing.NamedTuple):
    x: torch.Tensor
class Net(torch.nn.Module):
    def forward(self, *args, **kwargs):
        return t + 1
"""
_NAMED = "torch.export.register_dataclass(Batch, serialized_type_name='b')\n"
_BY_HAND = "pytree.register_pytree_node(Batch, lambda b: ([b.x], None), lambda c, _: Batch(*c)"
_KEYS = ", flatten_with_keys_fn=lambda b: ([(pytree.GetAttrKey('x'), b.x)], None)"
_SAVE = "ep = torch.export.export({})\ntorch.export.save({}, 'out.pt2')"


def _returning(value):
    return f"class Out(torch.nn.Module):\n    def forward(self, x, flag=False):\n        {value}\n"


_EXPORTS = {
    "dataclass fixed": "torch.export.export(Net(), («Batch»(t),))",
    "registered": _NAMED + "torch.export.export(Net(), (Batch(t),))",
    "unnamed and never saved": "pytree.register_dataclass(Batch)\n"
    "torch.export.export(Net(), (Batch(t), Pair(t)))",
    "in a keyword fixed": "torch.export.export(Net(), (), kwargs={'a': [«Batch»(t)]})",
    "in a namedtuple fixed": "torch.export.export(Net(), (Pair(«Batch»(t)),))",
    "plain class": "class Box:\n    x = 1\ntorch.export.export(Net(), («Box»(),))",
    "local class": "def main():\n    @dataclasses.dataclass\n    class Box:\n        x: int\n"
    "    torch.export.export(Net(), («Box»(t),))\nmain()",
    "local class, registered": "def main():\n    @dataclasses.dataclass\n    class Box:\n"
    "        x: int\n    pytree.register_dataclass(Box)\n"
    "    torch.export.export(Net(), (Box(t),))\nmain()",
    "registered by a helper": "def add(c):\n    pytree.register_dataclass(c)\nadd(Batch)\n"
    "torch.export.export(Net(), (Batch(t),))",
    "registered in a loop": "for c in [Batch]:\n    pytree.register_dataclass(c)\n"
    "torch.export.export(Net(), (Batch(t),))",
    "registered by a decorator": "def add(c):\n    pytree.register_dataclass(c)\n    return c\n"
    "@add\n@dataclasses.dataclass\nclass Box:\n    x: int\ntorch.export.export(Net(), (Box(t),))",
    "only with optree fixed": "import optree\n"
    "optree.register_pytree_node(Batch, vars, vars, namespace='n')\n"
    "torch.export.export(Net(), («Batch»(t),))",
    "tensor subclass": "class Sub(torch.Tensor): pass\ntorch.export.export(Net(), (Sub([1.0]),))",
    "alias and name fixed": "from torch.export import export as run\nexample = (Batch(t),)\n"
    "Net()(*example)\nrun(Net(), «example»)",
    "annotated parameter fixed": "def main(batch: Batch):\n"
    "    torch.export.export(Net(), («batch»,))\nmain(Batch(t))",
    "factory fixed": "def make():\n    return Batch(t)\ntorch.export.export(Net(), («make»(),))",
    "attribute fixed": "class Job:\n    def __init__(self):\n        self.batch = Batch(t)\n"
    "    def run(self):\n        torch.export.export(Net(), («self.batch»,))\nJob().run()",
    "bound twice": "b = Batch(t)\nb = b.x\ntorch.export.export(Net(), (b,))",
    "changed in place": "k = {'a': Batch(t)}\nk['a'] = t\ntorch.export.export(Net(), (), k)",
    "another export": "def export(*args): pass\n_ = torch.export\nexport(Net(), (Batch(t),))",
    "try": "try:\n    torch.export.export(Net(), (Batch(t),))\nexcept Exception:\n    pass",
    "raises": "import pytest\nwith pytest.raises(Exception):\n"
    "    torch.export.export(Net(), (Batch(t),))",
    "assertRaises": "import unittest\ndef go():\n    torch.export.export(Net(), (Batch(t),))\n"
    "unittest.TestCase().assertRaises(Exception, go)",
    "finally fixed": "try:\n    torch.export.export(Net(), («Batch»(t),))\nfinally:\n    pass",
    "no keys": _BY_HAND + ")\ntorch.export.export(Net(), («Batch»(t),))",
    "keys": _BY_HAND + _KEYS + ")\ntorch.export.export(Net(), (Batch(t),))",
    "no keys in a result": _BY_HAND
    + ")\n"
    + _returning("return Batch(x + 1)")
    + "torch.export.export(Out(), (t,))",
    "result fixed": _returning("return x, Batch(x + 1)")
    + "model = Out().eval()\ntorch.export.export(«model», (t,))",
    "result of one branch": _returning("if flag: return Batch(x)\n        return x + 1")
    + "torch.export.export(Out(), (t,))",
    "inherited result": "from shop.nets import Derived\ntorch.export.export(«Derived»(), (t,))",
    "imported": "from shop.inputs import Order\ntorch.export.export(Net(), (Order(t, t + 1),))",
}

_SAVES = {
    "no name fixed": "pytree.register_dataclass(Batch)\n"
    + _SAVE.format("Net(), (Batch(t),)", "«ep»"),
    "name": _NAMED + _SAVE.format("Net(), (Batch(t),)", "ep"),
    "namedtuple fixed": _SAVE.format("Net(), (Pair(t),)", "«ep»"),
    "made namedtuple fixed": "P = collections.namedtuple('P', 'x')\n"
    + _SAVE.format("Net(), (P(t),)", "«ep»"),
    "named namedtuple": "pytree._register_namedtuple(Pair, serialized_type_name='p')\n"
    + _SAVE.format("Net(), (Pair(t),)", "ep"),
    "returned namedtuple fixed": _returning("return Pair(x + 1)")
    + _SAVE.format("Out(), (t,)", "«ep»"),
    "at once fixed": "torch.export.save(torch.export.export(Net(), («Pair»(t),)), 'o.pt2')",
}

_LOADS = {
    "literal fixed": "torch.export.load(«'scores.pt2'»)",
    "imported": "import shop.outputs\ntorch.export.load('scores.pt2')",
    "imported by another": "from shop import everything\ntorch.export.load('scores.pt2')",
    "imported by name": "import importlib\nimportlib.import_module('shop.outputs')\n"
    "torch.export.load('scores.pt2')",
    "imported by a function": "def setup():\n    import shop.outputs\nsetup()\n"
    "torch.export.load('scores.pt2')",
    "function never called fixed": "def setup():\n    import shop.outputs\n"
    "torch.export.load(«'scores.pt2'»)",
    "imported too late fixed": "torch.export.load(«'scores.pt2'»)\nimport shop.outputs",
    "imported before the call": "def main():\n    torch.export.load('scores.pt2')\n"
    "import shop.outputs\nmain()",
    "type checking fixed": "import typing\nif typing.TYPE_CHECKING:\n    import shop.outputs\n"
    "torch.export.load(«'scores.pt2'»)",
    "pathlib fixed": "from pathlib import Path\nMODEL = Path(__file__).parent / 'scores.pt2'\n"
    "def main():\n    torch.export.load(«MODEL»)\nmain()",
    "os.path fixed": "import os\nhere = os.path.dirname(os.path.abspath(__file__))\n"
    "torch.export.load(«os.path.join»(here, 'scores.pt2'))",
    "sample input": "torch.export.load('order.pt2')",
    "call fixed": "import shop.late\ntorch.export.load(«'late.pt2'»)",
    "called": "from shop.late import register\nregister()\ntorch.export.load('late.pt2')",
    "operator fixed": "torch.export.load(«'boost.pt2'»)",
    "operator imported": "import shop.ops\ntorch.export.load('boost.pt2')",
}

_SIZED = "x, y, m = torch.ones(4, 3), torch.ones(4, 1), torch.ones(2)\n"
_REST = "y, mask=m, scale=3)"
_CALLS = {
    "sized": {
        "right": "model(x, y, scale=3, mask=m)",
        "missing keyword": "«model»(x, y, mask=m)",
        "unknown keyword": "model(x, y, mask=m, scale=3, «bias»=1)",
        "misspelt keyword fixed": "model(x, y, «masks»=m, scale=3)",
        "positional by keyword fixed": "model(x, «y»=y, mask=m, scale=3)",
        "keyword by position fixed": "model(x, y, «m», scale=3)",
        "missing positional": "«model»(x, mask=m, scale=3)",
        "extra positional": "model(x, y, «y», mask=m, scale=3)",
        "options": "def run(**options):\n    model(x, y, **options)\nrun(mask=m, scale=3)",
        "known options": "options = dict(mask=m)\n«model»(x, y, **options)",
        "updated": "options = dict(mask=m)\noptions.update(scale=3)\nmodel(x, y, **options)",
        "constant": "model(x, y, mask=m, scale=«4»)",
        "equal constant": "model(x, y, mask=m, scale=3.0)",
        "none for a tensor": "model(x, y, mask=«None», scale=3)",
        "too large": "model(torch.ones(«60», 3), torch.ones(60, 1), mask=m, scale=3)",
        "largest": "model(torch.ones(50, 3), torch.ones((50, 1)), mask=m, scale=3)",
        "too small": "model(torch.ones(«2», 3), torch.ones(2, 1), mask=m, scale=3)",
        "static size": "model(torch.zeros(4, «5»), " + _REST,
        "unequal sizes": "model(torch.ones(5, 3), «y», mask=m, scale=3)",
        "rank": "model(«torch.ones»(4), " + _REST,
        "dtype": "model(«torch.ones»(4, 3, dtype=torch.float64), " + _REST,
        "integers": "model(«torch.randint»(9, (4, 3)), " + _REST,
        "converted": "model(torch.randint(9, (4, 3)).float(), " + _REST,
        "cast model": "model.double()\nmodel(torch.ones(4, 3).double(), " + _REST,
        "reshaped": "z = torch.ones(3, 4)\nz.t_()\nmodel(z, " + _REST,
        "data": "model(x, y, mask=torch.tensor(«[1.0, 2.0, 3.0]»), scale=3)",
        "attribute": "class Server:\n    def __init__(self):\n"
        "        self.net = torch.export.load('sized.pt2').module()\n"
        "    def run(self):\n        «self.net»(x, y, mask=m)\nServer().run()",
        "shadowed": "def run(model):\n    model(1)\nrun(print)",
    },
    "twice": {
        "right": "model(torch.ones(5), torch.ones(10))",
        "size one": "model(torch.ones(1), torch.ones(2))",
        "derived size": "model(torch.ones(5), torch.ones(«9»))",
    },
    "even": {"right": "model(torch.ones(8))", "guard": "model(torch.ones(«7»))"},
    "nested": {
        "right": "model({'price': m, 'cost': m, 'pair': [m, m]})",
        "reordered leaves": "model({'cost': m, 'price': m, 'pair': [m, m]})",
        "reordered containers": "model(«{'pair': [m, m], 'price': m, 'cost': m}»)",
        "key fixed": "model({«'prize'»: m, 'cost': m, 'pair': [m, m]})",
        "missing key": "model(«dict»(price=m, pair=[m, m]))",
        "tuple for list fixed": "model({'price': m, 'cost': m, 'pair': «(m, m)»})",
        "length": "model({'price': m, 'cost': m, 'pair': «[m]»})",
        "ordered dict": "from collections import OrderedDict as D\n"
        "model(«D»(price=m, cost=m, pair=[m, m]))",
        "tensor for dict": "model(«m»)",
    },
    "order": {
        "right": "from shop.inputs import Order\nmodel(Order(m, cost=m))",
        "field": "from shop.inputs import Order\nmodel(Order(m, cost=torch.ones(«3»)))",
        "dict for class": "model(«{'price': m, 'cost': m}»)",
        "other class": "from shop.outputs import Scores\nmodel(«Scores»(m))",
    },
}

CASES = {
    **{f"export {name}": ("unexportable-type", _HEAD + it) for name, it in _EXPORTS.items()},
    **{f"save {name}": ("unsavable-type", _HEAD + it) for name, it in _SAVES.items()},
    **{
        f"load {name}": ("load-before-import", f"import torch\n{it}") for name, it in _LOADS.items()
    },
    **{
        f"call {model} {name}": (
            "call-mismatch",
            f"import torch\nmodel = torch.export.load('{model}.pt2').module()\n{_SIZED}{code}",
        )
        for model, calls in _CALLS.items()
        for name, code in calls.items()
    },
}
