"""`treespec diff`."""

import argparse
import sys
from importlib import import_module

from treespec_lsp.analysis.analyse import collector_paused
from treespec_lsp.analysis.change_report import (
    change_report,
    compare_specs,
    comparison_lines,
    comparison_record,
)
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.commands.inputs import add_spec_choice, read_log, read_valid_inputs
from treespec_lsp.cli.output.terminal import (
    FAULTS,
    FINE,
    CommandError,
    Palette,
    write_json,
    write_lines,
)
from treespec_lsp.contract.compare import Comparison, PairingError
from treespec_lsp.selection.models import ReadSpecs

_CI_FORMATS = ("github", "sarif", "junit")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="the expected file; alone, a log or -")
    parser.add_argument("new", metavar="NEW", nargs="?", help="the file to compare with it")
    add_spec_choice(parser)
    parser.add_argument(
        "--caller",
        choices=("python", "flat"),
        help="judge for callers of ep.module(), or for those that pass a flat list",
    )
    parser.add_argument(
        "--structure-only", action="store_true", help="compare no dtypes, sizes or constants"
    )
    shared.add_output_format(parser, ("full", "json", "markdown", *_CI_FORMATS))
    shared.add_colour(parser)
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    paint = Palette(sys.stdout, options.color)
    with collector_paused():
        if options.new is not None:
            old, new = _read_files(options)
            comparison = _compare_files(old, new, options)
        elif options.output_format not in ("full", "json"):
            raise CommandError(f"--output-format {options.output_format} needs two files")
        else:
            comparison = _compare_log(options.old)
    if options.output_format in _CI_FORMATS:
        renderer = import_module(f"treespec_lsp.cli.output.{options.output_format}")
        renderer.render(change_report(comparison, old.specs, new.specs), paint)
    elif options.output_format == "markdown":
        from treespec_lsp.cli.output.markdown import diff_blocks, write_blocks

        write_blocks(diff_blocks(options.old, options.new, comparison, old.specs, new.specs))
    elif options.output_format == "json":
        write_json(comparison_record(comparison))
    else:
        write_lines(comparison_lines(comparison, paint, with_footer=options.new is not None))
    return FAULTS if comparison.is_breaking else FINE


def _read_files(options: argparse.Namespace) -> list[ReadSpecs]:
    if options.old == options.new == shared.STDIN:
        raise CommandError("only one side can be read from `-`")
    # A file that is one spec is the baseline for whichever spec is named.
    old, new = (
        read_valid_inputs(options, path, keep_bare=True) for path in (options.old, options.new)
    )
    if new.absent_models and not options.structure_only:
        raise CommandError(
            f"{options.new} names {new.absent_models[0]}, which is not there; export or fetch it, "
            "or pass --structure-only"
        )
    return [old, new]


def _compare_files(old: ReadSpecs, new: ReadSpecs, options: argparse.Namespace) -> Comparison:
    try:
        return compare_specs(
            old.specs,
            new.specs,
            new.projects[new.specs[0].document.path],
            caller=options.caller,
            structure_only=options.structure_only,
        )
    except PairingError as error:
        raise CommandError(f"{error}; choose with --spec") from None


def _compare_log(path: str) -> Comparison:
    from treespec_lsp.logs.reading import LogError, compare_log

    try:
        return compare_log(read_log(path))
    except LogError as error:
        raise CommandError(f"{path}: {error}\nTo compare two files, name both.") from None
