"""Takes out of a contract all that differs between two exports of the same program.

Symbols get letters in the order of their first use, unless the user named them. A symbol that a
guard equates with others is replaced by them.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from string import ascii_uppercase
from typing import NamedTuple

from treespec_core import TreeSpec, treespec_tuple
from treespec_lsp.contract.leaves import AtMost, Leaf, Tensor, sizes_of, symbols_of, with_sizes
from treespec_lsp.contract.model import Constraints, Contract
from treespec_lsp.contract.program import Program
from treespec_lsp.contract.signature.guards import (
    conditions_of,
    fixed_quotients,
    in_normal_form,
    shorten,
)
from treespec_lsp.contract.signature.input_paths import size_named
from treespec_lsp.contract.signature.multiples import simplifier, stated_multiples
from treespec_lsp.contract.sizes.algebra import (
    apply,
    quotient_replacer,
    solve,
    subtract,
    symbol_replacer,
    terms_of,
)
from treespec_lsp.contract.sizes.conditions import Range, against_zero
from treespec_lsp.contract.sizes.expressions import (
    Expression,
    InputValue,
    Symbol,
    parts_of,
    symbols_in,
)

_GENERATED_NAME = re.compile(r"(?:s|u|zu?f)\d+")
_MLIR_DTYPE = re.compile(r"(bf|f|ui|si|i)(8|16|32|64)")
_MLIR_PREFIXES = {"bf": "bfloat", "f": "float", "ui": "uint", "si": "int", "i": "int"}
_MOST_ELIMINATIONS = 512


class _NormalInputs(NamedTuple):
    """`values` has what stands for each symbol of the file."""

    contract: Contract
    values: Mapping[Symbol, Expression]


def normalise(contract: Contract) -> Contract:
    """The ranges of the result are by symbol. Those of outputs are for data-dependent sizes.

    Many guards take a while, so keep the result. One that is normal already is given back as it is.
    """
    if contract.role != "output":
        return _normal_inputs(contract).contract
    return _normal_outputs(contract, _normal_inputs(contract.inputs) if contract.inputs else None)


def normalise_program(program: Program) -> Program:
    """As `normalise` of both sides, with the work on the guards done once."""
    inputs, outputs = program.inputs, program.outputs
    if inputs is None or outputs is None or outputs.inputs is None:
        return replace(
            program, inputs=inputs and normalise(inputs), outputs=outputs and normalise(outputs)
        )
    normal = _normal_inputs(inputs)
    return replace(program, inputs=normal.contract, outputs=_normal_outputs(outputs, normal))


def _normal_inputs(contract: Contract) -> _NormalInputs:
    stored = contract.constraints
    if stored.is_normal and not _has_guard_on_named_input(contract):
        return _NormalInputs(contract, {})
    sizes = _InputSizes(contract)
    sizes.eliminate_equated_symbols()
    sizes.remove_offsets()
    sizes.give_letters_again()
    ranges, guards = shorten(sizes.ranges, sizes.guards)
    constraints = Constraints(
        dict(ranges.items()),
        None if stored.guards is None and not guards else guards,
        stored.has_ties,
        is_normal=True,
    )
    tree = _with_tuple_of_arguments(contract)
    normal = replace(contract, tree=tree, leaves=sizes.leaves(), constraints=constraints)
    return _NormalInputs(normal, sizes.values)


def _has_guard_on_named_input(inputs: Contract) -> bool:
    """A release that could not read a guard stored torch's text, which this one may understand."""
    parts = (part for guard in inputs.constraints.guards or () for part in parts_of(guard))
    named = (part for part in parts if isinstance(part, InputValue))
    return any(size_named(inputs, part) is not part for part in named)


