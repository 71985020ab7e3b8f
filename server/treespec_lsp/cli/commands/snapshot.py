"""`treespec snapshot`."""

import argparse
import math
import sys
from dataclasses import replace
from pathlib import Path

from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.output.terminal import FINE, CommandError, write_json, write_lines
from treespec_lsp.registrations.snapshots.capture import CaptureError, capture


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "modules",
        nargs="+",
        metavar="MODULE",
        type=_step,
        help="a module to import, or MODULE:FUNCTION to call a function as well; this runs code",
    )
    parser.add_argument(
        "--timeout", metavar="SECONDS", type=_seconds, default=120.0, help="default: 120"
    )
    group = parser.add_argument_group("settings", "Each replaces the setting of its name.")
    group.add_argument("--config", metavar="FILE", help="read this settings file and no other")
    group.add_argument("--python", metavar="PATH", help="the environment whose interpreter runs")
    group.add_argument(
        "--source-roots",
        metavar="FOLDER",
        action="extend",
        type=lambda text: text.split(","),
        help="a folder to put first on the import path",
    )
    parser.set_defaults(known_types=None, exclude=None, rules=None, snapshot=None, entry=None)


def run(options: argparse.Namespace) -> int:
    # The `snapshot` setting may name the very file that the shell has just emptied for us.
    config = replace(shared.config_lookup(options)(Path.cwd()), snapshot=None)
    try:
        document = capture(config, options.modules, options.timeout)
    except CaptureError as error:
        raise CommandError(str(error)) from None
    write_json(document)
    if not document["types"]:
        write_lines(["warning: these modules register no type under a name"], sys.stderr)
    return FINE


def _step(text: str) -> str:
    if not all(word.isidentifier() for word in text.replace(":", ".", 1).split(".")) or (
        text.endswith(".py") and Path(text).is_file()
    ):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a module name such as shop.data, or shop.data:setup"
        )
    return text


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return seconds
