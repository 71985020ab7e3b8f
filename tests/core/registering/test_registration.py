import dataclasses
import inspect
import pickle
import sys
import types
from collections import UserDict

import pytest

import treespec_core as pytree
from tests.core.samples import Box, Pair, Plain, Point

FUNCTIONS = (lambda plain: ([plain.a], None), lambda children, _: Plain(a=children[0]))


def fresh_dataclass(*fields, **options):
    return dataclasses.make_dataclass("Fresh", fields or ["a", "b", ("c", int, 0)], **options)


def test_a_namespace_sees_its_own_registrations_over_the_global_ones():
    pytree.register_pytree_node(Plain, *FUNCTIONS)
    pytree.register_generic(Plain, namespace="lab")
    tree = [Plain(a=1, b=2), Pair(3, 4)]
    assert pytree.tree_leaves(tree) == pytree.tree_leaves(tree, namespace="other") == [1, 3, 4]
    assert pytree.tree_leaves(tree, namespace="lab") == [1, 2, 3, 4]
    assert pytree.tree_structure(tree, namespace="lab").namespace == "lab"
    assert pytree.tree_structure(tree, namespace="other").namespace == ""
    assert pytree.unregister_pytree_node(Plain).flatten_fn is FUNCTIONS[0]
    assert (pytree.is_registered(Plain), pytree.is_registered(Plain, namespace="lab")) == (
        False,
        True,
    )


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: pytree.register_pytree_node(Plain(), *FUNCTIONS), TypeError),
        (lambda: pytree.register_pytree_node(Plain, None, None), TypeError),
        (lambda: pytree.register_pytree_node(Plain, *FUNCTIONS, namespace=1), TypeError),
        (lambda: pytree.register_pytree_node(dict, *FUNCTIONS), ValueError),
        (lambda: pytree.register_pytree_node(Box, *FUNCTIONS), ValueError),
        (
            lambda: pytree.register_pytree_node(Plain, *FUNCTIONS, to_dumpable_context=str),
            ValueError,
        ),
        (lambda: pytree.register_generic(Plain, serialized_type_name="samples.Box"), ValueError),
        (lambda: pytree.register_generic(Plain, serialized_type_name="builtins.list"), ValueError),
        (lambda: pytree.register_generic(Plain, "ab"), TypeError),
        (lambda: pytree.register_namedtuple(Plain), TypeError),
        (lambda: pytree.register_pytree_node_class(Plain), TypeError),
        (lambda: pytree.register_pytree_node_class("a", namespace="b"), ValueError),
        (lambda: pytree.register_node(namespace=1), TypeError),
        (lambda: pytree.unregister_pytree_node(Plain), ValueError),
        (lambda: pytree.unregister_pytree_node(list), ValueError),
        (lambda: pytree.unregister_pytree_node(Box, namespace="lab"), ValueError),
        (lambda: pytree.register_dataclass(Plain), TypeError),
        (lambda: pytree.register_dataclass(Pair), ValueError),
        (lambda: pytree.register_dataclass(fresh_dataclass(), ["z"]), ValueError),
        (lambda: pytree.register_dataclass(fresh_dataclass(), ["a"], ["a", "b", "c"]), ValueError),
        (lambda: pytree.register_dataclass(fresh_dataclass(), ["a"], ["c"]), ValueError),
        (lambda: pytree.register_dataclass(fresh_dataclass(), drop_fields=["a"]), ValueError),
        (lambda: pytree.make_dataclass("A", [("a", dataclasses.InitVar[int])]), TypeError),
        (
            lambda: pytree.make_dataclass("A", [("a", int, dataclasses.field(init=False))]),
            TypeError,
        ),
        (lambda: pytree.field(init=False), ValueError),
        (lambda: pytree.namedtuple_fields((1,)), TypeError),
        (lambda: pytree.structseq_fields(Point), TypeError),
        (lambda: pytree.tree_leaves([], namespace=[]), TypeError),
        (lambda: pytree.reexport(module="not valid"), ValueError),
        (lambda: pytree.reexport(module="sys"), ValueError),
    ],
)
def test_a_wrong_call_is_refused_and_changes_nothing(call, error):
    with pytest.raises(error):
        call()
    assert not pytree.is_registered(Plain)
    assert pytree.tree_leaves(Box([1])) == [1]


