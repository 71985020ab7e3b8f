"""Parses the command line, runs the command that it names, and turns errors into exit codes."""

import argparse
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module
from typing import NoReturn

from treespec_lsp.cli.output.terminal import (
    FAILED,
    CommandError,
    complain,
    prepare_streams,
    progress_shown,
)
from treespec_lsp.cli.output.wording import message_of
from treespec_lsp.config import SettingsError
from treespec_lsp.remote.urls import path_or_url
from treespec_lsp.version import __version__

# The common ones come first.
_COMMANDS = {
    "check": "find the faults in models, specs and the Python files that use them",
    "needs": "say what loading each model takes: torch releases, devices and imports",
    "signature": "print how to call each program of a model, or store that as a baseline",
    "example": "print a script that loads a model and calls it",
    "diff": "tell whether old calls still work, or compare the structures in a pasted error",
    "verify": "check that each listed model loads, and hold it to its baseline",
    "explain": "say what a rule, or the error in a log, means and what to change",
    "show": "print the structure of each spec in a file",
    "types": "list the custom types that files need, and what registers each",
    "snapshot": "import modules in a subprocess, and print the registry as JSON",
    "format": "lay out files that are one spec",
    "convert": "write a spec in the native or the torch dialect",
    "server": "run the language server on standard input and output",
}
_INTERRUPTED = 130


def run_command(argv: Sequence[str]) -> int:
    # From here on, a URL prints without its credentials.
    arguments = list(map(path_or_url, argv))
    prepare_streams()
    if not arguments or arguments[0] not in _COMMANDS:
        _exit_without_a_command(arguments)
    options = _parse_command(arguments[0], arguments[1:])
    try:
        # The server's terminal, if it has one, belongs to its log.
        with nullcontext() if arguments[0] == "server" else progress_shown():
            status: int = options.run(options)
    except (CommandError, SettingsError, OSError) as error:
        complain(message_of(error))
        return FAILED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except MemoryError:
        complain("out of memory")
        return FAILED
    return status


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from treespec_core._internal import KERNEL_NAME

        # The editor extension looks for a line that has nothing but the name and the version.
        print(f"treespec {__version__}\nengine kernel: {KERNEL_NAME}")
        parser.exit()


def _exit_without_a_command(arguments: list[str]) -> NoReturn:
    """Prints the help, the version or an error."""
    parser = argparse.ArgumentParser(
        prog="treespec",
        description="Find out whether an exported model loads, how to call it, and whether old "
        "calls still work. Nothing that a file names is run.",
    )
    parser.add_argument(
        "--version", action=_PrintVersion, nargs=0, help="show the version and the engine's kernel"
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        commands.add_parser(name, help=summary, add_help=False)
    parser.parse_args(arguments)  # Newer Pythons accept `-- check`.
    parser.error("the command has to come first")


def _parse_command(name: str, arguments: list[str]) -> argparse.Namespace:
    """Only the command that runs is imported, which keeps start-up short."""
    parser = argparse.ArgumentParser(
        prog=f"treespec {name}", description=_COMMANDS[name], allow_abbrev=False
    )
    module = import_module(f"{__package__}.commands.{name}")
    module.configure(parser)
    parser.set_defaults(run=module.run)
    options, left_over = parser.parse_known_args(arguments)
    if not left_over:
        return options
    # Flags may stand between paths. That mode is slower, and does not know `--`.
    parse = parser.parse_args if "--" in arguments else parser.parse_intermixed_args
    return parse(arguments)
