import pickle
from collections import OrderedDict, defaultdict, deque, namedtuple
from pathlib import Path

import pytest

import treespec_core as pytree
from tests.core.samples import Array, Bag, Box, Cache, Layer, Pair, Plain, Point
from treespec_core._internal import located_differences, paired_leaves

DATA = Path(__file__).parents[2] / "data"


def specs(*trees):
    return [pytree.tree_structure(tree) for tree in trees]


def unresolved(spec, dialect="native"):
    return pytree.treespec_loads(pytree.treespec_dumps(spec, dialect=dialect), resolve=False)


def load(name):
    return pytree.treespec_loads((DATA / name).read_bytes(), resolve=False)


def summary(first, second):
    return [
        (d.kind, pytree.keystr(d.path), pytree.keystr(d.context_path))
        for d in pytree.treespec_diff(first, second)
    ]


def cache(*windows):
    return Cache(layers=[Plain(keys=Array(0), window=window) for window in windows])


CHANGES = [
    ([[0]], [(0,)], [("type-changed", "[0]", "")]),
    ({}, OrderedDict(), [("type-changed", "", "")]),
    ([0], [[0]], [("leaf-vs-subtree", "[0]", "")]),
    ({"a": 0}, {"b": 0}, [("key-removed", "['a']", ""), ("key-added", "['b']", "")]),
    (Bag(a=0), Bag(a=0, b=0), [("key-added", ".b", "")]),
    (
        {"a": 0, "b": []},
        {"b": (), "a": 0},
        [("keys-reordered", "", ""), ("type-changed", "['b']", "")],
    ),
    ([0, []], [0, (), 0], [("length-changed", "", ""), ("type-changed", "[1]", "")]),
    (Point(0, [0]), Point(0, []), [("length-changed", ".y", "")]),
    (deque(maxlen=1), deque(maxlen=2), [("context-changed", "", ".maxlen")]),
    (defaultdict(int), defaultdict(list), [("context-changed", "", ".default_factory")]),
    (Box([], {"a": [1, 2]}), Box([], {"a": [1, 3]}), [("context-changed", "", "['a'][1]")]),
    (
        Layer(0, {"k": (1, 2)}),
        Layer(0, {"k": (1, 3)}),
        [("context-changed", "", ".config['k'][1]")],
    ),
    (cache(4, 4), cache(4, 8), [("context-changed", "", ".layers[1].window")]),
    (cache(4), cache(4, 4, 4), [("context-changed", "", ".layers[1]")]),
    (Cache(a=Array(0), b=Array(0)), Cache(b=Array(0), a=Array(0)), [("keys-reordered", "", "")]),
]


@pytest.mark.parametrize(("old", "new", "expected"), CHANGES)
def test_each_change_has_its_kind_and_place_resolved_or_not(old, new, expected):
    first, second = specs(old, new)
    assert summary(first, second) == expected
    assert summary(unresolved(first), unresolved(second)) == expected
    assert summary(first, unresolved(second)) == expected


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ([0], (0,), "at the root: expected list, found tuple"),
        ([0], [[0]], "at [0]: expected a leaf, found list with 1 child"),
        ([0], [0, 0], "at the root: expected list with 1 child, found 2"),
        ({"a": 0}, {"b": 0}, "at ['a']: dict lacks 'a', and has 'b'"),
        (
            dict.fromkeys("abcd"),
            dict.fromkeys("acbd"),
            "at the root: expected the order ..., 'b', 'c', ...; found ..., 'c', 'b', ...",
        ),
        (
            cache(4),
            cache(4, 8, 8),
            "at the root: the context of Cache differs at layers[1]: "
            "expected nothing, found Plain(keys=*, window=8) and 1 more",
        ),
        (
            Point(0, 0),
            namedtuple("Point", "x y", module="other")(0, 0),
            "at the root: expected tests.core.samples.Point, found other.Point",
        ),
    ],
)
def test_messages(old, new, line):
    assert str(pytree.treespec_diff(*specs(old, new))[0]) == line


def test_a_changed_option_is_a_difference():
    first, second = (pytree.tree_structure([0], none_is_leaf=mode) for mode in (True, False))
    assert [d.message for d in pytree.treespec_diff(first, second)] == [
        "expected none_is_leaf=True, found none_is_leaf=False"
    ]


def test_a_field_that_became_none_is_one_difference():
    text = pytree.treespec_dumps(pytree.tree_structure(Layer(0)), dialect="torch")
    with_none = text.replace("samples.Layer", "samples.Pair").replace("weight", "left")
    spec = pytree.treespec_loads(with_none.replace("config", "right"), resolve=False)
    assert summary(pytree.tree_structure(Pair(0, 0)), spec) == [("key-removed", ".right", "")]


def test_a_changed_context_layout_is_told_without_its_keys():
    old, new = (load(f"cases/02-cache-layout-drift.{age}.json") for age in ("old", "new"))
    (difference,) = pytree.treespec_diff(old, new)
    assert (difference.expected, difference.actual) == ("<keys>", "[<keys>, [None, None]]")


def test_nodes_and_leaves_are_located():
    first, second = specs({"a": [0, 0], "b": 0, "c": 0}, {"b": 0, "a": [0]})
    located = [(d.kind, at, other_at) for d, at, other_at in located_differences(first, second)]
    assert located == [("key-removed", 0, 0), ("keys-reordered", 0, 0), ("length-changed", 1, 2)]
    assert paired_leaves(first, second) == [(0, 1), (2, 0)]
    grown = Cache(extra=Array(0), **vars(cache(4, 4)))
    assert paired_leaves(*specs(cache(4, 4), grown)) == [(0, 1), (1, 2)]


@pytest.mark.parametrize(
    "operation",
    [
        lambda a, b: pytree.tree_map(max, a, b),
        lambda a, b: pytree.tree_map_with_path_(print, a, b),
        lambda a, b: pytree.tree_structure(a).flatten_up_to(b),
        pytree.tree_broadcast_prefix,
        pytree.broadcast_prefix,
        pytree.tree_broadcast_common,
        pytree.broadcast_common,
    ],
)
def test_one_tuple_among_160_leaves_gives_one_short_line(operation):
    first, second = ({f"layer{n}": {"w": [0, 0], "b": [0, 0]} for n in range(40)} for _ in "ab")
    second["layer17"]["b"] = (0, 0)
    with pytest.raises(pytree.StructureError) as caught:
        operation(first, second)
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, ValueError)
    assert str(error) == "the structures differ at ['layer17']['b']: expected list, found tuple"
    assert [error.difference] == pytree.treespec_diff(*specs(first, second))
    assert error.path == (pytree.MappingKey("layer17"), pytree.MappingKey("b"))


@pytest.mark.parametrize(
    ("prefix", "full", "ending"),
    [
        ([[0]], [1.5], "[0]: expected list with 1 child, found a leaf of type float"),
        ([[0]], [None], "[0]: expected list with 1 child, found None"),
        ({"a": 0}, {}, "['a']: dict lacks 'a' (expected the keys ['a'], found [])"),
        (Layer(0, 1), Layer(0, 2), "differs at config: expected 1, found 2"),
        (Box([0], "x"), Box([0], "y"), "the context of Box differs: expected 'x', found 'y'"),
    ],
)
def test_a_misfit_names_both_sides(prefix, full, ending):
    with pytest.raises(pytree.StructureError) as caught:
        pytree.tree_map(print, prefix, full)
    assert str(caught.value).endswith(ending)
