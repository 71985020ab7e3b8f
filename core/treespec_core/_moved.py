"""Keeps the module paths of release 0.1.0 importable, since its pickles name them.

Its `treespec snapshot` also reads `_registry._by_name` in whichever release the user has installed.
"""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType

# For each old module: the private names that pickles use, and the module that has them now.
# A public name needs no entry, since the package itself has it.
_PRIVATE_NAMES = {
    "_batches": ("_flatten _unflatten", "_registering.batches"),
    "_codec.graph": ("_InnerKey _flatten _unflatten", "_registering.object_graph"),
    "_containers": ("NamedTupleKind", "_model.containers"),
    "_custom": ("_registered_kind", "_registering.custom"),
    "_keys": ("field_key", "_model.keys"),
    "_nodes": ("LEAF _find_singleton _new_kind _unpickle_node", "_model.nodes"),
    "_ravel": ("_unravel", "_ops.ravel"),
    "_registry": ("_by_name", "_model.registry"),
    "_wire.records": ("Reference _unpickle", "_stored.records"),
    "_wire.tagged": ("CompoundKey KeyItself", "_stored.tagged"),
    "_wire.unresolved": (
        "EnumName ImportName NamedKeysKind UnresolvedGraph UnresolvedKind UnresolvedMapping "
        "UnresolvedRecord UnresolvedTuple",
        "_stored.unresolved",
    ),
}
_WITH_PUBLIC_NAMES_ONLY = (
    "_broadcast _codec.decoding _codec.encoding _constructors _dataclasses _diff _difference "
    "_flatten _leaf_meta _map _namedtuples _paths _queries _reductions _reexport _registration "
    "_transpose _wire.dumping _wire.loading"
)


def install_old_modules() -> None:
    """Put an empty module at each old path. It imports the new one when a name is asked of it."""
    for old in (*_PRIVATE_NAMES, *_WITH_PUBLIC_NAMES_ONLY.split()):
        module = sys.modules[f"treespec_core.{old}"] = ModuleType(f"treespec_core.{old}")
        vars(module)["__getattr__"] = partial(_find, old)


def _find(old: str, name: str) -> object:
    package = sys.modules["treespec_core"]
    names, new = _PRIVATE_NAMES.get(old, ("", ""))
    if name == "_find_singleton":  # It is asked for the kinds of torch too, which this defines.
        import_module("treespec_core._stored.unresolved")
    if name in names.split():
        return getattr(import_module(f"treespec_core.{new}"), name)
    if name in package.__all__:
        return getattr(package, name)
    raise AttributeError(f"module 'treespec_core.{old}' has no attribute {name!r}")
