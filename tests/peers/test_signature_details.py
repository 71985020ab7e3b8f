"""Signatures of real exports whose files say things in unusual places."""

import contextlib
import itertools
import json
from dataclasses import dataclass

import pytest
import torch
import torch.utils._pytree as pytree
from torch.export import Dim
from torch.nn import functional

from tests.peers.test_signatures import treespec

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS = [{0: Dim.DYNAMIC}]


@pytest.fixture
def save(tmp_path):
    numbers = itertools.count()

    def save(model, *arguments, **options):
        if not isinstance(model, torch.nn.Module):
            model = type("Model", (torch.nn.Module,), {"forward": model})()
        program = torch.export.export(model, arguments, **options)
        torch.export.save(program, path := tmp_path / f"{next(numbers)}.pt2")
        return path

    return save


def specs(path):
    return treespec("signature", path)[1]["specs"]


def row_from_a_block(x):
    with torch.no_grad():
        row = x[0]
    row.add_(1)


WRITES = {
    "same dtype": lambda x: x.float().add_(1),
    "other dtype": lambda x: x.half().add_(1),
    "asked copy": lambda x: x.to(torch.float32, copy=True).add_(1),
    "same device": lambda x: x.cpu().add_(1),
    "contiguous copy": lambda x: x.t().contiguous().add_(1),
    "idle dropout": lambda x: functional.dropout(x, training=False).add_(1),
    "dropout": lambda x: functional.dropout(x).add_(1),
    "views": lambda x: x.ravel().view(2, 2).mT.swapdims(0, 1).hsplit(2)[0].add_(1),
    "reshaped view": lambda x: x.view(4).unsqueeze_(0),
    "out": lambda x: torch.pow(x + 1, 2, out=x),
    "two outs": lambda x: torch.max(torch.zeros(2, 2, 2), 0, out=(x, x.long())),
    "bound": lambda x: torch.clamp(x + 1, max=x),
    "statistics": lambda x: functional.batch_norm(x * 3, x[0], x[1], training=True),
    "block": row_from_a_block,
}


@pytest.mark.parametrize("name", WRITES)
def test_an_input_is_mutated_if_torch_changes_it(save, name):
    def forward(self, x):
        WRITES[name](x)
        return x.sum()

    forward(None, given := torch.ones(2, 2))
    (leaf,) = specs(save(forward, torch.ones(2, 2)))[0]["leaves"]

    assert leaf.get("mutated", False) != torch.equal(given, torch.ones(2, 2))


def test_an_assertion_inside_a_block_is_a_guard(save):
    def forward(self, x):
        with torch.no_grad():
            torch._check(x.shape[0] % 3 == 0)
            return x + 1

    path = save(
        forward,
        torch.ones(6),
        dynamic_shapes=[{0: Dim("rows")}],
        prefer_deferred_runtime_asserts_over_guards=True,
    )

    assert specs(path)[0]["guards"] == ["A % 3 == 0"]


class Pair:
    def __init__(self, first, second):
        self.First, self.second = first, second


def test_guards_find_the_children_of_a_custom_node(save):
    def forward(self, pair):
        assert pair.First.shape[0] < pair.second[0].shape[0]
        return pair.First.sum() + pair.second[0].sum()

    pytree.register_pytree_node(
        Pair,
        lambda it: ([it.First, it.second], None),
        lambda children, _: Pair(*children),
        serialized_type_name="shapes.Pair",
        flatten_with_keys_fn=lambda it: (
            [(pytree.GetAttrKey(name), value) for name, value in vars(it).items()],
            None,
        ),
    )
    pair, sizes = Pair(torch.ones(4), [torch.ones(7)]), [[*ROWS, ROWS]]
    plain, strict = (save(forward, pair, dynamic_shapes=sizes, strict=it) for it in (False, True))
    pytree._deregister_pytree_node(Pair)

    assert specs(plain)[0]["guards"] == ["A < B"]
    assert specs(plain) == specs(strict)


def test_a_size_that_a_guard_fixes_is_a_number(save):
    path = save(
        lambda _, x: x.flatten(1).softmax(-1).reshape(x.shape[0], -1, 2),
        torch.ones(2, 3, 8, 6),
        dynamic_shapes=[dict.fromkeys((0, 2, 3), Dim.DYNAMIC)],
    )

    assert specs(path)[1]["leaves"][0]["shape"] == ["A", "(3*B*C) // 2", 2]


