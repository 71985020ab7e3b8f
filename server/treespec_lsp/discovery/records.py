"""The answers of discovery, as plain values."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Status = Literal["registered", "conditional", "unregistered"]

# A "class" is none of the others. One with a base that cannot be read is "unknown".
ClassKind = Literal["dataclass", "namedtuple", "model-output", "enum", "class", "unknown"]

# What a registration writes as a node's context. "attributes" is `register_generic`, "tagged"
# the `_t` codec, "key-value-cache" the `[keys, windows]` of transformers, "json" any JSON in a
# string, and "custom" anything.
Layout = Literal[
    "dataclass",
    "namedtuple",
    "model-output",
    "attributes",
    "tagged",
    "key-value-cache",
    "json",
    "custom",
]

Reason = Literal[
    "no-name",
    "other-name",
    "other-namespace",
    "other-dialect",
    "other-library",
    "class-not-registered",
    "unparsable-source",
    "package-absent",
    "not-in-snapshot",
    "unimportable",
    "unknown",
]


@dataclass(frozen=True)
class Place:
    """A span of one line. Lines and columns start at 1 and count code points; the end is exclusive.

    In a notebook, `cell` counts all cells from 1, and `line` counts within that cell.
    """

    path: Path
    line: int
    column: int
    end_column: int
    cell: int | None = None

    def describe(self, root: Path) -> str:
        """`shop/data.py:31`: short inside `root` and inside an environment."""
        path = self.path
        if "site-packages" in path.parts:
            path = Path(*path.parts[path.parts.index("site-packages") + 1 :])
        elif path.is_relative_to(root):
            path = path.relative_to(root)
        cell = "" if self.cell is None else f":cell {self.cell}"
        return f"{path.as_posix()}{cell}:{self.line}"


@dataclass(frozen=True)
class Field:
    """An argument that a class is rebuilt from. It is `required` when it has no default."""

    name: str
    required: bool


@dataclass(frozen=True)
class ClassInfo:
    """A class.

    Attributes:
        fields: Inherited ones included. `None` unless all of them are known.
        derived_fields: The fields of a dataclass that its `__init__` does not take.
    """

    module: str
    qualname: str
    kind: ClassKind
    fields: tuple[Field, ...] | None = None
    place: Place | None = None
    derived_fields: tuple[str, ...] = ()


@dataclass(frozen=True)
class Registration:
    """One claim on a serialized name.

    Attributes:
        module: The module to import. `None` for a notebook.
        call: What must run besides the import, as code, when importing is not enough.
        place: The statement of `module` that leads to the registration.
        renamed_fields: Old field names that the class still accepts, with the new name of each.
    """

    name: str
    namespace: str = ""
    layout: Layout = "custom"
    module: str | None = None
    call: str | None = None
    place: Place | None = None
    cls: ClassInfo | None = None
    renamed_fields: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Insertion:
    """Text to put before a position, which is counted as in `Place`."""

    line: int
    column: int
    text: str


@dataclass(frozen=True)
class SourceEdit:
    """A change to one Python file. Every position refers to the text before the change."""

    title: str
    path: Path
    insertions: tuple[Insertion, ...]


@dataclass(frozen=True)
class TypeInfo:
    """All that is known of one serialized name in one dialect and namespace.

    Attributes:
        origin: One sentence of plain text on what registers the name, or why nothing does.
        registration: `None` for a name that is built in, only declared, or unregistered.
        cls: The registered class, or the one that an unregistered name seems to mean.
        rivals: Registrations of other classes under the same name.
        reason: Why the name is unregistered.
        advice: What to do about a name that is not plainly registered, as a clause.
        near_misses: Registered names that look like this one, the likeliest first.
        edit: The change that would register `cls` under this name.
    """

    name: str
    status: Status
    origin: str
    registration: Registration | None = None
    cls: ClassInfo | None = None
    rivals: tuple[Registration, ...] = ()
    reason: Reason | None = None
    advice: str | None = None
    near_misses: tuple[str, ...] = ()
    edit: SourceEdit | None = None

    @property
    def module(self) -> str | None:
        """The module whose import registers the name, or offers `call`."""
        return self.registration.module if self.registration else None

    @property
    def call(self) -> str | None:
        """The call that a conditional registration waits for."""
        return self.registration.call if self.registration else None

    @property
    def place(self) -> Place | None:
        """Where the name is registered."""
        return self.registration.place if self.registration else None


@dataclass(frozen=True)
class Target:
    """What importing a module and walking a qualified name would give.

    Attributes:
        kind: "missing" when that is sure to fail, and "unknown" when the source cannot tell, as
            in a compiled module. A "value" is plain data, which cannot be called.
        problem: For a missing target, a clause that says why.
        advice: For a missing target, a clause that says what to do.
        members: The member names of an enum, when all of them are known.
        is_plain: It is a container, an enum, a number or text type, or a class that the project
            defines or declares, so that calling it with data from a file is expected.
    """

    kind: Literal["class", "function", "value", "unknown", "missing"]
    problem: str | None = None
    advice: str | None = None
    place: Place | None = None
    cls: ClassInfo | None = None
    members: tuple[str, ...] | None = None
    is_plain: bool = False
