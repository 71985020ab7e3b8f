"""What the analysis in `treespec_lsp` uses beyond the public surface.

The two packages ship together, so these names carry no promise to anyone else.
"""

from treespec_core._diff import located_differences, paired_leaves
from treespec_core._keys import KeyEntry
from treespec_core._layout import lay_out
from treespec_core._nodes import LEAF, MAX_DEPTH, Extents, Kind, Node
from treespec_core._pprint import COLUMNS, draw, print_spec
from treespec_core._spec import extents_of, nodes_of, subspec
from treespec_core._wire.decoding import BUILT_IN_NAMES, NAMEDTUPLE
from treespec_core._wire.json_text import dump_json
from treespec_core._wire.reading import (
    ENVELOPE_KEYS,
    NODE_KEYS,
    Envelope,
    Reading,
    children_key,
    read_envelope,
    read_nodes,
)
from treespec_core._wire.records import (
    Dialect,
    Options,
    Problem,
    Reference,
    Steps,
    WireNode,
    count,
    describe_json,
    is_names,
    quote,
)
from treespec_core._wire.unresolved import (
    UnresolvedGraph,
    UnresolvedMapping,
    UnresolvedTuple,
)

__all__ = [
    "BUILT_IN_NAMES",
    "COLUMNS",
    "ENVELOPE_KEYS",
    "LEAF",
    "MAX_DEPTH",
    "NAMEDTUPLE",
    "NODE_KEYS",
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
    "subspec",
]
