"""What the analysis in `treespec_lsp` uses beyond the public surface.

The two packages ship together, so these names carry no promise to anyone else.
"""

from treespec_core._base.json_text import dump_json, is_names
from treespec_core._base.layout import lay_out
from treespec_core._base.wording import count, describe_json, quote
from treespec_core._model.keys import KeyEntry
from treespec_core._model.nodes import LEAF, MAX_DEPTH, Extents, Kind, Node
from treespec_core._ops.diff import located_differences, paired_leaves
from treespec_core._stored.decoding import BUILT_IN_NAMES, NAMEDTUPLE
from treespec_core._stored.records import Dialect, Options, Problem, Reference, Steps, WireNode
from treespec_core._stored.torch_fields import (
    NONE_AT,
    TORCH_FIELDS_FORM,
    WITH_CHILD_AT,
    TorchFields,
    read_torch_fields,
)
from treespec_core._stored.unresolved import UnresolvedGraph, UnresolvedMapping, UnresolvedTuple
from treespec_core._structure.pprint import COLUMNS, draw, print_spec
from treespec_core._structure.spec import extents_of, nodes_of, subspec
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
    "ENVELOPE_KEYS",
    "LEAF",
    "MAX_DEPTH",
    "NAMEDTUPLE",
    "NODE_KEYS",
    "NONE_AT",
    "TORCH_FIELDS_FORM",
    "WITH_CHILD_AT",
    "Dialect",
    "Envelope",
    "Extents",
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
    "UnresolvedMapping",
    "UnresolvedTuple",
    "WireNode",
    "children_key",
    "count",
    "describe_json",
    "draw",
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
