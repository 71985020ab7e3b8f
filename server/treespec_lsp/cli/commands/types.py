"""`treespec types`."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from treespec_lsp.analysis.analyse import collector_paused
from treespec_lsp.analysis.needed_types import NeededType, needed_types
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.commands.inputs import add_spec_choice, read_inputs
from treespec_lsp.cli.output.terminal import FAULTS, FINE, Palette, write_json, write_lines
from treespec_lsp.rules.framework.type_wording import advice, description
from treespec_lsp.text.inert import inert
from treespec_lsp.text.ranges import FileRange

_STYLES = {"registered": "good", "conditional": "warning", "unregistered": "error"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files, folders or -")
    add_spec_choice(parser)
    shared.add_output_format(parser)
    shared.add_colour(parser)
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    inputs = read_inputs(options, options.paths)
    with collector_paused():
        needed = needed_types(inputs.specs, inputs.projects.__getitem__)
    if options.output_format == "json":
        write_json({"types": list(map(_record, needed))})
    else:
        write_lines(_lines(needed, Palette(sys.stdout, options.color)))
    inputs.print_faults()
    is_missing = any(each.info.status == "unregistered" for each in needed)
    return FAULTS if is_missing or not inputs.is_complete else FINE


def _lines(needed: list[NeededType], paint: Palette) -> Iterator[str]:
    if not needed:
        yield "No custom types: only built-in ones are needed."
    has_both_dialects = len({each.dialect for each in needed}) > 1
    for dialect, namespace, info in needed:
        notes = [dialect if has_both_dialects else "", namespace and f"namespace {namespace!r}"]
        scope = inert(f" ({', '.join(filter(None, notes))})") if any(notes) else ""
        yield f"{paint('bold', info.name)}{scope}: {paint(_STYLES[info.status], info.status)}"
        yield f"  {inert(description(info))}"
        if info.status == "unregistered" and (hint := advice(info)):
            yield f"  help: {inert(hint)}"


def _record(needed: NeededType) -> dict[str, Any]:
    info, found = needed.info, needed.info.registration
    fields = info.cls.fields if info.cls else None
    return {
        "name": info.name,
        "status": info.status,
        "import": found and found.module,
        "location": found and found.place and _location(found.place),
        "call": found and found.call,
        "dialect": needed.dialect,
        "namespace": needed.namespace,
        "fields": None if fields is None else [field.name for field in fields],
        "description": description(info),
        "help": advice(info),
    }


def _location(place: FileRange) -> str:
    """`path:line`, in a form that opens from the working folder."""
    folder, path, line, cell = Path.cwd(), place.path, place.start.line, place.cell
    shown = path.relative_to(folder) if path.is_relative_to(folder) else path
    return f"{shown}:{line}" if cell is None else f"{shown}:cell {cell}:{line}"
