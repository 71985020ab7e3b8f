"""Whether the result of a node in an exported graph shares the memory of one of its arguments."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from treespec_lsp.formats.common.json_container import pick

_VIEWS = frozenset({
    "_reshape_alias", "_unsafe_view", "adjoint", "alias", "as_strided", "broadcast_to", "chunk",
    "conj", "detach", "diagonal", "dsplit", "expand", "expand_as", "getitem", "hsplit", "imag",
    "linalg_diagonal", "mH", "mT", "matrix_H", "moveaxis", "movedim", "narrow", "numpy_T",
    "permute", "positive", "real", "select", "slice", "split", "split_with_sizes", "squeeze",
    "swapaxes", "swapdims", "t", "tensor_split", "transpose", "unbind", "unflatten", "unfold",
    "unsafe_chunk", "unsafe_split", "unsafe_split_with_sizes", "unsqueeze", "view", "view_as",
    "view_as_complex", "view_as_real", "vsplit",
})  # fmt: skip
_VIEWS_OF_EACH = ("atleast_1d", "atleast_2d", "atleast_3d", "broadcast_tensors", "meshgrid")
# These copy if the elements lie so that no view has the new shape.
_RESHAPES = ("flatten", "ravel", "reshape", "reshape_as")
# These give the tensor itself if it already has the form that is asked for.
_CONVERSIONS = ("contiguous", "sum_to_size", "to", "type_as")
_DROPOUTS = ("dropout", "alpha_dropout", "feature_dropout", "feature_alpha_dropout")


class Operator(NamedTuple):
    name: str
    overload: str

    @property
    def is_in_place(self) -> bool:
        """As `add_` and `__iand__` are, and `__and__` is not."""
        is_special = self.name.startswith("__")
        return self.name.startswith("__i") if is_special else self.name.endswith("_")


@lru_cache(1024)
def operator_of(target: str) -> Operator:
    steps = target.split(".")
    if steps[:2] == ["torch", "ops"] and len(steps) > 4:
        return Operator(steps[3], steps[4])
    return Operator(steps[-1], "")


def arguments_of(node: Any) -> dict[str, Any]:
    inputs = (each for each in pick(node, list, "inputs") or () if isinstance(each, dict))
    return {str(each.get("name")): each.get("arg") for each in inputs}


def is_set(arguments: dict[str, Any], flag: str) -> bool:
    return bool(pick(arguments, dict, flag) and arguments[flag].get("as_bool"))


def tensors_in(arguments: Iterable[Any]) -> list[str]:
    found = []
    for each in arguments:
        found.append(pick(each, str, "as_tensor", "name"))
        found += [pick(item, str, "name") for item in pick(each, list, "as_tensors") or ()]
    return list(filter(None, found))


def viewed_tensor(node: Any, result: str, descriptions: dict[str, Any]) -> str | None:
    """The argument whose memory `result` shares. `descriptions` has the layout of each tensor."""
    operator, arguments = operator_of(node["target"]), arguments_of(node)
    tensors = tensors_in(arguments.values())
    if not tensors:
        return None
    if operator.name in _VIEWS_OF_EACH:
        results = tensors_in(pick(node, list, "outputs") or ())
        return dict(zip(results, tensors, strict=False)).get(result)
    before, after = (pick(descriptions, dict, name) or {} for name in (tensors[0], result))
    if operator.name in _RESHAPES:
        is_view = _runs(before) == _runs(after)
    elif operator.name in _CONVERSIONS:
        aspects = ("dtype", "device", "sizes", "strides")
        is_same = all(before.get(aspect) == after.get(aspect) for aspect in aspects)
        is_view = is_same and not is_set(arguments, "copy")
    elif operator.name in _DROPOUTS:
        chance = pick(arguments, dict, "p") or {}
        is_view = not is_set(arguments, "train") or 0 in map(chance.get, ("as_float", "as_int"))
    elif operator.name == "einsum":
        equation = pick(arguments, str, "equation", "as_string") or ""
        is_view = len(tensors) == 1 and _sums_nothing(equation)
    else:
        is_view = operator.is_in_place or operator.name in _VIEWS
    return tensors[0] if is_view else None


def _runs(tensor: dict[str, Any]) -> list[tuple[int, int]]:
    """The length and the stride of each run of axes that lie in memory as one axis does.

    Two tensors with the same runs have their elements at the same places.
    """
    sizes, strides = (map(_example, pick(tensor, list, key) or ()) for key in ("sizes", "strides"))
    runs: list[tuple[int, int]] = []
    for size, stride in zip(sizes, strides, strict=False):
        if size is None or stride is None or size == 1:
            continue
        if runs and runs[-1][1] == size * stride:
            size *= runs.pop()[0]
        runs.append((size, stride))
    return runs


def _example(size: Any) -> int | None:
    """A dynamic size counts as what it was at export."""
    fixed = pick(size, int, "as_int")
    return pick(size, int, "as_expr", "hint", "as_int") if fixed is None else fixed


def _sums_nothing(equation: str) -> bool:
    axes, arrow, kept = equation.replace(" ", "").replace("...", ".").partition("->")
    return set(axes) == set(kept) if arrow else len(set(axes)) == len(axes)
