"""`register_from` and `treespec_from`, on what torch, JAX, optree and transformers register."""

import dataclasses
import json
import os
import pickle
from collections import OrderedDict, defaultdict, deque, namedtuple
from typing import Any

import jax
import optree
import pytest
import torch
import torch.utils._pytree as torch_pytree
from torch.fx.immutable_collections import immutable_dict, immutable_list
from transformers.modeling_outputs import BaseModelOutput, CausalLMOutput

import treespec_core as pytree
from tests.core.conftest import restored_registry  # noqa: F401
from tests.core.samples import BUILT_IN, UNNAMED_TUPLES, nested, random_tree
from tests.core.test_docstrings import NEEDS_PEERS, run_examples


@dataclasses.dataclass
class Batch:
    ids: Any
    mask: Any = None


@dataclasses.dataclass
class Dense:
    weight: Any
    bias: Any
    shape: tuple = (1, 2)


@dataclasses.dataclass
class Coded:
    value: Any
    scale: tuple = (1, 2)


@dataclasses.dataclass
class Checked:
    value: int

    def __post_init__(self):
        self.value + 0


Size = namedtuple("Size", "w h")
CODED = (lambda it: ([it.value], it.scale), lambda scale, items: Coded(*items, scale))

torch_pytree.register_dataclass(Batch, serialized_type_name="interop.Batch")
torch_pytree.register_dataclass(Checked)
torch_pytree._register_namedtuple(Size, serialized_type_name="interop.Size")
torch_pytree.register_pytree_node(
    Coded,
    CODED[0],
    lambda items, scale: Coded(*items, scale),
    serialized_type_name="interop.Coded",
    to_dumpable_context=lambda scale: "{}/{}".format(*scale),
    from_dumpable_context=lambda text: tuple(map(int, text.split("/"))),
    flatten_with_keys_fn=lambda it: ([(torch_pytree.GetAttrKey("value"), it.value)], it.scale),
)
jax.tree_util.register_dataclass(Dense, ["weight", "bias"], ["shape"])
jax.tree_util.register_pytree_node(Coded, *CODED)
jax.export.register_pytree_node_serialization(
    Coded, serialized_name="interop.JaxCoded", serialize_auxdata=bytes, deserialize_auxdata=tuple
)
jax.export.register_namedtuple_serialization(Size, serialized_name="interop.JaxSize")
optree.register_pytree_node(Coded, *CODED, namespace="interop")
optree.register_pytree_node(
    Dense,
    lambda it: ([it.weight, it.bias], it.shape, ["weight", "bias"]),
    lambda shape, items: Dense(*items, shape),
    namespace="interop",
)

TORCH_TREE = {
    "output": BaseModelOutput(last_hidden_state=1, hidden_states=(2, 3)),
    "batch": [Batch(4), Batch(5, 6)],
    "others": (Size(7, 8), Coded(9), immutable_list([10]), immutable_dict(a=11)),
}
OTHER_TREE = [Dense(1, {"a": 2, "b": None}), Coded(3), Size(4, 5)]
# For each library: a tree, how it flattens one, and the options with which the engine does.
LIBRARIES = {
    "torch": (TORCH_TREE, torch_pytree.tree_flatten, {}),
    "jax": (OTHER_TREE, jax.tree.flatten, {"none_is_leaf": False}),
    "optree": (
        OTHER_TREE,
        lambda tree: optree.tree_flatten(tree, namespace="interop"),
        {"none_is_leaf": False, "namespace": "interop"},
    ),
}


@pytest.mark.parametrize("name", NEEDS_PEERS)
def test_the_examples_hold(name):
    run_examples(name, getattr(pytree, name).__doc__)


def test_a_map_reaches_into_an_adopted_output():
    output = CausalLMOutput(logits=torch.ones(2), hidden_states=(torch.ones(1),))
    pytree.register_from("torch")
    halved = pytree.tree_map_only(torch.Tensor, torch.Tensor.half, output)
    assert type(halved) is CausalLMOutput
    assert (halved.logits.dtype, halved.hidden_states[0].dtype) == (torch.half, torch.half)


@pytest.mark.parametrize("library", LIBRARIES)
def test_adopted_classes_flatten_as_their_library_does_and_round_trip(library):
    tree, flatten, options = LIBRARIES[library]
    assert Coded in pytree.register_from(library)
    assert pytree.register_from(library) == pytree.register_from(library, Coded) == []
    accessors, leaves, spec = pytree.tree_flatten_with_accessor(tree, **options)
    assert leaves == flatten(tree)[0] == [accessor(tree) for accessor in accessors]
    text = pytree.treespec_dumps(spec)
    for copy in (pytree.treespec_loads(text), pickle.loads(pickle.dumps(spec))):
        assert copy == spec
        assert copy.unflatten(leaves) == tree
    assert pytree.treespec_dumps(pytree.treespec_loads(text, resolve=False)) == text


