"""A pytree engine: `import treespec_core as pytree`.

The names in `__all__` are the public surface. The modules beside this one are private, and are
imported when one of their names is first used, so the checker pays only for the part it needs.
"""

import typing as _typing
from importlib import import_module as _import_module
from types import FunctionType as _FunctionType

from treespec_core._moved import install_old_modules as _install_old_modules

if _typing.TYPE_CHECKING:
    from treespec_core._base.dialects import SERIALIZATION_PROTOCOL
    from treespec_core._codec.functions import (
        context_problems,
        flatten_to_context,
        unflatten_from_context,
    )
    from treespec_core._codec.problem import ContextProblem
    from treespec_core._interop.adopting import register_from
    from treespec_core._interop.specs import treespec_from, treespec_pprint
    from treespec_core._model.keys import (
        GetAttrKey,
        KeyPath,
        MappingKey,
        PyTreeAccessor,
        SequenceKey,
        key_get,
        keystr,
    )
    from treespec_core._model.namedtuples import (
        is_namedtuple,
        is_namedtuple_class,
        is_namedtuple_instance,
        is_structseq,
        is_structseq_class,
        is_structseq_instance,
        namedtuple_fields,
        structseq_fields,
    )
    from treespec_core._model.registry import NodeRegistryEntry, dict_insertion_ordered
    from treespec_core._ops.broadcast import (
        broadcast_common,
        broadcast_prefix,
        tree_broadcast_common,
        tree_broadcast_prefix,
    )
    from treespec_core._ops.diff import treespec_diff
    from treespec_core._ops.flatten import (
        all_leaves,
        tree_flatten,
        tree_is_leaf,
        tree_iter,
        tree_leaves,
        tree_structure,
        tree_unflatten,
    )
    from treespec_core._ops.leaf_meta import (
        register_leaf_meta,
        tree_flatten_with_meta,
        unregister_leaf_meta,
    )
    from treespec_core._ops.map import (
        tree_map,
        tree_map_,
        tree_map_only,
        tree_map_only_,
        tree_map_with_path,
        tree_map_with_path_,
        tree_partition,
        tree_replace_nones,
    )
    from treespec_core._ops.paths import (
        tree_accessors,
        tree_flatten_with_accessor,
        tree_flatten_with_path,
        tree_leaves_with_path,
        tree_paths,
    )
    from treespec_core._ops.ravel import tree_ravel
    from treespec_core._ops.reductions import (
        tree_all,
        tree_all_only,
        tree_any,
        tree_any_only,
        tree_max,
        tree_min,
        tree_reduce,
        tree_sum,
    )
    from treespec_core._ops.transpose import tree_transpose, tree_transpose_map
    from treespec_core._registering.batches import (
        ensure_hf_batch_containers,
        register_hf_batch_containers,
    )
    from treespec_core._registering.dataclasses import (
        dataclass,
        field,
        make_dataclass,
        register_dataclass,
        register_generic,
        register_node,
    )
    from treespec_core._registering.reexport import reexport
    from treespec_core._registering.registration import (
        is_registered,
        register_namedtuple,
        register_object_graph,
        register_pytree_node,
        register_pytree_node_class,
        unregister_pytree_node,
    )
    from treespec_core._structure.constructors import (
        LeafSpec,
        treespec_defaultdict,
        treespec_deque,
        treespec_dict,
        treespec_from_collection,
        treespec_leaf,
        treespec_list,
        treespec_namedtuple,
        treespec_none,
        treespec_ordereddict,
        treespec_tuple,
    )
    from treespec_core._structure.difference import Difference, StructureError
    from treespec_core._structure.queries import (
        TreeSpecSubspecs,
        entry_to_slice,
        path_to_slice,
        treespec_accessors,
        treespec_custom_types,
        treespec_empty_template,
        treespec_keypaths,
        treespec_path_map,
        treespec_slices,
        treespec_subspecs,
        treespec_widest,
    )
    from treespec_core._structure.spec import TreeSpec
    from treespec_core._wire.dumps import treespec_dumps, treespec_loads

