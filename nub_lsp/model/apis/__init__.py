"""One module for each API. They translate requests and events, and do no I/O."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from nub_lsp.config.endpoint import ApiName
from nub_lsp.core.events import Emit
from nub_lsp.core.ports import Request
from nub_lsp.core.record import Json
from nub_lsp.model.apis.target import Target
from nub_lsp.model.draft import Draft


class Api(NamedTuple):
    path: str
    body: Callable[[Target, Request], Json]  # the history comes last, as it alone grows
    reader: Callable[[Emit], Draft]


@cache
def api_named(name: ApiName) -> Api:
    """Load one API's module. Most runs need no other."""
    match name:
        case "chat":
            from nub_lsp.model.apis import chat, chat_reader

            return Api("chat/completions", chat.body, chat_reader.Reader)
        case "responses":
            from nub_lsp.model.apis import responses

            return Api("responses", responses.body, responses.Reader)
        case "anthropic":
            from nub_lsp.model.apis import anthropic

            return Api("messages", anthropic.body, anthropic.Reader)
        case "ollama":
            from nub_lsp.model.apis import ollama

            return Api("/api/chat", ollama.body, ollama.Reader)
