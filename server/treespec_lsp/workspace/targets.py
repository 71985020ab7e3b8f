"""Turns the paths that a command was given into documents, each with its project."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from treespec_lsp.config import Config, SettingsError, resolve_path
from treespec_lsp.files.walk import Patterns, walk
from treespec_lsp.project.project import Project
from treespec_lsp.sources.common.records import Document
from treespec_lsp.sources.dispatch import read_file, read_stream

ConfigLookup = Callable[[Path], Config]
"""Gives the settings for an absolute folder; the same object for the same project."""


class Target(NamedTuple):
    """A file to read. It is `named` if its holding no spec is worth a diagnostic.

    `data` stands in for the file's contents, as for standard input.
    """

    path: str
    named: bool
    project: Project
    data: bytes | None = None

    def documents(self) -> Iterator[Document]:
        if self.data is None:
            return read_file(self.path, named=self.named)
        return read_stream(self.path, io.BytesIO(self.data), named=self.named)


class TargetFinder:
    """Walks folders and finds settings. `missing` collects the paths that do not exist."""

    def __init__(self, config_for: ConfigLookup, *, skip_unrelated: bool = False) -> None:
        self.missing: list[str] = []
        self._config_for = config_for
        self._skip_unrelated = skip_unrelated
        self._by_folder: dict[str, tuple[Project, Patterns | None]] = {}
        self._by_config: dict[int, tuple[Project, Patterns | None]] = {}

    def find(self, paths: Iterable[str]) -> list[Target]:
        """Each file once, in the order of `paths`. Raises `SettingsError`."""
        found: dict[str, Target] = {}
        for path in paths:
            if os.path.isdir(path):
                for absolute, target in self._walk(path):
                    found.setdefault(absolute, target)
            elif os.path.lexists(path):
                absolute = os.path.abspath(path)
                # With `--skip-unrelated` (pre-commit), `exclude` applies to named files too.
                if not (self._skip_unrelated and self._is_excluded(absolute)):
                    project = self._settings(os.path.dirname(absolute))[0]
                    found[absolute] = Target(path, not self._skip_unrelated, project)
            else:
                self.missing.append(path)
        return list(found.values())

    def target(self, path: str, data: bytes) -> Target:
        """The target for `data` that stands in for the file `path`."""
        return Target(path, not self._skip_unrelated, self.project_of(path), data)

    def project_of(self, file: str) -> Project:
        return self._settings(os.path.dirname(os.path.abspath(file)))[0]

    def _walk(self, path: str) -> Iterator[tuple[str, Target]]:
        top = os.path.abspath(path)
        project, exclude = self._settings(top)
        prefix = "" if os.path.normpath(path) == "." else os.path.join(os.path.normpath(path), "")
        start = len(os.path.join(top, ""))
        # Whoever names an excluded folder wants to see inside it.
        is_exempt = bool(exclude and exclude.match(top, True))
        unreadable: list[OSError] = []
        for file in map(str, walk(Path(top), None if is_exempt else exclude, unreadable.append)):
            if is_exempt or not self._is_excluded(file):
                own = self._settings(os.path.dirname(file))[0]
                yield file, Target(prefix + file[start:], False, own)
        for error in unreadable:
            if not isinstance(error, FileNotFoundError):
                folder = str(error.filename)
                yield folder, Target(prefix + folder[start:] or path, True, project)

    def _is_excluded(self, file: str) -> bool:
        exclude = self._settings(os.path.dirname(file))[1]
        return bool(exclude and exclude.match(file, False))

    def _settings(self, folder: str) -> tuple[Project, Patterns | None]:
        if folder not in self._by_folder:
            config = self._config_for(Path(folder))
            if id(config) not in self._by_config:
                self._by_config[id(config)] = open_project(config), _exclusions(config)
            self._by_folder[folder] = self._by_config[id(config)]
        return self._by_folder[folder]


def open_project(config: Config) -> Project:
    """A wrong path in the settings fails at once, not on the day that a spec first needs it."""
    project = Project(config)
    for root in config.source_roots or ():
        if not os.path.isdir(folder := resolve_path(config, root)):
            raise SettingsError(f"source-roots: {folder} is not a folder")
    if config.python is not None or config.snapshot is not None:
        project.types.validate()
    return project


def _exclusions(config: Config) -> Patterns | None:
    if not config.exclude:
        return None
    return Patterns.compile(resolve_path(config, "."), list(map(str, config.exclude)))
