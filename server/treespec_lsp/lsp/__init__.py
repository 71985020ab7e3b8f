"""The language server: the only package that knows the protocol.

`connection` carries messages, `lifecycle` starts a `Session`, and each module in
`lifecycle.HANDLERS` answers one kind of request. All state changes on the event loop. Reading and
analysing run in a pool of threads, of which each document takes one at a time.
"""

import asyncio
import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import BinaryIO

from treespec_lsp.lsp.lifecycle import await_initialize
from treespec_lsp.lsp.protocol.connection import Connection

# This many long analyses can run before another document has to wait.
MOST_THREADS = 12


def serve(reader: BinaryIO, writer: BinaryIO) -> int:
    """Talk to one client until it leaves. Gives the exit status, and waits for no analysis."""
    connection = Connection(writer)
    await_initialize(connection)
    # `asyncio.run` would wait for the threads.
    with closing(asyncio.new_event_loop()) as loop:
        loop.set_default_executor(ThreadPoolExecutor(MOST_THREADS))
        return loop.run_until_complete(connection.listen(reader))


def tune_interpreter() -> None:
    """Keep pauses short in a process that is nothing but the server."""
    # Reading Python leaves cycles behind, which are freed while they are young. A large spec is a
    # great many objects and no cycles, so older objects are seldom looked at again.
    gc.freeze()
    gc.set_threshold(5_000, 400, 20)
    # An answer passes between threads several times, and waits this long behind a busy one.
    sys.setswitchinterval(0.001)
