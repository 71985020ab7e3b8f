"""torch and JAX judge `validate`: each call is also made, and the two verdicts are compared."""

import collections
import contextlib
import dataclasses
import enum
import gc
import io
import json
import random
import weakref

import numpy as np
import pytest
import torch
import torch.utils._pytree as pytree
from torch.export import Dim

from treespec_lsp import CallError, diff, signature
from treespec_lsp.cli import main

pytestmark = pytest.mark.filterwarnings("ignore")

# What torch lets through, though the result may be wrong. docs/python-api.md lists them.
SILENT = {"dtype", "rank", "device", "not-multiple", "constant", "wrong-type"}


@dataclasses.dataclass
class Sample:
    first: object
    second: object = None


@dataclasses.dataclass
class Unregistered:
    first: object


class Side(enum.Enum):
    LEFT = 1
    RIGHT = 2


class Boxed:
    def __init__(self, item, mode):
        self.item, self.mode = item, mode


Pair = collections.namedtuple("Pair", "left right")
Twin = collections.namedtuple("Twin", "left right")
torch.serialization.add_safe_globals([Sample, Pair, Boxed])
torch.export.register_dataclass(Sample, serialized_type_name="validate.Sample")
pytree._register_namedtuple(Pair, serialized_type_name="validate.Pair")
pytree.register_pytree_node(
    Boxed,
    lambda box: ([box.item], box.mode),
    lambda items, mode: Boxed(*items, mode),
    serialized_type_name="validate.Boxed",
    flatten_with_keys_fn=lambda box: ([(pytree.GetAttrKey("item"), box.item)], box.mode),
)

GUARDS = [
    lambda a, b: True,
    lambda a, b: a % 2 == 0,
    lambda a, b: a != 5,
    lambda a, b: a < b + 3,
    lambda a, b: a * b <= 40,
]


class Guarded(torch.nn.Module):
    """It uses only the sizes of its inputs, so whatever a call raises comes from their checks."""

    def __init__(self, guard):
        super().__init__()
        self.guard = guard

    def forward(self, a, b, count, nested, *, more, last):
        assert self.guard(a.shape[0], b.shape[0])
        return torch.zeros(1)


class Design:
    """A random program's inputs, which can be made for any values of its two sizes."""

    SIZES = (2, 3, "a", "b", "2*a", "b+1", "2*c")

    def __init__(self, seed):
        self.seed = seed

    def inputs(self, **sizes):
        rng, self.axes = random.Random(self.seed), []
        args = self.tensor(["a"], sizes), self.tensor(["b", 2], sizes), sizes["count"]
        nested, more, last = (self.tree(rng, sizes, depth) for depth in (3, 2, 0))
        return (*args, nested), {"more": more, "last": last}

    def tensor(self, axes, sizes):
        made = torch.zeros([eval(str(axis), dict(sizes)) for axis in axes])
        self.axes.append((made, axes))
        return made

    def tree(self, rng, sizes, depth):
        if not depth or rng.random() < 0.2:
            if rng.random() < 0.3:
                return rng.choice([None, 3, 0.5, "sum", True])
            return self.tensor(rng.choices(self.SIZES, k=rng.randrange(3)), sizes)
        x, y = (self.tree(rng, sizes, depth - 1) for _ in range(2))
        return rng.choice(
            [
                [x, y],
                (x, y),
                {"x": x, "y": y},
                {"x": x, 7: y},
                collections.OrderedDict(x=x, y=y),
                Sample(x, y),
                Pair(x, y),
                [Boxed(x, "wide"), y],
            ]
        )

    def export(self):
        args, kwargs = self.inputs(a=4, b=6, c=5, count=3)
        guard = GUARDS[self.seed % len(GUARDS)]
        dims = {"a": Dim("a", min=3, max=9), "b": Dim("b", max=8), "c": Dim("c", min=2, max=6)}
        used = {id(leaf) for leaf in pytree.tree_leaves((args, kwargs))}
        shapes = torch.export.ShapesCollection()
        for tensor, axes in self.axes:
            if id(tensor) not in used:
                continue
            if guard is GUARDS[0]:
                shapes[tensor] = [
                    eval(axis, dims) if type(axis) is str else Dim.STATIC for axis in axes
                ]
            else:  # A named size may have no guard.
                shapes[tensor] = [
                    Dim.AUTO(max=12) if type(axis) is str else Dim.STATIC for axis in axes
                ]
        dynamic = shapes.dynamic_shapes(Guarded(guard), args, kwargs)
        dynamic["count"] = Dim.DYNAMIC(max=6) if self.seed % 2 else None
        return torch.export.export(Guarded(guard), args, kwargs, dynamic_shapes=dynamic)


