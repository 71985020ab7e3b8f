"""`treespec needs`."""

import argparse
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence

from treespec_lsp.analysis.analyse import analyse, collector_paused
from treespec_lsp.analysis.needs import FileNeeds, file_needs, needs_json, needs_rows
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.commands.inputs import print_faults
from treespec_lsp.cli.output.terminal import (
    FAILED,
    FAULTS,
    FINE,
    CommandError,
    Palette,
    with_progress,
    write_json,
    write_lines,
)
from treespec_lsp.diagnostics import Diagnostic
from treespec_lsp.formats.code.python_files import is_python
from treespec_lsp.formats.common.records import Document
from treespec_lsp.text.inert import inert


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files, folders, URLs or -")
    shared.add_output_format(parser)
    shared.add_colour(parser)
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    files, all_exist = shared.select_files(options, options.paths)
    found: list[FileNeeds] = []
    faults: list[Diagnostic] = []
    with collector_paused():
        for file in with_progress([each for each in files if not is_python(each.path)], "Reading"):
            documents = list(file.documents())
            is_loaded = _is_loaded(documents)
            if is_loaded:
                found.append(file_needs(documents, file.project))
            for document in documents:
                # A program that its runtime loads needs no spec.
                if not (is_loaded and document.runtime_parts and not document.contents.programs):
                    faults += analyse(document, file.project, with_types=False).diagnostics
    if not found:
        print_faults(faults)
        raise CommandError(f"no model could be read from {', '.join(options.paths)}")
    if options.output_format == "json":
        write_json({"files": list(map(needs_json, found))})
    else:
        write_lines(_lines(found, Palette(sys.stdout, options.color)))
    print_faults(faults)
    if not all_exist:
        return FAILED
    return FAULTS if any(fault.severity == "error" for fault in faults) else FINE


def _is_loaded(documents: Sequence[Document]) -> bool:
    """A stored signature only describes a model, and of a damaged one too little is known."""
    if any(document.runtime_parts or document.archive for document in documents):
        return True
    programs = [program for document in documents for program in document.contents.programs]
    is_described = all(program.facts.origin == "stored-signature" for program in programs)
    return not is_described and all(document.is_fully_read for document in documents)


def _lines(found: Sequence[FileNeeds], paint: Palette) -> Iterator[str]:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 100
    for index, needs in enumerate(found):
        if index:
            yield ""
        yield paint("bold", needs.path)
        rows = needs_rows(needs)
        label_width = max(len(label) for label, _ in rows)
        for label, text in rows:
            start = f"  {label:<{label_width}}  "
            yield from textwrap.wrap(
                inert(text),
                width,
                initial_indent=start,
                subsequent_indent=" " * len(start),
                break_long_words=False,
                break_on_hyphens=False,
            )
