"""Compares all that two files say about their programs: the trees, the leaves and the sizes."""

from collections.abc import Iterator, Sequence
from functools import cache

from treespec_core._internal import paired_leaves
from treespec_lsp.contract.compare import (
    Caller,
    Change,
    Comparison,
    NotCompared,
    compare_contracts,
    pair_contracts,
)
from treespec_lsp.contract.diff.callers import broken_callers, leaves_kept_in_place
from treespec_lsp.contract.diff.leaves import LeafChange, LeafComparison, Pairs
from treespec_lsp.contract.labels import label
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.program import Program
from treespec_lsp.contract.signature.normal_form import normalise_program
from treespec_lsp.contract.signature.unrecorded import unrecorded

_WHOM: dict[tuple[Caller, ...], str] = {
    ("python", "flat"): " [breaks all callers]",
    ("python",): " [breaks Python callers]",
    ("flat",): " [breaks flat callers]",
    (): "",
}


def compare_programs(
    old: Sequence[Program],
    new: Sequence[Program],
    *,
    caller: Caller | None = None,
    structure_only: bool = False,
) -> Comparison:
    """Raises `PairingError`.

    Args:
        caller: Whom to judge for. Without one, a change is breaking if it breaks anyone, but for
            the order of keywords, which counts only if the runtime has no keywords.
    """
    result = Comparison([], [], [])
    old_owners, new_owners = _owners(old), _owners(new)
    pairs, unpaired = pair_contracts(list(old_owners), list(new_owners))
    leaf_comparison = cache(_leaf_comparison)
    for before, after in pairs:
        old_facts, new_facts = old_owners[before].facts, new_owners[after].facts
        structure, first = compare_contracts([before], [after]), len(result.changes)
        moved = {move.old_index: move.new_index for move in structure.moves}
        is_program = before.role != "sample" != after.role and bool(
            before.role or after.role or caller
        )
        for change in structure.changes:
            if is_program:
                broken = tuple(broken_callers(change, before, after, moved))
                change = _judged(
                    change, broken, caller, old_facts.takes_flat_list or new_facts.takes_flat_list
                )
            result.changes.append(change)
        result.moves.extend(structure.moves)
        if before.leaves and after.leaves and not structure_only:
            paired = _pairs(before, after)
            if before.role == "output":
                inputs = leaf_comparison(before.inputs, after.inputs)
                found = list(inputs.of_outputs(before, after, paired))
            else:
                found = list(leaf_comparison(before, after).of_inputs())
            result.changes.extend(_leaf_changes(found, before, after, dict(paired), is_program))
        if old_facts.is_submodule:
            result.changes[first:] = [_of_submodule(it, caller) for it in result.changes[first:]]
        if structure_only or (old_facts.is_submodule and caller):
            continue
        # Omit "not compared" for lone specs that already differ.
        is_bare = not (before.role or after.role or old_facts.omissions or new_facts.omissions)
        if not (is_bare and any(change.breaking for change in result.changes)):
            result.not_compared.extend(
                _not_compared(before, after, old_owners[before], new_owners[after])
            )
    submodules = {side.name for side, program in old_owners.items() if program.facts.is_submodule}
    result.changes.extend(
        _of_submodule(it, caller) if it.spec in submodules else it for it in unpaired
    )
    return result._replace(not_compared=list(dict.fromkeys(result.not_compared)))


def _owners(programs: Sequence[Program]) -> dict[Contract, Program]:
    """Each contract in normal form, with the program that it belongs to."""
    normal = map(normalise_program, programs)
    return {contract: program for program in normal for contract in program.contracts}


def _leaf_comparison(old: Contract | None, new: Contract | None) -> LeafComparison:
    return LeafComparison(old, new, _pairs(old, new) if old and new else ())


def _pairs(old: Contract, new: Contract) -> Pairs:
    pairs = paired_leaves(old.tree, new.tree)
    if len(pairs) < old.tree.num_leaves:
        for change in compare_contracts([old], [new]).distinct_changes:
            pairs += leaves_kept_in_place(change, old, new)
    return sorted(pairs)


def _judged(
    change: Change, broken: tuple[Caller, ...], caller: Caller | None, is_flat: bool
) -> Change:
    is_breaking = caller in broken if caller else change.breaking or (is_flat and "flat" in broken)
    return change._replace(
        breaking=is_breaking, breaks=broken, message=change.message + _WHOM[broken]
    )


def _of_submodule(change: Change, caller: Caller | None) -> Change:
    """Neither kind of caller sees a call inside the program."""
    message = change.message.removesuffix(_WHOM[change.breaks or ()])
    if change.breaking:
        message += " [breaks only code that calls or replaces this submodule]"
    return change._replace(breaking=change.breaking and not caller, breaks=(), message=message)


def _leaf_changes(
    found: list[LeafChange], old: Contract, new: Contract, paired: dict[int, int], is_program: bool
) -> Iterator[Change]:
    for leaf, kind, message, effect, axis, witness in sorted(
        found, key=lambda it: (it.leaf or 0, it.axis or 0)
    ):
        nodes = (0, 0) if leaf is None else (old.leaf_index(leaf), new.leaf_index(paired[leaf]))
        broken: tuple[Caller, ...] = () if effect == "harmless" else ("python", "flat")
        yield Change(
            old.name,
            old.key_path(nodes[0]),
            label(old, nodes[0]),
            kind,
            bool(broken),
            message + (_WHOM[broken] if is_program and effect == "breaks" else ""),
            nodes=nodes,
            breaks=broken if is_program else None,
            is_certain=effect != "may-break",
            axis=axis,
            witness={symbol.name: value for symbol, value in witness.items()} if witness else None,
        )


def _not_compared(
    old: Contract, new: Contract, old_program: Program, new_program: Program
) -> Iterator[NotCompared]:
    missing = {
        "old": list(unrecorded(old, old_program.facts)),
        "new": list(unrecorded(new, new_program.facts)),
    }
    for aspect in dict.fromkeys(missing["old"] + missing["new"]):
        yield NotCompared(
            old_program.name or new_program.name,
            aspect,
            tuple(side for side in missing if aspect in missing[side]),
        )
