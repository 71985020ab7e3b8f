"""Objects of every sort that users pickle, each with a check of its value once it is loaded."""

import os
from collections import OrderedDict, UserDict, defaultdict, deque
from functools import partial
from itertools import count
from pathlib import Path
from types import FunctionType, SimpleNamespace

import treespec_core as pytree
from tests.core.samples import (
    Array,
    Bag,
    Box,
    Cache,
    Color,
    Layer,
    Pair,
    Plain,
    Point,
    Scaled,
    Span,
)

PICKLES = Path(__file__).parent / "pickles"
CASES = {}
"""By name: the function that makes the object, and the one that checks a loaded copy."""


class Scoped(Plain):
    """Registered in a namespace."""


class Keyed(UserDict):
    """Its flatten function names its children."""


class BatchEncoding(UserDict):
    """Stands for the class of transformers."""


pytree.register_generic(Scoped, namespace="pickles", serialized_type_name="pickles.Scoped")
pytree.register_pytree_node(
    Keyed,
    lambda keyed: (keyed.values(), list(keyed)),
    lambda values, keys: Keyed(zip(keys, values, strict=True)),
    flatten_with_keys_fn=lambda keyed: ([(pytree.MappingKey(k), keyed[k]) for k in keyed], None),
    serialized_type_name="pickles.Keyed",
)

BUILT_IN = {
    "sequences": (1, [2, ()], list(range(40)), deque([3], maxlen=2)),
    7: OrderedDict(b=4, a=defaultdict(list, z=5)),
    "none": None,
}
TUPLES = [Point(1, 2), Span(3, 4, 5), os.terminal_size([6, 7])]
CUSTOM = [Pair(1, 2), Layer(3, {"act": (1, 2)}), Box([4], "label"), Scaled(5), Bag(a=6), Keyed(k=7)]
GRAPH = Cache(layers=[Plain(keys=Array(0))], table={(1, 2): Array(1)}, window=8)
NAMED = [defaultdict(Plain, a=1), *TUPLES, *CUSTOM, GRAPH]
STORED_LEAF = '{"type": null, "context": null, "children_spec": []}'
TORCH_ONLY = (
    '[1, {"type": "torch.fx.immutable_collections.immutable_list", "context": "null", '
    '"children_spec": [{"type": "torch.Size", "context": "null", "children_spec": [LEAF]}, '
    '{"type": "torch.fx.immutable_collections.immutable_dict", "context": "[\\"a\\"]", '
    '"children_spec": [LEAF]}]}]'
).replace("LEAF", STORED_LEAF)


def case(name, make, check):
    CASES[name] = (make, check)


def same_value(name, make):
    def check(loaded):
        fresh = make()
        assert (loaded, type(loaded), repr(loaded)) == (fresh, type(fresh), repr(fresh))

    case(name, make, check)


def spec_case(name, make, tree=None, dialect="native", **options):
    def check(loaded):
        fresh = make()
        assert (loaded, hash(loaded), repr(loaded)) == (fresh, hash(fresh), repr(fresh))
        assert pytree.treespec_keypaths(loaded) == pytree.treespec_keypaths(fresh)
        dumps = partial(pytree.treespec_dumps, dialect=dialect)
        assert dumps(loaded) == dumps(fresh)
        if tree is not None:
            assert loaded.unflatten(pytree.tree_leaves(tree, **options)) == tree
            assert loaded.flatten_up_to(tree) == pytree.tree_leaves(tree, **options)

    case(name, make, check)


def flattened(name, tree, **options):
    spec_case(name, partial(pytree.tree_structure, tree, **options), tree, **options)


def loaded(name, tree, dialect, resolve):
    def make():
        text = pytree.treespec_dumps(pytree.tree_structure(tree), dialect=dialect)
        return pytree.treespec_loads(text, resolve=resolve)

    spec_case(name, make, tree if resolve else None, dialect)


flattened("spec_built_in", BUILT_IN)
flattened("spec_none_node", BUILT_IN, none_is_leaf=False)
flattened("spec_namedtuples", TUPLES)
flattened("spec_custom", CUSTOM)
flattened("spec_object_graph", GRAPH)
flattened("spec_namespace", [Scoped(a=1)], namespace="pickles")
loaded("loaded_native", [BUILT_IN, NAMED], "native", resolve=True)
loaded("unresolved_native", NAMED, "native", resolve=False)
loaded("unresolved_torch", [{Color.RED: Span(1, 2, 3)}, Pair(4, 5), GRAPH], "torch", resolve=False)
spec_case(
    "loaded_torch_types", partial(pytree.treespec_loads, TORCH_ONLY), [(1,), {"a": 2}], "torch"
)
same_value("spec_leaf", pytree.LeafSpec)
same_value("subspecs", lambda: pytree.treespec_subspecs(pytree.tree_structure(BUILT_IN)))
same_value(
    "differences",
    lambda: pytree.treespec_diff(
        pytree.tree_structure({"a": [1], "b": Layer(1, 2)}),
        pytree.tree_structure({"a": (1,), "b": Layer(1, 3), "c": 0}),
    ),
)


