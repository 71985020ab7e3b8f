"""`treespec convert`."""

import argparse
import os

from treespec_lsp.analysis.convert import ConversionError, convert
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.commands.inputs import add_spec_choice, read_valid_inputs
from treespec_lsp.cli.output.terminal import FINE, CommandError, write
from treespec_lsp.files.atomic import write_atomically


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="any file with a spec in it, or -")
    parser.add_argument("--to", required=True, choices=("native", "torch"), help="the dialect")
    parser.add_argument("-o", "--output", metavar="FILE", help="write here instead of printing")
    add_spec_choice(parser)
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    inputs = read_valid_inputs(options, options.path)
    spec, *others = inputs.specs
    if others:
        names = ", ".join(each.name or "" for each in (spec, *others))
        raise CommandError(f"{options.path} has several specs; choose with --spec from {names}")
    try:
        text = convert(spec, options.to, inputs.projects[spec.document.path])
    except ConversionError as error:
        raise CommandError(f"{options.path}: {error}") from None
    if options.output in (None, shared.STDIN, "/dev/stdout"):
        write(f"{text}\n")
        return FINE
    try:
        if not spec.document.is_bare and _is_same_file(options.output, options.path):
            raise CommandError(f"{options.output} holds more than this spec; write to another file")
        write_atomically(options.output, text.encode())
    except OSError as error:
        raise CommandError(f"{options.output}: cannot write: {error.strerror}") from None
    return FINE


def _is_same_file(path: str, other: str) -> bool:
    return os.path.realpath(path) == os.path.realpath(other)
