"""The engine on real NumPy, torch and JAX arrays, and on real transformers objects."""

import json
from collections import OrderedDict, defaultdict
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
import torch.utils._pytree as torch_pytree
import transformers
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from transformers.exporters import exporter_dynamo
from transformers.modeling_outputs import BaseModelOutput

import treespec_core as pytree
from tests.core.release.pickled import PICKLES
from tests.core.release.test_promises import LOAD_AND_CHECK, run_python
from tests.core.samples import Cache, Plain, Point
from tests.core.test_docstrings import NEEDS_NUMPY, run_examples

MAKERS = {
    "numpy": lambda values, dtype: np.array(values).astype(getattr(jnp, dtype)),
    "torch": lambda values, dtype: torch.tensor(values).to(getattr(torch, dtype)),
    "jax": lambda values, dtype: jnp.array(values).astype(dtype),
}
CONFIG = transformers.LlamaConfig(
    hidden_size=8,
    intermediate_size=8,
    num_attention_heads=2,
    num_hidden_layers=2,
    num_key_value_heads=2,
    vocab_size=16,
)


@pytest.mark.parametrize("name", NEEDS_NUMPY)
def test_the_examples_that_need_numpy_hold(name):
    run_examples(name, getattr(pytree, name).__doc__)


@pytest.mark.parametrize("library", MAKERS)
@pytest.mark.parametrize(
    "dtypes",
    [
        "bool bool bool",
        "bool uint8 uint8",
        "uint8 uint32 uint32",
        "uint8 int8 int16",
        "uint8 int16 int16",
        "uint32 int8 int64",
        "uint32 int32 int64",
        "uint64 int64 int64",
        "int64 float16 float16",
        "int8 bfloat16 bfloat16",
        "float16 bfloat16 float32",
        "bfloat16 float64 float64",
    ],
)
def test_ravel_promotes_by_the_table_and_unravel_restores(library, dtypes):
    first, second, promoted = dtypes.split()
    make = MAKERS[library]
    with jax.enable_x64():
        tree = {"w": make([[1, 0], [0, 1]], first), "b": [make(1, second), make([], second)]}
        flat, unravel = pytree.tree_ravel(tree)
        assert (flat.dtype, flat.tolist()) == (make(0, promoted).dtype, [1, 0, 0, 1, 1])
        restored, original = (
            pytree.tree_map(lambda x: (type(x), x.dtype, x.shape, x.tolist()), each)
            for each in (unravel(flat), tree)
        )
    assert restored == original


def test_ravel_keeps_gradients():
    weight = torch.ones(2, 2, requires_grad=True)
    flat, unravel = pytree.tree_ravel([weight, torch.zeros(1)])
    unravel(3 * flat)[0].sum().backward()
    assert weight.grad.tolist() == [[3, 3], [3, 3]]
    gradient = jax.jit(jax.grad(lambda tree: (pytree.tree_ravel(tree)[0] ** 2).sum()))
    assert gradient({"a": jnp.array([1.0, 2.0])})["a"].tolist() == [2, 4]


@pytest.mark.parametrize(
    ("leaf", "words"),
    [
        (1.5, "found float"),
        (np.zeros(1), "found a numpy array"),
        (torch.zeros(1, dtype=torch.complex64), "complex64 is not supported"),
        (torch.empty(1, dtype=torch.uint4), "uint4 is not supported"),
    ],
    ids=["float", "numpy", "complex", "sub-byte"],
)
def test_ravel_refuses_by_path(leaf, words):
    with pytest.raises(TypeError, match=rf"at \['b'\]: .*{words}"):
        pytree.tree_ravel({"a": torch.zeros(1), "b": leaf})


def test_ravel_of_nothing_and_unravel_of_the_wrong_thing():
    flat, unravel = pytree.tree_ravel({"a": []})
    assert (flat.shape, flat.dtype, unravel(flat)) == ((0,), np.float32, {"a": []})
    with pytest.raises(ValueError, match=r"shape \(0,\), got \(1,\)"):
        unravel(np.zeros(1))


def filled(cache):
    for layer in range(2):
        cache.update(torch.rand(1, 2, 3, 4), torch.rand(1, 2, 3, 4), layer)
    return cache


def through_json(context):
    return json.loads(json.dumps(context))


def every_tag():
    symbol = ShapeEnv().create_unbacked_symint()
    return Plain(
        torch=[torch.Size([2]), torch.device("cpu"), torch.half, torch.strided, symbol],
        mappings=[{0: torch.ones(1)}, OrderedDict(a=1), defaultdict(list, _t=[])],
        sequences=[(1,), {2}, frozenset([3]), Point(4, int), float("inf")],
        output=BaseModelOutput(last_hidden_state=torch.ones(1)),
    )


