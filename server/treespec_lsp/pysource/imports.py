"""What code imports and names when it runs, told from its syntax."""

import ast
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from treespec_lsp.pysource.source import Source
from treespec_lsp.pysource.words import code_of

_BLOCK_OR_IMPORT = re.compile(
    rb"^([ \t]*)(?:((?:from|import) (?:[^(\n\\]++|\\\s*+)*+(?:\([^)]*\))?)|([^\s)\]].*))", re.M
)
_NOT_RUN_ON_IMPORT = re.compile(
    rb"(?:async +)?def |(?:el)?if (?:\w+\.)?TYPE_CHECKING|if __name__ =="
)


class Uses(NamedTuple):
    """What a piece of code spells, not counting the functions that it defines.

    Attributes:
        imports: Each imported dotted name, with the name that it is bound to, if it has its own.
        names: The dotted names that it reads.
        attributes: Every attribute that it reads.
        definitions: The functions that it defines, methods included.
    """

    imports: list[tuple[str, str | None]]
    names: list[str]
    attributes: set[str]
    definitions: list[ast.FunctionDef | ast.AsyncFunctionDef]


def absolute_name(node: ast.ImportFrom, importer: str, is_package: bool) -> str:
    """The module after `from`, as seen from the module `importer`."""
    if not node.level:
        return node.module or ""
    parts = importer.split(".")
    kept = len(parts) - node.level + is_package
    return ".".join([*parts[: max(kept, 0)], *filter(None, [node.module])])


def is_type_checking(test: ast.expr) -> bool:
    return getattr(test, "id", getattr(test, "attr", None)) == "TYPE_CHECKING"


def uses_of(body: Iterable[ast.AST], module: str, is_package: bool, is_main: bool = False) -> Uses:
    """Leaves out annotations, `if TYPE_CHECKING`, and the `__main__` block unless it `is_main`."""
    uses, pending = Uses([], [], set(), []), list(body)
    for node in pending:
        match node:
            case ast.Import():
                uses.imports.extend((alias.name, alias.asname) for alias in node.names)
            case ast.ImportFrom():
                origin = absolute_name(node, module, is_package)
                uses.imports.extend(
                    (f"{origin}.{it.name}".lstrip("."), it.asname or it.name) for it in node.names
                )
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                uses.definitions.append(node)
                pending += [*node.decorator_list, *node.args.defaults]
            case ast.AnnAssign():
                pending += [node.value] if node.value else []
            case ast.If() if _is_false(node.test, is_main):
                pending += node.orelse
            case ast.Name() | ast.Attribute() if dotted := _dotted(node):
                uses.names.append(dotted)
                uses.attributes.update(dotted.split(".")[1:])
            case _:
                uses.attributes.add(getattr(node, "attr", ""))
                uses.imports.extend((name, None) for name in _imported_by_call(node))
                pending += ast.iter_child_nodes(node)
    return uses


def imports_on_loading(source: Source, module: str, is_package: bool) -> list[str]:
    """The dotted names that importing the file imports. Only those statements are parsed."""
    lines, skipped_past = [], None
    for indent, statement, other in _BLOCK_OR_IMPORT.findall(code_of(source.data)):
        if skipped_past is not None and len(indent) > skipped_past:
            continue
        skipped_past = len(indent) if _NOT_RUN_ON_IMPORT.match(other) else None
        lines += [statement] if statement else []
    found = []
    for line in lines:
        try:
            found += uses_of(ast.parse(line).body, module, is_package).imports
        except (SyntaxError, ValueError):
            continue
    return [name for name, _ in found]


def _is_false(test: ast.expr, is_main: bool) -> bool:
    if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq) and not is_main:
        return {*map(ast.unparse, (test.left, *test.comparators))} == {"__name__", "'__main__'"}
    return is_type_checking(test) or (isinstance(test, ast.Constant) and not test.value)


def _dotted(node: ast.expr) -> str | None:
    names = []
    while isinstance(node, ast.Attribute):
        names.append(node.attr)
        node = node.value
    return ".".join([node.id, *names[::-1]]) if isinstance(node, ast.Name) else None


def _imported_by_call(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Call(func=callee, args=[ast.Constant(value=str(name)), *_]):
            if (_dotted(callee) or "").endswith(("import_module", "__import__")):
                yield name
