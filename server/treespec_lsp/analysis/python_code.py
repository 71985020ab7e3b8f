"""Checks a Python document: the specs in its strings, and what its code does with models."""

from dataclasses import replace
from functools import partial
from typing import cast

from treespec_lsp.analysis.analyse import Analysis, analyse
from treespec_lsp.analysis.placing import diagnostic_of
from treespec_lsp.diagnostics import Diagnostic, Severity, details_of
from treespec_lsp.model_calls.comments import IgnoreComments
from treespec_lsp.model_calls.script import Script
from treespec_lsp.project_cache.stored_files import StoredDocument
from treespec_lsp.rules.model_calls.checks import script_checks


def analyse_script(script: Script) -> Analysis:
    """Every finding is a warning, unless the `rules` setting gives its rule a level."""
    document, levels = script.document, script.project.config.rules
    analysis = analyse(document, script.project)
    found = list(analysis.diagnostics)
    for check in script_checks(partial(_errors_in, script)):
        found += [diagnostic_of(document, None, each, "warning") for each in check.run(script)]
    comments = IgnoreComments(document.text if found else "")
    diagnostics = [
        _never_fixed_unasked(replace(each, severity=cast(Severity, level)))
        for each in found
        if (level := levels.get(each.rule, "warning")) != "off"
        and not comments.silences(each.rule, each.start.line)
    ]
    diagnostics.sort(key=lambda diagnostic: (diagnostic.start, diagnostic.rule))
    return analysis._replace(diagnostics=diagnostics)


def _errors_in(script: Script, stored: StoredDocument) -> list[Diagnostic]:
    """With the script's text as it is checked, which may not be the one on disk."""
    project = script.project
    if script.types is not project.types:
        project = project.renewed(script.types)
    found = analyse(stored.document, project, specs=stored.specs).diagnostics
    return [diagnostic for diagnostic in found if diagnostic.severity == "error"]


def _never_fixed_unasked(diagnostic: Diagnostic) -> Diagnostic:
    details = details_of(diagnostic)
    edits = [edit._replace(is_safe=False) for edit in details.edits]
    return replace(diagnostic, _details=details._replace(edits=edits))