@pytest.mark.parametrize(
    ("arguments", "printed", "rebuilt"),
    [
        ({}, "a=*, b=*, c=*", (-1, -2, -3)),
        ({"data_fields": ["b", "a"]}, "b=*, a=*, c=3", (-1, -2, 3)),
        ({"meta_fields": ["a"]}, "b=*, c=*, a=1", (1, -2, -3)),
        ({"data_fields": []}, "a=1, b=2, c=3", (1, 2, 3)),
        ({"data_fields": ["a"], "drop_fields": ["c"]}, "a=*, b=2", (-1, 2, 0)),
    ],
)
@pytest.mark.parametrize("options", [{}, {"kw_only": True}, {"slots": True, "frozen": True}])
def test_dataclass_fields_are_split_as_asked(arguments, printed, rebuilt, options):
    cls = pytree.register_dataclass(fresh_dataclass(**options), **arguments)
    value = cls(a=1, b=2, c=3)
    assert repr(pytree.tree_structure(value)) == f"TreeSpec(Fresh({printed}))"
    assert dataclasses.astuple(pytree.tree_map(lambda x: -x, value)) == rebuilt


def test_a_field_outside_init_is_derived_again_unless_it_is_named_as_meta():
    @pytree.dataclass(slots=True)
    class Doubled:
        a: int
        twice: int = pytree.field(init=False, pytree_node=False)

        def __post_init__(self):
            self.twice = 2 * self.a

    assert pytree.tree_map(lambda x: x + 1, Doubled(1)).twice == 4
    pytree.register_dataclass(Doubled, ["a"], ["twice"], namespace="kept")
    assert pytree.tree_map(lambda x: x + 1, Doubled(1), namespace="kept").twice == 2


def test_generic_takes_slots_and_dict_and_skips_init():
    class Base:
        __slots__ = ("b", "unset")

    @pytree.register_generic
    class Both(Base):
        def __init__(self, *, required):
            self.b, self.a = 1, 2

        def __post_init__(self):
            self.total = self.a + self.b

    rebuilt = pytree.tree_map(lambda x: 10 * x, Both(required=True))
    assert pytree.tree_paths(Both(required=True)) == [("a",), ("b",)]
    assert (rebuilt.a, rebuilt.b, rebuilt.total, hasattr(rebuilt, "unset")) == (20, 10, 30, False)
    pytree.register_generic(Plain, ["z", "a"])
    assert pytree.tree_leaves(Plain(a=1, m=2, z=3)) == [3, 1]


def test_the_plain_method_pair_is_accepted_and_can_be_overridden():
    @pytree.register_pytree_node_class
    class One(Plain):
        def tree_flatten(self):
            return [self.a], None

        @classmethod
        def tree_unflatten(cls, context, children):
            return cls(a=children[0])

    @pytree.register_pytree_node_class(namespace="lab")
    class Negated(One):
        def tree_flatten(self):
            return [-self.a], None

    assert One(a=1).__tree_flatten__() == ([1], None)
    assert pytree.tree_map(str, [One(a=1), Negated(a=1)], namespace="lab") == [
        One(a="1"),
        Negated(a="-1"),
    ]


def test_flatten_with_keys_names_the_children():
    def with_keys(plain):
        return [(pytree.GetAttrKey("a"), plain.a)], None

    pytree.register_pytree_node(Plain, *FUNCTIONS, flatten_with_keys_fn=with_keys)
    assert pytree.tree_leaves_with_path(Plain(a=5)) == [((pytree.GetAttrKey("a"),), 5)]
    assert pytree.tree_paths(Plain(a=5)) == [("a",)]
    pytree.register_pytree_node(Plain, *FUNCTIONS, flatten_with_keys_fn=id, namespace="bad")
    with pytest.raises(TypeError, match="the flatten_with_keys function of Plain must return"):
        pytree.tree_paths(Plain(a=5), namespace="bad")


def test_a_spec_outlives_registering_its_class_again():
    pytree.register_pytree_node(Plain, *FUNCTIONS)
    spec = pytree.tree_structure(Plain(a=1))
    pickled = pickle.dumps(spec)
    pytree.unregister_pytree_node(Plain)
    assert spec.unflatten([2]) == Plain(a=2)
    with pytest.raises(ValueError, match="was unregistered"):
        pytree.treespec_dumps(spec)
    with pytest.raises(ValueError, match="Plain is not registered"):
        pickle.loads(pickled)
    pytree.register_pytree_node(Plain, *FUNCTIONS)
    assert spec == pytree.tree_structure(Plain(a=1)) == pickle.loads(pickled)
    assert pytree.treespec_loads(pytree.treespec_dumps(spec)) == spec


