"""A spec, read by the engine, tied to its place in a file.

Nodes go by their preorder index. Positions are worked out only when something asks for one.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from treespec_core import TreeSpec
from treespec_core._internal import (
    Dialect,
    Envelope,
    Extents,
    Node,
    Options,
    Reading,
    Steps,
    WireNode,
    children_key,
    extents_of,
    nodes_of,
    read_envelope,
    read_nodes,
)
from treespec_lsp.contract.leaves import UNKNOWN, Leaf
from treespec_lsp.contract.model import SIGNATURE_KEYS, Contract
from treespec_lsp.formats.common.records import Document, SpecText, Textless
from treespec_lsp.text.embedding import Embedding
from treespec_lsp.text.json_reader import JsonText, Value, read_json, unquoted
from treespec_lsp.text.lines import Span

_WIDEST_RANGE = 200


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


class Cursor(NamedTuple):
    """A JSON value, and the text that its offsets count in."""

    embedding: Embedding
    value: Value

    def enter(self) -> "Cursor | None":
        """The JSON that this string holds, if it is a string and holds any."""
        if not isinstance(self.value.data, str):
            return None
        root = read_json(self.value.data).root
        return Cursor(self.value.literal(self.embedding), root) if root else None


class LocatedSpec:
    """One spec of a document. `reading` is `None` when not even a root node could be found.

    The `inputs` of an `out_spec` are the `in_spec` of the same program.
    """

    def __init__(self, document: Document, source: SpecText) -> None:
        self.document = document
        self.source = source
        self.name = source.name
        self.json = source.json or read_json(source.embedding.text)
        top = self.json.root
        self.envelope: Envelope = read_envelope(top and top.data)
        self.reading: Reading | None = None
        if top and self.envelope.root_at:
            options = self.envelope.options
            if listed := source.facts.namedtuple_fields:
                fields = {name: each.names for name, each in listed.items()}
                options = options._replace(namedtuple_fields=fields)
            self.reading = read_nodes(top.data[self.envelope.root_at[0]], options)
        self.inputs: LocatedSpec | None = None
        self._entered: dict[int, Cursor | None] = {}

    @property
    def dialect(self) -> Dialect:
        return self.envelope.options.dialect

    @property
    def notation(self) -> str:
        """The dialect, or for a spec that was never JSON whose file it is in, such as `jax`."""
        return self.source.textless.notation if self.source.textless else self.dialect

    @property
    def namespace(self) -> str:
        return self.envelope.options.namespace

    @property
    def tree(self) -> TreeSpec:
        """The unresolved spec. There has to be a `reading`."""
        assert self.reading is not None
        return self.reading.spec

    @property
    def nodes(self) -> tuple[Node, ...]:
        return nodes_of(self.reading.spec) if self.reading else ()

    @property
    def extents(self) -> Extents:
        return extents_of(self.tree)

    @cached_property
    def has_valid_shape(self) -> bool:
        """Whether the nodes are surely the ones meant, whatever their contexts say."""
        reading = self.reading
        return not (
            reading is None
            or self.json.damage
            or self.source.is_cut
            or not self.envelope.is_known_version
            or reading.malformed
            or reading.too_deep
        )

    @property
    def is_valid(self) -> bool:
        """Whether `tree` means all that the text means."""
        return self.has_valid_shape and not any(node.problems for node in self.notable_nodes)

    @cached_property
    def notable_nodes(self) -> list[WireNode]:
        """Each distinct node that has a problem or names something: all that rules look at."""
        distinct = self.reading.distinct if self.reading else []
        return [it for it in distinct if it.problems or it.references or self.lacks_built_in(it)]

    @cached_property
    def contract(self) -> Contract:
        """What the spec says, without its text. There has to be a `reading`."""
        facts = self.source.facts
        return Contract(
            self.tree,
            self.name,
            self.source.role,
            facts.listed.for_each_of(self.tree.num_leaves) if facts.listed else (),
            facts.constraints,
            facts.arg_names and facts.arg_names.names,
            facts.kwarg_names is not None,
            facts.takes_flat_list,
            facts.not_recorded,
            inputs=self.inputs.contract if self.inputs and self.inputs.reading else None,
            is_submodule=facts.is_submodule,
        )

    def leaf(self, number: int) -> Leaf:
        """What the file states about a leaf, with the sizes named as the signature names them."""
        if not self.contract.leaves:
            return UNKNOWN
        from treespec_lsp.contract.signature.normal_form import normalise

        return normalise(self.contract).leaf(number)

    def lacks_built_in(self, node: WireNode) -> bool:
        """LitData, which stores the specs of samples, does not have torch's `torch.Size`."""
        return self.source.role == "sample" and node.name == "torch.Size"

    def indices(self, node: Node) -> list[int]:
        """Every index at which one of the `notable_nodes` stands."""
        return self._indices.get(id(node), [])

    def sites(self, node: Node, at: Steps | None) -> Iterator[Site]:
        """The place that a problem's or a reference's `at` means, wherever `node` stands."""
        steps = ("type",) if at is None else ("context", *at)
        return (Site(index, steps) for index in self.indices(node))

    def node_value(self, index: int) -> Value:
        """The JSON of a node. Its offsets count in the spec's text."""
        value = self._root
        for each in self.extents.lineage(index):
            assert value is not None
            value = value.get(children_key(value.data) or "", self.extents.positions[each])
        assert value is not None
        return value

    def node_at(self, offset: int) -> int | None:
        """The innermost node whose text holds this offset of the file."""
        inner, value = self.source.embedding.from_file(offset), self._root
        if inner is None or value is None or not value.start <= inner < value.end:
            return None
        index = 0
        while self.nodes[index].arity:
            children = value.get(children_key(value.data) or "")
            child = children and children.item_at(inner)
            if child is None:
                break
            index, value = self.contract.child_index(index, int(child.key)), child
        return index

    def cursor(self, site: Site) -> Cursor:
        """The value at `site`, or the nearest one on the way to it."""
        value = self.json.root if site.node is None else self.node_value(site.node)
        assert value is not None
        cursor, steps = Cursor(self.source.embedding, value), site.steps
        while True:
            value, steps = cursor.value.nearest(steps)
            cursor = Cursor(cursor.embedding, value)
            if not steps or (entered := self.enter(cursor)) is None:
                return cursor
            cursor = entered

    def enter(self, cursor: Cursor) -> Cursor | None:
        """`cursor.enter()`, remembered."""
        if id(cursor.value) not in self._entered:
            self._entered[id(cursor.value)] = cursor.enter()
        return self._entered[id(cursor.value)]

    def extent(self, site: Site) -> tuple[Embedding, Span]:
        """All the text at `site`, quotes included: what a fix replaces."""
        embedding, value = self.cursor(site)
        if site.inside is not None:
            return value.literal(embedding), site.inside
        if site.part == "tail":
            end = value.items[-1].end if value.items else value.start + 1
            return embedding, Span(end, end)
        return embedding, (value.key_span if site.part == "key" else None) or value.span

    def span(self, site: Site) -> Span:
        """What to mark in the file for `site`: no quotes, and just the start of a big value."""
        embedding, span = self.extent(site)
        if site.inside is None:
            if span.end - span.start > _WIDEST_RANGE and embedding.text[span.start] in "[{":
                span = Span(span.start, span.start + 1)
            elif (bare := unquoted(embedding.text, span)).end > bare.start:
                span = bare
        return embedding.to_file(span)

    @cached_property
    def _root(self) -> Value | None:
        top, steps = self.json.root, self.envelope.root_at
        return top.get(*steps) if top and steps else None

    @cached_property
    def _indices(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {id(node): [] for node in self.notable_nodes}
        for index, key in enumerate(map(id, self.nodes)):
            if key in found:
                found[key].append(index)
        return found


class TextlessSpec(LocatedSpec):
    """A spec whose source gave the contract itself. All of it is at the start of its file."""

    def __init__(self, document: Document, source: SpecText, textless: Textless) -> None:
        super().__init__(document, source._replace(json=JsonText(None, [], [])))
        self.contract = textless.contract
        self.envelope = self.envelope._replace(options=Options("native"))
        distinct = {id(it): it for it in self.contract.nodes if isinstance(it, WireNode)}
        self.reading = Reading(self.contract.tree, list(distinct.values()), [], [])

    def span(self, site: Site) -> Span:
        return Span(0, 0)


def locate_specs(document: Document) -> list[LocatedSpec]:
    specs = [
        TextlessSpec(document, it, it.textless) if it.textless else LocatedSpec(document, it)
        for it in document.contents.specs
    ]
    inputs = {spec.name: spec for spec in specs if spec.source.role == "input"}
    for spec in specs:
        if spec.source.role == "output" and spec.name:
            program = spec.name.removesuffix(SIGNATURE_KEYS["output"])
            spec.inputs = inputs.get(program + SIGNATURE_KEYS["input"])
    return specs
