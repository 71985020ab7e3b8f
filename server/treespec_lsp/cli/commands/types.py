"""`treespec types`."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from treespec_lsp.analysis.analyse import collector_paused
from treespec_lsp.analysis.needed_types import LoadingNeeds, NeededType, loading_needs
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.commands.inputs import add_spec_choice, print_faults, read_inputs
from treespec_lsp.cli.output.terminal import FAULTS, FINE, Palette, write_json, write_lines
from treespec_lsp.registrations import TypeInfo
from treespec_lsp.rules.framework.type_wording import advice, description, import_failure
from treespec_lsp.text.inert import inert
from treespec_lsp.text.ranges import FileRange

_STYLES = {"registered": "good", "conditional": "warning", "unregistered": "error"}
_OPERATOR_KEYS = ("name", "status", "import", "location", "call", "description", "help")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files, folders or -")
    add_spec_choice(parser)
    shared.add_output_format(parser)
    shared.add_colour(parser)
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    inputs = read_inputs(options, options.paths)
    with collector_paused():
        needs = loading_needs(inputs.specs, inputs.projects.__getitem__, takes_first=False)
    if options.output_format == "json":
        write_json(_document(needs))
    else:
        write_lines(_lines(needs, Palette(sys.stdout, options.color)))
    print_faults(inputs.faults)
    is_missing = any(each.info.status == "unregistered" for each in needs.types)
    return FAULTS if is_missing or not inputs.is_complete else FINE


def _lines(needs: LoadingNeeds, paint: Palette) -> Iterator[str]:
    if not needs.types:
        yield "No custom types: only built-in ones are needed."
    has_both_dialects = len({each.dialect for each in needs.types}) > 1
    for dialect, namespace, info in needs.types:
        notes = [dialect if has_both_dialects else "", namespace and f"namespace {namespace!r}"]
        yield from _entry(info, ", ".join(filter(None, notes)), paint)
    for info in needs.operators:
        yield from _entry(info, "operator", paint)
    for name, found in needs.sample_classes.items():
        status = paint("error", "missing") if found.missing else paint("good", "imported by torch")
        yield f"{paint('bold', '.'.join(name))} (sample input): {status}"
        if found.missing:
            yield f"  It cannot be imported: {inert(import_failure(found.missing)[0])}."


def _entry(info: TypeInfo, note: str, paint: Palette) -> Iterator[str]:
    scope = inert(f" ({note})") if note else ""
    yield f"{paint('bold', info.name)}{scope}: {paint(_STYLES[info.status], info.status)}"
    yield f"  {inert(description(info))}"
    if info.registration is None and (hint := advice(info)):
        yield f"  help: {inert(hint)}"


def _document(needs: LoadingNeeds) -> dict[str, Any]:
    operators = (_record(NeededType("torch", "", info)) for info in needs.operators)
    return {
        "types": list(map(_record, needs.types)),
        "operators": [{key: each[key] for key in _OPERATOR_KEYS} for each in operators],
        "sample_inputs": [
            {"module": name.module, "name": name.qualname, "missing": found.missing is not None}
            for name, found in needs.sample_classes.items()
        ],
        "imports": needs.imports,
    }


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