def test_adopted_classes_dump_to_the_bytes_of_torch_and_have_its_paths():
    pytree.register_from("torch")
    tree = [TORCH_TREE, torch.Size([1, 2])]
    keyed, theirs = torch_pytree.tree_flatten_with_path(tree)
    ours = pytree.tree_structure(tree)
    assert pytree.treespec_dumps(ours, dialect="torch") == torch_pytree.treespec_dumps(theirs)
    assert pytree.treespec_loads(torch_pytree.treespec_dumps(theirs)) == ours
    paths = list(map(pytree.keystr, pytree.treespec_keypaths(ours)))
    assert paths == [torch_pytree.keystr(path) for path, _ in keyed]


def test_the_names_and_codecs_of_jax_export_come_along():
    assert pytree.register_from("jax", Size, Coded, Dense, dict) == [Dense, Coded, Size]
    spec = pytree.tree_structure([Dense(0, 0), Coded(0), Size(0, 0)])
    dense, coded, size = json.loads(pytree.treespec_dumps(spec))["root"]["children_spec"]
    assert dense["type"] == f"{__name__}.Dense"
    assert (coded["type"], coded["context"]) == ("interop.JaxCoded", "0102")
    assert size["context"]["name"] == "interop.JaxSize"
    assert spec.paths()[:3] == [(0, "weight"), (0, "bias"), (1, 0)]


def test_only_the_classes_named_are_adopted_and_only_in_their_namespace():
    assert pytree.register_from("torch", Batch, namespace="lab") == [Batch]
    assert pytree.register_from("optree", Dense) == [Dense]
    assert [pytree.is_registered(cls) for cls in (Batch, Dense)] == [False, False]
    assert pytree.is_registered(Batch, namespace="lab")
    assert pytree.is_registered(Dense, namespace="interop")
    assert not pytree.is_registered(Coded, namespace="interop")
    assert Coded not in pytree.register_from("optree", namespace="lab")


def test_a_registration_of_the_engine_stays():
    pytree.register_dataclass(Batch)
    assert Batch not in pytree.register_from("torch")
    assert pytree.tree_leaves(Batch(1)) == [1, None]


def test_of_two_classes_with_one_name_the_newer_has_it():
    classes = [dataclasses.make_dataclass("Again", ["x"]) for _ in range(2)]
    for cls in classes:
        torch_pytree.register_dataclass(cls, serialized_type_name="interop.Again")
    assert pytree.register_from("torch", *classes) == classes
    assert pytree.tree_leaves([cls(1) for cls in classes]) == [1, 1]
    text = pytree.treespec_dumps(pytree.tree_structure(classes[1](1)))
    assert pytree.treespec_loads(text).type is classes[1]


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (["numpy"], ValueError, "unknown library 'numpy'; choose"),
        ([Batch], ValueError, "unknown library"),
        (["torch", Batch(0)], TypeError, "expected a class"),
        (["torch", Batch, Dense], ValueError, r"torch has not registered .*\.Dense$"),
        (["torch", Batch, Coded], ValueError, "'interop.Coded' is already registered"),
    ],
)
def test_a_refused_call_adopts_nothing(arguments, error, words):
    pytree.register_dataclass(Dense, serialized_type_name="interop.Coded")
    with pytest.raises(error, match=words):
        pytree.register_from(*arguments)
    assert not pytree.is_registered(Batch)


def text_keys(rng, child):
    return {key: child() for key in rng.sample("abcd", rng.randrange(4))}


SORTABLE = [
    *[BUILT_IN[n] for n in (0, 2, 6)],
    UNNAMED_TUPLES[0],
    text_keys,
    lambda rng, child: OrderedDict(text_keys(rng, child)),
    lambda rng, child: defaultdict(list, text_keys(rng, child)),
]


