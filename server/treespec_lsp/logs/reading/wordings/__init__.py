"""The errors that we know, by the words of the libraries that raise them. One row is one wording.

Of two rows that match at one place, the first counts.
"""

from treespec_lsp.logs.reading.wordings import loading, structures, values
from treespec_lsp.logs.reading.wordings.record import (
    CALL_CAUSES,
    DETAILS,
    VALUE_CAUSES,
    Cause,
    Wording,
)

__all__ = [
    "CALL_CAUSES",
    "DETAILS",
    "HINTS",
    "OTHER_PAIR",
    "VALUE_CAUSES",
    "WORDINGS",
    "Cause",
    "Wording",
]

WORDINGS = [*structures.ROWS, *values.ROWS, *loading.ROWS]

OTHER_PAIR = Wording("", "structure-mismatch", "{expected}...{found}")
"""Stands for two printed structures among words that no row has."""

_IN_PROSE = "JAX's own message names the place where the trees differ"
HINTS = {
    "pytree structure error": _IN_PROSE,
    "pytree node metadata": _IN_PROSE,
    "pytree structure, but they differ": _IN_PROSE,
    "they have the following structural differences": _IN_PROSE,
    "does not match the input pytree it was called with": _IN_PROSE,
    "But the tree structures differ": _IN_PROSE,
}
"""What to say of a log that has these words, if no row matches."""
