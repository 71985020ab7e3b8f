"""Reads `torch.utils._pytree`."""

from __future__ import annotations

from collections import OrderedDict, defaultdict, deque, namedtuple
from functools import partial
from importlib import import_module
from typing import Any

from treespec_core._interop.library import ForeignNode, Library
from treespec_core._model.keys import SequenceKey
from treespec_core._model.nodes import Kind
from treespec_core._model.registry import NodeRegistryEntry
from treespec_core._registering.registration import namedtuple_registration


class Torch(Library):
    name = "torch"

    def __init__(self) -> None:
        self.pytree = import_module("torch.utils._pytree")

    def classes(self, namespace: str) -> list[tuple[type, str]]:
        # The function `namedtuple` is a key too, for all namedtuples.
        return [(cls, namespace) for cls in [*self.pytree.SUPPORTED_NODES] if isinstance(cls, type)]

    def registration(self, cls: type, namespace: str) -> tuple[Kind, NodeRegistryEntry]:
        node = self.pytree.SUPPORTED_NODES[cls]
        stored = self.pytree.SUPPORTED_SERIALIZED_TYPES[cls]
        name = stored.serialized_type_name
        if name == self.pytree.NO_SERIALIZED_TYPE_NAME_FOUND:
            name = None
        if self.pytree.is_namedtuple_class(cls):  # torch ignores any functions given for one.
            return namedtuple_registration(cls, name, namespace)
        return self.custom(
            NodeRegistryEntry(
                cls,
                node.flatten_fn,
                lambda children, context: node.unflatten_fn(list(children), context),
                name,
                stored.to_dumpable_context,
                stored.from_dumpable_context,
                node.flatten_with_keys_fn and partial(_flatten_with_keys, node),
                namespace,
            )
        )

    def options(self, spec: Any, namespace: str) -> tuple[bool, str]:
        return True, namespace

    def root(self, spec: Any) -> ForeignNode | None:
        if spec.is_leaf():
            return None
        cls, children, context = spec.type, spec.children(), spec.context
        if cls is namedtuple:
            return ForeignNode(context, children)
        if cls is defaultdict:
            return ForeignNode(cls, children, (context[0], tuple(context[1])))
        if cls in (dict, OrderedDict):
            return ForeignNode(cls, children, tuple(context))
        return ForeignNode(cls, children, context, is_custom=cls not in (tuple, list, deque))


def _flatten_with_keys(node: Any, value: Any) -> Any:
    """The engine asks for keys at every flatten and torch only for paths, so some raise."""
    try:
        return node.flatten_with_keys_fn(value)
    except NotImplementedError:
        children, context = node.flatten_fn(value)
        return [(SequenceKey(position), child) for position, child in enumerate(children)], context
