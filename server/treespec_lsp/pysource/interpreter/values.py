"""The interpreter's modules, classes, functions and scopes.

Strings, numbers, `None`, tuples, lists and dicts stand for themselves; see `containers`.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from treespec_lsp.pysource.codebase import Reader
from treespec_lsp.pysource.interpreter.changes import ChangeLog
from treespec_lsp.pysource.interpreter.uncertain import UNKNOWN, External, Lazy, UnknownValue, Value
from treespec_lsp.pysource.modules import Location
from treespec_lsp.pysource.source import PythonFile, SourceNode, Statement

Variables = dict[str, Value]
Binding = Literal["instance", "classmethod", "staticmethod", "property"]

# In a list or tuple, the items after this marker are only possible: each may be there any number
# of times, in any order. As a key of a dict, it says the same of all the entries.
LOOSE = object()

# How a block can end, as bits. One that is sure to raise has none.
NEXT, BREAK, CONTINUE, RETURN = 1, 2, 4, 8
Flow = int


class Observer(Protocol):
    """Whoever runs the interpreter: it hears of calls and classes, and says what matters."""

    unread_packages: frozenset[str]
    """Packages whose contents are `External` even if they are installed."""

    costly_packages: frozenset[str]
    """Packages into which the workspace's calls are followed only if they look of interest."""

    def intercept(self, callee: External | Function, call: CallSite) -> Value:
        """The result of a call that the observer knows, or else `MISSING`."""

    def class_created(self, cls: Class, call: CallSite) -> None: ...

    def is_of_interest(self, code: SourceNode) -> bool:
        """Whether running this code may lead to a call that the observer waits for."""

    def runs_on_import(self, path: Path) -> bool:
        """Whether importing this file matters even if none of its names is used."""


class Machine(Protocol):
    """What the lower layers of the interpreter need of the higher ones. See `Process`."""

    reader: Reader
    observer: Observer
    changes: ChangeLog
    active_functions: list[Function]
    classes_in_progress: list[Class]
    import_depth: int

    def call(self, callee: Value, call: CallSite) -> Value: ...

    def run_body(self, body: Sequence[ast.stmt] | ast.expr, frame: Frame) -> Flow: ...

    def run_nested_call(self, code: ast.AST, run: Callable[[], Value]) -> Value: ...

    def load(self, name: str, location: Location) -> Module: ...

    def import_module(self, name: str, importer: Module) -> Value: ...

    def definitions(self, value: Value) -> list[Value]: ...

    def spend_steps(self, count: int = 1) -> None: ...


@dataclass(eq=False)
class Module:
    """A module under one name.

    Attributes:
        stars: The modules that it imports `*` from.
        deferred: The calls and classes of an installed module, which run only when asked for.
        entry_points: What importing does not run: functions, and the `__main__` block.
        is_complete: Every statement could be followed.
    """

    name: str
    location: Location
    source: PythonFile | None
    is_workspace: bool
    variables: Variables = field(default_factory=dict)
    stars: list[str] = field(default_factory=list)
    deferred: list[Lazy] = field(default_factory=list)
    entry_points: list[Function | ast.If] = field(default_factory=list)
    classes: list[Class] = field(default_factory=list)
    is_complete: bool = True

    @property
    def package(self) -> str:
        return self.location.package(self.name)


class Start(NamedTuple):
    """What set the running code going: an import, a run as a script, or a trial of a function."""

    module: Module
    function: Function | None = None
    is_script: bool = False

    @property
    def is_import(self) -> bool:
        return self.function is None and not self.is_script


