"""Finds the error in a log, and hands it to what explains its cause."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from treespec_lsp.contract.program import Program
from treespec_lsp.logs.explaining.calls import explain_guard, explain_leaf_count, explain_structures
from treespec_lsp.logs.explaining.causes import CAUSES
from treespec_lsp.logs.explaining.findings import Findings
from treespec_lsp.logs.reading.errors import LoggedError, find_error, pattern_of
from treespec_lsp.logs.reading.scanner import LogError
from treespec_lsp.logs.reading.wordings import HINTS
from treespec_lsp.rules.framework.records import Rule

if TYPE_CHECKING:
    from treespec_lsp.registrations import KnownTypes
    from treespec_lsp.registrations.records import Registry


class Explanation(NamedTuple):
    """An error on a `line` of a log. `general` is what holds for every error of its cause."""

    line: int
    general: Rule
    findings: Findings

    @property
    def steps(self) -> Sequence[str]:
        return self.findings.steps or self.general.solutions

    def as_rule(self) -> Rule:
        """The general record, with this error's summary, facts and steps."""
        summary, facts, _, signature, _ = self.findings
        triggers = [*facts, "\n".join(signature)] if signature else facts
        return self.general._replace(summary=summary, triggers=triggers, solutions=self.steps)


def explain_log(
    log: str, types: Callable[[], "KnownTypes"], model: Sequence[Program] = ()
) -> Explanation:
    """Raises `LogError` if the log holds no error that we know.

    Args:
        types: Called only for an error that the project's Python bears on.
        model: The contracts of the model that raised the error.
    """
    error = find_error(log)
    if error is None or not error.is_one_message:
        hints = [hint for words, hint in HINTS.items() if words in log]
        hints += ["`treespec diff` compares the structures that the log prints"] * bool(error)
        raise LogError("; ".join(["found no error about a treespec to explain", *hints[:1]]))
    if error.wording.cause == "leaf-count-mismatch":
        findings = explain_leaf_count(error)
    elif error.sides:
        findings = explain_structures(error, model)
    elif error.wording.cause == "guard-failed":
        findings = explain_guard(error, model)
    else:
        from treespec_lsp.logs.explaining import registrations

        explain = (
            registrations.explain_name if "name" in error.details else registrations.explain_class
        )
        findings = explain(error, _registry(error, log), registrations.from_source_alone(types()))
    general = CAUSES[error.wording.cause]._replace(
        message_pattern=pattern_of(error.wording.template)
    )
    return Explanation(error.line, general, findings)


def _registry(error: LoggedError, log: str) -> "Registry":
    if error.wording.cause == "unknown-operator":
        return "operator"
    if error.wording.library == "JAX":
        return "jax-export"
    # LitData has a copy of torch's code, which raises the same errors about its own registry.
    return "litdata" if "litdata/utilities/_pytree.py" in log.replace("\\", "/") else "torch"
