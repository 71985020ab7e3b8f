"""Says where a node is as a person would: `batch.tokens`, `kwargs['mask']`, `cache.layers[0]`."""

from collections.abc import Iterator
from typing import NamedTuple

from treespec_core import KeyPath, keystr
from treespec_core._internal import LEAF, Node, UnresolvedGraph, UnresolvedMapping
from treespec_lsp.contract.model import Contract


class LeafRow(NamedTuple):
    node: int
    key_path: str
    label: str


def label(contract: Contract, index: int) -> str:
    """The label of one node. That of the root of a bare spec is empty."""
    text = ""
    for each in contract.extents.lineage(index):
        text = _extend(contract, text, each)
    return _finish(contract, text)


def last_step(contract: Contract, index: int) -> str:
    """What a node below the root adds to its parent's label, or the name that replaces that."""
    return _extend(contract, "", index)


def leaf_rows(contract: Contract) -> Iterator[LeafRow]:
    """Every leaf, in flat order."""
    extents = contract.extents
    ancestors = [LeafRow(0, "", "")]
    for index, node in enumerate(contract.nodes):
        if index:
            while ancestors[-1].node != extents.parents[index]:
                ancestors.pop()
            parent = ancestors[-1]
            key_path = parent.key_path + str(extents.key(index))
            ancestors.append(LeafRow(index, key_path, _extend(contract, parent.label, index)))
        if node is LEAF:
            yield LeafRow(index, ancestors[-1].key_path, _finish(contract, ancestors[-1].label))


def step(parent: Node, position: int) -> str:
    """The way from a node to a child. It says more than the key path where the file does."""
    if isinstance(parent.kind, UnresolvedGraph):
        path: KeyPath = parent.detail[position]
        return keystr(path)
    if isinstance(parent.kind, UnresolvedMapping) and parent.detail[position].isidentifier():
        return f".{parent.detail[position]}"
    return str(parent.kind.key(parent, position))


def _extend(contract: Contract, parent_label: str, index: int) -> str:
    parent, position = contract.extents.parents[index], contract.extents.positions[index]
    if (call := contract.call) is not None:
        if parent == 0:
            return "args" if index == call.args else "kwargs"
        if parent == call.args and call.positional_names:
            return call.positional_names[position]
        if parent == call.kwargs and call.has_named_kwargs:
            name: str = contract.nodes[parent].context[position]
            return name
    return parent_label + step(contract.nodes[parent], position)


def _finish(contract: Contract, text: str) -> str:
    if text.startswith("."):
        return text[1:]
    return (contract.role or "") + text if text[:1] in ("", "[") else text
