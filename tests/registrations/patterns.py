"""A project that registers in every way we know. tests/peers imports it for real."""

import json

_NOTEBOOK = {
    "cells": [
        {"cell_type": "markdown", "source": ["register_dataclass(Prose)"]},
        {"cell_type": "code", "source": ["%pip install torch\n", "import dataclasses, torch\n"]},
        {"cell_type": "code", "source": "this cell is broken ("},
        {
            "cell_type": "code",
            "source": [
                "@dataclasses.dataclass\n",
                "class Sample:\n",
                "    x: int\n",
                "files = !ls\n",
                "torch.export.register_dataclass(\n",
                "    Sample, serialized_type_name=f'{Sample.__module__}.Sample')",
            ],
        },
    ]
}
NOTEBOOK = f"#- explore.ipynb\n{json.dumps(_NOTEBOOK)}\n"

PROJECT = """
#- src/shop/__init__.py
from .helpers import node as exported_node
from .bases import *
#- src/shop/names.py
PREFIX = "shop"
VERSION = 2
class Names:
    ORDER = PREFIX + ".order"
#- src/shop/compat.py
try:
    from torch.utils._pytree import register_pytree_node as add_node
except ImportError:
    add_node = None
from torch.utils import _pytree as trees
#- src/shop/aliases.py
$TORCH
import torch
import torch.utils._cxx_pytree as cxx
from torch.export import register_dataclass as export_dataclass
from torch._export.utils import register_dataclass_as_pytree_node
from . import compat
from .compat import add_node
from .names import PREFIX, VERSION, Names
class A: ...
class B: ...
class C: ...
class D: ...
class E: ...
class G: ...
class H: ...
class Outer:
    class Inner: ...
@dataclasses.dataclass
class Row:
    left: int
    right: int = 0
@dataclasses.dataclass
class Cell:
    value: int
class Net(torch.nn.Module): ...
pytree.register_pytree_node(A, *F, serialized_type_name="a literal")
add_node(B, *F, serialized_type_name=f"{PREFIX}.B.v{VERSION}")
compat.trees._private_register_pytree_node(C, *F, serialized_type_name=Names.ORDER)
torch.utils._pytree.register_pytree_node(
    cls=D, flatten_fn=F[0], unflatten_fn=F[1], serialized_type_name=__name__ + "." + D.__name__
)
cxx.register_pytree_node(E, *F, serialized_type_name="%s:%s" % (E.__module__, E.__qualname__))
options = {"serialized_type_name": "{0.__module__}/{name}".format(G, name="g".upper())}
pytree.register_pytree_node(G, *F, **options)
pytree.register_pytree_node(H, *F, serialized_type_name="")
pytree.register_pytree_node(
    Outer.Inner, *F, serialized_type_name=".".join([Outer.__module__, Outer.Inner.__qualname__])
)
export_dataclass(Row, serialized_type_name="shop.Row")
register_dataclass_as_pytree_node(Cell, serialized_type_name="shop.Cell")
torch._export.utils.register_module_as_pytree_input_node(Net)
#- src/shop/helpers.py
$TORCH
import functools
def _name_of(cls):
    return f"{cls.__module__}.{cls.__qualname__}"
def node(cls=None, *, name=None):
    if cls is None:
        return functools.partial(node, name=name)
    cls = dataclasses.dataclass(cls)
    pytree.register_dataclass(cls, serialized_type_name=name or _name_of(cls))
    return cls
def versioned(version):
    def decorate(cls):
        name = f"{cls.__name__.lower()}@{version}"
        pytree.register_pytree_node(cls, *F, serialized_type_name=name)
        return cls
    return decorate
class Catalogue:
    def __init__(self, prefix):
        self.prefix = prefix
    def add(self, cls):
        pytree.register_pytree_node(cls, *F, serialized_type_name=self.prefix + cls.__name__)
        return cls
catalogue = Catalogue("catalogue.")
#- src/shop/decorated.py
import dataclasses, typing
import shop
from .helpers import catalogue, node, versioned
@node
class Plain:
    first: int
    hidden: int = dataclasses.field(default=0, init=False)
@shop.exported_node(name="shop.Named")
class Named(Plain):
    limit: "typing.ClassVar[int]" = 3
    second: list = dataclasses.field(default_factory=list)
@versioned(3)
class Old: ...
@catalogue.add
class Listed: ...
#- src/shop/loops.py
$TORCH
from .models import Left, Right
class One: ...
class Two: ...
class Three: ...
class _Private: ...
Pair = collections.namedtuple("Pair", "a, b", defaults=[0])
class Triple(typing.NamedTuple):
    a: int
    b: int
    c: int = 0
for cls in (Left, Right):
    pytree.register_pytree_node(cls, *F, serialized_type_name=f"{cls.__module__}.{cls.__name__}")
for name, cls in {"loop.one": One, "loop.two": Two}.items():
    if cls not in pytree.SUPPORTED_NODES:
        pytree.register_pytree_node(cls, *F, serialized_type_name=name)
for cls in [Three, _Private]:
    if cls.__name__.startswith("_"):
        continue
    pytree.register_pytree_node(cls, *F, serialized_type_name="loop." + cls.__name__)
[
    pytree._register_namedtuple(cls, serialized_type_name=name)
    for cls, name in zip([Pair, Triple], ["loop.Pair", "loop.Triple"])
]
#- src/shop/models.py
class Left: ...
class Right: ...
#- src/shop/bases.py
$TORCH
def _enrol(cls):
    pytree.register_pytree_node(cls, *F, serialized_type_name=f"{cls.__module__}.{cls.__name__}")
class Record:
    def __init_subclass__(cls, enrol=True, **kwargs):
        super().__init_subclass__(**kwargs)
        if enrol:
            _enrol(cls)
class Meta(type):
    def __new__(mcs, name, bases, namespace):
        cls = super().__new__(mcs, name, bases, namespace)
        if bases:
            pytree.register_pytree_node(cls, *F, serialized_type_name=f"meta.{name}")
        return cls
class Root(metaclass=Meta): ...
#- src/shop/middle.py
from shop import Record, Root
class Middle(Record):
    def __init_subclass__(cls, **kwargs):
        super().__init_subclass__(**kwargs)
class Aloof(Record, enrol=False): ...
class Wall(Record):
    def __init_subclass__(cls): ...
class Branch(Root): ...
#- src/shop/deep/leaves.py
from ..middle import Middle as Parent, Wall
class Leaf(Parent): ...
class BehindWall(Wall): ...
#- src/shop/guarded.py
$TORCH
import sys
class InIf: ...
class InTry: ...
class Called: ...
class Later: ...
class InMethod: ...
class InScript: ...
class Never: ...
class Nameless: ...
if sys.version_info >= (3, 8):
    pytree.register_pytree_node(InIf, *F, serialized_type_name="guarded.InIf")
try:
    pytree.register_pytree_node(InTry, *F, serialized_type_name="guarded.InTry")
except ValueError:
    pass
_done = False
def _setup():
    global _done
    if _done:
        return
    _done = True
    pytree.register_pytree_node(Called, *F, serialized_type_name="guarded.Called")
_setup()
def enable():
    pytree.register_pytree_node(Later, *F, serialized_type_name="guarded.Later")
class Exporter:
    def __init__(self):
        pytree.register_pytree_node(InMethod, *F, serialized_type_name="guarded.InMethod")
if False:
    pytree.register_pytree_node(Never, *F, serialized_type_name="guarded.Never")
pytree.register_pytree_node(Nameless, *F)
if __name__ == "__main__":
    pytree.register_pytree_node(InScript, *F, serialized_type_name="guarded.InScript")
#- src/shop/queued.py
$TORCH
QUEUE = []
def queue(cls):
    QUEUE.append(cls)
    return cls
@queue
class Waiting: ...
for each in QUEUE:
    pytree.register_pytree_node(each, *F, serialized_type_name=f"queued.{each.__name__}")
#- src/shop/elsewhere.py
import jax
import optree
from optree import register_pytree_node
class WithJax: ...
class WithOptree: ...
jax.tree_util.register_pytree_node(WithJax, lambda it: ((), None), lambda *_: WithJax())
jax.export.register_pytree_node_serialization(
    WithJax, serialized_name="shop.WithJax", serialize_auxdata=bytes, deserialize_auxdata=bytes
)
register_pytree_node(WithOptree, lambda it: ((), None), lambda *_: WithOptree(), namespace="shop")
#- src/shop/native.py
$TORCH
import treespec_core
import treespec_core as engine
from treespec_core import dataclass, field, register_node
scoped = treespec_core.reexport(namespace="scoped", module="shop.scoped_trees")
class Function: ...
class Generic: ...
class Graph: ...
class Gone: ...
engine.register_pytree_node(Function, *F)
engine.register_generic(Generic, ["x"], serialized_type_name="native.Generic")
engine.register_object_graph(Graph)
engine.register_pytree_node(Gone, *F)
engine.unregister_pytree_node(Gone)
@dataclass(frozen=True, namespace="space")
class Frozen:
    x: int
    unit: str = field(default="m", pytree_node=False)
@register_node("space")
@dataclasses.dataclass
class Flagged:
    y: int
@dataclasses.dataclass
class Chosen:
    z: int
engine.register_dataclass(Chosen, ["z"], [])
@engine.register_pytree_node_class
class Methods:
    def __tree_flatten__(self):
        return (), None
    @classmethod
    def __tree_unflatten__(cls, context, children):
        return cls()
Made = engine.make_dataclass("Made", ["a", ("b", int, 0)], serialized_type_name="native.Made")
Span = engine.register_namedtuple(collections.namedtuple("Span", ["low", "high"]))
#- src/shop/uses_scoped.py
from shop.native import scoped
@scoped.dataclass
class Bound:
    x: int
@scoped.dataclass(namespace="")
class Unbound:
    x: int
#- src/shop/broken.py
import torch.utils._pytree as pytree
pytree.register_dataclass(Broken, serialized_type_name="shop.Broken"
"""