def mutated_leaf(rng, value):
    if not isinstance(value, torch.Tensor):
        return rng.choice([None, 4, 3.0, 1, "mean", False, torch.tensor(3), [value], object()])
    shape = list(value.shape)
    if shape and rng.random() < 0.6:
        shape[rng.randrange(len(shape))] = rng.randrange(20)
        return torch.zeros(shape)
    others = [value.double(), value[..., None], value.sum(-1), value.to("meta"), value.numpy()]
    return rng.choice([*others, None, 2, [value], torch.nn.Parameter(value)])


def mutated_container(rng, value):
    if isinstance(value, dict):
        items, kind = list(value.items()), type(value)
        other = collections.OrderedDict if kind is dict else dict
        changed = [items[::-1], items[::-1], items[1:], [*items, ("z", 1)], [(Side.LEFT, 1)]]
        return rng.choice([*map(kind, changed), other(items), list(value.values())])
    if isinstance(value, Sample):
        return rng.choice([Sample(value.first), Sample(value.first, 1), Unregistered(value.first)])
    if isinstance(value, Boxed):
        return Boxed(value.item, "narrow")
    if isinstance(value, Pair):
        return rng.choice([Twin(*value), tuple(value)])
    return rng.choice([list(value), tuple(value), value[:1], value * 2, value[::-1], value[0]])


def mutated(rng, value):
    children, spec = pytree.tree_flatten(value, lambda part: part is not value)
    if spec.is_leaf():
        return mutated_leaf(rng, value)
    if not children or rng.random() < 0.3:
        return mutated_container(rng, value)
    position = rng.randrange(len(children))
    children[position] = mutated(rng, children[position])
    return pytree.tree_unflatten(children, spec)


def mutated_call(rng, args, kwargs):
    args, choice = list(args), rng.random()
    if choice < 0.3:
        return args, kwargs
    if choice < 0.7:
        position = rng.choice([0, 1, 2, 3, 3, 3, 3])
        args[position] = mutated(rng, args[position])
        return args, kwargs
    if choice < 0.9:
        name = rng.choice(list(kwargs))
        return args, kwargs | {name: mutated(rng, kwargs[name])}
    return rng.choice(
        [
            (args, dict(reversed(kwargs.items()))),
            (args, kwargs | {"extra": 1}),
            (args[:-1], kwargs),
            (args[:-1], kwargs | {"nested": args[-1]}),
            ([*args, kwargs["more"]], {"last": kwargs["last"]}),
        ]
    )


def stored_signature(path):
    assert main(["signature", str(path), "-o", f"{path}.json"]) == 0
    return signature(f"{path}.json")


def problems(validator, *args, **kwargs):
    try:
        validator.validate(*args, **kwargs)
    except CallError as error:
        return error.problems
    return []


def refusal(model, *args, **kwargs):
    try:
        model(*args, **kwargs)
    except Exception as error:
        return error
    return None


def is_silent(problem, inputs):
    """Of the wrong constants and types, torch misses only those where it tests nothing."""
    if problem.kind == "constant":
        return "fixed to None" in problem.message or " is a tensor, " in problem.message
    if problem.kind == "wrong-type":
        return problem.label == "count" or inputs[problem.label].shape == ()
    return problem.kind in SILENT


