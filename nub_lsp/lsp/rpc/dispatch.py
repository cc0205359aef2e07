"""pygls's dispatch, mended so that every request gets an answer and every reply is heard.

pygls drops any message that does not fit its types to the letter, and real editors send many.
So messages stay plain JSON here, and each handler takes what it needs.
"""

import json
import logging
from types import SimpleNamespace
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import (
    JsonRPCNotification,
    JsonRPCProtocol,
    JsonRPCRequestMessage,
    JsonRPCResponseMessage,
)

from nub_lsp.lsp.capabilities import dig

Codes = types.ErrorCodes


class Refused(Exception):
    """The editor answered a request with an error."""


class Rpc(JsonRPCProtocol):
    initialized = False
    shutting_down = False

    def receive(self, body: bytes) -> None:
        try:
            data = json.loads(body.decode(errors="surrogateescape"))  # Neovim sends raw bytes
        except (ValueError, RecursionError) as error:
            self._refuse(None, Codes.ParseError, f"the message is not JSON: {error}")
            return
        match data:
            case {"method": str(method), "id": int() | str() as number}:
                if refusal := self._out_of_turn(method):
                    self._refuse(number, *refusal)
                else:
                    request = JsonRPCRequestMessage(number, method, "2.0", data.get("params"))
                    self.handle_message(request)
            case {"method": types.CANCEL_REQUEST, "params": {"id": int() | str() as number}}:
                self._handle_notification(types.CANCEL_REQUEST, SimpleNamespace(id=number))
            case {"method": types.CANCEL_REQUEST} if data.get("id") is None:
                pass  # it names no request
            case {"method": str(method)} if data.get("id") is None:
                if method == types.EXIT or not self._out_of_turn(method):
                    self.handle_message(JsonRPCNotification(method, "2.0", data.get("params")))
            case {"id": int() | str() as number} if "method" not in data:
                self._answered(number, data)
            case {"id": None, "error": _}:
                pass  # to refuse a refusal would never end
            case _:
                self._refuse(
                    dig(data, "id"), Codes.InvalidRequest, "this is not a JSON-RPC message"
                )

    async def ask(self, method: str, params: object) -> Any:
        """The reply as plain JSON. Raises Refused; a caller that cannot wait sets a timeout."""
        return await self.send_request_async(method, params)

    def tell(self, method: str) -> None:
        """A request whose answer does not matter."""
        self.send_request(method).cancel()

    def _out_of_turn(self, method: str) -> tuple[Codes, str] | None:
        if self.shutting_down:
            return Codes.InvalidRequest, "the server is shutting down"
        if self.initialized == (method == types.INITIALIZE):
            if self.initialized:
                return Codes.InvalidRequest, "the server is already initialized"
            return Codes.ServerNotInitialized, "send `initialize` first"
        return None

    def _answered(self, number: int | str, data: dict[str, Any]) -> None:
        if (error := data.get("error")) is None:
            self.handle_message(JsonRPCResponseMessage(number, "2.0", data.get("result")))
        elif (future := self._request_futures.get(number)) and not future.done():
            future.set_exception(
                Refused(error.get("message") if isinstance(error, dict) else error)
            )

    def _refuse(self, number: Any, code: Codes, message: str) -> None:
        self._send_response(number, error=types.ResponseError(code.value, message))

    def _send_response(
        self, msg_id: int | str, result: Any = None, error: types.ResponseError | None = None
    ) -> None:
        try:
            plain = json.loads(json.dumps(error or result, default=self._serialize_message))
        except Exception as problem:
            logging.getLogger(__name__).exception("a result is not JSON")
            self._refuse(msg_id, Codes.InternalError, f"the result is not JSON: {problem}")
            return
        self._send_data({"jsonrpc": "2.0", "id": msg_id, "error" if error else "result": plain})


def failure(code: int, message: str) -> JsonRpcException:
    return JsonRpcException(message, code)
