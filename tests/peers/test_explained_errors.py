"""`treespec explain LOG` on errors that the libraries really raise, and its advice followed."""

import logging
import os
import re
import runpy
import shutil
import sys
import traceback
from collections import namedtuple
from dataclasses import dataclass
from multiprocessing import get_context
from operator import attrgetter
from pathlib import Path

import jax
import orbax.checkpoint as ocp
import pytest
import torch
from flax.core import FrozenDict

from tests.building import ROOT
from treespec_lsp.logs.explaining.causes import CAUSES

SAVE = """\
import torch, shop

class Model(torch.nn.Module):
    def forward(self, x):
        return {}

torch.export.save(torch.export.export(Model(), (torch.ones(2),)), "model.pt2")
"""
PRELOADED = [
    "jax",
    "litdata",
    "orbax.checkpoint",
    "pytest",
    "torch._dynamo",
    "torch.export.pt2_archive._package",
]
RESULTS = {"unknown-serialized-name": "shop.Batch(x + 1)", "unknown-operator": "shop.boost(x)"}


def run_main(folder):
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    with open("job.log", "w") as log:
        os.dup2(log.fileno(), 2)
    runpy.run_path("main.py", run_name="__main__")


def succeeds(files):
    """Runs `main.py` with registries of its own, in a fork of a process that has loaded torch."""
    for name, text in files.items():
        Path(name).write_text(text)
    context = get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    process = context.Process(target=run_main, args=[Path.cwd()])
    process.start()
    process.join(60)
    process.kill()
    return process.exitcode == 0


@pytest.mark.parametrize("name", [name for name in CAUSES if "main.py" in CAUSES[name].bad])
def test_each_example_raises_its_error_until_it_is_corrected(treespec, name):
    cause = CAUSES[name]
    if name in RESULTS:
        assert succeeds({**cause.bad, "main.py": SAVE.format(RESULTS[name])})

    assert not succeeds(cause.bad)
    explained = treespec("explain", "job.log", "--output-format=json").json

    assert explained["name"] == name
    if name in RESULTS:
        assert explained["solutions"] == ["Add `import shop` before loading."]
        assert "shop.py:" in explained["triggers"][0]
    shutil.rmtree("data", ignore_errors=True)
    assert succeeds(cause.good), Path("job.log").read_text()


@pytest.mark.parametrize(
    "definition", ["@dataclass\nclass Out:", "class Out(NamedTuple):"], ids=["dataclass", "tuple"]
)
def test_adding_the_advised_line_ends_the_error(treespec, definition):
    imports = "import torch\nfrom dataclasses import dataclass\nfrom typing import NamedTuple\n"
    files = {
        "main.py": SAVE.format("shop.Out(x + 1)"),
        "shop.py": f"{imports}{definition}\n  y: int\n",
    }
    assert not succeeds(files)

    (line,) = re.findall(
        "help: Add `(.*)` after the class at shop.py", treespec("explain", "job.log").out
    )

    assert succeeds({**files, "shop.py": files["shop.py"] + line})


@dataclass
class Scene:
    pixels: object
    extras: object


torch.export.register_dataclass(Scene, serialized_type_name="camera.Scene")


class Model(torch.nn.Module):
    def forward(self, scene, gain, *, mask):
        return scene.pixels * gain + scene.extras["depth"] * mask


def scene(size=4, key="depth"):
    return Scene(torch.ones(size, 3), {key: torch.ones(3)})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    size = torch.export.Dim("size", max=8)
    shapes = {"scene": [{0: size}, {"depth": None}], "gain": None, "mask": {0: size}}
    program = torch.export.export(
        Model(), (scene(), 2), {"mask": torch.ones(4, 3)}, dynamic_shapes=shapes
    )
    torch.export.save(program, path := tmp_path_factory.mktemp("model") / "model.pt2")
    return path, program


MASK = {"mask": torch.ones(4, 3)}
PIXELS = "scene.pixels: float32[A, 3]"


@pytest.mark.parametrize("check_guards", [True, False])
@pytest.mark.parametrize(
    ("args", "kwargs", "said", "unsaid"),
    [
        ((scene(key="range"), 2), MASK, ["scene.extras['depth']: the key"], "args[0]"),
        ((scene(),), {"gain": 2, **MASK}, ["Pass 'gain' by position", "gain: 2,"], "Pass 'mask'"),
        ((scene(), 2), {}, ["Pass 'mask' by keyword", "mask: float32[A, 3]"], "Pass 'gain'"),
        ((scene(9), 2), {"mask": torch.ones(9, 3)}, [PIXELS, "where A <= 8"], "depth"),
        ((scene(), 2), {"mask": torch.ones(5, 3)}, ["mask: float32[A, 3]"], "gain:"),
        ((scene(), 3), MASK, ["gain: 2"], "float32"),
    ],
)
def test_the_model_shows_what_the_call_broke(
    treespec, model, check_guards, args, kwargs, said, unsaid
):
    path, program = model
    with pytest.raises((AssertionError, RuntimeError, ValueError)) as caught:
        program.module(check_guards=check_guards)(*args, **kwargs)
    log = "".join(traceback.format_exception(caught.value))

    outcome = treespec("explain", "-", "--model", path, stdin=log)

    assert outcome.status == 0
    assert all(each in outcome.out for each in said), outcome.out
    assert unsaid not in outcome.out


