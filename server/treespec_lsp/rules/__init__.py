"""The rules. Each module holds one rule's explanation, its `CHECKS` and its fixes.

A check yields findings about its subject: a file, a program, a spec or a script. It knows nothing
of severities as set, of lines and columns, or of how its findings are shown.

Most files are sound, and importing every rule takes longer than checking one. So `MODULES` says
which documents each module can find anything in, and it is imported for those alone.
"""

from enum import Flag, auto
from functools import cache
from importlib import import_module

from treespec_lsp.rules.framework.records import Check


class Applies(Flag):
    """To which documents the checks of a module apply."""

    ALWAYS = auto()
    UNUSUAL = auto()
    """It is damaged or native, or has a node with a problem, or names something in Python."""
    MODEL = auto()
    """It is an exported graph or an archive, and is checked for loading."""


MODULES = {
    "invalid_json": Applies.UNUSUAL,
    "schema_violation": Applies.UNUSUAL,
    "unknown_version": Applies.UNUSUAL,
    "unregistered_type": Applies.UNUSUAL,
    "conditional_registration": Applies.UNUSUAL,
    "unverified_type": Applies.UNUSUAL,
    "missing_import": Applies.UNUSUAL,
    "unknown_operator": Applies.MODEL,
    "duplicate_registration": Applies.UNUSUAL,
    "invalid_context": Applies.UNUSUAL,
    "child_count_mismatch": Applies.UNUSUAL,
    "duplicate_key": Applies.UNUSUAL,
    "unhashable_key": Applies.UNUSUAL,
    "unimportable_name": Applies.UNUSUAL,
    "unsafe_import": Applies.UNUSUAL,
    "container_mismatch": Applies.ALWAYS,
    "no_treespec": Applies.UNUSUAL,
    "unreadable_file": Applies.UNUSUAL,
    "limit_exceeded": Applies.UNUSUAL,
    # These three have no `RULE`. They report under the names of others.
    "class_fields": Applies.UNUSUAL,
    "loading.packing": Applies.ALWAYS,
    "loading.pickled_weights": Applies.MODEL,
    "loading.incompatible_release": Applies.MODEL,
    "loading.ignored_argument": Applies.MODEL,
    "loading.unloadable_program": Applies.MODEL,
    "loading.wrong_device": Applies.MODEL,
    "loading.wrong_platform": Applies.MODEL,
    "loading.other_machine": Applies.MODEL,
    "loading.empty_weights": Applies.MODEL,
    "loading.damaged_weights": Applies.MODEL,
    "loading.training_mode": Applies.MODEL,
    "model_calls.changed_class": Applies.UNUSUAL,
}


@cache
def checks_that(apply: Applies) -> list[Check]:
    names = [name for name, applies in MODULES.items() if applies in apply]
    return [check for name in names for check in import_module(f"{__name__}.{name}").CHECKS]
