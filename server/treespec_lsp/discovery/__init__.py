"""Finds out which pytree types are registered, by reading Python and never running it.

`KnownTypes` is the way in. `search` picks the files that matter by their bytes, `interpreter`
follows what importing them would do, and `lookup` turns what it saw into an answer.
"""

from treespec_lsp.discovery.known_types import KnownTypes
from treespec_lsp.discovery.records import (
    ClassInfo,
    Field,
    Insertion,
    Place,
    Registration,
    SourceEdit,
    Target,
    TypeInfo,
)

__all__ = [
    "ClassInfo",
    "Field",
    "Insertion",
    "KnownTypes",
    "Place",
    "Registration",
    "SourceEdit",
    "Target",
    "TypeInfo",
]
