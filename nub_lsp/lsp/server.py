"""The server's life, from `initialize` to its end. All else is loaded after that first answer."""

import asyncio
import logging
from typing import TYPE_CHECKING, Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException, JsonRpcInternalError
from pygls.server import JsonRPCServer

from nub_lsp.lsp.capabilities import ClientFeatures, dig, offered_to
from nub_lsp.lsp.rpc.dispatch import Rpc, shared_converter
from nub_lsp.lsp.rpc.transport import open_stdio
from nub_lsp.platform.signals import on_request_to_end

if TYPE_CHECKING:
    from nub_lsp.lsp.connection import EditorConnection


class LanguageServer(JsonRPCServer):
    protocol: Rpc

    def __init__(self) -> None:
        super().__init__(Rpc, shared_converter)
        self._editor: EditorConnection | None = None
        self._over = asyncio.Event()
        self._watching: asyncio.Task[None] | None = None
        self.feature(types.INITIALIZE)(lambda params: self._initialize(params))
        self.feature(types.SHUTDOWN)(lambda _: self._shut_down())
        self.feature(types.EXIT)(lambda _: self._over.set())

    async def serve(self) -> int:
        on_request_to_end(self._over.set)
        stdio = open_stdio(self._receive, self._over.set)
        self.protocol.set_writer(stdio)
        await self._over.wait()
        if self._editor:
            await self._editor.aclose()
        stdio.close()
        return 0 if self.protocol.shutting_down else 1

    def report_server_error(self, error: Exception, source: object) -> None:
        """Log a bug, and show nothing. A refusal has already reached whoever asked."""
        if isinstance(error, JsonRpcInternalError) or not isinstance(error, JsonRpcException):
            logging.getLogger(__name__).error("a message failed: %s %s", error, vars(error))

    def _receive(self, body: bytes) -> None:
        self.protocol.receive(body)
        if self.protocol.initialized and not self._editor:
            from nub_lsp.lsp.connection import EditorConnection
            from nub_lsp.platform.processes import until_gone

            self._editor = EditorConnection(self.protocol, self._client, self._params)
            if isinstance(parent := dig(self._params, "processId"), int):
                self._watching = asyncio.create_task(until_gone(parent, self._over.set))

    def _initialize(self, params: Any) -> types.InitializeResult:
        self._params = params
        self._client = ClientFeatures.of(dig(params, "capabilities"))
        self.protocol.initialized = True
        return types.InitializeResult(offered_to(self._client), types.ServerInfo("nub"))

    def _shut_down(self) -> None:
        self.protocol.shutting_down = True
        if self._editor:
            self._editor.cancel_all()
