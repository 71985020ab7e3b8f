"""`treespec explain LOG` on errors that the libraries really raise, and its advice followed."""

import os
import re
import runpy
import shutil
import sys
import traceback
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import pytest
import torch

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
