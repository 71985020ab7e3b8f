"""All the Python that a project can import, at one moment, and the results of work on it.

A result is a function of the files alone. It is kept with the questions that were asked on the way
to it, and after an edit it is reused if each of them still has the same answer. Results about
installed packages are kept in the same way between runs; see `kept_results`.
"""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from treespec_lsp.config import Config
from treespec_lsp.files.paths import path_below
from treespec_lsp.files.progress import working_on
from treespec_lsp.pysource.environment import find_environment
from treespec_lsp.pysource.modules import Finder, Location
from treespec_lsp.pysource.recent import Recent
from treespec_lsp.pysource.source import PythonFile

if TYPE_CHECKING:
    from treespec_lsp.pysource.kept_results import KeptResults

T = TypeVar("T")
_Key = tuple[Any, ...]
# A result, with the questions that were asked on the way to it and their answers.
_Outcome = tuple[Any, dict[_Key, Any]]

_MOST_RESULTS = 5_000
_MOST_SCANS = 200
_NOT_COMPUTED = object()
# A server may outlive an upgrade, after which its results are not those of the code on disk.
_LOADED_NS = time.time_ns()


class Codebase:
    """A file is read when it is first needed. `updated` gives the version after a change.

    Args:
        overlays: Unsaved text by absolute path, to be read in place of what is on disk.
    """

    def __init__(self, config: Config, overlays: Mapping[Path, str]) -> None:
        self.config = config
        self.overlays = dict(overlays)
        self._sources: dict[Path, PythonFile] = {}
        self._before_edit: dict[Path, PythonFile] = {}
        self._half_typed: dict[Path, PythonFile] = {}
        self._computed = Recent(2 * _MOST_RESULTS)
        # Every later version shares these two.
        self._results = Recent(_MOST_RESULTS)
        self._scans = Recent(_MOST_SCANS)
        self._finder: Finder | None = None

    @property
    def finder(self) -> Finder:
        """Raises `SettingsError` for a bad `python` setting."""
        if self._finder is None:
            self._finder = Finder(self.config, find_environment(self.config), self._unsaved)
        return self._finder

    def source(self, path: Path) -> PythonFile:
        if (known := self._sources.get(path)) is not None:
            return known
        finder = self._finder
        is_own = finder and finder.has_listed_workspace and path in finder.workspace_files
        source = PythonFile(path, self.overlays.get(path), with_stamp=not is_own)
        previous = self._before_edit.get(path)
        if previous and previous.is_read and previous.has_same_code(source):
            source = previous
        # Half-typed code is normal in an editor. What the file last said stands in meanwhile.
        if path in self.overlays and source.tree is None:
            previous = previous or PythonFile(path)
            if previous.tree is not None:
                self._half_typed[path], source = source, previous
        source = self._sources.setdefault(path, source)
        self._before_edit.pop(path, None)
        return source

    def as_typed(self, path: Path) -> PythonFile:
        """The present text of a file, even if it does not parse."""
        source = self.source(path)
        return self._half_typed.get(path, source)

    def is_half_typed(self, path: Path) -> bool:
        """Whether `source` gives an earlier version of the file, as its text does not parse."""
        return self.source(path) is not self.as_typed(path)

    def once(self, compute: Callable[..., T], *args: Hashable) -> T:
        """`compute(self, *args)`, which is kept for this version of the codebase only."""
        key = compute, *args
        found: T = self._computed.get(key, _NOT_COMPUTED)
        if found is _NOT_COMPUTED:
            self._computed.put(key, found := compute(self, *args))
        return found

    def result(self, work: Callable[..., T], *args: Hashable) -> T:
        """`work(reader, *args)`, which is done again only if something that it read has changed."""
        found: T = self.once(Codebase._reuse_or_do, False, work, *args)
        return found

    def kept_result(self, work: Callable[..., T], name: str, *args: Hashable) -> T:
        """`result` for a dotted name. If that is in an installed package, it is kept on disk."""
        found: T = self.once(Codebase._reuse_or_do, True, work, name, *args)
        return found

    def scan(self, test: Callable[..., T], *args: Hashable) -> dict[PythonFile, T]:
        """The true results of `test(source, *args)` in the workspace, in the order of the files.

        After an edit, only the files that changed are tested.
        """
        return self.scan_up_to(sys.maxsize, test, *args) or {}

    def scan_up_to(
        self, most: int, test: Callable[..., T], *args: Hashable
    ) -> dict[PythonFile, T] | None:
        """`scan`, or `None` as soon as there are more than `most` results."""
        key, positions = (test, *args), self.once(Codebase._positions)
        tested, earlier = self._scans.get(key, ({}, {}))
        found = {source: result for source, result in earlier.items() if source in positions}
        untested = [] if tested is positions else list(positions.keys() - tested.keys())
        while untested and len(found) <= most:
            source = untested.pop()
            if result := test(source, *args):
                found[source] = result
        tested = dict.fromkeys(positions.keys() - untested) if untested else positions
        self._scans.put(key, (tested, found))
        if len(found) > most:
            return None
        return {source: found[source] for source in sorted(found, key=positions.__getitem__)}

    def updated(self, path: Path, text: str | None) -> Codebase:
        """The version in which a file or folder has changed, or this one if that cannot matter.

        Args:
            text: The file's unsaved text. Without it, the path is as on disk, or gone.
        """
        overlays = {each: code for each, code in self.overlays.items() if each != path}
        later = Codebase(self.config, overlays if text is None else {**overlays, path: text})
        later._sources, later._before_edit = self._sources.copy(), self._before_edit.copy()
        later._half_typed = self._half_typed.copy()
        later._half_typed.pop(path, None)
        later._results, later._scans = self._results, self._scans
        outdated = [path] if path in later._sources else _inside(path, later._sources)
        for each in outdated:
            later._before_edit[each] = later._sources.pop(each)
        later._finder = self._finder and self._finder_after(self._finder, path, later)
        if outdated or later._finder is not self._finder or later.overlays != self.overlays:
            return later
        return self

    def _finder_after(self, finder: Finder, path: Path, later: Codebase) -> Finder:
        is_file = path in later.overlays or os.path.isfile(path)
        is_listed = finder.has_listed_workspace and path in finder.workspace_files
        is_same_set = later._unsaved == finder.unsaved
        if is_file and is_listed and is_same_set:
            return finder
        fresh = Finder(self.config, finder.environment, later._unsaved)
        if not finder.has_listed_workspace:
            return fresh
        known = finder.workspace_files
        before = {path} if is_listed else set(_inside(path, known))
        after = fresh.list_workspace(path)
        if before == after and is_same_set and not finder.is_affected_by(path):
            finder.forget_listings()
            return finder
        for gone in before - after:
            later._before_edit.pop(gone, None)
        files = (known.keys() - before) | after
        return Finder(self.config, finder.environment, later._unsaved, files)

    @cached_property
    def _unsaved(self) -> frozenset[Path]:
        return frozenset(path for path in self.overlays if not os.path.exists(path))

    def _positions(self) -> dict[PythonFile, int]:
        paths = self.finder.workspace_files
        return {self.source(path): position for position, path in enumerate(paths)}

    def _reuse_or_do(self, may_keep: bool, work: Callable[..., T], *args: Hashable) -> T:
        key = work, *args
        known = self._results.get(key)
        if known is None or any(self._ask(each) != answer for each, answer in known[1].items()):
            package = re.split(r"[.:]", str(args[0]))[0] if may_keep else None
            if package and self.finder.is_installed(package):
                known = self._load_or_do(key, package)
            else:
                known = self._do(key)
        self._results.put(key, known)
        result: T = known[0]
        return result

    def _load_or_do(self, key: _Key, package: str) -> _Outcome:
        kept = self.once(Codebase._kept_results)
        outcome = kept.load(key, self._ask) if kept else None
        if outcome is None:
            with working_on(f"reading {package}"):
                outcome = self._do(key)
            if kept:
                kept.save(key, *outcome)
        return outcome

    def _do(self, key: _Key) -> _Outcome:
        reader = Reader(self)
        return key[0](reader, *key[1:]), reader.answers

    def _ask(self, question: _Key) -> object:
        return question[0](self, *question[1:])

    def _kept_results(self) -> KeptResults | None:
        if not self.config.cache:
            return None
        from treespec_lsp.pysource.kept_results import KeptResults, own_code

        code = own_code(_LOADED_NS)
        questions = Codebase.source, _find, _find_all, _package_files
        return KeptResults(code, self.finder, questions) if code else None


