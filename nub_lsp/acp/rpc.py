"""JSON-RPC with one message to a line. The protocol's own SDK takes most of a second to load."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from itertools import count
from typing import Any

from pydantic import ValidationError

from nub_lsp.core.background import BackgroundWork
from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.core.record import Json

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
SIGN_IN_NEEDED = -32000
NOT_FOUND = -32002
MAX_MESSAGE_BYTES = 128 * 2**20
CLIENT_GONE = "the client has gone"
# Short, since a longer text pushes Zed's buttons for signing in out of sight.
NO_MODEL = "No model is set up. Sign in, or run `nub doctor` for the other ways to get one."

Handler = Callable[[Any], Awaitable[Json]]


class RpcError(Exception):
    """An error reply, ours or the client's."""

    def __init__(self, code: object, message: str) -> None:
        super().__init__(message)
        self.code = code


class Rpc:
    """Runs each incoming message as a task, in their order, and sends our own."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self.handlers: Mapping[str, Handler] = {}
        self._write = write
        self._line = bytearray()
        self._is_skipping = False  # the rest of a line that is too long
        self._is_client_gone = False
        self._numbers = count(1)
        self._replies: dict[int, asyncio.Future[Any]] = {}
        self._handling = BackgroundWork()

    def feed(self, data: bytes) -> None:
        *line_ends, rest = data.split(b"\n")
        for end in line_ends:
            line = bytes(self._line) + end
            self._line.clear()
            if line.strip() and not self._is_skipping:
                self._receive(line)
            self._is_skipping = False
        if not self._is_skipping:
            self._line += rest
        if len(self._line) > MAX_MESSAGE_BYTES:
            self._line.clear()
            self._is_skipping = True
            self._refuse(None, PARSE_ERROR, f"a message is over {MAX_MESSAGE_BYTES >> 20} MiB")

    def notify(self, method: str, params: Json) -> None:
        self._send({"method": method, "params": params})

    async def ask(self, method: str, params: Json) -> Any:
        """Return the client's result, or raise RpcError."""
        if self._is_client_gone:
            raise RpcError(INTERNAL_ERROR, CLIENT_GONE)
        number = next(self._numbers)
        reply = self._replies[number] = asyncio.get_running_loop().create_future()
        self._send({"id": number, "method": method, "params": params})
        try:
            return await reply
        finally:
            del self._replies[number]

    def abandon_requests(self) -> None:
        """Fail what waits for a client that is gone, so that turns can end."""
        self._is_client_gone = True
        for reply in self._replies.values():
            if not reply.done():
                reply.set_exception(RpcError(INTERNAL_ERROR, CLIENT_GONE))

    async def finish(self, seconds: float) -> None:
        """Give the requests that are being handled a moment to be answered."""
        if self._handling.tasks:
            await asyncio.wait(self._handling.tasks, timeout=seconds)

    def _receive(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError) as error:
            self._refuse(None, PARSE_ERROR, f"the message is not JSON: {error}")
            return
        match message:
            case {"method": str(method)}:
                self._handling.start(self._handle(method, message))
            case {"result": _} | {"error": _}:
                self._take_reply(message)
            case _:
                self._refuse(None, INVALID_REQUEST, "this is not a JSON-RPC message")

    def _take_reply(self, message: Json) -> None:
        number = message.get("id")
        reply = self._replies.get(number) if isinstance(number, int) else None
        if reply is None or reply.done():
            return
        match message.get("error"):
            case None:
                reply.set_result(message.get("result"))
            case {"code": code, "message": text, "data": {"details": str(details)}}:
                # The official SDKs give an exception's own words only there.
                reply.set_exception(RpcError(code, f"{text}: {details}"))
            case {"code": code, "message": text}:
                reply.set_exception(RpcError(code, str(text)))
            case other:
                reply.set_exception(RpcError(INTERNAL_ERROR, str(other)))

    async def _handle(self, method: str, message: Json) -> None:
        number = message.get("id")  # a notification has none, and gets no answer
        try:
            if method not in self.handlers:
                raise RpcError(METHOD_NOT_FOUND, f"nub has no method {method}")
            result = await self.handlers[method](message.get("params") or {})
        except Exception as error:
            code, text = _describe(error)
            if number is not None:
                self._refuse(number, code, text)
        else:
            if number is not None:
                self._send({"id": number, "result": result})

    def _refuse(self, number: object, code: object, text: str) -> None:
        self._send({"id": number, "error": {"code": code, "message": text}})

    def _send(self, message: Json) -> None:
        line = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False) + "\n"
        self._write(line.encode(errors="replace"))


def _describe(error: Exception) -> tuple[object, str]:
    """Return the code and the text of the reply to a request that failed."""
    match error:
        case RpcError():
            return error.code, str(error)
        case ValidationError():
            problems = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]
            return INVALID_PARAMS, "; ".join(problems)
        case NubError(code="noModel"):
            return SIGN_IN_NEEDED, NO_MODEL
        case UsageError():
            return INVALID_PARAMS, str(error)
        case NubError():
            return INTERNAL_ERROR, str(error)
    logging.getLogger(__name__).error("a request failed", exc_info=error)
    return INTERNAL_ERROR, f"nub has a bug: {error!r}. The details are on stderr."
