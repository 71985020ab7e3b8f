"""The one handle for a node: what it is, its neighbours, its label and its place in the file."""

from collections.abc import Iterator

from treespec_core._internal import LEAF, Node, children_key
from treespec_lsp.contract.labels import label, last_step
from treespec_lsp.contract.leaves import Leaf
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.spec import Spec
from treespec_lsp.text.json_reader import Value
from treespec_lsp.text.lines import Span


class NodeRef:
    """The node of `spec` at a preorder `index`, by default the root. The spec has to have a tree.

    Finding a node's JSON walks down from the root, but a `child` starts from its parent's.
    """

    __slots__ = ("_json", "index", "spec")

    def __init__(self, spec: Spec, index: int = 0, json: Value | None = None) -> None:
        self.spec, self.index, self._json = spec, index, json

    @property
    def node(self) -> Node:
        return self.spec.nodes[self.index]

    @property
    def is_leaf(self) -> bool:
        return self.node is LEAF

    @property
    def parent(self) -> "NodeRef | None":
        return NodeRef(self.spec, self.spec.extents.parents[self.index]) if self.index else None

    @property
    def position(self) -> int:
        """Its place among its parent's children."""
        return self.spec.extents.positions[self.index]

    def child(self, position: int) -> "NodeRef":
        index = self.spec.contract.child_index(self.index, position)
        array = None if self._json is None else self._child_array
        return NodeRef(self.spec, index, array.items[position] if array else None)

    def children(self, start: int = 0) -> Iterator["NodeRef"]:
        return map(self.child, range(start, self.node.arity))

    @property
    def end(self) -> int:
        """The index just after its last descendant."""
        return self.spec.extents.ends[self.index]

    @property
    def leaf_numbers(self) -> range:
        """The flat indices of the leaves at or below it."""
        return self.spec.extents.leaf_range(self.index)

    @property
    def leaf(self) -> Leaf | None:
        """What the file states about it; `None` for a container."""
        return self.spec.leaf(self.leaf_numbers.start) if self.is_leaf else None

    @property
    def label(self) -> str:
        return label(self.spec.contract, self.index)

    @property
    def last_step(self) -> str:
        """What a node below the root adds to its parent's label, or the name that replaces that."""
        return last_step(self.spec.contract, self.index)

    @property
    def key_path(self) -> str:
        return self.spec.contract.key_path(self.index)

    @property
    def span(self) -> Span:
        """All its text in the file. A spec that has no text is at the file's start."""
        if not isinstance(self.spec, LocatedSpec):
            return Span(0, 0)
        if self._json is None:
            self._json = self.spec.node_value(self.index)
        return self.spec.embedding.to_file(self._json.span)

    @property
    def children_span(self) -> Span | None:
        """The JSON array of its children, if there is one."""
        if not (isinstance(self.spec, LocatedSpec) and self.node.arity):
            return None
        if self._json is None:
            self._json = self.spec.node_value(self.index)
        array = self._child_array
        return self.spec.embedding.to_file(array.span) if array else None

    @property
    def _child_array(self) -> Value | None:
        assert self._json is not None
        return self._json.get(children_key(self._json.data) or "")
