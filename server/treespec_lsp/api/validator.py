"""Checks live calls against a program's inputs.

`fit` judges every call that is refused, and the first one of each form. A later call of a form that
has passed can differ only in its sizes, so only the demands on those are tested again.
"""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any

from treespec_lsp.api.errors import CallError, CallProblem
from treespec_lsp.api.forms import Library, LiveCall, as_given, read_call
from treespec_lsp.api.jax_values import JaxValues
from treespec_lsp.api.torch_values import TorchValues
from treespec_lsp.contract.fit.demands import SizeDemands, Slot
from treespec_lsp.contract.fit.leaves import paired_sizes
from treespec_lsp.contract.fit.matching import fit, fit_structure
from treespec_lsp.contract.fit.misfits import Misfit
from treespec_lsp.contract.fit.runtimes import Runtime
from treespec_lsp.contract.fit.wording import live_message, misfit_label
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.sizes.evaluation import Point
from treespec_lsp.contract.sizes.expressions import Expression, Symbol, symbols_in
from treespec_lsp.text.inert import inert

_MOST_FORMS = 64
_MOST_REMEMBERED_SIZES = 4096
_SPARE_ENTRIES = 1000


class Validator:
    """Threads may share one: what it remembers is only ever added or dropped whole."""

    def __init__(self, inputs: Contract, runtime: Runtime) -> None:
        self._inputs, self._runtime = inputs, runtime
        self._library: Library = JaxValues(inputs) if runtime.name == "jax" else TorchValues()
        self._most_entries = len(inputs.nodes) + _SPARE_ENTRIES
        self._passed: dict[Hashable, _SizeTest] = {}

    def validate(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        """Raises `CallError`."""
        is_flat = self._runtime.name == "executorch"
        if is_flat and len(args) == 1 and isinstance(args[0], list | tuple):
            args = args[0]
        call = read_call(self._library, args, kwargs, self._most_entries)
        is_concrete = {int}.issuperset(map(type, call.sizes))
        test = self._passed.get(call.form)
        if test is not None and is_concrete and test.is_met_by(call.sizes):
            return
        misfits = fit(self._inputs, as_given(self._library, call), self._runtime, is_strict=True)
        if misfits:
            raise CallError(map(self._problem, misfits))
        if test is None and is_concrete and None not in call.form:
            if len(self._passed) >= _MOST_FORMS:
                self._passed = {}
            self._passed[call.form] = self._size_test(call)

    def _size_test(self, call: LiveCall) -> "_SizeTest":
        # With its position in place of each size, the call shows where the runtime puts each.
        numbered = as_given(self._library, call._replace(sizes=list(range(len(call.sizes)))))
        _, leaves = fit_structure(self._inputs, numbered, self._runtime)
        wanted = {
            size.given.size: size.wanted for at in leaves for size in paired_sizes(self._inputs, at)
        }
        # Any other number, such as a constant, is known to pass only with the value that it had.
        symbols = [Symbol(f"size{position}") for position in range(len(call.sizes))]
        slots = [Slot(wanted.get(n, size), symbols[n]) for n, size in enumerate(call.sizes)]
        return _SizeTest(SizeDemands(self._inputs.constraints, slots), symbols)

    def _problem(self, misfit: Misfit) -> CallProblem:
        message = live_message(misfit, self._inputs)
        if misfit.meant:
            message += f"; did you mean {misfit.meant!r}?"
        return CallProblem(
            misfit.kind, misfit_label(misfit, self._inputs), misfit.axis, inert(message)
        )


class _SizeTest:
    """The demands on a call's sizes, for which `symbols` stand, arranged to be tested quickly."""

    def __init__(self, solved: SizeDemands, symbols: Sequence[Symbol]) -> None:
        fixed: dict[int, int] = {}
        tied: dict[int, int] = {}
        first_with: dict[Expression, int] = {symbols[n]: n for n in solved.sources.values()}
        self._bounds: list[tuple[float, int, float]] = []
        self._conditions: list[Expression] = []
        for kind, slot, condition, expected, _ in solved.demands:
            match kind, slot, expected:
                case "equal", int(position), int(size):
                    fixed[position] = size
                case "equal", int(position), _ if expected in first_with:
                    tied[position] = first_with[expected]
                case "equal", int(position), _:
                    first_with[expected] = position
                    self._conditions.append(condition)
                case "at-least", int(position), int(least):
                    self._bounds.append((least, position, math.inf))
                case "at-most", int(position), int(most):
                    self._bounds.append((-math.inf, position, most))
                case _ if kind != "unsolved":
                    self._conditions.append(condition)
        self._fixed, self._fixed_values = _getter([*fixed]), tuple(fixed.values())
        self._tied, self._tied_to = _getter([*tied]), _getter([*tied.values()])
        used = {symbol for condition in self._conditions for symbol in symbols_in(condition)}
        self._symbols = [symbol for symbol in symbols if symbol in used]
        self._free = _getter([n for n, symbol in enumerate(symbols) if symbol in used])
        self._hold_for = lru_cache(_MOST_REMEMBERED_SIZES)(self._evaluate)

    def is_met_by(self, sizes: Sequence[int]) -> bool:
        for least, position, most in self._bounds:
            if not least <= sizes[position] <= most:
                return False
        return (
            self._fixed(sizes) == self._fixed_values
            and self._tied(sizes) == self._tied_to(sizes)
            and self._hold_for(self._free(sizes))
        )

    def _evaluate(self, free_sizes: tuple[int, ...]) -> bool:
        point = Point(dict(zip(self._symbols, free_sizes, strict=True)))
        return all(point.holds(condition) is not False for condition in self._conditions)


def _getter(positions: Sequence[int]) -> Callable[[Sequence[int]], tuple[int, ...]]:
    """As `itemgetter`, but it gives a tuple for any number of positions."""
    if len(positions) > 1:
        return itemgetter(*positions)
    return lambda sizes: (sizes[positions[0]],) if positions else ()
