"""A pytree engine in pure Python: `import treespec_core as pytree`.

The names in `__all__` are the public surface. The modules beside this one are private, and are
imported when one of their names is first used, so the checker pays only for the part it needs.
"""

import typing as _typing
from importlib import import_module as _import_module

if _typing.TYPE_CHECKING:
    from treespec_core._batches import ensure_hf_batch_containers, register_hf_batch_containers
    from treespec_core._broadcast import (
        broadcast_common,
        broadcast_prefix,
        tree_broadcast_common,
        tree_broadcast_prefix,
    )
    from treespec_core._codec.decoding import unflatten_from_context
    from treespec_core._codec.encoding import ContextProblem, context_problems, flatten_to_context
    from treespec_core._codec.graph import register_object_graph
    from treespec_core._constructors import (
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
    from treespec_core._custom import NodeRegistryEntry
    from treespec_core._dataclasses import (
        dataclass,
        field,
        make_dataclass,
        register_dataclass,
        register_generic,
        register_node,
    )
    from treespec_core._diff import treespec_diff
    from treespec_core._difference import Difference, StructureError
    from treespec_core._flatten import (
        all_leaves,
        tree_flatten,
        tree_is_leaf,
        tree_iter,
        tree_leaves,
        tree_structure,
        tree_unflatten,
    )
    from treespec_core._keys import (
        GetAttrKey,
        KeyPath,
        MappingKey,
        PyTreeAccessor,
        SequenceKey,
        key_get,
        keystr,
    )
    from treespec_core._leaf_meta import (
        register_leaf_meta,
        tree_flatten_with_meta,
        unregister_leaf_meta,
    )
    from treespec_core._map import (
        tree_map,
        tree_map_,
        tree_map_only,
        tree_map_only_,
        tree_map_with_path,
        tree_map_with_path_,
        tree_partition,
        tree_replace_nones,
    )
    from treespec_core._namedtuples import (
        is_namedtuple,
        is_namedtuple_class,
        is_namedtuple_instance,
        is_structseq,
        is_structseq_class,
        is_structseq_instance,
        namedtuple_fields,
        structseq_fields,
    )
    from treespec_core._paths import (
        tree_accessors,
        tree_flatten_with_accessor,
        tree_flatten_with_path,
        tree_leaves_with_path,
        tree_paths,
    )
    from treespec_core._queries import (
        TreeSpecSubspecs,
        entry_to_slice,
        path_to_slice,
        treespec_accessors,
        treespec_custom_types,
        treespec_empty_template,
        treespec_keypaths,
        treespec_path_map,
        treespec_pprint,
        treespec_slices,
        treespec_subspecs,
        treespec_widest,
    )
    from treespec_core._ravel import tree_ravel
    from treespec_core._reductions import (
        tree_all,
        tree_all_only,
        tree_any,
        tree_any_only,
        tree_max,
        tree_min,
        tree_reduce,
        tree_sum,
    )
    from treespec_core._reexport import reexport
    from treespec_core._registration import (
        is_registered,
        register_namedtuple,
        register_pytree_node,
        register_pytree_node_class,
        unregister_pytree_node,
    )
    from treespec_core._registry import dict_insertion_ordered
    from treespec_core._spec import TreeSpec
    from treespec_core._transpose import tree_transpose, tree_transpose_map
    from treespec_core._wire.dumping import treespec_dumps
    from treespec_core._wire.loading import treespec_loads
    from treespec_core._wire.records import SERIALIZATION_PROTOCOL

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

# A name is looked for in this order, which puts what reading a file needs first.
_MODULES = (
    "_keys _spec _difference _wire.records _queries _flatten _map _wire.loading _wire.dumping "
    "_diff _paths _reductions _broadcast _transpose _constructors _namedtuples _registry "
    "_registration _leaf_meta _reexport _ravel _batches _codec.decoding _codec.encoding "
    "_codec.graph _dataclasses"
)

if not _typing.TYPE_CHECKING:  # Hidden, so that type checkers still report a misspelt name.

    def __getattr__(name: str) -> object:
        for module in _MODULES.split() if name in __all__ else ():
            members = vars(_import_module(f"{__name__}.{module}"))
            if name in members:
                return globals().setdefault(name, members[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
