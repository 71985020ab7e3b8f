"""Pairs the nodes of two specs, resolved or not, and finds where they differ."""

from __future__ import annotations

from collections.abc import Iterator

from treespec_core._model.nodes import LEAF, Node
from treespec_core._stored.decoding import decode_node
from treespec_core._stored.records import Options, WireNode
from treespec_core._structure.compare import compare
from treespec_core._structure.difference import Difference
from treespec_core._structure.spec import TreeSpec, extents_of, nodes_of


def located_differences(a: TreeSpec, b: TreeSpec) -> Iterator[tuple[Difference, int, int]]:
    """Each difference, with the index in `a` and in `b` of its node, or of a key's parent."""
    type_changed = False
    for index, other_index, differences in _walk(a, b):
        if differences:
            path = extents_of(a).path(index)
            for difference in differences:
                type_changed |= difference.kind in ("type-changed", "leaf-vs-subtree")
                yield difference._replace(path=path + difference.path), index, other_index
    if a.none_is_leaf != b.none_is_leaf:
        yield _option_changed("none_is_leaf", a.none_is_leaf, b.none_is_leaf), 0, 0
    # A spec's namespace follows from its types, so a changed type explains a changed namespace.
    if not type_changed and a.namespace != b.namespace and _has_custom(a) and _has_custom(b):
        yield _option_changed("namespace", a.namespace, b.namespace), 0, 0


def paired_leaves(a: TreeSpec, b: TreeSpec) -> list[tuple[int, int]]:
    """The flat index in `a` and in `b` of each leaf that both have, in the order of `a`."""
    nodes, other_nodes = nodes_of(a), nodes_of(b)
    before, other_before = extents_of(a).leaves_before, extents_of(b).leaves_before
    return [
        (before[index], other_before[other_index])
        for index, other_index, _ in _walk(a, b)
        if nodes[index] is LEAF and other_nodes[other_index] is LEAF
    ]


def _walk(a: TreeSpec, b: TreeSpec) -> Iterator[tuple[int, int, list[Difference]]]:
    nodes, other_nodes = nodes_of(a), nodes_of(b)
    extents, other_extents = extents_of(a), extents_of(b)
    pending = [(0, 0)]
    while pending:
        index, other_index = pending.pop()
        node, other = nodes[index], other_nodes[other_index]
        if node is LEAF and other is LEAF:
            yield index, other_index, []
            continue
        children, other_children = extents.children(index), other_extents.children(other_index)
        if node == other:
            pending += zip(reversed(children), reversed(other_children), strict=True)
            continue
        differences, pairs = compare(_comparable(node, other), _comparable(other, node))
        yield index, other_index, differences
        pending += [(children[ours], other_children[theirs]) for ours, theirs in reversed(pairs)]


def _comparable(node: Node, other: Node) -> Node:
    """`node` as a file would hold it, if it is resolved and `other` still holds names."""
    if node is LEAF or isinstance(node, WireNode):
        return node
    if not isinstance(other, WireNode) or not other.references:
        return node
    # Imported here, since the checker compares only unresolved specs and should start quickly.
    from treespec_core._wire.writing import encode_node

    options = Options(other.dialect, node.kind.namespace, none_is_leaf=False)
    for dialect in (other.dialect, "native"):
        try:
            name, stored = encode_node(node, dialect, options.namespace)
        except (TypeError, ValueError):
            continue
        return decode_node(name, stored, node.arity, options._replace(dialect=dialect))
    return node


def _has_custom(spec: TreeSpec) -> bool:
    return any(node.kind.is_custom for node in nodes_of(spec))


def _option_changed(name: str, expected: object, actual: object) -> Difference:
    message = f"expected {name}={expected!r}, found {name}={actual!r}"
    return Difference((), "context-changed", message, repr(expected), repr(actual))
