"""Turns the paths that a command was given into documents, each with its project."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from treespec_lsp.config import Config, SettingsError, resolve_path
from treespec_lsp.files.paths import path_key
from treespec_lsp.files.walk import Patterns, walk
from treespec_lsp.formats.common.records import Document
from treespec_lsp.formats.dispatch import is_model_name, promises_spec, read_file, read_stream
from treespec_lsp.project_cache.project import Project
from treespec_lsp.remote.urls import Url, path_or_url

ConfigLookup = Callable[[Path], Config]
"""Gives the settings for an absolute folder; the same object for the same project."""

_MOST_SEARCHED = 10_000
"""So many files of an ignored folder, which may be a whole data set, are searched for models."""


class SelectedFile(NamedTuple):
    """A file to read. It is `named` if its holding no spec is worth a diagnostic.

    `data` stands in for the file's contents, as for standard input.
    """

    path: str
    named: bool
    project: Project
    data: bytes | None = None

    def documents(self, *, with_checksums: bool = False) -> Iterator[Document]:
        """Raises `RemoteError` for a URL that cannot be read."""
        options = {"named": self.named, "with_checksums": with_checksums}
        if self.data is not None:
            return read_stream(self.path, io.BytesIO(self.data), **options)
        if not isinstance(self.path, Url):
            return read_file(self.path, **options)
        from treespec_lsp.remote.reading import open_url

        with open_url(self.path) as stream:
            return iter(list(read_stream(str(self.path), stream, **options)))


@dataclass
class IgnoredModels:
    """The models that `.gitignore` kept out of the walks.

    Attributes:
        is_exact: False if an ignored folder was too large to be searched to its end.
    """

    paths: set[str] = field(default_factory=set)
    is_exact: bool = True


class FileSelector:
    """Walks folders and finds settings. `missing` collects the paths that do not exist.

    Ignored folders are searched for models only if there is an `ignored` to collect them in.
    """

    def __init__(
        self,
        config_for: ConfigLookup,
        *,
        skip_unrelated: bool = False,
        ignored: IgnoredModels | None = None,
    ) -> None:
        self.missing: list[str] = []
        self._ignored = ignored
        self._config_for = config_for
        self._skip_unrelated = skip_unrelated
        self._by_folder: dict[str, tuple[Project, Patterns | None]] = {}
        self._by_config: dict[int, tuple[Project, Patterns | None]] = {}

    @classmethod
    def with_config(cls, config: Config) -> "FileSelector":
        """A selector that gives every file the same settings."""
        return cls(lambda folder: config)

    def find(self, paths: Iterable[str]) -> list[SelectedFile]:
        """Each file once, in the order of `paths`. Raises `SettingsError`."""
        found: dict[str, SelectedFile] = {}
        for path in map(path_or_url, paths):
            if isinstance(path, Url):
                found[path.whole] = SelectedFile(path, True, self._settings(os.getcwd())[0])
            elif os.path.isdir(path):
                for absolute, file in self._walk(path):
                    found.setdefault(path_key(absolute), file)
            elif os.path.lexists(path):
                absolute = os.path.abspath(path)
                # With `--skip-unrelated` (pre-commit), `exclude` applies to named files too.
                if not (self._skip_unrelated and self._is_excluded(absolute)):
                    project = self._settings(os.path.dirname(absolute))[0]
                    found[path_key(absolute)] = SelectedFile(
                        path, not self._skip_unrelated, project
                    )
            else:
                self.missing.append(path)
        if self._ignored:
            ignored = self._ignored.paths
            self._ignored.paths = {path for path in ignored if path_key(path) not in found}
        return list(found.values())

    def piped(self, path: str, data: bytes) -> SelectedFile:
        """`data`, which stands in for the file `path`."""
        return SelectedFile(path, not self._skip_unrelated, self.project_of(path), data)

    def project_of(self, file: str) -> Project:
        return self._settings(os.path.dirname(os.path.abspath(file)))[0]

    def _walk(self, path: str) -> Iterator[tuple[str, SelectedFile]]:
        top = os.path.abspath(path)
        project, exclude = self._settings(top)
        prefix = "" if os.path.normpath(path) == "." else os.path.join(os.path.normpath(path), "")
        start = len(os.path.join(top, ""))
        # Whoever names an excluded folder wants to see inside it.
        is_exempt = bool(exclude and exclude.match(top, True))
        real_top = os.path.realpath(top)
        unreadable: list[OSError] = []
        ignored: list[str] = []
        files = walk(
            Path(top),
            None if is_exempt else exclude,
            unreadable.append,
            # Models are seldom committed, so whoever names `dist` means its ignored files too.
            use_gitignore=resolve_path(project.config, ".").resolve().is_relative_to(real_top),
            on_ignored=ignored.append if self._ignored else None,
        )
        for file in map(str, files):
            if is_exempt or not self._is_excluded(file):
                own = self._settings(os.path.dirname(file))[0]
                yield file, SelectedFile(prefix + file[start:], False, own)
        for error in unreadable:
            place = str(error.filename)
            if not isinstance(error, FileNotFoundError) or _is_missing_content(place):
                yield place, SelectedFile(prefix + place[start:] or path, True, project)
        for place in ignored:
            self._note_ignored(place, exclude)

    def _note_ignored(self, path: str, exclude: Patterns | None) -> None:
        assert self._ignored is not None
        files: Iterator[str] = iter([path])
        if os.path.isdir(path) and not os.path.islink(path):
            files = map(str, walk(Path(path), exclude, use_gitignore=False))
        self._ignored.paths.update(filter(is_model_name, islice(files, _MOST_SEARCHED)))
        self._ignored.is_exact &= next(files, None) is None

    def _is_excluded(self, file: str) -> bool:
        exclude = self._settings(os.path.dirname(file))[1]
        return bool(exclude and exclude.match(file, False))

    def _settings(self, folder: str) -> tuple[Project, Patterns | None]:
        key = os.path.normcase(folder)
        if key not in self._by_folder:
            config = self._config_for(Path(folder))
            if id(config) not in self._by_config:
                self._by_config[id(config)] = open_project(config), exclusions(config)
            self._by_folder[key] = self._by_config[id(config)]
        return self._by_folder[key]


def _is_missing_content(path: str) -> bool:
    """Whether `path` is a link to a spec that is not there, as git-annex and DVC leave them."""
    is_lock = os.path.basename(path).startswith(".#")  # Emacs locks a file with such a link.
    return os.path.islink(path) and not is_lock and promises_spec(path)


def open_project(config: Config) -> Project:
    """A wrong path in the settings fails at once, not on the day that a spec first needs it."""
    project = Project(config)
    for root in config.source_roots or ():
        if not os.path.isdir(folder := resolve_path(config, root)):
            raise SettingsError(f"source-roots: {folder} is not a folder")
    if any(each is not None for each in (config.python, config.snapshot, config.entry)):
        project.types.validate()
    return project


def exclusions(config: Config) -> Patterns | None:
    if not config.exclude:
        return None
    return Patterns.compile(resolve_path(config, "."), list(map(str, config.exclude)))
