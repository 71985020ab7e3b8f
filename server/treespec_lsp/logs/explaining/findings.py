"""What one error says in particular."""

from collections.abc import Sequence
from typing import NamedTuple

from treespec_lsp.text.ranges import FileRange


class Findings(NamedTuple):
    """Each text is plain, with code between backticks, and may hold any text of the log.

    Attributes:
        facts: What the log, the model and the project's source show.
        steps: What to do in this project. Without any, the cause's general advice applies.
        signature: The lines of the model's signature that the call broke.
        place: The Python that the first step changes or imports.
    """

    summary: str
    facts: Sequence[str] = ()
    steps: Sequence[str] = ()
    signature: Sequence[str] = ()
    place: FileRange | None = None
