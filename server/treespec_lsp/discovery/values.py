"""What the interpreter knows of a value.

Strings, numbers, `None`, tuples, lists and dicts stand for themselves (a set is kept as a list).
Everything else is one of the classes below. `Lazy` keeps imports unread until their value is
needed, `Either` joins the branches of a test that cannot be decided, and `lift` hides both.
"""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from treespec_lsp.discovery.files import Node, Source
from treespec_lsp.discovery.modules import Location
from treespec_lsp.discovery.records import ClassKind, Field, Place

if TYPE_CHECKING:
    from treespec_lsp.discovery.program import Program

Value = object
Constant = str | bytes | int | float | None

_MOST_OPTIONS = 16


@dataclass(frozen=True)
class Unknown:
    """Any value, or any subclass of `base`."""

    base: Class | None = None


UNKNOWN = Unknown()


@dataclass(frozen=True)
class External:
    """Something known only by its dotted name. `namespace` is what `reexport` bound to it."""

    dotted: str
    namespace: str = ""


@dataclass(frozen=True, eq=False)
class Either:
    """One of several values. With no options, it is an attribute that does not exist."""

    options: tuple[Value, ...]


MISSING = Either(())


class Lazy:
    """A value that is worked out on demand. It `is_cheap` if that takes imports and no calls."""

    def __init__(self, compute: Callable[[], Value], *, is_cheap: bool) -> None:
        self.is_cheap = is_cheap
        self._compute = compute
        self._options: list[Value] = []
        self._is_running = False

    def force(self) -> list[Value]:
        if not self._options and not self._is_running:
            self._is_running = True
            try:
                self._options = options(self._compute())
            finally:
                self._is_running = False
        return self._options


class Site(NamedTuple):
    source: Source
    node: Node

    @property
    def place(self) -> Place:
        return self.source.place(self.node)

    @property
    def text(self) -> bytes:
        return self.source.text_of(self.node)


@dataclass(eq=False)
class Module:
    """A module under one name.

    Attributes:
        stars: The modules that it imports `*` from.
        put_off: The calls and classes of an installed module, which run only when asked for.
        entry_points: What importing does not run: functions, and the `__main__` block.
    """

    name: str
    location: Location
    source: Source | None
    is_workspace: bool
    variables: dict[str, Value] = field(default_factory=dict)
    stars: list[str] = field(default_factory=list)
    put_off: list[Lazy] = field(default_factory=list)
    entry_points: list[Function | Site] = field(default_factory=list)
    classes: list[Class] = field(default_factory=list)
    is_complete: bool = True


@dataclass(frozen=True)
class Trigger:
    """What sets code going: importing `module`, and then perhaps `call`."""

    module: Module
    call: str | None = None


@dataclass(eq=False)
class Frame:
    """A scope in which statements run.

    Attributes:
        parent: The scope for names that `variables` lacks.
        prefix: What a definition's qualified name starts with.
        site: The outermost call in progress, which is where a registration is said to be.
        owner: The class whose body or method this is.
    """

    program: Program
    module: Module
    source: Source
    trigger: Trigger
    variables: dict[str, Value]
    parent: Frame | None = None
    prefix: str = ""
    site: Site | None = None
    owner: Class | None = None
    receiver: Value = UNKNOWN
    results: list[Value] = field(default_factory=list)
    yielded: list[Value] | None = None
    shared_names: set[str] = field(default_factory=set)

    @property
    def is_function(self) -> bool:
        return self.prefix.endswith("<locals>.")

    @property
    def puts_off(self) -> bool:
        """Whether this is import-time code of an installed module, most of which never matters."""
        return not self.module.is_workspace and "<locals>" not in self.prefix


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    qualname: str
    scope: Frame
    defaults: dict[str, Value]
    binding: str = "instance"

    @property
    def dotted(self) -> str:
        return f"{self.scope.module.name}.{self.qualname}"


@dataclass(eq=False)
class Class:
    """A class. `fields` holds only its own, with `None` for one that `__init__` does not take."""

    module: Module
    qualname: str
    site: Site
    metaclass: Value = None
    variables: dict[str, Value] = field(default_factory=dict)
    annotations: dict[str, ast.expr] = field(default_factory=dict)
    kind: ClassKind = "class"
    fields: dict[str, Field | None] = field(default_factory=dict)
    is_complete: bool = True
    ancestors: list[Class | External | Unknown] = field(default_factory=list)

    @property
    def module_name(self) -> str:
        stated = self.variables.get("__module__")
        return stated if isinstance(stated, str) else self.module.name

    @property
    def name(self) -> str:
        return self.qualname.rpartition(".")[2]

    @property
    def dotted(self) -> str:
        return f"{self.module_name}.{self.qualname}"