# The module whose import registers each name.
TORCH_NAMES = {
    name: f"shop.{module}"
    for module, names in {
        "aliases": [
            *("a literal", "shop.B.v2", "shop.order", "shop.aliases.D", "shop.aliases:E", ""),
            *("shop.aliases/G", "shop.aliases.Outer.Inner", "shop.Row", "shop.Cell"),
            "shop.aliases.Net",
        ],
        "decorated": ["shop.decorated.Plain", "shop.Named", "old@3", "catalogue.Listed"],
        "loops": [
            *("shop.models.Left", "shop.models.Right", "loop.one", "loop.two", "loop.Three"),
            *("loop.Pair", "loop.Triple"),
        ],
        "middle": ["shop.middle.Middle", "shop.middle.Wall", "meta.Branch"],
        "deep.leaves": ["shop.deep.leaves.Leaf"],
        "guarded": ["guarded.InIf", "guarded.InTry", "guarded.Called"],
        "queued": ["queued.Waiting"],
    }.items()
    for name in names
}

TORCH_CALLS = {
    "guarded.Later": "shop.guarded.enable()",
    "guarded.InMethod": "shop.guarded.Exporter()",
    "guarded.InScript": "python -m shop.guarded",
}

# The namespace and the module of each name.
NATIVE_NAMES = {
    "shop.native.Function": ("", "shop.native"),
    "native.Generic": ("", "shop.native"),
    "shop.native.Graph": ("", "shop.native"),
    "shop.native.Frozen": ("space", "shop.native"),
    "shop.native.Flagged": ("space", "shop.native"),
    "shop.native.Chosen": ("", "shop.native"),
    "shop.native.Methods": ("", "shop.native"),
    "native.Made": ("", "shop.native"),
    "shop.native.Span": ("", "shop.native"),
    "shop.uses_scoped.Bound": ("scoped", "shop.uses_scoped"),
    "shop.uses_scoped.Unbound": ("", "shop.uses_scoped"),
}
