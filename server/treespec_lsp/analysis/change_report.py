"""Turns a comparison into diagnostics, for the output formats that annotate files in CI."""

from collections.abc import Sequence

from treespec_core._internal import LEAF
from treespec_lsp.contract.compare import Change, Comparison
from treespec_lsp.diagnostics import Details, Diagnostic, Report, Severity
from treespec_lsp.specs.spec import Site, Spec
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import positions


def change_report(comparison: Comparison, old: Sequence[Spec], new: Sequence[Spec]) -> Report:
    """An error for each breaking change, and a warning for what was not compared.

    They stand in the new file, or in the old one if only that is a text that a review can show.
    """
    is_in_old = _is_text(old[0]) and not _is_text(new[0])
    specs = old if is_in_old else new
    by_name = {spec.name: spec for spec in specs}
    report = Report(files=2, specs=len(old) + len(new))
    for change in comparison.distinct_changes:
        if change.breaking:
            spec = by_name.get(change.spec, specs[0])
            span = Span(0, 0) if change.nodes is None else _span(spec, change.nodes[not is_in_old])
            report.diagnostics.append(_diagnostic(spec, span, change, "error"))
    for each in comparison.not_compared:
        note = Change(None, "", "", "not-compared", False, f"not compared: {each}")
        report.diagnostics.append(_diagnostic(specs[0], Span(0, 0), note, "warning"))
    return report


def _is_text(spec: Spec) -> bool:
    return spec.document.member is None and bool(spec.document.text)


def _span(spec: Spec, index: int) -> Span:
    listed = spec.facts.listed
    if listed and listed.item_spans and spec.nodes[index] is LEAF:
        return listed.item_spans[spec.extents.leaves_before[index]]
    return spec.span(Site(index))


def _diagnostic(spec: Spec, span: Span, change: Change, severity: Severity) -> Diagnostic:
    document = spec.document
    return Diagnostic(
        document.path,
        document.member,
        change.spec,
        change.kind,
        severity,
        change.message if change.is_certain else f"{change.verdict}: {change.message}",
        None,
        change.key_path,
        *positions(document.lines, span),
        Details(span, None, change.place or None, (), (), None),
    )
