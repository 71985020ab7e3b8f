"""The language server: the only package that knows the protocol.

`connection` carries messages, `lifecycle` starts a `Session`, and each module in
`lifecycle.HANDLERS` answers one kind of request. All state changes on the event loop. Reading and
analysing run in threads, one for each document.
"""

import asyncio
import gc
import sys
from contextlib import closing
from typing import BinaryIO

from treespec_lsp.lsp.lifecycle import await_initialize
from treespec_lsp.lsp.protocol.connection import connect


def serve(reader: BinaryIO, writer: BinaryIO) -> int:
    """Talk to one client until it leaves. Gives the exit status, and waits for no analysis."""
    connection = connect(writer)
    await_initialize(connection)
    # `asyncio.run` would wait for the threads.
    with closing(asyncio.new_event_loop()) as loop:
        return loop.run_until_complete(connection.listen(reader))


def tune_interpreter() -> None:
    """Keep pauses short in a process that is nothing but the server."""
    # An analysis makes a great many objects and no cycles, so collecting often only costs time.
    gc.freeze()
    gc.set_threshold(100_000, 20, 20)
    # An answer passes between threads several times, and waits this long behind a busy one.
    sys.setswitchinterval(0.001)
