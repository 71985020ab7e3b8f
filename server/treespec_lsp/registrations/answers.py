"""The answer for one serialized name: `Registered`, `Conditional` or `Unregistered`."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from treespec_lsp.pysource.source import ReadFailure
from treespec_lsp.registrations.edits import AddCall, AddKeyword
from treespec_lsp.registrations.records import (
    ClassInfo,
    Missing,
    Registry,
    SearchCut,
    TypeRegistration,
)
from treespec_lsp.text.ranges import FileRange


@dataclass(frozen=True)
class Placeholder:
    """The name is what torch writes for a type that was registered without one."""


@dataclass(frozen=True)
class NoName:
    """Its class is registered without a name, which `register_constant` cannot give."""

    registration: TypeRegistration
    is_constant: bool


@dataclass(frozen=True)
class OtherName:
    registration: TypeRegistration


@dataclass(frozen=True)
class OtherNamespace:
    registration: TypeRegistration


@dataclass(frozen=True)
class OtherRegistry:
    registration: TypeRegistration


@dataclass(frozen=True)
class ClassNotRegistered:
    """A class of that name exists. It `is_installed` if it is not the project's own."""

    is_installed: bool


@dataclass(frozen=True)
class UnreadFile:
    """A file that may register the name gives no syntax tree."""

    path: Path
    failure: ReadFailure


@dataclass(frozen=True)
class PackageAbsent:
    """The name's package is not in the environment.

    Attributes:
        environment: `None` if no environment of the user's was found.
        usual: What registers the name where the package is installed, if that is a known fact.
    """

    package: str
    environment: Path | None
    usual: TypeRegistration | None


@dataclass(frozen=True)
class NotInSnapshot:
    """The snapshot may hold the name `elsewhere`: in another registry or namespace."""

    elsewhere: TypeRegistration | None
    usual: TypeRegistration | None


@dataclass(frozen=True)
class NotFound:
    """Nothing is known of the name, though the workspace may have `computed` some."""

    computed: FileRange | None = None


Reason = (
    Placeholder
    | NoName
    | OtherName
    | OtherNamespace
    | OtherRegistry
    | ClassNotRegistered
    | UnreadFile
    | PackageAbsent
    | NotInSnapshot
    | Missing
    | NotFound
)


@dataclass(frozen=True)
class Question:
    """A name as it was looked up. `root` is the folder of the project that answers."""

    name: str
    registry: Registry
    namespace: str
    root: Path


@dataclass(frozen=True)
class _Answer:
    question: Question

    @property
    def name(self) -> str:
        return self.question.name


@dataclass(frozen=True)
class Registered(_Answer):
    """Importing a module registers the name, or the settings say that it is registered.

    Attributes:
        basis: With "import" it needs no registration, since the loader imports its class.
        rivals: Registrations of other classes under the same name.
        declaration: The entry of `known-types` that matches, if that is the `basis`.
    """

    status: ClassVar[Literal["registered"]] = "registered"
    basis: Literal["built-in", "source", "snapshot", "declared", "import"]
    registration: TypeRegistration | None = None
    rivals: tuple[TypeRegistration, ...] = ()
    declaration: str | None = None

    @property
    def cls(self) -> ClassInfo | None:
        return self.registration.cls if self.registration else None


@dataclass(frozen=True)
class Conditional(_Answer):
    """The name is registered only if something holds that we cannot see.

    Attributes:
        condition: A registration that needs a call or has a computed name, or what hides one.
    """

    status: ClassVar[Literal["conditional"]] = "conditional"
    condition: TypeRegistration | UnreadFile | PackageAbsent | SearchCut
    rivals: tuple[TypeRegistration, ...] = ()

    @property
    def registration(self) -> TypeRegistration | None:
        return self.condition if isinstance(self.condition, TypeRegistration) else None

    @property
    def cls(self) -> ClassInfo | None:
        return self.registration.cls if self.registration else None


@dataclass(frozen=True)
class NearMiss:
    """A name that exists and looks like the one that does not."""

    name: str
    place: FileRange | None = None


@dataclass(frozen=True)
class Unregistered(_Answer):
    """Nothing registers the name.

    Attributes:
        cls: The class that the name seems to mean.
        is_ambiguous: Several classes have that name, and fields would tell which is meant.
        fix: The code that would register `cls` under this name.
        other_fixes: The same for each other class that fits as well as `cls`.
        near_misses: The likeliest first.
        is_misspelt: Changing the name to the first near miss is the likeliest cure.
    """

    status: ClassVar[Literal["unregistered"]] = "unregistered"
    registration: ClassVar[None] = None
    rivals: ClassVar[tuple[()]] = ()
    reason: Reason
    cls: ClassInfo | None = None
    is_ambiguous: bool = False
    fix: AddCall | AddKeyword | None = None
    near_misses: tuple[NearMiss, ...] = ()
    is_misspelt: bool = False
    other_fixes: tuple[tuple[ClassInfo, AddCall | AddKeyword], ...] = ()

    @property
    def fixes(self) -> list[tuple[ClassInfo | None, AddCall | AddKeyword]]:
        return [(self.cls, self.fix), *self.other_fixes] if self.fix else [*self.other_fixes]


TypeInfo = Registered | Conditional | Unregistered


def absent_package(info: TypeInfo) -> PackageAbsent | None:
    """The package that the environment lacks, if that is why the name is not found."""
    cause = getattr(info, "condition", getattr(info, "reason", None))
    return cause if isinstance(cause, PackageAbsent) else None


def place_of(info: TypeInfo) -> FileRange | None:
    """Where the name is registered, or else where its class is."""
    registered = info.registration.place if info.registration else None
    return registered or (info.cls.place if info.cls else None)
