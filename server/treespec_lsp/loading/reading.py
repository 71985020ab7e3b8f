"""Reads what an installed torch can load from its files."""

import ast
import re
from collections.abc import Iterator
from typing import Literal

from treespec_lsp.loading.installation import OPERATORS_FILE, SCHEMA_FILE, Installation
from treespec_lsp.loading.release import UNLISTED, Release, SchemaClass

_SCHEMA_VERSION = re.compile(r"^SCHEMA_VERSION = \((\d{1,9}), (\d{1,9})\)", re.M)
_OPERATOR = re.compile(r"\n- func: ([\w.]+)\((.*?)\) ->")
_GENERATED_OPERATORS = re.compile(r"\n  autogen: (.+)")
# The name ends an argument, or stands before its default, as in `int[2] stride=[1, 1]`.
_ARGUMENT = re.compile(r"[\w)\]?] (\w+)(?=[=,]|$)")
_VERIFIER = re.compile(r'\n    dialect = "(\w+)"')
_SIZE_FUNCTION = re.compile(r"torch\.utils\._sympy\.functions\.(\w+),")
_KINDS: dict[str, Literal["union", "enum"]] = {"_Union": "union", "IntEnum": "enum"}


def read_release(installation: Installation) -> Release:
    """Its operators lack TorchScript's, which no file names."""
    schema = installation.read(SCHEMA_FILE)
    version = _SCHEMA_VERSION.search(schema)
    listing = installation.read(OPERATORS_FILE)
    generated = " ".join(_GENERATED_OPERATORS.findall(listing)).replace(",", " ")
    operators = dict.fromkeys(generated.split(), UNLISTED)
    for name, arguments in _OPERATOR.findall(listing):
        operators[name] = " ".join(_ARGUMENT.findall(arguments))
    return Release(
        installation.number,
        (int(version[1]), int(version[2])) if version else None,
        dict(_schema_classes(schema)),
        operators,
        _VERIFIER.findall(installation.read("torch/_export/verifier.py")),
        _SIZE_FUNCTION.findall(installation.read("torch/_export/serde/serialize.py")),
        installation.file_sizes(),
    )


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
