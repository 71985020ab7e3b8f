"""The engine against torch and optree, on seeded random trees."""

import random
from collections import OrderedDict

import optree
import optree.dataclasses
import pytest
import torch
import torch.utils._pytree as torch_pytree
from torch.fx.immutable_collections import immutable_dict, immutable_list

import treespec_core as pytree
from tests.core import samples
from tests.core.samples import BUILT_IN, Box, Layer, Pair, Scaled, Span, random_tree

SEEDS = range(400)
NAMESPACE = "engine-tests"
FOR_TORCH = samples.IN_BOTH_DIALECTS + samples.ENUM_KEYS
FOR_OPTREE = samples.IN_BOTH_DIALECTS + samples.UNNAMED_TUPLES


@pytest.fixture(scope="module", autouse=True)
def _registered_with_the_peers():
    torch_pytree._register_namedtuple(Span, serialized_type_name="samples.Span")
    for cls in (Pair, Layer):
        torch_pytree.register_dataclass(cls, serialized_type_name=f"samples.{cls.__name__}")
    optree.dataclasses.register_node(Pair, namespace=NAMESPACE)
    for cls, (flatten, unflatten), hooks in [
        (Box, samples.BOX_FUNCTIONS, {}),
        (Scaled, samples.SCALED_FUNCTIONS, samples.SCALED_HOOKS),
    ]:
        name = f"samples.{cls.__name__}"
        torch_pytree.register_pytree_node(
            cls, flatten, unflatten, serialized_type_name=name, **hooks
        )
        optree.register_pytree_node(
            cls, flatten, lambda data, items, make=unflatten: make(items, data), namespace=NAMESPACE
        )


@pytest.fixture(
    params=[(ordered, none) for ordered in (True, False) for none in (True, False)],
    ids=lambda modes: f"insertion_order={modes[0]},none_is_leaf={modes[1]}",
)
def options(request):
    """Keyword arguments that mean the same to both, with both in the same dict mode."""
    ordered, none_is_leaf = request.param
    with (
        pytree.dict_insertion_ordered(ordered, namespace=NAMESPACE),
        optree.dict_insertion_ordered(ordered, namespace=NAMESPACE),
    ):
        yield {"none_is_leaf": none_is_leaf, "namespace": NAMESPACE}


def variant(tree, seed):
    """`tree` with some subtrees cut to leaves, some dicts reordered, and now and then a misfit."""
    rng = random.Random(seed)

    def change(node):
        if rng.random() < 0.15:
            return -rng.randrange(1, 99)
        if type(node) is list and rng.random() < 0.1:
            return rng.choice([tuple(node), [*node, 0]])
        if type(node) is dict:
            return rng.choice([dict, OrderedDict])(rng.sample(list(node.items()), len(node)))
        return node

    leaves, spec = pytree.tree_flatten(tree)
    return spec.traverse(leaves, change)


def outcome(function, *arguments, **options):
    try:
        return repr(function(*arguments, **options))
    except ValueError:
        return ValueError


def test_the_torch_dialect_has_torch_s_bytes_and_each_side_loads_the_other_s():
    makers = [*FOR_TORCH, lambda rng, child: Layer(child(), None)]
    for seed in SEEDS:
        tree = random_tree(seed, makers, nones=0)
        leaves, spec = pytree.tree_flatten(tree)
        their_leaves, their_spec = torch_pytree.tree_flatten(tree)
        ours = pytree.treespec_dumps(spec, dialect="torch")
        theirs = torch_pytree.treespec_dumps(their_spec)
        assert (leaves, ours) == (their_leaves, theirs)
        assert pytree.treespec_loads(theirs) == spec
        assert torch_pytree.treespec_loads(ours) == their_spec
        assert pytree.treespec_loads(theirs).unflatten(leaves) == tree


def test_data_fields_that_are_none_cross_both_ways():
    """torch keeps such a field in the context, where the engine makes a leaf of it."""
    for seed in SEEDS:
        tree = random_tree(seed, FOR_TORCH, nones=0.4)
        their_leaves, their_spec = torch_pytree.tree_flatten(tree)
        theirs = torch_pytree.treespec_dumps(their_spec)
        loaded = pytree.treespec_loads(theirs)
        assert loaded.unflatten(their_leaves) == tree
        assert loaded.flatten_up_to(tree) == their_leaves
        assert pytree.treespec_dumps(loaded, dialect="torch") == theirs
        leaves, spec = pytree.tree_flatten(tree)
        ours = pytree.treespec_dumps(spec, dialect="torch")
        assert torch_pytree.treespec_loads(ours).unflatten(leaves) == tree


