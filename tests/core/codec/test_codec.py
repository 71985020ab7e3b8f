import enum
import functools
import json
import random
import re
import sys
import threading
import types
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from fractions import Fraction

import pytest

import treespec_core as pytree
from tests.core.samples import Access, Array, Cache, Color, Level, Plain, Point

Single = namedtuple("Single", "only")


class Window:
    __slots__ = ("__secret", "size", "unset")

    def __init__(self, size):
        self.size, self.__secret = size, "s"

    def __eq__(self, other):
        return (self.size, self.__secret) == (other.size, other.__secret)


class MixedWindow(Window):
    def __eq__(self, other):
        return super().__eq__(other) and vars(self) == vars(other)


class Labelled(list):
    def __init__(self, label, items):
        super().__init__(items)
        self.label = label

    def __eq__(self, other):
        return list(self) == list(other) and self.label == other.label


class Options(OrderedDict):
    def __eq__(self, other):
        return super().__eq__(other) and vars(self) == vars(other)


class Wary:
    def __new__(cls, *arguments):
        raise AssertionError("rebuilding ran the class's own code")


class Text(str):
    pass


def with_attribute(value):
    value.note = Array(9)
    return value


ATOMS = [
    *(None, True, 7, -0.0, float("inf"), "é", 1.5 - 2j, b"\x00\xff", range(1, 9, 2), Plain),
    *(Color.RED, Level.LOW, Access.READ | Access.WRITE, Access(0), Fraction(1, 3)),
]
CONTAINERS = [
    lambda a, b: [a, b],
    lambda a, b: (a, b),
    lambda a, b: {"z": a, "a": b},
    lambda a, b: {"_t": a, "i": b},
    lambda a, b: {(1, Color.RED): a, 2: b},
    lambda a, b: OrderedDict({2: a, "_t": b}),
    lambda a, b: defaultdict(list, _t=a, v=b),
    lambda a, b: [Counter(x=2), {1, "x"}, frozenset([b"x"]), bytearray(b"ab")],
    lambda a, b: deque([a, b], maxlen=3),
    lambda a, b: Point(a, Single(b)),
    lambda a, b: slice(a, b),
    lambda a, b: Plain(first=a, _t=b),
    lambda a, b: types.SimpleNamespace(a=a, b=Window(b)),
    lambda a, b: with_attribute(MixedWindow(a)),
    lambda a, b: Labelled(a, [b]),
    lambda a, b: with_attribute(Options(k=a, j=b)),
]


