"""A pytree engine in pure Python: `import treespec_core as pytree`.

The names in `__all__` are the public surface. The modules beside this one are private.
"""

from treespec_core._custom import NodeRegistryEntry
from treespec_core._diff import treespec_diff
from treespec_core._difference import Difference, StructureError
from treespec_core._flatten import tree_flatten, tree_structure, tree_unflatten
from treespec_core._keys import GetAttrKey, KeyPath, MappingKey, SequenceKey, key_get, keystr
from treespec_core._namedtuples import is_namedtuple_class, is_structseq_class
from treespec_core._registry import register_pytree_node, unregister_pytree_node
from treespec_core._spec import TreeSpec, treespec_custom_types, treespec_pprint
from treespec_core._wire.dumping import treespec_dumps
from treespec_core._wire.loading import treespec_loads
from treespec_core._wire.records import SERIALIZATION_PROTOCOL

__all__ = [
    "SERIALIZATION_PROTOCOL",
    "Difference",
    "GetAttrKey",
    "KeyPath",
    "MappingKey",
    "NodeRegistryEntry",
    "SequenceKey",
    "StructureError",
    "TreeSpec",
    "is_namedtuple_class",
    "is_structseq_class",
    "key_get",
    "keystr",
    "register_pytree_node",
    "tree_flatten",
    "tree_structure",
    "tree_unflatten",
    "treespec_custom_types",
    "treespec_diff",
    "treespec_dumps",
    "treespec_loads",
    "treespec_pprint",
    "unregister_pytree_node",
]
