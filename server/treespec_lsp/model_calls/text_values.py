"""What the operations on numbers, strings, paths and open files give."""

import ast
import os
from collections.abc import Sequence

from treespec_lsp.model_calls.values import (
    CallArguments,
    FileContent,
    FilePath,
    Imported,
    InstanceValue,
    Items,
    Part,
    ScalarValue,
    Value,
)

_LONGEST_TEXT = 4096


def text_of(value: Value) -> str | None:
    """A string or a path."""
    text = value.value if isinstance(value, ScalarValue | FilePath) else None
    return text if isinstance(text, str) else None


def file_of(value: Value) -> str | None:
    """The path of the file that a loader would read, given this value."""
    return value.path if isinstance(value, FileContent) else text_of(value)


def number(value: int | float) -> ScalarValue | None:
    """One that no size or constant of a model can be is unknown. It may be too long to print."""
    return None if isinstance(value, int) and value.bit_length() > 64 else ScalarValue(value)


def joined(values: Sequence[Value]) -> ScalarValue | None:
    """The parts of an f-string."""
    text = ""
    for value in values:
        if not isinstance(value, ScalarValue | FilePath):
            return None
        text += str(value.value)
    return ScalarValue(text) if len(text) <= _LONGEST_TEXT else None


def operate(operator: ast.operator, left: Value, right: Value) -> Value:
    first, second = text_of(left), text_of(right)
    if first is not None and second is not None and len(first + second) <= _LONGEST_TEXT:
        if FilePath in (type(left), type(right)):
            return FilePath(os.path.join(first, second)) if isinstance(operator, ast.Div) else None
        return ScalarValue(first + second) if isinstance(operator, ast.Add) else None
    match left, operator, right:
        case ScalarValue(int(one)), ast.Add(), ScalarValue(int(other)):
            return number(one + other)
        case ScalarValue(int(one)), ast.Mult(), ScalarValue(int(other)):
            return number(one * other)
    return None


def path_function(name: str, arguments: CallArguments) -> Value:
    """A function of `builtins`, `io`, `os` or `pathlib`. The working folder is `.`."""
    first = arguments.get(0, "file")
    if name in ("builtins.open", "io.open"):
        path = text_of(first.value) if first else None
        return FileContent(path) if path else None
    if name == "io.BytesIO":
        is_read = first and isinstance(first.value, FileContent)
        return first.value if first and is_read else InstanceValue(Imported(name))
    if arguments.keywords is None or arguments.keywords.parts:
        return None
    match name, _texts(arguments):
        case "os.getcwd", []:
            return ScalarValue(os.curdir)
        case "pathlib.Path.cwd" | "pathlib.Path", []:
            return FilePath(os.curdir)
        case "pathlib.Path" | "pathlib.PurePath", [start, *rest]:
            return FilePath(os.path.join(start, *rest))
        case "os.path.join", [start, *rest]:
            return ScalarValue(os.path.join(start, *rest))
        case "os.path.dirname", [path] if os.path.dirname(path):
            return ScalarValue(os.path.dirname(path))
        case "os.path.abspath" | "os.path.realpath" | "os.path.normpath", [path]:
            return ScalarValue(os.path.normpath(path))
        case "os.path.expanduser", [path]:
            return ScalarValue(os.path.expanduser(path))
        case "builtins.str" | "os.fspath", [path]:
            return ScalarValue(path)
    return None


def path_method(path: str, name: str, arguments: CallArguments) -> Value:
    match name, _texts(arguments):
        case "open" | "read_bytes", _:
            return FileContent(path)
        case "resolve" | "absolute" | "expanduser", _:
            return FilePath(os.path.expanduser(path))
        case "as_posix", _:
            return ScalarValue(path)
        case "joinpath", [*parts]:
            return FilePath(os.path.join(path, *parts))
        case "with_name", [file_name]:
            return FilePath(os.path.join(os.path.dirname(path), file_name))
        case "with_suffix", [suffix]:
            return FilePath(os.path.splitext(path)[0] + suffix)
    return None


def path_attribute(path: str, name: object) -> Value:
    """A relative path's last parent depends on whether it was resolved, so it is unknown."""
    if name not in ("parent", "parents"):
        return None
    parents: list[FilePath] = []
    path = os.path.normpath(path)
    while (parent := os.path.dirname(path)) not in ("", path):
        parents.append(FilePath(parent))
        path = parent
    if name == "parent":
        return parents[0] if parents else None
    return Items("tuple", [Part(ast.Constant(each.value), each) for each in parents])


def _texts(arguments: CallArguments) -> list[str] | None:
    """The positional arguments, if all of them are strings or paths."""
    if arguments.positional is None:
        return None
    texts = [text_of(part.value) for part in arguments.positional]
    return None if None in texts else list(map(str, texts))
