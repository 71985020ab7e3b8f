"""What a check reports. Every output format and the language server start from these records."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from treespec_lsp.text.lines import LineIndex, Span

Severity = Literal["error", "warning"]


class Position(NamedTuple):
    """A place in a file or an archive member. Both count from 1, and columns in code points."""

    line: int
    column: int


def positions(lines: LineIndex, span: Span) -> tuple[Position, Position]:
    (first, first_start), (last, last_start) = lines.locate(span.start), lines.locate(span.end)
    start = Position(first + 1, span.start - first_start + 1)
    return start, Position(last + 1, span.end - last_start + 1)


class Related(NamedTuple):
    """Another place that explains a diagnostic, such as a class."""

    message: str
    path: str
    start: Position
    end: Position


class Edit(NamedTuple):
    """A fix, ready to apply to the document's text. A safe one keeps what the file means."""

    title: str
    span: Span
    text: str
    is_safe: bool


class Excerpt(NamedTuple):
    """The marked text, with as much of its line as fits in a terminal."""

    before: str
    marked: str
    after: str


class Details(NamedTuple):
    """What our own front ends use beyond the public fields of a diagnostic."""

    span: Span
    excerpt: Excerpt | None
    label: str | None
    edits: Sequence[Edit]
    related: Sequence[Related]
    type_name: str | None


@dataclass(frozen=True)
class Diagnostic:
    """One fault. The fields are those of `treespec check --output-format json`.

    Attributes:
        member: The member of the archive `path`, or `None`.
        spec: The spec's name in the file, such as `in_spec`; `None` in a file that is one spec.
        key_path: The way to the faulty node, as `keystr` writes it; `None` if no node is meant.
        end: Just past the last faulty character.
    """

    path: str
    member: str | None
    spec: str | None
    rule: str
    severity: Severity
    message: str
    help: str | None
    key_path: str | None
    start: Position
    end: Position
    _details: Details = field(repr=False, compare=False)


def details_of(diagnostic: Diagnostic) -> Details:
    return diagnostic._details


@dataclass
class Report:
    """The outcome of a check.

    Attributes:
        files: How many files held a spec or got a diagnostic.
        specs: How many specs were checked.
        omitted: How many more diagnostics there are than are listed. Each rule lists at most
            100 for one file or member.
    """

    files: int = 0
    specs: int = 0
    diagnostics: list[Diagnostic] = field(default_factory=list)
    omitted: int = 0
