import re

import pytest

from tests.building import CORPUS, ROOT, specs_in
from tests.contract.programs import program
from treespec_lsp.contract.fit.given import (
    GivenCall,
    GivenScalar,
    GivenTensor,
    given_call,
    given_entries,
    given_items,
)
from treespec_lsp.contract.fit.matching import fit
from treespec_lsp.contract.fit.runtimes import Runtime
from treespec_lsp.contract.fit.wording import live_message, misfit_help, misfit_message
from treespec_lsp.contract.signature.normal_form import normalise

T = "float32[2]"
X = "L['x'].size()[0]"
TORCH, COMPILED = Runtime(), Runtime("aotinductor")


def inputs_in(data, name="model.pt2"):
    return normalise(specs_in(data, name)[0].contract)


def given(value):
    """`...` is unknown, and a text such as `float32[2, ?]` is a tensor."""
    if value is ...:
        return None
    if isinstance(value, dict):
        return given_entries("dict", {key: given(item) for key, item in value.items()})
    if isinstance(value, list | tuple):
        return given_items(type(value).__name__, list(map(given, value)))
    if found := re.fullmatch(r"(\w+)\[(.*)\]", str(value)):
        sizes = [None if size == "?" else int(size) for size in found[2].split(", ") if size]
        return GivenTensor(found[1], sizes)
    return GivenScalar(value)


def call(*args, **kwargs):
    return GivenCall(list(map(given, args)), {name: given(item) for name, item in kwargs.items()})


def said(model, passed, runtime=TORCH, **options):
    inputs = inputs_in(program(**model))
    misfits = fit(inputs, passed, runtime, **options)
    assert all(misfit_help(misfit, inputs) != "" for misfit in misfits)
    return [misfit_message(misfit, inputs) for misfit in misfits]


MASKED = {"x": T, "mask": T, "keywords": ["mask"]}
EVEN = {"x": "float32[2*s0]", "ranges": {"s0": (2, 16)}}
TIED = {"x": "float32[s0]", "y": "float32[2*s0]", "ranges": {"s0": (3, 8)}}


@pytest.mark.parametrize(
    ("model", "passed", "messages"),
    [
        (MASKED, call(T, mask=T), []),
        (MASKED, call(..., mask=...), []),
        (MASKED, GivenCall(None, None), []),
        (MASKED, call(T, masks=T), ["the model has no keyword 'masks'"]),
        (MASKED, call(T), ["the call lacks the keyword 'mask'"]),
        (MASKED, call(T, T), ["'mask' can only be passed by keyword"]),
        (MASKED, call(x=T, mask=T), ["'x' is positional in this model"]),
        (MASKED, call(mask=T), ["the model takes 1 positional argument, and gets 0"]),
        ({"x": [T, T]}, call((T, T)), ["x is a tuple; the model takes a list"]),
        ({"x": [T, T]}, call([T]), ["x has 1 item; the model takes 2"]),
        ({"x": {"a": T}}, call({}), ["x lacks the key 'a'"]),
        ({"x": {"a": T}}, call({"a": T, 1: T}), ["the model has no key 1 in x"]),
        ({"x": T}, call("int64[2]"), ["x is int64; the model takes float32"]),
        ({"x": T}, call("float32[2, ?]"), ["x has rank 2; the model takes float32[2]"]),
        ({"x": T}, call(None), ["x is None; the model takes float32[2]"]),
        ({"x": None}, call(T), ["x is a tensor, but was fixed to None at export"]),
        ({"x": 3}, call(3.0), []),
        ({"x": float("inf")}, call(float("inf")), []),
        ({"x": 3}, call(4), ["x is 4, but was fixed to 3 at export"]),
        (TIED, call("float32[4]", "float32[?]"), []),
        (
            TIED,
            call("float32[?]", "float32[18]"),
            ["size 0 of y is 18; the model takes at most 16"],
        ),
        (TIED, call("float32[2]", "float32[4]"), ["size 0 of x is 2; the model takes at least 3"]),
        (
            TIED,
            call("float32[4]", "float32[9]"),
            ["size 0 of y is 9; the model takes 8, since size 0 of x is 4"],
        ),
        (EVEN, call("float32[32]"), []),
        (EVEN, call("float32[33]"), ["size 0 of x is 33; the model takes at most 32"]),
        (EVEN, call("float32[34]"), ["size 0 of x is 34; the model takes at most 32"]),
        (EVEN, call("float32[7]"), ["size 0 of x is 7; the model takes a multiple of 2"]),
        (
            {"n": "int(s0)", "ranges": {"s0": (0, 16)}},
            call(100),
            ["n is 100; the model takes at most 16"],
        ),
        (
            {"x": "float32[s0]", "guards": [f"{X} % 4 == 0"]},
            call("float32[6]"),
            ["size 0 of x is 6, which breaks A % 4 == 0 (A is 6)"],
        ),
    ],
)
def test_what_a_module_takes(model, passed, messages):
    assert said(model, passed) == messages


