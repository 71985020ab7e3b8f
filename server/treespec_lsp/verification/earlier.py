"""The baselines as an earlier git commit has them."""

import os

from treespec_lsp.config import Config, SettingsError, resolve_path
from treespec_lsp.selection.commit import commit_named, file_in_commit
from treespec_lsp.settings import SETTINGS_FILES, parse_settings
from treespec_lsp.verification.listed import ListedModel, listed_models


class EarlierBaselines:
    """Raises `GitError` if `name` is no commit of the project's repository.

    Attributes:
        models: Those that the commit's own settings list, by name.
    """

    def __init__(self, name: str, config: Config) -> None:
        self.name = name
        self._root = resolve_path(config, ".")
        self._commit = commit_named(name, self._root)
        self.models = {model.name: model for model in self._listed()}

    def baseline_of(self, model: ListedModel) -> tuple[str, bytes] | None:
        """The path and the contents that its baseline had then."""
        path = self.models.get(model.name, model).baseline
        data = file_in_commit(self._commit, os.path.abspath(path), self._root)
        return None if data is None else (path, data)

    def _listed(self) -> list[ListedModel]:
        """None if those settings cannot be used today. The baselines are then sought in place."""
        for path in (self._root / name for name in SETTINGS_FILES):
            data = file_in_commit(self._commit, str(path), self._root)
            try:
                config = parse_settings(path, data.decode("utf-8-sig")) if data else None
                if config is not None:
                    return listed_models(config)
            except (SettingsError, UnicodeDecodeError):
                break
        return []
