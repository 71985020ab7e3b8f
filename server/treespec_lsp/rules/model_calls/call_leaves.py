"""For `call-mismatch`: the constants, dtypes and sizes that a call spells out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from treespec_lsp.contract import leaves
from treespec_lsp.contract.labels import label
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.signature.printing import where_clauses
from treespec_lsp.contract.sizes.algebra import holds, replace_symbols, solve
from treespec_lsp.contract.sizes.expressions import Expression, Symbol, spell, symbols_in
from treespec_lsp.model_calls.script import Placed
from treespec_lsp.model_calls.values import Scalar, Tensor

_EXPORT_AGAIN = "or export the model again"


class GivenLeaf(NamedTuple):
    """A value for the leaf that is the node `at`, and the expressions that lead to it."""

    at: int
    value: Scalar | Tensor
    nodes: list[Placed]


class Fault(NamedTuple):
    nodes: list[Placed]
    message: str
    help: str | None


class _Size(NamedTuple):
    given: int
    expected: Expression
    subject: str
    nodes: list[Placed]


def describe(value: Scalar | Tensor) -> str:
    return "a tensor" if isinstance(value, Tensor) else str(leaves.Constant(value.value))


def leaf_faults(inputs: Contract, given: Sequence[GivenLeaf], with_dtypes: bool) -> Iterator[Fault]:
    sizes: list[_Size] = []
    for index, value, nodes in sorted(given, key=lambda it: it.at):
        leaf, name = inputs.leaf(inputs.extents.leaves_before[index]), label(inputs, index)
        match leaf, value:
            case leaves.Constant(fixed), Scalar(other) if fixed == other:
                pass
            # A number and a tensor with one element can stand for each other.
            case (leaves.Constant(int() | float()), Tensor()) | (
                leaves.Tensor(_, ()),
                Scalar(int() | float()),
            ):
                pass
            case leaves.Constant(), _:
                message = f"{name} is {describe(value)}, but was fixed to {leaf} at export"
                yield Fault(nodes, message, f"pass {leaf}, {_EXPORT_AGAIN} with this value")
            case leaves.Tensor(), Scalar():
                takes = str(leaf) or "a tensor"
                yield Fault(nodes, f"{name} is {describe(value)}; the model takes {takes}", None)
            case leaves.Tensor(dtype, dimensions), Tensor():
                if with_dtypes and dtype and value.dtype and dtype != value.dtype:
                    message = f"{name} is {value.dtype}; the model takes {dtype}"
                    yield Fault(nodes, message, f"pass `dtype=torch.{dtype}`")
                if dimensions is None or value.sizes is None:
                    continue
                if len(dimensions) != len(value.sizes):
                    message = f"{name} has rank {len(value.sizes)}; the model takes {leaf}"
                    yield Fault(nodes, message, None)
                    continue
                for axis, (size, part) in enumerate(zip(dimensions, value.sizes, strict=True)):
                    match part.value:
                        case Scalar(int(number)) if not isinstance(size, leaves.AtMost):
                            subject = f"size {axis} of {name}"
                            sizes.append(_Size(number, size, subject, [*nodes, part.node]))
    yield from _size_faults(inputs, sizes)


def _size_faults(inputs: Contract, sizes: list[_Size]) -> Iterator[Fault]:
    values: dict[Symbol, int] = {}
    origins: dict[Symbol, _Size] = {}
    dynamic = f"{_EXPORT_AGAIN} with other `dynamic_shapes`"
    # A size that is a symbol settles it, so those come before the ones that derive from it.
    for size in sorted(sizes, key=lambda it: not isinstance(it.expected, Symbol)):
        rest, start = replace_symbols(size.expected, values), f"{size.subject} is {size.given}"
        if isinstance(rest, int) and rest != size.given:
            tied = [origins[it] for it in dict.fromkeys(symbols_in(size.expected))]
            why = " and ".join(f"{it.subject} is {it.given}" for it in tied)
            message = f"{start}; the model takes {rest}" + (f", since {why}" if why else "")
            yield Fault(size.nodes, message, f"make it {rest}, {dynamic}")
        elif symbol := next(symbols_in(rest), None):
            match solve(rest, symbol):
                case int(factor), int(offset) if (size.given - offset) % factor == 0:
                    values[symbol], origins[symbol] = (size.given - offset) // factor, size
    clauses = f"keep to {', '.join(where_clauses(inputs)[:6])}, {dynamic}"
    blamed = set()
    for symbol, value in values.items():
        low, high = inputs.constraints.ranges.get(symbol, (None, None))
        # torch checks no minimum of 2 or less.
        if (high is not None and value > high) or (low is not None and low > 2 and value < low):
            size, bound = origins[symbol], high if high is not None and value > high else low
            limit = replace_symbols(size.expected, {**values, symbol: bound or 0})
            side = "at most" if bound == high else "at least"
            message = f"{size.subject} is {size.given}; the model takes {side} {spell(limit)}"
            blamed.add(symbol)
            yield Fault(size.nodes, message, clauses)
    for guard in inputs.constraints.guards or ():
        symbols = list(symbols_in(guard))
        if symbols and blamed.isdisjoint(symbols) and holds(guard, values) is False:
            blamed.update(symbols)
            size = origins[symbols[-1]]
            where = ", ".join(f"{spell(it)} is {values[it]}" for it in dict.fromkeys(symbols))
            message = f"{size.subject} is {size.given}, which breaks {spell(guard)} ({where})"
            yield Fault(size.nodes, message, clauses)
