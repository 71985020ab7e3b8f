"""The C kernel against the pure one, and what only C can get wrong.

`make kernel` fails unless the C kernel loads, so CI does not skip these.
"""

import dataclasses
import gc
import os
import pickle
import random
import subprocess
import sys
import threading
import weakref
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import pytest

import treespec_core as pytree
from tests.core.samples import EVERYTHING, Box, Layer, Pair, Plain, Point, nested, random_tree
from tests.platforms import needs_signals
from treespec_core._internal import KERNEL_NAME, LEAF, Node, nodes_of
from treespec_core._kernel import pure
from treespec_core._kernel.active import kernel

pytestmark = pytest.mark.skipif(KERNEL_NAME != "C", reason="the C kernel is not in use")

clear_caches = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache

FUNCTIONS = [name for name in vars(kernel) if name in vars(pure) and not name.startswith("_")]


@pytree.dataclass(kw_only=True)
class ByKeyword:
    first: Any
    second: Any
    mode: Any = pytree.field(default="same", pytree_node=False)


@dataclasses.dataclass
class Late:
    value: Any
    label: Any = dataclasses.field(init=False, default="late")


@pytree.dataclass
class Checked:
    """Refuses the leaves of `OPERATIONS`, which are strings."""

    value: Any

    def __post_init__(self):
        if isinstance(self.value, str):
            raise TypeError(f"no text: {self.value}")


class TooShort(Point):
    __repr__ = tuple.__repr__


def without_field(child):
    pair = Pair(child, 0)
    del pair.left
    return pair


def moved_to_end(rng, child):
    ordered = OrderedDict(a=child(), b=child())
    ordered.move_to_end(rng.choice("ab"))
    return ordered


pytree.register_dataclass(Late, ["value"], ["label"])
MAKERS = [
    *EVERYTHING,
    moved_to_end,
    lambda rng, child: ByKeyword(first=child(), second=child(), mode=rng.choice(["a", "b"])),
    lambda rng, child: Late(child()),
    lambda rng, child: Checked(child()),
    lambda rng, child: {key: child() for key in rng.sample("abc", rng.randrange(4))},
    lambda rng, child: [{"w": 0, "b": 0} for _ in range(rng.choice([2, 40]))],
]
FAULTY = [
    lambda rng, child: without_field(child()),
    lambda rng, child: Box(None),
    lambda rng, child: tuple.__new__(TooShort, [child()]),
]


def flatten(tree, other, callback, **options):
    leaves, spec = pytree.tree_flatten(tree, **options)
    return leaves, spec, pickle.dumps(spec), spec.paths()


def compare(tree, other, callback, **options):
    first, twin, second = (pytree.tree_structure(it, **options) for it in (tree, tree, other))
    loaded = pickle.loads(pickle.dumps(first))
    return first == second, first == twin, hash(first) == hash(twin) == hash(loaded)


def unflatten(tree, other, callback, **options):
    spec = pytree.tree_structure(tree, **options)
    return spec.unflatten(f"leaf {n}" for n in range(spec.num_leaves))


OPERATIONS = {
    "flatten": flatten,
    "compare": compare,
    "unflatten": unflatten,
    "is_leaf": lambda t, _, fn, **o: pytree.tree_flatten(t, is_leaf=lambda x: not fn(x), **o),
    "leaves": lambda t, _, fn, **o: pytree.tree_leaves(t, **o),
    "leaves, is_leaf": lambda t, _, fn, **o: pytree.tree_leaves(
        t, is_leaf=lambda x: not fn(x), **o
    ),
    "map": lambda t, _, fn, **o: pytree.tree_map(fn, t, **o),
    "map of two": lambda t, _, fn, **o: pytree.tree_map(fn, t, t, **o),
    "map of three": lambda t, other, fn, **o: pytree.tree_map(fn, t, t, other, **o),
    "up to": lambda t, other, fn, **o: pytree.tree_structure(t, **o).flatten_up_to(other),
}


def outcome(operation, seed, tree, other):
    """All that a caller can see: the result or the error, and the calls of its function."""
    rng = random.Random(seed)
    failing_call = rng.randrange(30)
    error = rng.choice([KeyError, StopIteration, KeyboardInterrupt])
    calls = []

    def callback(*values):
        calls.append(list(map(id, values)))
        if len(calls) == failing_call:
            raise error("from the callback")
        return "" if len(calls) % 5 == 0 else f"call {len(calls)}"

    try:
        with pytree.dict_insertion_ordered(rng.random() < 0.7):
            result = operation(tree, other, callback, none_is_leaf=rng.random() < 0.5)
    except BaseException as caught:
        return type(caught), str(caught), getattr(caught, "__notes__", None), len(calls)
    return "returned", repr(result), len(calls)


def pair_of_trees(seed):
    makers = MAKERS + FAULTY * (seed % 4 == 0)
    depths = [(4, 4), (3, 4), (4, 3)][seed % 3]
    return [random_tree(seed, makers, depth) for depth in depths]


