"""`treespec diff`."""

import argparse
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from treespec_core._internal import count
from treespec_lsp.analysis.analyse import collector_paused
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.commands.inputs import add_spec_choice, read_log, read_valid_inputs
from treespec_lsp.cli.output.terminal import (
    FAULTS,
    FINE,
    CommandError,
    Palette,
    table,
    write_json,
    write_lines,
)
from treespec_lsp.contract.compare import Change, Comparison, PairingError
from treespec_lsp.contract.diff.programs import compare_programs
from treespec_lsp.selection.models import ReadSpecs
from treespec_lsp.text.inert import inert

_MOST_CHANGES = 100
_MOST_MOVES = 20
_JSON_FIELDS = ("spec", "key_path", "label", "kind", "breaking", "message")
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
    shared.add_output_format(parser, ("full", "json", *_CI_FORMATS))
    shared.add_colour(parser)
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    paint = Palette(sys.stdout, options.color)
    with collector_paused():
        if options.new is not None:
            old, new = _read_files(options)
            comparison = _compare_files(old, new, options)
        elif options.output_format in _CI_FORMATS:
            raise CommandError(f"--output-format {options.output_format} needs two files")
        else:
            comparison = _compare_log(options.old)
    if options.output_format in _CI_FORMATS:
        from treespec_lsp.analysis.change_report import change_report

        renderer = import_module(f"treespec_lsp.cli.output.{options.output_format}")
        renderer.render(change_report(comparison, old.specs, new.specs), paint)
    elif options.output_format == "json":
        write_json(_record(comparison))
    else:
        write_lines(_changes(comparison.distinct_changes, paint))
        if options.new is not None:
            has_leaves = all(
                any(spec.contract.leaves for spec in side.specs) for side in (old, new)
            )
            write_lines(_footer(comparison, has_leaves and not options.structure_only, paint))
    return FAULTS if any(change.breaking for change in comparison.changes) else FINE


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
        return compare_programs(
            old.programs,
            new.programs,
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


def _record(comparison: Comparison) -> dict[str, Any]:
    def fields(change: Change) -> dict[str, Any]:
        more: dict[str, object] = {
            "breaks": change.breaks,
            "axis": change.axis,
            "witness": change.witness,
        }
        more["undecided"] = None if change.is_certain else True
        listed = {key: getattr(change, key) for key in _JSON_FIELDS}
        return listed | {key: value for key, value in more.items() if value is not None}

    return {
        "changes": list(map(fields, comparison.changes)),
        "moves": [move._asdict() for move in comparison.moves],
        "not_compared": [each._asdict() for each in comparison.not_compared],
    }


def _changes(changes: list[Change], paint: Palette) -> Iterator[str]:
    for change in changes[:_MOST_CHANGES]:
        verdict = paint("error" if change.breaking else "good", change.verdict)
        where = "" if change.kind == "arguments-wrapped" else change.place  # Its message names it.
        if not (change.spec or change.label):
            where = "the root"
        place = ", at ".join(filter(None, [change.spec, where]))
        yield f"{verdict}: {paint('bold', place) + ': ' if place else ''}{inert(change.message)}"
    if len(changes) > _MOST_CHANGES:
        yield f"... and {len(changes) - _MOST_CHANGES:,} more; --output-format json lists all"


def _footer(comparison: Comparison, has_leaves: bool, paint: Palette) -> Iterator[str]:
    if not comparison.changes:
        yield paint("good", f"The {'signatures' if has_leaves else 'structures'} are the same.")
    for each in comparison.not_compared:
        yield f"{paint('warning', 'not compared')}: {inert(str(each))}"
    if moves := comparison.moves:
        yield ""
        yield f"{count(len(moves), 'flat leaf moves', 'flat leaves move')}:"
        rows = [
            ["", f"{m.old_index} -> {m.new_index}", m.label, m.spec or ""]
            for m in moves[:_MOST_MOVES]
        ]
        yield from table(rows)
        if len(moves) > _MOST_MOVES:
            yield f"  ... and {len(moves) - _MOST_MOVES:,} more"
