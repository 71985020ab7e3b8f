"""torch judges `signature` and `diff`: calls are built from stored signatures, and really made."""

import contextlib
import copy
import functools
import io
import itertools
import json
import random
from dataclasses import dataclass, replace

import pytest
import torch
import torch.utils._pytree as pytree
from torch.export import Dim

from treespec_lsp.cli import main

pytestmark = pytest.mark.filterwarnings("ignore")


@dataclass(frozen=True)
class Design:
    """The choices of one generated program. A size is a number or a range."""

    rows: object = (3, 12)
    partner: str = "free"
    columns: int = 3
    dtype: str = "float32"
    has_extra_axis: bool = False
    guard: str = ""
    scale: object = 2
    has_bias: bool = False
    mutates: bool = False
    options: tuple = ("gain", "shift")
    keywords: tuple = ("scale", "bias")
    outputs: tuple = ("sum", "rows")
    result: str = "plain"
    example: int = 6
    is_strict: bool = False


class Model(torch.nn.Module):
    def __init__(self, design):
        super().__init__()
        self.design = design

    def forward(self, x, nested, *, scale, bias):
        design, y, options = self.design, nested["pair"][0], nested["options"]
        rows = x.shape[0]
        if design.partner in PARTNERS:
            assert y.shape[0] == PARTNERS[design.partner](rows)
        if design.guard == "even":
            assert rows % 2 == 0
        elif design.guard == "checked even":
            torch._check(rows % 2 == 0)
        elif design.guard == "not five":
            assert rows != 5
        elif design.guard == "smaller":
            assert rows < y.shape[0] + 4
        if design.mutates:
            with torch.no_grad():
                y = torch.cat([y[:1], y[1:].add_(1)])
        total = x.sum() * scale + y.sum() * options["gain"] - options["shift"]
        values = {
            "sum": total if bias is None else total + bias,
            "rows": {"plain": x * 2, "half": x.half(), "long": torch.cat([x, x])}.get(
                design.result
            ),
            "extra": y * 3,
        }
        return {key: values[key] for key in design.outputs}


PARTNERS = {"same": lambda n: n, "double": lambda n: 2 * n, "next": lambda n: n + 1}
BREAKING = [
    {"rows": (3, 8)},
    {"rows": (4, 12)},
    {"rows": 6},
    *({"partner": partner} for partner in PARTNERS),
    {"columns": 4},
    {"dtype": "float64"},
    {"has_extra_axis": True},
    *({"guard": guard} for guard in ("even", "checked even", "not five", "smaller")),
    {"scale": 3},
    {"has_bias": True},
    {"mutates": True},
    {"outputs": ("sum",)},
    *({"result": result} for result in ("half", "long", "none")),
]
# What the old program has, and what the new one has instead.
HARMLESS = [
    ({}, {"rows": (2, 40)}),
    ({"rows": 6}, {"rows": (3, 12)}),
    ({"rows": (0, 12)}, {"rows": (2, 12)}),
    *(({"partner": partner}, {"partner": "free"}) for partner in PARTNERS),
    *(({"guard": guard}, {"guard": ""}) for guard in ("even", "not five")),
    ({}, {"scale": "dynamic"}),
    ({}, {"options": ("shift", "gain")}),
    ({}, {"keywords": ("bias", "scale")}),
    ({}, {"outputs": ("extra", "rows", "sum")}),
    ({}, {"example": 8}),
    ({"guard": "even"}, {"is_strict": True}),
]


