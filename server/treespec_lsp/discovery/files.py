"""Python files and notebooks, each read once and parsed at most once."""

import ast
import contextlib
import io
import json
import logging
import re
import threading
import tokenize
import warnings
from collections.abc import Mapping
from functools import cached_property
from json import detect_encoding
from pathlib import Path

from treespec_lsp.discovery.records import Place

_log = logging.getLogger(__name__)

# The warning filters belong to the whole process, and before 3.12 so does the parser's depth count.
_PARSER_LOCK = threading.Lock()
_MAGIC = re.compile(r"^([ \t]*)(?:[\w, ]+=[ \t]*)?[%!](?![= \t]).*|^[ \t]*! .*", re.MULTILINE)
_DEFINITION_KEYWORD = re.compile(r"(?:async\s+)?(?:class|def)\s+")

Node = ast.stmt | ast.expr


class Source:
    """The code of one file as UTF-8. For a notebook, that is its code cells, one after another."""

    def __init__(self, path: Path, data: bytes, fallback: "Source | None" = None) -> None:
        self.path = path
        self.is_notebook = path.suffix == ".ipynb"
        self.problem: str | None = None
        self._cells: list[tuple[int, int, bytes]] = []
        try:
            self.data = self._join_cells(data) if self.is_notebook else _as_utf8(data)
        except (ValueError, SyntaxError, LookupError, TypeError, RecursionError) as error:
            self.data = b""
            self._pass_over(f"it cannot be read ({error})")
        # Half-typed code is normal in an editor. What the file last said stands in meanwhile.
        self.is_stale = False
        if fallback and self.tree is None and fallback.tree is not None:
            self.data, self.tree, self._cells = fallback.data, fallback.tree, fallback._cells
            self.problem, self.is_stale = None, True

    @cached_property
    def tree(self) -> ast.Module | None:
        """`None` when the file does not parse. A notebook loses only its broken cells."""
        if not self.is_notebook:
            return None if self.problem else self._parse(self.data)
        trees = [self._parse(b"\n" * before + code) for before, _, code in self._cells]
        return ast.Module([each for tree in trees if tree for each in tree.body], [])

    @cached_property
    def lines(self) -> list[bytes]:
        return self.data.splitlines(keepends=True)

    def text_of(self, node: Node) -> bytes:
        """The whole lines that `node` covers, with its decorators."""
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
        return b"".join(self.lines[first - 1 : node.end_lineno])

    def column(self, line: int, byte_offset: int) -> int:
        return len(self.lines[line - 1][:byte_offset].decode(errors="replace")) + 1

    def place(self, node: Node) -> Place:
        """The name of a definition, the callee of a call, or the first line of anything else."""
        node = node.func if isinstance(node, ast.Call) else node
        text = self.lines[node.lineno - 1].decode(errors="replace").rstrip()
        start, end = self.column(node.lineno, node.col_offset), len(text) + 1
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            if keyword := _DEFINITION_KEYWORD.match(text, start - 1):
                start, end = keyword.end() + 1, keyword.end() + 1 + len(node.name)
        elif node.end_lineno == node.lineno and node.end_col_offset is not None:
            end = self.column(node.lineno, node.end_col_offset)
        for before, number, _ in reversed(self._cells):
            if before < node.lineno:
                return Place(self.path, node.lineno - before, start, end, number)
        return Place(self.path, node.lineno, start, end)

    def _parse(self, code: bytes) -> ast.Module | None:
        try:
            with _PARSER_LOCK, warnings.catch_warnings(action="ignore"):
                return ast.parse(code.decode(errors="replace"))
        except SyntaxError as error:
            self._pass_over(f"it does not parse (line {error.lineno or 1}: {error.msg})")
        except (ValueError, RecursionError, MemoryError) as error:
            self._pass_over(f"it does not parse ({error or 'it is nested too deeply'})")
        return None

    def _pass_over(self, problem: str) -> None:
        self.problem = problem
        _log.info("passing over %s: %s", self.path, problem)

    def _join_cells(self, data: bytes) -> bytes:
        before = 0
        for number, cell in enumerate(json.loads(data)["cells"], 1):
            if cell["cell_type"] == "code":
                code = _MAGIC.sub(r"\1pass", "".join(cell["source"])) + "\n"
                encoded = code.encode(errors="replace")
                self._cells.append((before, number, encoded))
                before += len(encoded.splitlines())
        return b"".join(code for _, _, code in self._cells)


def _as_utf8(data: bytes) -> bytes:
    encoding = detect_encoding(data)
    if encoding != "utf-8":
        return data.decode(encoding, "replace").encode()
    if b"coding" in data[:200] and not data.isascii():
        with contextlib.suppress(SyntaxError):
            codec, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
            return data.decode(codec, "replace").encode()
    return data


class Files:
    """Hands out the sources of files, with unsaved text in place of what is on disk."""

    def __init__(self, overlays: Mapping[Path, str]) -> None:
        self.overlays = dict(overlays)
        self._sources: dict[Path, Source] = {}
        self._before_edit: dict[Path, Source] = {}

    def source(self, path: Path) -> Source:
        if path not in self._sources:
            if path in self.overlays:
                data = self.overlays[path].encode(errors="replace")
                fallback = self._before_edit.pop(path, None) or Source(path, _read(path))
                self._sources[path] = Source(path, data, fallback)
            else:
                self._sources[path] = Source(path, _read(path))
        return self._sources[path]

    def exists(self, path: Path) -> bool:
        try:
            return path in self.overlays or path.is_file()
        except OSError:
            return False

    def updated(self, path: Path, text: str | None) -> "Files":
        """A copy that shares every source but that of `path`."""
        files = Files({each: code for each, code in self.overlays.items() if each != path})
        files._sources, files._before_edit = self._sources.copy(), self._before_edit.copy()
        previous = files._sources.pop(path, None) or files._before_edit.pop(path, None)
        if text is not None:
            files.overlays[path] = text
            if previous:
                files._before_edit[path] = previous
        return files


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        _log.info("passing over %s: %s", path, error.strerror)
        return b""
