"""What the syntax says of the value of an expression. `None` stands for an unknown value."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

from treespec_lsp.model_calls.comments import ModelComment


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
class ScalarValue:
    value: int | float | str | bool | None


@dataclass(frozen=True)
class FilePath:
    """A `pathlib.Path`."""

    value: str


@dataclass(frozen=True)
class FileContent:
    """An open file, or all the bytes that were read from it."""

    path: str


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


Form = Literal[
    "archive", "programs", "runners", "program", "module", "forward", "compiled", "unknown"
]
"""What `load_pt2` gives and its two tables, an exported program, its module and that module's
`forward`, an AOTInductor model, or any of the last four."""


@dataclass(frozen=True, eq=False)
class Loaded:
    """A model that was loaded from a file.

    Attributes:
        load: The call that loads it. There is none if only a `comment` says that it is a model.
        path: The argument of that call that gives the file.
        name: Which of the file's programs it is; `None` if that is not known.
        is_cast: Its weights may have been given another dtype.
        may_be_patched: Other code has had it, and may have replaced its methods.
    """

    form: Form
    load: ast.Call | None = None
    path: ast.expr | None = None
    comment: ModelComment | None = None
    name: str | None = "model"
    is_cast: bool = False
    may_be_patched: bool = False

    @property
    def is_callable(self) -> bool:
        return self.form in ("module", "forward", "compiled", "unknown")


class Access(NamedTuple):
    """`value[key]`, `value.key`, or the target at position `key` when the value is unpacked."""

    kind: Literal["item", "attribute", "position"]
    key: object


Keys: TypeAlias = tuple[object, ...]


@dataclass(frozen=True, eq=False)
class Output:
    """What a call of `model` returns, or the part of it that `steps` lead to.

    Attributes:
        unknown: The parts that the code writes to, or tests so as to serve several kinds of model.
        handed_over: The parts that other code has had, and may have changed.
    """

    model: Loaded
    steps: tuple[Access, ...] = ()
    unknown: frozenset[Keys] = frozenset()
    handed_over: frozenset[Keys] = frozenset()

    @property
    def keys(self) -> Keys:
        return tuple(step.key for step in self.steps)


Value: TypeAlias = (
    Imported
    | Defined
    | MadeClass
    | ScalarValue
    | FilePath
    | FileContent
    | TensorValue
    | Items
    | Entries
    | InstanceValue
    | Exported
    | Loaded
    | Output
    | None
)


def agreed(values: Iterable[Value]) -> Value:
    """What is known of a value that is one of `values`."""
    remaining = iter(values)
    result = next(remaining, None)
    for value in remaining:
        if isinstance(result, Loaded) and isinstance(value, Loaded) and _is_same(result, value):
            result = replace(
                result,
                form=result.form if result.form == value.form else "unknown",
                is_cast=result.is_cast or value.is_cast,
                may_be_patched=result.may_be_patched or value.may_be_patched,
            )
        elif result is None or result != value:
            return None
    return result


def _is_same(one: Loaded, other: Loaded) -> bool:
    if one.name != other.name:
        return False
    if one.comment and other.comment:
        return one.comment.name == other.comment.name
    return one.load is other.load and one.comment is other.comment
