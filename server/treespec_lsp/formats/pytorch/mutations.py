"""Which inputs an exported program is known to write to.

A decomposed program lists them. A plain export does not, so its graph is searched for operators
that work in place, on an input or on a view of one. Most graphs have none, and cost one pass.
"""

from functools import cached_property
from typing import Any

from treespec_lsp.formats.common.json_container import pick
from treespec_lsp.formats.pytorch.blocks import BLOCKS, DEEPEST_BLOCK, block_of
from treespec_lsp.formats.pytorch.views import (
    Operator,
    arguments_of,
    is_set,
    operator_of,
    tensors_in,
    viewed_tensor,
)

_KEEP_THE_VALUES = ("detach_", "requires_grad_")
_RESHAPE_IN_PLACE = ("squeeze_", "t_", "transpose_", "unsqueeze_")
# Overloads such as `add.out`, `max.dim_max` and `sort.values` write their results to arguments.
_WRITING_OVERLOADS = ("out", "dim_max", "dim_min", "values", "values_stable")
_RESULTS = ("max", "max_values", "min", "min_indices", "values", "indices")
_STATISTICS = ("running_mean", "running_var")


def mutated_inputs(module: Any) -> set[str]:
    """The names of the tensors, in the JSON of a graph module."""
    outputs = pick(module, list, "signature", "output_specs") or ()
    listed = (pick(each, str, "user_input_mutation", "user_input_name") for each in outputs)
    return {*filter(None, listed), *_Graph(pick(module, dict, "graph"), DEEPEST_BLOCK).written()}


class _Graph:
    """A view counts as the tensor whose memory it shares, which is its base."""

    def __init__(self, graph: Any, depth: int) -> None:
        self._graph = graph
        self._depth = depth
        self._bases: dict[str, str] = {}
        self._blocks: dict[int, _Block] = {}
        self._nodes = [
            node
            for node in pick(graph, list, "nodes") or ()
            if type(node) is dict and type(node.get("target")) is str
        ]

    def written(self) -> set[str]:
        """The base of each tensor that the graph writes to."""
        writing = set(filter(_may_write, {node["target"] for node in self._nodes}))
        if not writing:
            return set()
        nodes = (node for node in self._nodes if node["target"] in writing)
        return {self.base(name) for node in nodes for name in self._written_by(node)}

    def base(self, name: str) -> str:
        views: dict[str, None] = {}
        while name not in self._bases and name not in views:  # A damaged graph may have a cycle.
            views[name] = None
            name = self._viewed_by(name) or name
        base = self._bases.get(name, name)
        self._bases.update(dict.fromkeys(views, base))
        return base

    def _written_by(self, node: Any) -> list[str]:
        if block := self._block(node):
            return [block.outer[name] for name in block.graph.written() if name in block.outer]
        operator, arguments = operator_of(node["target"]), arguments_of(node)
        first = tensors_in(list(arguments.values())[:1])
        if operator.name in _RESHAPE_IN_PLACE:
            return [name for name in first if self.base(name) == name]
        if operator.is_in_place:
            return [] if operator.name in _KEEP_THE_VALUES else first
        if "out" in arguments:
            return tensors_in([arguments["out"]])
        if _writes_results(operator):
            return tensors_in(map(arguments.get, _RESULTS))
        if is_set(arguments, "training") or is_set(arguments, "use_input_stats"):
            return tensors_in(map(arguments.get, _STATISTICS))
        return []

    def _viewed_by(self, result: str) -> str | None:
        if (node := self._producers.get(result)) is None:
            return None
        if block := self._block(node):
            inner = block.inner_results.get(result)
            return block.outer.get(block.graph.base(inner)) if inner else None
        return viewed_tensor(node, result, pick(self._graph, dict, "tensor_values") or {})

    @cached_property
    def _producers(self) -> dict[str, Any]:
        return {
            name: node
            for node in self._nodes
            for name in tensors_in(pick(node, list, "outputs") or ())
        }

    def _block(self, node: Any) -> "_Block | None":
        if id(node) not in self._blocks and self._depth and (block := block_of(node)):
            results = pick(node, list, "outputs") or []
            self._blocks[id(node)] = _Block(*block, results, self._depth - 1)
        return self._blocks.get(id(node))


class _Block:
    """`outer` gives each input's name outside, and `inner_results` each result's name inside."""

    def __init__(self, graph: Any, arguments: list[Any], results: list[Any], depth: int) -> None:
        self.graph = _Graph(graph, depth)
        self.outer = _paired(pick(graph, list, "inputs") or [], arguments)
        self.inner_results = _paired(results, pick(graph, list, "outputs") or [])


def _may_write(target: str) -> bool:
    operator = operator_of(target)
    keeps_statistics = "batch_norm" in operator.name or "instance_norm" in operator.name
    return (
        operator.is_in_place
        or _writes_results(operator)
        or keeps_statistics
        or target.endswith(BLOCKS)
    )


def _writes_results(operator: Operator) -> bool:
    return operator.overload.endswith(_WRITING_OVERLOADS)


def _paired(arguments: list[Any], others: list[Any]) -> dict[str, str]:
    """For each tensor in `arguments`, the one at its place in `others`."""
    pairs: dict[str, str] = {}
    for argument, other in zip(arguments, others, strict=False):
        pairs.update(zip(tensors_in([argument]), tensors_in([other]), strict=False))
    return pairs
