"""Compares the leaves that two contracts share: their kinds, dtypes, constants and sizes."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

from treespec_lsp.contract.compare import Change, ContractPair
from treespec_lsp.contract.diff.callers import leaves_kept_in_place
from treespec_lsp.contract.diff.size_wording import SizeWords
from treespec_lsp.contract.diff.sizes import Axis, SizeComparison, UnmetDemand, paired_axes
from treespec_lsp.contract.labels import label
from treespec_lsp.contract.leaves import (
    AtMost,
    Constant,
    Dimension,
    Encoded,
    Leaf,
    Number,
    Tensor,
    Unknown,
    device_type,
)
from treespec_lsp.contract.sizes.expressions import Symbol, symbols_in

Effect = Literal["breaks", "may-break", "harmless"]


class PairedLeaves:
    """The leaves that two contracts in normal form both have."""

    def __init__(self, trees: ContractPair) -> None:
        self.trees, self.old, self.new = trees, trees.old, trees.new
        kept = (leaves_kept_in_place(change, trees) for change in trees.changes)
        self._partners = dict(sorted([*trees.leaves, *(pair for each in kept for pair in each)]))
        self.axes = [
            at
            for old, new in self._partners.items()
            for at in paired_axes(old, new, self.old.leaf(old), self.new.leaf(new))
        ]

    def changes_but_sizes(self) -> Iterator[Change]:
        relocated: dict[tuple[str, str], list[int]] = {}
        for number, other in self._partners.items():
            before, after = self.old.leaf(number), self.new.leaf(other)
            if before == after:
                continue
            for kind, message, effect in _differences(before, after, self.old.role == "output"):
                yield self.change(number, kind, message, effect)
            match before, after:
                case Tensor(device=str(was)), Tensor(device=str(now)):
                    if device_type(was) != device_type(now):
                        relocated.setdefault((was, now), []).append(number)
        # A model moves as a whole, so that is one change.
        for (was, now), (first, *others) in relocated.items():
            change = self.change(first, "device-changed", f"the device was {was}, is {now}")
            yield change._replace(shared_with=[(self._label(leaf), None) for leaf in others])

    def change(
        self, leaf: int | None, kind: str, message: str, effect: Effect = "breaks"
    ) -> Change:
        """Of the old contract's leaf with this flat index, or of none in particular."""
        nodes = (0, 0)
        if leaf is not None:
            nodes = self.old.leaf_index(leaf), self.new.leaf_index(self._partners[leaf])
        return Change(
            self.old.name,
            self.old.key_path(nodes[0]),
            label(self.old, nodes[0]),
            kind,
            effect != "harmless",
            message,
            nodes=nodes,
            is_certain=effect != "may-break",
        )

    def size_change(
        self, unmet: UnmetDemand, kind: str, message: str, sharing: Sequence[Axis] = ()
    ) -> Change:
        at, witness = unmet.at, unmet.witness
        effect: Effect = "may-break" if witness is None else "breaks"
        return self.change(at and at.old_leaf, kind, message, effect)._replace(
            axis=at and at.axis,
            witness={symbol.name: value for symbol, value in witness.items()} if witness else None,
            shared_with=[(self._label(other.old_leaf), other.axis) for other in sharing],
        )

    def _label(self, leaf: int) -> str:
        return label(self.old, self.old.leaf_index(leaf))


class LeafComparison:
    """Compares the leaves of two programs, given those of their `inputs`, if both have inputs."""

    def __init__(self, inputs: PairedLeaves | None) -> None:
        self._inputs = inputs
        self._old = inputs.old if inputs else None
        self._new = inputs.new if inputs else None
        self._axes = inputs.axes if inputs else []
        self._sizes = SizeComparison(self._old, self._new, self._axes)

    def of_inputs(self) -> Iterator[Change]:
        inputs = self._inputs
        assert inputs
        yield from inputs.changes_but_sizes()
        stricter = self._sizes.unmet_by_inputs
        for unmet in stricter:
            sharing = _sharing(unmet, self._axes, stricter)
            yield inputs.size_change(unmet, *self._stricter(unmet), sharing)
        reversed_axes = [at.reversed() for at in self._axes]
        looser = SizeComparison(self._new, self._old, reversed_axes).unmet_by_inputs
        reported = {unmet.at for unmet in stricter}
        for unmet in looser:
            at = unmet.at and unmet.at.reversed()
            if unmet.witness is not None and at not in reported:
                sharing = [other.reversed() for other in _sharing(unmet, reversed_axes, looser)]
                change = inputs.size_change(UnmetDemand(at, {}), *self._looser(unmet, at), sharing)
                yield change._replace(breaking=False)

    def of_outputs(self, outputs: PairedLeaves) -> Iterator[Change]:
        yield from outputs.changes_but_sizes()
        for unmet in self._sizes.differing_outputs(outputs.axes, outputs.old, outputs.new):
            assert unmet.at
            before, after = self._words
            was, now = before.output_size(unmet.at.old), after.output_size(unmet.at.new)
            sizes = before.witness(unmet, is_input=False)
            message = f"was {was}, is {now}"
            if was == now:
                message = "depends on the data, and may no longer equal an earlier output's size"
            elif sizes:
                message += f"; they differ for {sizes}"
            yield outputs.size_change(unmet, "size-changed", message)

    @cached_property
    def _words(self) -> tuple[SizeWords, SizeWords]:
        return SizeWords(self._old), SizeWords(self._new)

    def _stricter(self, unmet: UnmetDemand) -> tuple[str, str]:
        """The kind of the change, and its message."""
        before, after = self._words
        if unmet.demand and unmet.demand.kind == "guard":
            kind = "guard-added"
            message = f"the guard {after.formula(unmet.demand.expected)} is new"
        else:
            kind, message = "size-changed", self._was_and_is(unmet.at)
        if unmet.witness is None:
            return kind, f"{message}; whether the old sizes meet that could not be decided"
        sizes = before.witness(unmet, is_input=True)
        return kind, f"{message}; {sizes} now fails" if sizes else message

    def _looser(self, unmet: UnmetDemand, at: Axis | None) -> tuple[str, str]:
        if unmet.demand and unmet.demand.kind == "guard":
            guard = self._words[0].formula(unmet.demand.expected)
            return "guard-removed", f"the guard {guard} is gone"
        return "size-changed", self._was_and_is(at)

    def _was_and_is(self, at: Axis | None) -> str:
        assert at
        before, after = self._words
        was = before.input_size(at.old, at.old_leaf, at.axis)
        return f"was {was}, is {after.input_size(at.new, at.new_leaf, at.axis)}"


