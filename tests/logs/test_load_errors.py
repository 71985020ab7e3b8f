"""Real logs of failed loads, from several releases of torch and from ExecuTorch's runtime."""

import pytest

from tests.building import CORPUS, ROOT
from tests.logs.test_logs import KEEPERS

LOGS = ROOT / "tests/data/logs"
PTE = ROOT / "tests/data/pte"
ANSWERS = {
    "loading/cuda-sample-inputs": ("other-device", "has no `map_location`"),
    "loading/cuda-weights": ("other-device", "this build of torch has no CUDA"),
    "loading/missing-operator-on-2.7": ("unknown-operator", "torch.ops.hv.twice.default"),
    "loading/missing-type-on-2.8": ("other-release", "a type or an operator that is not regis"),
    "loading/newer-file-on-2.7": ("other-release", "torch 2.9 or newer"),
    "loading/newer-file-on-2.8": ("other-release", "torch 2.9 or newer"),
    "loading/old-cond-on-2.13": ("other-release", "block that torch 2.6 wrote"),
    "loading/older-file-on-2.13": ("other-release", "written by torch 2.5"),
    "loading/package-given-to-export-load": ("load-failed", "aoti_load_package"),
    "loading/package-needs-newer-libstdcxx": ("other-platform", "needs GLIBCXX_3.4.99"),
    "loading/package-of-another-machine": ("other-platform", "another kind of machine"),
    "loading/pickled-weight": ("missing-module", "the module hv_quant"),
    "loading/program-given-to-package-loader": ("other-loader", "`torch.export.load(path)"),
    "loading/removed-operator-on-2.14": ("other-release", "It is in torch 2.4 to 2.13"),
    "loading/runtime-assertion-on-2.14": ("guard-failed", "`Eq(Mod(u0, 2), 0)`"),
    "loading/unknown-field-on-2.6": ("other-release", "treespec_namedtuple_fields"),
    "executorch/backend": ("missing-kernel", "the backend BackendWithCompilerDemo"),
    "executorch/bound": ("input-mismatch", "room for 48 elements, and the call passed 51"),
    "executorch/constant": ("input-mismatch", "fixed at 2 by the export, and the call passed 3"),
    "executorch/count": ("input-mismatch", "length 2, and the call passed one of length 1"),
    "executorch/dtype": ("input-mismatch", "dtype Float, and the call passed Long"),
    "executorch/kernel": ("missing-kernel", "the kernel aten::cumprod.out"),
    "executorch/no-program": ("other-loader", "no ExecuTorch program"),
    "executorch/no-tensor": ("input-mismatch", "Tensor, and the call passed Int"),
    "executorch/rank": ("input-mismatch", "rank 1, and the call passed a tensor of rank 2"),
    "executorch/shape": ("input-mismatch", "shape (5), and the call passed (4)"),
    "executorch/shape-1.6": ("input-mismatch", "shape (1, 4), and the call passed (3, 4)"),
    "orbax-restore-a": ("checkpoint-mismatch", "params.enc.bias: only the checkpoint has it"),
    "older-jax-a": ("structure-mismatch", "first tree has a flax.core.frozen_dict.FrozenDict"),
}
GIVES_UP = "RuntimeError: We ran into an error when deserializing the saved file. Please check"
WARNING = "Ran into the following error when deserializing"


def read(name):
    return (LOGS / f"{name}.log").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ANSWERS)
def test_a_real_log(treespec, name):
    cause, said = ANSWERS[name]

    outcome = treespec("explain", LOGS / f"{name}.log")

    assert outcome.status == 0
    assert outcome.out.startswith(f"{cause} on line")
    assert said in outcome.out
    assert "treespec check" not in outcome.out


@pytest.mark.parametrize("keeper", ["torchrun", "docker", "kubernetes", "clock", "pytest"])
def test_a_kept_log_gives_the_clean_answer(treespec, keeper):
    for log in map(read, ANSWERS):
        clean, kept = (
            treespec("explain", "-", "--output-format=json", stdin=text).json
            for text in (log, KEEPERS[keeper](log))
        )

        assert kept == clean


