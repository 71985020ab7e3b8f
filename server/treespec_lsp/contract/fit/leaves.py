"""Compares the leaves of a call with the contract's: constants, dtypes, ranks and sizes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from treespec_lsp.contract.fit.demands import Demand, DemandKind, SizeDemands, Slot
from treespec_lsp.contract.fit.given import Given, GivenLeaf, GivenScalar, GivenTensor
from treespec_lsp.contract.fit.misfits import GivenSize, Misfit, MisfitKind, Placed
from treespec_lsp.contract.fit.runtimes import Runtime
from treespec_lsp.contract.leaves import (
    NO_TENSOR,
    Constant,
    Dimension,
    Leaf,
    Number,
    Tensor,
    device_type,
    sizes_of,
)
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.sizes.evaluation import holds

_SIZE_MISFITS: dict[DemandKind, MisfitKind] = {
    "equal": "size",
    "multiple": "not-multiple",
    "at-least": "too-small",
    "at-most": "too-large",
    "guard": "guard",
}


class PairedSize(NamedTuple):
    """A size as the contract has it, and as the call does."""

    at: Placed
    wanted: Dimension
    given: GivenSize


def leaf_misfits(
    inputs: Contract, leaves: Sequence[Placed], runtime: Runtime, is_strict: bool
) -> Iterator[Misfit]:
    sizes: list[PairedSize] = []
    for at in sorted(leaves, key=lambda leaf: leaf.node):
        for kind in _faults(inputs.leaf_at(at.node), at.given, runtime, is_strict):
            yield Misfit(kind, *at)
        sizes += paired_sizes(inputs, at)
    yield from _size_misfits(inputs, sizes)


def _faults(leaf: Leaf, given: Given, runtime: Runtime, is_strict: bool) -> list[MisfitKind]:
    """All but those of single sizes."""
    match leaf, given:
        case _, GivenLeaf():
            return []
        case Tensor(), GivenTensor():
            return list(_tensor_faults(leaf, given))
        case Tensor(dimensions=()), GivenScalar(int() | float()) if runtime.takes_equal_numbers:
            return []
        case Constant(fixed), GivenScalar(value):
            is_same = leaf == Constant(value) or (runtime.takes_equal_numbers and fixed == value)
            return [] if is_same else ["constant"]
        # torch compares the tensor's one element with the number, and we do not see that element.
        case Constant(int() | float()) | Number(), GivenTensor() if not is_strict:
            return []
        case Constant(), _:
            return ["constant"]
        case Number("int"), GivenScalar(float()) if is_strict:
            return ["wrong-type"]
        case Number(), GivenScalar(int() | float()):
            return []
        case Tensor() | Number(), _:
            return ["wrong-type"]
        case _, GivenTensor() if leaf == NO_TENSOR:
            return ["wrong-type"]
    return []


def _tensor_faults(leaf: Tensor, given: GivenTensor) -> Iterator[MisfitKind]:
    if leaf.dtype and given.dtype and leaf.dtype != given.dtype:
        yield "dtype"
    if leaf.device and given.device and device_type(leaf.device) != device_type(given.device):
        yield "device"
    is_rank_known = leaf.dimensions is not None and given.sizes is not None
    if is_rank_known and len(leaf.dimensions or ()) != len(given.sizes or ()):
        yield "rank"


def paired_sizes(inputs: Contract, at: Placed) -> Iterator[PairedSize]:
    leaf = inputs.leaf_at(at.node)
    wanted = sizes_of(leaf)
    match leaf, at.given:
        case Tensor(), GivenTensor(_, [*sizes]) if len(sizes) == len(wanted):
            for axis, size in enumerate(sizes):
                if size is not None:
                    yield PairedSize(at, wanted[axis], GivenSize(at.node, axis, size))
        case Number(), GivenScalar(int(value)) if wanted:
            yield PairedSize(at, wanted[0], GivenSize(at.node, None, int(value)))


def _size_misfits(inputs: Contract, sizes: Sequence[PairedSize]) -> Iterator[Misfit]:
    """One for each size at most, and none that only follows from another."""
    solved = SizeDemands(inputs.constraints, [Slot(size.wanted, size.given.size) for size in sizes])
    failed = [
        demand
        for demand in solved.demands
        if demand.kind != "unsolved" and holds(demand.condition, {}) is False
    ]
    fractions = {demand.symbols[0] for demand in failed if demand.kind == "multiple"}
    blamed = set(fractions)
    by_slot: dict[int, Demand] = {}
    guards = []
    for demand in failed:
        if demand.slot is None:
            if demand.symbols and blamed.isdisjoint(demand.symbols):
                blamed.update(demand.symbols)
                guards.append((solved.sources[demand.symbols[-1]], demand))
        elif demand.kind != "equal":
            blamed.update(demand.symbols)
            by_slot[demand.slot] = demand  # A bound comes after the multiple, and says more.
        elif fractions.isdisjoint(demand.symbols):
            by_slot[demand.slot] = demand
    for slot, demand in (*by_slot.items(), *guards):
        symbols = list(dict.fromkeys(demand.symbols))
        yield Misfit(
            _SIZE_MISFITS[demand.kind],
            *sizes[slot].at,
            size=sizes[slot].given,
            expected=demand.expected,
            because=[sizes[solved.sources[symbol]].given for symbol in symbols],
            values={symbol: solved.values[symbol] for symbol in symbols},
        )
