"""Explains the errors about a size, a dtype or a constant, with the model's signature."""

import re
from collections.abc import Sequence
from dataclasses import replace

from treespec_lsp.contract.labels import label
from treespec_lsp.contract.leaves import Tensor, symbols_of
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.signature.input_paths import leaf_number
from treespec_lsp.contract.signature.printing import signature_lines, where_clauses
from treespec_lsp.contract.sizes.expressions import symbols_in
from treespec_lsp.logs.explaining.diagnosis import Diagnosis, diagnosis_of_row
from treespec_lsp.logs.explaining.model_file import OTHER_MODEL, ModelFile, ProgramInputs
from treespec_lsp.logs.reading.errors import LoggedError

# An input as a guard names it, such as `batch.extras['cost']` in `...['cost'].size()[0] == 2`.
_INPUT = re.compile(r"(?<![\w.'\"])[^\W\d]\w*(?:\.\w++(?!\()|\[[^\]]*\])*")
_STEP = re.compile(r"""\[(?P<index>\d{1,9})\]|\[['"](?P<key>[^\]]*)['"]\]|(?P<name>\w+)""")


def explain_values(error: LoggedError, model: ModelFile | None) -> Diagnosis:
    diagnosis = diagnosis_of_row(error) if error.wording.summary else Diagnosis(_summary(error))
    if model is None:
        return diagnosis._replace(model_would_show="the part of the signature that the call broke")
    if lines := broken_signature(error, model):
        return diagnosis._replace(signature=lines)
    return diagnosis._replace(facts=[OTHER_MODEL])


def broken_signature(error: LoggedError, model: ModelFile) -> list[str]:
    """The lines about the inputs that the error names, or about all if it names none.

    There are none if the model has no such input.
    """
    is_flat_list = error.wording.library == "ExecuTorch"
    for each in model.programs:
        if each.program.facts.takes_flat_list != is_flat_list:
            continue
        if error.details.keys().isdisjoint(("leaf", "guard")):
            return signature_lines(replace(each.program, outputs=None))
        if numbers := _named_leaves(error, each):
            return _lines_about(each.inputs, numbers)
    return []


def _summary(error: LoggedError) -> str:
    guard, subject = _guard(error), _subject(error)
    if subject is None:
        return f"The call breaks a condition of the exported program: `{guard}`."
    if subject.endswith(".size()"):  # The number of dimensions is wrong.
        guard = guard.removesuffix(")")
    return f"The exported program needs `{subject}` to be {guard.removesuffix('.')}."


def _guard(error: LoggedError) -> str:
    return error.details["guard"].strip().removesuffix("')").partition(". If you meant")[0]


def _subject(error: LoggedError) -> str | None:
    """torch writes `*args[0].shape[1]`, or for a keyword `'mask'.shape[1]`."""
    if "input" not in error.details:
        return None
    subject = re.sub(r"^\*|^'(\w+)'", r"\1", error.details["input"])
    return re.sub(r"\.shape(?=(\[\d+\])?$)", ".size()", subject)


def _named_leaves(error: LoggedError, program: ProgramInputs) -> list[int]:
    inputs = program.inputs
    if "leaf" in error.details:
        numbers = list(range(inputs.tree.num_leaves))
        if error.wording.library == "AOTInductor":  # It is given only the tensors.
            numbers = [number for number in numbers if isinstance(inputs.leaf(number), Tensor)]
        position = int(error.details["leaf"])
        return numbers[position : position + 1]
    names = _INPUT.findall(_subject(error) or _guard(error))
    found = {_find_leaf(program.as_stored, _path(name)) for name in names}
    return sorted(number for number in found if number is not None)


def _path(name: str) -> tuple[object, ...]:
    return tuple(
        int(step["index"]) if step["index"] else step["name"] or step["key"]
        for step in _STEP.finditer(name)
    )


def _find_leaf(inputs: Contract, path: tuple[object, ...]) -> int | None:
    """Without its guards, torch calls the positional arguments `args[0]` and so on."""
    number = leaf_number(inputs, path)
    if number is not None or inputs.call is None:
        return number
    positional = [f"args_{position}" for position in range(inputs.nodes[inputs.call.args].arity)]
    keywords = inputs.nodes[inputs.call.kwargs].context
    return leaf_number(replace(inputs, argument_names=[*positional, *keywords]), path)


def _lines_about(inputs: Contract, numbers: Sequence[int]) -> list[str]:
    """These leaves, and the conditions on their sizes."""
    lines = [
        f"{label(inputs, inputs.leaf_index(number))}: {str(inputs.leaf(number)) or 'Any'}"
        for number in numbers
    ]
    symbols = set(symbols_of(map(inputs.leaf, numbers)))
    ranges, guards = inputs.constraints.ranges, inputs.constraints.guards or ()
    about_these = inputs.constraints._replace(
        ranges={size: ranges[size] for size in ranges if symbols.intersection(symbols_in(size))},
        guards=[guard for guard in guards if symbols.intersection(symbols_in(guard))],
    )
    if clauses := where_clauses(replace(inputs, constraints=about_these)):
        lines.append(f"where {', '.join(clauses)}")
    return lines
