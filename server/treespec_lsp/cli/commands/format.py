"""`treespec format`."""

import argparse
import sys
from dataclasses import replace

from treespec_core._internal import count
from treespec_lsp.analysis.analyse import collector_paused
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.output.terminal import (
    FAILED,
    FAULTS,
    FINE,
    complain,
    with_progress,
    write_document,
    write_lines,
)
from treespec_lsp.files.atomic import write_atomically
from treespec_lsp.formats.common.records import Document
from treespec_lsp.selection.paths import SelectedFile
from treespec_lsp.specs.formatting import FormatError, format_spec
from treespec_lsp.specs.located import with_text
from treespec_lsp.specs.programs import locate_specs
from treespec_lsp.text.inert import inert


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", default=["."], metavar="PATH", help="files, folders or -; default: ."
    )
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 for a change")
    parser.add_argument(
        "--compact", action="store_true", help="one line, as the producer writes it"
    )
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    targets, is_complete = shared.select_files(options, options.paths)
    changed = seen = 0
    for target in with_progress(targets, "Formatting"):
        try:
            if (document := _bare_document(target)) is not None:
                with collector_paused():
                    changed += _format(target, document, options.compact, options.check)
                seen += 1
        except (FormatError, OSError) as error:
            complain(f"cannot format {target.path}: {getattr(error, 'strerror', None) or error}")
            is_complete = False
    if is_complete and not seen:
        complain(f"no file that is one spec found in {', '.join(options.paths)}")
    elif seen and shared.STDIN not in options.paths:
        verb = "would be formatted" if options.check else "formatted"
        write_lines([f"{count(changed, 'file')} {verb}, {seen - changed:,} unchanged."], sys.stderr)
    if not (is_complete and seen):
        return FAILED
    return FAULTS if changed and options.check else FINE


def _bare_document(target: SelectedFile) -> Document | None:
    document = next(target.documents(), None)
    if document is None or not (document.is_bare or target.named):
        return None
    if document.contents.obstacles:
        raise FormatError(document.contents.obstacles[0].message)
    if not document.is_bare:
        raise FormatError(
            "only a file that is one spec is rewritten; `treespec convert` extracts one"
        )
    return document


def _format(target: SelectedFile, document: Document, compact: bool, only_check: bool) -> bool:
    """Gives whether the file changes."""
    text = format_spec(with_text(locate_specs(document))[0], compact=compact)
    encoding = "utf-8" if compact else document.encoding
    is_changed = (text, encoding) != (document.text, document.encoding)
    if only_check:
        write_lines([inert(f"Would format {target.path}")] if is_changed else [])
    elif target.data is not None:
        write_document(text)
    elif is_changed:
        write_atomically(target.path, replace(document, encoding=encoding).encode(text))
    return is_changed
