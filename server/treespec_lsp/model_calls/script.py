"""One Python document: its calls of torch's functions, and the models that they load."""

import ast
import os
from collections.abc import Iterator
from functools import cached_property, lru_cache
from importlib.util import resolve_name
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from treespec_lsp.config import resolve_path
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.signature.normal_form import normalise
from treespec_lsp.formats.code.python_files import PythonDocument
from treespec_lsp.model_calls.evaluation import Evaluator
from treespec_lsp.model_calls.library_calls import SAVES, text_of
from treespec_lsp.model_calls.values import Loaded
from treespec_lsp.project_cache.project import Project
from treespec_lsp.pysource.source import Source
from treespec_lsp.specs.spec import Spec
from treespec_lsp.text.lines import Span

if TYPE_CHECKING:
    from treespec_lsp.registrations import KnownTypes

Placed = ast.expr | ast.stmt | ast.keyword

_OTHER_WRITERS = ("torch._inductor.aoti_compile_and_package",)


class Model(NamedTuple):
    """A file that the code loads."""

    path: Path
    specs: list[Spec]

    @property
    def inputs(self) -> Contract | None:
        """What its main program takes, in normal form."""
        main = (spec for spec in self.specs if spec.program.name == "" and spec.role == "input")
        spec = next(main, None)
        is_call = spec and spec.is_valid and spec.contract.call
        return normalise(spec.contract) if spec and is_call else None


class Script:
    """A Python file, or one cell of a notebook, whose names are those of the whole notebook."""

    def __init__(self, document: PythonDocument, project: Project) -> None:
        self.document = document
        self.project = project
        self.code = document.code
        self.path = Path(os.path.abspath(document.path))
        read = _read if self.code.cell is None else _read_notebook
        self.source, self.values = read(self.path, self.code.text)
        self.scopes = self.values.scopes

    @cached_property
    def types(self) -> "KnownTypes":
        """As of this text, which may have come from a stream."""
        types = self.project.types
        is_current = types.codebase.source(self.path).has_same_code(self.source)
        return types if is_current else types.updated(self.path, self.code.text)

    def absolute(self, dotted: str, importer: Path) -> str:
        """The name that a relative import in a file means; empty if it leaves the package."""
        if not dotted.startswith("."):
            return dotted
        name = self.types.codebase.finder.name_of(importer)
        package = name if importer.name == "__init__.py" else name.rpartition(".")[0]
        try:
            return resolve_name(dotted, package)
        except ImportError:
            return ""

    def calls_of(self, *functions: str) -> list[ast.Call]:
        """In the whole file or notebook."""
        return [call for name in functions for call in self._calls.get(name, ())]

    def checked(self, calls: list[ast.Call]) -> Iterator[ast.Call]:
        """Those in this document that are not expected to fail."""
        return (it for it in calls if self.holds(it) and not self.scopes.expects_failure(it))

    def model_of(self, loaded: Loaded) -> Model | None:
        """`None` unless the path is known, and means one file that this code does not write."""
        text = text_of(loaded.path.value) if loaded.path else None
        if not text or os.path.basename(text) in self._written or None in self._written:
            return None
        if not os.path.isabs(text) and "chdir" in self.scopes.words:
            return None
        # Programs are run from their own folder, or from the project's.
        folders = self.path.parent, resolve_path(self.project.config, ".")
        paths = {Path(os.path.normpath(folder / text)) for folder in folders}
        found = [Model(it, specs) for it in paths if (specs := self.project.stored.specs_in(it))]
        return found[0] if len(found) == 1 and found[0].path.suffix != ".py" else None

    def model_loaded_by(self, call: ast.Call) -> Model | None:
        loaded = self.values.value(call)
        return self.model_of(loaded) if isinstance(loaded, Loaded) else None

    def holds(self, node: Placed) -> bool:
        return self.code.cell is None or self.source.place(_statement(node)).cell == self.code.cell

    def span(self, node: Placed) -> Span:
        """Of a node that this document `holds`."""
        shift = 0 if self.code.cell is None else node.lineno - self._line_in_cell(node)
        start = self._offset(node.lineno, node.col_offset, shift)
        return Span(start, self._offset(node.end_lineno or 0, node.end_col_offset or 0, shift))

    def name_span(self, node: ast.ClassDef | ast.keyword) -> Span:
        start, end = self.span(node)
        name = node.name if isinstance(node, ast.ClassDef) else node.arg or ""
        skipped = len("class") if isinstance(node, ast.ClassDef) else 0
        start = max(self.document.text.find(name, start + skipped, end), start)
        return Span(start, start + len(name))

    def narrowest(self, *nodes: Placed) -> Span:
        """The last of `nodes` that is written within all before it. Of a call, only the callee."""
        inner = nodes[0]
        for node in nodes[1:]:
            inner = node if _contains(inner, node) else inner
        return self.span(inner.func if isinstance(inner, ast.Call) else inner)

    def _line_in_cell(self, node: Placed) -> int:
        return self.source.place(_statement(node)).start.line

    def _offset(self, line: int, byte_offset: int, shift: int) -> int:
        start = self.document.lines.line_span(line - shift - 1).start
        has_mark = start == 0 and self.document.text.startswith("\ufeff")
        return start + has_mark + self.source.position(line, byte_offset).column - 1

    @cached_property
    def _calls(self) -> dict[str, list[ast.Call]]:
        found: dict[str, list[ast.Call]] = {}
        for call in self.scopes.calls:
            found.setdefault(self.values.dotted(call.func), []).append(call)
        return found

    @cached_property
    def _written(self) -> set[str | None]:
        """The names of the models that the code saves. `None` is one that is not known."""
        targets = [self.values.arguments(it).get(1, "f") for it in self.calls_of(*SAVES)]
        for call in self.calls_of(*_OTHER_WRITERS):
            targets += filter(None, [self.values.arguments(call).get(3, "package_path")])
        texts = (text_of(each.value) if each else None for each in targets)
        return {text and os.path.basename(text) for text in texts}


def _read(path: Path, text: str) -> tuple[Source, Evaluator]:
    source = Source(path, text)
    return source, Evaluator(source.tree or ast.Module([], []), path)


# The cells of a notebook are checked one after the other.
_read_notebook = lru_cache(1)(_read)


def _statement(node: Placed) -> ast.Pass:
    """A stand-in that starts where `node` does."""
    return ast.Pass(lineno=node.lineno, col_offset=0, end_lineno=node.lineno, end_col_offset=0)


def _contains(outer: Placed, inner: Placed) -> bool:
    starts = [(it.lineno, it.col_offset) for it in (outer, inner)]
    ends = [(it.end_lineno or 0, it.end_col_offset or 0) for it in (inner, outer)]
    return starts == sorted(starts) and ends == sorted(ends)
