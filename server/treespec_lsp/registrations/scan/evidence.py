"""Gathers the summaries that bear on one name. Which those are depends on the files alone."""

import re
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from treespec_lsp.files.progress import working_on
from treespec_lsp.pysource.codebase import Codebase
from treespec_lsp.pysource.modules import Location
from treespec_lsp.pysource.words import as_bytes
from treespec_lsp.registrations.records import ClassInfo, SearchCut
from treespec_lsp.registrations.scan import library_facts, package_search, search, summaries
from treespec_lsp.registrations.scan.observer import workspace_selection
from treespec_lsp.registrations.scan.package_search import InstalledFile
from treespec_lsp.registrations.scan.summaries import Claim, ModuleSummary

# So many files are parsed merely because they spell a class's name, and more while they are small.
_MOST_MENTIONS = 40
_MOST_BYTES_OF_MENTIONS = 2 << 20


class Stage(Enum):
    """What has been followed of the installed modules that `Evidence.gather` has just read."""

    IMPORT_ONLY = auto()
    FUNCTIONS_TOO = auto()


class Evidence:
    """What the files say about a name, a class or an operator, read only as far as is asked.

    Attributes:
        claims: Those that have been gathered so far, as an ordered set.
        neighbours: The classes of the modules that the name leads to.
        cut: A limit that has kept a file or a statement from being followed, if there is one.
    """

    def __init__(self, codebase: Codebase, name: str) -> None:
        self.codebase = codebase
        self.name = name
        self.word = last_word(name)
        self.claims: dict[Claim, None] = {}
        self.neighbours: list[ClassInfo] = []
        self.cut: SearchCut | None = None
        self._word = as_bytes(self.word)
        self._installed_classes: list[ClassInfo] = []

    @cached_property
    def home(self) -> ModuleSummary:
        """The classes that the name leads to as a path. This needs no search of the workspace."""
        return self.codebase.kept_result(summaries.summarise_class_path, self.name)

    @property
    def classes(self) -> list[ClassInfo]:
        """The classes that the name leads to, or else the workspace's of its last word."""
        if self.home.classes:
            return list(self.home.classes)
        paths = self._within_limit(self._scan(search.defines))
        found = (summary_of(self.codebase, path) for path in paths)
        return [cls for summary in found for cls in summary.classes if cls.name == self.word]

    @property
    def files(self) -> list[Path]:
        """The files of the modules that the name leads to."""
        locations = self.codebase.result(summaries.split_path, self.name)[1]
        return [location.file for location in locations if location.file]

    def why_incomplete(self) -> SearchCut | None:
        """A limit that may have hidden a registration of the name."""
        if self.cut is None and self.codebase.once(_is_selection_cut):
            return SearchCut()
        return self.cut

    def claims_where_spelled(self) -> list[Claim]:
        """Those of the files that spell the name, and of the selected ones that have its word."""
        spelling = self._scan(search.spells, as_bytes(self.name))
        if not spelling:
            return []
        selected = sorted(workspace_selection(self.codebase).paths)
        paths = [path for path in selected if self._word in self.codebase.source(path).data]
        paths += spelling[:_MOST_MENTIONS]
        return [claim for path in paths for claim in summary_of(self.codebase, path).claims]

    def gather(self) -> Iterator[Stage]:
        """Adds to `claims` in stages, the cheapest first, so that the caller can stop after any."""
        codebase, finder = self.codebase, self.codebase.finder
        self._add(codebase.once(_workspace_summary))
        # The workspace may register through a base class or a helper that we know no name of.
        mentions = self._scan(search.spells, as_bytes(self.name))
        mentions += self._scan(search.defines) + self._scan(search.may_register)
        mentions = self._within_limit(list(dict.fromkeys(mentions)))
        for path in mentions[:_MOST_MENTIONS]:
            self.add_file(path)
        name, locations, _ = codebase.result(summaries.split_path, self.name)
        installed = []
        for location in locations:
            if location.file and finder.is_workspace(location.file):
                summary = codebase.result(summaries.summarise_workspace_module, name, location)
                self.neighbours += self._add(summary).classes
            else:
                installed.append((name, location))
        for claim in self.home.claims:
            if not finder.is_workspace(claim.path):
                self.claims[claim] = None
        yield Stage.IMPORT_ONLY
        for path in mentions[_MOST_MENTIONS:]:
            self.add_file(path)
        usual = library_facts.module_elsewhere(self.name)
        if usual and (location_of_usual := finder.find(usual)):
            installed.append((usual, location_of_usual))
        if not self._is_class_registered():
            for name, location in installed:
                self._add_installed(name, location, Stage.FUNCTIONS_TOO)
        yield Stage.FUNCTIONS_TOO
        yield from self._search_package(package_of(self.name))

    def gather_all(self) -> "Evidence":
        for _ in self.gather():
            pass
        return self

    def add_file(self, path: Path) -> None:
        self._add(summary_of(self.codebase, path))

    def add_neighbours(self) -> None:
        """Reads all of an installed module that the name leads to, for the names in it."""
        name, locations, _ = self.codebase.result(summaries.split_path, self.name)
        for location in locations:
            if not (location.file and self.codebase.finder.is_workspace(location.file)):
                work = summaries.summarise_installed_module
                summary = self.codebase.kept_result(work, name, location, frozenset(), False)
                self.neighbours += self._add(summary).classes

    def _search_package(self, package: str) -> Iterator[Stage]:
        """A class is registered once, so the search ends at one that has another name."""
        if package in library_facts.UNREAD_PACKAGES or not self.word or self._is_class_registered():
            return
        found = self.codebase.kept_result(package_search.likeliest_files, package, self._word)

        def add(modules: tuple[InstalledFile, ...], stage: Stage, helpers: search.Words) -> None:
            if len(modules) > _MOST_MENTIONS:
                self.cut = SearchCut()
            for name, path in modules[:_MOST_MENTIONS]:
                if not self._is_class_registered():
                    self._add_installed(name, Location.of_file(path), stage, helpers)

        # A module that defines the class is read in any case, for `_is_class_registered`.
        for name, path in found.defining[:_MOST_MENTIONS]:
            self._add_installed(name, Location.of_file(path), Stage.IMPORT_ONLY)
        yield Stage.IMPORT_ONLY
        add(found.calling_torch, Stage.IMPORT_ONLY, frozenset())
        yield Stage.IMPORT_ONLY
        if self._is_class_registered():
            return
        likely, helpers = self.codebase.kept_result(
            package_search.files_using_helpers, package, self._word
        )
        registering = tuple(dict.fromkeys((*found.calling_torch, *likely)))
        add(registering, Stage.IMPORT_ONLY, helpers)
        yield Stage.IMPORT_ONLY
        add(tuple(dict.fromkeys((*registering, *found.defining))), Stage.FUNCTIONS_TOO, helpers)
        yield Stage.FUNCTIONS_TOO

    def _add_installed(
        self, name: str, location: Location, stage: Stage, helpers: search.Words = frozenset()
    ) -> None:
        work, with_functions = summaries.summarise_installed_module, stage is Stage.FUNCTIONS_TOO
        summary = self._add(
            self.codebase.kept_result(work, name, location, helpers, with_functions)
        )
        self._installed_classes += [cls for cls in summary.classes if cls.name == self.word]

    def _is_class_registered(self) -> bool:
        named = [*self.home.classes, *self._installed_classes]
        on_import = [claim for claim in self.claims if claim.is_on_import]
        return any(claim.is_of(cls) for cls in named for claim in on_import)

    def _add(self, summary: ModuleSummary) -> ModuleSummary:
        self.claims.update(dict.fromkeys(summary.claims))
        if summary.given_up:
            self.cut = SearchCut(summary.given_up)
        return summary

    def _scan(self, test: Callable[..., bool], text: bytes | None = None) -> list[Path]:
        files = self.codebase.scan(test, text or self._word) if self.word else {}
        return [file.path for file in files]

    def _within_limit(self, paths: list[Path]) -> list[Path]:
        size = sum(len(self.codebase.source(path).data) for path in paths[_MOST_MENTIONS:])
        if size <= _MOST_BYTES_OF_MENTIONS:
            return paths
        self.cut = SearchCut()
        return paths[:_MOST_MENTIONS]


