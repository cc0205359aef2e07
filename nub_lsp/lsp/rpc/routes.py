"""Leads each message to its handler: validates params, and turns results and errors into JSON."""

import contextlib
import inspect
import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from lsprotocol import types
from pydantic import ValidationError
from pygls.exceptions import JsonRpcException

from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.core.record import Record
from nub_lsp.lsp.capabilities import COMMANDS, REQUESTS
from nub_lsp.lsp.chat.chat import ChatDocument
from nub_lsp.lsp.ext.events import EventNotifier
from nub_lsp.lsp.ext.protocol import METHODS
from nub_lsp.lsp.ext.requests import Requests
from nub_lsp.lsp.rpc.dispatch import Rpc, shared_converter
from nub_lsp.lsp.rpc.params import ExecuteCommand

Handler = Callable[[Any], Any]


class Routes:
    def __init__(
        self, rpc: Rpc, requests: Requests, notifier: EventNotifier, chat: ChatDocument | None
    ) -> None:
        self._rpc = rpc
        self._requests = requests
        self._notifier = notifier
        self._chat = chat
        for name in REQUESTS:
            self.add_request(f"nub/{name}", partial(self._nub_request, name))
        self.add_request(types.WORKSPACE_EXECUTE_COMMAND, self._command, ExecuteCommand)

    def add(self, method: str, handler: Handler, shape: type[Record] | None = None) -> None:
        """Add a handler that ends before the next message is read, as a buffer's change must."""

        def handle(params: Any) -> Any:
            with _errors_as_replies():
                return self._as_json(handler(_parsed(shape, params)))

        self._rpc.fm.feature(method)(handle)

    def add_request(self, method: str, handler: Handler, shape: type[Record] | None = None) -> None:
        """Add a handler that may return an awaitable.

        It is not for notifications, whose tasks pygls never lets go of.
        """

        async def handle(params: Any) -> Any:
            with _errors_as_replies():
                result = handler(_parsed(shape, params))
                if inspect.isawaitable(result):
                    result = await result
            self._notifier.place_result()
            return self._as_json(result)

        self._rpc.fm.feature(method)(handle)

    def _as_json(self, result: Any) -> Any:
        """Convert a result here, where a failure is still answered. pygls would send nothing."""
        if isinstance(result, Record):
            return result.model_dump(mode="json")
        return json.loads(json.dumps(result, default=shared_converter().unstructure))

    def _nub_request(self, name: str, params: Any) -> Any:
        self._notifier.wanted = True
        return self._call(name, params)

    def _command(self, params: ExecuteCommand) -> Any:
        with self._chat.commanded() if self._chat else contextlib.nullcontext():
            return self._execute(params.command, params.arguments or [])

    def _execute(self, command: str, arguments: list[Any]) -> Any:
        chat_commands = self._chat.commands if self._chat else {}
        argument = next(iter(arguments), None)
        if command in chat_commands:
            return chat_commands[command](argument)
        if command not in COMMANDS:
            raise UsageError(
                f"unknown command {command}; there are {', '.join([*COMMANDS, *chat_commands])}"
            )
        if command != "nub.ask":
            return self._call(command.removeprefix("nub."), argument)
        if not arguments or not all(isinstance(word, str) for word in arguments):
            raise UsageError('nub.ask takes one string, as in nub.ask "fix the tests"')
        return self._call("prompt", {"text": " ".join(arguments)})

    def _call(self, name: str, params: Any) -> Any:
        return getattr(self._requests, name)(_parsed(METHODS[name].params, params))


def _parsed(shape: type[Record] | None, params: Any) -> Any:
    if shape is None:
        return params
    # Lua cannot tell an empty object from an empty list, and Lisp sends null for both.
    params = {} if params in (None, []) else params
    if isinstance(params, dict):
        params = {key: value for key, value in params.items() if value is not None}
    try:
        return shape.model_validate(params)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            field = ".".join(map(str, problem["loc"])) or "params"
            problems.append(f"{field}: {problem['msg']}")
        raise UsageError("; ".join(problems)) from None


@contextlib.contextmanager
def _errors_as_replies() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise JsonRpcException(str(error), types.ErrorCodes.InvalidParams.value) from error
    except NubError as error:
        raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed.value) from error
