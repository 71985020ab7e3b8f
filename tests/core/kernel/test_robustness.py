"""Depth, cycles, threads, misbehaving types and garbage."""

import gc
import json
import pickle
import subprocess
import sys
import weakref
from collections import OrderedDict, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import treespec_core as pytree
from tests.core.samples import Array, Box, Cache, Layer, Pair, Plain, nested
from treespec_core._base.json_text import dump_json, parse_json

WRAPPERS = {
    "list": lambda child: [child],
    "dict": lambda child: {"k": child},
    "ordered": lambda child: OrderedDict(k=child),
    "dataclass": lambda child: Layer(child),
    "custom": lambda child: Box([child]),
}
WALKS = [
    pytree.tree_flatten,
    pytree.tree_leaves,
    pytree.tree_flatten_with_meta,
    pytree.tree_paths,
    lambda tree: pytree.tree_map(str, tree),
    lambda tree: pytree.tree_broadcast_prefix([0], tree),
]


def check_spec_operations(spec, twin, leaves):
    assert (spec, hash(spec), repr(spec)) == (twin, hash(twin), repr(twin))
    assert pytree.treespec_pprint(spec).count("*") == len(leaves)
    assert pickle.loads(pickle.dumps(spec)) == spec
    assert pytree.tree_structure(spec.unflatten(leaves)) == spec
    assert pytree.treespec_diff(spec, twin) == []
    text = pytree.treespec_dumps(spec)
    assert pytree.treespec_loads(text) == spec
    unresolved = pytree.treespec_loads(text, resolve=False)
    assert pickle.loads(pickle.dumps(unresolved)) == unresolved
    assert pytree.treespec_dumps(unresolved) == text
    assert repr(unresolved).count("*") == len(leaves)


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_depth_1000_works_in_every_operation(wrap):
    tree = nested(wrap, 1000, 5)
    leaves, spec = pytree.tree_flatten(tree)
    check_spec_operations(spec, pytree.tree_structure(tree), leaves)
    assert pytree.treespec_loads(pytree.treespec_dumps(spec, dialect="torch")) == spec
    assert pytree.tree_leaves(pytree.tree_map(str, tree)) == ["5"]
    assert pytree.tree_leaves(pytree.tree_map(pow, tree, tree)) == [5**5]
    assert pytree.broadcast_common(1, tree) == ([1], [5])
    assert pytree.tree_leaves(pytree.tree_broadcast_prefix(1, tree)) == [1]
    assert pytree.tree_leaves(pytree.tree_transpose(spec, pytree.treespec_leaf(), tree)) == [5]
    assert pytree.tree_flatten_with_meta(tree, str)[1] == ["5"]
    assert pytree.path_to_slice(spec, spec.paths()[0]) == slice(0, 1)
    assert len(pytree.treespec_slices(spec)) == 1001
    assert spec.walk([5], lambda cls, context, children: children[0] + 1) == 1005
    assert spec.transform(lambda node: node) == spec
    assert pytree.tree_leaves(pytree.treespec_empty_template(spec)) == [None]
    (difference,) = pytree.treespec_diff(spec, pytree.tree_structure(nested(wrap, 999, 5)))
    assert len(difference.path) == 999
    assert len(str(difference)) < 300


@pytest.mark.parametrize(
    "make",
    [
        lambda end: Cache(next=nested(lambda child: Plain(next=child), 999, end)),
        lambda end: Cache(next=nested(lambda child: {0: child}, 999, end)),
        lambda end: Box([Array(0)], nested(lambda child: {"k": [child]}, 500, str(end))),
        lambda end: Layer(Array(0), nested(lambda child: (child,), 1000, str(end))),
    ],
    ids=["objects", "items", "json", "meta"],
)
def test_a_context_may_be_as_deep(make):
    leaves, spec = pytree.tree_flatten(make(Array(0)))
    check_spec_operations(spec, pytree.tree_structure(make(Array(0))), leaves)
    (difference,) = pytree.treespec_diff(spec, pytree.tree_structure(make(1)))
    assert len(difference.context_path) >= 1000
    if spec.type is not Layer:
        assert pytree.treespec_loads(pytree.treespec_dumps(spec, dialect="torch")) == spec


