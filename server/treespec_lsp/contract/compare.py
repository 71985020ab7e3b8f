"""Compares the trees of two files, in the words of someone who calls the model."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from treespec_core import Difference, keystr
from treespec_core._internal import (
    LEAF,
    KeyEntry,
    Node,
    count,
    is_names,
    located_differences,
    paired_leaves,
    quote,
    subspec,
)
from treespec_lsp.contract.labels import label
from treespec_lsp.contract.model import Contract


class PairingError(ValueError):
    """It is not clear which specs to compare."""


Caller = Literal["python", "flat"]


class Change(NamedTuple):
    """One difference. It is `breaking` if code written for the old spec fails or misreads.

    Attributes:
        completes_rename: Whether this adds the key that takes the place of a removed one.
        nodes: The index in the old and in the new tree of the node that differs.
        renamed: The same for the child of a key that was renamed.
        breaks: Whom it breaks; `None` unless the specs are those of a program.
        is_certain: False if it counts as breaking because that could not be ruled out.
        witness: Values for the symbols of the old signature that show the break.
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
    is_certain: bool = True
    axis: int | None = None
    witness: dict[str, int] | None = None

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


class Comparison(NamedTuple):
    changes: list[Change]
    moves: list[Move]
    not_compared: list[NotCompared]

    @property
    def distinct_changes(self) -> list[Change]:
        """The changes as a person counts them: a renamed key is one."""
        return [change for change in self.changes if not change.completes_rename]


def compare_contracts(old: Sequence[Contract], new: Sequence[Contract]) -> Comparison:
    """Compare the trees alone. Raises `PairingError`."""
    pairs, unpaired = pair_contracts(old, new)
    compared = [_Pair(*pair) for pair in pairs]
    changes = [change for pair in compared for change in pair.changes()]
    return Comparison(changes + unpaired, [move for pair in compared for move in pair.moves()], [])


def pair_contracts(
    old: Sequence[Contract], new: Sequence[Contract]
) -> tuple[list[tuple[Contract, Contract]], list[Change]]:
    """Pair by name, or as they are if each side has one. Gives a change for each that is left."""
    if len(old) == len(new) == 1:
        return [(old[0], new[0])], []
    before, after = ({spec.name: spec for spec in side} for side in (old, new))
    if None in before or None in after:
        names = ", ".join(spec.name for spec in (*old, *new) if spec.name)
        raise PairingError(f"one file is a single spec and the other has several: {names}")
    removed, added = "the new file has no such spec", "the old file has no such spec"
    left = [Change(it, "", "", "spec-removed", True, removed) for it in before if it not in after]
    left += [Change(it, "", "", "spec-added", False, added) for it in after if it not in before]
    return [(before[name], after[name]) for name in before if name in after], left


def _has_other_layout(old: Node, new: Node) -> bool:
    """Whether the same names stand in a plain list on one side, and nested on the other."""
    return (
        isinstance(old.context, list)
        and isinstance(new.context, list)
        and is_names(old.context) != is_names(new.context)
    )


