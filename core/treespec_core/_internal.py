"""What the analysis in `treespec_lsp` uses beyond the public surface.

The two packages ship together, so these names carry no promise to anyone else.
"""

from treespec_core._base.dialects import Dialect
from treespec_core._base.json_text import dump_json, is_names
from treespec_core._base.layout import Doc, Group, lay_out
from treespec_core._base.wording import count, describe_json, quote
from treespec_core._kernel.active import KERNEL_NAME
from treespec_core._model.containers import (
    DEFAULT_DICT,
    DEQUE,
    DICT,
    LIST,
    NONE,
    ORDERED_DICT,
    TUPLE,
    draw_call,
)
from treespec_core._model.keys import KeyEntry
from treespec_core._model.nodes import LEAF, MAX_DEPTH, Extents, Kind, Node
from treespec_core._stored.decoding import BUILT_IN_NAMES, NAMEDTUPLE, decode_node
from treespec_core._stored.records import Options, Problem, Reference, Steps, WireNode
from treespec_core._stored.torch_fields import (
    NONE_AT,
    TORCH_FIELDS_FORM,
    WITH_CHILD_AT,
    TorchFields,
    read_torch_fields,
)
from treespec_core._stored.unresolved import (
    TORCH_SIZE,
    UnresolvedGraph,
    UnresolvedKind,
    UnresolvedMapping,
    UnresolvedRecord,
    UnresolvedTuple,
)
from treespec_core._structure.pprint import COLUMNS, draw, print_spec
from treespec_core._structure.spec import extents_of, nodes_of, subspec
from treespec_core._wire.pairing import located_differences, paired_leaves
from treespec_core._wire.reading import (
    ENVELOPE_KEYS,
    NODE_KEYS,
    Envelope,
    Reading,
    children_key,
    read_envelope,
    read_nodes,
)

__all__ = [
    "BUILT_IN_NAMES",
    "COLUMNS",
    "DEFAULT_DICT",
    "DEQUE",
    "DICT",
    "ENVELOPE_KEYS",
    "KERNEL_NAME",
    "LEAF",
    "LIST",
    "MAX_DEPTH",
    "NAMEDTUPLE",
    "NODE_KEYS",
    "NONE",
    "NONE_AT",
    "ORDERED_DICT",
    "TORCH_FIELDS_FORM",
    "TORCH_SIZE",
    "TUPLE",
    "WITH_CHILD_AT",
    "Dialect",
    "Doc",
    "Envelope",
    "Extents",
    "Group",
    "KeyEntry",
    "Kind",
    "Node",
    "Options",
    "Problem",
    "Reading",
    "Reference",
    "Steps",
    "TorchFields",
    "UnresolvedGraph",
    "UnresolvedKind",
    "UnresolvedMapping",
    "UnresolvedRecord",
    "UnresolvedTuple",
    "WireNode",
    "children_key",
    "count",
    "decode_node",
    "describe_json",
    "draw",
    "draw_call",
    "dump_json",
    "extents_of",
    "is_names",
    "lay_out",
    "located_differences",
    "nodes_of",
    "paired_leaves",
    "print_spec",
    "quote",
    "read_envelope",
    "read_nodes",
    "read_torch_fields",
    "subspec",
]
