"""An accessor gives its leaf, whatever its classes offer as items and attributes."""

import os
import pickle
from collections import UserDict

import pytest

import treespec_core as pytree
from tests.core.samples import Array, Box, Cache, Point, random_tree


class Reversed(list):
    pass


class Hidden:
    """It names its children, but not after its attributes."""

    def __init__(self, **table):
        self.table = table

    def items(self):
        return self.table.items()


class Doubled(Point):
    @property
    def x(self):
        return 2 * self[0]


class Numbered(UserDict):
    """A mapping that gives no entries, and whose keys look like positions."""


@pytest.fixture(autouse=True)
def registered(restored_registry):
    register = pytree.register_pytree_node
    register(Reversed, lambda it: (it[::-1], None), lambda it, _: Reversed(it[::-1]))
    register(Hidden, lambda it: (it.table.values(), None, it.table), print)
    register(Numbered, lambda it: (it.values(), list(it)), print)


def check(tree):
    accessors, leaves, _ = pytree.tree_flatten_with_accessor(tree)
    for each in (accessors, pickle.loads(pickle.dumps(accessors))):
        assert [accessor(tree) for accessor in each] == leaves
        assert each == accessors


@pytest.mark.parametrize(
    "tree",
    [
        Box(["a", {"k": Box(["b"])}]),
        Reversed(["a", "b", "c"]),
        Hidden(items="a", other="b"),
        Numbered({1: "a", 0: "b"}),
        Doubled(1, 2),
        os.stat_result(range(os.stat_result.n_fields)),
        Cache(arrays=frozenset([Array(1), Array(2)])),
    ],
    ids=lambda tree: type(tree).__name__,
)
def test_an_accessor_gives_its_leaf(tree):
    check(tree)


def test_every_accessor_of_a_random_tree_gives_its_leaf():
    for seed in range(200):
        check(random_tree(seed))


def test_such_steps_print_and_compare_as_plain_ones():
    (path,) = pytree.treespec_keypaths(pytree.tree_structure(Reversed([Hidden(a=0)])))
    plain = (pytree.SequenceKey(0), pytree.GetAttrKey("a"))
    assert (path, hash(path), repr(path)) == (plain, hash(plain), repr(plain))
    assert plain == path
    assert path[0] != pytree.MappingKey(0)
    assert (path[0].idx, path[1].name, pytree.keystr(path)) == (0, "a", "[0].a")


def test_a_named_child_is_found_by_name_in_another_value():
    accessor = pytree.tree_accessors(Hidden(a=0, b=0))[0]
    assert accessor(Hidden(b="second", a="first")) == "first"


def test_the_accessors_of_a_loaded_spec_give_their_leaves():
    tree = Hidden(a="first", b="second")
    loaded = pytree.treespec_loads(pytree.treespec_dumps(pytree.tree_structure(tree)))
    assert [accessor(tree) for accessor in loaded.accessors()] == ["first", "second"]


def test_a_stat_result_keeps_the_names_that_give_its_items():
    paths = map(pytree.keystr, pytree.tree_accessors(os.stat(".")))
    assert list(paths)[5:] == [".st_gid", ".st_size", "[7]", "[8]", "[9]"]
