"""Callbacks that change the tree, or the registry, while a walk is under way."""

import gc
from collections import OrderedDict, UserList, defaultdict, deque

import pytest

import treespec_core as pytree
from tests.core.samples import Box, Pair, Plain, Point

CONTAINERS = {
    "list": lambda: [1, 2, 3],
    "long list": lambda: list(range(1, 41)),
    "deque": lambda: deque([1, 2, 3]),
    "dict": lambda: {"a": 1, "b": 2, "c": 3},
    "OrderedDict": lambda: OrderedDict(a=1, b=2, c=3),
    "defaultdict": lambda: defaultdict(int, a=1, b=2, c=3),
    "registered": lambda: UserList([1, 2, 3]),
}
WALKS = {
    "flatten": pytree.tree_flatten,
    "leaves": pytree.tree_leaves,
    "iter": lambda tree, **options: list(pytree.tree_iter(tree, **options)),
    "meta": pytree.tree_flatten_with_meta,
    "map": lambda tree, **options: pytree.tree_map(str, tree, **options),
}


def grow(container):
    if isinstance(container, dict):
        container[f"key {len(container)}"] = 0
    else:
        container.append(0)


def on_leaf(wanted, action):
    def is_leaf(value):
        if type(value) is int and value == wanted:
            action()
        return False

    return is_leaf


@pytest.mark.parametrize("walk", WALKS.values(), ids=WALKS)
@pytest.mark.parametrize("make", CONTAINERS.values(), ids=CONTAINERS)
def test_a_container_that_is_resized_is_named(make, walk):
    pytree.register_pytree_node(UserList, lambda it: (it.data, None), lambda it, _: UserList(it))
    for insertion_order in (True, False):
        for change in (grow, lambda container: container.clear()):
            for at_leaf in (1, len(make())):
                container = make()
                size = len(container)
                is_leaf = on_leaf(at_leaf, lambda: change(container))  # noqa: B023
                with (
                    pytree.dict_insertion_ordered(insertion_order),
                    pytest.raises(RuntimeError) as caught,
                ):
                    walk({"a": [(), container]}, is_leaf=is_leaf)
                assert str(caught.value) == (
                    f"the {type(container).__name__} at ['a'][1] changed size from {size} to "
                    f"{len(container)} while it was flattened"
                )


@pytest.mark.parametrize("walk", WALKS.values(), ids=WALKS)
def test_a_list_that_grows_at_every_item_does_not_hang(walk):
    tree = [1]
    with pytest.raises(RuntimeError, match="the list at the root changed size"):
        walk(tree, is_leaf=lambda _: tree.append(1))


def test_a_flatten_function_that_empties_its_parent():
    tree = {"a": [Plain(), object(), object()]}
    pytree.register_pytree_node(Plain, lambda _: (tree.pop("a").clear() or (), 0), lambda *_: 0)
    with pytest.raises(RuntimeError, match=r"^the list changed size from 3 to 0 while"):
        pytree.tree_flatten(tree)


def test_a_change_that_keeps_the_size_gives_the_tree_as_it_was():
    tree = {"a": 1, "b": [2, 3]}

    def rename():
        tree["c"] = tree.pop("b")

    assert pytree.tree_flatten(tree, is_leaf=on_leaf(1, rename)) == pytree.tree_flatten(
        {"a": 1, "b": [2, 3]}
    )


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_mapped_function_may_empty_the_tree(count):
    tree = [[str(n) * 2 for n in range(3)], "last"]

    def destroy(leaf, *others):
        if tree:
            tree.pop(0).clear()
            tree.clear()
            gc.collect()
        return leaf

    assert pytree.tree_map(destroy, *[tree] * count) == [["00", "11", "22"], "last"]


def test_an_unflatten_function_may_empty_the_leaves():
    leaves = [[1], [2], [3]]
    pytree.register_pytree_node(Plain, lambda _: ([0], None), lambda it, _: leaves.clear() or it)
    assert pytree.tree_structure([0, Plain(), 0]).unflatten(leaves) == [[1], ([2],), [3]]


def test_a_key_that_empties_the_dict_that_is_being_matched():
    class Key:
        victims = ()

        def __hash__(self):
            for victim in self.victims:
                victim.clear()
            return 0

    key = Key()
    spec = pytree.tree_structure({"a": 0, key: 0, "b": 0})
    other = {"b": [1], key: [2], "a": [3]}
    key.victims = [other]
    with pytest.raises(pytree.StructureError):
        spec.flatten_up_to(other)


def test_a_walk_keeps_the_registry_that_it_started_with():
    def change_registry():
        pytree.register_generic(Plain)
        pytree.unregister_pytree_node(Pair)

    plain = Plain(a=5)
    tree = [1, plain, Pair(2, 3)]
    assert pytree.tree_leaves(tree, is_leaf=on_leaf(1, change_registry)) == [1, plain, 2, 3]
    assert pytree.tree_leaves(tree) == [1, 5, Pair(2, 3)]


def test_a_callback_may_call_the_engine():
    tree = [{"a": n, "b": Box([n])} for n in range(3)]
    inner = lambda n: pytree.tree_leaves([{f"key {k}": n} for k in range(300)])[-1]  # noqa: E731
    assert pytree.tree_map(inner, tree) == tree


def test_more_classes_than_a_walk_remembers():
    classes = [pytree.make_dataclass(f"Class{n}", ["x"]) for n in range(100)]
    tree = [cls([type("Leaf", (), {})(), {"k": 0}]) for cls in classes * 2]
    leaves, spec = pytree.tree_flatten(tree)
    assert pytree.tree_map(lambda leaf: leaf, tree) == spec.unflatten(leaves) == tree
    assert spec.flatten_up_to(tree) == leaves
    assert hash(spec) == hash(pytree.tree_structure(tree))


def test_a_namedtuple_that_iterates_over_other_items_than_it_has():
    class Padded(Point):
        def __iter__(self):
            return iter((1, 2, 3))

    for tree in (Padded(1, 2), tuple.__new__(Point, (1, 2, 3))):
        with pytest.raises(ValueError, match="has 3 items for the fields"):
            pytree.tree_flatten(tree)