def _sharing(unmet: UnmetDemand, axes: Sequence[Axis], found: Sequence[UnmetDemand]) -> list[Axis]:
    """The other sizes that change with the one of `unmet`, and have no change of their own."""
    at, demand = unmet.at, unmet.demand
    if at is None or demand is None:
        return []
    if demand.kind != "equal":
        symbols = set(demand.symbols)
        return [other for other in axes if other != at and symbols & _symbols(other.new)]
    # What was one dynamic size in several inputs has become fixed, or tied, in all of them.
    reported = {other.at for other in found}
    return [
        other
        for other in axes
        if other not in reported
        and _symbols(other.old) & _symbols(at.old)
        and _symbols(other.new) == _symbols(at.new)
        and (other.new == at.new or isinstance(at.new, int))
    ]


def _symbols(size: Dimension) -> set[Symbol]:
    return set() if isinstance(size, AtMost) else set(symbols_in(size))


def _differences(old: Leaf, new: Leaf, is_output: bool) -> Iterator[tuple[str, str, Effect]]:
    """All but those of single sizes."""
    was_and_is = f"was {_describe(old)}, is {_describe(new)}"
    match old, new:
        case Tensor(), Tensor():
            yield from _tensor_differences(old, new, is_output)
        case (Unknown(True), Tensor()) | (Tensor(), Unknown(True)):
            yield "leaf-changed", was_and_is, "breaks"
        case (Unknown(), _) | (_, Unknown()):
            pass
        case Encoded(), Encoded():
            yield "encoding-changed", was_and_is, "breaks"
        case Constant(), Constant():
            yield "constant-changed", was_and_is, "breaks"
        case (Constant() | Number(), Constant() | Number()) if _type_name(old) == _type_name(new):
            if paired_axes(0, 0, old, new):
                return
            if isinstance(old, Constant) or isinstance(new, Constant):
                is_freer = isinstance(old, Constant)
                effect: Effect = "may-break" if is_output else "harmless" if is_freer else "breaks"
                yield "constant-changed", was_and_is, effect
        case _:
            yield "leaf-changed", was_and_is, "breaks"


def _tensor_differences(
    old: Tensor, new: Tensor, is_output: bool
) -> Iterator[tuple[str, str, Effect]]:
    if old.dtype and new.dtype and old.dtype != new.dtype:
        yield "dtype-changed", f"the dtype was {old.dtype}, is {new.dtype}", "breaks"
    if old.dimensions is not None and new.dimensions is not None:
        if len(old.dimensions) != len(new.dimensions):
            yield (
                "rank-changed",
                f"the rank was {len(old.dimensions)}, is {len(new.dimensions)}",
                "breaks",
            )
        elif not is_output and _has_only(AtMost, old) and _has_only(int, new):
            yield "size-changed", f"was {old.shape_text}, is fixed at {new.shape_text}", "breaks"
    if (old.is_mutated, new.is_mutated) == (False, True):
        yield "mutation-changed", "was left as it is, and is now written to", "breaks"
    elif (old.is_mutated, new.is_mutated) == (True, False):
        yield "mutation-changed", "was written to, and now seems to be left as it is", "may-break"


def _has_only(kind: type, tensor: Tensor) -> bool:
    return {*map(type, tensor.dimensions or ())} == {kind}


def _type_name(leaf: Constant | Number) -> str:
    return leaf.type if isinstance(leaf, Number) else type(leaf.value).__name__


def _describe(leaf: Leaf) -> str:
    match leaf:
        case Tensor(dtype):
            return f"a tensor of {dtype}" if dtype else "a tensor"
        case Number(name):
            return f"any {name}"
        case Unknown():
            return "no tensor"
    return str(leaf)
