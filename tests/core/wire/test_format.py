"""The stored formats: golden files, what is refused, and the corpus that torch wrote."""

import json
import os
import re
import sys
from collections import OrderedDict, defaultdict, deque, namedtuple
from pathlib import Path

import pytest

import treespec_core as pytree
from tests.core.samples import (
    Access,
    Array,
    Bag,
    Box,
    Cache,
    Color,
    History,
    Layer,
    Pair,
    Plain,
    Point,
    Scaled,
    Span,
)

GOLDEN = Path(__file__).parents[1] / "golden"
CORPUS = Path(__file__).parents[2] / "data/corpus"
LEAF = {"type": None, "context": None, "children_spec": []}
TAGGED = {
    "plain": {"z": [1, 2.5, None], "a": "text"},
    "items": {0: 1, (1, 2): 2, Color.RED: 3},
    "escaped": {"_t": "mine"},
    "map": defaultdict(list, a=[1]),
    "pairs": OrderedDict({2: 1, 1: 2}),
    "seq": [(1,), Point(1, 2), frozenset([3]), deque([4], maxlen=2)],
    "obj": Plain(cls=int),
    "enum": [Color.BLUE, Access.READ | Access.WRITE],
    "scalars": [float("-inf"), 1.5 - 2j, b"\x00\xff", bytearray(b"a"), range(4), slice(None, 2)],
}
GOLDEN_TREES = {
    "leaf": (0, {}),
    "none": ([None, 0], {"none_is_leaf": False}),
    "sequences": ((0, [], [0, (0,)], deque([0]), deque([0], maxlen=3)), {}),
    "mappings": ({"z": OrderedDict(b=0, a=0), 2: {}, 1.5: 0, None: 0, False: 0, "é": 0}, {}),
    "defaultdicts": ([defaultdict(list, a=0), defaultdict(None), defaultdict(Plain)], {}),
    "namedtuples": ([Point(0, 0), Span(0, 0, 0), os.terminal_size([0, 0])], {}),
    "dataclasses": ([Pair(0, 0), Layer(0, "relu"), Layer(0, TAGGED)], {}),
    "custom": ([Box([0], {"z": 1, "a": [None]}), Scaled(0), Bag(b=0, a=0)], {}),
    "object_graph": (Cache(layers=[Plain(keys=Array(0), values=Array(1))], limit=1e999), {}),
    "container_state": (Cache(history=History("best", [Array(0)])), {}),
}


def dumps(tree, dialect="native", **options):
    return pytree.treespec_dumps(pytree.tree_structure(tree, **options), dialect=dialect)


def torch_text(name, context, arity):
    return json.dumps([1, {"type": name, "context": context, "children_spec": [LEAF] * arity}])


def native_text(name, context, arity):
    root = {"type": name, "context": context, "children_spec": [LEAF] * arity}
    return json.dumps({"namespace": "", "none_is_leaf": True, "root": root, "version": 1})


@pytest.mark.parametrize("name", GOLDEN_TREES)
def test_version_1_is_written_and_read_as_the_golden_file(name):
    tree, options = GOLDEN_TREES[name]
    golden = (GOLDEN / f"{name}.json").read_text(encoding="utf-8")
    assert dumps(tree, **options) == golden.rstrip()
    assert pytree.treespec_loads(golden).unflatten(pytree.tree_leaves(tree, **options)) == tree


def test_a_namespace_is_stored_and_needed():
    pytree.register_generic(Plain, namespace="lab", serialized_type_name="lab.Plain")
    golden = (GOLDEN / "namespace.json").read_text(encoding="utf-8")
    assert dumps(Plain(a=0), namespace="lab") == golden.rstrip()
    assert pytree.treespec_loads(golden).unflatten([5]) == Plain(a=5)
    assert dumps([0], namespace="lab") == dumps([0])
    pytree.unregister_pytree_node(Plain, namespace="lab")
    with pytest.raises(ValueError, match=r"'lab\.Plain' is not registered in namespace 'lab'"):
        pytree.treespec_loads(golden)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_as_people_save_it_loads(encoding):
    text = json.dumps(json.loads(dumps({"é": Pair(0)})), indent=2, ensure_ascii=False)
    saved = text.replace("\n", "\r\n").encode(encoding)
    assert pytree.treespec_loads(saved) == pytree.tree_structure({"é": Pair(0)})


