"""Scripts that torch runs. Each is flagged, at the marked ranges, if and only if it fails.

A name that ends in "fixed" has a quick fix, after which the script has to run.
"""

from tests.model_calls.case import Case
from tests.model_calls.serving_cases import SERVING_CASES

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
_TAKES = "def main(batch: {}):\n    torch.export.export(Net(), (batch,))\nmain({})"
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
    "quoted annotation fixed": "def main(batch: 'Batch'):\n"
    "    torch.export.export(Net(), («batch»,))\nmain(Batch(t))",
    "annotated with a remark": _TAKES.format("'any Batch'", "t"),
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
    "inherited result fixed": "from shop.nets import Derived\n"
    "torch.export.export(«Derived»(), (t,))",
    "typed dict": "class D(typing.TypedDict):\n    x: int\ntorch.export.export(Net(), (D(x=t),))",
    "annotated with a protocol": _NAMED
    + "class P(typing.Protocol): ...\n"
    + _TAKES.format("P", "Batch(t)"),
    "annotated with a mapping": _TAKES.format("collections.abc.Mapping", "{'x': t}"),
    "annotated with a base": "@dataclasses.dataclass\nclass Sub(Batch): ...\n"
    "pytree.register_dataclass(Sub)\n" + _TAKES.format("Batch", "Sub(t)"),
    "annotated with an aliased base": "Parent = Batch\n@dataclasses.dataclass\n"
    "class Sub(Parent): ...\npytree.register_dataclass(Sub)\n" + _TAKES.format("Batch", "Sub(t)"),
    "in a dataclass fixed": "@dataclasses.dataclass\nclass Box:\n    x: int\n"
    "pytree.register_dataclass(Box)\ncsv_field_names = []\n"
    "torch.export.export(Net(), (Box(«Batch»(t)),))",
    "model annotated with a base": _returning("return Batch(x)")
    + "class Flat(Out):\n    def forward(self, x): return x + 1\n"
    "def main(model: Out):\n    torch.export.export(model, (t,))\nmain(Flat())",
    "annotated result fixed": "class Out(torch.nn.Module):\n"
    "    def pack(self, x): return Batch(x)\n"
    "    def forward(self, x) -> Batch: return self.pack(x + 1)\n"
    "torch.export.export(«Out»(), (t,))",
    "model set again fixed": _returning("return Batch(x + 1)")
    + "model = Out()\nmodel = model.to('cpu').eval()\ntorch.export.export(«model», (t,))",
    "patched forward": _returning("return Batch(x + 1)")
    + "model = Out()\nsetattr(model, 'forward', lambda x: x + 1)\ntorch.export.export(model, (t,))",
    "dropped field": "@dataclasses.dataclass\nclass Box:\n    x: int\n    note: object = None\n"
    "pytree.register_dataclass(Box, field_names=['x'], drop_field_names=['note'])\n"
    "torch.export.export(Net(), (Box(t, Batch(t)),))",
    "changed through a result": "k = {'a': Batch(t)}\ndef get(): return k\nget()['a'] = t\n"
    "torch.export.export(Net(), (), k)",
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
    "namedtuple of the arguments": _SAVE.format("Net(), Pair(t)", "ep"),
    "constant": "@dataclasses.dataclass(frozen=True)\nclass Mode:\n    n: int\n"
    "pytree.register_constant(Mode)\n" + _SAVE.format("Net(), (t, Mode(1))", "«ep»"),
    "decomposed fixed": "ep = torch.export.export(Net(), (Pair(t),))\n"
    "ep = ep.run_decompositions({})\ntorch.export.save(«ep», 'o.pt2')",
    "at once fixed": "torch.export.save(torch.export.export(Net(), («Pair»(t),)), 'o.pt2')",
}