@dataclass(eq=False)
class Instance:
    cls: Class
    variables: dict[str, Value] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Super:
    owner: Class
    receiver: Value


@dataclass(frozen=True, eq=False)
class Partial:
    """A callee with some arguments given: `functools.partial`, or a bound method."""

    callee: Value
    args: tuple[Value, ...] = ()
    keywords: dict[str, Value] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Method:
    """A method of a string, list or dict, or `__subclasses__` of a class."""

    receiver: Value
    name: str


@dataclass(frozen=True)
class FieldSpecifier:
    """The result of `dataclasses.field`."""

    has_default: bool
    is_argument: bool


@dataclass(frozen=True, eq=False)
class Call:
    """A call's arguments. The keyword `**` stands for any that cannot be seen."""

    frame: Frame
    node: Node
    args: tuple[Value, ...] = ()
    keywords: dict[str, Value] = field(default_factory=dict)

    def argument(self, position: int | None, *names: str, default: Value = None) -> Value:
        if position is not None and position < len(self.args):
            return self.args[position]
        return next((self.keywords[name] for name in names if name in self.keywords), default)

    @property
    def site(self) -> Site:
        return Site(self.frame.source, self.node)


def options(value: Value) -> list[Value]:
    """The plain values that `value` may be."""
    if isinstance(value, Lazy):
        return value.force()
    if isinstance(value, Either):
        return _distinct(each for option in value.options for each in options(option))
    return [value]


def only(value: Value) -> Value:
    """The plain value that `value` is sure to be, or `UNKNOWN`."""
    found = options(value)
    return found[0] if len(found) == 1 else UNKNOWN


def either(values: Iterable[Value]) -> Value:
    found = _distinct(
        each for value in values for each in (value.options if type(value) is Either else (value,))
    )
    if len(found) > _MOST_OPTIONS:
        found = [*found[: _MOST_OPTIONS - 1], UNKNOWN]
    return found[0] if len(found) == 1 else Either(tuple(found))


def lift(operation: Callable[..., Value], *operands: Value) -> Value:
    """Applies an operation on plain values to every option, as lazily as its operands."""
    if not any(isinstance(operand, Lazy | Either) for operand in operands):
        return operation(*operands)

    def apply() -> Value:
        combinations = itertools.product(*(options(each) or [UNKNOWN] for each in operands))
        found = [operation(*each) for each in itertools.islice(combinations, _MOST_OPTIONS)]
        return either(found if next(combinations, None) is None else [*found, UNKNOWN])

    waiting = [lazy for operand in operands for lazy in lazy_parts(operand)]
    return Lazy(apply, is_cheap=all(lazy.is_cheap for lazy in waiting)) if waiting else apply()


def lazy_parts(value: Value) -> list[Lazy]:
    parts = value.options if isinstance(value, Either) else (value,)
    return [part for part in parts if isinstance(part, Lazy)]


def truth(value: Value) -> bool | None:
    """Whether `value` is true, or `None` when that cannot be told without more work."""
    if isinstance(value, Either):
        verdicts = {truth(option) for option in value.options}
        return verdicts.pop() if len(verdicts) == 1 else None
    if isinstance(value, Constant | tuple):
        return bool(value)
    # Code that was not followed may have filled a list that looks empty.
    if isinstance(value, list | dict):
        return True if any(item is not UNKNOWN for item in value) else None
    return True if isinstance(value, Class | Function | Module | Partial) else None


def elements(value: Value) -> list[Value]:
    """What a loop over `value` sees, with `UNKNOWN` for any run of items that cannot be seen."""
    return [
        item
        for option in options(value) or [UNKNOWN]
        for item in (option if isinstance(option, tuple | list | dict) else [UNKNOWN])
    ]


def _distinct(values: Iterable[Value]) -> list[Value]:
    by_value = str | External | Unknown
    return list(
        {each if isinstance(each, by_value) else id(each): each for each in values}.values()
    )
