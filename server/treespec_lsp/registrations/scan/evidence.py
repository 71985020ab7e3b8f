"""Gathers the summaries that bear on one name. Which those are depends on the files alone."""

import re
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from treespec_lsp.pysource.codebase import Codebase, Reader
from treespec_lsp.pysource.modules import Location
from treespec_lsp.pysource.source import PythonFile
from treespec_lsp.pysource.words import as_bytes
from treespec_lsp.registrations.records import ClassInfo
from treespec_lsp.registrations.scan import library_facts, search, summaries
from treespec_lsp.registrations.scan.observer import workspace_selection
from treespec_lsp.registrations.scan.summaries import Claim, ModuleSummary

# How many files may be parsed merely because they spell a class's name.
_MOST_MENTIONS = 40


class Evidence:
    """What the files say about a name, a class or an operator, read only as far as is asked.

    Attributes:
        claims: Those that have been gathered so far, as an ordered set.
        neighbours: The classes of the modules that the name leads to.
    """

    def __init__(self, codebase: Codebase, name: str) -> None:
        self.codebase = codebase
        self.name = name
        self.word = last_word(name)
        self.claims: dict[Claim, None] = {}
        self.neighbours: list[ClassInfo] = []
        self._word = as_bytes(self.word)
        self._installed_classes: list[ClassInfo] = []

    @cached_property
    def home(self) -> ModuleSummary:
        """The classes that the name leads to as a path. This needs no search of the workspace."""
        return self.codebase.result(summaries.summarise_class_path, self.name)

    @property
    def classes(self) -> list[ClassInfo]:
        """The classes that the name leads to, or else the workspace's of its last word."""
        if self.home.classes:
            return list(self.home.classes)
        found = (summary_of(self.codebase, it.path) for it in self._scan(search.defines))
        return [cls for summary in found for cls in summary.classes if cls.name == self.word]

    @property
    def files(self) -> list[Path]:
        """The files of the modules that the name leads to."""
        locations = self.codebase.result(summaries.split_path, self.name)[1]
        return [location.file for location in locations if location.file]

    def claims_where_spelled(self) -> list[Claim]:
        """Those of the files that spell the name, and of the selected ones that have its word."""
        spelling = self._scan(search.spells, as_bytes(self.name))
        if not spelling:
            return []
        selected = workspace_selection(self.codebase).paths
        having = (it for it in sorted(selected) if self._word in self.codebase.source(it).data)
        paths = [*having, *(it.path for it in spelling)]
        return [claim for path in paths for claim in summary_of(self.codebase, path).claims]

    def gather(self) -> Iterator[bool]:
        """Adds ever more to `claims`. Yields whether the functions of its modules were tried."""
        codebase, finder = self.codebase, self.codebase.finder
        self.claims.update(dict.fromkeys(workspace_claims(codebase)))
        # The workspace may register through a base class or a helper that we know no name of.
        mentions = self._scan(search.spells, as_bytes(self.name))
        mentions += self._scan(search.defines) + self._scan(search.may_register)
        for source in list(dict.fromkeys(mentions))[:_MOST_MENTIONS]:
            self.add_file(source.path)
        name, locations, _ = codebase.result(summaries.split_path, self.name)
        installed = []
        for location in locations:
            if location.file and finder.is_workspace(location.file):
                summary = codebase.result(summaries.summarise_workspace_module, name, location)
                self.neighbours += self._add(summary).classes
            else:
                installed.append((name, location))
        self.claims.update(
            (it, None) for it in self.home.claims if not finder.is_workspace(it.path)
        )
        yield False
        hinted = library_facts.REGISTERED_ELSEWHERE.get(self.name)
        if hinted and hinted.module and (found := finder.find(hinted.module)):
            installed.append((hinted.module, found))
        if not self._is_class_registered():
            self._add_installed(installed, frozenset(), with_functions=True)
        yield True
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
        for it in locations:
            if not (it.file and self.codebase.finder.is_workspace(it.file)):
                work = summaries.summarise_installed_module
                summary = self.codebase.result(work, name, it, frozenset(), False)
                self.neighbours += self._add(summary).classes

    def _search_package(self, package: str) -> Iterator[bool]:
        """A class is registered once, so the search ends at one that has another name."""
        codebase = self.codebase
        if package in library_facts.UNREAD_PACKAGES or not self.word or self._is_class_registered():
            return
        names = codebase.finder.package_files(package)

        def modules(sources: Iterable[PythonFile]) -> list[tuple[str, Location]]:
            return [(names[it.path], Location.of_file(it.path)) for it in sources][:_MOST_MENTIONS]

        defining = modules(codebase.scan(package, search.defines, self._word))
        self._add_installed(defining, frozenset(), with_functions=False)
        yield False
        if self._is_class_registered():
            return
        # Files that have the word and call a registering function themselves are the likeliest.
        calling = list(codebase.scan(package, search.may_register, self._word))
        direct = [it for it in calling if search.calls_directly(it)]
        for module in modules(direct):
            self._add_installed([module], frozenset(), with_functions=False)
            if self._is_class_registered():
                return
        yield False
        naming = list(codebase.scan(package, search.has_word, self._word))[:_MOST_MENTIONS]
        nearby = [*naming, *codebase.scan(package, search.names_a_registry)]
        nearby += [codebase.source(path) for path, name in names.items() if name == package]
        helpers = codebase.result(_helpers_among, tuple(it.path for it in nearby))
        handing = direct + [
            it for it in nearby if it.derived(search.seems_to_register, self._word, helpers)
        ]
        for with_functions in (False, True):
            for module in dict.fromkeys([*modules(handing), *(defining * with_functions)]):
                if self._is_class_registered():
                    return
                self._add_installed([module], helpers, with_functions=with_functions)
            yield with_functions

    def _add_installed(
        self, modules: list[tuple[str, Location]], helpers: search.Words, *, with_functions: bool
    ) -> None:
        for name, location in modules:
            work = summaries.summarise_installed_module
            summary = self._add(self.codebase.result(work, name, location, helpers, with_functions))
            self._installed_classes += [cls for cls in summary.classes if cls.name == self.word]

    def _is_class_registered(self) -> bool:
        named = [*self.home.classes, *self._installed_classes]
        return any(it.is_on_import and it.is_of(cls) for cls in named for it in self.claims)

    def _add(self, summary: ModuleSummary) -> ModuleSummary:
        self.claims.update(dict.fromkeys(summary.claims))
        return summary

    def _scan(self, test: Callable[..., bool], text: bytes | None = None) -> list[PythonFile]:
        if not self.word:
            return []
        return list(self.codebase.scan(None, test, text or self._word))[:_MOST_MENTIONS]


