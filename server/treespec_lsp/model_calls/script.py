"""One Python document: its calls of torch's functions, and the models that they load."""

import ast
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from treespec_lsp.config import resolve_path
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.signature.normal_form import normalise
from treespec_lsp.formats.code.python_files import Code, PythonDocument
from treespec_lsp.model_calls.evaluation import Evaluator
from treespec_lsp.model_calls.library_calls import SAVES, text_of
from treespec_lsp.model_calls.values import Loaded
from treespec_lsp.project_cache.project import Project
from treespec_lsp.pysource.source import PythonFile
from treespec_lsp.specs.spec import Spec
from treespec_lsp.text.lines import Span

Located = ast.expr | ast.stmt | ast.keyword

_OTHER_WRITERS = ("torch._inductor.aoti_compile_and_package",)


class LoadedModel(NamedTuple):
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

    def __init__(
        self, document: PythonDocument, project: Project, file: PythonFile | None = None
    ) -> None:
        self.document = document
        self.project = project
        self.code = document.code
        self.path = Path(os.path.abspath(document.path))
        self.types = project.types if file else project.types.with_text(self.path, self.code.text)
        self.source = file or self.types.codebase.as_typed(self.path)
        self.scopes = self.source.scopes
        self.values = Evaluator(self.source)

    @classmethod
    def of_file(cls, file: PythonFile, project: Project) -> "Script":
        """Another file of the project, to be asked about and not to be checked."""
        text = file.data.decode(errors="replace")
        return cls(PythonDocument(str(file.path), None, text, code=Code(text)), project, file)

    def calls_of(self, *functions: str) -> list[ast.Call]:
        """In the whole file or notebook."""
        return [call for name in functions for call in self._calls.get(name, ())]

    def checked(self, calls: list[ast.Call]) -> Iterator[ast.Call]:
        """Those in this document that are not expected to fail."""
        return (it for it in calls if self.holds(it) and not self.scopes.expects_failure(it))

    def model_of(self, loaded: Loaded) -> LoadedModel | None:
        """`None` unless the path is known, and means one file that this code does not write."""
        text = text_of(loaded.path.value) if loaded.path else None
        if not text or os.path.basename(text) in self._written or None in self._written:
            return None
        if not os.path.isabs(text) and "chdir" in self.scopes.words:
            return None
        # Programs are run from their own folder, or from the project's.
        folders = self.path.parent, resolve_path(self.project.config, ".")
        paths = {Path(os.path.normpath(folder / text)) for folder in folders}
        found = [
            LoadedModel(it, specs) for it in paths if (specs := self.project.stored.specs_in(it))
        ]
        return found[0] if len(found) == 1 and found[0].path.suffix != ".py" else None

    def model_loaded_by(self, call: ast.Call) -> LoadedModel | None:
        loaded = self.values.value(call)
        return self.model_of(loaded) if isinstance(loaded, Loaded) else None

    def holds(self, node: Located) -> bool:
        return self.code.cell is None or self.source.place(_statement(node)).cell == self.code.cell

    def span(self, node: Located) -> Span:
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

    def narrowest(self, *nodes: Located) -> Span:
        """The last of `nodes` that is written within all before it. Of a call, only the callee."""
        inner = nodes[0]
        for node in nodes[1:]:
            inner = node if _contains(inner, node) else inner
        return self.span(inner.func if isinstance(inner, ast.Call) else inner)

    def _line_in_cell(self, node: Located) -> int:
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


def _statement(node: Located) -> ast.Pass:
    """A stand-in that starts where `node` does."""
    return ast.Pass(lineno=node.lineno, col_offset=0, end_lineno=node.lineno, end_col_offset=0)


def _contains(outer: Located, inner: Located) -> bool:
    starts = [(it.lineno, it.col_offset) for it in (outer, inner)]
    ends = [(it.end_lineno or 0, it.end_col_offset or 0) for it in (inner, outer)]
    return starts == sorted(starts) and ends == sorted(ends)