def test_a_reordered_dict_of_reordered_dicts_still_works(save):
    def forward(self, values):
        return values["a"]["x"] - values["b"]["y"]

    values = {a: {x: torch.rand(2) for x in "xy"} for a in "ab"}
    backwards = {a: {x: values[a][x] for x in "yx"} for a in "ba"}
    old, new = save(forward, values), save(forward, backwards)

    assert torch.equal(torch.export.load(new).module()(values), forward(None, values))
    assert treespec("diff", old, new, "--caller", "python")[0] == 0


@dataclass
class Result:
    score: torch.Tensor
    loss: torch.Tensor | None = None


def test_an_output_field_that_was_none_becomes_a_tensor(save):
    torch.export.register_dataclass(Result, serialized_type_name="shapes.Result")
    old = save(lambda _, x: Result(x + 1), torch.ones(2))
    new = save(lambda _, x: Result(x + 1, x.sum()), torch.ones(2))
    pytree._deregister_pytree_node(Result)

    assert treespec("diff", old, new, "--caller", "python")[0] == 1


class Repeating(torch.nn.Module):
    def __init__(self, times):
        super().__init__()
        self.times, self.inner = times, torch.nn.ReLU()

    def forward(self, x):
        return self.inner(x.repeat(self.times)).sum()


def test_callers_do_not_see_a_preserved_submodule(save, tmp_path):
    old, new, without = (
        save(Repeating(times), torch.ones(4), preserve_module_call_signature=names)
        for times, names in ((1, ("inner",)), (2, ("inner",)), (1, ()))
    )
    stored = tmp_path / "signature.json"
    stored.write_text(json.dumps(treespec("signature", old)[1]))

    for baseline, other in itertools.product((old, stored), (new, without)):
        status, report = treespec("diff", baseline, other)
        assert status == 1
        assert report["changes"][0]["message"].endswith("calls or replaces this submodule]")
        assert treespec("diff", baseline, other, "--caller", "python")[0] == 0


def test_strided_convolutions_give_one_minimum_for_each_axis(save):
    layers = (torch.nn.Conv2d(2, 2, 3, stride=2, padding=1) for _ in range(4))
    sizes = [dict.fromkeys((2, 3), Dim.AUTO)]
    path = save(torch.nn.Sequential(*layers), torch.ones(1, 2, 64, 80), dynamic_shapes=sizes)
    module = torch.export.load(path).module()

    def works(height):
        with contextlib.suppress(AssertionError, RuntimeError):
            return module(torch.ones(1, 2, height, 17)) is not None

    inputs = specs(path)[0]

    assert (inputs["ranges"], inputs["guards"]) == ({"A": [17, None], "B": [17, None]}, [])
    assert list(filter(works, range(20))) == [17, 18, 19]


def in_windows(_, x):
    """Pads an image to windows of 2 by 2, twice, as a Swin transformer does."""
    for _ in range(2):
        x = functional.pad(x, (0, -x.shape[1] % 2, 0, -x.shape[0] % 2))
        x = x.view(x.shape[0] // 2, 2, x.shape[1] // 2, 2).transpose(1, 2).flatten(2).sum(2)
    return x.flatten()


def test_patches_and_windows_give_one_multiple_for_each_axis(save):
    layers = torch.nn.PixelUnshuffle(2), torch.nn.PixelUnshuffle(3), torch.nn.Flatten(2)
    sizes = [dict.fromkeys((2, 3), Dim.AUTO)]
    path = save(torch.nn.Sequential(*layers), torch.ones(1, 1, 36, 48), dynamic_shapes=sizes)
    module = torch.export.load(path).module()

    def works(height):
        with contextlib.suppress(AssertionError, RuntimeError, ZeroDivisionError):
            return module(torch.ones(1, 1, height, 48)) is not None

    inputs, outputs = specs(path)

    assert inputs["guards"] == ["A % 6 == 0", "B % 6 == 0"]
    assert outputs["leaves"][0]["shape"] == [1, 36, "(A // 6)*(B // 6)"]
    assert list(filter(works, range(40))) == list(range(inputs["ranges"]["A"][0], 40, 6))


def test_a_stored_signature_with_hard_guards_is_that_of_its_model(save, tmp_path):
    path = save(in_windows, torch.ones(13, 21), dynamic_shapes=[dict.fromkeys((0, 1), Dim.AUTO)])
    stored = tmp_path / "signature.json"
    stored.write_text(json.dumps(treespec("signature", path)[1]))

    assert specs(stored) == specs(path)
    assert treespec("diff", stored, path)[1]["changes"] == []
