"""Hands messages to pygls, so that every request gets an answer and every reply is heard.

pygls drops any message that does not fit its types to the letter, and real editors send many.
So messages stay plain JSON here, and each handler takes what it needs.
"""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException
from pygls.protocol import (
    JsonRPCNotification,
    JsonRPCProtocol,
    JsonRPCRequestMessage,
    JsonRPCResponseMessage,
)

from nub_lsp.lsp.capabilities import dig
from nub_lsp.lsp.rpc.framing import framed

Codes = types.ErrorCodes
# A converter compiles code for each type that it meets, so the server keeps to one.
shared_converter = cache(converters.get_converter)


class Refused(Exception):
    """The editor answered a request with an error."""


@dataclass
class _ErrorReply:
    id: int | str
    jsonrpc: str
    error: Any


class Rpc(JsonRPCProtocol):
    """The connection to one editor."""

    initialized = False
    shutting_down = False

    def receive(self, body: bytes) -> None:
        """Dispatch one message from the editor, or tell the editor what is wrong with it."""
        try:
            data = json.loads(body.decode(errors="surrogateescape"))  # Neovim sends raw bytes
        except (ValueError, RecursionError) as error:
            self._refuse(None, Codes.ParseError, f"the message is not JSON: {error}")
            return
        match data:
            case {"method": str(method), "id": int() | str() as request_id}:
                self._receive_request(request_id, method, data.get("params"))
            case {"method": str(method)} if data.get("id") is None:
                self._receive_notification(method, data.get("params"))
            case {"id": int() | str() as request_id} if "method" not in data:
                self._receive_reply(request_id, data.get("result"), data.get("error"))
            case {"id": None, "error": _}:
                pass  # to refuse a refusal would never end
            case _:
                problem = "this is not a JSON-RPC message"
                self._refuse(dig(data, "id"), Codes.InvalidRequest, problem)

    async def ask(self, method: str, params: object) -> Any:
        """Send a request, and return its result as plain JSON or raise `Refused`.

        An editor may never answer, so a caller that cannot wait sets a timeout.
        """
        try:
            return await self.send_request_async(method, params)
        except JsonRpcException as error:
            raise Refused(error.message) from None

    def tell(self, method: str) -> None:
        """Send a request whose answer does not matter."""
        self.send_request(method).cancel()

    def _receive_request(self, request_id: int | str, method: str, params: Any) -> None:
        if refusal := self._refusal_at_this_stage(method):
            self._refuse(request_id, *refusal)
        else:
            self.handle_message(JsonRPCRequestMessage(request_id, method, self.VERSION, params))

    def _receive_notification(self, method: str, params: Any) -> None:
        if method == types.CANCEL_REQUEST:
            request_id = dig(params, "id")
            if isinstance(request_id, int | str):
                cancel = types.CancelParams(request_id)
                self.handle_message(JsonRPCNotification(method, self.VERSION, cancel))
        elif method == types.EXIT or not self._refusal_at_this_stage(method):
            self.handle_message(JsonRPCNotification(method, self.VERSION, params))

    def _receive_reply(self, request_id: int | str, result: Any, error: Any) -> None:
        if isinstance(request_id, int):
            return  # nub's ids are strings, and pygls would look among the editor's own requests
        if error is None:
            self.handle_message(JsonRPCResponseMessage(request_id, self.VERSION, result))
            return
        message = error.get("message") if isinstance(error, dict) else error
        refusal = types.ResponseError(types.LSPErrorCodes.RequestFailed.value, str(message))
        self.handle_message(_ErrorReply(request_id, self.VERSION, refusal))

    def _refusal_at_this_stage(self, method: str) -> tuple[Codes, str] | None:
        """Return why a method comes too early or too late in the server's life, if it does."""
        if self.shutting_down:
            return Codes.InvalidRequest, "the server is shutting down"
        if self.initialized and method == types.INITIALIZE:
            return Codes.InvalidRequest, "the server is already initialized"
        if not self.initialized and method != types.INITIALIZE:
            return Codes.ServerNotInitialized, "send `initialize` first"
        return None

    def _refuse(self, request_id: Any, code: Codes, message: str) -> None:
        """Answer with an error. pygls cannot, as it leaves out an id that is null."""
        assert self.writer
        error = {"code": code.value, "message": message}
        reply = {"jsonrpc": self.VERSION, "id": request_id, "error": error}
        self.writer.write(framed(json.dumps(reply).encode()))
