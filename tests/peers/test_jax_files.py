"""What JAX and Orbax write is read as they read it themselves."""

import contextlib
import dataclasses
import itertools
import json
import pickle
from collections import OrderedDict, namedtuple

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
import pytest
from jax import export
from jax._src.export import serialization
from orbax.checkpoint._src.metadata.pytree_metadata_options import PyTreeMetadataOptions

from tests.building import specs_in
from treespec_lsp.contract.labels import leaf_rows
from treespec_lsp.contract.sizes.evaluation import evaluate
from treespec_lsp.contract.sizes.expressions import Symbol, spell

Array = jax.ShapeDtypeStruct
Pose = namedtuple("Pose", "x y")
export.register_namedtuple_serialization(Pose, serialized_name="robot.Pose")


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Layer:
    weight: object
    name: str = dataclasses.field(metadata={"static": True})


export.register_pytree_node_serialization(
    Layer,
    serialized_name="robot.Layer",
    serialize_auxdata=pickle.dumps,
    deserialize_auxdata=pickle.loads,
)


def serialized(*args, function=lambda *args, **kwargs: args, vjp_order=0, **kwargs):
    return bytes(export.export(jax.jit(function))(*args, **kwargs).serialize(vjp_order))


def contracts(data):
    return [spec.contract for spec in specs_in(data, "model")]


@pytest.mark.parametrize("vjp_order", [0, 1])
def test_paths_dtypes_and_shapes_are_those_that_jax_reads(vjp_order):
    one, two = Array((), "float32"), Array((2, 3), "float16")
    tree = {"z": [one, None, ()], "é": Pose(two, OrderedDict(q=one, b=two)), "a": {}}
    data = serialized(tree, one, flag=two, vjp_order=vjp_order)
    loaded = export.deserialize(bytearray(data))
    sides = [(loaded.in_tree, loaded.in_avals), (loaded.out_tree, loaded.out_avals)]

    for contract, (treedef, arrays) in zip(contracts(data), sides, strict=True):
        paths = jax.tree.flatten_with_path(treedef.unflatten(arrays))[0]
        assert [
            (row.key_path, leaf.dtype, leaf.dimensions)
            for row, leaf in zip(leaf_rows(contract), contract.leaves, strict=True)
        ] == [(jax.tree_util.keystr(path), str(it.dtype), it.shape) for path, it in paths]


def test_every_dtype_has_jaxs_name():
    dtypes = [it for it in serialization._dtype_to_dtype_kind if it != jax.dtypes.float0]
    with jax.enable_x64():
        inputs, _ = contracts(serialized(*(Array((1,), dtype) for dtype in dtypes)))

    assert [leaf.dtype for leaf in inputs.leaves] == list(map(str, dtypes))


def test_the_constraints_accept_just_the_sizes_that_jax_accepts():
    rules = ["batch <= 3", "n >= batch + 2", "mod(n, 2) == 0"]
    batch, n = export.symbolic_shape("batch, n", constraints=rules)
    data = serialized(
        Array((2,), "int32"),
        Array((batch, n, batch * batch), "float32"),
        function=lambda _, x: x[:, 1::2],
    )
    inputs, outputs = contracts(data)
    call = export.deserialize(bytearray(data)).call

    for b, size in itertools.product(range(5), range(2, 7)):
        values = {Symbol("batch"): b, Symbol("n"): size}
        shape = [evaluate(each, values) for each in inputs.leaves[1].dimensions]
        arguments = np.ones(2, "int32"), np.ones(shape, "float32")
        if all(evaluate(guard, values) for guard in inputs.constraints.guards):
            result = call(*arguments).shape
            assert result == tuple(evaluate(it, values) for it in outputs.leaves[0].dimensions)
        else:
            with pytest.raises(ValueError):
                call(*arguments)


def test_the_constraints_of_a_called_export_are_not_taken_for_the_callers():
    (n,) = export.symbolic_shape("n", constraints=["n <= 4"])
    inner = export.export(jax.jit(jnp.sin))(Array((n,), "float32"))
    (n,) = export.symbolic_shape("n", constraints=["n <= 9"])

    data = serialized(Array((n, 3), "float32"), function=lambda x: inner.call(x[0]))

    assert list(map(spell, contracts(data)[0].constraints.guards)) == ["1 <= n", "n <= 9"]


@pytest.mark.parametrize("outer", [["b >= 8"], ["b >= 8", "b <= 16"], ["b >= 8", "b <= 40"]])
def test_a_called_export_of_the_same_shape_lends_no_constraint(outer):
    shape = export.symbolic_shape("b", constraints=["b <= 16"])
    inner = export.export(jax.jit(jnp.sin))(Array(shape, "float32"))
    shape = export.symbolic_shape("b", constraints=outer)
    data = serialized(Array(shape, "float32"), function=lambda x: inner.call(x[:8]))

    assert_accepts_what_jax_does(data, "b", [7, 8, 32, 41])


def assert_accepts_what_jax_does(data, name, sizes):
    guards, call = contracts(data)[0].constraints.guards, export.deserialize(bytearray(data)).call
    for size in sizes:
        is_accepted = all(evaluate(guard, {Symbol(name): size}) for guard in guards)
        with contextlib.nullcontext() if is_accepted else pytest.raises(ValueError):
            call(np.ones(size, "float32"))