def summary_of(codebase: Codebase, path: Path) -> ModuleSummary:
    """The summary of a file of the workspace."""
    name, location = codebase.once(_module_name, path), Location.of_file(path)
    return codebase.result(summaries.summarise_workspace_module, name, location)


def workspace_claims(codebase: Codebase) -> tuple[Claim, ...]:
    """The full index: the claims of every file of the workspace that may register a name."""
    return codebase.once(_workspace_summary).claims


def package_of(name: str) -> str:
    return re.split(r"[.:]", name)[0]


def last_word(name: str) -> str:
    """The part of a serialized name that is likeliest to be the name of its class."""
    words = [word for word in re.findall(r"\w+", name) if not re.fullmatch(r"v?\d+", word)]
    return words[-1] if words else ""


def _workspace_summary(codebase: Codebase) -> ModuleSummary:
    claims: dict[Claim, None] = {}
    given_up = None
    with working_on("reading the project's Python") as task:
        paths = sorted(workspace_selection(codebase).paths)
        task.total = len(paths)
        for path in paths:
            summary = summary_of(codebase, path)
            claims.update(dict.fromkeys(summary.claims))
            given_up = given_up or summary.given_up
            task.done += 1
    return ModuleSummary(tuple(claims), (), given_up)


def _is_selection_cut(codebase: Codebase) -> bool:
    return search.is_cut(workspace_selection(codebase), codebase)


def _module_name(codebase: Codebase, path: Path) -> str:
    return codebase.finder.name_of(path)
