"""The `treespec` command."""

import atexit
import gc
import sys
from collections.abc import Sequence


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command. Gives 0 if all is well, 1 for faults, and 2 if it could not do its job."""
    if argv is None:
        argv = sys.argv[1:]
        _spare_the_collector(is_server=argv[:1] == ["server"])
    # Importing makes many objects too, so it comes after the collector is set.
    from treespec_lsp.cli.dispatch import run_command

    return run_command(argv)


def _spare_the_collector(*, is_server: bool) -> None:
    """A command keeps nearly all that it makes until it ends, so collecting only costs time."""
    if is_server:
        gc.set_threshold(100_000)
    else:
        gc.disable()
    atexit.register(gc.freeze)
