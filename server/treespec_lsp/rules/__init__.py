"""The rules. Each module holds one rule's explanation, its check and its fixes.

`class_fields` is no rule: it compares nodes with their classes, and reports under four others.

A check takes a document, or a spec and its project, and yields findings. It knows nothing of
severities as set, of lines and columns, or of how its findings are shown.
"""

from collections.abc import Callable, Iterator

from treespec_lsp.formats.common.records import Document
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules import (
    child_count_mismatch,
    class_fields,
    conditional_registration,
    container_mismatch,
    duplicate_key,
    duplicate_registration,
    invalid_context,
    invalid_json,
    limit_exceeded,
    missing_import,
    no_treespec,
    schema_violation,
    unhashable_key,
    unimportable_name,
    unknown_operator,
    unknown_version,
    unreadable_file,
    unregistered_type,
    unsafe_import,
    unverified_type,
)
from treespec_lsp.rules.framework.records import Finding, Rule
from treespec_lsp.rules.model_calls.records import RULES as PYTHON_RULES
from treespec_lsp.specs.located import LocatedSpec

SpecCheck = Callable[[LocatedSpec, Project], Iterator[Finding]]

RULES: dict[str, Rule] = {
    rule.name: rule
    for rule in (
        invalid_json.RULE,
        schema_violation.RULE,
        unknown_version.RULE,
        unregistered_type.RULE,
        conditional_registration.RULE,
        unverified_type.RULE,
        missing_import.RULE,
        unknown_operator.RULE,
        duplicate_registration.RULE,
        invalid_context.RULE,
        child_count_mismatch.RULE,
        duplicate_key.RULE,
        unhashable_key.RULE,
        unimportable_name.RULE,
        unsafe_import.RULE,
        container_mismatch.RULE,
        no_treespec.RULE,
        unreadable_file.RULE,
        limit_exceeded.RULE,
        *PYTHON_RULES,
    )
}

DOCUMENT_CHECKS: tuple[Callable[[Document], Iterator[Finding]], ...] = (
    invalid_json.check_document,
    schema_violation.check_document,
    unknown_version.check_document,
    no_treespec.check_document,
    unreadable_file.check_document,
    limit_exceeded.check_document,
)

TEXT_CHECKS: tuple[SpecCheck, ...] = (
    invalid_json.check,
    unknown_version.check,
    limit_exceeded.check,
)
"""These run on every spec."""

STRUCTURE_CHECKS: tuple[SpecCheck, ...] = (schema_violation.check, container_mismatch.check)
"""These run on every spec of a known version."""

NODE_CHECKS: tuple[SpecCheck, ...] = (
    invalid_context.check,
    child_count_mismatch.check,
    duplicate_key.check,
    unhashable_key.check,
)
"""These run on a spec of a known version in which the engine found a problem."""

TYPE_CHECKS: tuple[SpecCheck, ...] = (
    unregistered_type.check,
    conditional_registration.check,
    unverified_type.check,
    missing_import.check,
    unknown_operator.check,
    duplicate_registration.check,
    class_fields.check,
    unimportable_name.check,
    unsafe_import.check,
)
"""These run on a spec of a known version that names something. Only they read Python."""
