"""`treespec check`."""

import argparse
import sys
from importlib import import_module

from treespec_core._internal import count
from treespec_lsp.checker import check_targets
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
from treespec_lsp.rules import no_treespec
from treespec_lsp.workspace.targets import Target

_FORMATS = ("full", "concise", "json", "github", "sarif", "junit")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", default=["."], metavar="PATH", help="files, folders or -; default: ."
    )
    shared.add_output_format(parser, _FORMATS)
    shared.add_colour(parser)
    parser.add_argument("--fix", action="store_true", help="apply the fixes that keep meaning")
    parser.add_argument("--error-on-warning", action="store_true", help="exit 1 for warnings too")
    parser.add_argument(
        "--skip-unrelated", action="store_true", help="pass over named files that hold no spec"
    )
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    if options.fix and any(map(shared.is_piped, options.paths)):
        raise CommandError("--fix rewrites files, so it cannot be used with `-` or a pipe")
    targets, is_complete = shared.find_targets(
        options, options.paths, skip_unrelated=options.skip_unrelated
    )
    if options.fix:
        is_complete &= _fix(targets)
    report = check_targets(with_progress(targets))
    renderer = import_module(f"treespec_lsp.cli.output.{options.output_format}")
    renderer.render(report, Palette(sys.stdout, options.color))

    faults = [each for each in report.diagnostics if each.rule != no_treespec.RULE.name]
    if not (report.specs or faults or options.skip_unrelated):
        if is_complete and not report.diagnostics:
            complain(f"no treespec found in {', '.join(options.paths)}")
        return FAILED
    if options.output_format in ("full", "concise", "github"):
        write_lines(_summary(report, Palette(sys.stderr, options.color), options.fix), sys.stderr)
    if not is_complete:
        return FAILED
    severities = {each.severity for each in report.diagnostics}
    return FAULTS if "error" in severities or (severities and options.error_on_warning) else FINE


def _fix(targets: list[Target]) -> bool:
    """Mend what can be mended. Gives whether every write went through."""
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
