"""What a source yields: texts, the specs in them, and what the file says of those specs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from treespec_lsp.text.embedding import Embedding
from treespec_lsp.text.json_reader import JsonText
from treespec_lsp.text.json_tokens import JsonError
from treespec_lsp.text.lines import LineIndex, Span

MAX_TEXT_BYTES = 256 * 1024 * 1024
AGAIN = "export or download it again"

Role = Literal["input", "output", "sample"]
SIGNATURE_KEYS: dict[Role, str] = {"input": "in_spec", "output": "out_spec"}


class Slot(NamedTuple):
    """What a file states about the value that one leaf stands for."""

    dtype: str | None = None
    shape: tuple[int | str, ...] | None = None
    encoding: str | None = None
    constant: str | None = None

    def __str__(self) -> str:
        shape = "" if self.shape is None else f"[{', '.join(map(str, self.shape))}]"
        constant = None if self.constant is None else f"= {self.constant}"
        return " ".join(filter(None, [(self.dtype or "") + shape, self.encoding, constant]))


class Slots(NamedTuple):
    """A list in the file that has an item for each leaf.

    Attributes:
        holder: What has the list, for a message, such as `the graph`.
        noun: What one item is called.
        consequence: What happens when the numbers differ.
        may_omit: Whether some leaves may have no item.
        is_binding: Whether another number of leaves is a fault.
    """

    items: Sequence[Slot]
    span: Span
    holder: str = ""
    noun: str = ""
    consequence: str = ""
    may_omit: bool = False
    is_binding: bool = True


class Names(NamedTuple):
    """Names that the file lists, and where."""

    names: Sequence[str]
    span: Span


class Twin(NamedTuple):
    """A spec in a neighbouring file that has to equal this one."""

    file_name: str
    spec_name: str


class SpecText(NamedTuple):
    """One serialized spec, and the facts that the file around it states.

    Attributes:
        name: Unique in its file, such as `in_spec`; `None` for a file that is just one spec.
        json: The text as read, if the source had to read it already.
        is_cut: Whether the literal that holds it is itself broken, which is reported there.
        is_call: Whether the spec has to be a tuple of the positional and the keyword arguments.
        arg_names: One name for each positional argument, then the keyword arguments.
        kwarg_names: The keyword arguments alone, in any order.
        is_one_of_workers: Whether other workers' files beside this one hold the same spec.
    """

    name: str | None
    embedding: Embedding
    role: Role | None = None
    json: JsonText | None = None
    is_cut: bool = False
    slots: Slots | None = None
    is_call: bool = False
    arg_names: Names | None = None
    kwarg_names: Names | None = None
    namedtuple_fields: Mapping[str, Names] = {}
    twin: Twin | None = None
    is_one_of_workers: bool = False


class Obstacle(NamedTuple):
    """Why a file, or a part of it, gave no spec."""

    kind: Literal["unreadable", "too-large", "no-spec"]
    message: str
    hint: str | None = None
    span: Span = Span(0, 0)


class Contents(NamedTuple):
    """What a source finds in one text.

    Attributes:
        errors: Syntax errors of the JSON around the specs.
    """

    specs: Sequence[SpecText] = ()
    obstacles: Sequence[Obstacle] = ()
    errors: Sequence[JsonError] = ()


@dataclass
class Document:
    """A file's text, or that of one member of an archive. Offsets count in `text`."""

    path: str
    member: str | None = None
    text: str = ""
    contents: Contents = field(default_factory=Contents)
    encoding: str = "utf-8"

    @property
    def is_bare(self) -> bool:
        """Whether the file is one spec and nothing else."""
        return any(spec.name is None for spec in self.contents.specs)

    def encode(self, text: str) -> bytes:
        """`text` in this file's encoding."""
        # Half a surrogate pair can only stand in a JSON string, where this is its escape.
        return text.encode(self.encoding, "backslashreplace")

    @cached_property
    def lines(self) -> LineIndex:
        return LineIndex(self.text)


def blocked(path: str, member: str | None, obstacle: Obstacle) -> Document:
    return Document(path, member, contents=Contents(obstacles=[obstacle]))


def too_large(size: int) -> Obstacle:
    return Obstacle(
        "too-large", f"it holds {size:,} bytes of text; the limit is {MAX_TEXT_BYTES >> 20} MiB"
    )


def signature_name(role: Role, program: str = "") -> str:
    """One naming for every container, so that `diff` pairs specs across them."""
    name = SIGNATURE_KEYS[role]
    return name if program in ("", "model", "forward") else f"{program}/{name}"
