"""Reads optree. It has no public way to list the registrations of all its namespaces."""

from __future__ import annotations

from collections import defaultdict
from importlib import import_module
from typing import Any

from treespec_core._interop.library import (
    ForeignNode,
    Library,
    context_first,
    dump_metadata,
    load_metadata,
)
from treespec_core._model.nodes import Kind
from treespec_core._model.registry import NodeRegistryEntry


class Optree(Library):
    name = "optree"

    def __init__(self) -> None:
        self.optree = import_module("optree")

    def classes(self, namespace: str) -> list[tuple[type, str]]:
        return [
            (node.type, node.namespace)
            for node in [*self.optree.registry._NODETYPE_REGISTRY.values()]
            if node.kind == self.optree.PyTreeKind.CUSTOM
            and (not namespace or node.namespace in ("", namespace))
        ]

    def registration(self, cls: type, namespace: str) -> tuple[Kind, NodeRegistryEntry]:
        node = self.optree.register_pytree_node.get(cls, namespace=namespace)
        entry = NodeRegistryEntry(
            cls,
            node.flatten_func,
            context_first(node.unflatten_func),
            to_dumpable_context=dump_metadata,
            from_dumpable_context=load_metadata,
            namespace=node.namespace,
        )
        return self.custom(entry)

    def options(self, spec: Any, namespace: str) -> tuple[bool, str]:
        return spec.none_is_leaf, spec.namespace or namespace

    def root(self, spec: Any) -> ForeignNode | None:
        if spec.is_leaf():
            return None
        cls, children, level = spec.type, spec.children(), spec.one_level()
        leaves = range(len(children))
        if spec.kind == self.optree.PyTreeKind.CUSTOM:
            context = level.walk(leaves, lambda _, metadata, __: metadata)
            return ForeignNode(cls, children, context, is_custom=True)
        value = level.unflatten(leaves)
        if not isinstance(value, dict):
            return ForeignNode(cls, children, getattr(value, "maxlen", None))
        keys, inserted = tuple(spec.entries()), tuple(value)
        context = (value.default_factory, keys) if isinstance(value, defaultdict) else keys
        return ForeignNode(cls, children, context, detail=None if keys == inserted else inserted)