@pytest.mark.parametrize(
    ("flatten", "makers", "insertion_order", "none_is_leaf"),
    [
        (torch_pytree.tree_flatten, [*BUILT_IN, UNNAMED_TUPLES[0]], True, True),
        (jax.tree.flatten, SORTABLE, False, False),
        (optree.tree_flatten, [*SORTABLE, BUILT_IN[5], *UNNAMED_TUPLES], False, False),
        (lambda tree: optree.tree_flatten(tree, none_is_leaf=True), SORTABLE, False, True),
    ],
    ids=["torch", "jax", "optree", "optree with None as a leaf"],
)
def test_a_converted_spec_is_the_one_that_the_engine_makes(
    flatten, makers, insertion_order, none_is_leaf
):
    for seed in range(150):
        tree = random_tree(seed, makers)
        leaves, theirs = flatten(tree)
        with pytree.dict_insertion_ordered(insertion_order):
            ours = pytree.tree_structure(tree, none_is_leaf=none_is_leaf)
        converted = pytree.treespec_from(theirs)
        assert (converted, hash(converted)) == (ours, hash(ours))
        assert repr(converted.unflatten(leaves)) == repr(theirs.unflatten(leaves))
        assert pytree.treespec_pprint(theirs) == pytree.treespec_pprint(ours)
        assert pytree.treespec_diff(theirs, ours) == pytree.treespec_diff(ours, theirs) == []


@pytest.mark.parametrize("library", LIBRARIES)
def test_custom_types_convert_without_being_registered(library):
    tree, flatten, options = LIBRARIES[library]
    leaves, theirs = flatten(tree)
    converted = pytree.treespec_from(theirs)
    assert converted.unflatten(leaves) == tree
    assert [accessor(tree) for accessor in converted.accessors()] == leaves
    assert not pytree.is_registered(Coded, namespace="interop")
    with pytest.raises(ValueError, match=rf"only {library} has it .* register_from\('{library}'\)"):
        pytree.treespec_dumps(converted)
    pytree.register_from(library)
    ours = pytree.tree_structure(tree, **options)
    assert pytree.treespec_from(theirs) == ours
    assert converted.paths() == pytree.treespec_from(theirs).paths() == ours.paths()


def test_what_torch_has_built_in_converts_as_its_dump_loads():
    theirs = torch_pytree.tree_structure([torch.Size([1]), immutable_dict(a=deque([1], 2))])
    assert pytree.treespec_from(theirs) == pytree.treespec_loads(
        torch_pytree.treespec_dumps(theirs)
    )
    result = torch.ones(2).max(0)
    assert pytree.treespec_from(torch_pytree.tree_structure(result)) == pytree.tree_structure(
        result
    )


def test_a_class_that_both_register_converts_to_the_form_of_the_engine():
    pytree.register_dataclass(Batch)
    pytree.register_dataclass(Dense, ["weight", "bias"])
    from_torch = torch_pytree.tree_structure(Batch(1, 2))
    assert pytree.treespec_from(from_torch) == pytree.tree_structure(Batch(1, 2))
    assert pytree.treespec_from(torch_pytree.tree_structure(Batch(1))).unflatten([5]) == Batch(5)
    ours = pytree.tree_structure(Dense(1, 2), none_is_leaf=False)
    assert pytree.treespec_from(jax.tree.structure(Dense(1, 2))) == ours


def test_a_class_that_the_engine_flattens_in_another_order_keeps_the_order_of_its_library():
    pytree.register_dataclass(Dense, ["bias", "weight"])
    converted = pytree.treespec_from(jax.tree.structure(Dense(1, 2)))
    assert converted.unflatten("wb") == Dense("w", "b")
    with pytest.raises(ValueError, match="jax flattens it in another way"):
        pytree.treespec_dumps(converted)
    with pytest.raises(TypeError, match="jax flattens Dense in another way"):
        pickle.dumps(converted)


def test_a_class_that_refuses_placeholders_converts_without_names():
    converted = pytree.treespec_from(torch_pytree.tree_structure(Checked(1)))
    assert (converted.paths(), converted.unflatten([2])) == ([(0,)], Checked(2))


def test_two_live_specs_are_printed_and_compared():
    old, new = (
        torch_pytree.tree_structure(BaseModelOutput(last_hidden_state=1, **more))
        for more in ({"attentions": (1,)}, {"hidden_states": (1,)})
    )
    assert pytree.treespec_pprint(old) == (
        "TreeSpec(BaseModelOutput(last_hidden_state=*, attentions=(*,)))"
    )
    assert [(each.kind, pytree.keystr(each.path)) for each in pytree.treespec_diff(old, new)] == [
        ("key-removed", "['attentions']"),
        ("key-added", "['hidden_states']"),
    ]


def test_a_deep_spec_converts():
    tree = nested(lambda child: [child], 900)
    assert pytree.treespec_from(jax.tree.structure(tree)).num_nodes == 901


def test_other_functions_say_how_to_convert():
    with pytest.raises(TypeError, match="got torch's TreeSpec; convert it with treespec_from"):
        pytree.treespec_dumps(torch_pytree.tree_structure([0]))
    with pytest.raises(TypeError, match="or a spec of torch, JAX or optree, got terminal_size"):
        pytree.treespec_from(os.terminal_size([0, 0]))