@pytest.mark.parametrize("seed", range(12))
def test_it_refuses_what_torch_refuses_and_the_silent_faults(tmp_path, seed):
    design, rng = Design(seed), random.Random(seed)
    torch.export.save(design.export(), path := tmp_path / "model.pt2")
    module = torch.export.load(path).module()
    validator = stored_signature(path) if seed % 4 == 3 else signature(path)
    verdicts = collections.Counter()
    inputs = {leaf.label: leaf for leaf in validator.inputs}

    for _ in range(300):
        sizes = {"a": 4, "b": 6, "c": 5, "count": 3}
        for name in rng.sample(list(sizes), rng.randrange(3)):
            sizes[name] = rng.randrange(12)
        args, kwargs = mutated_call(rng, *design.inputs(**sizes))
        found, error = problems(validator, *args, **kwargs), refusal(module, *args, **kwargs)
        verdicts[bool(found), bool(error)] += 1

        assert found or not error, (args, kwargs, str(validator))
        assert error or all(is_silent(problem, inputs) for problem in found), (args, kwargs)

    assert verdicts[True, True] > 50
    assert verdicts[False, False] > 20


class Scale(torch.nn.Module):
    def forward(self, pair, factor, *, shift):
        return pair["x"] * factor + pair["y"] + shift


def scale_inputs(rows, **changed):
    pair = {"x": torch.ones(rows, 3), "y": torch.ones(rows, 3)} | changed
    return (pair, 2), {"shift": torch.ones(())}


@pytest.fixture(scope="module")
def scale():
    rows = {0: Dim("rows", min=3, max=8)}
    sizes = {"pair": {"x": rows, "y": rows}, "factor": None, "shift": None}
    return torch.export.export(Scale(), *scale_inputs(4), dynamic_shapes=sizes)


@pytest.mark.parametrize(
    "around",
    [
        lambda inner: [inner],
        lambda inner: Pair(inner, None),
        Sample,
        lambda inner: collections.OrderedDict(inner=inner),
    ],
)
def test_only_plain_containers_let_their_dicts_be_reordered(tmp_path, around):
    class Idle(torch.nn.Module):
        def forward(self, tree):
            return torch.zeros(1)

    paths = [tmp_path / "old.pt2", tmp_path / "new.pt2"]
    old, new = (around(dict.fromkeys(keys, (1, 2))) for keys in ("ab", "ba"))
    for path, tree in zip(paths, (old, new), strict=True):
        torch.export.save(torch.export.export(Idle(), (tree,)), path)
    module, validator = torch.export.load(paths[1]).module(), signature(paths[1])

    for tree in (old, around({"b": torch.Size([1, 2]), "a": (1, 2)})):
        assert bool(problems(validator, tree)) == bool(refusal(module, tree))
    assert diff(*paths, caller="python").breaking == bool(refusal(module, old))


def test_a_compiled_package(tmp_path, scale):
    path = torch._inductor.aoti_compile_and_package(scale, package_path=str(tmp_path / "c.pt2"))
    compiled, validator = torch._inductor.aoti_load_package(path), signature(path)
    (pair, factor), shift = scale_inputs(5)
    x, y = pair.values()

    for args in ((pair, factor), ([x, y], factor), (x, y)):
        assert not problems(stored_signature(path), *args, **shift)
        assert validator.wrap(compiled)(*args, **shift).equal(torch.full((5, 3), 4.0))
    for args, kwargs in (
        (({"x": x}, factor), shift),
        ((pair, torch.tensor(2)), shift),
        ((pair, factor), {"shift": 1.0}),
        ((pair, factor), {}),
    ):
        assert refusal(compiled, *args, **kwargs)
        assert problems(validator, *args, **kwargs)
    # The package takes these without a word. Each has enough memory for what it reads.
    for kind, wrong in (
        ("too-large", scale_inputs(9)[0][0]),
        ("dtype", pair | {"x": x.double()}),
        ("size", pair | {"x": torch.ones(5, 4)}),
        ("key-order", {"y": y, "x": x}),
    ):
        assert refusal(compiled, wrong, factor, **shift) is None
        assert [each.kind for each in problems(validator, wrong, factor, **shift)] == [kind]


def test_it_keeps_no_tensor_and_reads_none(tmp_path, scale):
    torch.export.save(scale, path := tmp_path / "model.pt2")
    validator = signature(path, device="meta")
    args, kwargs = pytree.tree_map_only(torch.Tensor, lambda x: x.to("meta"), scale_inputs(4))
    held = weakref.ref(args[0]["x"])

    validator.validate(*args, **kwargs)
    (problem,) = problems(validator, *args, shift=torch.ones(()))
    del args
    gc.collect()

    assert problem.message == "shift is on cpu; the model takes it on meta"
    assert held() is None