class Reader:
    """What one piece of work sees of a codebase. It notes each question with its answer."""

    def __init__(self, codebase: Codebase) -> None:
        self.answers: dict[_Key, Any] = {}
        self._codebase = codebase
        # These depend on the settings alone.
        self.is_workspace = codebase.finder.is_workspace
        self.environment = codebase.finder.environment

    def ask(self, question: Callable[..., T], *args: Hashable) -> T:
        """`question(codebase, *args)`, which has to be quick: it is asked again after an edit."""
        key = question, *args
        if key not in self.answers:
            self.answers[key] = question(self._codebase, *args)
        return self.answers[key]  # type: ignore[no-any-return]

    def source(self, path: Path) -> PythonFile:
        return self.ask(Codebase.source, path)

    def find(self, name: str, importer: Path | None = None) -> Location | None:
        is_own = importer is not None and self.is_workspace(importer)
        return self.ask(_find, name, importer if is_own else None)

    def find_all(self, name: str) -> list[Location]:
        return self.ask(_find_all, name)

    def package_files(self, package: str) -> dict[PythonFile, str]:
        """The files of an installed package, with their module names."""
        return dict(self.ask(_package_files, package))

    def name_of(self, path: Path) -> str:
        return self.ask(_name_of, path)


def _find(codebase: Codebase, name: str, importer: Path | None) -> Location | None:
    return codebase.finder.find(name, importer)


def _find_all(codebase: Codebase, name: str) -> list[Location]:
    return codebase.finder.find_all(name)


def _package_files(codebase: Codebase, package: str) -> tuple[tuple[PythonFile, str], ...]:
    return codebase.once(_list_package, package)


def _list_package(codebase: Codebase, package: str) -> tuple[tuple[PythonFile, str], ...]:
    names = codebase.finder.package_files(package)
    return tuple((codebase.source(path), name) for path, name in names.items())


def _name_of(codebase: Codebase, path: Path) -> str:
    return codebase.finder.name_of(path)


def _inside(folder: Path, paths: Mapping[Path, object]) -> list[Path]:
    return [path for path in paths if path_below(str(folder), str(path))]
