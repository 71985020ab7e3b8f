"""What rules may ask about the world outside a document."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from treespec_lsp.config import Config
from treespec_lsp.specs.spec import Spec

if TYPE_CHECKING:
    from treespec_lsp.loading.target import Target
    from treespec_lsp.project_cache.stored_files import StoredFiles
    from treespec_lsp.project_cache.workers import Workers
    from treespec_lsp.registrations import KnownTypes


class Project:
    """Settings, known types and neighbouring files. It remembers what it reads, so make a new
    one when files may have changed."""

    def __init__(self, config: Config, types: "KnownTypes | None" = None) -> None:
        self.config = config
        self._types = types
        self._target: Target | None = None
        self._workers: dict[Path, dict[str, Workers]] = {}

    def renewed(self, types: "KnownTypes") -> "Project":
        """The project after a change to its own files, but not to its settings or environment."""
        project = Project(self.config, types)
        project.stored, project._target = self.stored, self._target
        return project

    @cached_property
    def types(self) -> "KnownTypes":
        """Ask only about a name that a spec holds: a spec of built-ins then reads no Python."""
        from treespec_lsp.registrations import KnownTypes

        return self._types or KnownTypes(self.config)

    @cached_property
    def stored(self) -> "StoredFiles":
        from treespec_lsp.project_cache.stored_files import StoredFiles

        return StoredFiles(self.config)

    @property
    def target(self) -> "Target":
        """The torch that has to load the files. Ask only about a model of torch's."""
        if self._target is None:
            from treespec_lsp.loading.target import target_of

            self._target = target_of(self.config)
        return self._target

    def specs_in(self, path: Path) -> list[Spec]:
        """The specs of another file; none if it cannot be read."""
        return self.stored.specs_in(path)

    def workers_in(self, folder: Path) -> dict[str, "Workers"]:
        from treespec_lsp.project_cache.workers import workers_in

        if folder not in self._workers:
            self._workers[folder] = workers_in(folder)
        return self._workers[folder]
