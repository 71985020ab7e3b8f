"""`treespec diff`."""

import argparse
import sys
from collections.abc import Iterator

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
from treespec_lsp.contract.compare import Change, Comparison, PairingError, compare_contracts
from treespec_lsp.text.inert import inert

_MOST_CHANGES = 100
_MOST_MOVES = 20
_JSON_FIELDS = ("spec", "key_path", "label", "kind", "breaking", "message")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="the expected file; alone, a log or -")
    parser.add_argument("new", metavar="NEW", nargs="?", help="the file to compare with it")
    add_spec_choice(parser)
    shared.add_output_format(parser)
    shared.add_colour(parser)
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    with collector_paused():
        comparison = _compare_log(options.old) if options.new is None else _compare_files(options)
    paint = Palette(sys.stdout, options.color)
    if options.output_format == "json":
        changes = [{key: getattr(it, key) for key in _JSON_FIELDS} for it in comparison.changes]
        write_json({"changes": changes, "moves": [move._asdict() for move in comparison.moves]})
    elif not comparison.changes:
        write_lines([paint("good", "The structures are the same.")])
    else:
        write_lines(_changes(comparison.distinct_changes, paint))
        if options.new is not None:
            write_lines(_moves(comparison))
    return FAULTS if any(change.breaking for change in comparison.changes) else FINE


def _compare_files(options: argparse.Namespace) -> Comparison:
    if options.old == options.new == shared.STDIN:
        raise CommandError("only one side can be read from `-`")
    # A file that is one spec is the baseline for whichever spec is named.
    old, new = (
        read_valid_inputs(options, path, keep_bare=True).contracts
        for path in (options.old, options.new)
    )
    try:
        return compare_contracts(old, new)
    except PairingError as error:
        raise CommandError(f"{error}; choose with --spec") from None


def _compare_log(path: str) -> Comparison:
    from treespec_lsp.sources.logs import LogError, compare_log

    try:
        return compare_log(read_log(path))
    except LogError as error:
        raise CommandError(f"{path}: {error}\nTo compare two files, name both.") from None


def _changes(changes: list[Change], paint: Palette) -> Iterator[str]:
    for change in changes[:_MOST_CHANGES]:
        verdict = paint("error", "breaking") if change.breaking else paint("good", "compatible")
        where = "" if change.kind == "arguments-wrapped" else change.label  # Its message names it.
        if not (change.spec or change.label):
            where = "the root"
        place = ", at ".join(filter(None, [change.spec, where]))
        yield f"{verdict}: {paint('bold', place) + ': ' if place else ''}{inert(change.message)}"
    if len(changes) > _MOST_CHANGES:
        yield f"... and {len(changes) - _MOST_CHANGES:,} more; --output-format json lists all"


def _moves(comparison: Comparison) -> Iterator[str]:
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
