"""What to say when the editor's Python environment lacks a model's library altogether.

Editors select the system's Python by default. The fault is then in that choice and not in the file,
so advice on registering would mislead.
"""

from dataclasses import replace
from typing import cast

from treespec_lsp.analysis.analyse import Analysis
from treespec_lsp.analysis.needed_types import needed_types
from treespec_lsp.diagnostics import Diagnostic, Severity, details_of
from treespec_lsp.project_cache.project import Project
from treespec_lsp.registrations.answers import PackageAbsent, TypeInfo, Unregistered, absent_package
from treespec_lsp.rules import unregistered_type, unverified_type


def absent_library(info: TypeInfo) -> PackageAbsent | None:
    """The library that is known to register this type, if it is not installed."""
    absent = absent_package(info)
    is_misspelt = isinstance(info, Unregistered) and info.is_misspelt
    return absent if absent and absent.usual and not is_misspelt else None


def blaming_the_environment(analysis: Analysis, project: Project) -> Analysis:
    """One finding for each absent library, in place of an error for each use of its types."""
    if not any(each.rule == unregistered_type.RULE.name for each in analysis.diagnostics):
        return analysis
    needed = needed_types(analysis.specs, lambda _: project)
    libraries = {each.info.name: absent_library(each.info) for each in needed}
    rule = unverified_type.RULE
    level = project.config.rules.get(rule.name, rule.severity)
    diagnostics: list[Diagnostic] = []
    reported = set()
    for diagnostic in analysis.diagnostics:
        details = details_of(diagnostic)
        library = libraries.get(details.type_name or "")
        if library is None or diagnostic.rule != unregistered_type.RULE.name:
            diagnostics.append(diagnostic)
        elif library.package not in reported and level != "off":
            reported.add(library.package)
            diagnostics.append(
                replace(
                    diagnostic,
                    rule=rule.name,
                    severity=cast(Severity, level),
                    message=f"{library.package} is not installed in {library.environment}, "
                    "so its types are not checked",
                    help="choose the Python environment that loads this file",
                    _details=details._replace(type_name=None),
                )
            )
    return analysis._replace(diagnostics=diagnostics)
