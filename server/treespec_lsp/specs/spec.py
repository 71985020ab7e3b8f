"""One spec of a document: its contract, and the program that it belongs to.

Nodes go by their preorder index.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from treespec_core import TreeSpec
from treespec_core._internal import Dialect, Extents, Node, Steps, WireNode, extents_of, nodes_of
from treespec_lsp.contract.leaves import UNKNOWN, Leaf
from treespec_lsp.contract.model import Contract, Role
from treespec_lsp.formats.common.records import Document, FoundProgram, SpecFacts
from treespec_lsp.text.lines import Span


class Site(NamedTuple):
    """A place in a spec, named without its position.

    Attributes:
        node: The node that `steps` start from; `None` for the top of the spec's JSON.
        steps: JSON keys and indices. They go on inside a string that holds JSON.
        part: The value reached, its key, or the point just after its last item.
        inside: A range within the string reached.
    """

    node: int | None
    steps: Steps = ()
    part: Literal["value", "key", "tail"] = "value"
    inside: Span | None = None


class Spec:
    """What every spec has. A `LocatedSpec` has a JSON text too, and a `BuiltSpec` has none.

    Attributes:
        has_tree: False if not even a root node could be found. There is no `contract` then.
        has_valid_shape: Whether the nodes are surely the ones meant, whatever their contexts say.
        notation: The dialect of its text, or else the kind of its file, such as `jax-export`.
    """

    document: Document
    program: FoundProgram
    name: str | None
    role: Role | None
    has_tree: bool
    has_valid_shape: bool
    notation: str
    facts = SpecFacts()
    dialect: Dialect = "native"
    namespace = ""
    is_known_version = True

    @property
    def contract(self) -> Contract:
        """What the spec says, without its text."""
        raise NotImplementedError

    @property
    def tree(self) -> TreeSpec:
        """The unresolved spec."""
        raise NotImplementedError

    def span(self, site: Site) -> Span:
        """What to mark in the file for `site`."""
        raise NotImplementedError

    def _distinct_nodes(self) -> Sequence[WireNode]:
        raise NotImplementedError

    @property
    def nodes(self) -> tuple[Node, ...]:
        return nodes_of(self.tree) if self.has_tree else ()

    @property
    def extents(self) -> Extents:
        return extents_of(self.tree)

    @property
    def is_valid(self) -> bool:
        """Whether `tree` means all that the file means."""
        return self.has_valid_shape and not any(node.problems for node in self.notable_nodes)

    @property
    def is_loaded(self) -> bool:
        """A stored signature only describes a model, so nothing ever loads its specs."""
        return self.program.facts.origin != "stored-signature"

    @property
    def names_a_type(self) -> bool:
        """Whether a loader has to look up a name for this spec."""
        return any(node.references or self.lacks_built_in(node) for node in self.notable_nodes)

    @cached_property
    def notable_nodes(self) -> list[WireNode]:
        """Each distinct node that has a problem or names something: all that rules look at."""
        return [
            node
            for node in self._distinct_nodes()
            if node.problems or node.references or self.lacks_built_in(node)
        ]

    @cached_property
    def normal_contract(self) -> Contract:
        """The contract with the sizes named as the signature names them."""
        from treespec_lsp.contract.signature.normal_form import normalise

        return normalise(self.contract)

    def leaf(self, number: int) -> Leaf:
        """What the file states about a leaf, in normal form."""
        return self.normal_contract.leaf(number) if self.contract.leaves else UNKNOWN

    def lacks_built_in(self, node: WireNode) -> bool:
        """LitData, which stores the specs of samples, does not have torch's `torch.Size`."""
        return self.role == "sample" and node.name == "torch.Size"

    def indices(self, node: Node) -> list[int]:
        """Every index at which one of the `notable_nodes` stands."""
        return self._indices.get(id(node), [])

    def sites(self, node: Node, at: Steps | None) -> Iterator[Site]:
        """The place that a problem's or a reference's `at` means, wherever `node` stands."""
        steps = ("type",) if at is None else ("context", *at)
        return (Site(index, steps) for index in self.indices(node))

    @cached_property
    def _indices(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {id(node): [] for node in self.notable_nodes}
        for index, key in enumerate(map(id, self.nodes)):
            if key in found:
                found[key].append(index)
        return found


class BuiltSpec(Spec):
    """A tree that was never JSON, so its reader built the contract. It is at the file's start."""

    has_tree = has_valid_shape = True

    def __init__(self, document: Document, program: FoundProgram, contract: Contract) -> None:
        self.document, self.program, self._contract = document, program, contract
        self.name, self.role = contract.name, contract.role
        self.notation = program.facts.origin

    @property
    def contract(self) -> Contract:
        return self._contract

    @property
    def tree(self) -> TreeSpec:
        return self._contract.tree

    def span(self, site: Site) -> Span:
        return Span(0, 0)

    def _distinct_nodes(self) -> Sequence[WireNode]:
        return list({id(node): node for node in self.nodes if isinstance(node, WireNode)}.values())
