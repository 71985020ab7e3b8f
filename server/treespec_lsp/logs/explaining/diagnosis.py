"""What one error says in particular."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from treespec_lsp.logs.reading.errors import LoggedError
from treespec_lsp.text.ranges import FileRange

_MOST_FACTS = 100


class Diagnosis(NamedTuple):
    """Each text is plain, with code between backticks, and may hold any text of the log.

    Attributes:
        facts: What the log, the model and the project's source show.
        steps: What to do in this project. Without any, the cause's general advice applies.
        signature: The lines of the model's signature that the call broke.
        place: The Python that the first step changes or imports.
        model_would_show: If no model is known, what knowing it would add.
    """

    summary: str
    facts: Sequence[str] = ()
    steps: Sequence[str] = ()
    signature: Sequence[str] = ()
    place: FileRange | None = None
    model_would_show: str = ""


def diagnosis_of_row(error: LoggedError) -> Diagnosis:
    """What the error's row says, with the details of this error."""
    steps = [step.format_map(error.details) for step in error.wording.steps]
    return Diagnosis(error.wording.summary.format_map(error.details), steps=steps)


def capped(facts: Iterable[str], total: int) -> list[str]:
    shown = list(islice(facts, _MOST_FACTS))
    if total > _MOST_FACTS:
        shown.append(f"... and {total - _MOST_FACTS:,} more")
    return shown


def as_sentence(clause: str) -> str:
    end = "" if clause.endswith("?") else "."
    return clause[:1].upper() + clause[1:] + end
