"""Fits one structure onto another, where a leaf of one may stand for a subtree of the other.

Here, as in torch and optree, the three dict types stand in for one another and pair their values
by key, and neither a deque's maxlen nor a defaultdict's factory counts.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from treespec_core._base.deep import show
from treespec_core._kernel.active import kernel
from treespec_core._model.containers import DEQUE, MappingKind
from treespec_core._model.keys import KeyPath
from treespec_core._model.nodes import LEAF, Extents, Node
from treespec_core._model.registry import find_kind, kind_table
from treespec_core._structure.compare import compare, compare_names, describe, mismatch
from treespec_core._structure.compare_contexts import shorten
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
    index, value = found
    if namespace is None:
        namespace = namespace_of(nodes)
    difference = _describe_mismatch(nodes[index], value, none_is_leaf, namespace)
    raise _error(Extents(nodes).path(index), difference)


def _describe_mismatch(node: Node, value: Any, none_is_leaf: bool, namespace: str) -> Difference:
    is_same_type = type(value) is node.kind.type
    kinds = kind_table(namespace, none_is_leaf)
    kind = node.kind if is_same_type else find_kind(kinds, type(value))
    if kind is None:
        found = "None" if value is None else f"a leaf of type {type(value).__name__}"
        return mismatch("leaf-vs-subtree", describe(node), found)
    aligned = _align(node, kind.open(value)[0])
    if isinstance(aligned, Difference):
        return aligned
    return mismatch("type-changed", node.kind.label, f"a {kind.label} that flattens differently")


def _align(node: Node, other: Node) -> Sequence[int] | Difference:
    """For each child of `node`, the position of its partner in `other`; or why there is none."""
    if node == other:
        return range(node.arity)
    if isinstance(node.kind, MappingKind) and isinstance(other.kind, MappingKind):
        keys, other_keys = node.kind.entries(node), other.kind.entries(other)
        differences, pairs = compare_names(node, other, keys, other_keys)
        if len(pairs) < max(node.arity, other.arity):
            sides = [shorten(show(list(side))) for side in (keys, other_keys)]
            message = f"{differences[0].message} (expected the keys {sides[0]}, found {sides[1]})"
            return differences[0]._replace(message=message)
    elif node.kind is DEQUE is other.kind and node.arity == other.arity:
        return range(node.arity)
    else:
        differences, pairs = compare(node, other)
        if differences:
            return differences[0]
    return [position for _, position in pairs]


def _error(path: KeyPath, difference: Difference) -> StructureError:
    return StructureError(difference._replace(path=path + difference.path))


def paired_nodes(first: Extents, second: Extents) -> Iterator[tuple[int, int]]:
    """The pairs of nodes that stand at one place, in the preorder of `first`.

    It does not descend where either is a leaf, and raises `StructureError` where they disagree.
    """
    pending = [(0, 0)]
    while pending:
        index, other_index = pending.pop()
        node, other = first.nodes[index], second.nodes[other_index]
        if node is not LEAF and other is not LEAF:
            aligned = _align(node, other)
            if isinstance(aligned, Difference):
                raise _error(first.path(index), aligned)
            others = second.children(other_index)
            partners = [others[position] for position in reversed(aligned)]
            pending += zip(reversed(first.children(index)), partners, strict=True)
        yield index, other_index


def check_prefix(prefix: Extents, full: Extents) -> bool:
    """Raise `StructureError` unless `prefix` is a prefix of `full`; tell if `full` is deeper."""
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
