"""`treespec signature`."""

import argparse

from treespec_lsp.analysis.analyse import collector_paused
from treespec_lsp.analysis.signature_lines import file_signature
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.commands.inputs import add_spec_choice, read_valid_inputs
from treespec_lsp.cli.output.result_file import STANDARD_OUTPUT
from treespec_lsp.cli.output.terminal import (
    FAILED,
    FINE,
    CommandError,
    complain,
    write_document,
    write_lines,
)
from treespec_lsp.cli.output.wording import message_of
from treespec_lsp.files.paths import expand_wildcards
from treespec_lsp.text.inert import inert


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="PATH",
        help="a model, an export's folder, a data set's index, a URL or -",
    )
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
    paths = expand_wildcards(options.paths)
    if options.output_format != "json" and is_printed:
        return _print_signatures(options, paths)
    if len(paths) > 1:
        raise CommandError("a stored signature is that of one model; name just one")
    inputs = read_valid_inputs(options, paths[0])
    from treespec_lsp.cli.output.signature_file import stored_text, write_signature

    text = stored_text(inputs.programs, paths[0])
    if is_printed:
        write_document(text)
    else:
        write_signature(options.output, text)
    return FINE


def _print_signatures(options: argparse.Namespace, paths: list[str]) -> int:
    """One file that cannot be read does not hide the others."""
    status, has_printed = FINE, False
    for path in paths:
        try:
            inputs = read_valid_inputs(options, path)
        except (CommandError, OSError) as error:
            complain(message_of(error))
            status = FAILED
            continue
        with collector_paused():
            lines = file_signature(inputs.specs, inputs.projects.__getitem__)
        if len(paths) > 1:
            lines = [f"# {inert(path)}", *lines]
        write_lines(["", *lines] if has_printed else lines)
        has_printed = True
    return status
