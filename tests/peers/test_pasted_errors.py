"""`treespec diff LOG` on errors that torch and JAX really raise."""

import enum
import traceback
from collections import OrderedDict, UserDict, defaultdict, deque, namedtuple
from dataclasses import dataclass

import jax
import pytest
import torch

from treespec_lsp.cli import main

Point = namedtuple("Point", "x y")
X = torch.ones(1)


class Band(enum.Enum):
    LOW = "<low>"


@dataclass
class Frame:
    pixels: object
    depth: object = None


torch.export.register_dataclass(Frame)


class Count(torch.nn.Module):
    def forward(self, *args, **kwargs):
        return torch.utils._pytree.tree_leaves((args, kwargs))[0] + 1


@pytest.fixture
def answer(tmp_path, capsys):
    def run(failing):
        with pytest.raises((ValueError, TypeError)) as caught:
            failing()
        lines = "".join(traceback.format_exception(caught.value, chain=False)).splitlines()
        log = tmp_path / "serve.log"
        log.write_text("\n".join(f"[rank0]: {line}" for line in ["ready", *lines, "bye (1)"]))
        assert main(["diff", str(log)]) == 1
        return capsys.readouterr().out

    return run


def many(odd):
    layers = [{"w": X, "b": [X]} for _ in range(80)]
    layers[57]["b"] = odd
    return layers


def mixed(odd):
    return {Band.LOW: Point(X, OrderedDict(a=defaultdict(list, {"it's": deque([odd])})))}


@pytest.mark.parametrize(
    ("exported", "given", "line"),
    [
        ((many([X]),), (many((X,)),), "args[0][57]['b']: expected list, found tuple"),
        (
            (X, X, X),
            ([X, X, X],),
            "args[0] is a list holding the 3 expected arguments; unpack it with *",
        ),
        (
            ({"ids": X},),
            (UserDict(ids=X),),
            "args[0]: expected a dict with the keys ['ids'], found a leaf",
        ),
        ((Frame(X, X),), (Frame(X),), "args[0].depth: Frame lacks 'depth'"),
        ((mixed(X),), (mixed([X]),), """[1]['a']["it's"][0]: expected a leaf, found list"""),
    ],
)
def test_torch(answer, exported, given, line):
    module = torch.export.export(Count(), exported).module(check_guards=False)

    (said,) = answer(lambda: module(*given)).splitlines()

    assert line in said


@pytest.mark.parametrize(
    ("carry", "returned", "line"),
    [
        (
            {"a": [1.0, None], "b": 2.0},
            {"a": (1.0, None), "b": 2.0},
            "['a']: expected list, found tuple",
        ),
        (
            Point(1.0, OrderedDict(k=(1.0,))),
            Point(1.0, OrderedDict(k=())),
            "[1]['k']: expected tuple with 1",
        ),
    ],
)
def test_jax(answer, carry, returned, line):
    def failing():
        jax.jvp(lambda value: value, (carry,), (returned,))

    (said,) = answer(failing).splitlines()

    assert line in said
