"""Paths as a code host wants them: from the root of the repository, with forward slashes."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from treespec_lsp.diagnostics import Diagnostic


class RepositoryPaths:
    def __init__(self) -> None:
        self._known: dict[str, str] = {"-": "-"}

    def of(self, path: str) -> str:
        """A path outside any checkout stays as it is."""
        if path not in self._known:
            self._known[path] = self._find(Path(path)).as_posix()
        return self._known[path]

    def applied_to(self, diagnostic: Diagnostic) -> Diagnostic:
        return replace(diagnostic, path=self.of(diagnostic.path))

    def _find(self, path: Path) -> Path:
        # A link to a file is itself what the repository holds, so only its folder is resolved.
        file = Path(os.path.realpath(path.parent), path.name)
        if self._root and file.is_relative_to(self._root):
            return file.relative_to(self._root)
        if self._root:
            return path
        # The job may stand above its checkout, or have one that was made without git.
        for root in (_repository_of(file.parent), os.environ.get("GITHUB_WORKSPACE"), "."):
            if root and file.is_relative_to(top := os.path.realpath(root)):
                return file.relative_to(top)
        return path

    @cached_property
    def _root(self) -> Path | None:
        return _repository_of(Path.cwd())


def _repository_of(folder: Path) -> Path | None:
    for place in (folder, *folder.parents):
        if os.access(place / ".git", os.F_OK):
            return place
    return None