@pytest.mark.parametrize("name", ["in", "None", "not", "lambda", "L", "true"])
def test_a_dimension_may_have_any_name(name):
    shape = export.symbolic_shape(name, constraints=[f"mod({name}, 2) == 0", f"{name} <= 4"])
    data = serialized(Array(shape, "float32"))

    assert contracts(data)[0].leaves[0].dimensions == (Symbol(name),)
    assert_accepts_what_jax_does(data, name, [2, 3, 6])


def test_a_module_for_several_platforms_with_constants_keeps_its_constraints():
    shape = export.symbolic_shape("b", constraints=["b <= 4"])
    function = jax.jit(lambda x: jax.lax.cond(x[0] > 0, jnp.sum, jnp.max, x) * np.arange(9999.0))
    exported = export.export(function, platforms=["cpu", "cuda"])(Array(shape, "float32"))

    assert_accepts_what_jax_does(bytes(exported.serialize()), "b", [4, 5])


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Dense:
    weight: object
    activation: str = dataclasses.field(metadata={"static": True})


export.register_pytree_node_serialization(
    Dense,
    serialized_name="robot.Dense",
    serialize_auxdata=lambda static: json.dumps(static).encode(),
    deserialize_auxdata=lambda data: tuple(json.loads(data)),
)


def test_static_strings_are_not_taken_for_field_names(treespec, write):
    one = Array((), "float32")
    old, new = (
        write(name, serialized(Dense(one, name), Pose(one, one), function=lambda a, b: a.weight))
        for name in ("relu", "gelu")
    )

    labels = [row.label for row in leaf_rows(contracts(old.read_bytes())[0])]
    outcome = treespec("diff", old, new)

    assert labels[1:] == ["args[1].x", "args[1].y"]
    assert "relu" not in labels[0]
    assert (outcome.status, "the context of robot.Dense" in outcome.out) == (1, True)


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({}, 0),
        ({"rule": "b <= 32"}, 0),
        ({"rule": "b <= 4"}, 1),
        ({"rule": "b >= 2"}, 1),
        ({"dtype": "float16"}, 1),
        ({"name": "second"}, 1),
    ],
)
def test_diff_says_whether_old_calls_work(treespec, write, change, status):
    def model(rule="b <= 8", dtype="float32", name="first"):
        shape = export.symbolic_shape("b, 2", constraints=[rule])
        return serialized(Layer(Array(shape, dtype), name), function=lambda it: it.weight.sum())

    def works(size):
        try:
            export.deserialize(bytearray(new)).call(Layer(np.ones((size, 2), "float32"), "first"))
        except ValueError:
            return False
        return True

    new = model(**change)

    assert (works(1) and works(8)) == (status == 0)
    assert treespec("diff", write("old", model()), write("new", new)).status == status


def test_the_signature_keeps_the_users_names(treespec, write):
    shape = export.symbolic_shape("batch, 2*steps + 1, past + 3", constraints=["batch <= 16"])

    said = treespec("signature", write("model", serialized(mask=Array(shape, "bool")))).out

    assert "mask: bool[batch, 2*steps + 1, past + 3]" in said
    assert "batch <= 16" in said


def test_a_checkpoint_has_the_leaves_that_orbax_restores(treespec, tmp_path):
    one = jnp.ones(2)
    tree = {"z": [one] * 12, "a": (None, {}, [], 3), "pose": Pose(one, np.ones(1)), "k": {1: "s"}}
    checkpointer = ocp.PyTreeCheckpointer()
    checkpointer.save(tmp_path / "saved", tree)
    restored = jax.tree.flatten_with_path(checkpointer.restore(tmp_path / "saved"))[0]

    (spec,) = json.loads(treespec("show", "saved", "--output-format=json").out)["specs"]

    assert [leaf["key_path"] for leaf in spec["leaves"]] == [
        jax.tree_util.keystr(path) for path, _ in restored
    ]


@pytest.mark.parametrize("value", [np.ones(2), 3, "text"], ids=["array", "number", "string"])
def test_a_checkpoint_of_one_bare_value(treespec, tmp_path, value):
    checkpointer = ocp.PyTreeCheckpointer()
    checkpointer.save(tmp_path / "saved", value)
    assert jax.tree.structure(checkpointer.restore(tmp_path / "saved")) == jax.tree.structure(0)

    (spec,) = treespec("show", "saved", "--output-format=json").json["specs"]

    assert [leaf["key_path"] for leaf in spec["leaves"]] == [""]
    assert treespec("check", "saved").status == 0


def test_rich_types_do_not_change_a_checkpoints_tree(treespec, tmp_path):
    tree = {"pose": Pose(jnp.ones(1), ()), "empty": namedtuple("Empty", "")()}
    for name in ("plain", "rich"):
        options = PyTreeMetadataOptions(support_rich_types=name == "rich")
        handler = ocp.PyTreeCheckpointHandler(pytree_metadata_options=options)
        ocp.Checkpointer(handler).save(tmp_path / name, tree)

    assert treespec("diff", "plain", "rich").status == 0


def test_two_steps_are_compared_item_by_item(treespec, tmp_path):
    with ocp.CheckpointManager(tmp_path / "run") as manager:
        for step, key in enumerate(["mu", "nu"]):
            items = {"params": {"w": jnp.ones(1)}, "optimizer": {key: jnp.ones(1)}}
            saves = {name: ocp.args.StandardSave(tree) for name, tree in items.items()}
            manager.save(step, args=ocp.args.Composite(**saves))

    outcome = treespec("diff", "run/0", "run/1")

    assert outcome.status == 1
    assert "optimizer, at ['mu']: the key 'mu' became 'nu'" in outcome.out
    assert "holds several files" in treespec("diff", "run", "run/1").err
