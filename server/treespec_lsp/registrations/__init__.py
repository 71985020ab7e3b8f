"""Finds out which pytree types and operators are registered, by reading Python.

`KnownTypes` is the way in. `scan` picks the files that matter and summarises what importing each
one registers, and `lookup` turns the summaries into an answer.
"""

from treespec_lsp.registrations.answers import Conditional, Registered, TypeInfo, Unregistered
from treespec_lsp.registrations.known_types import KnownTypes
from treespec_lsp.registrations.records import (
    ClassInfo,
    ClassRegistrations,
    Field,
    Loader,
    Resolved,
    TypeRegistration,
)

__all__ = [
    "ClassInfo",
    "ClassRegistrations",
    "Conditional",
    "Field",
    "KnownTypes",
    "Loader",
    "Registered",
    "Resolved",
    "TypeInfo",
    "TypeRegistration",
    "Unregistered",
]
