"""Turns a rule's finding into a diagnostic, with a position, an excerpt and edits."""

from treespec_lsp.contract.labels import label
from treespec_lsp.diagnostics import Details, Diagnostic, Edit, Excerpt, Severity
from treespec_lsp.formats.common.records import Document
from treespec_lsp.rules.framework.records import Finding, Fix
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.spec import Site, Spec
from treespec_lsp.text.embedding import Embedding
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import positions

_EXCERPT_MARGIN = 32
_EXCERPT_WIDTH = 48


def diagnostic_of(
    document: Document, spec: Spec | None, finding: Finding, severity: Severity
) -> Diagnostic:
    if isinstance(finding.where, Site):
        assert spec is not None, "only a spec has sites"
        span, node = spec.span(finding.where), finding.where.node
    else:
        span, node = finding.where, None
    key_path = node_label = None
    if spec is not None and node is not None:
        key_path, node_label = spec.contract.key_path(node), label(spec.contract, node)
    edits = []
    if spec is None or isinstance(spec, LocatedSpec):
        edits = [_edit(document, spec, fix) for fix in finding.fixes]
    details = Details(
        span,
        _excerpt(document.text, span),
        node_label,
        edits,
        finding.related,
        finding.type_name,
        finding.source_fix,
    )
    return Diagnostic(
        document.path,
        document.member,
        spec.name if spec else None,
        finding.rule.name,
        severity,
        finding.message,
        finding.help,
        key_path,
        *positions(document.lines, span),
        details,
    )


def _edit(document: Document, spec: LocatedSpec | None, fix: Fix) -> Edit:
    if isinstance(fix.where, Site):
        assert spec is not None, "only a spec has sites"
        embedding, span = spec.extent(fix.where)
    else:
        embedding, span = spec.embedding if spec else Embedding(document.text), fix.where
    return Edit(fix.title, embedding.to_file(span), embedding.escape(fix.text), fix.is_safe)


def _excerpt(text: str, span: Span) -> Excerpt | None:
    if span.start == span.end:
        return None

    def first_line(start: int, width: int) -> str:
        return text[start : start + width].replace("\r", "\n").partition("\n")[0]

    before = text[max(span.start - _EXCERPT_MARGIN - 1, 0) : span.start]
    before = before.replace("\r", "\n").rpartition("\n")[2]
    marked = first_line(span.start, min(span.end - span.start, _EXCERPT_WIDTH))
    after = first_line(span.start + len(marked), _EXCERPT_MARGIN + 1)
    return Excerpt(
        "..." + before[1:] if len(before) > _EXCERPT_MARGIN else before,
        marked,
        after[:-1] + "..." if len(after) > _EXCERPT_MARGIN else after,
    )
