"""Finds the settings for a document as the command does, and keeps one index for each project."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from treespec_lsp.config import Config, SettingsError
from treespec_lsp.lsp.protocol.client import Client
from treespec_lsp.lsp.state.index import TypeIndex
from treespec_lsp.pysource.source import PYTHON_SUFFIXES
from treespec_lsp.selection.paths import open_project
from treespec_lsp.settings import SETTINGS_FILES, SettingsFinder

# Past this many changed files, looking through the folder around them is quicker.
_MANY_FILES = 100


class Projects:
    """Settings that cannot be used give one warning, and the defaults apply.

    Attributes:
        folders: The workspace folders.
        overlays: The text of each open Python or settings file.
    """

    def __init__(
        self,
        client: Client,
        new_index: Callable[[Config, Mapping[Path, str]], TypeIndex],
        warn: Callable[[str], None],
    ) -> None:
        self.folders: list[Path] = []
        self.overlays: dict[Path, str] = {}
        self._client = client
        self._new_index = new_index
        self._warn = warn
        self._warnings: set[str] = set()
        self._earlier_warnings: set[str] = set()
        self._by_folder: dict[Path | None, TypeIndex] = {}
        self._by_root: dict[Path, TypeIndex] = {}

    def index_for(self, path: Path | None) -> TypeIndex:
        folder = path and path.parent
        if folder not in self._by_folder:
            config = self._config_for(folder)
            index = self._by_root.get(Path(config.root))
            if index is None or index.config != config:
                code = {p: text for p, text in self.overlays.items() if p.suffix in PYTHON_SUFFIXES}
                index = self._by_root[Path(config.root)] = self._new_index(config, code)
            self._by_folder[folder] = index
        return self._by_folder[folder]

    def settings_file_for(self, path: Path | None) -> Path | None:
        """The file that a document's settings are in, or would best be put in."""
        if self._working_folder(path and path.parent) is None:
            return None
        root = Path(self.index_for(path).config.root)
        candidates = [root / name for name in SETTINGS_FILES]
        existing = (each for each in candidates if each in self.overlays or os.path.isfile(each))
        return next(existing, candidates[0])

    def holds_snapshot(self, path: Path) -> bool:
        """Whether a snapshot is at or under `path`."""
        snapshots = (index.snapshot for index in self._by_root.values())
        return any(isinstance(each, Path) and each.is_relative_to(path) for each in snapshots)

    def python_changed(self, paths: Iterable[Path]) -> None:
        """For Python files, and for folders that may hold some."""
        changed = set(paths)
        if len(changed) > _MANY_FILES and len({path.anchor for path in changed}) == 1:
            changed = {Path(os.path.commonpath(list(changed)))}
        for index in self._by_root.values():
            for path in changed:
                index.update(path, self.overlays.get(path))

    def forget_settings(self) -> None:
        """A project whose settings turn out the same keeps its index."""
        if self._by_folder:  # A fault that was fixed and comes back is reported again.
            self._earlier_warnings, self._warnings = self._warnings, set()
        self._by_folder.clear()

    def forget_everything(self) -> None:
        self.forget_settings()
        self._by_root.clear()

    def _config_for(self, folder: Path | None) -> Config:
        working = self._working_folder(folder)
        if working is None:  # An untitled document in an empty window has no project.
            return self._with_interpreter(Config(source_roots=(), root=Path.cwd()), Path.cwd())
        folder = folder or working
        try:
            config = SettingsFinder(working, overlays=self.overlays).config_for(folder)
            return self._with_interpreter(open_project(config).config, working)
        except SettingsError:
            pass  # Unsaved settings are often half typed. The saved ones apply, with no warning.
        finder = SettingsFinder(working)
        try:
            config = finder.config_for(folder)
        except SettingsError as error:
            self._report(f"{error}. The default settings apply until this is corrected.")
            return self._with_interpreter(Config(root=finder.project_root(folder)), working)
        try:
            open_project(config)
        except SettingsError as error:
            self._report(f"{error}. The default paths apply until this is corrected.")
            config = replace(config, source_roots=None, python=None, snapshot=None, entry=None)
        return self._with_interpreter(config, working)

    def _with_interpreter(self, config: Config, workspace_folder: Path) -> Config:
        options = self._client.options
        python = options.python_by_folder.get(workspace_folder, options.python)
        if config.python is not None or not python:
            return config
        try:
            return open_project(replace(config, python=python)).config
        except SettingsError as error:
            self._report(f"The editor's interpreter is ignored: {error}")
            return config

    def _working_folder(self, folder: Path | None) -> Path | None:
        """Where the command would be run: the innermost workspace folder around `folder`."""
        around = [each for each in self.folders if folder and folder.is_relative_to(each)]
        return max(around, key=lambda each: len(each.parts), default=None) or next(
            iter(self.folders), folder
        )

    def _report(self, message: str) -> None:
        if message not in self._warnings and message not in self._earlier_warnings:
            self._warn(message)
        self._warnings.add(message)
