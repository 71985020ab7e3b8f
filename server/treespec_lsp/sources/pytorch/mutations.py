"""Which inputs an exported program is known to write to.

A decomposed program lists them. A plain export does not, so its graph is searched for operators
that work in place, on an input or on a view of one.
"""

from collections.abc import Iterator
from typing import Any

from treespec_lsp.sources.common.json_container import pick

_VIEWS = frozenset({
    "alias", "as_strided", "chunk", "contiguous", "detach", "diagonal", "expand", "expand_as",
    "flatten", "getitem", "movedim", "narrow", "numpy_T", "permute", "reshape", "reshape_as",
    "select", "slice", "split", "split_with_sizes", "squeeze", "swapaxes", "t", "tensor_split",
    "transpose", "unbind", "unflatten", "unfold", "unsqueeze", "view", "view_as",
})  # fmt: skip
_KEEP_THE_VALUES = ("detach_", "requires_grad_")
# A `no_grad` or `autocast` block is a graph of its own, which gets the arguments after it.
_BLOCKS = ("wrap_with_set_grad_enabled", "wrap_with_autocast")
_DEEPEST_BLOCK = 20


def mutated_inputs(module: Any) -> set[str]:
    """The names of the tensors, in the JSON of a graph module."""
    outputs = pick(module, list, "signature", "output_specs") or ()
    listed = (pick(each, str, "user_input_mutation", "user_input_name") for each in outputs)
    return {*filter(None, listed), *_written(pick(module, dict, "graph"), _DEEPEST_BLOCK)}


def _written(graph: Any, depth: int) -> Iterator[str]:
    bases: dict[str, str] = {}
    for node in pick(graph, list, "nodes") or ():
        steps = (pick(node, str, "target") or "").split(".")
        operator = steps[3] if steps[:2] == ["torch", "ops"] and len(steps) > 3 else steps[-1]
        is_in_place = operator.endswith("_") and (operator[:2] != "__" or operator[:3] == "__i")
        if not (is_in_place or operator in _VIEWS or operator in _BLOCKS or steps[-1] == "out"):
            continue
        inputs = pick(node, list, "inputs") or []
        arguments = [pick(each, dict, "arg") for each in inputs]
        first = _tensors(arguments[:1])
        if operator in _BLOCKS:
            written = list(_written_in_block(arguments, depth))
        elif steps[-1] == "out":
            written = _tensors(
                [
                    each["arg"]
                    for each in inputs
                    if pick(each, dict, "arg") and each.get("name") == "out"
                ]
            )
        else:
            written = first if is_in_place and operator not in _KEEP_THE_VALUES else []
            for result in _tensors(pick(node, list, "outputs") or []) if first else ():
                bases[result] = bases.get(first[0], first[0])
        yield from (bases.get(name, name) for name in written)


def _written_in_block(arguments: list[Any], depth: int) -> Iterator[str]:
    for position, argument in enumerate(arguments if depth else ()):
        if block := pick(argument, dict, "as_graph", "graph"):
            written = set(_written(block, depth - 1))
            pairs = zip(pick(block, list, "inputs") or (), arguments[position + 1 :], strict=False)
            yield from _tensors([outer for inner, outer in pairs if written & {*_tensors([inner])}])


def _tensors(arguments: list[Any]) -> list[str]:
    found = [pick(each, str, "as_tensor", "name") for each in arguments]
    for each in arguments:
        found += [pick(item, str, "name") for item in pick(each, list, "as_tensors") or ()]
    return list(filter(None, found))
