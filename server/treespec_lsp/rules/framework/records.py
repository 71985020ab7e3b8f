"""What a rule is made of."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from treespec_core._internal import Problem, Reference, WireNode
from treespec_lsp.diagnostics import Related, Severity, SourceFix
from treespec_lsp.formats.common.records import Document
from treespec_lsp.specs.located import LocatedSpec, Site
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import positions

Example = Mapping[str, str]
"""The text of each file of a small project, by name. The first is the one to check."""


class Rule(NamedTuple):
    """A kind of fault. `treespec explain` and `docs/rules.md` are written from these records.

    Attributes:
        message_pattern: A regular expression that matches the start of each of its messages.
        bad: Gets a diagnostic of this rule, and none of another.
        good: The same, mended. It gets no diagnostic.
    """

    name: str
    severity: Severity
    summary: str
    message_pattern: str
    meaning: str
    triggers: Sequence[str]
    common_situations: Sequence[str]
    solutions: Sequence[str]
    prevention: Sequence[str]
    related: Sequence[str]
    bad: Example
    good: Example


class Fix(NamedTuple):
    """Puts `text` in place of all that stands at `where`, quotes included.

    `text` is plain JSON: it is escaped for the strings around the place. A span counts in the
    spec's text. A safe fix keeps what the file means, and `check --fix` applies it unasked.
    """

    title: str
    where: Site | Span
    text: str
    is_safe: bool = False


class Finding(NamedTuple):
    """A fault as a rule sees it. Making one is cheap: only those shown get a position.

    Attributes:
        where: A place in the spec, or a range of the document's text.
        type_name: The serialized name that declaring in `known-types` would silence this.
    """

    rule: Rule
    where: Site | Span
    message: str
    help: str | None = None
    fixes: Sequence[Fix] = ()
    related: Sequence[Related] = ()
    type_name: str | None = None
    source_fix: SourceFix | None = None


def problems(spec: LocatedSpec, *codes: str) -> Iterator[tuple[WireNode, Problem]]:
    """What the engine found wrong with each distinct node. `spec.sites` gives the places."""
    for node in spec.notable_nodes:
        yield from ((node, problem) for problem in node.problems if problem.code in codes)


def references(spec: LocatedSpec, *roles: str) -> Iterator[tuple[WireNode, Reference]]:
    """The names that each distinct node needs a loader to resolve."""
    for node in spec.notable_nodes:
        yield from ((node, each) for each in node.references if each.role in roles)


def report_problems(rule: Rule, spec: LocatedSpec, code: str) -> Iterator[Finding]:
    """The engine's problems of one code, in the engine's own words."""
    for node, problem in problems(spec, code):
        for site in spec.sites(node, problem.at):
            yield Finding(rule, site, problem.message, problem.hint)


def report_obstacles(rule: Rule, document: Document, kind: str) -> Iterator[Finding]:
    """What kept the source from reading, in the source's own words."""
    for obstacle in document.contents.obstacles:
        if obstacle.kind == kind:
            yield Finding(rule, obstacle.span, obstacle.message, obstacle.hint)


def related_at(spec: LocatedSpec, site: Site, message: str) -> Related:
    """A place in a spec, to go with a finding. In an archive that is the start of the file."""
    document = spec.document
    span = Span(0, 0) if document.member else spec.span(site)
    return Related(message, document.path, *positions(document.lines, span))
