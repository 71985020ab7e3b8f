"""Finds the settings for a document as the command does, and keeps one index for each project."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from treespec_lsp.config import Config, SettingsError
from treespec_lsp.lsp.protocol.client import Client
from treespec_lsp.lsp.state.index import ProjectIndex
from treespec_lsp.pysource.source import PYTHON_SUFFIXES
from treespec_lsp.selection.paths import open_project
from treespec_lsp.settings import SETTINGS_FILES, SettingsFinder

# Past this many changed files, looking through the folder around them is quicker.
_MANY_FILES = 100


class Projects:
    """Settings that cannot be used give one warning, and the defaults apply.

    Attributes:
        folders: The workspace folders.

    Args:
        unsaved_texts: Gives the text of each open Python or settings file.
    """

    def __init__(
        self,
        client: Client,
        new_index: Callable[[Config, bool, Mapping[Path, str]], ProjectIndex],
        unsaved_texts: Callable[[], dict[Path, str]],
        warn: Callable[[str], None],
    ) -> None:
        self.folders: list[Path] = []
        self._client = client
        self._new_index = new_index
        self._unsaved_texts = unsaved_texts
        self._warn = warn
        self._warnings: set[str] = set()
        self._earlier_warnings: set[str] = set()
        self._by_folder: dict[Path | None, ProjectIndex] = {}
        self._by_root: dict[Path, ProjectIndex] = {}

    def index_for(self, path: Path | None) -> ProjectIndex:
        folder = path and path.parent
        if folder not in self._by_folder:
            own = self._own_config(folder)
            config = self._with_interpreter(own, self.working_folder(folder))
            settings = config, config.python != own.python
            index = self._by_root.get(Path(config.root))
            if index is None or (index.config, index.has_editors_environment) != settings:
                texts = self._unsaved_texts()
                code = {file: texts[file] for file in texts if file.suffix in PYTHON_SUFFIXES}
                index = self._by_root[Path(config.root)] = self._new_index(*settings, code)
            self._by_folder[folder] = index
        return self._by_folder[folder]

    def working_folder(self, folder: Path | None) -> Path | None:
        """Where the command would be run: the innermost workspace folder around `folder`."""
        around = [each for each in self.folders if folder and folder.is_relative_to(each)]
        if around:
            return max(around, key=lambda each: len(each.parts))
        return self.folders[0] if self.folders else folder

    def settings_file_for(self, path: Path | None) -> Path | None:
        """The file that a document's settings are in, or would best be put in."""
        if self.working_folder(path and path.parent) is None:
            return None
        root = Path(self.index_for(path).config.root)
        candidates = [root / name for name in SETTINGS_FILES]
        unsaved = self._unsaved_texts()
        existing = (each for each in candidates if each in unsaved or os.path.isfile(each))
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
        unsaved = self._unsaved_texts()
        for index in self._by_root.values():
            for path in changed:
                index.python_changed(path, unsaved.get(path))

    def models_changed(self) -> None:
        for index in self._by_root.values():
            index.models_changed()

    def forget_settings(self) -> None:
        """A project whose settings turn out the same keeps its index."""
        if self._by_folder:  # A fault that was fixed and comes back is reported again.
            self._earlier_warnings, self._warnings = self._warnings, set()
        self._by_folder.clear()

    def forget_everything(self) -> None:
        self.forget_settings()
        self._by_root.clear()

    def _own_config(self, folder: Path | None) -> Config:
        """The settings of the project around a folder, without the editor's environment."""
        working = self.working_folder(folder)
        if working is None:  # An untitled document in an empty window has no project.
            return Config(source_roots=(), root=Path.cwd())
        folder = folder or working
        try:
            config = SettingsFinder(working, overlays=self._unsaved_texts()).config_for(folder)
            return open_project(config).config
        except SettingsError:
            pass  # Unsaved settings are often half typed. The saved ones apply, with no warning.
        finder = SettingsFinder(working)
        try:
            config = finder.config_for(folder)
        except SettingsError as error:
            self._report(f"{error}. The default settings apply until this is corrected.")
            return Config(root=finder.project_root(folder))
        try:
            return open_project(config).config
        except SettingsError as error:
            self._report(f"{error}. The default paths apply until this is corrected.")
            return replace(config, source_roots=None, python=None, snapshot=None, entry=None)

    def _with_interpreter(self, config: Config, workspace_folder: Path | None) -> Config:
        options = self._client.options
        python = options.python_by_folder.get(workspace_folder or Path.cwd(), options.python)
        if config.python is not None or not python:
            return config
        try:
            return open_project(replace(config, python=python)).config
        except SettingsError as error:
            self._report(f"The editor's interpreter is ignored: {error}")
            return config

    def _report(self, message: str) -> None:
        if message not in self._warnings and message not in self._earlier_warnings:
            self._warn(message)
        self._warnings.add(message)
