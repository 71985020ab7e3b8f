"""Keeps the diagnostics of a text in their places while an edit leaves it unparsable."""

from dataclasses import replace
from itertools import takewhile
from operator import eq

from treespec_lsp.analysis.analyse import Analysis
from treespec_lsp.diagnostics import details_of
from treespec_lsp.formats.common.records import Document
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import positions


def carried_over(earlier: Analysis | None, document: Document) -> Analysis:
    """The diagnostics lose their fixes, and one whose text was deleted goes."""
    if earlier is None:
        return Analysis(document, [], [], 0)
    old, new = earlier.document.text, document.text
    head = _equal_start(old, new)
    tail = _equal_start(old[head:][::-1], new[head:][::-1])
    diagnostics = []
    for each in earlier.diagnostics:
        details, growth = details_of(each), len(new) - len(old)
        start, end = details.span
        start = start + growth if start >= len(old) - tail else min(start, len(new) - tail)
        end = end + growth if end > len(old) - tail else min(end, len(new) - tail)
        if start < end:
            span = Span(start, end)
            first, last = positions(document.lines, span)
            moved = details._replace(span=span, edits=(), source_fix=None)
            diagnostics.append(replace(each, start=first, end=last, _details=moved))
    return Analysis(document, [], diagnostics, earlier.omitted)


def _equal_start(one: str, other: str) -> int:
    return sum(takewhile(bool, map(eq, one, other)))
