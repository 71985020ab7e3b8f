"""Answers `initialize`: starts the session, and lets each handler module register itself."""

import logging
from typing import Any

from lsprotocol import types as lsp

from treespec_lsp.lsp.handlers import (
    actions,
    code_lens,
    completion,
    diagnostics,
    environment,
    explain_error,
    formatting,
    hover,
    inlay_hints,
    navigation,
    outline,
    ranges,
    signature_help,
    structure,
    synchronization,
    workspace,
)
from treespec_lsp.lsp.protocol.client import Client
from treespec_lsp.lsp.protocol.connection import Connection, invalid_params
from treespec_lsp.lsp.state.session import Session
from treespec_lsp.version import __version__

_log = logging.getLogger(__name__)

HANDLERS = (
    synchronization,
    workspace,
    diagnostics,
    hover,
    inlay_hints,
    code_lens,
    outline,
    ranges,
    navigation,
    completion,
    signature_help,
    actions,
    formatting,
    structure,
    environment,
    explain_error,
)


def await_initialize(connection: Connection) -> None:
    async def initialize(params: Any) -> lsp.InitializeResult:
        if not isinstance(params, dict):
            raise invalid_params("the parameters of initialize are an object")
        session = _start_session(connection, params)
        connection.is_initialized = True
        _log.info("treespec %s, with %s positions", __version__, session.client.encoding)
        return lsp.InitializeResult(session.capabilities, lsp.ServerInfo("treespec", __version__))

    connection.on_request(lsp.INITIALIZE, initialize)


def _start_session(connection: Connection, params: dict[str, Any]) -> Session:
    client = Client(params.get("capabilities"))
    client.options.update(params.get("initializationOptions"))
    session = Session(connection, client)
    session.projects.folders = workspace.initial_folders(params)
    for module in HANDLERS:
        module.register(session)

    def initialized(_: object) -> None:
        if session.registrations:
            request = lsp.RegistrationParams(session.registrations)
            connection.tell(lsp.CLIENT_REGISTER_CAPABILITY, request)

    connection.on_notification(lsp.INITIALIZED, initialized)
    return session
