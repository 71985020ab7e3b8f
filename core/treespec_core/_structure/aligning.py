"""Pairs the children of two nodes, or says why they do not fit."""

from collections.abc import Sequence
from typing import Any

from treespec_core._base.deep import show
from treespec_core._model.containers import DEQUE, MappingKind
from treespec_core._model.nodes import Node
from treespec_core._model.registry import find_kind, kind_table
from treespec_core._structure.compare import compare, compare_names, describe, mismatch
from treespec_core._structure.compare_contexts import shorten
from treespec_core._structure.difference import Difference


def describe_mismatch(node: Node, value: Any, none_is_leaf: bool, namespace: str) -> Difference:
    is_same_type = type(value) is node.kind.type
    kinds = kind_table(namespace, none_is_leaf)
    kind = node.kind if is_same_type else find_kind(kinds, type(value))
    if kind is None:
        found = "None" if value is None else f"a leaf of type {type(value).__name__}"
        return mismatch("leaf-vs-subtree", describe(node), found)
    aligned = align(node, kind.open(value)[0])
    if isinstance(aligned, Difference):
        return aligned
    return mismatch("type-changed", node.kind.label, f"a {kind.label} that flattens differently")


def align(node: Node, other: Node) -> Sequence[int] | Difference:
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
