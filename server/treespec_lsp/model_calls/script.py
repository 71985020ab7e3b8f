"""One Python document: its calls of torch's functions, and the models that they load."""

import ast
import os
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from treespec_lsp.formats.code.python_files import Code, PythonDocument
from treespec_lsp.model_calls import flow
from treespec_lsp.model_calls.comments import ModelComment, model_comments
from treespec_lsp.model_calls.evaluation import Evaluator
from treespec_lsp.model_calls.library_calls import LOADS
from treespec_lsp.model_calls.models import LoadedModel, ModelFinder
from treespec_lsp.model_calls.values import Loaded
from treespec_lsp.project_cache.project import Project
from treespec_lsp.pysource.scopes import Scopes
from treespec_lsp.pysource.source import PythonFile
from treespec_lsp.text.lines import Span

Located = ast.expr | ast.stmt | ast.keyword


class Load(NamedTuple):
    """A call of one of torch's loaders. `model` is `None` if its file is not known."""

    call: ast.Call
    loaded: Loaded
    model: LoadedModel | None


class LoadCounts(NamedTuple):
    found: int
    resolved: int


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

    @property
    def scopes(self) -> Scopes:
        return self.source.scopes

    @cached_property
    def values(self) -> Evaluator:
        return Evaluator(self.source)

    @classmethod
    def of_file(cls, file: PythonFile, project: Project) -> "Script":
        """Another file of the project, to be asked about and not to be checked."""
        text = file.data.decode(errors="replace")
        return cls(PythonDocument(str(file.path), None, text, code=Code(text)), project, file)

    def calls_of(self, *functions: str) -> list[ast.Call]:
        """Of functions of torch, in the whole file or notebook."""
        return [call for name in functions for call in self._calls.get(name, ())]

    @property
    def comments(self) -> list[ModelComment]:
        return self.source.derived(model_comments)

    @cached_property
    def models(self) -> ModelFinder:
        return ModelFinder(self.values, self.project, self.types.codebase)

    @cached_property
    def loads(self) -> list[Load]:
        """In the whole file or notebook."""
        loads = []
        for call in self.calls_of(*LOADS):
            loaded = self.values.value(call)
            if not isinstance(loaded, Loaded):
                continue
            # A comment may also stand where the result of a function that loads is assigned.
            forms = [loaded, *(other for other in self.declared if other.load is call)]
            model = next(filter(None, map(self.models.model_of, forms)), None)
            loads.append(Load(call, loaded, model))
        return loads

    @cached_property
    def declared(self) -> list[Loaded]:
        """The values of the assignments that have a `# treespec: model=` comment."""
        if not self.comments:
            return []
        targets: list[ast.expr] = []
        for node in self.scopes.parents:
            if isinstance(node, ast.Assign):
                targets += node.targets
            elif isinstance(node, ast.AnnAssign):
                targets.append(node.target)
        lines = {line for comment in self.comments for line in comment.lines}
        values = (self.values.assigned(target) for target in targets if target.lineno in lines)
        return [value for value in values if isinstance(value, Loaded) and value.comment]

    @property
    def has_models(self) -> bool:
        return bool(self.loads or self.declared)

    def may_be_for_another_model(self, node: ast.AST, model: LoadedModel) -> bool:
        """The option that overrides a default path may also choose the branch that runs."""
        return model.is_default and flow.is_one_of_several_ways(self.scopes, node)

    def load_counts(self) -> LoadCounts:
        """Of this document alone."""
        own = [load for load in self.loads if self.holds(load.call)]
        return LoadCounts(len(own), sum(load.model is not None for load in own))

    def holds(self, node: Located) -> bool:
        return self.code.cell is None or self.source.place(_statement(node)).cell == self.code.cell

    def span(self, node: Located) -> Span:
        """Of a node that this document `holds`."""
        shift = 0 if self.code.cell is None else node.lineno - self._line_in_cell(node)
        start = self._offset(node.lineno, node.col_offset, shift)
        return Span(start, self._offset(node.end_lineno or 0, node.end_col_offset or 0, shift))

    def name_span(self, node: ast.ClassDef | ast.keyword | ast.Attribute) -> Span:
        start, end = self.span(node)
        if isinstance(node, ast.Attribute):
            return Span(end - len(node.attr), end)
        name = node.name if isinstance(node, ast.ClassDef) else node.arg or ""
        skipped = len("class") if isinstance(node, ast.ClassDef) else 0
        start = max(self.document.text.find(name, start + skipped, end), start)
        return Span(start, start + len(name))

    def path_span(self, load: Load) -> Span:
        path = load.loaded.path
        return self.narrowest(load.call, path) if path else self.span(load.call.func)

    def line_start(self, offset: int) -> tuple[int, str]:
        """Where the line of an offset starts, and its indent."""
        start = self.document.lines.locate(offset)[1]
        start += self.document.text.startswith("\ufeff", start)
        before = self.document.text[start:offset]
        return start, before[: len(before) - len(before.lstrip())]

    @property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.document.text else "\n"

    def narrowest(self, *nodes: Located) -> Span:
        """The last of `nodes` that is written within all before it. Of a call, only the callee."""
        inner = nodes[0]
        for node in nodes[1:]:
            inner = node if flow.is_within(node, inner) else inner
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
        if b"torch" not in self.source.data:
            return found
        for call in self.scopes.calls:
            found.setdefault(self.values.dotted(call.func), []).append(call)
        return found


def _statement(node: Located) -> ast.Pass:
    """A stand-in that starts where `node` does."""
    return ast.Pass(lineno=node.lineno, col_offset=0, end_lineno=node.lineno, end_col_offset=0)