def test_a_misfit_leads_to_the_size_at_fault():
    inputs = inputs_in(program(x={"a": ["float32[s0]"]}, mask="float32[s0]", keywords=["mask"]))

    (misfit,) = fit(inputs, call({"a": ["float32[4]"]}, mask="float32[5]"), TORCH)
    (inner,) = fit(inputs, call({"a": ["int64[4]"]}, mask=...), TORCH)

    assert (misfit.kind, misfit.path, misfit.axis, misfit.expected) == ("size", ("mask",), 0, 4)
    assert live_message(misfit, inputs) == "mask, axis 0: is 5, but x['a'][0] has 4"
    assert (inner.kind, inner.path) == ("dtype", (0, "a", 0))


def test_the_order_of_keys_and_keywords_follows_the_release():
    alike, unlike = {"a": T, "b": T}, {"a": T, "b": [T]}
    reordered = ["the keys of x are in another order than at export"]
    keywords = {"a": T, "b": T, "keywords": ["a", "b"]}

    assert said({"x": alike}, call({"b": T, "a": T}), Runtime("torch", (2, 10))) == []
    assert said({"x": alike}, call({"b": T, "a": T}), Runtime("torch", (2, 9))) == reordered
    assert said({"x": alike}, call({"b": T, "a": T}), COMPILED) == reordered
    assert said({"x": unlike}, call({"b": [T], "a": T})) == reordered
    assert said({"x": unlike}, call({"b": [T], "a": T}), Runtime("jax")) == []
    assert said(keywords, call(b=T, a=T), Runtime("torch", (2, 6))) == []
    assert len(said(keywords, call(b=T, a=T), Runtime("torch", (2, 5)))) == 1


def test_a_compiled_package_takes_the_tensors_in_any_container():
    model = {"x": [T, "float32[]"]}

    assert said(model, call((T, "float32[]")), COMPILED) == []
    assert said(model, call(T, None, "float32[]"), COMPILED) == []
    assert said(model, call(T, ...), COMPILED) == []
    assert said(model, call(T, "int64[]"), COMPILED) == ["x[1] is int64; the model takes float32"]
    assert said(model, call([T]), COMPILED) == ["x has 1 item; the model takes 2"]
    assert said(model, call([T, 1.5]), COMPILED) == ["x[1] is 1.5; the model takes float32[]"]
    assert said(model, call([T, 1.5])) == []


def test_what_depends_on_a_value_is_refused_only_if_strict():
    assert said({"n": 3}, call("int64[]")) == []
    assert said({"n": 3}, call("int64[]"), is_strict=True) == [
        "n is a tensor, but was fixed to 3 at export"
    ]


def test_a_flat_list_goes_by_position():
    inputs = inputs_in((ROOT / "tests/data/pte/dyn.pte").read_bytes(), "dyn.pte")

    def kinds(passed):
        return [misfit.kind for misfit in fit(inputs, passed, Runtime("executorch"))]

    assert kinds(call("float32[16, 3]", "float32[16, 3]", 2)) == []
    assert kinds(call("float32[17, 3]", "float32[16, 3]", 3)) == ["constant", "too-large"]
    assert kinds(call("float32[16, 3]")) == ["leaf-count"]
    assert kinds(call(x=T)) == ["keyword-in-flat-list"]


@pytest.mark.parametrize("path", sorted(CORPUS.glob("pt2/*.pt2")), ids=lambda path: path.stem)
def test_every_program_takes_its_own_tree(path):
    inputs = inputs_in(path.read_bytes())

    assert fit(inputs, given_call(inputs), TORCH) == []
    assert fit(inputs, GivenCall([], {"no_such": None}), TORCH) != []


def test_a_dict_inside_a_dataclass_keeps_its_order(treespec):
    good = ROOT / "examples/good"
    old, new = (inputs_in((good / name).read_bytes()) for name in ("model.pt2", "reordered.pt2"))

    outcome = treespec("diff", good / "model.pt2", good / "reordered.pt2", "--caller=python")

    assert [misfit.kind for misfit in fit(new, given_call(old), TORCH)] == ["key-order"]
    assert outcome.status == 1
