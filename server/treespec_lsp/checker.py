"""Checks many files, for the command line and for Python callers alike."""

import errno
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from treespec_lsp.analysis.analyse import Analysis, analyse, collector_paused
from treespec_lsp.config import Config, StrPath
from treespec_lsp.diagnostics import Report
from treespec_lsp.formats.code.python_files import PythonDocument
from treespec_lsp.formats.common.records import Document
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
    """

    report: Report = field(default_factory=Report)
    signature_specs: int = 0
    python_files: int = 0
    notes: list[str] = field(default_factory=list)

    def add(self, documents: Iterable[Document], project: Project) -> None:
        """Check the documents of one file."""
        is_counted = is_python = False
        for document in documents:
            analysis = _analyse(document, project)
            self.report.specs += len(analysis.specs)
            self.report.diagnostics += analysis.diagnostics
            self.report.omitted += analysis.omitted
            self.signature_specs += sum(not spec.is_loaded for spec in analysis.specs)
            is_counted = True
            is_python |= isinstance(document, PythonDocument)
        self.report.files += is_counted
        self.python_files += is_python


def _analyse(document: Document, project: Project) -> Analysis:
    if not isinstance(document, PythonDocument):
        return analyse(document, project)
    from treespec_lsp.analysis.python_code import analyse_script
    from treespec_lsp.model_calls.script import Script

    return analyse_script(Script(document, project))