_COMPILED = "model = torch._inductor.aoti_load_package({})\nm = torch.ones(2)\n"
_RUN = "model('net', {'price': m, 'cost': m}, mask=m)"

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
    "imported by a method": "from shop.service import Service\nService().start()\n"
    "torch.export.load('scores.pt2')",
    "another method fixed": "from shop.service import Service\nService().idle()\n"
    "torch.export.load(«'scores.pt2'»)",
    "imported by a computed name": "import shop.plugins\ntorch.export.load('scores.pt2')",
    "imported by a pickle": "from shop import weights\nweights.read()\n"
    "torch.export.load('scores.pt2')",
    "imported by a relative name": "import importlib\nimportlib.import_module('.outputs', 'shop')\n"
    "torch.export.load('scores.pt2')",
    "imported after the call fixed": "def main():\n    torch.export.load(«'scores.pt2'»)\n"
    "main()\nimport shop.outputs",
    "function called too late fixed": "def setup():\n    import shop.outputs\n"
    "torch.export.load(«'scores.pt2'»)\nsetup()",
    "imported in an earlier round": "for i in range(2):\n    if i:\n"
    "        torch.export.load('scores.pt2')\n    import shop.outputs",
    "generator": "def main():\n    yield torch.export.load('scores.pt2')\n"
    "models = main()\nimport shop.outputs\nlist(models)",
    "annotation fixed": "import typing\nif typing.TYPE_CHECKING:\n"
    "    from shop.outputs import Scores\n"
    "def main():\n    result: Scores = torch.export.load(«'scores.pt2'»)\nmain()",
    "function only imported fixed": "from shop.late import register\n"
    "torch.export.load(«'late.pt2'»)",
    "compiled fixed": _COMPILED.format("«'compiled.pt2'»") + _RUN,
    "compiled, imported by its first call": _COMPILED.format("'compiled.pt2'")
    + f"import shop.outputs\n{_RUN}",
    "compiled, imported too late fixed": _COMPILED.format("«'compiled.pt2'»")
    + f"{_RUN}\nimport shop.outputs",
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
        "tensor for a constant": "model(x, y, mask=m, scale=torch.tensor(3))",
        "set again": "model = model.to('cpu')\n«model»(x, y, mask=m)",
        "none at first": "net = None\ndef start():\n    global net\n"
        "    net = torch.export.load('sized.pt2').module()\nstart()\n«net»(x, y, mask=m)",
        "set by a subclass": "class A:\n    def __init__(self): self.net = model\n"
        "    def run(self): self.net(1)\nclass B(A): ...\n"
        "class C(B):\n    def __init__(self): self.net = print\nC().run()",
        "property": "class A:\n    def __init__(self): self.net = model\n"
        "    @property\n    def net(self): return print\n"
        "    @net.setter\n    def net(self, value): ...\n    def run(self): self.net(1)\nA().run()",
        "cast by a helper": "def cast(net): net.double()\ncast(model)\nmodel(x.double(), " + _REST,
        "cast by its owner": "class Owner(torch.nn.Module):\n    def __init__(self):\n"
        "        super().__init__()\n        self.net = torch.export.load('sized.pt2').module()\n"
        f"    def forward(self): self.net(x.double(), {_REST}\nOwner().double()()",
        "moved": "model(«x.long().to»('cpu'), " + _REST,
        "filled": "z = torch.empty(4, 5)\nz.normal_()\nmodel(«z», " + _REST,
        "reshaped by a helper": "def grow(v): v.resize_(4, 3)\nz = torch.ones(3)\ngrow(z)\n"
        "model(z, " + _REST,
        "written to": "z = torch.empty(0)\ntorch.add(x, x, out=z)\nmodel(z, " + _REST,
        "raises as a parameter": "import pytest\ndef test(outcome):\n    with outcome:\n"
        "        model(x)\ntest(pytest.raises(Exception))",
        "raises by another name": "from pytest import raises as fails\n"
        "with fails(Exception):\n    model(x)",
        "raises further up": "import numpy\ndef a(): model(x)\ndef b(): a()\n"
        "with numpy.testing.assert_raises(Exception):\n    b()",
        "interrupt": "try:\n    «model»(x, y, mask=m)\nexcept KeyboardInterrupt:\n    pass",
        "shadowed": "def run(model):\n    model(1)\nrun(print)",
    },
    "twice": {
        "right": "model(torch.ones(5), torch.ones(10))",
        "size one": "model(torch.ones(1), torch.ones(2))",
        "derived size": "model(torch.ones(5), torch.ones(«9»))",
    },
    "doubled": {
        "largest": "model(torch.ones(16))",
        "too large": "model(torch.ones(«18»))",
        "odd and too large": "model(torch.ones(«17»))",
    },
    "counted": {"right": "model(m, 16)", "number too large": "model(m, «100»)"},
    "pages": {
        "right": "from collections import OrderedDict as D\nmodel({'a': D(x=m), 'b': D(y=m)})",
        "reordered": "from collections import OrderedDict as D\n"
        "model(«{'b': D(y=m), 'a': D(x=m)}»)",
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
        "filled by an object": "class Fill:\n    def __call__(self, d): d['pair'] = [m, m]\n"
        "d = {'price': m, 'cost': m}\nFill()(d)\nmodel(d)",
        "filled by a constructor": "class Fill:\n    def __init__(self, d): d['pair'] = [m, m]\n"
        "d = {'price': m, 'cost': m}\nFill(d)\nmodel(d)",
        "filled by a method": "d = {'price': m, 'cost': m}\nadd = d.update\nadd(pair=[m, m])\n"
        "model(d)",
    },
    "masked": {
        "right": "from shop.optional import Masked\nmodel(Masked(m))\nmodel(Masked(m, None))",
        "field that was None": "from shop.optional import Masked\nmodel(Masked(m, «m»))",
        "None for a field": "from shop.optional import Masked\nmodel(Masked(«None»))",
    },
    "scalar": {"number for a tensor": "model(m, 3.0)"},
    "order": {
        "right": "from shop.inputs import Order\nmodel(Order(m, cost=m))",
        "field": "from shop.inputs import Order\nmodel(Order(m, cost=torch.ones(«3»)))",
        "dict for class": "model(«{'price': m, 'cost': m}»)",
        "other class": "from shop.outputs import Scores\nmodel(«Scores»(m))",
    },
}

