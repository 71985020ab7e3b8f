"""One version of a Python file or notebook, parsed at most once."""

import ast
import logging
import re
import threading
import warnings
from collections.abc import Callable, Hashable
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from treespec_lsp.pysource.notebook import Cell, UnreadCode, as_python, code_cells
from treespec_lsp.pysource.scopes import Scopes
from treespec_lsp.pysource.words import as_bytes, code_of, without_comments
from treespec_lsp.text.ranges import FileRange, Position

_log = logging.getLogger(__name__)

PYTHON_SUFFIXES = (".py", ".ipynb")

# The warning filters belong to the whole process, and before 3.12 so does the parser's depth count.
_PARSER_LOCK = threading.Lock()
_STARTS_INDENTED = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+[ \t]")
_DEFINITION_KEYWORD = re.compile(r"(?:async\s+)?(?:class|def)\s+")
_LINE_END = re.compile(r"\r\n?")
_BRACKETS = r"\[(?:[^][]|\[(?:[^][]|\[[^][]*+\])*+\])*+\]"
# The syntax for types of Python 3.12: the parameters of a definition, and a `type` statement.
_TYPE_PARAMETERS = re.compile(
    rf"^([ \t]*(?:async +)?(?:class|def|type) +\w+ *)({_BRACKETS})", re.MULTILINE
)
_TYPE_STATEMENT = re.compile(r"^([ \t]*)type( +\w+[\s\\]*=)", re.MULTILINE)
_MOST_DERIVED = 32

Statement = ast.stmt | ast.expr
T = TypeVar("T")


class ReadFailure(NamedTuple):
    """Why a file gives no syntax tree. Only one that fails to "decode" is sure not to import."""

    step: Literal["open", "decode", "parse"]
    cause: str
    line: int | None = None


class _CellCode(NamedTuple):
    lines_before: int
    number: int
    code: bytes


