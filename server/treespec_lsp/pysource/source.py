"""One version of a Python file or notebook, parsed at most once."""

import ast
import json
import logging
import re
import threading
import warnings
from collections.abc import Callable, Hashable
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from treespec_lsp.pysource.words import as_bytes
from treespec_lsp.text.ranges import FileRange, Position

_log = logging.getLogger(__name__)

PYTHON_SUFFIXES = (".py", ".ipynb")

# The warning filters belong to the whole process, and before 3.12 so does the parser's depth count.
_PARSER_LOCK = threading.Lock()
_MAGIC = re.compile(r"^([ \t]*)(?:[\w, ]+=[ \t]*)?[%!](?![= \t]).*|^[ \t]*! .*", re.MULTILINE)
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


class Source:
    """The code of a file, as UTF-8 with LF endings. A notebook's is its code cells in a row."""

    def __init__(self, path: Path, text: str | None = None) -> None:
        """Reads `path`, unless its unsaved `text` is given."""
        self.path = path
        self.is_notebook = path.suffix == ".ipynb"
        self.data = b""
        self._failure: ReadFailure | None = None
        self._cells: list[tuple[int, int, bytes]] = []
        self._derived: dict[tuple[Hashable, ...], Any] = {}
        stored = b""
        try:
            stored = path.read_bytes() if text is None else b""
            if self.is_notebook:
                self.data = self._join_cells(json.loads(stored if text is None else text))
            elif text is None:
                self.data = as_bytes(decode_source(stored))
            else:
                self.data = as_bytes(_LINE_END.sub("\n", text.removeprefix("\ufeff")))
        except OSError as error:
            self._fail(ReadFailure("open", error.strerror or str(error)))
        except (ValueError, SyntaxError, LookupError, TypeError, RecursionError) as error:
            # The words stay searchable, also those of UTF-16, so that a finding can name the file.
            self.data = stored.replace(b"\0", b"")
            self._fail(ReadFailure("decode", str(error)))

    @cached_property
    def tree(self) -> ast.Module | None:
        """`None` when the file does not parse. A notebook loses only its broken cells."""
        if not self.is_notebook:
            return None if self._failure else self._parse(self.data)
        trees = [self._parse(b"\n" * before + code) for before, _, code in self._cells]
        return ast.Module([each for tree in trees if tree for each in tree.body], [])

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

    def has_same_code(self, other: "Source") -> bool:
        is_read = not any(it._failure and it._failure.step != "parse" for it in (self, other))
        return is_read and (self.data, self._cells) == (other.data, other._cells)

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
        """The whole lines that `node` covers, with its decorators."""
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
        return b"".join(self.lines[first - 1 : node.end_lineno])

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

    def _parse(self, code: bytes) -> ast.Module | None:
        text = code.decode(errors="replace")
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

    def _fail(self, failure: ReadFailure) -> None:
        self._failure = failure
        _log.info("skipping %s, which fails to %s: %s", self.path, failure.step, failure.cause)

    def _join_cells(self, notebook: Any) -> bytes:
        cells, before = [], 0
        for number, cell in enumerate(notebook["cells"], 1):
            if cell["cell_type"] == "code":
                text = _LINE_END.sub("\n", "".join(cell["source"]))
                code = as_bytes(_MAGIC.sub(r"\1pass", text) + "\n")
                cells.append((before, number, code))
                before += code.count(b"\n")
        self._cells = cells
        return b"".join(code for _, _, code in cells)


class SourceNode(NamedTuple):
    """A statement or expression, with the file that it is in."""

    source: Source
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
        return found[1] + "\\\n".join(" " * len(as_bytes(it)) for it in found[2].split("\n"))

    return _TYPE_STATEMENT.sub(r"\1_=  \2", _TYPE_PARAMETERS.sub(blank, text))