def test_a_wrapped_model_can_be_traced(tmp_path, scale):
    torch.export.save(scale, path := tmp_path / "model.pt2")
    wrapped = signature(path).wrap(Scale())

    class Outer(torch.nn.Module):
        def forward(self, x):
            return wrapped({"x": x, "y": x}, 2, shift=torch.ones(()))

    program = torch.export.export(Outer(), (torch.ones(4, 3),), dynamic_shapes=[{0: Dim.DYNAMIC}])

    assert program.module()(torch.ones(6, 3)).shape == (6, 3)


def test_a_decoder_with_its_cache(tmp_path):
    from tests.peers.test_signatures import decoder, tokens

    program = decoder()
    with contextlib.redirect_stderr(io.StringIO()):
        torch.export.save(program, path := tmp_path / "model.pt2")
    validator, module, (_, _, cache) = signature(path), program.module(), program.example_inputs[0]

    for rows, new, total in ((3, 4, 9), (3, 6, 11), (3, 4, 10), (4, 4, 9), (3, 2, 7)):
        args = tokens(rows, new), tokens(rows, total), pytree.tree_map(torch.clone, cache)
        assert bool(problems(validator, *args)) == bool(refusal(module, *args)), (rows, new, total)


def test_an_exported_jax_function(tmp_path):
    import jax
    import jax.numpy as jnp

    jax.export.register_namedtuple_serialization(Twin, serialized_name="validate.Twin")
    rows, double = jax.export.symbolic_shape("b, 2*b", constraints=["b <= 4"])
    shape = jax.ShapeDtypeStruct
    exported = jax.export.export(jax.jit(lambda tree, *, step: step))(
        {"a": Twin(shape((rows,), "float32"), None), "b": [shape((double,), "int32")]},
        step=shape((), "int32"),
    )
    (path := tmp_path / "f.jaxexport").write_bytes(exported.serialize())
    validators, a, b = (signature(path), stored_signature(path)), jnp.ones(2), np.ones(4, int)
    verdicts = []

    for tree, step in (
        ({"a": Twin(a, None), "b": [b]}, 1),
        ({"b": [b], "a": Twin(np.ones(2), None)}, np.int32(2)),
        ({"a": Twin(a, None), "b": [b]}, 1.0),
        ({"a": Twin(a, a), "b": [b]}, 1),
        ({"a": (a, None), "b": [b]}, 1),
        ({"a": Twin(a, None), "b": (b,)}, 1),
        ({"a": Twin(a, None), "b": [b[:3]]}, 1),
        ({"a": Twin(a[:0], None), "b": [b[:0]]}, 1),
        ({"a": Twin(jnp.ones(5), None), "b": [np.ones(10, int)]}, 1),
        ({"a": Twin(a.astype("float16"), None), "b": [b]}, 1),
        ({"a": Twin(None, None), "b": [b]}, 1),
    ):
        verdicts.append(bool(refusal(exported.call, tree, step=step)))
        for validator in validators:
            assert bool(problems(validator, tree, step=step)) == verdicts[-1], (tree, step)

    assert verdicts == [False] * 2 + [True] * 9


def test_the_static_fields_of_a_jax_dataclass(tmp_path):
    import jax

    @dataclasses.dataclass
    class Layer:
        weight: object
        activation: str

    jax.tree_util.register_dataclass(Layer, data_fields=["weight"], meta_fields=["activation"])
    jax.export.register_pytree_node_serialization(
        Layer,
        serialized_name="validate.Layer",
        serialize_auxdata=lambda static: json.dumps(static).encode(),
        deserialize_auxdata=lambda data: tuple(json.loads(data)),
    )
    relu, gelu = (Layer(np.ones(2, "float32"), name) for name in ("relu", "gelu"))
    exported = jax.export.export(jax.jit(lambda layer: layer.weight * 2))(relu)
    (path := tmp_path / "f.jaxexport").write_bytes(exported.serialize())

    assert (problems(signature(path), relu), refusal(exported.call, relu)) == ([], None)
    assert [each.kind for each in problems(signature(path), gelu)] == ["other-context"]
    assert refusal(exported.call, gelu)
