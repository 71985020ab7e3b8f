"""Values that are not known exactly.

`Lazy` keeps an import unread until its value is needed, `Either` joins the branches of a test that
cannot be decided, and `lift` hides both from an operation on plain values.
"""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass

Value = object
Constant = str | bytes | int | float | None

_MOST_OPTIONS = 16


@dataclass(frozen=True)
class UnknownValue:
    """Any value."""


UNKNOWN = UnknownValue()


@dataclass(frozen=True)
class External:
    """Something known only by its dotted name. An observer may `tag` it and its attributes."""

    dotted: str
    tag: str = ""


@dataclass(frozen=True, eq=False)
class Either:
    """One of several values. With no options, it is an attribute that does not exist."""

    options: tuple[Value, ...]


MISSING = Either(())


class Lazy:
    """A value that is worked out on demand.

    Attributes:
        is_cheap: That takes imports and no calls.
        package: The top-level package that it is imported from, or is an attribute of.
    """

    def __init__(self, compute: Callable[[], Value], *, is_cheap: bool, package: str = "") -> None:
        self.is_cheap = is_cheap
        self.package = package
        self._compute = compute
        self._options: list[Value] = []
        self._is_running = False
        self._after: Callable[[list[Value]], None] | None = None

    def force(self) -> list[Value]:
        if not self._options and not self._is_running:
            self._is_running = True
            try:
                self._options = options(self._compute())
            finally:
                self._is_running = False
            if self._after:
                self._after(self._options)
        return self._options

    def once_known(self, action: Callable[[list[Value]], None]) -> list[Value]:
        """The options if they are known. Otherwise none, and `action` will get them."""
        self._after = action
        return self._options


def options(value: Value) -> list[Value]:
    """The plain values that `value` may be."""
    if type(value) is Lazy:
        return value.force()
    if type(value) is Either:
        return _distinct(each for option in value.options for each in options(option))
    return [value]


def only(value: Value) -> Value:
    """The plain value that `value` is sure to be, or `UNKNOWN`."""
    found = options(value)
    return found[0] if len(found) == 1 else UNKNOWN


def either(values: Iterable[Value]) -> Value:
    found = _distinct(each for value in values for each in parts(value))
    if len(found) > _MOST_OPTIONS:
        found = _distinct([*found[: _MOST_OPTIONS - 1], UNKNOWN])
    return found[0] if len(found) == 1 else Either(tuple(found))


def or_unknown(value: Value) -> Value:
    """For a value that is likely and not certain."""
    return either([value, UNKNOWN])


def parts(value: Value) -> tuple[Value, ...]:
    """Like `options`, but nothing is worked out."""
    return value.options if type(value) is Either else (value,)


def lazy_parts(value: Value) -> list[Lazy]:
    return [part for part in parts(value) if type(part) is Lazy]


def lift(operation: Callable[..., Value], *operands: Value) -> Value:
    """Applies an operation on plain values to every option, as lazily as its operands."""
    if not any(type(operand) in (Lazy, Either) for operand in operands):
        return operation(*operands)

    def apply() -> Value:
        combinations = itertools.product(*(options(each) or [UNKNOWN] for each in operands))
        found = [operation(*each) for each in itertools.islice(combinations, _MOST_OPTIONS)]
        return either(found if next(combinations, None) is None else [*found, UNKNOWN])

    waiting = [lazy for operand in operands for lazy in lazy_parts(operand)]
    if not waiting:
        return apply()
    operands = tuple(map(as_it_is_now, operands))
    return Lazy(apply, is_cheap=all(lazy.is_cheap for lazy in waiting))


def as_it_is_now(value: Value) -> Value:
    """A copy of a list or dict, for work that is done later than Python would do it."""
    if type(value) is Either:
        return Either(tuple(map(as_it_is_now, value.options)))
    return type(value)(value) if isinstance(value, list | dict) else value


def _distinct(values: Iterable[Value]) -> list[Value]:
    by_value = str, int, External, UnknownValue
    keyed = {
        (type(value), value) if isinstance(value, by_value) else id(value): value
        for value in values
    }
    return list(keyed.values())
