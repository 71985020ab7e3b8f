"""The rules. Each module holds one rule's explanation, its `CHECKS` and its fixes.

A check yields findings about its subject: a file, a program, a spec or a script. It knows nothing
of severities as set, of lines and columns, or of how its findings are shown.
"""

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
    loading,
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
from treespec_lsp.rules.framework.records import Check, Rule
from treespec_lsp.rules.model_calls.records import RULES as MODEL_CALL_RULES

_MODULES = (
    invalid_json,
    schema_violation,
    unknown_version,
    unregistered_type,
    conditional_registration,
    unverified_type,
    missing_import,
    unknown_operator,
    duplicate_registration,
    invalid_context,
    child_count_mismatch,
    duplicate_key,
    unhashable_key,
    unimportable_name,
    unsafe_import,
    container_mismatch,
    no_treespec,
    unreadable_file,
    limit_exceeded,
)

RULES: dict[str, Rule] = {
    rule.name: rule
    for rule in (*(module.RULE for module in _MODULES), *loading.RULES, *MODEL_CALL_RULES)
}

# `class_fields` is no rule: it compares nodes with their classes, and reports under four others.
CHECKS: list[Check] = [
    check for module in (*_MODULES, class_fields, loading) for check in module.CHECKS
]