def test_a_class_defined_again_replaces_the_old_one():
    old = pytree.make_dataclass("Cell", ["a"])
    spec = pytree.tree_structure(old(1))
    text = pytree.treespec_dumps(spec)
    new = pytree.make_dataclass("Cell", ["a"])
    assert (pytree.treespec_loads(text).type, new.__module__) == (new, __name__)
    assert spec.unflatten([2]) == old(2)
    with pytest.raises(pytree.StructureError, match="another definition of Cell"):
        spec.flatten_up_to(new(1))
    with pytest.raises(ValueError, match="defined again"):
        pytree.treespec_dumps(spec)


def test_sorted_mode_is_scoped_nested_and_restored():
    tree = {"b": 1, 2: 2, "a": 3, None: 4, 1: 5}
    with pytree.dict_insertion_ordered(False):
        assert pytree.tree_leaves(tree, namespace="lab") == [4, 5, 2, 3, 1]
        assert pytree.tree_structure(tree) == pytree.tree_structure(dict(reversed(tree.items())))
        assert pytree.tree_leaves({2j: 1, 1j: 2}) == [2, 1]
        with pytest.raises(KeyError), pytree.dict_insertion_ordered(True, namespace="lab"):
            assert pytree.tree_leaves(tree, namespace="lab") == [1, 2, 3, 4, 5]
            raise KeyError
        assert pytree.tree_leaves(tree, namespace="lab") == [4, 5, 2, 3, 1]
    assert pytree.tree_leaves(tree) == [1, 2, 3, 4, 5]


def test_a_reexport_binds_its_namespace_everywhere():
    mine = pytree.reexport(namespace="lab")
    assert (sys.modules[f"{__name__}.pytree"], mine.namespace) == (mine, "lab")
    cls = mine.register_node(fresh_dataclass())
    elsewhere = mine.register_node("other")(fresh_dataclass("z"))
    assert mine.tree_leaves(cls(1, 2)) == [1, 2, 0]
    assert mine.tree_is_leaf(cls(1, 2), namespace="") and mine.tree_is_leaf(elsewhere(1))
    assert mine.make_dataclass("Made", ["a"]).__module__ == __name__
    assert inspect.signature(mine.tree_map).parameters["namespace"].default == "lab"
    with mine.dict_insertion_ordered(False):
        assert (mine.tree_leaves({2: 0, 1: 1}), pytree.tree_leaves({2: 0, 1: 1})) == (
            [1, 0],
            [0, 1],
        )


def test_leaf_metadata_is_inherited_and_merged():
    pytree.register_leaf_meta(Pair, lambda _: ({"side": "left", "pair": True}, "right"))
    pytree.register_leaf_meta(Point, lambda _: ({"side": "x"}, None))
    tree = [Pair(Point(1, [2]), Point(3, 4)), 5]
    assert pytree.tree_flatten_with_meta(tree)[1] == [
        *({"side": "x", "pair": True}, {"side": "left", "pair": True}),
        *({"side": "x"}, "right", None),
    ]
    assert pytree.tree_flatten_with_meta(Point(1, 2), lambda n: {"n": n})[1] == [
        {"side": "x", "n": 1},
        {"n": 2},
    ]
    pytree.register_leaf_meta(Point, lambda _: [1], namespace="lab")
    with pytest.raises(ValueError, match=r"Point at \[0\]\.left has 1 value for 2 children"):
        pytree.tree_flatten_with_meta(tree, namespace="lab")


def test_batch_containers_are_registered_once_and_never_imported(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert pytree.ensure_hf_batch_containers() == pytree.register_hf_batch_containers() == 0
    classes = {name: type(name, (UserDict,), {}) for name in ("BatchEncoding", "BatchFeature")}
    monkeypatch.setitem(sys.modules, "transformers", types.SimpleNamespace(**classes))
    assert [pytree.ensure_hf_batch_containers() for _ in range(2)] == [2, 0]
    spec = pytree.tree_structure(classes["BatchFeature"](pixels=1))
    assert pytree.treespec_loads(pytree.treespec_dumps(spec)).paths() == [("pixels",)]