def summary_of(codebase: Codebase, path: Path) -> ModuleSummary:
    """The summary of a file of the workspace."""
    name, location = codebase.once(_module_name, path), Location.of_file(path)
    return codebase.result(summaries.summarise_workspace_module, name, location)


def workspace_claims(codebase: Codebase) -> tuple[Claim, ...]:
    """The full index: the claims of every file of the workspace that may register a name."""
    return codebase.once(_workspace_claims)


def package_of(name: str) -> str:
    return re.split(r"[.:]", name)[0]


def last_word(name: str) -> str:
    """The part of a serialized name that is likeliest to be the name of its class."""
    words = [word for word in re.findall(r"\w+", name) if not re.fullmatch(r"v?\d+", word)]
    return words[-1] if words else ""


def _workspace_claims(codebase: Codebase) -> tuple[Claim, ...]:
    paths = sorted(workspace_selection(codebase).paths)
    return tuple(dict.fromkeys(it for path in paths for it in summary_of(codebase, path).claims))


def _module_name(codebase: Codebase, path: Path) -> str:
    return codebase.finder.name_of(path)


def _helpers_among(reader: Reader, paths: tuple[Path, ...]) -> search.Words:
    sources = list(map(reader.source, paths))

    def scan(
        test: Callable[..., object], *args: Hashable, most: int = sys.maxsize
    ) -> dict[PythonFile, object]:
        found = {source: result for source in sources if (result := test(source, *args))}
        return found if len(found) <= most else {}

    return search.select(scan, with_outputs=False).helpers
