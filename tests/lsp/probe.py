"""Requests that let a test look inside the server or trip it. Run this to start such a server."""

import os
import sys

from treespec_lsp.cli import main
from treespec_lsp.lsp import lifecycle

COMMAND = [sys.executable, __file__]


def register(session):
    async def text(params):
        return session.buffers[params["uri"]].revision.text

    async def fail(params):
        return await session.ask(params["uri"], lambda view: 1 / 0)

    async def chatter(params):
        print("from print")
        os.write(1, b"from a library\n")

    async def hang(params):
        await session.ask(params["uri"], lambda view: os.read(os.pipe()[0], 1))

    for handler in (text, fail, chatter, hang):
        session.connection.on_request(f"test/{handler.__name__}", handler)


if __name__ == "__main__":
    lifecycle.HANDLERS += (sys.modules[__name__],)
    main(["server"])
