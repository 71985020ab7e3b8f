"""What rules may ask about the world outside a document."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from treespec_lsp.config import Config
from treespec_lsp.project.workers import Workers, workers_in
from treespec_lsp.sources.dispatch import read_file
from treespec_lsp.specs.located import LocatedSpec, locate_specs

if TYPE_CHECKING:
    from treespec_lsp.discovery import KnownTypes


class Project:
    """Settings, known types and neighbouring files. It remembers what it reads, so make a new
    one when files may have changed; `types` lets the new one keep what is known of Python."""

    def __init__(self, config: Config, types: "KnownTypes | None" = None) -> None:
        self.config = config
        self._types = types
        self._specs: dict[Path, list[LocatedSpec]] = {}
        self._workers: dict[Path, dict[str, Workers]] = {}

    @cached_property
    def types(self) -> "KnownTypes":
        """Ask only about a name that a spec holds: a spec of built-ins then reads no Python."""
        from treespec_lsp.discovery import KnownTypes

        return self._types or KnownTypes(self.config)

    def specs_in(self, path: Path) -> list[LocatedSpec]:
        """The specs of another file; none if it cannot be read."""
        if path not in self._specs:
            documents = read_file(str(path), named=False)
            self._specs[path] = [spec for each in documents for spec in locate_specs(each)]
        return self._specs[path]

    def workers_in(self, folder: Path) -> dict[str, Workers]:
        if folder not in self._workers:
            self._workers[folder] = workers_in(folder)
        return self._workers[folder]
