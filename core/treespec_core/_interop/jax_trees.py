"""Reads `jax.tree_util`. JAX has no public way to list its registrations."""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from importlib import import_module
from typing import Any

from treespec_core._interop.library import (
    ForeignNode,
    Library,
    context_first,
    dump_metadata,
    load_metadata,
)
from treespec_core._model.namedtuples import is_namedtuple_class
from treespec_core._model.nodes import Kind
from treespec_core._model.registry import ContextHook, NodeRegistryEntry
from treespec_core._registering.registration import namedtuple_registration


class Jax(Library):
    name = "jax"

    def __init__(self) -> None:
        self.tree_util = import_module("jax._src.tree_util")
        self.export = import_module("jax._src.export._export")

    def classes(self, namespace: str) -> list[tuple[type, str]]:
        # A namedtuple that was named for `jax.export` is in the second table only.
        with_names = [cls for cls in self.export.serialization_registry if is_namedtuple_class(cls)]
        return [(cls, namespace) for cls in dict.fromkeys([*self.tree_util._registry, *with_names])]

    def registration(self, cls: type, namespace: str) -> tuple[Kind, NodeRegistryEntry]:
        name, serialize = self.export.serialization_registry.get(cls, (None, None))
        if cls not in self.tree_util._registry:
            return namedtuple_registration(cls, name, namespace)
        hooks: tuple[ContextHook, ContextHook] = (dump_metadata, load_metadata)
        if name is not None:
            deserialize = self.export.deserialization_registry[name][1]
            hooks = (
                lambda aux: serialize(aux).hex(),
                lambda text: deserialize(bytes.fromhex(text)),
            )
        node = self.tree_util._registry[cls]
        with_keys = self.tree_util.default_registry.flatten_one_level_with_keys
        unflatten = context_first(node.from_iter)
        entry = NodeRegistryEntry(cls, node.to_iter, unflatten, name, *hooks, with_keys, namespace)
        return self.custom(entry)

    def options(self, spec: Any, namespace: str) -> tuple[bool, str]:
        return False, namespace

    def root(self, spec: Any) -> ForeignNode | None:
        if (data := spec.node_data()) is None:
            return None
        (cls, context), children = data, spec.children()
        if cls in (dict, OrderedDict):
            return ForeignNode(cls, children, tuple(context))
        if cls in (defaultdict, tuple, list, type(None)) or cls not in self.tree_util._registry:
            return ForeignNode(cls, children, context)
        return ForeignNode(cls, children, context, is_custom=True)
