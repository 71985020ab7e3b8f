"""What discovery finds in Python, as plain values."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from treespec_lsp.text.ranges import FileRange

# Where a name or a class is looked up. "native" is treespec_core, "jax-export" holds the
# serialized names of `jax.export`, and "operator" what `torch.library` defines, as `shop::boost`.
Registry = Literal["torch", "native", "litdata", "jax", "jax-export", "optree", "operator"]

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
        bases: The dotted names of its ancestors, as far as they are known, nearest first.
        attributes: The names that its own body binds.
        positional_fields: The fields that positional arguments become. `None` if that is unsure.
    """

    module: str
    qualname: str
    kind: ClassKind
    fields: tuple[Field, ...] | None = None
    place: FileRange | None = None
    derived_fields: tuple[str, ...] = ()
    bases: tuple[str, ...] = field(default=(), compare=False)
    attributes: frozenset[str] = field(default=frozenset(), compare=False)
    positional_fields: tuple[str, ...] | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        return self.qualname.rpartition(".")[2]

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.qualname}"

    @property
    def identity(self) -> tuple[Path | str, str]:
        """The same however its file was imported, and for both branches of an `if`."""
        return self.place.path if self.place else self.module, self.qualname


@dataclass(frozen=True)
class OnImport:
    """Importing `module` is enough. It is `None` for a notebook."""

    module: str | None


@dataclass(frozen=True)
class OnCall:
    """After the import, the call `code` has to run. `...` stands for arguments that it needs."""

    module: str | None
    code: str
    needs_arguments: bool = False


@dataclass(frozen=True)
class AsScript:
    """`module` has to run as `__main__`."""

    module: str | None


Trigger = OnImport | OnCall | AsScript


@dataclass(frozen=True)
class TypeRegistration:
    """One registration of a class, or one definition of an operator.

    Attributes:
        name: The serialized name. `None` if there is none, or if it `is_name_computed` at run time.
        place: The statement of the trigger's module that leads to the registration.
        call_place: The call of the registering function itself.
        renamed_fields: Old field names that the class still accepts, with the new name of each.
        has_keys: Whether it has a `flatten_with_keys_fn`. `None` when that cannot be seen.
        field_names: The fields that become children, for a dataclass or a namedtuple that is
            registered with torch. `None` for any other, and when they cannot be seen.
        is_constant: It is made by `register_constant`.
    """

    name: str | None
    registry: Registry
    trigger: Trigger
    namespace: str = ""
    layout: Layout = "custom"
    cls: ClassInfo | None = None
    place: FileRange | None = None
    call_place: FileRange | None = None
    renamed_fields: tuple[tuple[str, str], ...] = ()
    is_name_computed: bool = False
    has_keys: bool | None = None
    field_names: tuple[str, ...] | None = None
    is_constant: bool = False

    @property
    def module(self) -> str | None:
        return self.trigger.module

    @property
    def call(self) -> str | None:
        """What has to run besides the import, as code or as a command."""
        if isinstance(self.trigger, AsScript):
            return f"python -m {self.module or '__main__'}"
        return self.trigger.code if isinstance(self.trigger, OnCall) else None


@dataclass(frozen=True)
class ClassRegistrations:
    """How one class is registered, with every library.

    Attributes:
        uncertain: The registries in which code that cannot be followed may register it too.
    """

    found: tuple[TypeRegistration, ...]
    uncertain: frozenset[Registry]


@dataclass(frozen=True)
class SearchCut:
    """A limit ended the search: at a `statement` that takes too long, or else among many files."""

    statement: FileRange | None = None


@dataclass(frozen=True)
class Loader:
    """A process that loads a file.

    Attributes:
        entry: The program that it runs: the path of a file, or the name of a module.
        imports: Dotted names that it imports, or uses after an import. `from a import b` is "a.b".
        importer: The file that `imports` are seen from.
    """

    entry: str | None = None
    imports: tuple[str, ...] = ()
    importer: Path | None = None


@dataclass(frozen=True)
class Missing:
    """Why a module and a qualified name are sure not to resolve.

    Attributes:
        kind: `name` is a "lambda", is "local" to a function, or is "in-script" that saved the spec.
            Or there is no "module" `name` in the environment `owner`, no "submodule" or "attribute"
            `name` in the module `owner`, or no "member" `name` in the class `owner`. Or it is
            "not-a-class" where one is needed.
        suggestion: What was probably meant.
    """

    kind: Literal[
        "lambda", "local", "in-script", "module", "submodule", "attribute", "member", "not-a-class"
    ]
    name: str
    owner: str = ""
    suggestion: str | None = None


@dataclass(frozen=True)
class Resolved:
    """What importing a module and walking a qualified name would give.

    Attributes:
        kind: "missing" when that is sure to fail, and "unknown" when the source cannot tell, as
            in a compiled module. A "value" is plain data, which cannot be called.
        members: The member names of an enum, when all of them are known.
        is_plain: It is a container, an enum, a number or text type, or a class that the project
            defines or declares, so that calling it with data from a file is expected.
    """

    kind: Literal["class", "function", "value", "unknown", "missing"]
    missing: Missing | None = None
    place: FileRange | None = None
    cls: ClassInfo | None = None
    members: tuple[str, ...] | None = None
    is_plain: bool = False
