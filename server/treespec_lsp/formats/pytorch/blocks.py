"""A `no_grad` or `autocast` block is a graph of its own, which always runs."""

from collections.abc import Iterator
from typing import Any

from treespec_lsp.formats.common.json_container import pick

DEEPEST_BLOCK = 20
BLOCKS = ("wrap_with_set_grad_enabled", "wrap_with_autocast")


def block_of(node: Any) -> tuple[Any, list[Any]] | None:
    """If the node is a block, its graph and the arguments that the graph gets."""
    if (pick(node, str, "target") or "").endswith(BLOCKS):
        arguments = [pick(each, dict, "arg") for each in pick(node, list, "inputs") or ()]
        for position, argument in enumerate(arguments):
            if graph := pick(argument, dict, "as_graph", "graph"):
                return graph, arguments[position + 1 :]
    return None


def with_blocks(graph: Any, depth: int = DEEPEST_BLOCK) -> Iterator[Any]:
    """The graph, and those of all blocks in it."""
    yield graph
    for node in pick(graph, list, "nodes") or ():
        if depth and (block := block_of(node)):
            yield from with_blocks(block[0], depth - 1)
