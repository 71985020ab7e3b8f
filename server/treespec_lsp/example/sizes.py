"""Chooses the sizes of an example, and writes them as variables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from treespec_lsp.contract.labels import leaf_rows
from treespec_lsp.contract.leaves import AtMost, Dimension, Tensor, sizes_of, symbols_of
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.program import Program
from treespec_lsp.contract.signature.normal_form import normalise_program
from treespec_lsp.contract.signature.printing import where_clauses
from treespec_lsp.contract.sizes.algebra import symbol_replacer
from treespec_lsp.contract.sizes.box import Box
from treespec_lsp.contract.sizes.choice import SymbolGroup, WorkLimit, find_sizes, groups
from treespec_lsp.contract.sizes.conditions import Range, compare
from treespec_lsp.contract.sizes.evaluation import can_evaluate
from treespec_lsp.contract.sizes.expressions import (
    Operation,
    Symbol,
    parts_of,
    spell,
    symbols_in,
)
from treespec_lsp.example.code import NoExampleError, Preamble, comment

SizeChoice = Literal["usual", "smallest", "largest"]

_TRACED_MINIMUM = 2  # torch traces a program as if no dynamic size were 0 or 1.
_MODEST_CAP = 16
_HUGE = 1 << 24
_TRIES = 30_000
_MOST_CLAUSES_SHOWN = 8
_FROM_MATH = ("ceil", "floor", "sqrt", "trunc")


def choose_sizes(program: Program, choice: SizeChoice) -> tuple[Program, dict[Symbol, int]]:
    """The program in normal form, and a value for each symbol of its inputs."""
    is_compiled = program.facts.origin == "aotinductor"
    wanted_least = 1 if choice == "smallest" and not is_compiled else _TRACED_MINIMUM
    for candidate in dict.fromkeys([_with_exported_minimums(program), program]):
        normal = normalise_program(candidate)
        assert normal.inputs
        for least in range(wanted_least, -1, -1):
            values = _values(normal.inputs, least, choice == "largest")
            if values is not None:
                return normal, values
    raise NoExampleError("no sizes were found that meet all of the program's guards")


def _with_exported_minimums(program: Program) -> Program:
    """torch lets a call through below a minimum of 2, though the program was not made for that."""
    inputs, outputs = program.inputs, program.outputs
    if inputs is None or not inputs.constraints.exported_minimums:
        return program
    ranges = dict(inputs.constraints.ranges)
    for size, minimum in inputs.constraints.exported_minimums.items():
        if isinstance(size, Symbol):
            ranges[size] = ranges[size].starting_at(minimum or _TRACED_MINIMUM)
    inputs = replace(inputs, constraints=inputs.constraints._replace(ranges=ranges))
    return replace(program, inputs=inputs, outputs=outputs and replace(outputs, inputs=inputs))


def _values(inputs: Contract, least: int, largest: bool) -> dict[Symbol, int] | None:
    symbols = symbols_of(inputs.leaves)
    guards = [guard for guard in inputs.constraints.guards or () if can_evaluate(guard)]
    for size in dict.fromkeys(size for leaf in inputs.leaves for size in sizes_of(leaf)):
        if isinstance(size, Operation) and can_evaluate(size):
            guards.append(compare("<=", 0, size))
    values: dict[Symbol, int] = {}
    for group in groups(symbols, guards):
        ranges = {
            symbol: inputs.constraints.ranges.get(symbol, Range()).starting_at(least)
            for symbol in symbols
            if symbol in group.symbols
        }
        found = find_sizes(ranges, group.guards, WorkLimit(_TRIES))
        if found is None:
            return None
        values |= _largest(group, ranges, found) if largest else found
    return values


def _largest(
    group: SymbolGroup, ranges: Mapping[Symbol, Range], smallest: dict[Symbol, int]
) -> dict[Symbol, int]:
    capped = dict(ranges)
    for symbol, (low, high) in ranges.items():
        if high is None:
            when_huge = Box.of({**ranges, symbol: Range(_HUGE)})
            has_limit = any(when_huge.simplify(guard) is False for guard in group.guards)
            cap = _HUGE if has_limit else max(_MODEST_CAP, 2 * smallest[symbol])
            capped[symbol] = Range(low, cap)
    return find_sizes(capped, group.guards, WorkLimit(_TRIES), largest=True) or smallest


class SizeVariables:
    """The variable of each symbol. It has the symbol's name, where that can be one."""

    def __init__(self, inputs: Contract, values: Mapping[Symbol, int], preamble: Preamble) -> None:
        self._inputs, self._values, self._preamble = inputs, values, preamble
        self._variables = {
            symbol: Symbol(preamble.new_name(symbol.name, "size"))
            for symbol in symbols_of(inputs.leaves)
        }
        self._rename = symbol_replacer(self._variables)

    def code(self, size: Dimension) -> str | None:
        """`None` if the variables do not give the size. An upper bound stands for itself."""
        if isinstance(size, AtMost):
            return str(size.limit)
        if not (can_evaluate(size) and self._variables.keys() >= set(symbols_in(size))):
            return None
        for part in parts_of(size):
            if isinstance(part, Operation) and part.operator in _FROM_MATH:
                self._preamble.imports.add(f"from math import {part.operator}")
        return spell(self._rename(size))

    def lines(self) -> list[str]:
        """The assignments, after what the sizes have to meet."""
        places = self._first_places()
        lines = self._conditions()
        for symbol, variable in self._variables.items():
            place = f"  {comment(places[symbol])}" if symbol in places else ""
            lines.append(f"{variable.name} = {self._values[symbol]}{place}")
        return lines

    def _conditions(self) -> list[str]:
        constraints = self._inputs.constraints
        guards = constraints.guards or ()
        renamed = constraints._replace(
            ranges={self._rename(size): ends for size, ends in constraints.ranges.items()},
            guards=[self._rename(guard) for guard in guards if can_evaluate(guard)],
        )
        clauses = where_clauses(replace(self._inputs, constraints=renamed))
        lines = _shown("The sizes have to meet", clauses)
        unread = [spell(guard) for guard in guards if not can_evaluate(guard)]
        lines += _shown("Not taken into account:", unread)
        if self._variables and constraints.guards is None:
            lines.append("# The file records no guards, so the model may refuse these sizes.")
        return lines

    def _first_places(self) -> dict[Symbol, str]:
        places: dict[Symbol, str] = {}
        for row, leaf in zip(leaf_rows(self._inputs), self._inputs.leaves, strict=False):
            for axis, size in enumerate(sizes_of(leaf)):
                if isinstance(size, Symbol):
                    place = f"{row.label}, axis {axis}" if isinstance(leaf, Tensor) else row.label
                    places.setdefault(size, place)
        return places


def _shown(lead: str, clauses: Sequence[str]) -> list[str]:
    """As a comment: on one line if they fit, and only the first few of many."""
    if not clauses:
        return []
    line = comment(f"{lead} {', '.join(clauses)}")
    if len(line) <= 100:
        return [line]
    lines = [comment(lead), *(comment(f"  {each}") for each in clauses[:_MOST_CLAUSES_SHOWN])]
    if len(clauses) > _MOST_CLAUSES_SHOWN:
        lines.append(f"#   and {len(clauses) - _MOST_CLAUSES_SHOWN} more, which the signature has")
    return lines
