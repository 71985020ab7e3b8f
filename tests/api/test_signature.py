"""The API without torch: a small class stands in for its tensors."""

import pickle
import random
import subprocess
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.building import CORPUS, ROOT
from tests.contract.programs import program
from treespec_lsp import CallError, CallProblem, SignatureLeaf, signature

X = "L['x'].size()[0]"
PTE = ROOT / "tests/data/pte/dyn.pte"


class Tensor:
    def __init__(self, *shape, dtype="float32", device="cpu"):
        self.shape, self.dtype, self.device = shape, f"torch.{dtype}", device


@pytest.fixture(autouse=True)
def torch(monkeypatch):
    module = types.SimpleNamespace(Tensor=Tensor, SymInt=type("SymInt", (), {}), __version__="2.13")
    monkeypatch.setitem(sys.modules, "torch", module)
    monkeypatch.delitem(sys.modules, "torch.utils._pytree", raising=False)
    return module


@pytest.fixture
def model(write):
    return lambda **takes: write("model.pt2", program(device="cpu", **takes))


@pytest.fixture
def ranker(model):
    batch = {"tokens": "int64[s0, s1]", "price": "float32[s0]"}
    ranges = {"s0": (3, 64)}
    return model(batch=batch, mask="float32[s0, s1]", keywords=["mask"], ranges=ranges, gives=3)


def batch(rows, length=7):
    return {"tokens": Tensor(rows, length, dtype="int64"), "price": Tensor(rows)}


def said(validator, *args, **kwargs):
    try:
        validator.validate(*args, **kwargs)
    except CallError as error:
        return str(error).splitlines()
    return []


def test_it_prints_as_the_command_does(treespec, ranker):
    for path in (ranker, PTE, CORPUS / "hf_dynamo/model.pt2"):
        assert f"{signature(path)}\n" == treespec("signature", path).out


def test_its_needs_are_those_of_the_command(treespec):
    for path in (ROOT / "tests/data/releases/2.8/cnn.pt2", PTE):
        (needs,) = treespec("needs", path, "--output-format=json").json["files"]
        assert signature(path).needs == needs


def test_its_leaves_are_records(ranker):
    read = signature(ranker)

    assert read.inputs[0] == SignatureLeaf("batch['tokens']", "int64", ("A", "B"), "cpu")
    assert read.outputs == (SignatureLeaf("output", None, None, None),)
    assert signature(PTE).inputs[0].shape == ("<=16", "<=3")


def test_every_fault_of_a_call_is_named(ranker):
    with pytest.raises(CallError) as raised:
        signature(ranker).validate(batch(4), mask=Tensor(5, 7, device="cuda:0"), token_type_ids=1)

    error = pickle.loads(pickle.dumps(raised.value))
    assert isinstance(error, ValueError)
    assert error.problems == [
        CallProblem(
            "unknown-keyword", "token_type_ids", None, "the model has no keyword 'token_type_ids'"
        ),
        CallProblem("device", "mask", None, "mask is on cuda:0; the model takes it on cpu"),
        CallProblem("size", "mask", 0, "mask, axis 0: is 5, but batch['tokens'] has 4"),
    ]
    assert str(error) == "\n".join(problem.message for problem in error.problems)


def test_a_wrapped_model_gets_only_the_calls_that_fit(ranker):
    calls = []
    wrapped = signature(ranker).wrap(lambda batch, mask: calls.append(mask) or len(calls))

    assert wrapped(batch(3), mask=Tensor(3, 7)) == 1
    with pytest.raises(CallError, match="axis 0: is 65; the model takes at most 64"):
        wrapped(batch(65), mask=Tensor(65, 7))
    assert len(calls) == 1


def test_earlier_calls_change_no_verdict(model):
    path = model(
        x="float32[s0, 3]",
        y=["float32[2*s0]", "float32[2*s0]", "float32[2*s1, s0]"],
        n="int(s2)",
        fixed=2,
        ranges={"s0": (3, 8), "s1": (2, 4), "s2": (0, 5)},
        guards=[f"{X} != 5"],
    )
    shared, rng = signature(path), random.Random(0)

    def random_call():
        rows = rng.choice([2, 3, 4, 5, 8, 8, 9])
        sizes = [rows, 3, 2 * rows, 2 * rows, 6, rows, 5, 2]
        sizes[rng.randrange(8)] += rng.choice([0, 0, 1, -1, 2])
        y = [Tensor(sizes[2]), Tensor(sizes[3]), Tensor(*sizes[4:6])]
        return Tensor(*sizes[:2]), y, *sizes[6:]

    calls = [random_call() for _ in range(60)]
    with ThreadPoolExecutor(4) as threads:
        verdicts = list(threads.map(lambda call: said(shared, *call), calls))

    assert verdicts == [said(signature(path), *call) for call in calls]
    assert 10 < verdicts.count([]) < 50


def test_the_rules_are_those_of_the_running_or_the_named_torch(ranker, torch):
    reordered = dict(reversed(batch(4).items()))
    refused = ["the keys of batch are in another order than at export"]

    assert said(signature(ranker), reordered, mask=Tensor(4, 7)) == []
    assert said(signature(ranker, config={"torch": "2.9"}), reordered, mask=Tensor(4, 7)) == refused
    torch.__version__ = "2.8.0+cpu"
    assert said(signature(ranker), reordered, mask=Tensor(4, 7)) == refused


def test_a_model_that_was_moved(model):
    moved = signature(model(x="float32[2]"), device="cuda")

    assert said(moved, Tensor(2, device="cuda:1")) == []
    assert said(moved, Tensor(2)) == ["x is on cpu; the model takes it on cuda"]


def test_values_that_no_model_takes(model):
    validator, endless = signature(model(x="float32[2]")), []
    endless += [endless, endless]

    assert said(validator, endless) == ["x is a list; the model takes float32[2]"]
    assert said(validator, [0.5] * 100_000) == ["x is a list; the model takes float32[2]"]
    assert said(validator, b"1") == ["x is a bytes; the model takes float32[2]"]
    assert said(validator, Tensor(2), self=1) == ["the model has no keyword 'self'"]
    assert said(validator, Tensor(2), **{"a\n": 1}) == ["the model has no keyword 'a\\n'"]


def test_a_method_of_executorch_takes_one_list():
    validator = signature(PTE, program="forward")

    assert said(validator, [Tensor(4, 3), Tensor(4, 3), 2]) == []
    assert said(validator, [Tensor(4, 3)]) == ["the model takes a list of 3 values, and gets 1"]
    assert "get_max" not in str(validator)
    assert str(signature(PTE, program="get_max")).startswith("get_max(")


def test_what_cannot_be_used_says_why(write, ranker):
    with pytest.raises(ValueError, match="has no program 'decode'; it has 'forward', 'get_"):
        signature(PTE, program="decode")
    with pytest.raises(ValueError, match=r"truncated|damaged"):
        signature(write("cut.pt2", ranker.read_bytes()[:200]))
    with pytest.raises(FileNotFoundError):
        signature(ranker.with_name("absent.pt2"))
    with pytest.raises(TypeError, match="describes no call"):
        signature(next(CORPUS.glob("litdata/*/index.json"))).validate(1)


def test_it_imports_neither_torch_nor_the_server(ranker):
    code = (
        "import sys; from treespec_lsp import signature; str(signature(sys.argv[1]));"
        "print(sorted({'torch', 'jax', 'numpy', 'pygls'} & set(sys.modules)))"
    )

    assert subprocess.check_output([sys.executable, "-c", code, ranker], text=True) == "[]\n"
