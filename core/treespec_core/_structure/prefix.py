"""Fits one structure onto another, where a leaf of one may stand for a subtree of the other.

Here, as in torch and optree, the three dict types stand in for one another and pair their values
by key, and neither a deque's maxlen nor a defaultdict's factory counts.

The code that compares nodes is imported late: flattening and mapping trees that fit need none.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from treespec_core._kernel.active import kernel
from treespec_core._model.keys import KeyPath
from treespec_core._model.nodes import LEAF, Extents, Node
from treespec_core._structure.difference import Difference, StructureError
from treespec_core._structure.pprint import namespace_of


class Merged(NamedTuple):
    """The smallest structure that has two others as prefixes.

    Attributes:
        nodes: Where both have a node, the first one's.
        sources: For each of its leaves, the flat index of the leaf that covers it in the first.
        other_sources: The same in the second.
    """

    nodes: tuple[Node, ...]
    sources: list[int]
    other_sources: list[int]


def flatten_up_to(
    nodes: tuple[Node, ...], tree: Any, none_is_leaf: bool, namespace: str | None = None
) -> list[Any]:
    """The value of `tree` at each leaf of `nodes`."""
    found = kernel.match(nodes, tree)
    if isinstance(found, list):
        return found
    from treespec_core._structure.aligning import describe_mismatch

    index, value = found
    if namespace is None:
        namespace = namespace_of(nodes)
    difference = describe_mismatch(nodes[index], value, none_is_leaf, namespace)
    raise _error(Extents(nodes).path(index), difference)


def _error(path: KeyPath, difference: Difference) -> StructureError:
    return StructureError(difference._replace(path=path + difference.path))


def paired_nodes(first: Extents, second: Extents) -> Iterator[tuple[int, int]]:
    """The pairs of nodes that stand at one place, in the preorder of `first`.

    It does not descend where either is a leaf, and raises `StructureError` where they disagree.
    """
    from treespec_core._structure.aligning import align

    pending = [(0, 0)]
    while pending:
        index, other_index = pending.pop()
        node, other = first.nodes[index], second.nodes[other_index]
        if node is not LEAF and other is not LEAF:
            aligned = align(node, other)
            if isinstance(aligned, Difference):
                raise _error(first.path(index), aligned)
            others = second.children(other_index)
            partners = [others[position] for position in reversed(aligned)]
            pending += zip(reversed(first.children(index)), partners, strict=True)
        yield index, other_index


def check_prefix(prefix: Extents, full: Extents) -> bool:
    """Raise `StructureError` unless `prefix` is a prefix of `full`; tell if `full` is deeper."""
    from treespec_core._structure.compare import compare

    is_deeper = False
    for index, other_index in paired_nodes(prefix, full):
        node, other = prefix.nodes[index], full.nodes[other_index]
        if other is LEAF and node is not LEAF:
            raise _error(prefix.path(index), compare(node, other).differences[0])
        is_deeper |= node is LEAF and other is not LEAF
    return is_deeper


def merge(first: Extents, second: Extents) -> Merged:
    nodes: list[Node] = []
    sources: list[int] = []
    other_sources: list[int] = []
    for index, other_index in paired_nodes(first, second):
        leaves, other_leaves = first.leaf_range(index), second.leaf_range(other_index)
        if first.nodes[index] is LEAF:
            nodes += second.nodes[other_index : second.ends[other_index]]
            sources += [leaves.start] * len(other_leaves)
            other_sources += other_leaves
        elif second.nodes[other_index] is LEAF:
            nodes += first.nodes[index : first.ends[index]]
            sources += leaves
            other_sources += [other_leaves.start] * len(leaves)
        else:
            nodes.append(first.nodes[index])
    return Merged(tuple(nodes), sources, other_sources)