class _Pair:
    def __init__(self, old: Contract, new: Contract) -> None:
        self.old, self.new = old, new
        self.name = old.name or new.name
        self.calls = (old.call, new.call) if old.call and new.call else None
        self._children: dict[tuple[Contract, int], dict[KeyEntry, int]] = {}

    def changes(self) -> Iterator[Change]:
        if slip := self._packed_arguments() or self._packed_keywords():
            yield slip
            return
        yield from self._renamed_arguments()
        for difference, old_index, new_index in located_differences(self.old.tree, self.new.tree):
            message, is_breaking = self._explain(difference, old_index, new_index)
            if renamed := self._renamed_child(difference, old_index, new_index):
                before, after = self.old.extents.key(renamed[0]), self.new.extents.key(renamed[1])
                message = f"the key {quote(before.entry)} became {quote(after.entry)}"
            where = self._label(old_index, new_index)
            if difference.kind in ("key-added", "key-removed"):
                where = self._child_label(difference, old_index, new_index) or where
            yield Change(
                self.name,
                keystr(difference.path),
                where,
                difference.kind,
                is_breaking,
                message,
                completes_rename=bool(renamed) and difference.kind == "key-added",
                nodes=(old_index, new_index),
                renamed=renamed,
            )

    def moves(self) -> list[Move]:
        if not self._moved:
            return []
        old, new = (
            [n for n, node in enumerate(s.nodes) if node is LEAF] for s in (self.old, self.new)
        )
        return [Move(self.name, self._label(old[a], new[b]), a, b) for a, b in self._moved.items()]

    @cached_property
    def _moved(self) -> dict[int, int]:
        return {old: new for old, new in paired_leaves(self.old.tree, self.new.tree) if old != new}

    def _label(self, old_index: int, new_index: int) -> str:
        """A bare spec has no argument names, so the label then comes from the new spec."""
        return label(self.old, old_index) if self.old.name else label(self.new, new_index)

    def _child_label(self, difference: Difference, old_index: int, new_index: int) -> str | None:
        is_added = difference.kind == "key-added"
        spec, parent = (self.new, new_index) if is_added else (self.old, old_index)
        child = self._keys(spec, parent).get(difference.path[-1])
        return None if child is None else label(spec, child)

    def _explain(self, difference: Difference, old_index: int, new_index: int) -> tuple[str, bool]:
        """The message, and whether the change is breaking."""
        old, new, message = self.old.nodes[old_index], self.new.nodes[new_index], difference.message
        if self.calls and old_index == self.calls[0].kwargs:
            if difference.kind == "keys-reordered":
                return (
                    f"the keyword arguments come in another order ({message}); torch reorders "
                    "them for Python callers",
                    False,
                )
            if difference.kind == "key-added":
                message = f"unexpected keyword argument {difference.actual}"
            elif difference.kind == "key-removed":
                message = f"the keyword argument {difference.expected} is missing"
        elif self.calls and old_index == self.calls[0].args and difference.kind == "length-changed":
            message = f"expected {count(old.arity, 'positional argument')}, found {new.arity}"
        elif difference.kind == "keys-reordered":
            message = f"the same keys in another order ({message})"
            message += self._describe_moved_leaves(old_index)
        elif difference.kind == "context-changed" and _has_other_layout(old, new):
            message = (
                f"{old.kind.label} stores its context in another layout: it was "
                f"{quote(old.context)} and is {quote(new.context)}"
            )
        elif difference.kind == "length-changed" and old.kind.is_custom:
            message = f"{old.kind.label} went from {old.arity} to {count(new.arity, 'field')}"
        elif new is LEAF and old.kind.type is dict:
            message = (
                f"expected a dict with the keys {quote(list(old.context))}, found a leaf; a "
                "dict-like object that is not registered, such as a BatchEncoding, is one leaf, "
                "so pass dict(...)"
            )
        elif old is LEAF and new.kind.type is dict:
            message += "; if that was exported as a dict-like object, export it as a plain dict"
        return message, True

    def _renamed_child(
        self, difference: Difference, old_index: int, new_index: int
    ) -> tuple[int, int] | None:
        """The child of a removed key, and that of the added one that stands in its place."""
        if difference.kind not in ("key-added", "key-removed"):
            return None
        if self.calls and old_index == self.calls[0].kwargs:
            return None
        old_keys, new_keys = self._keys(self.old, old_index), self._keys(self.new, new_index)
        spec, keys = (
            (self.new, new_keys) if difference.kind == "key-added" else (self.old, old_keys)
        )
        if difference.path[-1] not in keys or len(old_keys) != len(new_keys):
            return None
        position = spec.extents.positions[keys[difference.path[-1]]]
        before, after = (
            self.old.child_index(old_index, position),
            self.new.child_index(new_index, position),
        )
        if self.old.extents.key(before) in new_keys or self.new.extents.key(after) in old_keys:
            return None
        return before, after

    def _keys(self, spec: Contract, parent: int) -> dict[KeyEntry, int]:
        """The index of each child of a node, by its key."""
        if (spec, parent) not in self._children:
            children = spec.extents.children(parent)
            self._children[spec, parent] = {spec.extents.key(n): n for n in children}
        return self._children[spec, parent]

    def _describe_moved_leaves(self, index: int) -> str:
        moved = [leaf for leaf in self.old.extents.leaf_range(index) if leaf in self._moved]
        if not moved:
            return ""
        if len(moved) == 2 and self._moved[moved[0]] == moved[1]:
            what = f"leaves {moved[0]} and {moved[1]} trade places"
        else:
            what = f"{count(len(moved), 'leaf changes', 'leaves change')} place"
        return f": {what}, and whatever reads them by position silently gets the wrong values"

    def _packed_arguments(self) -> Change | None:
        """All positional arguments in one list or tuple, on one side only."""
        if not self.calls or not self._same_keywords():
            return None
        for packed, plain, advice in (
            (self.new, self.old, "args[0] is a {} holding the {}; unpack it with *"),
            (self.old, self.new, "args[0] should be one {} holding the {} given"),
        ):
            first = packed.nodes[2]
            if (
                packed.nodes[1].arity == 1
                and first.kind.type in (list, tuple)
                and first.arity
                and subspec(packed.tree, 2).children() == subspec(plain.tree, 1).children()
            ):
                noun = "expected argument" if packed is self.new else "argument"
                message = advice.format(first.kind.label, count(first.arity, noun))
                return Change(self.name, "[0][0]", "args[0]", "arguments-wrapped", True, message)
        return None

    def _packed_keywords(self) -> Change | None:
        """A last positional dict that has the expected keyword arguments."""
        if not self.calls:
            return None
        (old_call, new_call), position = self.calls, self.old.nodes[1].arity
        expected = self.old.nodes[old_call.kwargs]
        if self.new.nodes[1].arity != position + 1 or self.new.nodes[new_call.kwargs].arity:
            return None
        last = self.new.nodes[self.new.child_index(1, position)]
        if not expected.arity or last.kind.type is not dict:
            return None
        if set(last.context) != set(expected.context):
            return None
        keywords = count(expected.arity, "expected keyword argument")
        where = f"args[{position}]"
        message = f"{where} is a dict holding the {keywords}; unpack it with **"
        return Change(self.name, f"[0][{position}]", where, "arguments-wrapped", True, message)

    def _same_keywords(self) -> bool:
        assert self.calls
        old_call, new_call = self.calls
        return subspec(self.old.tree, old_call.kwargs) == subspec(self.new.tree, new_call.kwargs)

    def _renamed_arguments(self) -> Iterator[Change]:
        """No spec holds these names, but a `.pt2` does, and a swap of two is silent."""
        if not self.calls:
            return
        old, new = (call.positional_names or () for call in self.calls)
        for position, (before, after) in enumerate(zip(old, new, strict=False)):
            if before != after:
                is_moved = before in new or after in old
                message = f"positional argument {position} was {before!r} and is now {after!r}"
                kind = "argument-moved" if is_moved else "argument-renamed"
                yield Change(self.name, f"[0][{position}]", before, kind, is_moved, message)