def test_keys_that_python_finds_equal_keep_their_spelling():
    tree = [{1: 0}, {True: 0}, {1.0: 0}]
    for dialect in ("native", "torch"):
        assert repr(pytree.treespec_loads(dumps(tree, dialect)).unflatten([0] * 3)) == repr(tree)


def test_equal_sets_in_a_meta_field_give_equal_text():
    assert dumps(Layer(0, {0, 8})) == dumps(Layer(0, {8, 0}))


def cyclic():
    context = []
    context.append(context)
    return context


@pytest.mark.parametrize(
    ("node", "dialect", "error", "words"),
    [
        ({(1, 2): 0}, "native", TypeError, "the key (1, 2) is a tuple"),
        ({(1, 2): 0}, "torch", TypeError, "the key (1, 2) is a tuple"),
        ({Color.RED: 0}, "native", TypeError, "cannot be a key in the native dialect"),
        (defaultdict(list, {Color.RED: 0}), "torch", TypeError, "a key in a defaultdict"),
        ({Access.READ | Access.WRITE: 0}, "torch", ValueError, "not a named member"),
        ({float("inf"): 0}, "native", ValueError, "inf would not come back"),
        ({float("nan"): 0}, "torch", ValueError, "nan would not come back"),
        (defaultdict(lambda: 0), "native", ValueError, "has no importable name"),
        (defaultdict(None), "torch", ValueError, "needs a factory"),
        (Box([], (1, 2)), "native", TypeError, "holds a tuple"),
        (Box([], {1: 2}), "torch", TypeError, "the key 1 would not come back"),
        (Box([], cyclic()), "native", ValueError, "has a cycle"),
        (Scaled(0, [1, 2]), "native", ValueError, "its hooks turn the context [1, 2] into (1, 2)"),
        (Layer(0, "relu"), "torch", ValueError, "the meta field 'config'"),
        (Layer(0, [len]), "native", TypeError, "builtin_function_or_method at config[0]"),
        (Layer(0, Array(1)), "native", TypeError, "Array at config"),
        (Layer(0, object()), "native", TypeError, "does not equal a copy of itself"),
        (Cache(a={"__enum__": 1}), "torch", ValueError, "reserves the key '__enum__'"),
        (Point(0, 0), "torch", ValueError, "only namedtuples with a registered name"),
        (namedtuple("Local", "a")(0), "native", ValueError, "has no importable name"),
    ],
)
def test_what_would_not_come_back_is_refused_by_path(node, dialect, error, words):
    with pytest.raises(error) as caught:
        dumps({"batch": [0, node]}, dialect)
    assert f"cannot dump {type(node).__name__} at ['batch'][1]: " in str(caught.value)
    assert words in str(caught.value)


def test_an_unresolved_enum_key_is_refused_in_the_user_s_terms():
    spec = pytree.treespec_loads(dumps({Color.RED: 0}, "torch"), resolve=False)
    with pytest.raises(TypeError, match=r"the enum member Color\.RED cannot be a key"):
        pytree.treespec_dumps(spec)


def test_a_local_class_needs_a_name():
    @pytree.dataclass
    class Local:
        a: int

    with pytest.raises(ValueError, match=r"Local at \[0\].*no stable name"):
        dumps([Local(0)])


@pytest.mark.parametrize("arguments", [{"protocol": 2}, {"protocol": True}, {"dialect": "jax"}])
def test_an_unknown_protocol_or_dialect_is_refused(arguments):
    with pytest.raises(ValueError, match="unknown"):
        pytree.treespec_dumps(pytree.treespec_leaf(), **arguments)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not JSON"),
        (b"\xff", "not JSON"),
        ("[1]", "not a treespec dump"),
        (json.dumps([2, LEAF]), "unknown treespec version"),
        (json.dumps([1, {"type": None}]), "malformed node"),
        (torch_text("builtins.dict", '["a"]', 2), "dict has 1 key but 2 children"),
        (torch_text("builtins.dict", "[1, true]", 2), "same key"),
        (torch_text("shop.Order", "null", 0), "'shop.Order' is not registered"),
        (torch_text("samples.Span", "null", 3), "names a namedtuple"),
        (torch_text("collections.namedtuple", "samples.Span", 2), "the dump has 2 children"),
        (torch_text("samples.Pair", '[["left", "right"], []]', 1), "2 fields but 1 child"),
        (native_text("samples.Pair", {"fields": ["left"], "meta": {}}, 2), "1 field but 2"),
        (native_text("samples.Bag", {"fields": ["a"]}, 0), "1 field but 0 children"),
        (native_text("samples.Bag", {"fields": ["a", "a"]}, 2), "'a' appears twice"),
        (torch_text("samples.Pair", '[["left"], ["left"]]', 1), "'left' appears twice"),
        (torch_text("samples.Pair", '[["left", "up"], []]', 2), "has no field 'up'"),
        (torch_text("samples.Pair", '[["right"], []]', 1), "needs the field 'left'"),
        (torch_text("samples.Pair", "null", 0), "should have the form"),
        (torch_text("samples.Cache", "null", 0), "its context is not tagged"),
        (native_text("samples.Cache", {"_t": "obj", "p": "a:B", "s": {}}, 1), "would be dropped"),
        (native_text("samples.Scaled", {}, 1), "KeyError('of')"),
    ],
)
def test_a_faulty_dump_is_refused(text, words):
    with pytest.raises(ValueError, match=re.escape(words)):
        pytree.treespec_loads(text)


