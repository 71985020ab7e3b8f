"""Which findings a Python document shows while it is half typed.

An editor closes brackets by itself, so a half-typed call parses, and each keystroke would bring
another finding. Until the typing pauses, findings only move with the text.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from treespec_lsp.analysis.analyse import Analysis
from treespec_lsp.diagnostics import Diagnostic, details_of
from treespec_lsp.formats.common.records import Document
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import positions

# A bracket or a quote comes with its partner.
_LONGEST_KEYSTROKE = 2


class _Edit(NamedTuple):
    """The text from `start` to `old_end` became the text from `start` to `new_end`."""

    start: int
    old_end: int
    new_end: int


def is_keystroke(old: str, new: str) -> bool:
    """Whether one key made this change, and no paste, quick fix or undo. Indentation is free."""
    start, old_end, new_end = _edit_between(old, new)
    removed, added = old[start:old_end].strip(), new[start:new_end].strip()
    return old != new and max(len(removed), len(added)) <= _LONGEST_KEYSTROKE


def carried_over(shown: Analysis | None, document: Document) -> Analysis:
    """For a text that does not parse: the findings that are shown, in their new places."""
    if shown is None:
        return Analysis(document, [], [], 0)
    return Analysis(document, [], list(_moved(shown, document)), shown.omitted)


def held_back(shown: Analysis | None, current: Analysis) -> Analysis:
    """`current`, with no finding that is not shown already.

    A finding goes at once if it was mended on the line being typed. On any other line it stays.
    """
    if shown is None or not shown.diagnostics:
        return current._replace(diagnostics=[])
    document = current.document
    edit = _edit_between(shown.document.text, document.text)
    first, last = positions(document.lines, Span(edit.start, edit.new_end))
    is_edited = shown.document.text != document.text
    unmatched = list(current.diagnostics)
    diagnostics = []
    for old in _moved(shown, document):
        same = next((each for each in unmatched if _is_same_finding(old, each)), None)
        is_on_typed_line = is_edited and first.line <= old.end.line and old.start.line <= last.line
        if same is not None:
            unmatched.remove(same)
            diagnostics.append(same)
        elif not is_on_typed_line:
            diagnostics.append(old)
    return current._replace(diagnostics=diagnostics)


def _is_same_finding(old: Diagnostic, new: Diagnostic) -> bool:
    return (old.rule, old.message, old.start.line) == (new.rule, new.message, new.start.line)


def _moved(shown: Analysis, document: Document) -> Iterator[Diagnostic]:
    """The findings lose their fixes, and one whose text was deleted goes."""
    if not shown.diagnostics:
        return
    edit = _edit_between(shown.document.text, document.text)
    growth = edit.new_end - edit.old_end
    for diagnostic in shown.diagnostics:
        details = details_of(diagnostic)
        start, end = details.span
        start = start + growth if start >= edit.old_end else min(start, edit.new_end)
        end = end + growth if end > edit.old_end else min(end, edit.new_end)
        if start < end:
            span = Span(start, end)
            first, last = positions(document.lines, span)
            moved = details._replace(span=span, edits=(), source_fix=None)
            yield replace(diagnostic, start=first, end=last, _details=moved)


def _edit_between(old: str, new: str) -> _Edit:
    head = _equal_start(old, new)
    tail = _equal_start(old[head:][::-1], new[head:][::-1])
    return _Edit(head, len(old) - tail, len(new) - tail)


def _equal_start(one: str, other: str) -> int:
    return sum(takewhile(bool, map(eq, one, other)))
