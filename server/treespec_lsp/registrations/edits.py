"""The code that would register a class, and where in its file that goes."""

import ast
import json
from dataclasses import dataclass
from pathlib import Path

from treespec_lsp.pysource.codebase import Codebase
from treespec_lsp.pysource.source import PythonFile
from treespec_lsp.registrations.records import ClassInfo, Registry, TypeRegistration
from treespec_lsp.registrations.scan.registries import REGISTRIES
from treespec_lsp.text.edits import TextEdit
from treespec_lsp.text.lines import LineIndex, Span
from treespec_lsp.text.ranges import Position


@dataclass(frozen=True)
class AddCall:
    """A registering call.

    Attributes:
        needed_import: A module that `code` uses and the file of the class does not import.
        path: The file to edit. `None` if the call is not complete, or the file cannot be edited.
        first_line, last_line: The lines of the statement that defines the class.
        last_import_line: The end of the imports before it, if there are any.
    """

    code: str
    needed_import: str | None = None
    path: Path | None = None
    first_line: int = 0
    last_line: int = 0
    last_import_line: int | None = None

    def edits(self, text: str) -> list[TextEdit]:
        """At the ends of lines, so that a comment there stays with its statement."""
        lines, newline = LineIndex(text), "\r\n" if "\r\n" in text else "\n"
        edits = [_insertion(lines.line_span(self.last_line - 1).end, 3 * newline + self.code)]
        if self.needed_import and self.last_import_line:
            end = lines.line_span(self.last_import_line - 1).end
            edits.insert(0, _insertion(end, f"{newline}import {self.needed_import}"))
        elif self.needed_import:
            start = lines.line_span(self.first_line - 1).start
            edits.insert(0, _insertion(start, f"import {self.needed_import}{3 * newline}"))
        return edits


@dataclass(frozen=True)
class AddKeyword:
    """The keyword that a registering call lacks. `path` is `None` if it cannot be added there."""

    code: str
    path: Path | None = None
    position: Position | None = None

    def edits(self, text: str) -> list[TextEdit]:
        if self.position is None:
            return []
        start, end = LineIndex(text).line_span(self.position.line - 1)
        return [_insertion(min(start + self.position.column - 1, end), f", {self.code}")]


def registering_call(
    codebase: Codebase, cls: ClassInfo, name: str, registry: Registry, namespace: str = ""
) -> AddCall | None:
    """The call that registers `cls` under `name`."""
    row = REGISTRIES[registry]
    if cls.place is None or row.node_function is None:
        return None
    function = row.functions_by_kind.get(cls.kind)
    if (
        not function
        and registry == "native"
        and {"tree_flatten", "__tree_flatten__"} & cls.attributes
    ):
        function = "register_pytree_node_class"
    keywords = {row.name_keyword: name, **({"namespace": namespace} if namespace else {})}
    arguments = [cls.qualname, *(() if function else row.node_arguments)]
    arguments += (
        f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in keywords.items()
    )
    source = codebase.source(cls.place.path)
    body = source.tree.body if source.tree else []
    earlier = [
        statement
        for statement in body
        if source.is_notebook or statement.lineno <= cls.place.start.line
    ]
    imports = [each for each in earlier if isinstance(each, ast.Import | ast.ImportFrom)]
    alias = _imported_as(row.module, imports)
    code = f"{alias or row.module}.{function or row.node_function}({', '.join(arguments)})"
    # `import torch` is enough to reach `torch.utils._pytree`.
    has_torch = registry == "torch" and _imported_as("torch", imports) == "torch"
    needed = None if alias or has_torch else row.module
    if not (function and earlier and _can_edit(codebase, source)) or "<locals>" in cls.qualname:
        return AddCall(code, needed)
    last = earlier[-1]
    first_line = min(node.lineno for node in (last, *getattr(last, "decorator_list", ())))
    lines = first_line, last.end_lineno or last.lineno
    return AddCall(code, needed, source.path, *lines, imports[-1].end_lineno if imports else None)


def naming_keyword(codebase: Codebase, found: TypeRegistration, name: str) -> AddKeyword:
    """Names the class in its own registering call. A helper's call serves other classes too."""
    keyword = REGISTRIES[found.registry].name_keyword
    code, place = f"{keyword}={json.dumps(name, ensure_ascii=False)}", found.call_place
    if place is None or place != found.place or found.cls is None:
        return AddKeyword(code)
    source = codebase.source(place.path)
    if not _can_edit(codebase, source):
        return AddKeyword(code)
    for node in source.scopes.calls:
        if (
            node.func.lineno == place.start.line
            and source.place(node) == place
            and node.args
            and ast.unparse(node.args[0]).endswith(found.cls.name)
            and not any(each.arg in (None, keyword) for each in node.keywords)
        ):
            arguments: list[ast.expr | ast.keyword] = [*node.args, *node.keywords]
            last = max((each.end_lineno or 0, each.end_col_offset or 0) for each in arguments)
            return AddKeyword(code, source.path, source.position(*last))
    return AddKeyword(code)


def _insertion(offset: int, text: str) -> TextEdit:
    return TextEdit(Span(offset, offset), text)


def _imported_as(module: str, imports: list[ast.Import | ast.ImportFrom]) -> str | None:
    for statement in imports:
        origin = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
        for alias in statement.names:
            if origin + alias.name == module:
                return alias.asname or alias.name
    return None


def _can_edit(codebase: Codebase, source: PythonFile) -> bool:
    is_own = codebase.finder.is_workspace(source.path)
    return is_own and not source.is_notebook and not codebase.is_half_typed(source.path)
