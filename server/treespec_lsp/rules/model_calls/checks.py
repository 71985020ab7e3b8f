"""Runs the checks of Python code."""

from collections.abc import Iterator
from functools import partial

from treespec_lsp.model_calls.script import Script
from treespec_lsp.rules import unreadable_file
from treespec_lsp.rules.framework.records import Finding, ScriptCheck
from treespec_lsp.rules.model_calls import (
    breaks_stored_file,
    call_mismatch,
    exported_types,
    loads,
    model_misuse,
    output_mismatch,
)
from treespec_lsp.text.lines import Span


def script_checks(errors_in: loads.ErrorsIn) -> list[ScriptCheck]:
    return [
        ScriptCheck(_check_unread_code),
        ScriptCheck(exported_types.check_exports),
        ScriptCheck(exported_types.check_saves),
        ScriptCheck(loads.check_comments),
        ScriptCheck(loads.check_checkpoint_loaders),
        ScriptCheck(partial(loads.check_loads, errors_in=errors_in), is_about_loading=True),
        ScriptCheck(model_misuse.check),
        ScriptCheck(call_mismatch.check),
        ScriptCheck(output_mismatch.check),
        ScriptCheck(breaks_stored_file.check, is_about_loading=True),
    ]


def _check_unread_code(script: Script) -> Iterator[Finding]:
    """What is not checked is said, so that silence is not taken for approval."""
    file, lines = script.source, script.document.lines
    if not file.is_notebook and file.failure and script.code.is_named:
        start = lines.line_span((file.failure.line or 1) - 1).start
        message = f"the file is not checked, since it does not parse: {file.failure.cause}"
        hint = "correct it; if its syntax is only new, run treespec on a newer Python"
        yield Finding(unreadable_file.RULE, Span(start, start), message, hint)
    for cell, line, cause in file.unread:
        if cell == script.code.cell:
            start = lines.line_span(line - 1).start
            message = f"the notebook is not fully checked, since in this cell {cause}"
            hint = "the imports count as unknown, and so do the variables that are set before this"
            yield Finding(unreadable_file.RULE, Span(start, start), message, hint)