def random_object(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return Array(rng.randrange(99)) if rng.random() < 0.3 else rng.choice(ATOMS)
    return rng.choice(CONTAINERS)(random_object(rng, depth - 1), random_object(rng, depth - 1))


def test_random_objects_come_back_through_json():
    for seed in range(300):
        original = random_object(random.Random(seed), 3)
        leaves, context = pytree.flatten_to_context(original)
        assert pytree.context_problems(original) == []
        assert all(type(leaf) is Array for leaf in leaves)
        rebuilt = pytree.unflatten_from_context(json.loads(json.dumps(context)), leaves)
        assert rebuilt == original
        assert pytree.flatten_to_context(rebuilt) == (leaves, context)  # So the types agree too.


def test_a_graph_node_s_accessors_reach_its_arrays():
    for seed in range(100):
        cache = Cache(content=random_object(random.Random(seed), 3))
        accessors, leaves, spec = pytree.tree_flatten_with_accessor(cache)
        assert [accessor(cache) for accessor in accessors] == leaves
        assert repr(spec).count("*") == len(leaves)
        assert pytree.treespec_loads(pytree.treespec_dumps(spec)) == spec


def test_a_local_class_can_be_the_root_of_a_graph():
    @pytree.register_object_graph
    class Local(Plain): ...

    assert pytree.tree_map(lambda _: 1, Local(a=[Array(0)], b=2)) == Local(a=[1], b=2)


@pytest.mark.parametrize(
    "value",
    [
        *(Plain().__eq__, threading.Lock(), lambda: 0, len, sys, re.compile("a"), iter([])),
        *(functools.partial(int), Text("a"), ValueError("a"), sys.version_info),
        *(type("Unnamed", (), {})(), enum.Enum("Unnamed", "A").A, re.RegexFlag(1 << 20)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_cannot_be_stored_is_named_with_its_path(value):
    cache = Plain(layers=[0, 0, 0, Plain(window=value)])
    with pytest.raises(TypeError, match=rf"{type(value).__name__} at layers\[3\]\.window: "):
        pytree.flatten_to_context(cache)
    assert pytree.context_problems(cache) == [("layers[3].window", type(value))]


def test_all_problems_are_listed_at_once():
    shared = [1]
    cache = Plain(hook=len, twice=[shared, shared], keyed={Array(0): 1}, layers=[Plain()])
    cache.layers[0].owner = cache.layers
    assert list(map(str, pytree.context_problems(cache))) == [
        "cannot store builtin_function_or_method at hook: it is a function",
        "cannot store Array at keyed.keys()[0]: an array cannot be a leaf here",
        "cannot store list at layers[0].owner: it closes a cycle, back to layers",
    ]
    with pytest.raises(ValueError, match=r"list at \[0\]\.owner: it closes a cycle"):
        pytree.flatten_to_context(cache.layers)


@pytest.mark.parametrize(
    ("context", "words"),
    [
        ({"_t": "type", "p": "this:s"}, "the module 'this', which is not imported"),
        ({"_t": "seq", "p": "builtins:sorted", "v": []}, "is not a class"),
        ({"_t": "obj", "p": "json:loads", "s": {}}, "is not a class"),
        ({"_t": "seq", "p": "builtins:int", "v": []}, "is not a sequence or set"),
        ({"_t": "map", "p": "builtins:list", "v": {}}, "is not a dict"),
        ({"_t": "map", "p": "builtins:dict", "v": {}, "f": None}, "has no default factory"),
        ({"_t": "enum", "p": "builtins:int", "n": "real"}, "is not an enum"),
        ({"_t": "enum", "p": "tests.core.samples:Color", "n": "RED|BLUE"}, "has no member"),
        ({"_t": "obj", "p": "builtins:int", "s": {}}, "cannot be rebuilt from attributes"),
        ({"_t": "obj", "p": f"{__name__}:Window", "s": {"x": 1}}, "has no slot 'x'"),
        ({"_t": "nope"}, "unknown tag 'nope'"),
        ({"_t": "tensor", "i": 0}, "there is no child 0"),
        ({"_t": "tensor", "i": -1}, "there is no child -1"),
        ({"_t": "bytes", "s": "xy"}, "hexadecimal digits"),
        ({"_t": "range", "v": [1]}, "start, stop and step"),
        ({"_t": "items", "v": [[[1], 2]]}, "an array cannot be a key"),
    ],
)
def test_rebuilding_refuses_with_the_place(context, words):
    with pytest.raises(ValueError, match=r"\['layers'\]\[0\].*" + re.escape(words)):
        pytree.unflatten_from_context({"layers": [context]}, [])
    assert "this" not in sys.modules


def test_rebuilding_runs_no_constructor_and_wakes_no_lazy_module(monkeypatch):
    rebuilt = pytree.unflatten_from_context({"_t": "obj", "p": f"{__name__}:Wary", "s": {}}, [])
    assert type(rebuilt) is Wary
    lazy = types.ModuleType("lazy")
    lazy.__getattr__ = lambda name: pytest.fail("the module's __getattr__ ran")
    monkeypatch.setitem(sys.modules, "lazy", lazy)
    with pytest.raises(ValueError, match="has no class 'Thing'"):
        pytree.unflatten_from_context({"_t": "type", "p": "lazy:Thing"}, [])


def test_a_class_may_be_named_with_dots_alone():
    context = {"_t": "type", "p": "collections.OrderedDict"}
    assert pytree.unflatten_from_context(context, []) is OrderedDict
