"""Reads what an installed torch can load from its files."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from treespec_lsp.loading.release import Release, ReleaseNumber, SchemaClass, release_number

_VERSION = re.compile(r"""^__version__\b[^=\n]*=\s*["']([^"']+)""", re.M)
_GPU_SUPPORT = re.compile(r"""^(cuda|hip|xpu)\b[^=\n]*=\s*["']""", re.M)
_SCHEMA_VERSION = re.compile(r"^SCHEMA_VERSION = \((\d{1,9}), (\d{1,9})\)", re.M)
_OPERATOR = re.compile(r"\n- func: ([\w.]+)\((.*?)\) ->")
_GENERATED_OPERATORS = re.compile(r"\n  autogen: (.+)")
# The name ends an argument, or stands before its default, as in `int[2] stride=[1, 1]`.
_ARGUMENT = re.compile(r"[\w)\]?] (\w+)(?=[=,]|$)")
_VERIFIER = re.compile(r'\n    dialect = "(\w+)"')
_SIZE_FUNCTION = re.compile(r"torch\.utils\._sympy\.functions\.(\w+),")
_KINDS: dict[str, Literal["union", "enum"]] = {"_Union": "union", "IntEnum": "enum"}


class Installation(NamedTuple):
    """An installed torch.

    Attributes:
        folder: The one that holds `torch` and `torchgen`.
        gpu_types: Which of the devices `cuda` and `xpu` it was built for.
    """

    folder: Path
    version: str
    number: ReleaseNumber
    gpu_types: frozenset[str]


def find_installation(import_path: Iterable[Path]) -> Installation | None:
    for folder in import_path:
        text = _read(folder / "torch/version.py")
        version = _VERSION.search(text)
        number = release_number(version[1]) if version else None
        if version and number:
            # A build for ROCm calls its devices `cuda` too.
            gpu_types = {name.replace("hip", "cuda") for name in _GPU_SUPPORT.findall(text)}
            return Installation(folder, version[1], number, frozenset(gpu_types))
    return None


def read_release(installation: Installation) -> Release:
    """Its `unlisted_operators` lack TorchScript's, which no file names."""
    export = installation.folder / "torch/_export"
    schema = _read(export / "serde/schema.py")
    version = _SCHEMA_VERSION.search(schema)
    listing = _read(installation.folder / "torchgen/packaged/ATen/native/native_functions.yaml")
    generated = " ".join(_GENERATED_OPERATORS.findall(listing)).replace(",", " ")
    return Release(
        installation.number,
        (int(version[1]), int(version[2])) if version else None,
        dict(_schema_classes(schema)),
        _ArgumentNames(_OPERATOR.findall(listing)),
        set(generated.split()),
        _VERIFIER.findall(_read(export / "verifier.py")),
        _SIZE_FUNCTION.findall(_read(export / "serde/serialize.py")),
    )


class _ArgumentNames(Mapping[str, str]):
    """By operator. Only the declarations of the few that a graph calls are taken apart."""

    def __init__(self, declarations: Iterable[tuple[str, str]]) -> None:
        self._declarations = dict(declarations)

    def __getitem__(self, operator: str) -> str:
        return " ".join(_ARGUMENT.findall(self._declarations[operator]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._declarations)

    def __len__(self) -> int:
        return len(self._declarations)


def _schema_classes(source: str) -> Iterator[tuple[str, SchemaClass]]:
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError):
        return
    for definition in statements:
        if not isinstance(definition, ast.ClassDef):
            continue
        members = {}
        for statement in definition.body:
            match statement:
                case ast.AnnAssign(target=ast.Name(id=name)):
                    members[name] = _type_of(statement.annotation)
                case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=int(number))):
                    members[str(number)] = name
        match definition.bases:
            case []:
                yield definition.name, SchemaClass("record", members)
            case [ast.Name(id=base)] if base in _KINDS:
                yield definition.name, SchemaClass(_KINDS[base], members)


def _type_of(annotation: ast.expr) -> str:
    """As `SchemaClass.members` spells it. Whether a value may be null is left out."""
    match annotation:
        case ast.Name(id=name) | ast.Constant(value=str(name)):
            return name
        case ast.BinOp(left=inner) | ast.Subscript(value=ast.Name(id="Optional"), slice=inner):
            return _type_of(inner)
        case ast.Subscript(value=ast.Name(id="Annotated"), slice=ast.Tuple(elts=[inner, *_])):
            return _type_of(inner)
        case ast.Subscript(value=ast.Name(id="list" | "List"), slice=inner):
            return f"list {_type_of(inner)}"
        case ast.Subscript(value=ast.Name(id="dict" | "Dict"), slice=ast.Tuple(elts=[_, inner])):
            return f"dict {_type_of(inner)}"
    return "object"


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace") if path.is_file() else ""
    except OSError:
        return ""
