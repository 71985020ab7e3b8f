"""The scripts of `treespec example` are run by the real torch, transformers and JAX."""

import ast
import contextlib
import dataclasses
import io
import pickle
import random
import subprocess
import sys
from collections import OrderedDict, namedtuple

import pytest
import torch
from torch.export import Dim

from tests.peers.test_signatures import BREAKING, Design, exported  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore")
ENDS = ("smallest", "largest")


@pytest.fixture
def script(treespec):
    def script(path, *flags):
        outcome = treespec("example", path, *flags)
        assert outcome.status == 0, outcome.err
        return outcome.out

    return script


def run(text):
    """The script's variables, after it has asserted something and ended."""
    assert any(isinstance(node, ast.Assert) for node in ast.walk(ast.parse(text)))
    variables = {}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(text, variables)
    return variables


def run_in_a_new_process(folder, *texts):
    runner = "import sys\nfor text in sys.argv[1:]:\n    exec(text, {})"
    done = subprocess.run(
        [sys.executable, "-c", runner, *texts], cwd=folder, capture_output=True, text=True
    )
    assert done.stdout.count("The call works.") == len(texts), done.stderr[-3000:]


def module(forward):
    return type("Model", (torch.nn.Module,), {"forward": forward})()


@pytest.mark.parametrize("seed", range(8))
def test_a_generated_program_runs_at_both_ends(script, exported, seed):  # noqa: F811
    rng = random.Random(seed)
    changes = [*rng.sample(BREAKING, 3), rng.choice([{}, {"scale": "dynamic"}])]
    design = Design(**{key: value for change in changes for key, value in change.items()})
    path, _ = exported(design)

    smallest, largest = (len(run(script(path, "--sizes", end))["x"]) for end in ENDS)

    low, high = (design.rows,) * 2 if isinstance(design.rows, int) else design.rows
    allowed = [rows for rows in range(low, high + 1) if rows % 2 == 0 or "even" not in design.guard]
    assert (smallest, largest) == (allowed[0], allowed[-1])


def test_the_smallest_size_is_the_minimum_that_was_exported(script, tmp_path):
    model = module(lambda _, x: (x[:, :, 1].sum(), x.reshape(x.shape[0], x.shape[1], -1)))
    sizes = {0: Dim("batch", min=1, max=8), 1: Dim("free"), 2: Dim.AUTO}
    program = torch.export.export(model, (torch.ones(4, 5, 6),), dynamic_shapes=[sizes])
    torch.export.save(program, path := tmp_path / "m.pt2")

    shapes = [tuple(run(script(path, "--sizes", end))["x"].shape) for end in ENDS]

    assert shapes == [(1, 2, 2), (8, 16, 16)]


def test_bit_operators_choices_and_a_long_sum_are_met(script, tmp_path):
    def forward(_, x, parts):
        assert x.shape[0] & 3 == 0
        torch._check(sum(part.shape[0] for part in parts) <= 200)
        return x.new_ones(torch.sym_ite(x.shape[0] > 4, x.shape[0], 2 * x.shape[0]))

    parts = [torch.ones(3) for _ in range(42)]
    sizes = [{0: Dim.AUTO}, [{0: Dim.DYNAMIC(max=64)}] * 42]
    program = torch.export.export(module(forward), (torch.ones(8), parts), dynamic_shapes=sizes)
    torch.export.save(program, path := tmp_path / "m.pt2")

    smallest, largest = (run(script(path, "--sizes", end)) for end in ENDS)

    assert (len(smallest["x"]), len(largest["x"])) == (4, 16)
    assert sum(map(len, largest["parts"])) == 200


MODEL_PY = """
import collections, dataclasses, enum, typing
import torch
import torch.utils._pytree as pytree

class Side(enum.Enum):
    LEFT = 1

class Point(typing.NamedTuple):
    x: torch.Tensor
    y: torch.Tensor

@dataclasses.dataclass
class Batch:
    point: Point
    extra: object = "a default that is not None"

class Box:
    def __init__(self, *, content, label):
        self.hidden, self.label = content, label

pytree._register_namedtuple(Point, serialized_type_name="demo.Point")
torch.export.register_dataclass(Batch, serialized_type_name="demo.Batch")
pytree.register_pytree_node(
    Box,
    lambda box: ([box.hidden], box.label),
    lambda children, label: Box(content=children[0], label=label),
    serialized_type_name="demo.Box",
    flatten_with_keys_fn=lambda box: ([(pytree.GetAttrKey("hidden"), box.hidden)], box.label),
)
"""
EXPORT_CLASSES = """
import sys
sys.path.insert(0, "src")
from model import *
from torch.export.pt2_archive._package import package_pt2

class Model(torch.nn.Module):
    def forward(self, batch, box, others, *, torch_, model):
        total = batch.point.x + box.hidden + sum(pytree.tree_leaves(others))
        return Batch(Point(total, torch_.nonzero()), None), Box(content=model * 2, label="out")

one = lambda: torch.ones(2)
others = [
    collections.OrderedDict(b=one(), a=one()),
    collections.defaultdict(list, {1: one()}),
    collections.deque([one()], maxlen=3),
    {Side.LEFT: one()},
]
args = Batch(Point(one(), one()), None), Box(content=one(), label="in"), others
program = torch.export.export(Model(), args, {"torch_": one(), "model": torch.ones((), dtype=torch.half)})
program.example_inputs = None
torch.export.save(program, "classes.pt2")
package_pt2("several.pt2", exported_programs={"first": program, "second": program})
"""  # noqa: E501