def test_deep_json_is_written_as_json_writes_it():
    core = {"a": [], "b": {}, "c": [1, {"é": None}, []], 2: 1.5}
    text = dump_json(nested(lambda child: [child], 20000, core))
    assert text == "[" * 20000 + json.dumps(core) + "]" * 20000
    assert dump_json(parse_json(text)) == text


@pytest.mark.parametrize("walk", WALKS)
def test_a_deeper_tree_is_refused_by_path(walk):
    with pytest.raises(ValueError, match=r"deeper than 1000 levels at \[0\]\['k'\]"):
        walk([nested(WRAPPERS["dict"], 1001)])


def test_a_deeper_spec_or_object_is_refused():
    spec = pytree.tree_structure(nested(WRAPPERS["list"], 600))
    with pytest.raises(ValueError, match="deeper than 1000"):
        pytree.treespec_dumps(spec.compose(spec))
    with pytest.raises(ValueError, match="deeper than 1000"):
        pytree.flatten_to_context(nested(WRAPPERS["list"], 1001))


@pytest.mark.parametrize("walk", WALKS)
def test_a_cycle_is_named_by_both_its_ends(walk):
    pair = Pair(0)
    pair.right = {"back": pair}
    with pytest.raises(
        ValueError, match=r"the Pair at \[0\]\.right\['back'\] is the one at \[0\]$"
    ):
        walk([pair])


def test_sharing_deep_down_is_no_cycle():
    shared = [[1]]
    assert pytree.tree_leaves(nested(WRAPPERS["list"], 40, [shared, [shared], shared])) == [1] * 3


@pytest.mark.parametrize(
    ("result", "error", "words"),
    [
        (None, TypeError, "not NoneType"),
        (([],), RuntimeError, "2 or 3 items, not 1"),
        ((5, None), TypeError, "an iterable of children, not int"),
        (([1], None, ["a", "b"]), RuntimeError, "one entry for each of 1 child, not 2"),
    ],
)
@pytest.mark.parametrize("walk", WALKS[:5])
def test_a_misbehaving_flatten_function_is_reported_with_its_type(result, error, words, walk):
    pytree.register_pytree_node(Plain, lambda _: result, lambda *_: Plain())
    with pytest.raises(error, match=f"the flatten function of Plain must return .*{words}"):
        walk([Plain()])


def test_a_flatten_function_s_own_error_gains_the_type_and_path():
    pytree.register_pytree_node(Plain, lambda plain: plain.missing, lambda *_: Plain())
    with pytest.raises(AttributeError) as caught:
        pytree.tree_flatten({"a": [0, Plain()]})
    notes = ["in the flatten function of Plain", "while flattening ['a'][1]"]
    assert caught.value.__notes__ == notes


def test_stop_iteration_from_a_callback_does_not_end_a_map_early():
    def stop(*leaves):
        raise StopIteration

    for trees in ([[1]], [[1], [2]]):
        for mapper in (pytree.tree_map, pytree.tree_map_):
            with pytest.raises(StopIteration):
                mapper(stop, *trees)