def test_torch_s_own_containers_are_read_as_torch_reads_them():
    tree = [torch.Size([2, 3]), immutable_list([1]), immutable_dict(a=immutable_list([]))]
    leaves, their_spec = torch_pytree.tree_flatten(tree)
    text = torch_pytree.treespec_dumps(their_spec)
    spec = pytree.treespec_loads(text)
    assert list(map(type, spec.unflatten(leaves))) == list(map(type, their_spec.unflatten(leaves)))
    assert spec.flatten_up_to(tree) == leaves
    assert pytree.treespec_dumps(spec, dialect="torch") == text


def test_paths_and_prefixes_agree_with_torch():
    for seed in SEEDS:
        tree = random_tree(seed, [*BUILT_IN, lambda rng, child: Pair(child(), child())], nones=0)
        assert [(pytree.keystr(p), x) for p, x in pytree.tree_leaves_with_path(tree)] == [
            (torch_pytree.keystr(p), x) for p, x in torch_pytree.tree_leaves_with_path(tree)
        ]
        arguments = (lambda *leaves: leaves, variant(tree, seed), tree)
        assert outcome(pytree.tree_map, *arguments) == outcome(torch_pytree.tree_map, *arguments)


def test_a_key_function_written_for_torch_works():
    def with_keys(plain):
        return [(torch_pytree.GetAttrKey("a"), plain.a)], None

    functions = (lambda plain: ([plain.a], None), lambda items, _: samples.Plain(a=items[0]))
    pytree.register_pytree_node(
        samples.Plain, *functions, flatten_with_keys_fn=with_keys, namespace="torch-keys"
    )
    (pair,) = pytree.tree_leaves_with_path(samples.Plain(a=1), namespace="torch-keys")
    assert pair == ((pytree.GetAttrKey("a"),), 1)


def test_leaves_paths_and_counts_agree_with_optree(options):
    for seed in SEEDS:
        tree = random_tree(seed, FOR_OPTREE)
        is_leaf = (lambda value: type(value) is tuple) if seed % 3 == 0 else None
        leaves, spec = pytree.tree_flatten(tree, is_leaf=is_leaf, **options)
        their_leaves, theirs = optree.tree_flatten(tree, is_leaf=is_leaf, **options)
        assert leaves == their_leaves
        assert repr(spec.unflatten(leaves)) == repr(theirs.unflatten(leaves))
        for name in ("num_leaves", "num_nodes", "num_children", "type"):
            assert getattr(spec, name) == getattr(theirs, name)
        for name in ("paths", "entries", "is_leaf", "is_one_level"):
            assert getattr(spec, name)() == getattr(theirs, name)()
        assert spec.kind == theirs.kind.name.lower().replace("structsequence", "structseq")


@pytest.mark.parametrize(
    "name",
    ["tree_broadcast_prefix", "broadcast_prefix", "tree_broadcast_common", "broadcast_common"],
)
def test_broadcasting_agrees_with_optree(name, options):
    outcomes = set()
    for seed in SEEDS:
        tree = random_tree(seed, FOR_OPTREE)
        trees = (variant(tree, seed), variant(tree, -seed) if seed % 2 else tree)
        ours = outcome(getattr(pytree, name), *trees, **options)
        assert ours == outcome(getattr(optree, name), *trees, **options)
        outcomes.add(ours is ValueError)
    assert outcomes == {True, False}


def test_prefix_tests_agree_with_optree(options):
    for seed in SEEDS:
        tree = random_tree(seed, FOR_OPTREE)
        trees = (variant(tree, seed), tree)
        a, b = (pytree.tree_structure(each, **options) for each in trees)
        their_a, their_b = (optree.tree_structure(each, **options) for each in trees)
        assert (a <= b, a < b, a == b) == (
            their_a <= their_b,
            their_a < their_b,
            their_a == their_b,
        )


def test_transposing_agrees_with_optree(options):
    transposed = 0
    for seed in SEEDS:
        outer, inner = (random_tree(n, FOR_OPTREE, depth=2) for n in (seed, seed + len(SEEDS)))

        def grow(leaf, inner=inner):
            return pytree.tree_map(lambda other: f"{leaf}/{other}", inner, **options)

        tree = pytree.tree_map(grow, outer, **options)
        ours, theirs = (
            (
                outcome(library.tree_transpose, *specs, tree),
                outcome(library.tree_transpose_map, grow, outer, **options),
            )
            for library in (pytree, optree)
            for specs in [[library.tree_structure(each, **options) for each in (outer, inner)]]
        )
        assert ours == theirs
        transposed += ValueError not in ours
    assert transposed > len(SEEDS) / 3
