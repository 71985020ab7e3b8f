"""Compares the leaves that two contracts share: their kinds, dtypes, constants and sizes."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from treespec_lsp.contract.diff.size_wording import SizeWords
from treespec_lsp.contract.diff.sizes import Axis, SizeComparison, Violation, paired_axes
from treespec_lsp.contract.leaves import AtMost, Constant, Encoded, Leaf, Number, Tensor, Unknown
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.sizes.expressions import Symbol

Pairs = Sequence[tuple[int, int]]
"""The flat index in the old and in the new contract of each leaf that both have."""

Effect = Literal["breaks", "may-break", "harmless"]


class LeafChange(NamedTuple):
    """A change of the old contract's leaf with the flat index `leaf`, or of none in particular."""

    leaf: int | None
    kind: str
    message: str
    effect: Effect = "breaks"
    axis: int | None = None
    witness: dict[Symbol, int] | None = None


class LeafComparison:
    """Compares two programs in normal form, given their inputs, if they have any."""

    def __init__(self, old: Contract | None, new: Contract | None, pairs: Pairs) -> None:
        self._old, self._new, self._pairs = old, new, pairs
        self._axes = _axes(old, new, pairs) if old and new else []
        self._sizes = SizeComparison(old, new, self._axes)

    def of_inputs(self) -> Iterator[LeafChange]:
        assert self._old and self._new
        yield from _changed_leaves(self._old, self._new, self._pairs)
        told = set()
        for violation in self._sizes.input_violations:
            told.add(violation.at)
            yield self._stricter(violation)
        backwards = SizeComparison(self._new, self._old, [at.reversed() for at in self._axes])
        for violation in backwards.input_violations:
            at = violation.at and violation.at.reversed()
            if violation.witness is not None and at not in told:
                yield self._looser(violation, at)

    def of_outputs(self, old: Contract, new: Contract, pairs: Pairs) -> Iterator[LeafChange]:
        yield from _changed_leaves(old, new, pairs)
        for violation in self._sizes.output_violations(_axes(old, new, pairs), old, new):
            at = violation.at
            assert at
            before, after = self._words
            message = f"was {before.output_size(at.old)}, is {after.output_size(at.new)}"
            if before.output_size(at.old) == after.output_size(at.new):
                message = "depends on the data, and may no longer equal an earlier output's size"
            elif sizes := before.witness(violation, is_input=False):
                message += f"; they differ for {sizes}"
            yield _change(violation, "size-changed", message)

    @cached_property
    def _words(self) -> tuple[SizeWords, SizeWords]:
        return SizeWords(self._old), SizeWords(self._new)

    def _stricter(self, violation: Violation) -> LeafChange:
        (before, after), at = self._words, violation.at
        if violation.guard is not None:
            kind, message = "guard-added", f"the guard {after.formula(violation.guard)} is new"
        else:
            assert at
            kind, message = "size-changed", self._was_and_is(at)
        if violation.witness is None:
            message += "; whether the old sizes meet that could not be decided"
        elif sizes := before.witness(violation, is_input=True):
            message += f"; {sizes} now fails"
        return _change(violation, kind, message)

    def _looser(self, violation: Violation, at: Axis | None) -> LeafChange:
        if violation.guard is not None:
            kind, message = (
                "guard-removed",
                f"the guard {self._words[0].formula(violation.guard)} is gone",
            )
        else:
            assert at
            kind, message = "size-changed", self._was_and_is(at)
        return LeafChange(at and at.old_leaf, kind, message, "harmless", at and at.axis)

    def _was_and_is(self, at: Axis) -> str:
        before, after = self._words
        was = before.input_size(at.old, at.old_leaf, at.axis)
        return f"was {was}, is {after.input_size(at.new, at.new_leaf, at.axis)}"


def _change(violation: Violation, kind: str, message: str) -> LeafChange:
    at, _, witness = violation
    effect: Effect = "may-break" if witness is None else "breaks"
    return LeafChange(at and at.old_leaf, kind, message, effect, at and at.axis, witness)


def _axes(old: Contract, new: Contract, pairs: Pairs) -> list[Axis]:
    return [at for a, b in pairs for at in paired_axes(a, b, old.leaf(a), new.leaf(b))]


def _changed_leaves(old: Contract, new: Contract, pairs: Pairs) -> Iterator[LeafChange]:
    for number, other in pairs:
        before, after = old.leaf(number), new.leaf(other)
        if before != after:
            for kind, message, effect in _differences(before, after, old.role == "output"):
                yield LeafChange(number, kind, message, effect)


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
