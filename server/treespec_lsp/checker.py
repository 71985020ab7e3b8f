"""Checks many files, for the command line and for Python callers alike."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from treespec_lsp.analysis.analyse import Analysis, analyse, collector_paused
from treespec_lsp.config import Config, StrPath
from treespec_lsp.diagnostics import Report
from treespec_lsp.formats.code.python_files import PythonDocument
from treespec_lsp.formats.common.records import Document
from treespec_lsp.project_cache.project import Project
from treespec_lsp.selection.paths import FileSelector, SelectedFile
from treespec_lsp.settings import SettingsFinder, as_config


def check(
    paths: StrPath | Iterable[StrPath], config: Config | dict[str, Any] | None = None
) -> Report:
    """Check files and folders, as `treespec check` does.

    Args:
        paths: A path, or several.
        config: The settings for every file. By default each file's are found as the command
            finds them.

    Raises:
        TypeError: `config` is neither a `Config` nor a dict.
        SettingsError: A setting cannot be used.
        FileNotFoundError: A path does not exist.
    """
    if config is None:
        finder = FileSelector(SettingsFinder(Path.cwd()).config_for)
    else:
        settings = as_config(config)
        finder = FileSelector(lambda folder: settings)
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    targets = finder.find(os.fspath(path) for path in listed)
    if finder.missing:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), finder.missing[0])
    return check_files(targets)


def check_files(targets: Iterable[SelectedFile]) -> Report:
    report = Report()
    with collector_paused():
        for target in targets:
            is_counted = False
            for document in target.documents():
                analysis = _analyse(document, target.project)
                report.specs += len(analysis.specs)
                report.diagnostics += analysis.diagnostics
                report.omitted += analysis.omitted
                is_counted = True
            report.files += is_counted
    return report


def _analyse(document: Document, project: Project) -> Analysis:
    if not isinstance(document, PythonDocument):
        return analyse(document, project)
    from treespec_lsp.analysis.python_code import analyse_script
    from treespec_lsp.model_calls.script import Script

    return analyse_script(Script(document, project))
