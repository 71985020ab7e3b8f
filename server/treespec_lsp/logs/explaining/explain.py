"""Finds the error in a log, and hands it to what explains its cause."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from treespec_lsp.diagnostics import Diagnostic
from treespec_lsp.logs.explaining.causes import CAUSES
from treespec_lsp.logs.explaining.diagnosis import Diagnosis, as_sentence, diagnosis_of_row
from treespec_lsp.logs.explaining.load_causes import LOAD_CAUSES
from treespec_lsp.logs.explaining.model_file import ModelFile
from treespec_lsp.logs.explaining.structures import (
    explain_checkpoint,
    explain_leaf_count,
    explain_structures,
)
from treespec_lsp.logs.explaining.values import explain_values
from treespec_lsp.logs.reading.errors import LoggedError, find_error
from treespec_lsp.logs.reading.scanner import LogError
from treespec_lsp.logs.reading.templates import pattern_of
from treespec_lsp.logs.reading.wordings import HINTS, VALUE_CAUSES
from treespec_lsp.rules.catalog import RULES
from treespec_lsp.rules.framework.records import Rule
from treespec_lsp.text.ranges import FileRange

if TYPE_CHECKING:
    from treespec_lsp.registrations import KnownTypes

_MOST_FAULTS = 5
_NAME_CAUSES = ("unknown-serialized-name", "unknown-operator")
_CLASS_CAUSES = ("unregistered-class", "no-serialized-name", "no-flatten-with-keys")


class Explanation(NamedTuple):
    """What to say of a log.

    Attributes:
        line: That of the error in the log; `None` if only the model tells what is wrong.
        general: What holds for every error of its cause.
        faults: What `check` finds in the `model`. They come before all else.
        failing_line: The project's own code that raised the error.
    """

    line: int | None
    general: Rule
    diagnosis: Diagnosis
    model: ModelFile | None = None
    faults: Sequence[Diagnostic] = ()
    failing_line: FileRange | None = None

    @property
    def steps(self) -> Sequence[str]:
        return self.diagnosis.steps or self.general.solutions

    @property
    def solutions(self) -> list[str]:
        """The help of each fault, and then the steps."""
        remedies = [as_sentence(fault.help) for fault in self.faults if fault.help]
        return list(dict.fromkeys([*remedies, *self.steps]))

    def as_rule(self) -> Rule:
        """The general record, with this error's summary, facts and steps."""
        triggers = [*(fault.message for fault in self.faults), *self.diagnosis.facts]
        if self.diagnosis.signature:
            triggers.append("\n".join(self.diagnosis.signature))
        return self.general._replace(
            summary=self.diagnosis.summary, triggers=triggers, solutions=self.solutions
        )


def explain_log(
    log: str, types: Callable[[], "KnownTypes"], model: ModelFile | None = None
) -> Explanation:
    """Raises `LogError` if the log holds no error that we know, and `check` finds none in `model`.

    Args:
        types: Called only for an error that the project's Python bears on.
    """
    try:
        error = known_error(log)
    except LogError:
        faults = model.faults(has_loaded=False) if model else []
        if not faults or faults[0].severity != "error":
            raise
        diagnosis = Diagnosis("The log holds no error that is known, but the model has a fault.")
        return Explanation(None, RULES[faults[0].rule], diagnosis, model, faults[:_MOST_FAULTS])
    return explain_error(error, types, model)


def known_error(log: str) -> LoggedError:
    """Raises `LogError`."""
    error = find_error(log)
    if error is not None and error.is_one_message:
        return error
    hint = next((hint for words, hint in HINTS.items() if words in log), None)
    if hint is None and error is not None:
        hint = "`treespec diff` compares the structures that the log prints"
    message = "found no error about a treespec to explain"
    raise LogError(f"{message}; {hint}" if hint else message)


def explain_error(
    error: LoggedError, types: Callable[[], "KnownTypes"], model: ModelFile | None
) -> Explanation:
    cause = error.wording.cause
    general = CAUSES[cause]._replace(message_pattern=pattern_of(error.wording.template))
    faults = model.faults(has_loaded=cause not in LOAD_CAUSES) if model else []
    # The faults that are of this error's kind go before others of their severity.
    faults.sort(key=lambda fault: (fault.severity != "error", fault.rule not in general.related))
    diagnosis = _diagnose(error, types, model)
    return Explanation(error.line, general, diagnosis, model, faults[:_MOST_FAULTS])


def _diagnose(
    error: LoggedError, types: Callable[[], "KnownTypes"], model: ModelFile | None
) -> Diagnosis:
    cause = error.wording.cause
    if cause in _NAME_CAUSES or cause in _CLASS_CAUSES:
        from treespec_lsp.logs.explaining.registrations import explain_class, explain_name

        explain = explain_name if cause in _NAME_CAUSES else explain_class
        return explain(error, types())
    if cause in LOAD_CAUSES:
        from treespec_lsp.logs.explaining.loads import explain_load

        return explain_load(error, model)
    if cause in VALUE_CAUSES:
        return explain_values(error, model)
    if error.wording.summary:
        return diagnosis_of_row(error)
    if cause == "leaf-count-mismatch":
        return explain_leaf_count(error)
    if cause == "checkpoint-mismatch":
        return explain_checkpoint(error)
    return explain_structures(error, model)