def test_classes_are_built_and_registered_as_in_the_project(script, write, tmp_path):
    write("pyproject.toml", "")
    write("src/model.py", MODEL_PY)
    subprocess.run([sys.executable, "-c", EXPORT_CLASSES], cwd=tmp_path, check=True)

    text = script("classes.pt2")

    assert "model.Batch(point=model.Point(x=torch.rand(2), y=torch.rand(2)), extra=None)" in text
    run_in_a_new_process(tmp_path, text, script("several.pt2", "--program", "second"))


EXPORT_TRANSFORMERS = """
import torch
import transformers as t
from torch.export import Dim
from transformers.exporters import DynamoConfig, DynamoExporter

small = dict(vocab_size=64, hidden_size=8, intermediate_size=8, num_attention_heads=2)
tokens = torch.ones(2, 4, dtype=torch.long)
inputs = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}

encoder = t.BertModel(t.BertConfig(**small, num_hidden_layers=1, max_position_embeddings=48)).eval()
sizes = dict.fromkeys(inputs, {0: Dim("batch", min=1, max=8), 1: Dim("length", max=48)})
torch.export.save(torch.export.export(encoder, (), inputs, dynamic_shapes=sizes), "encoder.pt2")

config = t.ConvNextConfig(num_stages=2, hidden_sizes=[4, 4], depths=[1, 1])
images, sizes = torch.ones(2, 3, 64, 48), [dict.fromkeys((0, 2, 3), Dim.AUTO)]
program = torch.export.export(t.ConvNextModel(config).eval(), (images,), dynamic_shapes=sizes)
assert program._guards_code
torch.export.save(program, "vision.pt2")

decoder = t.AutoModelForCausalLM.from_config(t.LlamaConfig(**small, num_hidden_layers=1)).eval()
exported = DynamoExporter().export_for_generation(decoder, inputs, DynamoConfig(dynamic=True))
exported.save_pretrained("decoder")
"""


def test_an_encoder_a_vision_model_and_a_decoder_with_a_cache_run(script, tmp_path):
    subprocess.run([sys.executable, "-c", EXPORT_TRANSFORMERS], cwd=tmp_path, check=True)
    paths = ("decoder/decode.pt2", "encoder.pt2", "vision.pt2")

    texts = [script(path, "--sizes", end) for path in paths for end in ENDS]

    assert "DynamicCache" in texts[0]
    assert len(set(texts)) == len(texts)
    run_in_a_new_process(tmp_path, *texts)


def test_a_compiled_package_runs_with_its_own_checks_on(script, tmp_path, monkeypatch):
    model = module(lambda _, x, *, options: {"sum": x + options["shift"], "rows": x.sum(1)})
    options = {"shift": torch.ones(3), "unused": None}
    sizes = {"x": {0: Dim("rows", min=3, max=20)}, "options": dict.fromkeys(options)}
    program = torch.export.export(
        model, (torch.ones(5, 3),), {"options": options}, dynamic_shapes=sizes
    )
    path = torch._inductor.aoti_compile_and_package(program, package_path=str(tmp_path / "c.pt2"))
    monkeypatch.setenv("AOTI_RUNTIME_CHECK_INPUTS", "1")

    results = [run(script(path, "--sizes", end))["result"] for end in ENDS]

    assert [len(result["rows"]) for result in results] == [3, 20]


def test_a_jax_export_runs_at_both_ends(script, write):
    import jax

    pair = namedtuple("Pair", "left right")
    jax.export.register_namedtuple_serialization(pair, serialized_name="examples.Pair")
    layer = jax.tree_util.register_dataclass(dataclasses.make_dataclass("Layer", ["weight"]))
    jax.export.register_pytree_node_serialization(
        layer,
        serialized_name="examples.Layer",
        serialize_auxdata=pickle.dumps,
        deserialize_auxdata=pickle.loads,
    )
    b, n = jax.export.symbolic_shape("b, range", constraints=["b <= 12", "range >= b + 2"])
    x, y = jax.ShapeDtypeStruct((b, 2 * n), "float32"), jax.ShapeDtypeStruct((n,), "int32")
    key = jax.eval_shape(jax.random.key, 0)

    def function(values, *, key):
        first, second = jax.tree.leaves(values)
        return {"noisy": first + jax.random.normal(key), "both": pair(layer(second), None)}

    for values in ([OrderedDict(x=x, y=y), None], pair(x, layer(y))):
        path = write("f.jax", jax.export.export(jax.jit(function))(values, key=key).serialize())

        results = [run(script(path, "--sizes", end))["result"] for end in ENDS]

        assert [result["noisy"].shape for result in results] == [(1, 6), (12, 32)]
