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

from treespec_lsp.files.stamp import stamp_of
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
    unread: list[UnreadCode]


class _Contents(NamedTuple):
    data: bytes = b""
    failure: ReadFailure | None = None
    cells: tuple[_CellCode, ...] = ()


class _Parsed(NamedTuple):
    tree: ast.Module | None
    failure: ReadFailure | None = None
    broken_cells: tuple[tuple[_CellCode, UnreadCode], ...] = ()


class PythonFile:
    """The code of a file, as UTF-8 with LF endings. A notebook's is its code cells in a row."""

    def __init__(self, path: Path, text: str | None = None, *, with_stamp: bool = True) -> None:
        """`path` is read when it is first needed, unless its unsaved `text` is given."""
        self.path = path
        self.is_notebook = path.suffix.lower() == ".ipynb"
        # Only results that rest on files with a stamp are kept between runs.
        self.stamp = stamp_of(path) if with_stamp and text is None else None
        self._text = text
        self._derived: dict[tuple[Hashable, ...], Any] = {}

    @cached_property
    def data(self) -> bytes:
        return self._contents.data

    @property
    def is_read(self) -> bool:
        return self._text is not None or "_contents" in vars(self)

    @property
    def tree(self) -> ast.Module | None:
        """`None` when the file does not parse. A notebook loses only its broken cells."""
        return self._parsed.tree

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
        if not self.is_notebook:
            return []
        magics = [unread for cell in self._contents.cells for unread in cell.unread]
        return sorted([*magics, *(unread for _, unread in self._parsed.broken_cells)])

    @property
    def unparsed(self) -> bytes:
        """The code that `tree` lacks."""
        if self.tree is None:
            return self.data
        return b"".join(cell.code for cell, _ in self._parsed.broken_cells)

    @property
    def failure(self) -> ReadFailure | None:
        """For a notebook, that of its first broken cell."""
        return self._parsed.failure

    @property
    def cannot_be_opened(self) -> bool:
        failure = self._contents.failure
        return failure is not None and failure.step == "open"

    @cached_property
    def lines(self) -> list[bytes]:
        return self.data.splitlines(keepends=True)

    def has_same_code(self, other: "PythonFile") -> bool:
        return self._contents.failure is None and self._contents == other._contents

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
        for each in self._contents.cells:
            if each.lines_before < node.lineno:
                line, cell = node.lineno - each.lines_before, each.number
        return FileRange(self.path, Position(line, start), Position(line, end), cell)

    @cached_property
    def _contents(self) -> _Contents:
        stored, text = b"", self._text and self._text.removeprefix("\ufeff")
        try:
            if text is None:
                stored = self.path.read_bytes()
            if self.is_notebook:
                cells = _cells_of(stored if text is None else text)
                return _Contents(b"".join(cell.code for cell in cells), None, cells)
            code = decode_source(stored) if text is None else _LINE_END.sub("\n", text)
            return _Contents(as_bytes(code))
        except OSError as error:
            return _Contents(b"", self._logged(ReadFailure("open", error.strerror or str(error))))
        except (ValueError, SyntaxError, LookupError) as error:
            # The words stay searchable, also those of UTF-16, so that a finding can name the file.
            return _Contents(
                stored.replace(b"\0", b""), self._logged(ReadFailure("decode", str(error)))
            )

    @cached_property
    def _parsed(self) -> _Parsed:
        contents = self._contents
        if contents.failure:
            return _Parsed(None, contents.failure)
        if self.is_notebook:
            return _parse_cells(contents.cells)
        result = _parse(contents.data.decode(errors="replace"))
        return (
            _Parsed(result)
            if isinstance(result, ast.Module)
            else _Parsed(None, self._logged(result))
        )

    def _logged(self, failure: ReadFailure) -> ReadFailure:
        _log.info("skipping %s, which fails to %s: %s", self.path, failure.step, failure.cause)
        return failure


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


def _cells_of(notebook: str | bytes) -> tuple[_CellCode, ...]:
    cells, lines_before = [], 0
    for number, text in code_cells(notebook):
        python, unread = as_python(Cell(number, _LINE_END.sub("\n", text)))
        cells.append(_CellCode(lines_before, number, as_bytes(python + "\n"), unread))
        lines_before += python.count("\n") + 1
    return tuple(cells)


def _parse(text: str) -> ast.Module | ReadFailure:
    try:
        with _PARSER_LOCK, warnings.catch_warnings(action="ignore"):
            try:
                return ast.parse(text)
            except SyntaxError:
                if (older := _without_type_syntax(text)) == text:
                    raise
                return ast.parse(older)
    except SyntaxError as error:
        return ReadFailure("parse", error.msg, error.lineno)
    except (ValueError, RecursionError, MemoryError) as error:
        return ReadFailure("parse", str(error) or "it is nested too deeply")


def _parse_cells(cells: tuple[_CellCode, ...]) -> _Parsed:
    body: list[ast.stmt] = []
    broken, first_failure = [], None
    for cell in cells:
        text = cell.code.decode(errors="replace")
        # IPython runs a cell that is indented as a whole.
        header_lines = 1 if _STARTS_INDENTED.match(text) else 0
        tree = _parse("if 1:\n" * header_lines + text)
        if isinstance(tree, ReadFailure):
            line = max((tree.line or 1) - header_lines, 1)
            broken.append((cell, UnreadCode(cell.number, line, f"it does not parse: {tree.cause}")))
            first_failure = first_failure or ReadFailure(
                "parse", f"cell {cell.number}: {tree.cause}"
            )
            continue
        ast.increment_lineno(tree, cell.lines_before - header_lines)
        if header_lines and isinstance(tree.body[0], ast.If):
            tree.body[:1] = tree.body[0].body
        body += tree.body
    return _Parsed(ast.Module(body, []), first_failure, tuple(broken))


def _without_type_syntax(text: str) -> str:
    """`class Box[T]` and `type X = ...` as Python 3.11 reads them, with every position kept."""

    def blank(found: re.Match[str]) -> str:
        return found[1] + "\\\n".join(" " * len(as_bytes(line)) for line in found[2].split("\n"))

    return _TYPE_STATEMENT.sub(r"\1_=  \2", _TYPE_PARAMETERS.sub(blank, text))
