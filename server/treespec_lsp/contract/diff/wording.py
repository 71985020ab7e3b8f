"""Puts a comparison into words for people. The texts may hold anything that the files do."""

from typing import NamedTuple

from treespec_core._internal import count
from treespec_lsp.contract.compare import Caller, Change, Comparison, Move, Subject

_BROKEN: dict[tuple[Caller, ...], str] = {
    ("python", "flat"): "all callers",
    ("python",): "Python callers",
    ("flat",): "flat callers",
}
_SPARED: dict[tuple[Caller, ...], str] = {("python",): "flat callers", ("flat",): "Python callers"}


class ChangeWords(NamedTuple):
    """`verdict` says for whom a change is compatible, if not for all. `place` may be empty."""

    verdict: str
    place: str
    message: str

    def __str__(self) -> str:
        return ": ".join(filter(None, self))


def change_words(change: Change) -> ChangeWords:
    return ChangeWords(_verdict(change), _place(change), _message(change))


def tally(comparison: Comparison) -> str:
    """Such as `1 breaking change and 2 compatible changes`; empty if there is none."""
    verdicts = [change.verdict for change in comparison.distinct_changes]
    kinds = [kind for kind in ("breaking", "possibly breaking", "compatible") if kind in verdicts]
    return " and ".join(count(verdicts.count(kind), f"{kind} change") for kind in kinds)


def move_place(move: Move) -> str:
    return _in_tree(move.spec, move.subject, move.label)


def tree_name(spec: str | None, subject: Subject) -> str:
    """`input`, `output of decoder`, or the name of a spec that is no program's."""
    return _in_tree(spec, subject, "") if spec else ""


def _verdict(change: Change) -> str:
    if change.breaking:
        return change.verdict
    if change.kind == "releases-dropped":
        return "note"
    if change.breaks_submodule:
        return "compatible for callers of the program"
    spared = _SPARED.get(change.breaks or ())
    return f"compatible for {spared}" if spared else "compatible"


def _place(change: Change) -> str:
    if change.names_its_place:
        return tree_name(change.spec, change.subject)
    where = _in_tree(change.spec, change.subject, change.label)
    return where if change.axis is None else f"{where}, axis {change.axis}"


def _in_tree(spec: str | None, subject: Subject, label: str) -> str:
    role, program = subject
    if role not in ("input", "output"):
        return ", at ".join(filter(None, [spec, label])) or "the root"
    # The label of a node that has no name already starts with the role, as `output[0]` does.
    has_role = label == role or label.startswith(f"{role}[")
    where = label if has_role else f"{role} {label}".rstrip()
    return f"{where} of {program}" if program else where


def _message(change: Change) -> str:
    message = change.message
    if change.shared_with:
        names = [
            label if axis in (None, change.axis) else f"{label} (axis {axis})"
            for label, axis in change.shared_with
        ]
        message += f"; shared with {', '.join(names)}"
    if change.breaks_submodule:
        return f"{message} [breaks only code that calls or replaces this submodule]"
    if change.breaks and change.is_certain:
        return f"{message} [breaks {_BROKEN[change.breaks]}]"
    return message
