"""`treespec server`."""

import argparse
import logging
import os
import sys
from typing import NoReturn

_LOG_LEVELS = ("error", "warning", "info", "debug")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--stdio", action="store_true", help="accepted, since editors pass it; it is the default"
    )
    parser.add_argument(
        "--clientProcessId",
        metavar="PID",
        help="accepted, since editors pass it; the server ends when its input does",
    )
    parser.add_argument(
        "--log-level", choices=_LOG_LEVELS, default="info", help="what to log to standard error"
    )


def run(options: argparse.Namespace) -> NoReturn:
    # The protocol keeps the real standard output. Whatever else prints goes to the log.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("treespec_lsp").setLevel(options.log_level.upper())
    logging.getLogger("pygls").setLevel(logging.ERROR)

    from treespec_lsp.lsp import serve, tune_interpreter

    tune_interpreter()
    try:
        status = serve(sys.stdin.buffer, output)
    except KeyboardInterrupt:
        status = 130
    # An ordinary exit would wait for each analysis that is still running.
    sys.stderr.flush()
    os._exit(status)
