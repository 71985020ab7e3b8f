"""Compares all that two files say about their programs: the trees, the leaves and the sizes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from treespec_lsp.contract.compare import (
    Caller,
    Change,
    Comparison,
    ContractPair,
    NotCompared,
    Subject,
    added_spec,
    pair_contracts,
    removed_spec,
)
from treespec_lsp.contract.diff.callers import ALL_CALLERS, broken_callers
from treespec_lsp.contract.diff.leaves import LeafComparison, PairedLeaves
from treespec_lsp.contract.fit.runtimes import Runtime
from treespec_lsp.contract.leaves import Tensor
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.program import Program, ProgramFacts
from treespec_lsp.contract.signature.normal_form import normalise_program
from treespec_lsp.contract.signature.unrecorded import unrecorded


def compare_programs(
    old: Sequence[Program],
    new: Sequence[Program],
    *,
    caller: Caller | None = None,
    structure_only: bool = False,
    release: tuple[int, int] | None = None,
) -> Comparison:
    """Raises `PairingError`.

    Args:
        caller: Whom to judge for. Without one, a change is breaking if it breaks anyone, but for
            the order of keywords, which counts only if the runtime minds it.
        release: The torch that Python callers have; by default the newest.
    """
    old_owners, new_owners = _owners(old), _owners(new)
    paired, removed, added = pair_contracts(list(old_owners), list(new_owners))
    judge = _Judge(caller, release, has_leaves=not structure_only)
    changes, moves = [], []
    not_compared: list[NotCompared] = []
    for before, after in paired:
        owners = old_owners[before], new_owners[after]
        subject = Subject(before.role or after.role, owners[0].name or owners[1].name)
        pair = ContractPair(_with_known_guards(before, after, owners[0].facts), after)
        found = judge.changes(pair, *owners)
        changes += [change._replace(subject=subject) for change in found]
        moves += [move._replace(subject=subject) for move in pair.moves()]
        if structure_only or (owners[0].facts.is_submodule and caller):
            continue
        # Omit "not compared" for lone specs that already differ.
        is_lone = not (subject.role or any(owner.facts.omissions for owner in owners))
        if not (is_lone and any(change.breaking for change in changes)):
            not_compared += _not_compared(pair, subject, owners[0].facts, owners[1].facts)
    for contract in removed:
        change = removed_spec(contract)._replace(subject=_subject(contract, old_owners))
        changes.append(judge.of_submodule(change, old_owners[contract]))
    changes += [added_spec(side)._replace(subject=_subject(side, new_owners)) for side in added]
    has_leaves = all(any(side.leaves for side in owners) for owners in (old_owners, new_owners))
    not_compared = list(dict.fromkeys(not_compared))
    return Comparison(changes, moves, not_compared, has_leaves and not structure_only)


class _Judge:
    """Finds the changes of each pair of contracts, and says whom they break."""

    def __init__(
        self, caller: Caller | None, release: tuple[int, int] | None, has_leaves: bool
    ) -> None:
        self._caller, self._has_leaves = caller, has_leaves
        self._python = Runtime("torch", release)
        self._inputs: dict[Program, LeafComparison] = {}

    def changes(self, pair: ContractPair, old: Program, new: Program) -> list[Change]:
        of_tree, of_leaves = pair.changes, self._of_leaves(pair, old)
        roles = pair.old.role, pair.new.role
        if "sample" not in roles and (any(roles) or self._caller):
            is_flat = old.facts.takes_flat_list or new.facts.takes_flat_list
            of_tree = [self._judged(change, pair, is_flat) for change in of_tree]
            of_leaves = [
                change._replace(breaks=ALL_CALLERS if change.breaking else ())
                for change in of_leaves
            ]
        return [self.of_submodule(change, old) for change in (*of_tree, *of_leaves)]

    def of_submodule(self, change: Change, program: Program) -> Change:
        """Neither kind of caller sees a call inside the program."""
        if not program.facts.is_submodule:
            return change
        is_breaking = change.breaking and not self._caller
        return change._replace(breaking=is_breaking, breaks=(), breaks_submodule=change.breaking)

    def _judged(self, change: Change, pair: ContractPair, is_flat: bool) -> Change:
        broken = broken_callers(change, pair, self._python)
        if self._caller:
            is_breaking = self._caller in broken
        else:
            is_breaking = change.breaking or "python" in broken or (is_flat and "flat" in broken)
        return change._replace(breaking=is_breaking, breaks=broken)

    def _of_leaves(self, pair: ContractPair, old: Program) -> list[Change]:
        if not (self._has_leaves and pair.old.leaves and pair.new.leaves):
            return []
        if pair.old.role == "output":
            inputs = self._inputs.get(old) or _compare_inputs(pair.old.inputs, pair.new.inputs)
            found = inputs.of_outputs(PairedLeaves(pair))
        else:
            self._inputs[old] = LeafComparison(PairedLeaves(pair))
            found = self._inputs[old].of_inputs()
        return sorted(found, key=lambda change: (change.nodes, change.axis or 0))


def _compare_inputs(old: Contract | None, new: Contract | None) -> LeafComparison:
    """The sizes of outputs follow from the inputs, also where only outputs are compared."""
    return LeafComparison(PairedLeaves(ContractPair(old, new)) if old and new else None)


def _owners(programs: Sequence[Program]) -> dict[Contract, Program]:
    """Each contract in normal form, with the program that it belongs to."""
    normal = map(normalise_program, programs)
    return {contract: program for program in normal for contract in program.contracts}


def _subject(contract: Contract, owners: dict[Contract, Program]) -> Subject:
    return Subject(contract.role, owners[contract].name)


def _with_known_guards(old: Contract, new: Contract, facts: ProgramFacts) -> Contract:
    """Up to 2.8 torch stored no guards and checked none, so each guard of a later file is new."""
    if facts.made_for not in ("torch-export", "stored-signature") or facts.takes_flat_list:
        return old
    if old.constraints.guards is not None or new.constraints.guards is None:
        return old
    return replace(old, constraints=old.constraints._replace(guards=()))


def _not_compared(
    pair: ContractPair, subject: Subject, old: ProgramFacts, new: ProgramFacts
) -> Iterator[NotCompared]:
    missing = {"old": list(unrecorded(pair.old, old)), "new": list(unrecorded(pair.new, new))}
    for aspect in dict.fromkeys(missing["old"] + missing["new"]):
        sides = tuple(side for side in missing if aspect in missing[side])
        yield NotCompared(subject.program, aspect, sides)
    devices = {"old": _devices(pair.old), "new": _devices(pair.new)}
    sides = tuple(side for side in devices if devices[side] == {None})
    is_stored = old.origin == new.origin == "stored-signature"
    if sides and subject.role == "input" and (is_stored or any(set().union(*devices.values()))):
        yield NotCompared(subject.program, "devices", sides)


def _devices(contract: Contract) -> set[str | None]:
    return {leaf.device for leaf in contract.leaves if isinstance(leaf, Tensor)}
