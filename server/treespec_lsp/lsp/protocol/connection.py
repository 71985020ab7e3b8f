"""JSON-RPC through pygls, held to the protocol's rules: every request gets exactly one answer.

pygls dispatches, cancels and answers. Only its public methods are used. This file replaces three
of its parts, and tests/lsp/protocol/test_pygls.py fails when one is no longer needed:

- Its language server layer splits documents with `str.splitlines`, which corrupts JSON that holds
  U+2028. We use the plain JSON-RPC layer, and so answer `shutdown` and `exit` here.
- Its read loop takes only one spelling of a header, and leaves malformed requests unanswered.
- lsprotocol rejects values that are newer than it is, so `initialize` stays plain JSON, and the
  diagnostics that come with a code action request are not read.
"""

import asyncio
import json
import logging
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any, BinaryIO, TypeVar, cast

from cattrs import BaseValidationError, Converter, transform_error
from lsprotocol import converters
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCProtocol
from pygls.server import JsonRPCServer

from treespec_lsp.text.inert import inert

_log = logging.getLogger(__name__)
_T = TypeVar("_T")

_END_OF_INPUT = object()
_SECONDS_TO_FINISH = 1.0


class Connection:
    """Handlers get lsprotocol's record for a standard method, and plain JSON for any other."""

    def __init__(self, stream: BinaryIO) -> None:
        self.is_initialized = False
        self.at_exit = ExitStack()
        self._output = _Output(stream)
        self._protocol = JsonRPCServer(_Protocol, _converter).protocol
        self._protocol.set_writer(self._output, include_headers=False)
        for name in ("pygls.protocol.json_rpc", "pygls.server"):
            logging.getLogger(name).addFilter(_is_no_refusal)
        self._is_shut_down = False
        self._request_methods: set[str] = set()
        self._running: set[asyncio.Task[Any]] = set()
        self._background: set[asyncio.Task[None]] = set()

    def on_request(self, method: str, handler: Callable[[Any], Awaitable[Any]]) -> None:
        """`handler` runs up to its first wait before the next message is looked at."""

        async def answer(params: Any) -> Any:
            if task := asyncio.current_task():
                self._running.add(task)
                task.add_done_callback(self._running.discard)
            del task  # A failed task and its traceback would form a cycle.
            try:
                return await handler(params)
            except JsonRpcException as error:
                _log.info("%s was refused: %s", method, inert(str(error)))
                refusal = error.with_traceback(None)
            except Exception as error:
                _log.exception("%s failed", method)
                reason = f"{method} failed: {error.with_traceback(None)!r}"
                refusal = JsonRpcException(reason, lsp.ErrorCodes.InternalError.value)
            # Raised out here, so that its traceback does not keep the analysis in memory.
            raise refusal

        self._request_methods.add(method)
        self._protocol.fm.add_builtin_feature(method, answer)

    def on_notification(self, method: str, handler: Callable[[Any], None]) -> None:
        self._protocol.fm.add_builtin_feature(method, handler)

    def notify(self, method: str, params: Any) -> None:
        self._protocol.notify(method, params)

    async def request(self, method: str, params: Any) -> Any:
        return await self._protocol.send_request_async(method, params)

    def tell(self, method: str, params: Any = None) -> None:
        """Send a request whose answer does not matter."""

        def log_refusal(answer: Future[Any]) -> None:
            if not answer.cancelled() and answer.exception():
                _log.info("the client refused %s: %s", method, answer.exception())

        self._protocol.send_request(method, params).add_done_callback(log_refusal)

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run work that no request waits for. A failure is logged."""

        def finish(task: asyncio.Task[None]) -> None:
            self._background.discard(task)
            if not task.cancelled() and (error := task.exception()):
                _log.error("background work failed", exc_info=error)

        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(finish)
        return task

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

    def _receive(self, message: Any) -> None:
        codes = lsp.ErrorCodes
        if isinstance(message, Exception):
            self._refuse(None, codes.ParseError, f"the message is not JSON: {message}")
        elif not isinstance(message, dict) or not isinstance(message.get("id"), int | str | None):
            self._refuse(None, codes.InvalidRequest, "the message is not a JSON-RPC object")
        elif "method" not in message and ("result" in message or "error" in message):
            self._dispatch(message)
        elif refusal := self._reason_to_refuse(message):
            if "id" in message:
                self._refuse(message["id"], *refusal)
        else:
            self._dispatch({"params": None, **message})

    def _reason_to_refuse(self, message: dict[str, Any]) -> tuple[int, str] | None:
        codes, method = lsp.ErrorCodes, message.get("method")
        if message.get("jsonrpc") != JsonRPCProtocol.VERSION or not isinstance(method, str):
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
        try:
            structured = self._protocol.structure_message(message)
        except JsonRpcException:
            if "id" in message and "method" in message:
                reason = f"the parameters of {message['method']} are malformed"
                self._refuse(message["id"], lsp.ErrorCodes.InvalidParams, reason)
            return
        if not isinstance(structured, dict):
            self._protocol.handle_message(structured)

    async def _shut_down(self, request: Any) -> None:
        """Every earlier request is answered first, or cancelled if that takes long."""
        if self._running:
            _, late = await asyncio.wait(self._running, timeout=_SECONDS_TO_FINISH)
            await _cancel(late)
        self._is_shut_down = True
        self._output.close()  # Work that ends from now on has nobody to tell.
        self._reply(request, result=None)

    def _refuse(self, request: Any, code: int, reason: str) -> None:
        self._reply(request, error={"code": int(code), "message": reason})

    def _reply(self, request: Any, **outcome: Any) -> None:
        message = {"jsonrpc": JsonRPCProtocol.VERSION, "id": request, **outcome}
        self._output.send(json.dumps(message).encode())


def parse_params(params: Any, record: type[_T]) -> _T:
    """The attrs `record` for the plain JSON of a request of our own, whose keys are camel case."""
    try:
        return _converter().structure(params, record)
    except BaseValidationError as error:
        raise invalid_params("; ".join(transform_error(error))) from None


def invalid_params(reason: str) -> JsonRpcException:
    """Raise this from a handler to refuse a request."""
    return JsonRpcException(reason, lsp.ErrorCodes.InvalidParams.value)


class _Protocol(JsonRPCProtocol):
    def get_message_type(self, method: str) -> type[Any] | None:
        if method == lsp.INITIALIZE or method not in lsp.METHOD_TO_TYPES:
            return None
        return cast(type[Any], lsp.METHOD_TO_TYPES[method][0])


class _Output:
    """The writer that pygls is given. `close` silences pygls, and `send` still works."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._is_closed = False

    def write(self, data: bytes) -> None:
        if not self._is_closed:
            self.send(data)

    def close(self) -> None:
        self._is_closed = True

    def send(self, body: bytes) -> None:
        with suppress(BrokenPipeError):  # The client has gone, so the input ends too.
            self._stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
            self._stream.flush()


def _is_no_refusal(record: logging.LogRecord) -> bool:
    """pygls logs each refused request as a crash. `Connection.on_request` has logged its cause."""
    error = sys.exception()
    return type(error) is not JsonRpcException


@cache
def _converter() -> Converter:
    converter = converters.get_converter()
    converter.register_structure_hook(
        lsp.CodeActionContext, lambda given, _: lsp.CodeActionContext([], given.get("only"))
    )
    return converter


async def _cancel(tasks: set[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _read_messages(reader: BinaryIO, deliver: Callable[[Any], object]) -> None:
    """Deliver each message, or the error that it gave."""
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
