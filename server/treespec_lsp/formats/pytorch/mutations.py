"""Which inputs an exported program is known to write to.

A decomposed program lists them. A plain export does not, so its graph is searched for operators
that work in place, on an input or on a view of one.
"""

from collections.abc import Iterable
from typing import Any

from treespec_lsp.formats.common.json_container import pick
from treespec_lsp.formats.pytorch.blocks import DEEPEST_BLOCK, block_of

_VIEWS = frozenset({
    "adjoint", "alias", "as_strided", "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_to",
    "chunk", "conj", "detach", "diagonal", "dsplit", "expand", "expand_as", "flatten", "getitem",
    "hsplit", "imag", "linalg_diagonal", "mH", "mT", "matrix_H", "moveaxis", "movedim", "narrow",
    "numpy_T", "permute", "positive", "ravel", "real", "reshape", "reshape_as", "select", "slice",
    "split", "split_with_sizes", "squeeze", "swapaxes", "swapdims", "t", "tensor_split",
    "transpose", "unbind", "unflatten", "unfold", "unsqueeze", "view", "view_as",
    "view_as_complex", "view_as_real", "vsplit",
})  # fmt: skip
# These give the tensor itself if it already has the form that is asked for.
_CONVERSIONS = ("contiguous", "to", "type_as")
_DROPOUTS = ("dropout", "alpha_dropout", "feature_dropout", "feature_alpha_dropout")
_KEEP_THE_VALUES = ("detach_", "requires_grad_")
_RESHAPE_IN_PLACE = ("squeeze_", "t_", "transpose_", "unsqueeze_")
# The arguments that take results, in overloads such as `add.out` and `max.dim_max`.
_RESULTS = ("out", "max", "max_values", "min", "min_indices", "values", "indices")
_STATISTICS = ("running_mean", "running_var")
_BY_KEYWORD = 2


def mutated_inputs(module: Any) -> set[str]:
    """The names of the tensors, in the JSON of a graph module."""
    outputs = pick(module, list, "signature", "output_specs") or ()
    listed = (pick(each, str, "user_input_mutation", "user_input_name") for each in outputs)
    return {*filter(None, listed), *_Writes(pick(module, dict, "graph"), DEEPEST_BLOCK).written}


class _Writes:
    """The tensors that a graph writes to. A view counts as the tensor whose memory it shares."""

    def __init__(self, graph: Any, depth: int) -> None:
        self.written: set[str] = set()
        self._graph = graph
        self._bases: dict[str, str] = {}
        for node in pick(graph, list, "nodes") or ():
            results = pick(node, list, "outputs") or []
            if not (block := block_of(node)):
                self._run(node, _tensors(results))
            elif depth:
                self._run_block(*block, results, depth - 1)

    def base(self, name: str) -> str:
        return self._bases.get(name, name)

    def _run(self, node: Any, results: list[str]) -> None:
        steps = (pick(node, str, "target") or "").split(".")
        operator = steps[3] if steps[:2] == ["torch", "ops"] and len(steps) > 3 else steps[-1]
        inputs = [each for each in pick(node, list, "inputs") or () if isinstance(each, dict)]
        named = {str(each.get("name")): each.get("arg") for each in inputs}
        first = _tensors(each.get("arg") for each in inputs[:1])
        is_in_place = operator.endswith("_") and (operator[:2] != "__" or operator[:3] == "__i")
        written = _tensors(
            each.get("arg")
            for each in inputs
            if each.get("name") in _RESULTS
            and (steps[-1].endswith("out") or each.get("kind") == _BY_KEYWORD)
        )
        if operator in _RESHAPE_IN_PLACE:
            written += [name for name in first if name not in self._bases]
        elif is_in_place and operator not in _KEEP_THE_VALUES:
            written += first
        elif _is_set(named, "training") or _is_set(named, "use_input_stats"):
            written += _tensors(map(named.get, _STATISTICS))
        self.written.update(map(self.base, written))
        for result in results if first else ():
            if is_in_place or self._shares_memory(operator, named, first[0], result):
                self._bases[result] = self.base(first[0])

    def _shares_memory(self, operator: str, named: Any, tensor: str, result: str) -> bool:
        if operator in _DROPOUTS:
            return not _is_set(named, "train")
        if operator in _CONVERSIONS and not _is_set(named, "copy"):
            before, after = (
                pick(self._graph, dict, "tensor_values", it) or {} for it in (tensor, result)
            )
            return all(before.get(it) == after.get(it) for it in ("dtype", "device", "strides"))
        return operator in _VIEWS

    def _run_block(self, graph: Any, arguments: list[Any], results: list[Any], depth: int) -> None:
        block = _Writes(graph, depth)
        outer = dict(_paired(pick(graph, list, "inputs") or (), arguments))
        self.written.update(self.base(outer[name]) for name in block.written & outer.keys())
        for inner, result in _paired(pick(graph, list, "outputs") or (), results):
            if (name := block.base(inner)) in outer:
                self._bases[result] = self.base(outer[name])


def _is_set(named: Any, flag: str) -> bool:
    return bool(pick(named, dict, flag) and named[flag].get("as_bool"))


def _paired(inner: Iterable[Any], outer: Iterable[Any]) -> list[tuple[str, str]]:
    """The names that tensors have inside and outside a block."""
    pairs = zip(inner, outer, strict=False)
    return [pair for a, b in pairs for pair in zip(_tensors([a]), _tensors([b]), strict=False)]


def _tensors(arguments: Iterable[Any]) -> list[str]:
    found = []
    for each in arguments:
        found.append(pick(each, str, "as_tensor", "name"))
        found += [pick(item, str, "name") for item in pick(each, list, "as_tensors") or ()]
    return list(filter(None, found))
