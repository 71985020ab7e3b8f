"""What the syntax says of the value of an expression. `None` stands for an unknown value."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias


class Part(NamedTuple):
    """A value, and the expression that gives it where it is used."""

    node: ast.expr
    value: "Value"


@dataclass(frozen=True)
class Imported:
    """Something from another module. The name of a relative import starts with its dots."""

    dotted: str


@dataclass(frozen=True)
class Defined:
    """A class or function of this module."""

    node: ast.ClassDef | ast.FunctionDef


@dataclass(frozen=True)
class MadeClass:
    """A class that a call such as `namedtuple(...)` makes, by its name at the top of the module."""

    name: str


@dataclass(frozen=True)
class Scalar:
    value: int | float | str | bool | None


@dataclass(frozen=True)
class FilePath:
    """A `pathlib.Path`."""

    value: str


@dataclass(frozen=True, eq=False)
class TensorValue:
    """`None` stands for a dtype, or a number of axes, that is not known."""

    dtype: str | None = None
    sizes: Sequence[Part] | None = None


@dataclass(frozen=True, eq=False)
class Items:
    """A tuple or a list."""

    type: str
    parts: Sequence[Part]


@dataclass(frozen=True, eq=False)
class Entries:
    """A dict or an OrderedDict. `key_nodes` are the literals or keywords that give the keys."""

    type: str
    parts: Mapping[object, Part]
    key_nodes: Mapping[object, ast.expr | ast.keyword]


class CallArguments(NamedTuple):
    """The arguments of a call. Either is `None` if a `*` or a `**` hides some."""

    positional: Sequence[Part] | None
    keywords: Entries | None

    def get(self, position: int, *names: str) -> Part | None:
        """The argument for a parameter, which has had several `names` over time."""
        if self.positional and position < len(self.positional):
            return self.positional[position]
        parts = self.keywords.parts if self.keywords else {}
        return next((parts[name] for name in names if name in parts), None)


@dataclass(frozen=True, eq=False)
class InstanceValue:
    """The result of calling `cls`, which is an instance of it if that turns out to be a class.

    Attributes:
        is_converted: It went through a method such as `eval`, so it is known only if it is a model.
        is_declared: Only an annotation says so, which an instance of a subclass also fits.
    """

    cls: Imported | Defined | MadeClass
    arguments: CallArguments = field(default=CallArguments(None, None))
    is_converted: bool = False
    is_declared: bool = False


@dataclass(frozen=True, eq=False)
class Exported:
    """The result of `torch.export.export`."""

    model: Part | None
    inputs: Sequence[Part]


@dataclass(frozen=True, eq=False)
class Loaded:
    """What was loaded from `path`: an exported program, or with `is_module`, what can be called.

    Attributes:
        is_compiled: It is an AOTInductor package.
        is_cast: Its weights may have been given another dtype.
    """

    path: Part | None
    is_module: bool = False
    is_compiled: bool = False
    is_cast: bool = False


Value: TypeAlias = (
    Imported
    | Defined
    | MadeClass
    | Scalar
    | FilePath
    | TensorValue
    | Items
    | Entries
    | InstanceValue
    | Exported
    | Loaded
    | None
)
