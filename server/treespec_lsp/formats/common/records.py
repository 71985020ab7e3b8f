"""What a reader yields: texts, the programs in them, and what the file says of those."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from treespec_lsp.contract.leaves import NO_TENSOR, Leaf
from treespec_lsp.contract.model import Constraints, Contract, Role
from treespec_lsp.contract.program import Origin, ProgramFacts, spec_name
from treespec_lsp.formats.common.archives import Archive, PickledName, RuntimeParts, UnpackFault
from treespec_lsp.formats.common.columns import RootColumn
from treespec_lsp.formats.common.operators import operators_in
from treespec_lsp.text.embedding import Embedding
from treespec_lsp.text.json_reader import JsonText, Value
from treespec_lsp.text.json_tokens import JsonError
from treespec_lsp.text.lines import LineIndex, Span

MAX_TEXT_BYTES = 256 * 1024 * 1024
RE_EXPORT_HINT = "export or download it again"

ListKind = Literal[
    "graph",
    "submodule",
    "compiled-model",
    "function",
    "data-format",
    "output-signature",
    "method",
    "signature",
]


class LeafList(NamedTuple):
    """A list in the file that has an item for each leaf, and what that list is part of.

    Attributes:
        positions: If the list skips some leaves, the flat index of each item.
        item_spans: Where each item stands, if the file is meant to be read by people.
    """

    kind: ListKind
    leaves: Sequence[Leaf]
    span: Span
    positions: Sequence[int] = ()
    item_spans: Sequence[Span] = ()

    def for_each_of(self, count: int) -> Sequence[Leaf]:
        """An item for each of `count` leaves, or none if the list does not fit them."""
        if len(self.leaves) == count:
            return self.leaves
        if len(self.positions) != len(self.leaves) or max(self.positions, default=count) >= count:
            return ()
        placed = dict(zip(self.positions, self.leaves, strict=True))
        return [placed.get(position, NO_TENSOR) for position in range(count)]


class Names(NamedTuple):
    """Names that the file lists, and where."""

    names: Sequence[str]
    span: Span


class SpecFacts(NamedTuple):
    """What the file around a spec states about it.

    Attributes:
        is_call: Whether the spec has to be a tuple of the positional and the keyword arguments.
        arg_names: One name for each positional argument, then the keyword arguments.
        kwarg_names: The keyword arguments alone, in any order.
    """

    listed: LeafList | None = None
    constraints: Constraints = Constraints()
    is_call: bool = False
    arg_names: Names | None = None
    kwarg_names: Names | None = None
    namedtuple_fields: Mapping[str, Names] = {}


class SpecText(NamedTuple):
    """One serialized spec.

    Attributes:
        name: Unique in its file, such as `in_spec`; `None` for a file that is just one spec.
        json: The text as read, if the reader had to read it already.
        is_cut: Whether the literal that holds it is itself broken, which is reported there.
    """

    name: str | None
    embedding: Embedding
    role: Role | None = None
    facts: SpecFacts = SpecFacts()
    json: JsonText | None = None
    is_cut: bool = False


class FoundProgram(NamedTuple):
    """A program as its reader finds it. Where no spec is serialized, the reader makes a contract.

    Attributes:
        name: Empty for the only or the main one.
        inputs: Also a tree that is no call, such as a sample or a lone spec.
        graph: The whole JSON of a `torch.export` program, unless that is damaged.
        pickled_names: What its sample inputs name.
        described_file: The model beside this file, whose main program has to equal this one.
        worker_config: The object that has to be the same in other workers' files beside this one.
    """

    name: str
    inputs: SpecText | Contract | None
    outputs: SpecText | Contract | None = None
    facts: ProgramFacts = ProgramFacts()
    graph: Value | None = None
    pickled_names: Sequence[PickledName] = ()
    described_file: str | None = None
    worker_config: Value | None = None

    @property
    def specs(self) -> list[SpecText | Contract]:
        return [side for side in (self.inputs, self.outputs) if side is not None]

    def renamed(self, name: str) -> "FoundProgram":
        """The program under another name, which its serialized specs take too."""
        inputs, outputs = self.inputs, self.outputs
        if isinstance(inputs, SpecText):
            inputs = inputs._replace(name=spec_name(name, "input"))
        if isinstance(outputs, SpecText):
            outputs = outputs._replace(name=spec_name(name, "output"))
        return self._replace(name=name, inputs=inputs, outputs=outputs)


def lone_tree(tree: SpecText | Contract, origin: Origin = "lone-spec") -> FoundProgram:
    """The program of a tree that has no partner."""
    return FoundProgram("", tree, None, ProgramFacts(origin))


class Obstacle(NamedTuple):
    """Why a file, or a part of it, gave no spec."""

    kind: Literal["unreadable", "too-large", "no-spec", "invalid", "unknown-version"]
    message: str
    hint: str | None = None
    span: Span = Span(0, 0)


class Contents(NamedTuple):
    """What a reader finds in one text.

    Attributes:
        errors: Syntax errors of the JSON around the specs.
    """

    programs: Sequence[FoundProgram] = ()
    obstacles: Sequence[Obstacle] = ()
    errors: Sequence[JsonError] = ()

    @property
    def specs(self) -> list[SpecText | Contract]:
        return [spec for program in self.programs for spec in program.specs]


@dataclass
class Document:
    """A file's text, or that of one member of an archive. Offsets count in `text`.

    Attributes:
        archive: The facts of the model's archive that it is from, if all of its specs were read.
            The archive's last document has no member and no text, and stands for the whole.
        runtime_parts: What the ExecuTorch program that it is from needs.
    """

    path: str
    member: str | None = None
    text: str = ""
    contents: Contents = field(default_factory=Contents)
    encoding: str = "utf-8"
    archive: Archive | None = None
    runtime_parts: RuntimeParts | None = None

    @property
    def is_archive(self) -> bool:
        """Whether it stands for a model's whole archive."""
        return self.archive is not None and self.member is None

    @cached_property
    def graph(self) -> RootColumn:
        """The whole JSON, if the text is an exported program; otherwise no value."""
        roots = [each.graph.data for each in self.contents.programs if each.graph]
        return RootColumn(roots, self.text)

    @cached_property
    def operators(self) -> dict[str, Span]:
        """If the text is an exported graph, the operators outside torch's own that it calls."""
        return operators_in(self.text)

    @property
    def is_bare(self) -> bool:
        """Whether the file is one spec and nothing else."""
        return any(spec.name is None for spec in self.contents.specs)

    @property
    def is_fully_read(self) -> bool:
        """Whether nothing around the specs was damaged or out of reach."""
        return not (self.contents.obstacles or self.contents.errors)

    def encode(self, text: str) -> bytes:
        """`text` in this file's encoding."""
        # Half a surrogate pair can only stand in a JSON string, where this is its escape.
        return text.encode(self.encoding, "backslashreplace")

    @cached_property
    def lines(self) -> LineIndex:
        return LineIndex(self.text)


def without_text(path: str, programs: Sequence[FoundProgram]) -> Document:
    """The document of a file that holds trees, but no serialized spec."""
    return Document(path, contents=Contents(programs))


def blocked(path: str, member: str | None, obstacle: Obstacle) -> Document:
    return Document(path, member, contents=Contents(obstacles=[obstacle]))


def cannot_unpack(fault: UnpackFault) -> Obstacle:
    if fault == "encrypted":
        hint = "torch cannot load it either; pack it without a password"
        return Obstacle("unreadable", "the archive is encrypted", hint)
    if fault == "compression":
        message = "the member is compressed by a method that torch cannot read"
        return Obstacle("unreadable", message, "use deflate, or none")
    message = "the member is damaged: its contents do not match its stated size and checksum"
    return Obstacle("unreadable", message, RE_EXPORT_HINT)


def too_large(size: int) -> Obstacle:
    return Obstacle(
        "too-large", f"it holds {size:,} bytes of text; the limit is {MAX_TEXT_BYTES >> 20} MiB"
    )
