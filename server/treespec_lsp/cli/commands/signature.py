"""`treespec signature`."""

import argparse
from functools import partial
from json import detect_encoding

from treespec_lsp.analysis.analyse import collector_paused
from treespec_lsp.analysis.signature_lines import file_signature
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.commands.inputs import add_spec_choice, read_valid_inputs
from treespec_lsp.cli.output.result_file import STANDARD_OUTPUT, write_result
from treespec_lsp.cli.output.terminal import (
    FINE,
    CommandError,
    without_ci_commands,
    write,
    write_lines,
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a model, a data set's index, or -")
    parser.add_argument(
        "--output-format", choices=("full", "json"), help="json is the baseline that diff reads"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="write the json here")
    add_spec_choice(parser)
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    is_printed = options.output in STANDARD_OUTPUT
    if options.output_format == "full" and not is_printed:
        raise CommandError("-o writes the json format; redirect the output to keep the text")
    inputs = read_valid_inputs(options, options.path)
    if options.output_format != "json" and is_printed:
        with collector_paused():
            write_lines(file_signature(inputs.specs, inputs.projects.__getitem__))
        return FINE
    from treespec_lsp.contract.signature.stored import VERSION_KEY, signature_text

    try:
        text = without_ci_commands(signature_text(inputs.programs), r"\u0023")
    except (TypeError, ValueError) as error:
        raise CommandError(f"{options.path}: {error}") from None
    if is_printed:
        write(text)
    else:
        write_result(options.output, text, "a stored signature", partial(_starts_with, VERSION_KEY))
    return FINE


def _starts_with(key: str, path: str) -> bool:
    """A damaged signature, such as one with conflict markers, may be written over too."""
    with open(path, "rb") as stream:
        head = stream.read(4096)
    return f'"{key}"' in head.decode(detect_encoding(head), "replace")
