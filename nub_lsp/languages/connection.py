"""Speaks JSON-RPC with a language server's process. Loading pygls is slow, so import this late."""

import asyncio
import contextlib
import logging
import threading
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from lsprotocol import converters
from pygls import protocol
from pygls.client import JsonRPCClient
from pygls.exceptions import JsonRpcException
from pygls.io_ import run_async

from nub_lsp.core.display import one_line
from nub_lsp.core.errors import NoAnswerError
from nub_lsp.platform.processes import Process

KEPT_STDERR_BYTES = 4_000
PARTING_SECONDS = 0.5
RETRY_SECONDS = 0.2
# "Content modified" and "server cancelled": it was busy with a change, and may be asked again.
_PASSING_ERRORS = (-32801, -32802)

Handler = Callable[[Any], Any]


class Connection:
    """Messages stay plain JSON, as lsprotocol's types refuse much of what real servers send."""

    def __init__(self, name: str, process: Process, handlers: Mapping[str, Handler]) -> None:
        # pygls logs a traceback for each odd message, which would end up on the user's terminal.
        logging.getLogger("pygls").addHandler(logging.NullHandler())
        self._name = name
        self._process = process
        self._stderr = b""
        client = JsonRPCClient(converter_factory=_plain_converter)
        for method, handler in handlers.items():
            client.feature(method)(_as_function(handler))
        self._protocol = client.protocol
        self._protocol.set_writer(process.stdin)
        self._listening = asyncio.create_task(self._keep_stderr())
        self._reading = asyncio.create_task(self._read())

    @property
    def has_ended(self) -> bool:
        return self._reading.done()

    def notify(self, method: str, params: object) -> None:
        if not (self.has_ended or self._process.stdin.is_closing()):
            self._protocol.notify(method, params)

    async def request(self, method: str, params: object) -> Any:
        """Return the result, or raise NoAnswerError. The caller sets the time limit."""
        while True:
            try:
                return await self._request_once(method, params)
            except JsonRpcException as error:
                if error.code not in _PASSING_ERRORS:
                    reason = one_line(str(error.message), 300)
                    raise NoAnswerError(f"{self._name} refused: {reason}") from None
            await asyncio.sleep(RETRY_SECONDS)

    async def aclose(self) -> None:
        with contextlib.suppress(TimeoutError, NoAnswerError):
            async with asyncio.timeout(PARTING_SECONDS):
                await self.request("shutdown", None)
                self.notify("exit", None)
                await asyncio.wait([self._reading])
        for task in (self._reading, self._listening):
            task.cancel()
        await asyncio.wait([self._reading, self._listening])
        self._process.stdin.close()
        await self._process.stop()

    async def _request_once(self, method: str, params: object) -> Any:
        if not self.has_ended:
            reply = self._protocol.send_request_async(method, params)
            try:
                await asyncio.wait([reply, self._reading], return_when=asyncio.FIRST_COMPLETED)
                if reply.done():
                    return reply.result()
            finally:
                reply.cancel()
        lines = self._stderr.decode(errors="replace").strip().splitlines()
        complaints = [line for line in lines if "error" in line.lower()] or lines
        last_words = f" ({one_line(complaints[-1], 200)})" if complaints else ""
        raise NoAnswerError(f"{self._name} has stopped{last_words}")

    async def _read(self) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, ValueError, OSError):
            await run_async(threading.Event(), self._process.stdout, self._protocol)
        self._process.kill()  # it may only have sent what cannot be read
        await asyncio.wait([self._listening], timeout=PARTING_SECONDS)

    async def _keep_stderr(self) -> None:
        while chunk := await self._process.stderr.read(2**16):
            self._stderr = (self._stderr + chunk)[-KEPT_STDERR_BYTES:]


@cache
def _plain_converter() -> Any:
    converter = converters.get_converter()
    converter.register_structure_hook(
        protocol.JsonRPCNotification,
        lambda data, kind: kind(data["method"], data["jsonrpc"], data.get("params")),
    )
    converter.register_structure_hook(
        protocol.JsonRPCRequestMessage,
        lambda data, kind: kind(data["id"], data["method"], data["jsonrpc"], data.get("params")),
    )
    converter.register_structure_hook(
        protocol.JsonRPCResponseMessage,
        lambda data, kind: kind(data["id"], data["jsonrpc"], data.get("result")),
    )
    return converter


def _as_function(handler: Handler) -> Handler:
    """Wrap a handler, since pygls sets attributes on it, which a bound method does not allow."""
    return lambda params: handler(params)
