"""Explains the errors about containers: two trees that differ, or a call of another structure."""

import re
from collections.abc import Sequence
from dataclasses import replace

from treespec_core._internal import count, quote
from treespec_lsp.contract.fit.given import GivenCall, given_call
from treespec_lsp.contract.fit.matching import fit
from treespec_lsp.contract.fit.misfits import Misfit
from treespec_lsp.contract.fit.runtimes import Runtime
from treespec_lsp.contract.fit.wording import misfit_help, misfit_message
from treespec_lsp.contract.labels import leaf_rows
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.signature.printing import signature_lines
from treespec_lsp.logs.explaining.diagnosis import Diagnosis, as_sentence, capped
from treespec_lsp.logs.explaining.model_file import OTHER_MODEL, ModelFile, ProgramInputs
from treespec_lsp.logs.reading.differences import PrintedAlikeError, compare_sides, with_names
from treespec_lsp.logs.reading.errors import LoggedError
from treespec_lsp.logs.reading.tracebacks import TRACEBACK
from treespec_lsp.logs.reading.wordings import CALL_CAUSES

_BY_POSITION = ("the one printed first", "the one printed second")
_MOST_STEPS = 10
_LONGEST_LISTING = 1 << 22
_ORBAX_ENTRY = re.compile(
    r"^ *+(\S[^\n]{0,500}):\s++- (?:Item|Source): ([^\n]*+)"
    r"(?s:.){0,5000}?- (?:Metadata|Target): ([^\n]*+)",
    re.M,
)


def explain_structures(error: LoggedError, model: ModelFile | None) -> Diagnosis:
    is_call = error.wording.cause in CALL_CAUSES
    called = called_program(error, model) if model and is_call else None
    summary = _summary(error)
    try:
        comparison = compare_sides(error._replace(was_raised=True), called and called.inputs)
    except PrintedAlikeError as alike:
        steps = []
        if error.wording.cause != "prefix-mismatch":
            steps.append("Define each class once, and build both trees after that.")
        return Diagnosis(summary, [as_sentence(str(alike))], steps)
    changes = comparison.distinct_changes
    lines = (
        change.message
        if change.names_its_place
        else f"{change.label or 'the root'}: {change.message}"
        for change in changes
    )
    facts = capped(lines, len(changes))
    if called is None:
        return Diagnosis(summary, [*facts, OTHER_MODEL] if is_call and model else facts)
    if error.wording.cause == "call-mismatch":
        return Diagnosis(summary, facts, _structure_steps(error, called.inputs))
    signature = signature_lines(replace(called.program, outputs=None))
    return Diagnosis(summary, facts, _keyword_steps(error, called.inputs), signature)


def called_program(error: LoggedError, model: ModelFile) -> ProgramInputs | None:
    """The first of the model's programs that takes the call which the error says was expected."""
    expected = _call(error, "expected", with_custom_types=False)
    for each in model.programs:
        if not fit(each.inputs, expected, Runtime()):
            return each
    return None


def explain_leaf_count(error: LoggedError) -> Diagnosis:
    spec = error.sides["expected"].structure.contract
    leaves = count(spec.tree.num_leaves, "leaf", "leaves")
    values = count(int(error.details["count"]), "value")
    rows = (f"leaf {number}: {row.label or '*'}" for number, row in enumerate(leaf_rows(spec)))
    facts = capped(rows, spec.tree.num_leaves)
    return Diagnosis(f"A spec with {leaves} was given {values}.", facts)


def explain_checkpoint(error: LoggedError) -> Diagnosis:
    """Orbax lists each path at which the target and the checkpoint differ."""
    listing = error.stream.text[error.offset : error.offset + _LONGEST_LISTING]
    listing = error.stream.line_break.sub("\n", listing.partition(TRACEBACK)[0])
    facts = []
    for path, target, stored in _ORBAX_ENTRY.findall(listing.partition("If this mismatch")[0]):
        if target.strip() == "MISSING":
            facts.append(f"{path}: only the checkpoint has it")
        elif stored.strip() == "MISSING":
            facts.append(f"{path}: only the target has it")
        else:
            facts.append(f"{path}: the checkpoint has `{stored:.80}`, the target `{target:.80}`")
    summary = "The checkpoint has another structure than the target that it is restored into."
    return Diagnosis(summary, capped(facts, len(facts)))


def _summary(error: LoggedError) -> str:
    is_in_order = error.sides["expected"].end < error.sides["found"].end
    expected, found = error.wording.sides or (_BY_POSITION if is_in_order else _BY_POSITION[::-1])
    return f"Two structures do not fit: {expected} (expected) and {found} (found)."


def _call(error: LoggedError, side: str, *, with_custom_types: bool = True) -> GivenCall:
    """A log has the names of classes where a file has their serialized names."""
    call = given_call(error.sides[side].structure.contract, with_custom_types=with_custom_types)
    if error.wording.cause == "keyword-mismatch":
        return GivenCall(None, dict.fromkeys(call.kwargs or ()))
    return call


def _structure_steps(error: LoggedError, inputs: Contract) -> list[str]:
    expected = with_names(error.sides["expected"].structure.contract, inputs)
    if expected.call is None:
        return []
    steps = []
    for misfit in fit(expected, _call(error, "found"), Runtime())[:_MOST_STEPS]:
        if remedy := misfit_help(misfit, expected):
            steps.append(f"{misfit_message(misfit, expected)}: {remedy}")
    return steps


def _keyword_steps(error: LoggedError, inputs: Contract) -> Sequence[str]:
    misfits = fit(inputs, _call(error, "found"), Runtime())
    return [step for misfit in misfits for step in _how_to_pass(misfit)]


def _how_to_pass(misfit: Misfit) -> list[str]:
    if misfit.kind == "positional-by-keyword":
        return [f"Pass {quote(misfit.path[0])} by position, as argument {misfit.expected}."]
    if misfit.meant:
        return [f"Write {quote(misfit.meant)} in place of {quote(misfit.path[0])}."]
    if misfit.kind == "unknown-keyword":
        return [f"Leave out {quote(misfit.path[0])}, or export again with it."]
    return [f"Pass {quote(name)} by keyword." for name in misfit.keys]
