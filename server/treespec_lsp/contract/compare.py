"""Compares the trees of two contracts, and holds the records of a comparison."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from treespec_core import Difference, keystr
from treespec_core._internal import (
    LEAF,
    KeyEntry,
    located_differences,
    paired_leaves,
    subspec,
)
from treespec_lsp.contract import compare_wording as words
from treespec_lsp.contract.labels import label
from treespec_lsp.contract.model import Contract, Role


class PairingError(ValueError):
    """It is not clear which specs to compare."""


Caller = Literal["python", "flat"]


class Subject(NamedTuple):
    """Whose tree a change is in. `program` is empty for the only or the main one."""

    role: Role | None = None
    program: str = ""


class Change(NamedTuple):
    """One difference. It is `breaking` if code written for the old spec fails or misreads.

    Attributes:
        message: What has changed, and nothing of whom that breaks. `change_words` adds the rest.
        completes_rename: Whether this adds the key that takes the place of a removed one.
        nodes: The index in the old and in the new tree of the node that differs.
        renamed: The same for the child of a key that was renamed.
        breaks: Whom it breaks; `None` unless the specs are those of a program.
        breaks_submodule: Whether it breaks a call inside the program, which no caller sees.
        is_certain: False if it counts as breaking because that could not be ruled out.
        witness: Values for the symbols of the old signature that show the break.
        shared_with: The label and the axis of each other leaf that has changed with this one.
        names_its_place: Whether the message says where, so that the label adds nothing.
    """

    spec: str | None
    key_path: str
    label: str
    kind: str
    breaking: bool
    message: str
    completes_rename: bool = False
    nodes: tuple[int, int] | None = None
    renamed: tuple[int, int] | None = None
    breaks: tuple[Caller, ...] | None = None
    breaks_submodule: bool = False
    is_certain: bool = True
    axis: int | None = None
    witness: dict[str, int] | None = None
    shared_with: Sequence[tuple[str, int | None]] = ()
    names_its_place: bool = False
    subject: Subject = Subject()

    @property
    def verdict(self) -> str:
        if not self.breaking:
            return "compatible"
        return "breaking" if self.is_certain else "possibly breaking"

    @property
    def place(self) -> str:
        """The label, with the axis if one is meant."""
        return self.label if self.axis is None else f"{self.label}, axis {self.axis}"


class NotCompared(NamedTuple):
    """An aspect of a program that the `old` file, the `new` one or both do not record."""

    program: str
    aspect: str
    missing_in: tuple[str, ...]

    def __str__(self) -> str:
        files = (
            "neither file records"
            if self.missing_in[1:]
            else f"the {self.missing_in[0]} file does not record"
        )
        return f"{self.program + ': ' if self.program else ''}{files} {self.aspect}"


class Move(NamedTuple):
    """A leaf that both specs have, at different flat indices."""

    spec: str | None
    label: str
    old_index: int
    new_index: int
    subject: Subject = Subject()


class Comparison(NamedTuple):
    """With `has_leaves`, dtypes, sizes and constants were compared too."""

    changes: list[Change]
    moves: list[Move]
    not_compared: list[NotCompared]
    has_leaves: bool = False

    @property
    def distinct_changes(self) -> list[Change]:
        """The changes as a person counts them: a renamed key is one."""
        return [change for change in self.changes if not change.completes_rename]

    @property
    def is_breaking(self) -> bool:
        return any(change.breaking for change in self.changes)


def compare_contracts(old: Sequence[Contract], new: Sequence[Contract]) -> Comparison:
    """Compare the trees alone. Raises `PairingError`."""
    paired, removed, added = pair_contracts(old, new)
    pairs = [ContractPair(*sides) for sides in paired]
    changes = [change for pair in pairs for change in pair.changes]
    changes += [*map(removed_spec, removed), *map(added_spec, added)]
    return Comparison(changes, [move for pair in pairs for move in pair.moves()], [])


def pair_contracts(
    old: Sequence[Contract], new: Sequence[Contract]
) -> tuple[list[tuple[Contract, Contract]], list[Contract], list[Contract]]:
    """Pair by name, or as they are if each side has one. Then come those left of either side."""
    if len(old) == len(new) == 1:
        return [(old[0], new[0])], [], []
    before, after = ({spec.name: spec for spec in side} for side in (old, new))
    if None in before or None in after:
        names = ", ".join(spec.name for spec in (*old, *new) if spec.name)
        raise PairingError(f"one file is a single spec and the other has several: {names}")
    return (
        [(spec, after[name]) for name, spec in before.items() if name in after],
        [spec for name, spec in before.items() if name not in after],
        [spec for name, spec in after.items() if name not in before],
    )


def removed_spec(old: Contract) -> Change:
    return Change(old.name, "", "", "spec-removed", True, "the new file has no such spec")


def added_spec(new: Contract) -> Change:
    return Change(new.name, "", "", "spec-added", False, "the old file has no such spec")


class ContractPair:
    """An old and a new contract, and how their trees differ."""

    def __init__(self, old: Contract, new: Contract) -> None:
        self.old, self.new = old, new
        self.name = old.name or new.name
        self._calls = (old.call, new.call) if old.call and new.call else None
        self._children: dict[tuple[Contract, int], dict[KeyEntry, int]] = {}

    @cached_property
    def changes(self) -> list[Change]:
        slip = self._packed_arguments() or self._packed_keywords()
        if slip:
            return [slip]
        differences = located_differences(self.old.tree, self.new.tree)
        return [*self._renamed_arguments(), *(self._change(*found) for found in differences)]

    @cached_property
    def leaves(self) -> list[tuple[int, int]]:
        """The old and the new flat index of each leaf that both have."""
        return paired_leaves(self.old.tree, self.new.tree)

    @cached_property
    def moved(self) -> dict[int, int]:
        """The new flat index of each old leaf whose index changes."""
        return {old: new for old, new in self.leaves if old != new}

    def moves(self) -> list[Move]:
        if not self.moved:
            return []
        old, new = (
            [index for index, node in enumerate(side.nodes) if node is LEAF]
            for side in (self.old, self.new)
        )
        return [Move(self.name, self._label(old[a], new[b]), a, b) for a, b in self.moved.items()]

    def _change(self, difference: Difference, old_index: int, new_index: int) -> Change:
        are_keywords = bool(self._calls and old_index == self._calls[0].kwargs)
        is_added = difference.kind == "key-added"
        where, child, renamed = self._label(old_index, new_index), None, None
        if is_added or difference.kind == "key-removed":
            side, parent = (self.new, new_index) if is_added else (self.old, old_index)
            child = self._keys(side, parent).get(difference.path[-1])
            if child is not None:
                where = label(side, child) or where
            if child is not None and not are_keywords:
                renamed = self._renamed_child(old_index, new_index, side.extents.positions[child])
        found = words.TreeDifference(
            difference, self.old, self.new, old_index, new_index, child, renamed, self.moved
        )
        return Change(
            self.name,
            keystr(difference.path),
            where,
            difference.kind,
            not (are_keywords and difference.kind == "keys-reordered"),
            words.difference_message(found),
            completes_rename=bool(renamed) and is_added,
            nodes=(old_index, new_index),
            renamed=renamed,
            names_its_place=found.is_of_a_programs_arguments
            and difference.kind != "keys-reordered",
        )

    def _label(self, old_index: int, new_index: int) -> str:
        """A bare spec has no argument names, so the label then comes from the new spec."""
        return label(self.old, old_index) if self.old.name else label(self.new, new_index)

    def _renamed_child(
        self, old_index: int, new_index: int, position: int
    ) -> tuple[int, int] | None:
        """The old and the new child at `position`, if only its key has changed."""
        old_keys, new_keys = self._keys(self.old, old_index), self._keys(self.new, new_index)
        if len(old_keys) != len(new_keys):
            return None
        before = self.old.child_index(old_index, position)
        after = self.new.child_index(new_index, position)
        if self.old.extents.key(before) in new_keys or self.new.extents.key(after) in old_keys:
            return None
        return before, after

    def _keys(self, spec: Contract, parent: int) -> dict[KeyEntry, int]:
        """The index of each child of a node, by its key."""
        if (spec, parent) not in self._children:
            children = spec.extents.children(parent)
            self._children[spec, parent] = {spec.extents.key(n): n for n in children}
        return self._children[spec, parent]

    def _packed_arguments(self) -> Change | None:
        """All positional arguments in one list or tuple, on one side only."""
        if not self._calls:
            return None
        old_call, new_call = self._calls
        if subspec(self.old.tree, old_call.kwargs) != subspec(self.new.tree, new_call.kwargs):
            return None
        for packed, plain in ((self.new, self.old), (self.old, self.new)):
            first = packed.nodes[2]
            if (
                packed.nodes[1].arity == 1
                and first.kind.type in (list, tuple)
                and first.arity
                and subspec(packed.tree, 2).children() == subspec(plain.tree, 1).children()
            ):
                return self._wrapped(0, words.packed_arguments(first, self.new, packed is self.new))
        return None

    def _packed_keywords(self) -> Change | None:
        """A last positional dict that has the expected keyword arguments."""
        if not self._calls:
            return None
        (old_call, new_call), position = self._calls, self.old.nodes[1].arity
        expected = self.old.nodes[old_call.kwargs]
        if self.new.nodes[1].arity != position + 1 or self.new.nodes[new_call.kwargs].arity:
            return None
        last = self.new.nodes[self.new.child_index(1, position)]
        if not expected.arity or last.kind.type is not dict:
            return None
        if set(last.context) != set(expected.context):
            return None
        return self._wrapped(position, words.packed_keywords(position, expected.arity, self.new))

    def _wrapped(self, position: int, message: str) -> Change:
        key_path, where = f"[0][{position}]", f"args[{position}]"
        return Change(
            self.name, key_path, where, "arguments-wrapped", True, message, names_its_place=True
        )

    def _renamed_arguments(self) -> Iterator[Change]:
        """No spec holds these names, but a `.pt2` does, and a swap of two is silent."""
        if not self._calls:
            return
        old, new = (call.positional_names or () for call in self._calls)
        for position, (before, after) in enumerate(zip(old, new, strict=False)):
            if before != after:
                is_moved = before in new or after in old
                message = words.renamed_argument(position, before, after)
                kind = "argument-moved" if is_moved else "argument-renamed"
                yield Change(self.name, f"[0][{position}]", before, kind, is_moved, message)