def sorted_spec():
    with pytree.dict_insertion_ordered(False):
        return pytree.tree_structure({"y": 1, "x": 2})


def check_sorted_spec(spec):
    assert list(spec.unflatten("ab").items()) == [("y", "b"), ("x", "a")]


def check_accessors(accessors):
    fresh = pytree.tree_accessors(ACCESSED)
    assert [each(ACCESSED) for each in accessors] == pytree.tree_leaves(ACCESSED)
    assert accessors == fresh
    assert [(each.path, repr(each)) for each in accessors] == [(f.path, repr(f)) for f in fresh]


def key_inside_a_key():
    """The path to a child that stands in a key, which only a file can describe."""
    context = (
        '{"_t": "pairs", "p": "m:C", "v": [[{"_t": "seq", "p": "builtins:tuple", "v": [TAG]}, 0]]}'
    )
    context = context.replace("TAG", '{"_t": "tensor", "i": 0}')
    root = f'{{"type": "m:C", "context": {context}, "children_spec": [{STORED_LEAF}]}}'
    text = f'{{"namespace": "", "none_is_leaf": true, "root": {root}, "version": 1}}'
    return pytree.treespec_loads(text, resolve=False)


def structure_error():
    try:
        pytree.tree_map(max, {"a": [1]}, {"a": (1,)})
    except pytree.StructureError as error:
        return error


def check_structure_error(error):
    assert type(error) is pytree.StructureError
    assert str(error) == "the structures differ at ['a']: expected list, found tuple"
    assert (error.path, error.difference.kind) == ((pytree.MappingKey("a"),), "type-changed")


def check_problems(problems):
    assert [(type(each), *each, each.reason) for each in problems] == [
        (pytree.ContextProblem, "['rows']", count, "its state is not held in attributes")
    ]


def entries():
    pytree.register_object_graph(Plain)
    pytree.register_hf_batch_containers(SimpleNamespace(BatchEncoding=BatchEncoding))
    found = [pytree.unregister_pytree_node(cls) for cls in (Plain, BatchEncoding, Pair)]
    pytree.register_dataclass(Pair, serialized_type_name="samples.Pair")
    return found


def check_entries(found):
    values = [Plain(w=Array(1), n=2), BatchEncoding(ids=3), Pair(4, 5)]
    for entry, value in zip(found, values, strict=True):
        children, context = entry.flatten_fn(value)[:2]
        assert (type(entry), entry.type) == (pytree.NodeRegistryEntry, type(value))
        assert entry.unflatten_fn(tuple(children), context) == value


def unravel():
    import numpy as np

    return pytree.tree_ravel({"w": np.zeros((1, 2), "float32"), "n": np.int8(0)})[1]


def check_unravel(function):
    import numpy as np

    tree = function(np.arange(3, dtype="float32"))
    assert (tree["w"].tolist(), tree["n"].item(), tree["n"].dtype) == ([[0, 1]], 2, np.int8)


def public_objects():
    members = {name: getattr(pytree, name) for name in pytree.__all__}
    return {k: v for k, v in members.items() if isinstance(v, FunctionType | type)}


def check_public_objects(members):
    assert len(members) > 100
    assert all(member is getattr(pytree, name) for name, member in members.items())


def check_partial(map_abs):
    assert map_abs({"a": [-1]}) == {"a": [1]}


ACCESSED = [BUILT_IN, TUPLES, Pair(1, 2), Keyed(k=3), GRAPH]
case("spec_sorted", sorted_spec, check_sorted_spec)
case("accessors", partial(pytree.tree_accessors, ACCESSED), check_accessors)
spec_case("unresolved_key_inside_a_key", key_inside_a_key)
case("structure_error", structure_error, check_structure_error)
case("context_problems", partial(pytree.context_problems, {"rows": count()}), check_problems)
case("registry_entries", entries, check_entries)
case("unravel", unravel, check_unravel)
case("public_objects", public_objects, check_public_objects)
case("partial_map", lambda: partial(pytree.tree_map, abs), check_partial)
