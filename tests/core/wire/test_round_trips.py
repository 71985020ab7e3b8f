"""Seeded properties over random trees of every node type."""

import copy
import json
import pickle

import pytest

import treespec_core as pytree
from tests.core.samples import BUILT_IN, ENUM_KEYS, IN_BOTH_DIALECTS, random_tree

SEEDS = range(150)


def reject_constant(name):
    raise AssertionError(f"{name} is not strict JSON")


@pytest.mark.parametrize("none_is_leaf", [True, False])
@pytest.mark.parametrize("insertion_order", [True, False])
def test_every_walk_sees_the_same_tree(none_is_leaf, insertion_order):
    options = {"none_is_leaf": none_is_leaf}
    with pytree.dict_insertion_ordered(insertion_order):
        for seed in SEEDS:
            tree = random_tree(seed)
            leaves, spec = pytree.tree_flatten(tree, **options)
            assert pytree.tree_unflatten(spec, leaves) == tree
            assert spec.traverse(leaves) == tree
            assert pytree.tree_leaves(tree, **options) == leaves == spec.flatten_up_to(tree)
            assert pytree.tree_flatten_with_meta(tree, **options)[::2] == (leaves, spec)
            seen = []
            mapped = pytree.tree_map(lambda x, seen=seen: seen.append(x) or x, tree, **options)
            assert (mapped, seen) == (tree, leaves)
            assert pytree.tree_structure(mapped, **options) == spec


def test_sorted_mode_gives_each_dict_its_own_order_back():
    for seed in SEEDS:
        tree = random_tree(seed, BUILT_IN)
        with pytree.dict_insertion_ordered(False):
            leaves, spec = pytree.tree_flatten(tree)
            mapped = pytree.tree_map(lambda x: x, tree)
        assert repr(spec.unflatten(leaves)) == repr(mapped) == repr(tree)


def test_paths_and_slices_reach_their_leaves():
    for seed in SEEDS:
        tree = random_tree(seed, BUILT_IN)
        accessors, leaves, spec = pytree.tree_flatten_with_accessor(tree)
        assert [accessor(tree) for accessor in accessors] == leaves
        assert [eval(a.codify("tree"), {"tree": tree}) for a in accessors] == leaves
        assert [accessor.path for accessor in accessors] == pytree.tree_paths(tree)
        for path, span in pytree.treespec_slices(spec).items():
            assert leaves[span] == pytree.tree_leaves(pytree.key_get(tree, path))
            assert pytree.path_to_slice(spec, path) == span


@pytest.mark.parametrize("none_is_leaf", [True, False])
def test_a_native_dump_loads_back_equal(none_is_leaf):
    for seed in SEEDS:
        tree = random_tree(seed)
        leaves, spec = pytree.tree_flatten(tree, none_is_leaf=none_is_leaf)
        text = pytree.treespec_dumps(spec)
        json.loads(text, parse_constant=reject_constant)
        loaded, unresolved = pytree.treespec_loads(text), pytree.treespec_loads(text, resolve=False)
        assert (loaded, hash(loaded), loaded.unflatten(leaves)) == (spec, hash(spec), tree)
        assert pytree.treespec_dumps(loaded) == pytree.treespec_dumps(unresolved) == text
        assert (
            pytree.treespec_diff(spec, unresolved) == pytree.treespec_diff(unresolved, spec) == []
        )


def test_a_torch_dump_loads_back_equal():
    for seed in SEEDS:
        tree = random_tree(seed, IN_BOTH_DIALECTS + ENUM_KEYS)
        leaves, spec = pytree.tree_flatten(tree)
        text = pytree.treespec_dumps(spec, dialect="torch")
        loaded, unresolved = pytree.treespec_loads(text), pytree.treespec_loads(text, resolve=False)
        assert (loaded, loaded.unflatten(leaves)) == (spec, tree)
        assert pytree.treespec_dumps(unresolved, dialect="torch") == text
        assert pytree.treespec_diff(spec, unresolved) == []


def test_the_dialects_show_no_difference():
    for seed in SEEDS:
        spec = pytree.tree_structure(random_tree(seed, IN_BOTH_DIALECTS))
        native, torch = (
            pytree.treespec_loads(pytree.treespec_dumps(spec, dialect=dialect), resolve=False)
            for dialect in ("native", "torch")
        )
        assert pytree.treespec_diff(native, torch) == []


def test_a_pickle_loads_back_equal():
    for seed in SEEDS:
        tree = random_tree(seed)
        leaves, spec = pytree.tree_flatten(tree, none_is_leaf=seed % 2 == 0)
        unresolved = pytree.treespec_loads(pytree.treespec_dumps(spec), resolve=False)
        protocol = seed % (pickle.HIGHEST_PROTOCOL - 1) + 2
        for original in (unresolved, spec):
            repr(original), pytree.treespec_keypaths(original)  # Fills what is cached.
            loaded = pickle.loads(pickle.dumps(original, protocol))
            assert (loaded, hash(loaded), repr(loaded)) == (
                original,
                hash(original),
                repr(original),
            )
        assert loaded.unflatten(leaves) == tree
        assert copy.deepcopy(spec) == spec
        assert pickle.loads(pickle.dumps(spec.accessors())) == spec.accessors()


def test_the_diff_is_empty_exactly_for_equal_specs():
    specs = [pytree.tree_structure(random_tree(seed, depth=2)) for seed in range(90)]
    unresolved = [pytree.treespec_loads(pytree.treespec_dumps(s), resolve=False) for s in specs]
    for group in (specs, unresolved):
        for first in group:
            for second in group:
                differences = pytree.treespec_diff(first, second)
                assert (not differences) == (first == second)
                assert all(str(difference).isprintable() for difference in differences)