def treespec(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = main([*map(str, arguments), "--output-format", "json"])
    return status, json.loads(output.getvalue())


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("programs"), itertools.count()

    @functools.cache
    def exported(design):
        is_fixed = isinstance(design.rows, int)
        rows = design.rows if is_fixed else design.example
        shape = (rows, design.columns, *[1] * design.has_extra_axis)
        x = torch.ones(shape, dtype=getattr(torch, design.dtype))
        y = torch.ones(PARTNERS.get(design.partner, lambda n: 7)(rows))
        options = {key: torch.ones(()) for key in design.options}
        nested = {"pair": [y], "options": options}
        given = {
            "scale": 2 if design.scale == "dynamic" else design.scale,
            "bias": torch.ones(()) if design.has_bias else None,
        }
        sizes = {
            "x": None if is_fixed else {0: Dim.AUTO(min=design.rows[0], max=design.rows[1])},
            "nested": {"pair": [{0: Dim.AUTO}], "options": dict.fromkeys(options)},
            "scale": Dim.DYNAMIC if design.scale == "dynamic" else None,
            "bias": None,
        }
        program = torch.export.export(
            Model(design),
            (x, nested),
            {key: given[key] for key in design.keywords},
            dynamic_shapes={key: sizes[key] for key in ("x", "nested", *design.keywords)},
            strict=design.is_strict,
        )
        torch.export.save(program, path := folder / f"{next(numbers)}.pt2")
        return path, torch.export.load(path).module()

    return exported


def allowed_sizes(inputs, most=9):
    """Values for the symbols at and beside the ends of their ranges, which meet the guards."""
    choices = {}
    for symbol, (low, high) in inputs.get("ranges", {}).items():
        high = low + most if high is None else high
        choices[symbol] = sorted({low, low + 1, low + 2, high - 1, high} & {*range(low, high + 1)})
    for values in itertools.product(*choices.values()):
        sizes = dict(zip(choices, values, strict=True))
        if all(eval(guard, dict(sizes)) for guard in inputs.get("guards", ())):
            yield sizes


def call_from(inputs, sizes):
    """The arguments and the keywords, from nothing but a stored signature."""

    def value(leaf):
        if "constant" in leaf:
            return leaf["constant"]
        if "number" in leaf:
            return eval(leaf["value"], dict(sizes))
        shape, dtype = (
            [eval(str(it), dict(sizes)) for it in leaf["shape"]],
            getattr(torch, leaf["dtype"]),
        )
        return (
            torch.rand(shape, dtype=dtype)
            if dtype.is_floating_point
            else torch.ones(shape, dtype=dtype)
        )

    return pytree.tree_unflatten(
        map(value, inputs["leaves"]), pytree.treespec_loads(inputs["tree"])
    )


def breaks(old, new, call):
    """Whether the new program fails, gives something else, or leaves the inputs otherwise."""
    ours, theirs = copy.deepcopy(call), copy.deepcopy(call)
    expected = old(*ours[0], **ours[1])
    try:
        found = new(*theirs[0], **theirs[1])
        torch.testing.assert_close({key: found[key] for key in expected}, expected)
        torch.testing.assert_close(theirs, ours)
    except Exception:
        return True
    return False


def judge(exported, old_design, new_design):
    """The exit code of `diff`, after holding it and its witnesses to torch."""
    (old_path, old), (new_path, new) = exported(old_design), exported(new_design)
    inputs = treespec("signature", old_path)[1]["specs"][0]
    status, report = treespec("diff", old_path, new_path, "--caller", "python")
    allowed = list(allowed_sizes(inputs))

    assert allowed
    is_broken = [breaks(old, new, call_from(inputs, sizes)) for sizes in allowed]
    assert status == 1 or not any(is_broken)
    assert not any(change.get("undecided") for change in report["changes"])
    for change in report["changes"]:
        if change["breaking"] and "axis" in change:
            assert breaks(old, new, call_from(inputs, allowed[-1] | change.get("witness", {})))
    return status


@pytest.mark.parametrize("change", BREAKING, ids=str)
def test_a_break_is_found(exported, change):
    assert judge(exported, Design(), Design(**change)) == 1


@pytest.mark.parametrize(("before", "change"), HARMLESS, ids=str)
def test_a_harmless_change_passes(exported, before, change):
    assert judge(exported, Design(**before), Design(**before | change)) == 0


@pytest.mark.parametrize("seed", range(24))
def test_combined_changes(exported, seed):
    rng = random.Random(seed)
    before, after = {}, {}
    for old, new in rng.sample(HARMLESS, 3):
        if (old | new).keys().isdisjoint(before | after):
            before, after = before | old, after | new
    old = Design(**before)

    assert judge(exported, old, replace(old, **after)) == 0
    judge(exported, old, replace(old, **after | rng.choice(BREAKING) | rng.choice(BREAKING)))
    judge(exported, replace(old, **after), old)


def test_two_exports_of_one_contract_give_the_same_bytes(exported):
    design = Design(rows=(0, 12), partner="next", guard="even")
    other = replace(design, rows=(2, 12), example=8, is_strict=True)

    assert treespec("signature", exported(design)[0]) == treespec("signature", exported(other)[0])


class Decoder(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, input_ids, attention_mask, cache):
        return self.model(input_ids, attention_mask, past_key_values=cache, use_cache=True)


def tokens(*shape):
    return torch.ones(shape, dtype=torch.long)


def encoder():
    from transformers import BertConfig, BertModel

    config = BertConfig(
        vocab_size=50,
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=8,
        max_position_embeddings=32,
    )
    sizes = {0: Dim("batch", min=3, max=8), 1: Dim("length", min=3, max=32)}
    arguments = (tokens(4, 5),), {"attention_mask": tokens(4, 5)}
    return torch.export.export(BertModel(config).eval(), *arguments, dynamic_shapes=[sizes, sizes])


def decoder():
    from transformers import LlamaConfig, LlamaForCausalLM
    from transformers.integrations.executorch import register_dynamic_cache_export_support

    register_dynamic_cache_export_support()
    config = LlamaConfig(
        vocab_size=50,
        hidden_size=8,
        num_hidden_layers=4,
        num_attention_heads=2,
        intermediate_size=8,
    )
    model = LlamaForCausalLM(config).eval()
    with torch.no_grad():
        cache = model(tokens(3, 5)).past_key_values
    arguments = (tokens(3, 4), tokens(3, 9), cache)
    batch, past, sizes = (
        Dim("batch", min=3, max=4),
        Dim("past", min=3, max=9),
        torch.export.ShapesCollection(),
    )
    sizes[arguments[0]], sizes[arguments[1]] = (
        {0: batch, 1: Dim.DYNAMIC(min=3)},
        {0: batch, 1: Dim.DYNAMIC},
    )
    for tensor in pytree.tree_leaves(cache):
        sizes[tensor] = {0: batch, 2: past}
    return torch.export.export(Decoder(model), arguments, dynamic_shapes=sizes)


@pytest.mark.parametrize("make", [encoder, decoder])
def test_calls_that_follow_the_signature_of_a_transformer_work(tmp_path, make):
    path, stored = tmp_path / "model.pt2", tmp_path / "signature.json"
    program = make()
    torch.export.save(program, path)
    assert main(["signature", str(path), "-o", str(stored)]) == 0
    inputs, outputs = json.loads(stored.read_text())["specs"]
    module, allowed = program.module(), list(allowed_sizes(inputs))

    assert stored.stat().st_size < 30_000
    assert len(allowed) > 20
    for sizes in allowed[::2]:
        arguments, keywords = call_from(inputs, sizes)
        results = pytree.tree_leaves(module(*arguments, **keywords))
        promised = [
            [eval(str(it), dict(sizes)) for it in leaf["shape"]] for leaf in outputs["leaves"]
        ]
        assert [list(result.shape) for result in results] == promised


def test_the_input_checks_of_a_compiled_model_agree_with_its_program(tmp_path):
    class Shifted(torch.nn.Module):
        def forward(self, x, factor, y, index):
            return x * factor + y[1:], index.sum()

    rows = Dim("rows", min=3, max=16)
    arguments = torch.ones(4, 3), 2, torch.ones(5, 3), torch.ones((), dtype=torch.long)
    program = torch.export.export(
        Shifted(), arguments, dynamic_shapes=[{0: rows}, None, {0: rows + 1}, None]
    )
    torch.export.save(program, plain := tmp_path / "plain.pt2")
    compiled = torch._inductor.aoti_compile_and_package(
        program, package_path=str(tmp_path / "compiled.pt2")
    )

    inputs = treespec("signature", compiled)[1]["specs"][0]
    status, report = treespec("diff", plain, compiled)

    assert inputs["ranges"] == {"A": [3, 16]}
    assert [(leaf.get("dtype"), leaf.get("shape")) for leaf in inputs["leaves"]] == [
        ("float32", ["A", 3]),
        (None, None),
        ("float32", ["A + 1", 3]),
        ("int64", []),
    ]
    assert (status, report["changes"]) == (0, [])
    assert "the dtypes and sizes of the outputs" in [it["aspect"] for it in report["not_compared"]]
