"""One module for each API. They translate requests and events, and do no I/O."""

from collections.abc import Callable
from typing import NamedTuple

from nub_lsp.config.endpoint import ApiName
from nub_lsp.core.events import Emit
from nub_lsp.core.ports import Request
from nub_lsp.core.record import Json
from nub_lsp.model.apis import anthropic, chat, chat_reader, ollama, responses
from nub_lsp.model.apis.target import Target
from nub_lsp.model.draft import Draft


class Api(NamedTuple):
    path: str
    body: Callable[[Target, Request], Json]  # the history comes last, as it alone grows
    reader: Callable[[Emit], Draft]


APIS: dict[ApiName, Api] = {
    "chat": Api("chat/completions", chat.body, chat_reader.Reader),
    "responses": Api("responses", responses.body, responses.Reader),
    "anthropic": Api("messages", anthropic.body, anthropic.Reader),
    "ollama": Api("/api/chat", ollama.body, ollama.Reader),
}