def test_a_wrong_number_of_dimensions(treespec, model):
    path, program = model
    with pytest.raises(RuntimeError) as caught:
        program.module(check_guards=False)(scene(), 2, mask=torch.ones(4))

    said = treespec("explain", "-", "--model", path, stdin=str(caught.value)).out

    assert "got torch.Size([4])." in said
    assert "mask: float32[A, 3]" in said


ODD = ROOT / "tests/data/odd"


def log_of(failing, caplog):
    """All that the process would print. torch's loggers do not hand their records on."""
    logger = logging.getLogger("torch.export")
    logger.addHandler(caplog.handler)
    try:
        with pytest.raises(Exception) as caught:
            failing()
    finally:
        logger.removeHandler(caplog.handler)
    return caplog.text + "".join(traceback.format_exception(caught.value))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("path", "cause", "said"),
    [
        (ODD / "crc_flat.pt2", "damaged-model", "do not match their checksum"),
        (ODD / "weight_odd_size.pt2", "damaged-model", "has 49 bytes"),
        (ODD / "cuda_all.pt2", "other-device", "CUDA"),
        (ODD / "cuda_no_weights.pt2", "other-device", "no `map_location`"),
        (ODD / "other_name.pt2", "other-loader", "load_pt2"),
        (ODD / "protocol_2.pt2", "other-release", "version 2"),
        (ODD / "schema_major_9.pt2", "other-release", "schema 9.20"),
        (ODD / "unknown_aten.pt2", "other-release", "It is in none of torch 2.4"),
        (ODD / "unknown_verifier.pt2", "other-release", "dialect EDGE"),
        (ODD / "subclass_weight.pt2", "missing-module", "hv_quant"),
        (ODD.parent / "releases/2.5/plain.pt2", "other-release", "written by torch 2.5"),
        (ODD.parent / "releases/2.6/cond.pt2", "other-release", "block that torch 2.6 wrote"),
    ],
    ids=lambda value: getattr(value, "stem", ""),
)
def test_a_file_that_torch_refuses(treespec, caplog, path, cause, said):
    log = log_of(lambda: torch.export.load(path), caplog)

    alone = treespec("explain", "-", stdin=log).out
    with_model = treespec("explain", "-", "--model", path, stdin=log).out

    assert alone.startswith(cause)
    assert said in alone
    assert f"{cause} on line" in with_model
    if checked := treespec("check", path).out:
        assert with_model.splitlines()[0] in checked


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("loader", ["load", "jit.load", "_inductor.aoti_load_package"])
@pytest.mark.parametrize("release", ["2.7", "2.13"])
def test_the_loader_of_another_kind_of_file(treespec, caplog, loader, release):
    path = str(ODD.parent / f"releases/{release}/plain.pt2")
    log = log_of(lambda: attrgetter(loader)(torch)(path), caplog)

    said = treespec("explain", "-", stdin=log).out

    assert said.startswith("other-loader"), log
    assert "`torch.export.load" in said


Point = namedtuple("Point", "x y")


@pytest.mark.parametrize(
    ("first", "other", "said"),
    [
        (FrozenDict(a=1), {"a": 1}, "has a flax.core.frozen_dict.FrozenDict, the other has `{'a'"),
        (FrozenDict(a=1), FrozenDict(b=1), "`('a',)` and `('b',)`"),
        ((1, 2), (1,), "length 2, the other has one of length 1"),
        ([1], (1,), "the type list, the other has `(1,)`"),
        (Point(1, 2), namedtuple("Pair", "x y")(1, 2), "Point, the other has `Pair(x=1, y=2)`"),
    ],
)
def test_jax_names_one_node(treespec, caplog, first, other, said):
    log = log_of(lambda: jax.tree.structure(first).flatten_up_to(other), caplog)

    assert said in treespec("explain", "-", stdin=log).out


def test_orbax_lists_the_paths(treespec, caplog, tmp_path):
    one, checkpointer = jax.numpy.ones((2, 2)), ocp.StandardCheckpointer()
    checkpointer.save(tmp_path / "saved", {"head": {"bias": one, "rows": [one, one]}})
    checkpointer.wait_until_finished()
    target = {"head": {"offset": one, "rows": [one]}}
    log = log_of(lambda: checkpointer.restore(tmp_path / "saved", target), caplog)

    facts = treespec("explain", "-", "--output-format=json", stdin=log).json["triggers"]

    assert facts[:2] == [
        "head.bias: only the checkpoint has it",
        "head.offset: only the target has it",
    ]
    assert facts[2].startswith("head.rows: the checkpoint has `(<class 'list'>, 2)`")


def test_a_reordered_dict_inside_a_dataclass(treespec, caplog):
    class Sum(torch.nn.Module):
        def forward(self, scene):
            return scene.pixels + scene.extras["a"] - scene.extras["b"]

    def example(keys):
        return Scene(torch.ones(1), {key: torch.ones(1) for key in keys})

    module = torch.export.export(Sum(), (example("ab"),)).module()
    log = log_of(lambda: module(example("ba")), caplog)

    assert "order" in treespec("explain", "-", stdin=log).out
