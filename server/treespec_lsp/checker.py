"""Checks many files, for the command line and for Python callers alike."""

import errno
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from treespec_core._internal import count
from treespec_lsp.analysis.analyse import Analysis, analyse, collector_paused
from treespec_lsp.config import Config, StrPath
from treespec_lsp.diagnostics import Report
from treespec_lsp.formats.code.python_files import PythonDocument
from treespec_lsp.formats.common.records import Document
from treespec_lsp.loading.release import ReleaseNumber, release_name
from treespec_lsp.project_cache.project import Project
from treespec_lsp.selection.paths import FileSelector
from treespec_lsp.settings import SettingsFinder, as_config


def check(
    paths: StrPath | Iterable[StrPath], config: Config | dict[str, Any] | None = None
) -> Report:
    """Check files and folders, as `treespec check` does.

    Args:
        paths: A path or a URL, or several.
        config: The settings for every file. By default each file's are found as the command
            finds them.

    Raises:
        TypeError: `config` is neither a `Config` nor a dict.
        SettingsError: A setting cannot be used.
        FileNotFoundError: A path does not exist.
        OSError: A URL cannot be read.
    """
    selector = selector_for(config)
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    files = selector.find(os.fspath(path) for path in listed)
    if selector.missing:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), selector.missing[0])
    outcome = CheckOutcome()
    with collector_paused():
        for file in files:
            outcome.add(file.documents(), file.project)
    return outcome.report


def selector_for(config: Config | dict[str, Any] | None) -> FileSelector:
    """Finds files with `config` as their settings, or else with those that the command finds."""
    if config is None:
        return FileSelector(SettingsFinder(Path.cwd()).config_for)
    return FileSelector.with_config(as_config(config))


@dataclass
class CheckOutcome:
    """The report of a check, and what a summary needs beside it.

    Attributes:
        signature_specs: How many of the report's specs are only those of stored signatures.
        loads_found: How many places in Python load a model.
        loads_resolved: At how many of those it is known which model that is.
        lacks_release: Whether a model of torch's was met with no release to check it against.
        unknown_releases: Those that the settings name, and that could not be checked.
    """

    report: Report = field(default_factory=Report)
    signature_specs: int = 0
    python_files: int = 0
    loads_found: int = 0
    loads_resolved: int = 0
    lacks_release: bool = False
    unknown_releases: set[ReleaseNumber] = field(default_factory=set)

    @property
    def notes(self) -> list[str]:
        """How far the check reached, for the summary."""
        notes = [
            f"torch {release_name(number)} is neither in the table of releases nor installed, so "
            "it was not checked."
            for number in sorted(self.unknown_releases)
        ]
        if self.lacks_release:
            notes.append("No torch release was checked: none is installed. Name one with --torch.")
        if self.loads_found:
            loads = count(self.loads_found, "model load")
            note = f"Found {loads} in Python, and resolved {self.loads_resolved:,}."
            if self.loads_resolved < self.loads_found:
                note += " Name a load's model with `# treespec: model=PATH`."
            notes.append(note)
        return notes

    def add(self, documents: Iterable[Document], project: Project) -> None:
        """Check the documents of one file."""
        is_counted = is_python = False
        for document in documents:
            analysis = self._analyse(document, project)
            self.report.specs += len(analysis.specs)
            self.report.diagnostics += analysis.diagnostics
            self.report.omitted += analysis.omitted
            self.signature_specs += sum(not spec.is_loaded for spec in analysis.specs)
            if document.is_archive or document.graph:
                self.lacks_release |= not project.target.numbers
                self.unknown_releases.update(project.target.unknown)
            is_counted = True
            is_python |= isinstance(document, PythonDocument)
        self.report.files += is_counted
        self.python_files += is_python

    def _analyse(self, document: Document, project: Project) -> Analysis:
        if not isinstance(document, PythonDocument):
            return analyse(document, project)
        from treespec_lsp.analysis.python_code import analyse_script
        from treespec_lsp.model_calls.script import Script

        script = Script(document, project)
        found, resolved = script.load_counts()
        self.loads_found += found
        self.loads_resolved += resolved
        return analyse_script(script)
