"""`treespec check`."""

import argparse
import sys
from importlib import import_module

from treespec_core._internal import count
from treespec_lsp.analysis.analyse import collector_paused
from treespec_lsp.checker import CheckOutcome
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.output.terminal import (
    FAILED,
    FAULTS,
    FINE,
    CommandError,
    Palette,
    complain,
    with_progress,
    write_lines,
)
from treespec_lsp.cli.output.wording import message_of
from treespec_lsp.diagnostics import Report, details_of
from treespec_lsp.files.paths import from_working_folder
from treespec_lsp.formats.code.python_files import is_python
from treespec_lsp.remote.urls import Url
from treespec_lsp.selection.paths import IgnoredModels, SelectedFile
from treespec_lsp.text.inert import inert

_FORMATS = ("full", "concise", "json", "github", "sarif", "junit")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="files, folders, URLs or -; default: ."
    )
    shared.add_output_format(parser, _FORMATS)
    shared.add_colour(parser)
    parser.add_argument("--fix", action="store_true", help="apply the fixes that keep meaning")
    parser.add_argument(
        "--weights", action="store_true", help="also read every byte against its checksum"
    )
    parser.add_argument("--error-on-warning", action="store_true", help="exit 1 for warnings too")
    parser.add_argument(
        "--skip-unrelated", action="store_true", help="skip named files that hold no spec"
    )
    parser.add_argument(
        "--pre-commit",
        action="store_true",
        help="the paths are a commit's files; if it changes Python or settings, check all that git "
        "tracks",
    )
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    if options.fix and any(
        shared.is_piped(path) or isinstance(path, Url) for path in options.paths
    ):
        raise CommandError("--fix rewrites files, so it cannot be used with `-`, a pipe or a URL")
    paths = _files_of_commit(options) if options.pre_commit else options.paths or ["."]
    skip_unrelated, ignored = options.skip_unrelated or options.pre_commit, IgnoredModels()
    files, is_complete = shared.select_files(
        options, paths, skip_unrelated=skip_unrelated, ignored=ignored
    )
    if options.fix:
        is_complete &= _fix(files)
    outcome, all_were_read = _check(files, options.weights)
    report = outcome.report
    is_complete &= all_were_read
    renderer = import_module(f"treespec_lsp.cli.output.{options.output_format}")
    renderer.render(report, Palette(sys.stdout, options.color))

    has_checked = skip_unrelated or _has_checked_something(outcome, files)
    if not has_checked and is_complete and not report.diagnostics:
        _say_what_was_found(outcome, ", ".join(paths))
    has_summary = has_checked and options.output_format in ("full", "concise", "github")
    if has_summary:
        write_lines(_summary(report, Palette(sys.stderr, options.color), options.fix), sys.stderr)
    if has_summary or outcome.unknown_releases:
        write_lines(outcome.notes, sys.stderr)
    if ignored.paths:
        write_lines([_ignored_note(ignored)], sys.stderr)
    if not (has_checked and is_complete):
        return FAILED
    severities = {each.severity for each in report.diagnostics}
    return FAULTS if "error" in severities or (severities and options.error_on_warning) else FINE


def _check(files: list[SelectedFile], with_weights: bool) -> tuple[CheckOutcome, bool]:
    """Also gives whether every file could be read. A URL that cannot is reported."""
    outcome, all_were_read = CheckOutcome(), True
    with collector_paused():
        for file in with_progress(files):
            try:
                documents = file.documents(with_checksums=with_weights)
            except OSError as error:
                complain(message_of(error))
                all_were_read = False
            else:
                outcome.add(documents, file.project)
    return outcome, all_were_read


def _has_checked_something(outcome: CheckOutcome, files: list[SelectedFile]) -> bool:
    """A stored signature counts only if it is named, since it says nothing of any model."""
    report, named = outcome.report, [file.path for file in files if file.named]
    if any(each.rule != "no-treespec" for each in report.diagnostics):
        return True
    if report.specs > outcome.signature_specs or any(map(is_python, named)):
        return True
    return bool(report.specs) and len(named) == len(files)


def _say_what_was_found(outcome: CheckOutcome, where: str) -> None:
    """For a check that found no fault, and no spec of a model or a data set either."""
    if outcome.python_files:
        files = count(outcome.python_files, "Python file that exports", "Python files that export")
        loads = "loads" if outcome.python_files == 1 else "load"
        write_lines([f"Checked {files} or {loads} models: no fault found."], sys.stderr)
        write_lines(outcome.notes, sys.stderr)
    if outcome.signature_specs:
        complain(
            f"{where} holds stored signatures, but no model; export or fetch the models, and hold "
            "them to their signatures with `treespec verify`"
        )
    elif outcome.python_files:
        note = f"No model is in {inert(where)}, so none was checked; name one, or the Python files."
        write_lines([note], sys.stderr)
    else:
        complain(f"no treespec found in {where}")


def _files_of_commit(options: argparse.Namespace) -> list[str]:
    from treespec_lsp.selection.commit import GitError, files_to_check

    settings = filter(None, [options.config])
    try:
        return files_to_check(options.paths, shared.config_lookup(options), *settings)
    except GitError as error:
        raise CommandError(f"--pre-commit: {error}") from None


def _ignored_note(ignored: IgnoredModels) -> str:
    models = ("" if ignored.is_exact else "at least ") + count(len(ignored.paths), "model")
    example = inert(from_working_folder(min(ignored.paths)))
    return (
        f"Skipped {models} that .gitignore names ({example}{', ...' * (len(ignored.paths) > 1)}); "
        "name a file or its folder to check it."
    )


def _fix(files: list[SelectedFile]) -> bool:
    """Apply the safe fixes. Gives whether every write went through."""
    from treespec_lsp.analysis.fixes import fixed_text
    from treespec_lsp.files.atomic import write_atomically

    is_written = True
    for file in files:
        # The file is closed again before it is replaced.
        for document in [each for each in file.documents() if each.member is None]:
            text, fixes = fixed_text(document, file.project)
            if not fixes:
                continue
            try:
                write_atomically(document.path, document.encode(text))
            except OSError as error:
                complain(f"{document.path}: cannot write the fixes: {error.strerror}")
                is_written = False
            else:
                done = f"Applied {count(fixes, 'fix', 'fixes')} to {document.path}"
                write_lines([Palette(sys.stderr)("good", done)], sys.stderr)
    return is_written


def _summary(report: Report, paint: Palette, has_fixed: bool) -> list[str]:
    checked = f"{count(report.specs, 'spec')} in {count(report.files, 'file')}"
    if not report.diagnostics:
        return [paint("good", f"Checked {checked}: all fine.")]
    severities = [each.severity for each in report.diagnostics]
    counts = [
        count(severities.count(kind), kind) for kind in ("error", "warning") if kind in severities
    ]
    more = f", and {report.omitted:,} more not shown" if report.omitted else ""
    lines = [paint("bold", f"Checked {checked}: {' and '.join(counts)}{more}.")]
    fixable = sum(
        each.member is None and any(edit.is_safe for edit in details_of(each).edits)
        for each in report.diagnostics
    )
    if fixable and not has_fixed:
        lines.append(f"`treespec check --fix` mends {fixable:,} of them.")
    return lines
