"""From a message to its handler: validates params, and turns nub's errors into replies."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from lsprotocol import types
from pydantic import ValidationError

from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.core.record import Record
from nub_lsp.lsp.capabilities import COMMANDS, REQUESTS
from nub_lsp.lsp.chat.chat import ChatDocument
from nub_lsp.lsp.ext.events import EventNotifier
from nub_lsp.lsp.ext.protocol import METHODS
from nub_lsp.lsp.ext.requests import Requests
from nub_lsp.lsp.rpc.dispatch import Rpc, failure
from nub_lsp.lsp.rpc.params import ExecuteCommand

Handler = Callable[[Any], Any]


class Routes:
    def __init__(
        self, rpc: Rpc, requests: Requests, stream: EventNotifier, chat: ChatDocument | None
    ) -> None:
        self._rpc = rpc
        self._requests = requests
        self._stream = stream
        self._chat = chat
        for name in REQUESTS:
            if name != "transcript":
                self.add_request(f"nub/{name}", partial(self._custom, name))
        self.add("nub/transcript", self._transcript)
        self.add_request(types.WORKSPACE_EXECUTE_COMMAND, self._command, ExecuteCommand)

    def add(self, method: str, handler: Handler, shape: type[Record] | None = None) -> None:
        """Handled before the next message is read, as changes to a buffer must be."""

        def handle(params: Any) -> Any:
            with _as_reply():
                return handler(_parsed(shape, params))

        self._rpc.fm.feature(method)(handle)

    def add_request(self, method: str, handler: Handler, shape: type[Record] | None = None) -> None:
        """The handler may return an awaitable. Not for notifications, where pygls leaks tasks."""

        async def handle(params: Any) -> Any:
            with _as_reply():
                result = handler(_parsed(shape, params))
                result = await result if inspect.isawaitable(result) else result
            self._stream.place_result()
            return result.model_dump(mode="json") if isinstance(result, Record) else result

        self._rpc.fm.feature(method)(handle)

    def _custom(self, name: str, params: Any) -> Any:
        self._stream.wanted = True
        return self._call(name, params)

    def _transcript(self, params: Any) -> Any:
        """Answer at once, so that the page holds just the events that were sent before it."""
        page = self._custom("transcript", params)
        self._stream.flush()
        return page.model_dump(mode="json")

    def _command(self, params: ExecuteCommand) -> Any:
        with self._chat.commanded() if self._chat else contextlib.nullcontext():
            return self._execute(params.command, params.arguments or [])

    def _execute(self, command: str, arguments: list[Any]) -> Any:
        of_chat = self._chat.commands if self._chat else {}
        argument = next(iter(arguments), None)
        if command in of_chat:
            return of_chat[command](argument)
        if command not in COMMANDS:
            raise UsageError(
                f"unknown command {command}; there are {', '.join([*COMMANDS, *of_chat])}"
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
        problems = (
            f"{'.'.join(map(str, e['loc'])) or 'params'}: {e['msg']}" for e in error.errors()
        )
        raise UsageError("; ".join(problems)) from None


@contextlib.contextmanager
def _as_reply() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise failure(types.ErrorCodes.InvalidParams.value, str(error)) from error
    except NubError as error:
        raise failure(types.LSPErrorCodes.RequestFailed.value, str(error)) from error