# A compiled package raises for few faults, so these also look at the result.
_COMPILED_CALLS = {
    "right": "'net', {'price': 3 * m, 'cost': m}, mask=m",
    "other containers": "'net', [3 * m, m], mask=m",
    "no constant": "3 * m, m, mask=m",
    "keyword fixed": "'net', {'price': 3 * m, 'cost': m}, «masks»=m",
    "reordered keys": "'net', «{'cost': m, 'price': 3 * m}», mask=m",
    "too few tensors": "'net', «{'price': m}», mask=m",
    "dtype": "'net', {'price': 3 * m, 'cost': m}, mask=«m.long»()",
}

# These scripts define their own classes, to be short.
_IN_ONE_FILE = "  # treespec: ignore[class-in-main]"

CASES = {
    **SERVING_CASES,
    **{
        f"call compiled {name}": Case(
            "call-mismatch",
            "import torch, shop.outputs\n"
            + _COMPILED.format("'compiled.pt2'")
            + f"assert model({arguments}).buy.tolist() == [2, 2]",
        )
        for name, arguments in _COMPILED_CALLS.items()
    },
    **{f"export {name}": Case("unexportable-type", _HEAD + it) for name, it in _EXPORTS.items()},
    **{
        f"save {name}": Case("unsavable-type", _HEAD + it + _IN_ONE_FILE)
        for name, it in _SAVES.items()
    },
    **{
        f"load {name}": Case("load-before-import", f"import torch\n{it}")
        for name, it in _LOADS.items()
    },
    **{
        f"call {model} {name}": Case(
            "call-mismatch",
            f"import torch\nmodel = torch.export.load('{model}.pt2').module()\n{_SIZED}{code}",
        )
        for model, calls in _CALLS.items()
        for name, code in calls.items()
    },
}
