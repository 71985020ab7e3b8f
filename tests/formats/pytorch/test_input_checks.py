"""The sizes of an AOTInductor package's inputs, from C++ of the form that it generates."""

import pytest

from treespec_lsp.contract.sizes.conditions import Range
from treespec_lsp.formats.pytorch.input_checks import checked_inputs


def wrapper(sizes, minimum=2):
    return (
        "void check_input_0(\n int32_t x_expected_dtype = aoti_torch_dtype_float32();\n"
        f" if (x_size[0] < {minimum}) {{}}\n if (x_size[0] > 16) {{}}\n}}\n"
        f'assert_size_stride(x, {{{sizes}}}, {{1L}}, "input");'
    )


@pytest.mark.parametrize(
    ("size", "checked", "minimum"),
    [("s0", 2, 0), ("s0", 3, 3), ("2L*s0", 4, 0), ("2L*s0", 6, 6), ("1L + s0", 3, 0)],
)
def test_only_a_minimum_that_was_declared_counts(size, checked, minimum):
    tensors, constraints = checked_inputs(wrapper(size, checked))

    assert constraints.ranges[tensors["x"].dimensions[0]] == Range(minimum, 16)


def test_a_comma_inside_brackets_parts_no_sizes():
    half = "c10::div_floor_integer(static_cast<int64_t>(s0), static_cast<int64_t>(2L))"

    tensors, _ = checked_inputs(wrapper(f"s0, {half}, 3L"))

    assert str(tensors["x"]) == "float32[s0, s0 // 2, 3]"
