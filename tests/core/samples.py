"""Types of every sort of node, and seeded random trees of them."""

import dataclasses
import enum
import os
import random
from collections import OrderedDict, defaultdict, deque, namedtuple
from itertools import count
from typing import Any

import treespec_core as pytree

Point = namedtuple("Point", "x y")
Span = namedtuple("Span", "start stop step")
pytree.register_namedtuple(Span, serialized_type_name="samples.Span")


class Color(enum.Enum):
    RED = 1
    BLUE = 2


class Level(enum.IntEnum):
    LOW = 100


class Access(enum.Flag):
    READ = 1
    WRITE = 2


@pytree.dataclass(serialized_type_name="samples.Pair")
class Pair:
    left: Any
    right: Any = None


@pytree.dataclass(serialized_type_name="samples.Layer")
class Layer:
    weight: Any
    config: Any = pytree.field(default=None, pytree_node=False)


@dataclasses.dataclass
class Box:
    """Its context is JSON data."""

    items: list
    label: Any = None


@dataclasses.dataclass
class Scaled:
    """Its context needs hooks."""

    value: Any
    scale: tuple = (1, 2)


class Plain:
    def __init__(self, **attributes):
        vars(self).update(attributes)

    def __eq__(self, other):
        return type(other) is type(self) and vars(self) == vars(other)


class Bag(Plain):
    """Registered by its attributes."""


class Cache(Plain):
    """Registered as an object graph."""


class History(list):
    """A container that calling its class with the items would not restore."""

    def __init__(self, title, items):
        super().__init__(items)
        self.title = title


@dataclasses.dataclass(frozen=True)
class Array:
    """Enough of an array for the codec to make a leaf of it."""

    number: int
    shape = ()
    dtype = "int"

    def __array__(self):
        raise NotImplementedError


BOX_FUNCTIONS = (lambda box: (box.items, box.label), lambda items, label: Box(list(items), label))
SCALED_FUNCTIONS = (lambda s: ([s.value], s.scale), lambda items, scale: Scaled(items[0], scale))
SCALED_HOOKS = {
    "to_dumpable_context": lambda scale: {"over": scale[1], "of": scale[0]},
    "from_dumpable_context": lambda stored: (stored["of"], stored["over"]),
}
pytree.register_pytree_node(Box, *BOX_FUNCTIONS, serialized_type_name="samples.Box")
pytree.register_pytree_node(
    Scaled, *SCALED_FUNCTIONS, serialized_type_name="samples.Scaled", **SCALED_HOOKS
)
pytree.register_generic(Bag, serialized_type_name="samples.Bag")
pytree.register_object_graph(Cache, serialized_type_name="samples.Cache")

KEYS = ["a", "b", "weight", 'é\n"\\', "", "_t", 0, 7, -2.5, True, None]
SETTINGS = [None, 3, "relu", (1, [2]), {"z": 1, "a": {2: 3}}, Color.RED, float("inf"), b"\0", int]
LABELS = [None, "text", 4, [1, {"z": None, "a": 2.5}], {"fields": ["x"]}]


def _mapping(rng, child, keys=KEYS):
    return {key: child() for key in rng.sample(keys, rng.randrange(4))}


def _items(rng, child):
    return [child() for _ in range(rng.randrange(4))]


BUILT_IN = [
    _items,
    _mapping,
    lambda rng, child: tuple(_items(rng, child)),
    lambda rng, child: OrderedDict(_mapping(rng, child)),
    lambda rng, child: defaultdict(rng.choice([list, int, OrderedDict]), _mapping(rng, child)),
    lambda rng, child: deque(_items(rng, child), rng.choice([None, 5])),
    lambda rng, child: Span(child(), child(), child()),
]
IN_BOTH_DIALECTS = [
    *BUILT_IN,
    lambda rng, child: Pair(child(), child()),
    lambda rng, child: Box(_items(rng, child), rng.choice(LABELS)),
    lambda rng, child: Scaled(child(), (rng.randrange(3), 2)),
]
ENUM_KEYS = [lambda rng, child: _mapping(rng, child, [*Color, Level.LOW, "a", float("inf")])]
UNNAMED_TUPLES = [
    lambda rng, child: Point(child(), child()),
    lambda rng, child: os.terminal_size([child(), child()]),
]
EVERYTHING = [
    *IN_BOTH_DIALECTS,
    *UNNAMED_TUPLES,
    lambda rng, child: defaultdict(None, _mapping(rng, child)),
    lambda rng, child: Layer(child(), rng.choice(SETTINGS)),
    lambda rng, child: Bag(**_mapping(rng, child, ["p", "q", "r"])),
    lambda rng, child: Cache(layers=[Plain(keys=Array(-1))], setting=rng.choice(SETTINGS)),
]


def random_tree(seed, makers=EVERYTHING, depth=4, nones=0.1):
    """A tree whose leaves are distinct integers, with some `None`s among them."""
    rng = random.Random(seed)
    numbers = count(1)

    def grow(remaining):
        if remaining == 0 or (remaining < depth and rng.random() < 0.3):
            return None if rng.random() < nones else next(numbers)
        return rng.choice(makers)(rng, lambda: grow(remaining - 1))

    return grow(depth)


def nested(wrap, depth, leaf=0):
    for _ in range(depth):
        leaf = wrap(leaf)
    return leaf
