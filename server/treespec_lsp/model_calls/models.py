"""Finds the file that a load, or a `# treespec: model=` comment, means."""

import ast
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from treespec_lsp.config import baseline_setting, resolve_path
from treespec_lsp.contract.program import Program, program_name
from treespec_lsp.formats.code.python_files import is_python
from treespec_lsp.model_calls import flow
from treespec_lsp.model_calls.evaluation import Evaluator
from treespec_lsp.model_calls.library_calls import WRITERS
from treespec_lsp.model_calls.paths import PathEvaluator
from treespec_lsp.model_calls.text_values import file_of, text_of
from treespec_lsp.model_calls.values import Loaded
from treespec_lsp.project_cache.project import Project
from treespec_lsp.project_cache.stored_files import StoredDocument
from treespec_lsp.pysource.codebase import Codebase
from treespec_lsp.specs.spec import Spec

# The kinds of file that only one runtime loads.
_NEEDED_ORIGINS = {"program": "torch-export", "module": "torch-export", "compiled": "aotinductor"}
_LOADED_ORIGINS = frozenset({"torch-export", "aotinductor", "executorch"})


class LoadedModel(NamedTuple):
    """A file that the code loads, or the stored signature that stands for it. It may be damaged.

    Attributes:
        is_default: Its path is a default, which may be overridden at run time.
    """

    path: Path
    documents: Sequence[StoredDocument]
    is_default: bool = False

    @property
    def specs(self) -> list[Spec]:
        return [spec for document in self.documents for spec in document.specs]

    @property
    def origins(self) -> set[str]:
        """The runtimes whose loaders it is made for."""
        origins: set[str] = {spec.program.facts.origin for spec in self.specs}
        if any(each.document.archive and each.document.archive.compiled for each in self.documents):
            origins.add("aotinductor")
        return origins & _LOADED_ORIGINS

    def suits(self, loaded: Loaded) -> bool:
        """Whether the loader that gave `loaded` may be one for this kind of file."""
        if loaded.load is None or not self.origins:
            return True
        needed = _NEEDED_ORIGINS.get(loaded.form)
        return needed in self.origins if needed else "executorch" not in self.origins

    def program(self, loaded: Loaded) -> Program | None:
        """The one that `loaded` runs, in normal form and with only its valid sides."""
        if loaded.name is None or not self.suits(loaded):
            return None
        specs = [spec for spec in self.specs if spec.is_valid and spec.role in ("input", "output")]
        own = [spec for spec in specs if spec.program.name == program_name(loaded.name)]
        if len(self.origins) > 1 and loaded.form == "compiled":
            # Beside an exported program of the same name, a compiled one is listed under another.
            own = [spec for spec in specs if spec.program.facts.origin == "aotinductor"]
        if len({spec.program.name for spec in own}) != 1:
            return None
        sides = {spec.role: spec.normal_contract for spec in own}
        found = own[0].program
        return Program(found.name, sides.get("input"), sides.get("output"), found.facts)

    def noted(self, message: str) -> str:
        """A finding's message, which says so if it rests on a default."""
        return (
            f"{message} (with the default path, {self.path.name})" if self.is_default else message
        )


class ModelFinder:
    """For the loads of one file."""

    def __init__(self, values: Evaluator, project: Project, codebase: Codebase) -> None:
        self._values, self._project = values, project
        self._sure = PathEvaluator(values.file, codebase, with_defaults=False)
        self._by_default = PathEvaluator(values.file, codebase, with_defaults=True)

    def model_of(self, loaded: Loaded) -> LoadedModel | None:
        """`None` unless a comment names it, or its path means one file that is not saved here."""
        if loaded.comment:
            return self.named(loaded.comment.name)
        return self.at(loaded.path) if loaded.path else None

    def named(self, name: str) -> LoadedModel | None:
        """By its name in the `models` setting, or by a path from one of the `start_folders`."""
        if name in (self._project.config.models or {}):
            return self._listed(name)
        models = (self._stored(folder / name) for folder in self.start_folders)
        return next(filter(None, models), None)

    def at(self, path: ast.expr) -> LoadedModel | None:
        text = self.path_text(path)
        if not text or os.path.basename(text) in self._written or None in self._written:
            return None
        folders = self.start_folders if os.path.isabs(text) else self._working_folders(path)
        places = {Path(os.path.normpath(folder / text)) for folder in folders}
        found = [model for model in map(self._stored, places) if model]
        if len(found) != 1:
            return None
        return found[0]._replace(is_default=file_of(self._sure.value(path)) is None)

    def path_text(self, node: ast.expr) -> str | None:
        """The path that an expression is sure to be, or else is by default."""
        return file_of(self._sure.value(node)) or file_of(self._by_default.value(node))

    def _stored(self, path: Path) -> LoadedModel | None:
        """If the file is absent but listed in the `models` setting, its stored signature."""
        path, config = Path(os.path.normpath(path)), self._project.config
        if model := self._read(path):
            return model
        for name, settings in (config.models or {}).items():
            if resolve_path(config, settings["path"]) == path:
                return self._listed(name)
        return None

    def _listed(self, name: str) -> LoadedModel | None:
        config = self._project.config
        model = self._read(resolve_path(config, (config.models or {})[name]["path"]))
        return model or self._read(resolve_path(config, baseline_setting(config, name)))

    def _read(self, path: Path) -> LoadedModel | None:
        if is_python(str(path)) or not os.path.isfile(path):
            return None
        return LoadedModel(path, self._project.stored.documents_in(path))

    @property
    def start_folders(self) -> list[Path]:
        """A program is run from its own folder, or from the project's."""
        return [self._values.path.parent, resolve_path(self._project.config, ".")]

    def _working_folders(self, path: ast.expr) -> list[Path]:
        """Where the program may be when it uses a relative path. None if that is not known."""
        scopes = self._values.scopes
        if "chdir" not in scopes.words:
            return self.start_folders
        match [call for call in scopes.calls if self._values.dotted(call.func).endswith("chdir")]:
            case [ast.Call(args=[target]) as call] if flow.start_of(call) < flow.start_of(path):
                always_runs = scopes.parents[scopes.parents[call]] is scopes.tree
                if always_runs and (folder := text_of(self._sure.value(target))):
                    return [start / folder for start in self.start_folders]
        return []

    @cached_property
    def _written(self) -> set[str | None]:
        """The names of the models that the code saves. `None` is one that is not known."""
        names: set[str | None] = set()
        for call in self._values.scopes.calls:
            parameter = WRITERS.get(self._values.dotted(call.func))
            if parameter is None:
                continue
            if target := flow.argument_of(call, *parameter):
                text = self.path_text(target)
                names.add(os.path.basename(text) if text else None)
            elif flow.hides_arguments(call):
                names.add(None)
        return names
