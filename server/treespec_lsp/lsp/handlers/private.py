"""How the `treespec/...` requests of the VS Code extension are answered.

The other side is vscode-extension/src/view/protocol.ts. Nobody else speaks this protocol, so it
may change freely, as long as both sides raise `PROTOCOL_VERSION`. Parameters and results are attrs
records, whose fields travel in camel case.
"""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from attrs import frozen
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from treespec_lsp.lsp.protocol.connection import parse_params
from treespec_lsp.lsp.state.session import Session
from treespec_lsp.version import __version__

_T = TypeVar("_T")

PROTOCOL_VERSION = 3
OLDEST_PROTOCOL_VERSION = 2
"""Later versions have only added requests and fields."""


@frozen
class FileParams:
    protocol: int
    uri: str


def on_private_request(
    session: Session, name: str, record: type[_T], handler: Callable[[Session, _T], Awaitable[Any]]
) -> None:
    async def answer(params: Any) -> Any:
        version = parse_params(params, FileParams).protocol
        if not OLDEST_PROTOCOL_VERSION <= version <= PROTOCOL_VERSION:
            # To the extension, this is the same as a server that lacks the method.
            reason = f"treespec {__version__} speaks version {PROTOCOL_VERSION} of this request"
            raise JsonRpcException(reason, lsp.ErrorCodes.MethodNotFound.value)
        # Other editors never ask, and so never hear a notification that they do not know.
        session.on_refresh["views"] = lambda: session.connection.notify("treespec/refresh", {})
        return await handler(session, parse_params(params, record))

    session.connection.on_request(f"treespec/{name}", answer)
