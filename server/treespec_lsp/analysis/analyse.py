"""Runs the rules on a document."""

import gc
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, cast

from treespec_lsp.analysis.placing import diagnostic_of
from treespec_lsp.diagnostics import Diagnostic, Severity
from treespec_lsp.formats.common.records import Document
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules import Applies, checks_that
from treespec_lsp.rules.framework.records import (
    Check,
    FileCheck,
    Finding,
    ProgramCheck,
    SpecCheck,
    SpecTextCheck,
)
from treespec_lsp.specs.located import LocatedSpec, with_text
from treespec_lsp.specs.programs import LocatedProgram, locate_specs, located_programs
from treespec_lsp.specs.spec import Site, Spec
from treespec_lsp.text.lines import Span

MOST_PER_RULE = 100

# A bracket in the wrong place is noticed up to about this many characters later.
_SYNTAX_LAG = 80


class Analysis(NamedTuple):
    """`diagnostics` are in the order of the text; `omitted` counts those past the cap."""

    document: Document
    specs: list[Spec]
    diagnostics: list[Diagnostic]
    omitted: int


def analyse(
    document: Document,
    project: Project,
    *,
    specs: list[Spec] | None = None,
    with_types: bool = True,
    limit: int | None = MOST_PER_RULE,
) -> Analysis:
    """Check one document.

    Args:
        specs: The document's specs, if they have been read already.
        with_types: With `False`, the checks that are about loading are left out.
        limit: How many diagnostics each rule may give.
    """
    specs = locate_specs(document) if specs is None else specs
    diagnostics: list[Diagnostic] = []
    counts: Counter[str] = Counter()
    causes: set[tuple[str, Hashable]] = set()
    omitted = 0
    for spec, finding in _findings(document, specs, project, with_types):
        name = finding.rule.name
        level = project.config.rules.get(name, finding.rule.severity)
        if level == "off" or (name, finding.cause) in causes:
            continue
        if finding.cause is not None:
            causes.add((name, finding.cause))
        if limit is not None and counts[name] >= limit:
            omitted += 1
        elif not isinstance(spec, LocatedSpec) or not _echoes_syntax_error(spec, finding):
            counts[name] += 1
            diagnostics.append(diagnostic_of(document, spec, finding, cast(Severity, level)))
    diagnostics.sort(key=lambda diagnostic: (diagnostic.start, diagnostic.rule))
    return Analysis(document, specs, diagnostics, omitted)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Reading makes a great many objects and no cycles, so collecting meanwhile only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _findings(
    document: Document, specs: list[Spec], project: Project, with_loading: bool
) -> Iterator[tuple[Spec | None, Finding]]:
    """Each finding, with the spec that it is about."""
    with_loading = with_loading and all(spec.is_loaded for spec in specs)
    programs = located_programs(specs)
    texts = with_text(specs)
    notable = [spec for spec in specs if spec.is_known_version and spec.notable_nodes]
    applies = Applies.ALWAYS
    if notable or _is_unusual(document, programs, texts, with_loading):
        applies |= Applies.UNUSUAL
    if with_loading and (document.archive or document.graph):
        applies |= Applies.MODEL
    for check in checks_that(applies):
        if with_loading or not check.is_about_loading:
            yield from _run(check, document, programs, texts, notable, project)


def _run(
    check: Check,
    document: Document,
    programs: list[LocatedProgram],
    texts: list[LocatedSpec],
    notable: list[Spec],
    project: Project,
) -> Iterator[tuple[Spec | None, Finding]]:
    """Run a check on each subject of its kind."""
    if isinstance(check, FileCheck):
        for finding in check.run(document, project):
            yield finding.spec, finding
    elif isinstance(check, ProgramCheck):
        for program in programs:
            for finding in check.run(program, project):
                yield finding.spec, finding
    elif isinstance(check, SpecTextCheck):
        for text in texts:
            for finding in check.run(text, project):
                yield text, finding
    elif isinstance(check, SpecCheck):
        for spec in notable:
            for finding in check.run(spec, project):
                yield spec, finding


def _is_unusual(
    document: Document, programs: list[LocatedProgram], texts: list[LocatedSpec], with_loading: bool
) -> bool:
    if document.contents.obstacles or document.contents.errors:
        return True
    for text in texts:
        is_sound = text.has_valid_shape and text.envelope.is_valid and not text.json.errors
        if not is_sound or text.dialect == "native":
            return True
    return with_loading and any(program.needs_python for program in programs)


def _echoes_syntax_error(spec: LocatedSpec, finding: Finding) -> bool:
    """Whether the finding is about text whose meaning had to be guessed."""
    site = finding.where
    if not spec.json.damage or not isinstance(site, Site):
        return False
    node = spec.cursor(Site(site.node)).value
    if finding.rule.name == "schema-violation":
        reach = Span(node.start, node.end + _SYNTAX_LAG)
        return not isinstance(node.data, dict) or spec.json.is_damaged(reach)
    if finding.rule.name == "child-count-mismatch":
        return spec.json.is_damaged(node.span)
    return spec.json.is_damaged(node.nearest(site.steps[:1])[0].span)
