"""`treespec example`."""

import argparse
import posixpath
from urllib.parse import unquote, urlsplit

from treespec_lsp.analysis.analyse import collector_paused
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.commands.inputs import read_valid_inputs
from treespec_lsp.cli.output.terminal import (
    FINE,
    CommandError,
    without_ci_commands,
    write_document,
)
from treespec_lsp.example.script import NoExampleError, example_script, inputs_to_call
from treespec_lsp.remote.urls import Url


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", metavar="PATH", help="a .pt2, a .pte, a file of jax.export, or an export's folder"
    )
    parser.add_argument(
        "--sizes",
        choices=("smallest", "largest"),
        help="take the dynamic sizes from this end of their ranges",
    )
    parser.add_argument(
        "--program", metavar="NAME", help="the program or method to call, in a file with several"
    )
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    read = read_valid_inputs(options, options.path)
    try:
        path = inputs_to_call(read.specs, options.program).document.path
        with collector_paused():
            script = example_script(
                [spec for spec in read.specs if spec.document.path == path],
                _local_path(path),
                read.projects[path],
                sizes=options.sizes or "usual",
                program=options.program,
            )
    except NoExampleError as error:
        raise CommandError(f"no example can be written for {options.path}: {error}") from None
    # File text is only in literals and comments, where this escape does no harm.
    write_document(without_ci_commands(script, r"\x23"))
    return FINE


def _local_path(path: str) -> str:
    """No loader opens a URL, so the script takes the file to have been downloaded."""
    return unquote(posixpath.basename(urlsplit(path).path)) if isinstance(path, Url) else path