OBJECTS = {
    "dynamic": lambda: filled(transformers.DynamicCache()),
    "static": lambda: filled(transformers.StaticCache(config=CONFIG, max_cache_len=8)),
    "sliding": lambda: filled(
        transformers.DynamicCache(
            config=transformers.MistralConfig(num_hidden_layers=2, sliding_window=4)
        )
    ),
    "encoder_decoder": lambda: transformers.EncoderDecoderCache(
        filled(transformers.DynamicCache()), filled(transformers.DynamicCache())
    ),
    "config": lambda: CONFIG,
    "module": lambda: torch.nn.Linear(2, 2),
    "every_tag": every_tag,
}


@pytest.mark.parametrize("make", OBJECTS.values(), ids=OBJECTS)
def test_the_codec_gives_transformers_context_and_each_reads_the_other_s(make):
    original = make()
    their_leaves, theirs = exporter_dynamo._pytree_flatten(original)
    leaves, ours = pytree.flatten_to_context(original)
    assert json.dumps(ours) == json.dumps(theirs)
    assert list(map(id, leaves)) == list(map(id, their_leaves))
    for rebuilt in (
        pytree.unflatten_from_context(through_json(theirs), leaves),
        exporter_dynamo._pytree_unflatten(leaves, through_json(ours)),
    ):
        assert type(rebuilt) is type(original)
        assert exporter_dynamo._pytree_flatten(rebuilt)[1] == theirs


def test_a_registered_cache_has_transformers_bytes_and_runs_in_a_model():
    cls = transformers.DynamicCache
    exporter_dynamo.register_pytree_node(cls)
    pytree.register_object_graph(cls, serialized_type_name=f"{cls.__module__}:{cls.__qualname__}")
    try:
        model = transformers.LlamaForCausalLM(CONFIG).eval()
        cache = cls(config=CONFIG)
        model(torch.tensor([[1, 2, 3]]), cache=cache)
        accessors, leaves, spec = pytree.tree_flatten_with_accessor(cache)
        text = pytree.treespec_dumps(spec, dialect="torch")
        assert text == torch_pytree.treespec_dumps(torch_pytree.tree_structure(cache))
        assert accessors[0].codify("cache") == "cache.layers[0].keys"
        copy = pytree.treespec_loads(text).unflatten(leaf.clone() for leaf in leaves)
        logits = [model(torch.tensor([[4]]), cache=each).logits for each in (cache, copy)]
        assert torch.equal(*logits)
    finally:
        pytree.unregister_pytree_node(cls)


@pytest.mark.parametrize(
    "value",
    [
        *(np.float16(0.1), np.float32(0.1), np.float64("-inf"), np.longdouble(1) / 3),
        *(np.bool_(False), np.int8(-3), np.uint64(2**64 - 1), np.complex64(0.1 - 2j)),
        *(np.str_("é"), np.bytes_(b"a\xff"), np.datetime64("2020-01-02"), np.timedelta64(3, "s")),
        *(np.float32("nan"), np.dtype(">i4"), np.float32),
    ],
    ids=repr,
)
def test_numpy_scalars_are_stored_exactly(value):
    leaves, context = pytree.flatten_to_context(Plain(value=value))
    rebuilt = pytree.unflatten_from_context(through_json(context), leaves).value
    assert (leaves, type(rebuilt), repr(rebuilt)) == ([], type(value), repr(value))


def test_the_arrays_of_all_three_libraries_become_leaves():
    arrays = [np.zeros(1), torch.nn.Parameter(torch.zeros(1)), jnp.zeros(1)]
    assert list(map(id, pytree.flatten_to_context(Plain(a=arrays))[0])) == list(map(id, arrays))


@pytest.mark.parametrize("name", ["BatchEncoding", "BatchFeature"])
def test_real_batch_containers(name):
    pytree.ensure_hf_batch_containers()
    assert pytree.register_hf_batch_containers() == 0
    batch = getattr(transformers, name)({"ids": torch.ones(2), "mask": [1, 0]})
    doubled = pytree.tree_map(lambda x: 2 * x, batch)
    assert (type(doubled), doubled.ids.tolist(), doubled["mask"]) == (type(batch), [2, 2], [2, 0])
    assert [a.codify() for a in pytree.tree_accessors(batch)] == [
        "['ids']",
        "['mask'][0]",
        "['mask'][1]",
    ]
    spec = pytree.tree_structure(batch)
    assert pytree.treespec_loads(pytree.treespec_dumps(spec)) == spec


@pytest.mark.parametrize("path", sorted(PICKLES.glob("*/unravel.pickle")))
def test_a_released_pickle_of_an_unravel_function_has_its_value(path):
    run_python(LOAD_AND_CHECK, path)


def test_the_tags_of_array_libraries_are_written_and_read_as_the_golden_file():
    settings = [torch.Size([2, 3]), torch.device("cuda:1"), torch.bfloat16, torch.strided]
    cache = Cache(settings=[*settings, np.float32(0.5), np.dtype("int8")])
    golden = (Path(__file__).parents[1] / "core/golden/array_libraries.json").read_text()
    assert pytree.treespec_dumps(pytree.tree_structure(cache)) == golden.rstrip()
    assert repr(vars(pytree.treespec_loads(golden).unflatten([]))) == repr(vars(cache))
