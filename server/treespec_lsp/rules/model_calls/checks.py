"""Runs the checks of Python code."""

from collections.abc import Iterator

from treespec_lsp.model_calls.script import Script
from treespec_lsp.rules import unreadable_file
from treespec_lsp.rules.framework.records import Finding
from treespec_lsp.rules.model_calls import (
    breaks_stored_file,
    call_mismatch,
    exported_types,
    load_before_import,
)
from treespec_lsp.text.lines import Span

_CHECKS = (
    exported_types.check_exports,
    exported_types.check_saves,
    load_before_import.check,
    call_mismatch.check,
    breaks_stored_file.check,
)


def check(script: Script) -> Iterator[Finding]:
    failure = script.source.failure
    if failure and script.code.is_named and not script.source.is_notebook:
        start = script.document.lines.line_span((failure.line or 1) - 1).start
        message = f"the file is not checked, since it does not parse: {failure.cause}"
        hint = "correct it; if its syntax is only new, run treespec on a newer Python"
        yield Finding(unreadable_file.RULE, Span(start, start), message, hint)
    elif script.source.tree:
        for each in _CHECKS:
            yield from each(script)
