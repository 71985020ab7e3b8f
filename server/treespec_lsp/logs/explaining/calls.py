"""Explains the errors about a structure or a call, with the model's signature if there is one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from treespec_core._internal import count, quote
from treespec_lsp.contract.labels import leaf_rows
from treespec_lsp.contract.leaves import symbols_of
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.program import Program
from treespec_lsp.contract.signature.normal_form import normalise_program
from treespec_lsp.contract.signature.printing import (
    signature_lines,
    where_clauses,
)
from treespec_lsp.logs.explaining.findings import Findings
from treespec_lsp.logs.reading.differences import PrintedAlikeError, compare_sides
from treespec_lsp.logs.reading.errors import LoggedError
from treespec_lsp.logs.reading.wordings import CALL_CAUSES

_MOST_FACTS = 100
_BY_POSITION = ("the one printed first", "the one printed second")
_OTHER_MODEL = "The model's inputs are not those in the error, so another model raised it."
_NAME_THE_MODEL = "With `--model FILE`, this shows the part of the signature that the call broke."
# An input as a guard names it, such as `batch.extras['cost']` in `...['cost'].size()[0] == 2`.
_INPUT = re.compile(r"(?<![\w.'\"])[^\W\d]\w*(?:\.\w++(?!\()|\[[^\]]*\])*")
_STEP = re.compile(r"[^\[\].'\"]+")


def explain_structures(error: LoggedError, model: Sequence[Program]) -> Findings:
    wording, expected = error.wording, error.sides["expected"].structure.contract
    is_call = wording.cause in CALL_CAUSES
    is_keywords = wording.cause == "keyword-mismatch"
    fitting = (
        it for it in _programs(model) if it.inputs and _fits(it.inputs, expected, is_keywords)
    )
    program = next(fitting, None) if is_call else None
    in_order = error.sides["expected"].end < error.sides["found"].end
    sides = wording.sides or (_BY_POSITION if in_order else _BY_POSITION[::-1])
    summary = f"Two structures do not fit: {sides[0]} (expected) and {sides[1]} (found)."
    try:
        changes = compare_sides(
            error._replace(was_raised=True), program.inputs if program else None
        ).distinct_changes
    except PrintedAlikeError as alike:
        reason = str(alike)
        step = "Define each class once, and build both trees after that."
        return Findings(
            summary,
            [f"{reason[0].upper()}{reason[1:]}."],
            [step] * (wording.cause != "prefix-mismatch"),
        )
    facts = [
        it.message if it.kind == "arguments-wrapped" else f"{it.label or 'the root'}: {it.message}"
        for it in changes
    ]
    facts = _capped(facts, len(facts))
    if is_call and model and program is None:
        facts.append(_OTHER_MODEL)
    if not (program and program.inputs and is_keywords):
        return Findings(summary, facts)
    steps = list(_keyword_steps(program.inputs, error.sides["found"].structure.contract))
    return Findings(summary, facts, steps, _call_lines(program))


def explain_guard(error: LoggedError, model: Sequence[Program]) -> Findings:
    guard = error.details["guard"].strip().removesuffix("')").partition(". If you meant")[0]
    if subject := error.details.get("input"):
        # torch writes `*args[0].shape[1]`, or for a keyword `'mask'.shape[1]`.
        subject = re.sub(r"^\*|^'(\w+)'", r"\1", subject)
        subject = re.sub(r"\.shape(?=(\[\d+\])?$)", ".size()", subject)
        if subject.endswith(".size()"):  # The number of dimensions is wrong.
            guard = guard.removesuffix(")")
        summary = f"The exported program needs `{subject}` to be {guard.removesuffix('.')}."
    else:
        summary = f"The call breaks a condition of the exported program: `{guard}`."
    named = {tuple(_STEP.findall(each)) for each in _INPUT.findall(subject or guard)}
    for program in _programs(model):
        if program.inputs and (lines := _lines_about(program.inputs, named)):
            return Findings(summary, signature=lines)
    return Findings(summary, [_OTHER_MODEL if model else _NAME_THE_MODEL])


def explain_leaf_count(error: LoggedError) -> Findings:
    spec = error.sides["expected"].structure.contract
    leaves = count(spec.tree.num_leaves, "leaf", "leaves")
    values = count(int(error.details["count"]), "value")
    rows = (f"leaf {number}: {row.label or '*'}" for number, row in enumerate(leaf_rows(spec)))
    facts = _capped(rows, spec.tree.num_leaves)
    return Findings(f"A spec with {leaves} was given {values}.", facts)


def _capped(facts: Iterable[str], total: int) -> list[str]:
    more = total - _MOST_FACTS
    return [*islice(facts, _MOST_FACTS)] + [f"... and {more:,} more"] * (more > 0)


def _programs(model: Sequence[Program]) -> list[Program]:
    return [each for each in map(normalise_program, model) if each.inputs and each.inputs.call]


def _keywords(contract: Contract) -> Sequence[str]:
    return contract.nodes[contract.call.kwargs].context if contract.call else ()


def _fits(inputs: Contract, printed: Contract, only_keywords: bool) -> bool:
    """A log has the names of classes where a file has their serialized names, so shapes decide."""
    if set(_keywords(inputs)) != set(_keywords(printed)):
        return False
    return only_keywords or [it.arity for it in inputs.nodes] == [it.arity for it in printed.nodes]


def _keyword_steps(inputs: Contract, call: Contract) -> Iterator[str]:
    positional = (inputs.call and inputs.call.positional_names) or ()
    expected, given = _keywords(inputs), _keywords(call)
    for name in given:
        if name in positional:
            yield f"Pass {quote(name)} by position, as argument {positional.index(name)}."
        elif name not in expected:
            yield f"Leave out {quote(name)}, or export again with it."
    yield from (f"Pass {quote(name)} by keyword." for name in expected if name not in given)


def _call_lines(program: Program) -> list[str]:
    return [it for it in signature_lines(replace(program, outputs=None)) if not it.startswith("#")]


def _lines_about(inputs: Contract, named: set[tuple[str, ...]]) -> list[str]:
    """The leaves that are named, and the conditions on their sizes."""
    lines, leaves = [], []
    for number, row in enumerate(leaf_rows(inputs)):
        side, *steps = _STEP.findall(row.key_path)
        by_path = ("args", *steps) if side == "0" else tuple(steps)
        if not named.isdisjoint([tuple(_STEP.findall(row.label)), by_path]):
            leaves.append(leaf := inputs.leaf(number))
            lines.append(f"{row.label}: {str(leaf) or 'Any'}")
    symbols = {symbol.name for symbol in symbols_of(leaves)}
    clauses = [it for it in where_clauses(inputs) if symbols & set(re.findall(r"\w+", it))]
    return lines + [f"where {', '.join(clauses)}"] * bool(clauses)
