"""`treespec diff`."""

import argparse
import os
import sys
from collections.abc import Iterator
from json import detect_encoding

from treespec_core._internal import count
from treespec_lsp.analysis.analyse import collector_paused
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.commands.inputs import add_spec_choice, read_sound_specs
from treespec_lsp.cli.output.terminal import (
    FAULTS,
    FINE,
    CommandError,
    Palette,
    table,
    write_json,
    write_lines,
)
from treespec_lsp.contract.compare import Change, Comparison, PairingError, compare_specs
from treespec_lsp.sources.common.records import MAX_TEXT_BYTES
from treespec_lsp.sources.logs import PrintedSpecError, specs_in_log
from treespec_lsp.text.inert import inert

_MOST_CHANGES = 100
_MOST_MOVES = 20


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
        write_json({key: [r._asdict() for r in rows] for key, rows in comparison._asdict().items()})
    elif not comparison.changes:
        write_lines([paint("good", "The structures are the same.")])
    else:
        write_lines(_changes(comparison.changes, paint))
        if options.new is not None:
            write_lines(_moves(comparison))
    return FAULTS if any(change.breaking for change in comparison.changes) else FINE


def _compare_files(options: argparse.Namespace) -> Comparison:
    if options.old == options.new == shared.STDIN:
        raise CommandError("only one side can be read from `-`")
    # A file that is one spec is the baseline for whichever spec is named.
    old, new = (
        read_sound_specs(options, path, keep_bare=True) for path in (options.old, options.new)
    )
    try:
        return compare_specs(old, new)
    except PairingError as error:
        raise CommandError(f"{error}; choose with --spec") from None


def _compare_log(path: str) -> Comparison:
    if shared.is_piped(path):
        data = shared.read_piped(path)
    elif not os.path.isfile(path):
        raise CommandError(f"{path}: no such regular file; pass a stream as `-`")
    elif os.path.getsize(path) > MAX_TEXT_BYTES:
        raise CommandError(f"{path} is larger than {MAX_TEXT_BYTES >> 20} MiB; cut the error out")
    else:
        with open(path, "rb") as stream:
            data = stream.read()
    try:
        expected, actual = specs_in_log(data.decode(detect_encoding(data), "replace"))
    except PrintedSpecError as error:
        raise CommandError(f"{path}: {error}\nTo compare two files, name both.") from None
    return compare_specs([expected], [actual])


def _changes(changes: list[Change], paint: Palette) -> Iterator[str]:
    # A renamed key is a removed and an added one with the same message, and is told once.
    removals = {change.message for change in changes if change.kind == "key-removed"}
    changes = [each for each in changes if each.kind != "key-added" or each.message not in removals]
    for change in changes[:_MOST_CHANGES]:
        verdict = paint("error", "breaking") if change.breaking else paint("good", "compatible")
        where = change.label if not change.message.startswith(f"{change.label} ") else ""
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
