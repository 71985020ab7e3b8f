"""`treespec convert`."""

import argparse

from treespec_lsp.analysis.convert import ConversionError, convert
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.commands.inputs import add_spec_choice, read_own_specs
from treespec_lsp.cli.output.result_file import STANDARD_OUTPUT, write_result
from treespec_lsp.cli.output.terminal import FINE, CommandError, write_document
from treespec_lsp.formats.dispatch import read_file


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="any file with a spec in it, or -")
    parser.add_argument("--to", required=True, choices=("native", "torch"), help="the dialect")
    parser.add_argument("-o", "--output", metavar="FILE", help="write here instead of printing")
    add_spec_choice(parser)
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    inputs = read_own_specs(options, options.path)
    spec, *others = inputs.specs
    if others:
        names = ", ".join(each.name or "" for each in (spec, *others))
        raise CommandError(f"{options.path} has several specs; choose with --spec from {names}")
    try:
        text = convert(spec, options.to, inputs.projects[spec.document.path])
    except ConversionError as error:
        raise CommandError(f"{options.path}: {error}") from None
    if options.output in STANDARD_OUTPUT:
        write_document(f"{text}\n")
    else:
        write_result(options.output, text, "a single spec", _is_one_spec)
    return FINE


def _is_one_spec(path: str) -> bool:
    return any(document.is_bare for document in read_file(path))