class _InputSizes:
    """The symbols of a program's inputs, with their ranges and guards, while they are rewritten."""

    def __init__(self, inputs: Contract) -> None:
        self._inputs = inputs
        names = _new_names(symbols_of(inputs.leaves), ())
        stored = inputs.constraints.ranges
        self.values: dict[Symbol, Expression] = dict(names)
        self.ranges = {new: stored[old] for old, new in names.items() if old in stored}
        self.guards = conditions_of(inputs, names)
        # A name that the user gave keeps its meaning, so only these are shifted and renamed.
        self._letters = {new for old, new in names.items() if old != new}

    def leaves(self) -> list[Leaf]:
        return _leaves(self._inputs, self.values)

    def eliminate_equated_symbols(self) -> None:
        for _ in range(_MOST_ELIMINATIONS):
            solved = _solve_a_guard(self.guards, list(self.ranges))
            if solved is None:
                return
            symbol, solution = solved
            self._replace({symbol: solution}, self.ranges.pop(symbol).conditions(symbol))

    def remove_offsets(self) -> None:
        offsets = _least_offsets(self.leaves())
        shifted = [symbol for symbol in offsets if symbol in self._letters]
        self._replace({symbol: subtract(symbol, offsets[symbol]) for symbol in shifted})
        for symbol in self.ranges.keys() & shifted:
            low, high = self.ranges[symbol]
            # The minimum 0 stands for none at all. That of the shifted size is among the guards.
            if low:
                low += offsets[symbol]
            self.ranges[symbol] = Range(low, None if high is None else high + offsets[symbol])

    def give_letters_again(self) -> None:
        """Closes the gaps that eliminated symbols have left."""
        left = symbols_of(self.leaves())
        lettered = [symbol for symbol in left if symbol in self._letters]
        names = dict(zip(lettered, _letters(set(left) - self._letters), strict=False))
        self._replace({old: new for old, new in names.items() if old != new})
        self.ranges = {names.get(old, old): self.ranges[old] for old in left if old in self.ranges}

    def _replace(
        self, changes: Mapping[Symbol, Expression], added: Iterable[Expression] = ()
    ) -> None:
        change = symbol_replacer(changes)
        self.values = {symbol: change(value) for symbol, value in self.values.items()}
        touched, untouched = list(added), []
        for guard in self.guards:
            if changes.keys().isdisjoint(symbols_in(guard)):
                untouched.append(guard)
            else:
                touched.append(guard)
        self.guards = in_normal_form(list(map(change, touched)), untouched)


def _normal_outputs(contract: Contract, inputs: _NormalInputs | None) -> Contract:
    normal_inputs, known = inputs or (None, {})
    if contract.constraints.is_normal and not known:
        return contract
    own = [symbol for symbol in symbols_of(contract.leaves) if symbol not in known]
    names = _new_names(own, symbols_of(normal_inputs.leaves if normal_inputs else ()))
    from_data = [new for old, new in names.items() if old in contract.constraints.ranges]
    given = normal_inputs.constraints if normal_inputs else Constraints()
    ranges = {size: ends for size, ends in given.ranges.items() if isinstance(size, Symbol)}
    simplify = simplifier(stated_multiples(given.guards or ()), ranges)
    with_numbers = quotient_replacer(fixed_quotients(given.guards or ()))
    leaves = [
        with_sizes(leaf, lambda size: with_numbers(simplify(size)))
        for leaf in _leaves(contract, {**known, **names})
    ]
    constraints = Constraints(dict.fromkeys(from_data, Range(0)), is_normal=True)
    return replace(contract, leaves=leaves, constraints=constraints, inputs=normal_inputs)


def _new_names(symbols: Sequence[Symbol], taken: Iterable[Symbol]) -> dict[Symbol, Symbol]:
    """A letter for each symbol that torch numbered. The others keep their names."""
    letters = _letters({*taken, *symbols})
    return {
        symbol: next(letters) if _GENERATED_NAME.fullmatch(symbol.name) else symbol
        for symbol in symbols
    }


def _letters(taken: set[Symbol]) -> Iterator[Symbol]:
    names = (f"{letter}{number or ''}" for number in count() for letter in ascii_uppercase)
    return (symbol for symbol in map(Symbol, names) if symbol not in taken)


def _leaves(contract: Contract, values: Mapping[Symbol, Expression]) -> list[Leaf]:
    change = symbol_replacer(values)

    def normal(leaf: Leaf) -> Leaf:
        if isinstance(leaf, Tensor) and leaf.dtype:
            leaf = replace(leaf, dtype=_torch_dtype(leaf.dtype))
        return with_sizes(leaf, change)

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
        if relation != "==":
            continue
        own = set(symbols_in(value))
        for symbol in filter(own.__contains__, reversed(symbols)):
            match solve(value, symbol):
                case 1 | -1 as factor, rest:
                    solution = apply("*", -factor, rest)
                    if _adds_up_symbols(solution):
                        return symbol, solution
    return None


def _adds_up_symbols(size: Expression) -> bool:
    """Whether it is a constant plus products of symbols, none of which is subtracted."""
    return all(
        number > 0 and all(isinstance(factor, Symbol) for factor in factors)
        for factors, number in terms_of(size).items()
        if factors
    )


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
