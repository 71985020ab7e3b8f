"""The models and specs on disk that Python code is checked against."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from treespec_lsp.config import Config, resolve_path
from treespec_lsp.files.stamp import Stamp, stamp_of
from treespec_lsp.files.walk import Patterns, walk
from treespec_lsp.formats.common.records import Document
from treespec_lsp.formats.dispatch import promises_spec, read_file
from treespec_lsp.specs.programs import locate_specs
from treespec_lsp.specs.spec import Spec

_MOST_SEARCHED = 50_000
_MOST_LISTED = 200


class StoredDocument(NamedTuple):
    document: Document
    specs: list[Spec]


class StoredFiles:
    """It lists the project's files once, and reads one again whenever it has changed."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._paths: list[Path] | None = None
        self._read = lru_cache(_MOST_LISTED + 50)(_read)

    def documents_in(self, path: Path) -> list[StoredDocument]:
        """As the check reads a file that is named, so with what is wrong with it."""
        stamp = stamp_of(path)
        return self._read(path, stamp) if stamp else []

    def specs_in(self, path: Path) -> list[Spec]:
        """None if the file cannot be read."""
        return [spec for stored in self.documents_in(path) for spec in stored.specs]

    def specs(self) -> Iterator[Spec]:
        """Those of the files that are named as models or specs, whether or not git ignores them."""
        if (paths := self._paths) is None:
            root = resolve_path(self._config, ".")
            patterns = list(map(str, self._config.exclude))
            exclude = Patterns.compile(root, patterns) if patterns else None
            files = islice(walk(root, exclude, use_gitignore=False), _MOST_SEARCHED)
            promising = (file for file in files if promises_spec(str(file)))
            paths = self._paths = list(islice(promising, _MOST_LISTED))
        return (spec for path in paths for spec in self.specs_in(path))

    def forget_listing(self) -> None:
        self._paths = None


def _read(path: Path, stamp: Stamp) -> list[StoredDocument]:
    return [StoredDocument(each, locate_specs(each)) for each in read_file(str(path))]