@pytest.mark.parametrize("dialect", ["native", "torch"])
def test_a_context_that_only_looks_tagged_belongs_to_its_class(dialect):
    tree = Box([0], {"_t": "mine", "p": 1})
    assert pytree.treespec_loads(dumps(tree, dialect)).unflatten([0]) == tree


def test_torch_s_none_fields_are_read_kept_and_matched():
    text = torch_text("samples.Pair", '[["left"], ["right"]]', 1)
    spec = pytree.treespec_loads(text)
    assert spec.unflatten([4]) == Pair(4, None)
    assert spec.flatten_up_to(Pair(4, None)) == [4]
    with pytest.raises(pytree.StructureError, match="extra 'right'"):
        spec.flatten_up_to(Pair(4, 5))
    for resolve in (True, False):
        native = pytree.treespec_dumps(pytree.treespec_loads(text, resolve=resolve))
        back = pytree.treespec_loads(native, resolve=resolve)
        assert pytree.treespec_dumps(back, dialect="torch") == text
    assert repr(pytree.treespec_loads(text, resolve=False)) == "TreeSpec(samples.Pair(left=*))"
    assert json.loads(dumps(Layer(0, None), "torch"))[1]["context"] == '[["weight"], ["config"]]'


def test_an_unresolved_graph_with_infinity_crosses_the_dialects():
    tree = Cache(limits={float("inf"): [float("-inf"), float("nan")]}, keys=Array(0))
    native, torch = (
        pytree.treespec_loads(dumps(tree, d), resolve=False) for d in ("native", "torch")
    )
    assert native == torch
    assert pytree.treespec_dumps(native, dialect="torch") == dumps(tree, "torch")
    assert pytree.treespec_dumps(torch) == dumps(tree)
    assert pytree.treespec_loads(dumps(tree)) == pytree.tree_structure(tree)


def test_without_resolving_nothing_is_imported_and_only_unflattening_raises():
    context = {"default_factory": "this:s", "keys": ["a"]}
    spec = pytree.treespec_loads(native_text("collections.defaultdict", context, 1), resolve=False)
    assert repr(spec) == "TreeSpec(defaultdict(this.s, {'a': *}))"
    assert pytree.entry_to_slice(spec, "a") == slice(0, 1)
    with pytest.raises(ValueError, match="resolve=False"):
        spec.unflatten([0])
    assert "this" not in sys.modules


def test_a_registration_takes_over_a_name_that_torch_has_built_in():
    class Size(tuple): ...

    text = torch_text("torch.Size", "null", 2)
    assert type(pytree.treespec_loads(text).unflatten([2, 3])) is tuple
    assert pytree.treespec_loads(text).flatten_up_to((2, 3)) == [2, 3]
    functions = (lambda size: (size, None), lambda items, _: Size(items))
    pytree.register_pytree_node(Size, *functions, serialized_type_name="torch.Size")
    assert dumps(Size([2, 3]), "torch") == text
    assert pytree.treespec_loads(text) == pytree.tree_structure(Size([2, 3]))


@pytest.mark.parametrize("path", sorted(CORPUS.glob("bare/*.json")), ids=lambda path: path.stem)
def test_what_torch_wrote_is_written_again_byte_for_byte(path):
    text = path.read_text(encoding="utf-8").strip()
    if path.stem == "dict_tuple_keys":
        with pytest.raises(ValueError, match="a tuple key comes back as a list"):
            pytree.treespec_loads(text, resolve=False)
    else:
        spec = pytree.treespec_loads(text, resolve=False)
        assert pytree.treespec_dumps(spec, dialect="torch") == text
