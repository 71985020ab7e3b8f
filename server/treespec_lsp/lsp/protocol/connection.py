"""JSON-RPC through pygls, held to the protocol's rules: every request gets exactly one answer.

This builds on pygls's plain JSON-RPC layer. Its language server layer keeps its own copy of each
document, whose lines and columns are not those of the protocol.
"""

import asyncio
import json
import logging
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any, BinaryIO, cast

from lsprotocol import converters
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.io_ import StdoutWriter
from pygls.protocol import JsonRPCProtocol
from pygls.server import JsonRPCServer

_log = logging.getLogger(__name__)

_END_OF_INPUT = object()
_SECONDS_TO_FINISH = 1.0


class Connection(JsonRPCProtocol):
    """Handlers get lsprotocol's record for a standard method, and plain JSON for any other."""

    def __init__(self, server: JsonRPCServer, converter: Any) -> None:
        super().__init__(server, converter)
        self.is_initialized = False
        self.at_exit = ExitStack()
        self._is_shut_down = False
        self._request_methods: set[str] = set()
        self._unanswered: set[int | str] = set()

    def on_request(self, method: str, handler: Callable[[Any], Awaitable[Any]]) -> None:
        """`handler` runs up to its first wait before the next message is looked at."""

        async def answer(params: Any) -> Any:
            try:
                return await handler(params)
            except JsonRpcException as error:
                refusal = error.with_traceback(None)
            except Exception as error:
                _log.exception("%s failed", method)
                reason = f"{method} failed: {error.with_traceback(None)!r}"
                refusal = JsonRpcException(reason, lsp.ErrorCodes.InternalError.value)
            # A future and its traceback form a cycle, which would hold on to a whole analysis.
            raise refusal

        self._request_methods.add(method)
        self.fm.add_builtin_feature(method, answer)

    def on_notification(self, method: str, handler: Callable[[Any], None]) -> None:
        self.fm.add_builtin_feature(method, handler)

    def tell(self, method: str, params: Any = None) -> None:
        """Send a request whose answer does not matter."""

        def log_refusal(answer: Future[Any]) -> None:
            if not answer.cancelled() and answer.exception():
                _log.info("the client refused %s: %s", method, answer.exception())

        self.send_request(method, params).add_done_callback(log_refusal)

    async def listen(self, reader: BinaryIO) -> int:
        """Handle messages in order, until `exit` or the end of input. Gives the exit status."""
        loop = asyncio.get_running_loop()
        inbox: asyncio.Queue[Any] = asyncio.Queue()

        def deliver(message: Any) -> None:
            with suppress(RuntimeError):  # After `exit` the loop is closed.
                loop.call_soon_threadsafe(inbox.put_nowait, message)

        threading.Thread(target=_read_messages, args=(reader, deliver), daemon=True).start()
        while (message := await inbox.get()) is not _END_OF_INPUT:
            method = message.get("method") if isinstance(message, dict) else None
            if method == lsp.EXIT:
                break
            if method == lsp.SHUTDOWN and self.is_initialized and not self._is_shut_down:
                await self._shut_down(message.get("id"))
            else:
                self._receive(message)
                await asyncio.sleep(0)  # The handler starts now, on the text as it is now.
        self.at_exit.close()
        await _cancel(asyncio.all_tasks() - {asyncio.current_task()})
        return 0 if self._is_shut_down else 1

    def get_message_type(self, method: str) -> type[Any] | None:
        # lsprotocol rejects a capability whose value is newer than it is.
        if method == lsp.INITIALIZE or method not in lsp.METHOD_TO_TYPES:
            return None
        return cast(type[Any], lsp.METHOD_TO_TYPES[method][0])

    def _receive(self, message: Any) -> None:
        codes = lsp.ErrorCodes
        if isinstance(message, Exception):
            self._refuse(None, codes.ParseError, f"the message is not JSON: {message}")
        elif not isinstance(message, dict) or not isinstance(message.get("id"), int | str | None):
            self._refuse(None, codes.InvalidRequest, "the message is not a JSON-RPC object")
        elif "method" not in message and ("result" in message or "error" in message):
            self._dispatch(message)
        elif objection := self._objection(message):
            if "id" in message:
                self._refuse(message["id"], *objection)
        else:
            self._dispatch({"params": None, **message})

    def _objection(self, message: dict[str, Any]) -> tuple[int, str] | None:
        codes, method = lsp.ErrorCodes, message.get("method")
        if message.get("jsonrpc") != self.VERSION or not isinstance(method, str):
            return codes.InvalidRequest, "a request needs 'jsonrpc': '2.0' and a 'method'"
        if self._is_shut_down:
            return codes.InvalidRequest, "the server has been shut down"
        if method == lsp.INITIALIZE:
            is_repeat = self.is_initialized
            return (codes.InvalidRequest, "'initialize' came twice") if is_repeat else None
        if not self.is_initialized:
            return codes.ServerNotInitialized, "'initialize' has to come first"
        if ("id" in message) != (method in self._request_methods):
            return codes.MethodNotFound, f"there is no request {method!r}"
        return None

    def _dispatch(self, message: dict[str, Any]) -> None:
        is_request = "id" in message and "method" in message
        try:
            structured = self.structure_message(message)
        except JsonRpcException:
            if is_request:
                complaint = f"the parameters of {message['method']} are malformed"
                self._refuse(message["id"], lsp.ErrorCodes.InvalidParams, complaint)
            return
        if is_request:
            self._unanswered.add(message["id"])
        if not isinstance(structured, dict):
            self.handle_message(structured)

    async def _shut_down(self, request: Any) -> None:
        """Every earlier request is answered first, or cancelled if that takes long."""
        running: list[Any] = [self._request_futures.get(each) for each in self._unanswered]
        if running := list(filter(None, running)):
            _, late = await asyncio.wait(running, timeout=_SECONDS_TO_FINISH)
            await _cancel(late)
        self._is_shut_down = True
        self._send_response(request)

    def _refuse(self, request: Any, code: int, reason: str) -> None:
        self._send_response(request, error=lsp.ResponseError(int(code), reason))

    def _send_response(
        self, msg_id: Any, result: Any = None, error: lsp.ResponseError | None = None
    ) -> None:
        self._unanswered.discard(msg_id)
        outcome = {"result": result} if error is None else {"error": error}
        self._send_data({"jsonrpc": self.VERSION, "id": msg_id, **outcome})

    def _send_data(self, data: Any) -> None:
        # Work that ends after `shutdown` has nobody to tell.
        if isinstance(data, dict) or not self._is_shut_down:
            try:
                super()._send_data(data)
            except BrokenPipeError:
                self.writer = None


async def _cancel(tasks: set[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _read_messages(reader: BinaryIO, deliver: Callable[[Any], object]) -> None:
    """Deliver each message, or the error that it gave. pygls's own loop takes only one spelling
    of a header, and reads in threads that keep the process from ending."""
    length = None
    try:
        while line := reader.readline():
            name, _, value = line.partition(b":")
            if name.lower() == b"content-length" and value.strip().isdigit():
                length = int(value)
            elif length is not None and not line.strip():
                try:
                    deliver(json.loads(reader.read(length)))
                except (ValueError, RecursionError) as error:
                    deliver(error)
                length = None
    finally:
        deliver(_END_OF_INPUT)


def connect(writer: BinaryIO) -> Connection:
    connection = cast(Connection, JsonRPCServer(Connection, _converter).protocol)
    connection.set_writer(StdoutWriter(writer))
    return connection


def invalid_params(reason: str) -> JsonRpcException:
    """Raise this from a handler to refuse a request."""
    return JsonRpcException(reason, lsp.ErrorCodes.InvalidParams.value)


_converter = cache(converters.get_converter)
