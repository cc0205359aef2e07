"""Offers each `nub/*` request under that name, and as a `nub.*` command for plain clients."""

import contextlib
from functools import partial
from typing import Any

from lsprotocol import types

from nub_lsp.core.errors import UsageError
from nub_lsp.lsp.capabilities import COMMANDS, REQUESTS
from nub_lsp.lsp.chat.document import ChatDocument
from nub_lsp.lsp.ext.events import EventNotifier
from nub_lsp.lsp.ext.protocol import METHODS
from nub_lsp.lsp.ext.requests import Requests
from nub_lsp.lsp.rpc.params import ExecuteCommand
from nub_lsp.lsp.rpc.routes import Routes, parsed


class Commands:
    def __init__(
        self, requests: Requests, notifier: EventNotifier, chat: ChatDocument | None
    ) -> None:
        self._requests = requests
        self._notifier = notifier
        self._chat = chat

    def add_to(self, routes: Routes) -> None:
        for name in REQUESTS:
            routes.add_request(f"nub/{name}", partial(self._request, name))
        routes.add_request(types.WORKSPACE_EXECUTE_COMMAND, self._command, ExecuteCommand)

    def _request(self, name: str, params: Any) -> Any:
        self._notifier.wanted = True  # a client that knows these requests knows the events too
        return self._call(name, params)

    def _command(self, params: ExecuteCommand) -> Any:
        with self._chat.opening_for_a_turn() if self._chat else contextlib.nullcontext():
            return self._execute(params.command, params.arguments or [])

    def _execute(self, command: str, arguments: list[Any]) -> Any:
        chat_commands = self._chat.commands if self._chat else {}
        argument = next(iter(arguments), None)
        if command in chat_commands:
            return chat_commands[command](argument)
        if command not in COMMANDS:
            known = ", ".join([*COMMANDS, *chat_commands])
            raise UsageError(f"unknown command {command}; there are {known}")
        if command != "nub.ask":
            return self._call(command.removeprefix("nub."), argument)
        if not arguments or not all(isinstance(word, str) for word in arguments):
            raise UsageError('nub.ask takes one string, as in nub.ask "fix the tests"')
        return self._call("prompt", {"text": " ".join(arguments)})

    def _call(self, name: str, params: Any) -> Any:
        return getattr(self._requests, name)(parsed(METHODS[name].params, params))
