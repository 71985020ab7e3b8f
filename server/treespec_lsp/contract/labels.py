"""Says where a node is as a person would: `batch.tokens`, `kwargs['mask']`, `cache.layers[0]`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from treespec_core import KeyPath, keystr
from treespec_core._internal import LEAF, Node, UnresolvedGraph, UnresolvedMapping
from treespec_lsp.specs.located import LocatedSpec


class Call(NamedTuple):
    """The two children of a spec that describes a call, by node index, and the argument names."""

    args: int
    kwargs: int
    positional_names: Sequence[str] | None
    has_named_kwargs: bool


class LeafRow(NamedTuple):
    node: int
    key_path: str
    label: str


def call_of(spec: LocatedSpec) -> Call | None:
    """How `spec` splits into positional and keyword arguments; `None` if it is no call."""
    nodes, source = spec.nodes, spec.source
    if source.role not in (None, "input") or not nodes:
        return None
    if nodes[0].kind.type is not tuple or nodes[0].arity != 2:
        return None
    # iree-turbine keeps the positional arguments in a list.
    if nodes[1].kind.type not in (
        (tuple, list) if source.role and not source.is_call else (tuple,)
    ):
        return None
    kwargs = spec.extents.ends[1]
    if nodes[kwargs].kind.type is not dict:
        return None
    if not all(isinstance(key, str) for key in nodes[kwargs].context):
        return None
    names = source.arg_names and source.arg_names.names
    if names is not None and len(names) == nodes[1].arity + nodes[kwargs].arity:
        return Call(1, kwargs, names[: nodes[1].arity], True)
    return Call(1, kwargs, None, source.kwarg_names is not None)


def label(spec: LocatedSpec, index: int) -> str:
    """The label of one node. That of the root of a bare spec is empty."""
    call, text = call_of(spec), ""
    for each in spec.extents.lineage(index):
        text = _extend(spec, call, text, each)
    return _finish(spec, text)


def last_step(spec: LocatedSpec, call: Call | None, index: int) -> str:
    """What a node below the root adds to its parent's label, or the name that replaces that."""
    return _extend(spec, call, "", index)


def leaf_rows(spec: LocatedSpec) -> Iterator[LeafRow]:
    """Every leaf, in flat order."""
    call, extents = call_of(spec), spec.extents
    ancestors = [LeafRow(0, "", "")]
    for index, node in enumerate(spec.nodes):
        if index:
            while ancestors[-1].node != extents.parents[index]:
                ancestors.pop()
            parent = ancestors[-1]
            key_path = parent.key_path + str(extents.key(index))
            ancestors.append(LeafRow(index, key_path, _extend(spec, call, parent.label, index)))
        if node is LEAF:
            yield LeafRow(index, ancestors[-1].key_path, _finish(spec, ancestors[-1].label))


def step(parent: Node, position: int) -> str:
    """The way from a node to a child. It says more than the key path where the file does."""
    if isinstance(parent.kind, UnresolvedGraph):
        path: KeyPath = parent.detail[position]
        return keystr(path)
    if isinstance(parent.kind, UnresolvedMapping) and parent.detail[position].isidentifier():
        return f".{parent.detail[position]}"
    return str(parent.kind.key(parent, position))


def _extend(spec: LocatedSpec, call: Call | None, parent_label: str, index: int) -> str:
    parent, position = spec.extents.parents[index], spec.extents.positions[index]
    if call is not None:
        if parent == 0:
            return "args" if index == call.args else "kwargs"
        if parent == call.args and call.positional_names:
            return call.positional_names[position]
        if parent == call.kwargs and call.has_named_kwargs:
            name: str = spec.nodes[parent].context[position]
            return name
    return parent_label + step(spec.nodes[parent], position)


def _finish(spec: LocatedSpec, text: str) -> str:
    if text.startswith("."):
        return text[1:]
    return (spec.source.role or "") + text if text[:1] in ("", "[") else text
