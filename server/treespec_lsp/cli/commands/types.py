"""`treespec types`."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from treespec_lsp.analysis.analyse import collector_paused
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.commands.inputs import Inputs, add_spec_choice, read_inputs
from treespec_lsp.cli.output.terminal import FAULTS, FINE, Palette, write_json, write_lines
from treespec_lsp.discovery import TypeInfo
from treespec_lsp.rules.framework.named_types import named_types
from treespec_lsp.text.inert import inert
from treespec_lsp.workspace.targets import TargetFinder

_STYLES = {"registered": "good", "conditional": "warning", "unregistered": "error"}


class _Needed(NamedTuple):
    dialect: str
    namespace: str
    info: TypeInfo


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files, folders or -")
    add_spec_choice(parser)
    shared.add_output_format(parser)
    shared.add_colour(parser)
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    inputs = read_inputs(options, options.paths)
    needed = _needed_types(inputs, options)
    if options.output_format == "json":
        write_json({"types": list(map(_record, needed))})
    else:
        write_lines(_lines(needed, Palette(sys.stdout, options.color)))
    inputs.print_faults()
    is_missing = any(each.info.status == "unregistered" for each in needed)
    return FAULTS if is_missing or not inputs.is_whole else FINE


def _needed_types(inputs: Inputs, options: argparse.Namespace) -> list[_Needed]:
    """Each type once, unless the settings of two files give different answers for it."""
    finder = TargetFinder(shared.config_lookup(options))
    with collector_paused():
        found = {
            _Needed(spec.dialect, spec.namespace, named.info)
            for spec in inputs.specs
            for named in named_types(spec, finder.project_of(spec.document.path))
        }
    return sorted(found, key=lambda it: (it.info.name, it.dialect, it.namespace, it.info.origin))


def _lines(needed: list[_Needed], paint: Palette) -> Iterator[str]:
    if not needed:
        yield "No custom types: only built-in ones are needed."
    has_both_dialects = len({each.dialect for each in needed}) > 1
    for dialect, namespace, info in needed:
        notes = [dialect if has_both_dialects else "", namespace and f"namespace {namespace!r}"]
        scope = inert(f" ({', '.join(filter(None, notes))})") if any(notes) else ""
        yield f"{paint('bold', info.name)}{scope}: {paint(_STYLES[info.status], info.status)}"
        yield f"  {inert(info.origin)}"
        if info.status == "unregistered" and info.advice:
            yield f"  help: {inert(info.advice)}"


def _record(needed: _Needed) -> dict[str, Any]:
    info = needed.info
    fields = info.cls.fields if info.cls else None
    return {
        "name": info.name,
        "status": info.status,
        "import": info.module,
        "location": info.place and _location(info.place.path, info.place.line, info.place.cell),
        "call": info.call,
        "dialect": needed.dialect,
        "namespace": needed.namespace,
        "fields": None if fields is None else [field.name for field in fields],
        "description": info.origin,
        "help": info.advice,
    }


def _location(path: Path, line: int, cell: int | None) -> str:
    """`path:line`, in a form that opens from the working folder."""
    folder = Path.cwd()
    shown = path.relative_to(folder) if path.is_relative_to(folder) else path
    return f"{shown}:{line}" if cell is None else f"{shown}:cell {cell}:{line}"
