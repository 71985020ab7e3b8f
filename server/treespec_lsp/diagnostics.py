"""What a check reports. Every output format and the language server start from these records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from treespec_lsp.text.edits import TextEdit
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import Position

Severity = Literal["error", "warning"]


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


class SourceFix(NamedTuple):
    """A fix of Python code, in `path` or else in the document. `edits` takes that file's text."""

    title: str
    path: Path | None
    edits: Callable[[str], list[TextEdit]]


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
    source_fix: SourceFix | None = None


@dataclass(frozen=True)
class Diagnostic:
    """One fault. The fields are those of `treespec check --output-format json`.

    Attributes:
        member: The member of the archive `path`, or `None`.
        spec: The spec's name in the file, such as `in_spec`; `None` in a file that is one spec.
        key_path: The way to the faulty node, as `keystr` writes it; `None` if no node is meant.
        end: Just past the last faulty character.
    """

    __module__ = "treespec_lsp"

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

    __module__ = "treespec_lsp"

    files: int = 0
    specs: int = 0
    diagnostics: list[Diagnostic] = field(default_factory=list)
    omitted: int = 0