@pytest.mark.parametrize(
    "error",
    [
        "KeyError: 'model'",
        "KeyError: 34",
        "AssertionError: Torch not compiled with CUDA enabled",
        "ModuleNotFoundError: No module named 'yaml'",
        "TypeError: f() got an unexpected keyword argument 'x'",
        "ValueError: Expected list, got 3.",
    ],
)
def test_common_words_count_only_where_a_loader_raised_them(treespec, error):
    # A flat file that loads well leaves a traceback of the loader in the log.
    harmless = read("loading/older-file-on-2.13").partition("Trying to deserialize")[0]
    log = f'{harmless}Traceback (most recent call last):\n  File "a.py", line 1, in f\n{error}\n'

    assert "found no error" in treespec("explain", "-", stdin=log).err


@pytest.mark.parametrize(
    "log",
    [
        f"{WARNING}: Something new\n{GIVES_UP}",
        f"{WARNING}\nTraceback (most recent call last):\nRuntimeError: Something new\n{GIVES_UP}",
        f"{GIVES_UP}\n{WARNING}: Something new\n",
    ],
    ids=["2.9", "2.10", "out of order"],
)
def test_a_warning_that_no_row_has_is_quoted_and_not_asked_for(treespec, log):
    said = treespec("explain", "-", stdin=log).out

    assert "Something new`" in said
    assert "include" not in said


def test_the_models_faults_come_first(treespec, write):
    model = write("model.pt2", (CORPUS / "pt2/kwargs.pt2").read_bytes()[:2000])
    found = treespec("check", model, "--output-format=json").json["diagnostics"][0]

    for log in (read("loading/newer-file-on-2.7"), GIVES_UP, "ZeroDivisionError"):
        outcome = treespec("explain", "-", "--model", model, stdin=log)
        record = treespec("explain", "-", "--model", model, "--output-format=json", stdin=log).json

        assert outcome.status == 0
        assert outcome.out.startswith(f"error[unreadable-file]: {found['message']}")
        assert record["triggers"][0] == found["message"]


def test_the_model_tells_which_releases_load_it(treespec):
    arguments = ["explain", LOGS / "loading/newer-file-on-2.7.log", "--model"]
    arguments.append(ROOT / "tests/data/releases/2.13/plain.pt2")

    assert "loads on 2.9 to" in treespec(*arguments).out
    assert treespec(*arguments, "--torch=2.7").out.startswith("error[incompatible-release]")


def test_a_sound_model_explains_no_unknown_error(treespec):
    outcome = treespec("explain", "-", "--model", PTE / "mut.pte", stdin="ZeroDivisionError")

    assert (outcome.status, outcome.out) == (2, "")


def test_a_model_that_is_not_there(treespec):
    outcome = treespec("explain", "-", "--model", "lost.pt2", stdin=GIVES_UP)

    assert outcome.status == 2
    assert "lost.pt2: no such file" in outcome.err


def test_the_model_settles_which_loader_it_takes(treespec):
    log = LOGS / "loading/package-given-to-export-load.log"

    assert "is an ExecuTorch program" in treespec("explain", log, "--model", PTE / "mut.pte").out
    said = treespec("explain", log, "--model", CORPUS / "pt2/kwargs.pt2").out
    assert "aoti_load_package" not in said


@pytest.mark.parametrize(
    ("name", "model", "said"),
    [
        ("shape", "mut", "\n  args[1]: float32[5]\n\n"),
        ("constant", "dyn", "\n  args[2]: 2\n\n"),
        ("count", "mut", "arg0: float32[2], arg1: float32[5]"),
        ("constant", "mut", "another model raised it"),
    ],
)
def test_the_model_shows_the_input_that_the_runtime_numbers(treespec, name, model, said):
    log = LOGS / f"executorch/{name}.log"

    assert said in treespec("explain", log, "--model", PTE / f"{model}.pte").out