def test_registration_is_safe_across_threads():
    def contend(cls):
        with suppress(ValueError):
            return pytree.register_generic(cls)

    def churn(number):
        cls = type(f"Churn{number}", (Plain,), {})
        for _ in range(30):
            pytree.register_generic(cls)
            assert pytree.tree_leaves([cls(a=1), Pair(2, 3)]) == [1, 2, 3]
            pytree.unregister_pytree_node(cls)
            assert pytree.tree_is_leaf(cls())

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(churn, range(8)))
            assert sum(filter(None, (won is Plain for won in pool.map(contend, [Plain] * 64)))) == 1
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize(
    "operation",
    [
        lambda fn, tree: pytree.tree_flatten(tree, is_leaf=lambda x: fn(x) is None),
        lambda fn, tree: next(pytree.tree_iter(tree, is_leaf=lambda x: fn(x) is None)),
        lambda fn, tree: pytree.tree_map(fn, nested(WRAPPERS["list"], 50, tree)),
        lambda fn, tree: pytree.tree_map(fn, tree, tree),
        lambda fn, tree: pytree.tree_map(fn, tree, {"a": (), "b": tree}),
        lambda fn, tree: pytree.tree_map_with_path(lambda _, x: fn(x), tree),
        lambda fn, tree: pytree.tree_map_only(Array, fn, tree),
        lambda fn, tree: pytree.tree_flatten_with_meta(tree, fn),
        lambda fn, tree: pytree.tree_transpose_map(lambda x: [fn(x)], tree),
        lambda fn, tree: pytree.tree_broadcast_common(tree, tree),
        lambda fn, tree: pytree.tree_structure(tree).traverse(pytree.tree_leaves(tree), fn, fn),
        lambda fn, tree: pytree.unflatten_from_context(*pytree.flatten_to_context(tree)[::-1]),
        lambda fn, tree: pytree.context_problems([tree, fn]),
        lambda fn, tree: pytree.flatten_to_context([tree, fn]),
    ],
)
def test_no_operation_leaves_a_cycle_that_holds_leaves_or_callbacks(operation):
    def callback(first, *others):
        return first

    leaf = Array(0)
    watched = [weakref.ref(leaf), weakref.ref(callback)]
    gc.disable()
    try:
        with suppress(pytree.StructureError, TypeError):
            operation(callback, {"a": [leaf], "b": Pair(leaf, Cache(keys=leaf))})
        del leaf, callback
        assert [reference() for reference in watched] == [None, None]
    finally:
        gc.enable()


def test_importing_loads_nothing_heavy():
    heavy = {
        "dataclasses",
        "inspect",
        "json",
        "numpy",
        "torch",
        "jax",
        "optree",
        "transformers",
        "treespec_lsp",
    }
    code = "from sys import modules as m; o = {*m}; from treespec_core import *; print(*{*m} - o)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "treespec_core" in loaded
    assert heavy.isdisjoint(loaded)


@pytest.mark.parametrize("is_collecting", [True, False])
def test_callbacks_and_callers_find_the_collector_as_it_was(is_collecting):
    pytree.register_pytree_node(Plain, lambda _: ((), None), lambda *_: gc.isenabled())
    plain, with_callback = (pytree.tree_structure([it, [[]] * 20_000]) for it in ((), Plain()))
    (gc.enable if is_collecting else gc.disable)()
    try:
        assert with_callback.unflatten([])[0] is is_collecting
        plain.unflatten([])
        assert gc.isenabled() is is_collecting
    finally:
        gc.enable()


@pytest.mark.parametrize("mapping", [dict, OrderedDict])
def test_a_key_finds_the_collector_as_it_was_and_may_switch_it_off(mapping):
    seen = []

    class Key:
        def __hash__(self):
            seen.append(gc.isenabled())
            gc.disable()
            return 0

    try:
        spec = pytree.tree_structure([mapping({Key(): 0}), [[]] * 20_000])
        seen.clear()
        gc.enable()
        spec.unflatten([0])
        assert (seen[0], gc.isenabled()) == (True, False)
    finally:
        gc.enable()


@pytest.mark.parametrize("key", [float("nan"), (1, float("nan"))])
@pytest.mark.parametrize("make", [dict, lambda items: defaultdict(list, items)])
def test_a_pickled_spec_of_sorted_keys_rebuilds_a_key_that_is_not_equal_to_its_copy(make, key):
    tree = make({"b": 1, key: 2, "a": 3})
    with pytree.dict_insertion_ordered(False):
        leaves, spec = pytree.tree_flatten(tree)
    loaded = pickle.loads(pickle.dumps(spec))

    rebuilt = loaded.unflatten(leaves)

    assert repr(rebuilt) == repr(tree)
    assert loaded.flatten_up_to(rebuilt) == leaves
    with pytest.raises(pytree.StructureError):
        loaded.flatten_up_to(tree)