__all__ = [
    "SERIALIZATION_PROTOCOL",
    "ContextProblem",
    "Difference",
    "GetAttrKey",
    "KeyPath",
    "LeafSpec",
    "MappingKey",
    "NodeRegistryEntry",
    "PyTreeAccessor",
    "SequenceKey",
    "StructureError",
    "TreeSpec",
    "TreeSpecSubspecs",
    "all_leaves",
    "broadcast_common",
    "broadcast_prefix",
    "context_problems",
    "dataclass",
    "dict_insertion_ordered",
    "ensure_hf_batch_containers",
    "entry_to_slice",
    "field",
    "flatten_to_context",
    "is_namedtuple",
    "is_namedtuple_class",
    "is_namedtuple_instance",
    "is_registered",
    "is_structseq",
    "is_structseq_class",
    "is_structseq_instance",
    "key_get",
    "keystr",
    "make_dataclass",
    "namedtuple_fields",
    "path_to_slice",
    "reexport",
    "register_dataclass",
    "register_from",
    "register_generic",
    "register_hf_batch_containers",
    "register_leaf_meta",
    "register_namedtuple",
    "register_node",
    "register_object_graph",
    "register_pytree_node",
    "register_pytree_node_class",
    "structseq_fields",
    "tree_accessors",
    "tree_all",
    "tree_all_only",
    "tree_any",
    "tree_any_only",
    "tree_broadcast_common",
    "tree_broadcast_prefix",
    "tree_flatten",
    "tree_flatten_with_accessor",
    "tree_flatten_with_meta",
    "tree_flatten_with_path",
    "tree_is_leaf",
    "tree_iter",
    "tree_leaves",
    "tree_leaves_with_path",
    "tree_map",
    "tree_map_",
    "tree_map_only",
    "tree_map_only_",
    "tree_map_with_path",
    "tree_map_with_path_",
    "tree_max",
    "tree_min",
    "tree_partition",
    "tree_paths",
    "tree_ravel",
    "tree_reduce",
    "tree_replace_nones",
    "tree_structure",
    "tree_sum",
    "tree_transpose",
    "tree_transpose_map",
    "tree_unflatten",
    "treespec_accessors",
    "treespec_custom_types",
    "treespec_defaultdict",
    "treespec_deque",
    "treespec_dict",
    "treespec_diff",
    "treespec_dumps",
    "treespec_empty_template",
    "treespec_from",
    "treespec_from_collection",
    "treespec_keypaths",
    "treespec_leaf",
    "treespec_list",
    "treespec_loads",
    "treespec_namedtuple",
    "treespec_none",
    "treespec_ordereddict",
    "treespec_path_map",
    "treespec_pprint",
    "treespec_slices",
    "treespec_subspecs",
    "treespec_tuple",
    "treespec_widest",
    "unflatten_from_context",
    "unregister_leaf_meta",
    "unregister_pytree_node",
]

_NAMES_BY_MODULE = {
    "_base.dialects": "SERIALIZATION_PROTOCOL",
    "_codec.functions": "context_problems flatten_to_context unflatten_from_context",
    "_codec.problem": "ContextProblem",
    "_interop.adopting": "register_from",
    "_interop.specs": "treespec_from treespec_pprint",
    "_model.keys": "GetAttrKey KeyPath MappingKey PyTreeAccessor SequenceKey key_get keystr",
    "_model.namedtuples": (
        "is_namedtuple is_namedtuple_class is_namedtuple_instance is_structseq is_structseq_class "
        "is_structseq_instance namedtuple_fields structseq_fields"
    ),
    "_model.registry": "NodeRegistryEntry dict_insertion_ordered",
    "_ops.broadcast": (
        "broadcast_common broadcast_prefix tree_broadcast_common tree_broadcast_prefix"
    ),
    "_ops.diff": "treespec_diff",
    "_ops.flatten": (
        "all_leaves tree_flatten tree_is_leaf tree_iter tree_leaves tree_structure tree_unflatten"
    ),
    "_ops.leaf_meta": "register_leaf_meta tree_flatten_with_meta unregister_leaf_meta",
    "_ops.map": (
        "tree_map tree_map_ tree_map_only tree_map_only_ tree_map_with_path tree_map_with_path_ "
        "tree_partition tree_replace_nones"
    ),
    "_ops.paths": (
        "tree_accessors tree_flatten_with_accessor tree_flatten_with_path tree_leaves_with_path "
        "tree_paths"
    ),
    "_ops.ravel": "tree_ravel",
    "_ops.reductions": (
        "tree_all tree_all_only tree_any tree_any_only tree_max tree_min tree_reduce tree_sum"
    ),
    "_ops.transpose": "tree_transpose tree_transpose_map",
    "_registering.batches": "ensure_hf_batch_containers register_hf_batch_containers",
    "_registering.dataclasses": (
        "dataclass field make_dataclass register_dataclass register_generic register_node"
    ),
    "_registering.reexport": "reexport",
    "_registering.registration": (
        "is_registered register_namedtuple register_object_graph register_pytree_node "
        "register_pytree_node_class unregister_pytree_node"
    ),
    "_structure.constructors": (
        "LeafSpec treespec_defaultdict treespec_deque treespec_dict treespec_from_collection "
        "treespec_leaf treespec_list treespec_namedtuple treespec_none treespec_ordereddict "
        "treespec_tuple"
    ),
    "_structure.difference": "Difference StructureError",
    "_structure.queries": (
        "TreeSpecSubspecs entry_to_slice path_to_slice treespec_accessors treespec_custom_types "
        "treespec_empty_template treespec_keypaths treespec_path_map treespec_slices "
        "treespec_subspecs treespec_widest"
    ),
    "_structure.spec": "TreeSpec",
    "_wire.dumps": "treespec_dumps treespec_loads",
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

_install_old_modules()

if not _typing.TYPE_CHECKING:  # Hidden, so that type checkers still report a misspelt name.

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        member = getattr(_import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
        if isinstance(member, _FunctionType):
            # So that it pickles under its public path. Classes set this in their own bodies.
            member.__module__ = __name__
        return globals().setdefault(name, member)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