@dataclass(eq=False)
class Frame:
    """A scope in which statements run.

    Attributes:
        parent: The scope for names that `variables` lacks.
        prefix: What a definition's qualified name starts with.
        outermost_call: The call in the code of `start` that is in progress.
        owner: The class whose body or method this is.
        shared: For each `global` or `nonlocal` name, the variables that hold it.
    """

    machine: Machine
    module: Module
    source: PythonFile
    start: Start
    variables: Variables
    parent: Frame | None = None
    prefix: str = ""
    outermost_call: SourceNode | None = None
    owner: Class | None = None
    receiver: Value = UNKNOWN
    results: list[Value] = field(default_factory=list)
    yielded: list[Value] = field(default_factory=list)
    shared: dict[str, Variables] = field(default_factory=dict)
    is_comprehension: bool = False

    @property
    def is_function(self) -> bool:
        return self.prefix.endswith("<locals>.")

    @property
    def is_lazy(self) -> bool:
        """The top-level code of an installed module runs only on demand."""
        return not self.module.is_workspace and "<locals>" not in self.prefix


@dataclass(eq=False)
class Function:
    """A function. It `is_wrapped` if a decorator that is not followed may change its result."""

    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    qualname: str
    scope: Frame
    defaults: Variables
    binding: Binding = "instance"
    is_wrapped: bool = False

    @property
    def dotted(self) -> str:
        return f"{self.scope.module.name}.{self.qualname}"

    @property
    def code(self) -> SourceNode:
        return SourceNode(self.scope.source, self.node)


@dataclass(eq=False)
class Class:
    """A class.

    Attributes:
        fields: Its own fields, each with whether `__init__` requires it, or `None` for one that
            `__init__` does not take.
        keyword_only: Those of `fields` that are not passed by position. `None` if that is unsure.
        is_complete: `fields`, or the members of an enum, are certain.
    """

    module: Module
    qualname: str
    code: SourceNode
    metaclass: Value = None
    variables: Variables = field(default_factory=dict)
    annotations: dict[str, ast.expr] = field(default_factory=dict)
    kind: Literal["class", "dataclass", "namedtuple", "enum"] = "class"
    fields: dict[str, bool | None] = field(default_factory=dict)
    keyword_only: set[str] | None = field(default_factory=set)
    is_complete: bool = True
    ancestors: list[Class | External | UnknownValue] = field(default_factory=list)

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

    @property
    def ancestor_names(self) -> list[str]:
        return [each.dotted for each in self.ancestors if not isinstance(each, UnknownValue)]

    @property
    def is_enum(self) -> bool:
        return self.kind == "enum" or not ENUM_BASES.isdisjoint(self.ancestor_names)


ENUM_BASES = frozenset(f"enum.{name}" for name in ("Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"))


@dataclass(frozen=True)
class UnknownSubclass(UnknownValue):
    base: Class


@dataclass(eq=False)
class Instance:
    """An object. It is not `is_exact` once code that was not followed may have changed it."""

    cls: Class
    variables: Variables = field(default_factory=dict)
    is_exact: bool = True


@dataclass(frozen=True, eq=False)
class Super:
    owner: Class
    receiver: Value


@dataclass(frozen=True, eq=False)
class Partial:
    """A callee with some arguments given: `functools.partial`, or a bound method."""

    callee: Value
    args: tuple[Value, ...] = ()
    keywords: Variables = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Method:
    """A method of a string, list or dict, or `__subclasses__` of a class."""

    receiver: Value
    name: str


@dataclass(frozen=True)
class FieldSpecifier:
    """The result of `dataclasses.field`. `is_keyword_only` is `None` if it is not given."""

    has_default: bool
    is_argument: bool
    is_keyword_only: Value = None


@dataclass(frozen=True, eq=False)
class CallSite:
    """What a call passes, and where. The keyword `**` stands for any that cannot be seen."""

    frame: Frame
    node: Statement
    args: tuple[Value, ...] = ()
    keywords: Variables = field(default_factory=dict)

    def get(self, position: int | None, *names: str, default: Value = None) -> Value:
        if position is not None and LOOSE in self.args[: position + 1]:
            default = UNKNOWN
        elif position is not None and position < len(self.args):
            return self.args[position]
        return next((self.keywords[name] for name in names if name in self.keywords), default)

    @property
    def is_exact(self) -> bool:
        return LOOSE not in self.args and "**" not in self.keywords

    @property
    def values(self) -> list[Value]:
        return [*self.args, *self.keywords.values()]

    @property
    def code(self) -> SourceNode:
        return SourceNode(self.frame.source, self.node)
