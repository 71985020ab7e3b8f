"""Walks a spec's nodes together with their JSON, for the features that cover many nodes."""

from typing import NamedTuple

from treespec_core._internal import children_key
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.text.json_reader import Value
from treespec_lsp.text.lines import Span


class Placed(NamedTuple):
    spec: LocatedSpec
    node: int
    value: Value

    @classmethod
    def root(cls, spec: LocatedSpec) -> "Placed":
        """The spec has to have nodes."""
        return cls(spec, 0, spec.node_value(0))

    @property
    def span(self) -> Span:
        """Where the node stands in the file."""
        return self.spec.source.embedding.to_file(self.value.span)

    @property
    def arity(self) -> int:
        return self.spec.nodes[self.node].arity

    @property
    def child_array(self) -> Value | None:
        """The JSON array of the children, if there are any."""
        return self.value.get(children_key(self.value.data) or "") if self.arity else None

    def child(self, position: int) -> "Placed":
        array = self.child_array
        assert array is not None
        return Placed(
            self.spec, self.spec.contract.child_index(self.node, position), array.items[position]
        )