@pytest.fixture
def printable_samples(monkeypatch):
    monkeypatch.setattr(Plain, "__repr__", lambda self: repr(vars(self)), raising=False)
    monkeypatch.setattr(Pair, "__repr__", lambda self: repr(vars(self)))


@pytest.mark.usefixtures("printable_samples")
@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_both_kernels_give_the_same_results_errors_notes_and_pickles(operation, monkeypatch):
    cases = [(seed, *pair_of_trees(seed)) for seed in range(300)]
    compiled = [outcome(operation, *case) for case in cases]
    assert len(FUNCTIONS) == 8
    for name in FUNCTIONS:
        monkeypatch.setattr(kernel, name, getattr(pure, name))
    for case, found in zip(cases, compiled, strict=True):
        assert found == outcome(operation, *case), f"seed {case[0]}"
    assert 30 < sum(found[0] == "returned" for found in compiled) < len(cases)


def reachable(root):
    """The objects inside `root`, classes and kinds included, but nothing inside those."""
    found, pending = {}, [root]
    while pending:
        item = pending.pop()
        if id(item) not in found and type(item) not in (int, type(None)):
            found[id(item)] = item
            if not callable(item) and not hasattr(item, "shortcut"):
                pending += gc.get_referents(item)
    return list(found.values())


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_no_reference_is_leaked_or_lost(operation):
    cycle = [object()]
    cycle.append({"back": cycle})
    pairs = [
        *map(pair_of_trees, range(24)),
        [cycle] * 2,
        [nested(lambda it: [it], 50, [object()])] * 2,
    ]
    specs = [pytree.tree_structure(tree) for seed, (tree, _) in enumerate(pairs[:24]) if seed % 4]
    # The counts of immortal objects, such as the empty tuple, mean nothing.
    watched = [
        it
        for it in reachable([pairs, specs, True, False])
        if it != () and sys.getrefcount(it) < 2**29
    ]

    def run_and_count():
        for seed, pair in enumerate(pairs):
            outcome(operation, seed, *pair)
        gc.collect()
        clear_caches()  # They keep names that were looked up, such as by `pickle`.
        return len(gc.get_objects()), [sys.getrefcount(it) for it in watched]

    run_and_count()
    (objects, references), last = run_and_count(), run_and_count()
    blocks = sys.getallocatedblocks()
    for _ in range(4):
        last = run_and_count()
    grown = sys.getallocatedblocks() - blocks
    # A leak shows in each of the four runs. Other threads may hold `True` or a string meanwhile.
    changes = zip(watched, references, last[1], strict=True)
    assert [it for it, before, after in changes if abs(after - before) >= 4] == []
    assert last[0] - objects < 10
    assert grown < 20


def test_nothing_is_leaked_by_a_call_that_stops_half_way():
    tree, leaf = [], object()
    before = sys.getrefcount(tree), sys.getrefcount(leaf)
    for walk in (pytree.tree_flatten, pytree.tree_leaves):
        tree.append({"a": leaf})
        with suppress(RuntimeError):
            walk([tree], is_leaf=lambda value: value is leaf and tree.clear())
    with suppress(TypeError):
        pytree.tree_structure([0, Checked(0), 0]).unflatten([leaf, "refused", leaf])
    assert (sys.getrefcount(tree), sys.getrefcount(leaf)) == before


def test_remembered_nodes_keep_no_key_or_setting_alive():
    class Text(str):
        pass

    key, setting = Text("key"), Text("setting")
    watched = [weakref.ref(key), weakref.ref(setting)]
    pytree.tree_flatten([{key: 0}, Layer(0, setting)])
    del key, setting
    assert [reference() for reference in watched] == [None, None]


def test_nodes_that_form_no_tree_are_refused():
    pair, mapping = (nodes_of(pytree.tree_structure(it))[0] for it in ([0, 0], {"a": 0}))
    damaged = [
        (),
        (pair, LEAF),
        (LEAF, LEAF, LEAF),
        ("text",),
        (Node.__new__(Node),),
        (Node(pair.kind, -1),),
        (Node(pair.kind, 2**70),),
        (Node("text", 1), LEAF),
        (Node(mapping.kind, 1, None), LEAF),
        (Node(mapping.kind, 1, ()), LEAF),
    ]
    errors = (ValueError, AttributeError, LookupError, SystemError)
    for nodes in damaged:
        spec = pytree.TreeSpec(nodes, 1, True)
        with pytest.raises(errors):
            spec.unflatten([0])
        for use in (hash, pytree.tree_structure([0]).__eq__, lambda it: it.flatten_up_to({"a": 0})):
            with suppress(*errors):
                use(spec)


def test_a_class_that_claims_to_be_list_is_not_read_as_one():
    class EqualsList(type):
        def __hash__(cls):
            return hash(list)

        def __eq__(cls, other):
            return other is list

    with pytest.raises(TypeError, match="not iterable"):
        pytree.tree_flatten([EqualsList("Impostor", (), {})()])


