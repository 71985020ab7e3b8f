import pytest

from tests.contract.programs import program

T = "float32[2]"
IDS = "int64[s0, s1]"


@pytest.fixture
def diff(treespec, write):
    def diff(old, new, *flags):
        return treespec(
            "diff", write("a.pt2", program(**old)), write("b.pt2", program(**new)), *flags
        )

    return diff


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (
            {"ids": IDS},
            {"ids": IDS, "token_type_ids": IDS, "keywords": ["token_type_ids"]},
            "input: new required keyword token_type_ids: int64[A, B]; old calls lack it",
        ),
        (
            {"x": T, "mask": T, "keywords": ["mask"]},
            {"x": T},
            "input: the keyword mask is no longer taken; old calls pass it",
        ),
        (
            {"x": T},
            {"x": T, "y": [T]},
            "input: new required positional argument y: [float32[2]]; old calls lack it",
        ),
        (
            {"x": T, "y": T},
            {"x": T, "y": T, "keywords": ["y"]},
            "input: y was positional and is now a keyword; old calls pass it by position",
        ),
        (
            {"x": T, "y": T, "keywords": ["y"]},
            {"x": T, "y": T},
            "input: y was a keyword and is now positional; old calls pass it by keyword",
        ),
        (
            {"x": {"a": T}},
            {"x": {"a": T, "b": T}},
            "input x['b']: new required key: float32[2]; old calls lack it",
        ),
        (
            {"x": {"a": T, "b": T}},
            {"x": {"a": T}},
            "input x['b']: this key is no longer taken; old calls pass it",
        ),
        ({"x": [T, T]}, {"x": [T]}, "input x: had 2 items, has 1"),
        (
            {"x": T, "y": T},
            {"x": [T, T]},
            "input: the 2 arguments went into one list; old calls pass them one by one",
        ),
        ({"gives": {"a": T, "b": T}}, {"gives": {"a": T}}, "output['b']: is no longer returned"),
    ],
)
def test_a_change_of_structure_is_told_to_the_old_caller(diff, old, new, said):
    assert f"breaking: {said} [breaks all callers]" in diff(old, new).out.splitlines()


def test_compatible_says_for_whom(diff):
    old, new = ({"a": T, "b": T, "keywords": list(order)} for order in ("ab", "ba"))
    as_list, as_tuple = {"x": [T]}, {"x": (T,)}

    assert diff(old, new).out.startswith("compatible for Python callers: input kwargs: ")
    assert diff(as_list, as_tuple, "--caller=flat").out == (
        "compatible for flat callers: input x: was list, is tuple [breaks Python callers]\n"
    )


def test_every_input_that_shares_a_changed_size_is_named(diff):
    takes = {"x": "float32[s0]", "y": "float32[3, s0]", "z": "float32[2*s0]", "w": "float32[s1]"}
    old, new = ({**takes, "ranges": {"s0": (3, high)}} for high in (64, 32))
    fixed = {**takes, "x": "float32[4]", "y": "float32[3, 4]", "z": "float32[8]"}

    (change,) = diff(old, new, "--output-format=json").json["changes"]

    assert change["spec"] == "in_spec"
    assert change["shared_with"] == [{"label": "y", "axis": 1}, {"label": "z", "axis": 0}]
    assert "size 33 now fails; shared with y (axis 1), z [" in change["message"]
    assert diff(new, old).out.endswith("is 3..64; shared with y (axis 1), z\n")
    assert "is 4; size 3 now fails; shared with y (axis 1), z [" in diff(old, fixed).out


def test_another_device_is_one_break(diff):
    on_cpu, on_gpu, on_other_gpu = (
        {"x": T, "y": T, "device": device} for device in ("cpu", "cuda:0", "cuda:1")
    )

    assert diff(on_cpu, on_gpu) == (
        1,
        "breaking: input x: the device was cpu, is cuda:0; shared with y [breaks all callers]\n",
        "",
    )
    assert diff(on_gpu, on_other_gpu).out == "The signatures are the same.\n"


def test_a_device_that_one_side_lacks_is_not_compared(diff):
    outcome = diff({"x": T}, {"x": T, "device": "cuda:0"})

    assert outcome.status == 0
    assert "not compared: the old file does not record devices" in outcome.out


def test_an_annotation_says_input(diff):
    outcome = diff({"x": T}, {"x": "int64[2]"}, "--output-format=github")

    assert "is int64 [breaks all callers] (input, at x)" in outcome.out
