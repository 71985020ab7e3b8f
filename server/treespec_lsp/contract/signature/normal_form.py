"""Takes out of a contract all that differs between two exports of the same program.

Symbols get letters in the order of their first use, unless the user named them. A symbol that a
guard equates with others is replaced by them.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from string import ascii_uppercase
from typing import NamedTuple
from weakref import WeakKeyDictionary

from treespec_core import TreeSpec, treespec_tuple
from treespec_lsp.contract.leaves import AtMost, Leaf, Tensor, sizes_of, symbols_of, with_sizes
from treespec_lsp.contract.model import Constraints, Contract
from treespec_lsp.contract.program import Program
from treespec_lsp.contract.signature.guards import (
    conditions_of,
    fixed_parts,
    in_normal_form,
    shorten,
)
from treespec_lsp.contract.signature.multiples import simplify, stated_multiples
from treespec_lsp.contract.sizes.algebra import (
    apply,
    replace_parts,
    replace_symbols,
    solve,
    subtract,
    terms_of,
)
from treespec_lsp.contract.sizes.conditions import Range, against_zero
from treespec_lsp.contract.sizes.expressions import Expression, Symbol, symbols_in

_GENERATED_NAME = re.compile(r"(?:s|u|zu?f)\d+")
_MLIR_DTYPE = re.compile(r"(bf|f|ui|si|i)(8|16|32|64)")
_MLIR_PREFIXES = {"bf": "bfloat", "f": "float", "ui": "uint", "si": "int", "i": "int"}
_MOST_ELIMINATIONS = 512


class _Normal(NamedTuple):
    contract: Contract
    values: dict[Symbol, Expression]
    """What stands for each symbol of the file."""


_known: WeakKeyDictionary[Contract, _Normal] = WeakKeyDictionary()


def normalise(contract: Contract) -> Contract:
    """The ranges of the result are by symbol. Those of outputs are for data-dependent sizes."""
    return _normal(contract).contract


def normalise_program(program: Program) -> Program:
    inputs, outputs = program.inputs, program.outputs
    return replace(
        program, inputs=inputs and normalise(inputs), outputs=outputs and normalise(outputs)
    )


def _normal(contract: Contract) -> _Normal:
    if contract.constraints.is_normal:
        return _Normal(contract, {})
    if contract not in _known:
        _known[contract] = (_outputs if contract.role == "output" else _inputs)(contract)
    return _known[contract]


def _inputs(contract: Contract) -> _Normal:
    stored = contract.constraints
    names = _names(contract.leaves, ())
    ranges = {names[it]: stored.ranges[it] for it in names if it in stored.ranges}
    values: dict[Symbol, Expression] = dict(names)
    guards = in_normal_form([replace_symbols(it, values) for it in conditions_of(contract)])

    def change(changes: dict[Symbol, Expression], added: Iterable[Expression] = ()) -> None:
        values.update({it: replace_symbols(value, changes) for it, value in values.items()})
        touched = {it for it in guards if not changes.keys().isdisjoint(symbols_in(it))}
        new = [replace_symbols(it, changes) for it in (*touched, *added)]
        guards[:] = in_normal_form(new, [it for it in guards if it not in touched])

    for _ in range(_MOST_ELIMINATIONS):
        if (solved := _solve_a_guard(guards, list(ranges))) is None:
            break
        change(dict([solved]), ranges.pop(solved[0]).conditions(solved[0]))
    # A name that the user gave keeps its meaning.
    letters = {new for old, new in names.items() if old != new}
    offsets = {
        it: n for it, n in _least_offsets(_leaves(contract, values)).items() if it in letters
    }
    change({symbol: subtract(symbol, offset) for symbol, offset in offsets.items()})
    for symbol in offsets.keys() & ranges.keys():
        ends = (None if end is None else end + offsets[symbol] for end in ranges[symbol])
        low, high = ends
        # The minimum 0 stands for none at all. That of the shifted size is among the guards.
        ranges[symbol] = Range(low if ranges[symbol].low else ranges[symbol].low, high)
    # Some letters may have gone, so the others are given out again.
    left = symbols_of(_leaves(contract, values))
    renamed = dict(
        zip((it for it in left if it in letters), _letters(set(left) - letters), strict=False)
    )
    change({old: new for old, new in renamed.items() if old != new})
    ranges = {renamed.get(it, it): ranges[it] for it in left if it in ranges}
    ranges, guards = shorten(ranges, guards)
    constraints = Constraints(
        dict(ranges.items()),
        None if stored.guards is None and not guards else guards,
        stored.has_ties,
    )
    tree, leaves = _with_tuple_of_arguments(contract), _leaves(contract, values)
    return _Normal(replace(contract, tree=tree, leaves=leaves, constraints=constraints), values)


def _outputs(contract: Contract) -> _Normal:
    inputs, known = _normal(contract.inputs) if contract.inputs else (None, {})
    names = _names(contract.leaves, symbols_of(inputs.leaves if inputs else ()), known)
    values = {**known, **names}
    ranges = {new: Range(0) for old, new in names.items() if old in contract.constraints.ranges}
    constraints = Constraints(dict(ranges.items()))
    given = inputs.constraints if inputs else Constraints()
    fixed, multiples = fixed_parts(given.guards or ()), stated_multiples(given.guards or ())
    limits = {it: ends for it, ends in given.ranges.items() if isinstance(it, Symbol)}

    @cache
    def simplest(size: Expression) -> Expression:
        return replace_parts(simplify(size, multiples, limits), fixed)

    leaves = [with_sizes(leaf, simplest) for leaf in _leaves(contract, values)]
    return _Normal(replace(contract, leaves=leaves, constraints=constraints, inputs=inputs), values)


def _names(
    leaves: Sequence[Leaf], taken: Iterable[Symbol], known: Iterable[Symbol] = ()
) -> dict[Symbol, Symbol]:
    known = set(known)
    symbols = [symbol for symbol in symbols_of(leaves) if symbol not in known]
    letters = _letters({*taken, *symbols})
    return {it: next(letters) if _GENERATED_NAME.fullmatch(it.name) else it for it in symbols}


def _letters(taken: set[Symbol]) -> Iterator[Symbol]:
    names = (f"{letter}{number or ''}" for number in count() for letter in ascii_uppercase)
    return (symbol for symbol in map(Symbol, names) if symbol not in taken)


def _leaves(contract: Contract, values: dict[Symbol, Expression]) -> list[Leaf]:
    def normal(leaf: Leaf) -> Leaf:
        if isinstance(leaf, Tensor) and leaf.dtype:
            leaf = replace(leaf, dtype=_torch_dtype(leaf.dtype))
        return with_sizes(leaf, lambda size: replace_symbols(size, values))

    distinct = {leaf: normal(leaf) for leaf in set(contract.leaves)}
    return [distinct[leaf] for leaf in contract.leaves]


def _torch_dtype(name: str) -> str:
    """MLIR has names of its own."""
    if found := _MLIR_DTYPE.fullmatch(name):
        return _MLIR_PREFIXES[found[1]] + found[2]
    if name.startswith("f8E"):
        return f"float8_{name[2:].lower()}"
    return {"i1": "bool", "complex<f32>": "complex64", "complex<f64>": "complex128"}.get(name, name)


def _solve_a_guard(
    guards: Sequence[Expression], symbols: Sequence[Symbol]
) -> tuple[Symbol, Expression] | None:
    """A symbol that a guard gives as a sum of others. Later symbols are replaced first."""
    for relation, value in filter(None, map(against_zero, guards)):
        own = set(symbols_in(value)) if relation == "==" else set()
        for symbol in (it for it in reversed(symbols) if it in own):
            match solve(value, symbol):
                case 1 | -1 as factor, rest:
                    solution = apply("*", -factor, rest)
                    terms = [item for item in terms_of(solution).items() if item[0]]
                    if all(n > 0 and {*map(type, it)} == {Symbol} for it, n in terms):
                        return symbol, solution
    return None


def _least_offsets(leaves: Sequence[Leaf]) -> dict[Symbol, int]:
    """For sizes such as `A - 1` and `A`, which read better as `A` and `A + 1`, the least number."""
    offsets: dict[Symbol, int] = {}
    for size in {size for leaf in leaves for size in sizes_of(leaf)}:
        if not isinstance(size, AtMost) and (symbol := next(symbols_in(size), None)):
            match solve(size, symbol):
                case 1, int(offset):
                    offsets[symbol] = min(offset, offsets.get(symbol, offset))
    return {symbol: offset for symbol, offset in offsets.items() if offset}


def _with_tuple_of_arguments(contract: Contract) -> TreeSpec:
    """iree-turbine keeps the positional arguments in a list, which no caller sees."""
    if contract.call is None or contract.nodes[contract.call.args].kind.type is tuple:
        return contract.tree
    arguments, keywords = contract.tree.children()
    return treespec_tuple([treespec_tuple(arguments.children()), keywords])
