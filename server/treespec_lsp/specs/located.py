"""A spec that is JSON, tied to its text. Positions are worked out only when one is asked for."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from treespec_core import TreeSpec
from treespec_core._internal import (
    Envelope,
    Reading,
    WireNode,
    children_key,
    read_envelope,
    read_nodes,
)
from treespec_lsp.contract.model import Contract
from treespec_lsp.formats.common.records import Document, FoundProgram, SpecText
from treespec_lsp.specs.spec import Site, Spec
from treespec_lsp.text.embedding import Embedding
from treespec_lsp.text.json_reader import Value, read_json, unquoted
from treespec_lsp.text.lines import Span

_WIDEST_RANGE = 200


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


class LocatedSpec(Spec):
    """A serialized spec, as the engine reads it.

    Args:
        inputs: For outputs, the inputs of the same program.
    """

    def __init__(
        self, document: Document, program: FoundProgram, text: SpecText, inputs: Spec | None
    ) -> None:
        self.document, self.program, self._inputs = document, program, inputs
        self.name, self.role, self.facts = text.name, text.role, text.facts
        self.embedding, self.is_cut = text.embedding, text.is_cut
        self.json = text.json or read_json(text.embedding.text)
        top = self.json.root
        self.envelope: Envelope = read_envelope(top and top.data)
        options = self.envelope.options
        self.notation = self.dialect = options.dialect
        self.namespace = options.namespace
        self.is_known_version = self.envelope.is_known_version
        self.reading: Reading | None = None
        if top and self.envelope.root_at:
            if listed := text.facts.namedtuple_fields:
                fields = {name: each.names for name, each in listed.items()}
                options = options._replace(namedtuple_fields=fields)
            self.reading = read_nodes(top.data[self.envelope.root_at[0]], options)
        self.has_tree = self.reading is not None
        self.has_valid_shape = not (
            self.reading is None
            or self.json.damage
            or self.is_cut
            or not self.is_known_version
            or self.reading.malformed
            or self.reading.too_deep
        )
        self._entered: dict[int, Cursor | None] = {}

    @property
    def tree(self) -> TreeSpec:
        assert self.reading is not None
        return self.reading.spec

    @cached_property
    def contract(self) -> Contract:
        facts, inputs = self.facts, self._inputs
        return Contract(
            self.tree,
            self.name,
            self.role,
            facts.listed.for_each_of(self.tree.num_leaves) if facts.listed else (),
            facts.constraints,
            facts.arg_names and facts.arg_names.names,
            facts.kwarg_names is not None,
            inputs=inputs.contract if inputs and inputs.has_tree else None,
        )

    def _distinct_nodes(self) -> Sequence[WireNode]:
        return self.reading.distinct if self.reading else []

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
        inner, value = self.embedding.from_file(offset), self._root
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
        cursor, steps = Cursor(self.embedding, value), site.steps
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


def with_text(specs: Iterable[Spec]) -> list[LocatedSpec]:
    """Those of `specs` that are JSON."""
    return [spec for spec in specs if isinstance(spec, LocatedSpec)]
