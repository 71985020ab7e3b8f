"""What a rule is made of."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from treespec_core._internal import Problem, Reference, WireNode
from treespec_lsp.diagnostics import Related, Severity, SourceFix
from treespec_lsp.formats.common.records import Document
from treespec_lsp.project_cache.project import Project
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.programs import LocatedProgram
from treespec_lsp.specs.spec import Site, Spec
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import positions

if TYPE_CHECKING:
    from treespec_lsp.model_calls.script import Script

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
        spec: The spec that it is about, where the check's subject is a file or a program.
        cause: Of a document's findings with one rule and one cause, only the first is reported.
    """

    rule: Rule
    where: Site | Span
    message: str
    help: str | None = None
    fixes: Sequence[Fix] = ()
    related: Sequence[Related] = ()
    type_name: str | None = None
    source_fix: SourceFix | None = None
    spec: Spec | None = None
    cause: Hashable | None = None


# A rule declares its subject by the kind of check that it lists. A check `is_about_loading` if it
# asks whether the file will load where it is going. Only such a check may read Python, and it is
# left out where only the file's own soundness matters, as for `diff` and for stored signatures.


class FileCheck(NamedTuple):
    """Runs on each file, or each member of an archive that has a document of its own."""

    run: Callable[[Document, Project], Iterable[Finding]]
    is_about_loading: bool = False


class ProgramCheck(NamedTuple):
    run: Callable[[LocatedProgram, Project], Iterable[Finding]]
    is_about_loading: bool = False


class SpecTextCheck(NamedTuple):
    """Runs on each spec that is JSON, whatever its version."""

    run: Callable[[LocatedSpec, Project], Iterable[Finding]]
    is_about_loading: bool = False


class SpecCheck(NamedTuple):
    """Runs on each spec of a known version in which a node has a problem or names something."""

    run: Callable[[Spec, Project], Iterable[Finding]]
    is_about_loading: bool = False


class ScriptCheck(NamedTuple):
    """Runs on each Python file or notebook cell."""

    run: Callable[["Script"], Iterable[Finding]]
    is_about_loading: bool = False


Check = FileCheck | ProgramCheck | SpecTextCheck | SpecCheck | ScriptCheck


def problems(spec: Spec, *codes: str) -> Iterator[tuple[WireNode, Problem]]:
    """What the engine found wrong with each distinct node. `spec.sites` gives the places."""
    for node in spec.notable_nodes:
        yield from ((node, problem) for problem in node.problems if problem.code in codes)


def references(spec: Spec, *roles: str) -> Iterator[tuple[WireNode, Reference]]:
    """The names that each distinct node needs a loader to resolve."""
    for node in spec.notable_nodes:
        yield from ((node, each) for each in node.references if each.role in roles)


def report_problems(rule: Rule, spec: Spec, code: str) -> Iterator[Finding]:
    """The engine's problems of one code, in the engine's own words."""
    for node, problem in problems(spec, code):
        for site in spec.sites(node, problem.at):
            yield Finding(rule, site, problem.message, problem.hint)


def report_obstacles(rule: Rule, document: Document, kind: str) -> Iterator[Finding]:
    """What kept a reader from reading, in the reader's own words."""
    for obstacle in document.contents.obstacles:
        if obstacle.kind == kind:
            yield Finding(rule, obstacle.span, obstacle.message, obstacle.hint)


def related_at(spec: Spec, site: Site, message: str) -> Related:
    """A place in a spec, to go with a finding. In an archive that is the start of the file."""
    document = spec.document
    span = Span(0, 0) if document.member else spec.span(site)
    return Related(message, document.path, *positions(document.lines, span))