def test_depth_needs_no_c_stack():
    def map_inside_maps(levels):
        tree = nested(lambda child: [child], 1000, levels)
        return levels and pytree.tree_leaves(pytree.tree_map(map_inside_maps_below, tree))[0] + 1

    def map_inside_maps_below(levels):
        return map_inside_maps(levels - 1)

    previous = threading.stack_size(512 * 1024)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(map_inside_maps, 20).result() == 20
    finally:
        threading.stack_size(previous)


def test_calls_from_deep_inside_callbacks_give_the_same_results_and_leak_nothing():
    leaf = object()
    tree = {"a": [leaf, Layer(leaf)], "b": (None,)}

    def use_every_function():
        leaves, spec = pytree.tree_flatten(tree)
        mapped = pytree.tree_map(id, tree), pytree.tree_map(lambda *both: both, tree, tree)
        is_equal = spec == pytree.tree_structure(tree)
        return pytree.tree_leaves(tree), spec.unflatten(leaves), mapped, is_equal, hash(spec)

    def descend(levels):
        return pytree.tree_map(descend, levels - 1) if levels else use_every_function()

    before = sys.getrefcount(leaf), sys.getrefcount(tree)
    assert descend(40) == descend(0)
    assert (sys.getrefcount(leaf), sys.getrefcount(tree)) == before


_ENDLESS_CALLBACKS = """
import sys, threading
import treespec_core as pytree

class Endless:
    def __hash__(self):
        return hash(pytree.TreeSpec(nodes, 1, True)) if nodes else 0

nodes = None
pytree.register_pytree_node(Endless, lambda own: walk(own), lambda *_: spec.unflatten([0]))
nodes = pytree.tree_structure({Endless(): 0})._nodes
walk = lambda own: ([0], None)
spec = pytree.tree_structure(Endless())

def map_again(*leaves):
    return pytree.tree_map(map_again, *leaves)

def run():
    global walk
    calls = [lambda: spec.unflatten([0]), lambda: map_again(0), lambda: map_again(0, 0)]
    calls += [lambda: walk(Endless())] * 3 + [lambda: hash(Endless())]
    walks = [None] * 3 + [pytree.tree_flatten, pytree.tree_leaves, spec.flatten_up_to, None]
    for call, walk in zip(calls, walks):
        try:
            call()
        except RecursionError:
            print("RecursionError")

sys.setrecursionlimit(100_000)
threading.stack_size(int(sys.argv[1]))
threading.Thread(target=run).start()
"""


def test_callbacks_that_call_the_engine_without_end_raise_on_a_small_stack():
    # The sanitizer makes every frame several times as large.
    stack_size = (8 if "ASAN_OPTIONS" in os.environ else 1) << 20
    command = [sys.executable, "-c", _ENDLESS_CALLBACKS, str(stack_size)]

    assert subprocess.check_output(command, text=True).split() == ["RecursionError"] * 7


_ENDLESS_WALKS = """
import signal
import treespec_core as pytree

tree = ()
for _ in range(20):
    tree = (tree,) * 10
signal.signal(signal.SIGALRM, signal.default_int_handler)
for walk in (pytree.tree_leaves, pytree.tree_flatten, lambda tree: pytree.tree_map(id, tree)):
    walk(())
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        walk(tree)
    except KeyboardInterrupt:
        print("interrupted")
"""


@needs_signals
def test_a_signal_interrupts_a_walk_that_runs_no_python():
    output = subprocess.check_output([sys.executable, "-c", _ENDLESS_WALKS], text=True, timeout=60)

    assert output.split() == ["interrupted"] * 3


def test_threads_that_flatten_a_tree_while_another_changes_it():
    tree = {"items": [{"a": 0}], "table": {}}
    done = threading.Event()

    def change():
        rng = random.Random(0)
        while not done.is_set():
            tree["items"][:] = [{f"k{n}": [n]} for n in range(rng.randrange(5))]
            tree["table"][f"k{rng.randrange(9)}"] = [object()]
            tree["table"].pop(f"k{rng.randrange(9)}", None)

    def flatten_often(_):
        for _ in range(300):
            with suppress(RuntimeError):
                leaves, spec = pytree.tree_flatten(tree, is_leaf=lambda _: False)
                assert pytree.tree_flatten(spec.unflatten(leaves)) == (leaves, spec)
            assert pytree.tree_map(lambda leaf: leaf, tree).keys() == tree.keys()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            changer = pool.submit(change)
            try:
                list(pool.map(flatten_often, range(3)))
            finally:
                done.set()
            changer.result()
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize(("setting", "name"), [("1", "pure Python"), ("0", "C"), ("", "C")])
def test_the_environment_chooses_the_kernel_and_the_command_names_it(setting, name):
    run = partial(subprocess.check_output, env=os.environ | {"TREESPEC_PURE_PYTHON": setting})
    output = run([sys.executable, "-m", "treespec_lsp", "--version"], text=True)
    assert output.splitlines()[1] == f"engine kernel: {name}"