class PythonFile:
    """The code of a file, as UTF-8 with LF endings. A notebook's is its code cells in a row."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        """Reads `path`, unless its unsaved `text` is given."""
        self.path = path
        self.is_notebook = path.suffix == ".ipynb"
        self.data = b""
        self._failure: ReadFailure | None = None
        self._cells: list[_CellCode] = []
        self._unread: list[UnreadCode] = []
        self._broken_cells: list[bytes] = []
        self._cell_texts: list[Cell] = []
        self._derived: dict[tuple[Hashable, ...], Any] = {}
        stored = b""
        try:
            stored = path.read_bytes() if text is None else b""
            if self.is_notebook:
                self.data = self._join_cells(
                    stored if text is None else text.removeprefix("\ufeff")
                )
            elif text is None:
                self.data = as_bytes(decode_source(stored))
            else:
                self.data = as_bytes(_LINE_END.sub("\n", text.removeprefix("\ufeff")))
        except OSError as error:
            self._fail(ReadFailure("open", error.strerror or str(error)))
        except (ValueError, SyntaxError, LookupError) as error:
            # The words stay searchable, also those of UTF-16, so that a finding can name the file.
            self.data = stored.replace(b"\0", b"")
            self._fail(ReadFailure("decode", str(error)))

    @cached_property
    def tree(self) -> ast.Module | None:
        """`None` when the file does not parse. A notebook loses only its broken cells."""
        if not self.is_notebook:
            return None if self._failure else self._parse(self.data.decode(errors="replace"))
        return ast.Module([node for cell in self._cells for node in self._parse_cell(cell)], [])

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self.tree or ast.Module([], []))

    @cached_property
    def code(self) -> bytes:
        """`data` without its comments and strings."""
        return code_of(self.data)

    @cached_property
    def uncommented(self) -> bytes:
        return without_comments(self.data)

    @property
    def unread(self) -> list[UnreadCode]:
        """The cells and magics of a notebook that may import or bind anything, in order."""
        if self.is_notebook:
            _ = self.tree
        return sorted(set(self._unread))

    @property
    def unparsed(self) -> bytes:
        """The code that `tree` lacks."""
        return self.data if self.tree is None else b"".join(self._broken_cells)

    @property
    def failure(self) -> ReadFailure | None:
        _ = self.tree
        return self._failure

    @property
    def cannot_be_opened(self) -> bool:
        return self._failure is not None and self._failure.step == "open"

    @cached_property
    def lines(self) -> list[bytes]:
        return self.data.splitlines(keepends=True)

    def has_same_code(self, other: "PythonFile") -> bool:
        for file in (self, other):
            if file._failure and file._failure.step != "parse":
                return False
        return (self.data, self._cells, self._cell_texts) == (
            other.data,
            other._cells,
            other._cell_texts,
        )

    def derived(self, compute: Callable[..., T], *args: Hashable) -> T:
        """`compute(self, *args)`, which is kept for as long as this version of the file."""
        key = compute, *args
        try:
            return self._derived[key]  # type: ignore[no-any-return]
        except KeyError:
            if len(self._derived) >= _MOST_DERIVED:
                self._derived = {}
            result = self._derived[key] = compute(self, *args)
            return result

    def text_of(self, node: Statement) -> bytes:
        """The whole lines that `node` covers, with its decorators and without comments."""
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
        return without_comments(b"".join(self.lines[first - 1 : node.end_lineno]))

    def position(self, line: int, byte_offset: int | None = None) -> Position:
        """From a position as `ast` counts it. Without an offset, the end of the line."""
        before = self.lines[line - 1].rstrip(b"\n")[:byte_offset]
        return Position(line, len(before.decode(errors="replace")) + 1)

    def place(self, node: Statement) -> FileRange:
        """The name of a definition, the callee of a call, or the first line of anything else."""
        node = node.func if isinstance(node, ast.Call) else node
        line, cell = node.lineno, None
        text = self.lines[line - 1].decode(errors="replace").rstrip()
        start, end = self.position(line, node.col_offset).column, len(text) + 1
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            if keyword := _DEFINITION_KEYWORD.match(text, start - 1):
                start, end = keyword.end() + 1, keyword.end() + 1 + len(node.name)
        elif node.end_lineno == line:
            end = self.position(line, node.end_col_offset).column
        for before, number, _ in self._cells:
            if before < node.lineno:
                line, cell = node.lineno - before, number
        return FileRange(self.path, Position(line, start), Position(line, end), cell)

    def _parse(self, text: str) -> ast.Module | None:
        try:
            with _PARSER_LOCK, warnings.catch_warnings(action="ignore"):
                try:
                    return ast.parse(text)
                except SyntaxError:
                    if (older := _without_type_syntax(text)) == text:
                        raise
                    return ast.parse(older)
        except SyntaxError as error:
            self._fail(ReadFailure("parse", error.msg, error.lineno))
        except (ValueError, RecursionError, MemoryError) as error:
            self._fail(ReadFailure("parse", str(error) or "it is nested too deeply"))
        return None

    def _parse_cell(self, cell: _CellCode) -> list[ast.stmt]:
        text = cell.code.decode(errors="replace")
        # IPython runs a cell that is indented as a whole.
        header = "if 1:\n" if _STARTS_INDENTED.match(text) else ""
        tree = self._parse(header + text)
        if tree is None:
            assert self._failure is not None
            line = max((self._failure.line or 1) - bool(header), 1)
            cause = f"it does not parse: {self._failure.cause}"
            self._unread.append(UnreadCode(cell.number, line, cause))
            self._broken_cells.append(cell.code)
            return []
        ast.increment_lineno(tree, cell.lines_before - bool(header))
        if header and isinstance(tree.body[0], ast.If):
            return [*tree.body[0].body, *tree.body[1:]]
        return tree.body

    def _fail(self, failure: ReadFailure) -> None:
        self._failure = failure
        _log.info("skipping %s, which fails to %s: %s", self.path, failure.step, failure.cause)

    def _join_cells(self, notebook: str | bytes) -> bytes:
        lines_before, self._cell_texts = 0, code_cells(notebook)
        for number, text in self._cell_texts:
            python, unread = as_python(Cell(number, _LINE_END.sub("\n", text)))
            self._cells.append(_CellCode(lines_before, number, as_bytes(python + "\n")))
            self._unread += unread
            lines_before += python.count("\n") + 1
        return b"".join(cell.code for cell in self._cells)


# TEMPORARY: until model_calls has moved to the new name.
Source = PythonFile


class SourceNode(NamedTuple):
    """A statement or expression, with the file that it is in."""

    source: PythonFile
    node: Statement

    @property
    def place(self) -> FileRange:
        return self.source.place(self.node)

    @property
    def text(self) -> bytes:
        return self.source.text_of(self.node)


def _without_type_syntax(text: str) -> str:
    """`class Box[T]` and `type X = ...` as Python 3.11 reads them, with every position kept."""

    def blank(found: re.Match[str]) -> str:
        return found[1] + "\\\n".join(" " * len(as_bytes(line)) for line in found[2].split("\n"))

    return _TYPE_STATEMENT.sub(r"\1_=  \2", _TYPE_PARAMETERS.sub(blank, text))
