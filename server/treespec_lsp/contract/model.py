"""The contract of one spec: a program's inputs, its outputs, or a data set's sample.

Nodes go by their index in preorder, and leaves by their flat index.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from treespec_core import TreeSpec, keystr
from treespec_core._internal import Extents, Node, extents_of, nodes_of
from treespec_lsp.contract.leaves import UNKNOWN, Leaf
from treespec_lsp.contract.sizes.conditions import Range
from treespec_lsp.contract.sizes.expressions import Expression

Role = Literal["input", "output", "sample"]


class Constraints(NamedTuple):
    """What the symbols of one program have to satisfy.

    Attributes:
        ranges: Of a symbol that has none here, the file records only that it is not fixed.
        guards: Conditions beyond the ranges; `None` if the file does not record them.
        has_ties: Whether sizes that have to be equal, or derive from one another, share a symbol.
        leaf_names: What the graph calls each input. These hold the keys of custom nodes, which the
            guards use and the tree does not store.
        is_normal: The contract is a stored signature's, and so in normal form. The work on guards
            has a limit, so doing it again could give other guards than the model's.
        exported_minimums: The minimum of each size as it was exported, also where the runtime does
            not check it. A normal form has none.
    """

    ranges: Mapping[Expression, Range] = {}
    guards: Sequence[Expression] | None = None
    has_ties: bool = True
    leaf_names: Sequence[str | None] = ()
    is_normal: bool = False
    exported_minimums: Mapping[Expression, int] = {}


class Call(NamedTuple):
    """The two children of a tree that describes a call, by node index, and the argument names."""

    args: int
    kwargs: int
    positional_names: Sequence[str] | None
    has_named_kwargs: bool


@dataclass(frozen=True, eq=False)
class Contract:
    """A tree, and what is known of its leaves.

    Attributes:
        name: Unique in its file, such as `in_spec`; `None` for a file that is just one spec.
        leaves: One for each leaf of the tree, or none at all.
        argument_names: Those of the positional arguments, then those of the keyword arguments.
        has_named_kwargs: Whether the file confirms that the tree's keywords are argument names.
        may_be_call: False if a tuple of a tuple and a dict is known to be no call.
        inputs: For outputs, the inputs of the same program, whose symbols their sizes use.
    """

    tree: TreeSpec
    name: str | None = None
    role: Role | None = None
    leaves: Sequence[Leaf] = ()
    constraints: Constraints = field(default_factory=Constraints)
    argument_names: Sequence[str] | None = None
    has_named_kwargs: bool = False
    may_be_call: bool = True
    inputs: "Contract | None" = None

    @property
    def nodes(self) -> tuple[Node, ...]:
        return nodes_of(self.tree)

    @property
    def extents(self) -> Extents:
        return extents_of(self.tree)

    def leaf(self, number: int) -> Leaf:
        return self.leaves[number] if self.leaves else UNKNOWN

    def leaf_at(self, index: int) -> Leaf:
        """What is known of the leaf that is the node `index`."""
        return self.leaf(self.extents.leaves_before[index])

    def leaf_index(self, number: int) -> int:
        """The node of the leaf with this flat index."""
        return bisect_left(self.extents.leaves_before, number + 1) - 1

    def key_path(self, index: int) -> str:
        return keystr(self.extents.path(index))

    def child_index(self, parent: int, position: int) -> int:
        if parent not in self._children:
            self._children[parent] = self.extents.children(parent)
        return self._children[parent][position]

    @cached_property
    def call(self) -> Call | None:
        """How the tree splits into positional and keyword arguments; `None` if it is no call."""
        nodes = self.nodes
        if not self.may_be_call or self.role not in (None, "input"):
            return None
        # iree-turbine keeps the positional arguments in a list.
        sequences = (tuple, list) if self.role else (tuple,)
        if (
            nodes[0].kind.type is not tuple
            or nodes[0].arity != 2
            or nodes[1].kind.type not in sequences
        ):
            return None
        kwargs = self.extents.ends[1]
        if nodes[kwargs].kind.type is not dict:
            return None
        if not all(isinstance(key, str) for key in nodes[kwargs].context):
            return None
        names = self.argument_names
        if names is not None and len(names) == nodes[1].arity + nodes[kwargs].arity:
            return Call(1, kwargs, names[: nodes[1].arity], True)
        return Call(1, kwargs, None, self.has_named_kwargs)

    @cached_property
    def _children(self) -> dict[int, list[int]]:
        return {}
