"""The names that import statements stand for."""

import ast
import re

from treespec_lsp.pysource.source import PythonFile

_BLOCK_OR_IMPORT = re.compile(
    rb"^([ \t]*)(?:((?:from|import) (?:[^(\n\\]++|\\\s*+)*+(?:\([^)]*\))?)|([^\s)\]].*))", re.M
)
_NOT_RUN_ON_IMPORT = re.compile(
    rb"(?:async +)?def |(?:el)?if (?:\w+\.)?TYPE_CHECKING|if __name__ =="
)


def absolute_name(dotted: str, package: str) -> str:
    """What a name that may start with dots means in a module of `package`."""
    name = dotted.lstrip(".")
    level = len(dotted) - len(name)
    if not level:
        return dotted
    parts = package.split(".")
    kept = parts[: max(len(parts) - level + 1, 0)]
    return ".".join(filter(None, [*kept, name]))


def origin_of(statement: ast.ImportFrom, package: str) -> str:
    """The module after `from`."""
    return absolute_name("." * statement.level + (statement.module or ""), package)


def imported_name(statement: ast.Import | ast.ImportFrom, alias: ast.alias, package: str) -> str:
    """`a.b` for both `import a.b` and `from a import b`."""
    if isinstance(statement, ast.Import):
        return alias.name
    return f"{origin_of(statement, package)}.{alias.name}".lstrip(".")


def is_type_checking(test: ast.expr) -> bool:
    return getattr(test, "id", getattr(test, "attr", None)) == "TYPE_CHECKING"


def imports_on_loading(file: PythonFile, package: str) -> list[str]:
    """The dotted names that importing the file imports.

    It parses only those statements, since one import of a library runs hundreds of large files.
    """
    statements, skipped_indent = [], None
    for indent, statement, other in _BLOCK_OR_IMPORT.findall(file.code):
        if skipped_indent is not None and len(indent) > skipped_indent:
            continue
        skipped_indent = len(indent) if _NOT_RUN_ON_IMPORT.match(other) else None
        if statement:
            statements.append(statement)
    found = []
    for statement in statements:
        try:
            nodes = ast.parse(statement).body
        except (SyntaxError, ValueError):
            continue
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                found += [imported_name(node, alias, package) for alias in node.names]
    return found
