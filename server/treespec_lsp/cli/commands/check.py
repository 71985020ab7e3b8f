"""`treespec check`."""

import argparse
import os
import sys
from importlib import import_module

from treespec_core._internal import count
from treespec_lsp.checker import check_files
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
from treespec_lsp.diagnostics import Report, details_of
from treespec_lsp.formats.code.python_files import is_python
from treespec_lsp.rules import no_treespec
from treespec_lsp.selection.paths import IgnoredModels, SelectedFile
from treespec_lsp.text.inert import inert

_FORMATS = ("full", "concise", "json", "github", "sarif", "junit")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files, folders or -; default: .")
    shared.add_output_format(parser, _FORMATS)
    shared.add_colour(parser)
    parser.add_argument("--fix", action="store_true", help="apply the fixes that keep meaning")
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
    if options.fix and any(map(shared.is_piped, options.paths)):
        raise CommandError("--fix rewrites files, so it cannot be used with `-` or a pipe")
    paths = _files_of_commit(options) if options.pre_commit else options.paths or ["."]
    skip_unrelated, ignored = options.skip_unrelated or options.pre_commit, IgnoredModels()
    targets, is_complete = shared.select_files(
        options, paths, skip_unrelated=skip_unrelated, ignored=ignored
    )
    if options.fix:
        is_complete &= _fix(targets)
    report = check_files(with_progress(targets))
    renderer = import_module(f"treespec_lsp.cli.output.{options.output_format}")
    renderer.render(report, Palette(sys.stdout, options.color))

    faults = [each for each in report.diagnostics if each.rule != no_treespec.RULE.name]
    names_python = any(each.named and is_python(each.path) for each in targets)
    has_checked = bool(report.specs or faults or skip_unrelated or names_python)
    if not has_checked and is_complete and not report.diagnostics:
        complain(f"no treespec found in {', '.join(paths)}")
    if has_checked and options.output_format in ("full", "concise", "github"):
        write_lines(_summary(report, Palette(sys.stderr, options.color), options.fix), sys.stderr)
    if ignored.paths:
        write_lines([_ignored_note(ignored)], sys.stderr)
    if not (has_checked and is_complete):
        return FAILED
    severities = {each.severity for each in report.diagnostics}
    return FAULTS if "error" in severities or (severities and options.error_on_warning) else FINE


def _files_of_commit(options: argparse.Namespace) -> list[str]:
    from treespec_lsp.selection.commit import GitError, files_to_check

    settings = filter(None, [options.config])
    try:
        return files_to_check(options.paths, shared.config_lookup(options), *settings)
    except GitError as error:
        raise CommandError(f"--pre-commit: {error}") from None


def _ignored_note(ignored: IgnoredModels) -> str:
    models = ("" if ignored.is_exact else "at least ") + count(len(ignored.paths), "model")
    example = inert(os.path.relpath(min(ignored.paths)))
    return (
        f"Skipped {models} that .gitignore names ({example}{', ...' * (len(ignored.paths) > 1)}); "
        "name a file or its folder to check it."
    )


def _fix(targets: list[SelectedFile]) -> bool:
    """Apply the safe fixes. Gives whether every write went through."""
    from treespec_lsp.analysis.fixes import fixed_text
    from treespec_lsp.files.atomic import write_atomically

    is_written = True
    for target in targets:
        # The file is closed again before it is replaced.
        for document in [each for each in target.documents() if each.member is None]:
            text, fixes = fixed_text(document, target.project)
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
