"""Anthropic's Messages API, with cache markers and signed thinking."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby

from nub_lsp.core.events import Emit
from nub_lsp.core.messages import AssistantMessage, Image, Message, ToolCall, Usage
from nub_lsp.core.ports import Request
from nub_lsp.core.record import Json
from nub_lsp.model.apis.target import Target, present
from nub_lsp.model.billing import reported_cost
from nub_lsp.model.draft import Draft, PartialCall, as_text

_CACHED = {"cache_control": {"type": "ephemeral"}}
_BUDGETS = {"minimal": 1024, "low": 2048, "medium": 8192, "high": 16_384}
_BUDGETED_MODELS = r"claude-3|-4(-[015])?(-\d{8})?$"  # for a server that does not tell


def body(target: Target, request: Request) -> Json:
    max_tokens = target.output_cap(required=True)
    assert max_tokens
    messages: list[Json] = [
        {"role": role, "content": [block for message in run for block in _blocks(message)]}
        for role, run in groupby(request.messages, _speaker)
    ]
    # The cache is read at the end of the last request, and written at the end of this one.
    for content in [m["content"] for m in messages if m["role"] == "user"][-2:]:
        content[-1] |= _CACHED
    return present(
        model=target.model,
        stream=True,
        max_tokens=max_tokens,
        **_thinking(target, max_tokens, request.messages),
        tools=[
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ],
        system=[block | _CACHED for block in _content(request.system, ())],
        messages=messages,
    )


def _thinking(target: Target, max_tokens: int, history: Sequence[Message]) -> Json:
    effort = target.effort
    adaptive = target.served.adaptive
    if effort == "none" or target.served.thinks is False or not (effort or adaptive):
        return {}
    if adaptive or (adaptive is None and not target.is_called(_BUDGETED_MODELS)):
        config = present(effort="low" if effort == "minimal" else effort)
        return {"thinking": {"type": "adaptive", "display": "summarized"}, "output_config": config}
    budget = min(_BUDGETS.get(effort or "", 24_576), max_tokens * 3 // 4)
    if budget < 1024 or _began_without_thinking(history):
        return {}
    return {"thinking": {"type": "enabled", "budget_tokens": budget}}


def _began_without_thinking(history: Sequence[Message]) -> bool:
    """Tell whether the present run of tool calls began with no thinking.

    Thinking on a budget cannot be turned on in the middle of such a run.
    """
    first = None
    for message in history:
        if message.role != "assistant":
            continue
        if not message.calls:
            first = None
        elif first is None:
            first = message
    return first is not None and not any("block" in item for item in first.opaque)


def _speaker(message: Message) -> str:
    return "assistant" if message.role == "assistant" else "user"


def _blocks(message: Message) -> Iterator[Json]:
    if message.role == "user":
        yield from _content(message.content, message.images)
    elif message.role == "tool":
        content = _content(message.text, message.images)
        result = {"type": "tool_result", "tool_use_id": message.call_id, "content": content}
        yield result | {"is_error": True} if message.is_error else result
    else:
        yield from _output(message)


def _content(text: str, images: Sequence[Image]) -> list[Json]:
    sources = ({"type": "base64", "media_type": i.media_type, "data": i.data} for i in images)
    pictures: list[Json] = [{"type": "image", "source": source} for source in sources]
    return [{"type": "text", "text": text}, *pictures] if text.strip() else pictures


def _output(message: AssistantMessage) -> Iterator[Json]:
    """Yield a reply's blocks. One with thinking must go back block for block."""
    blocks = [item["block"] for item in message.opaque if "block" in item]
    calls = iter(message.calls)
    for block in blocks or _content(message.text, ()):
        if block["type"] != "tool_use":
            yield block
        elif call := next(calls, None):
            yield _tool_use(call)
    yield from map(_tool_use, calls)


def _tool_use(call: ToolCall) -> Json:
    arguments = json.loads(call.arguments)
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}


class Reader(Draft):
    def __init__(self, emit: Emit) -> None:
        super().__init__(emit)
        self._blocks: dict[int, Json] = {}
        self._counts: Json = {}
        self._reason: str | None = None

    def read(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                self._start(event["index"], event["content_block"])
            case "content_block_delta":
                self._extend(self._blocks[event["index"]], event["delta"])
            case "message_delta":
                self._reason = event["delta"].get("stop_reason") or self._reason
                self._count(event.get("usage"))
            case "message_stop":
                self._end()
            case "message":  # not streamed
                for index, block in enumerate(event["content"]):
                    self._start(index, block)
                self._reason = event.get("stop_reason")
                self._count(event.get("usage"))
                self._end()

    def opaque(self) -> list[Json]:
        kept: list[Json] = []
        for block in self._blocks.values():
            if block["type"] == "tool_use":
                kept.append({"type": "tool_use"})
            elif block["type"] == "text":
                kept += _content(block.get("text") or "", ())
            elif block["type"] == "redacted_thinking" or block.get("signature"):
                kept.append(block)
        has_thinking = any("thinking" in block["type"] for block in kept)
        return [{"block": block} for block in kept] if has_thinking else []

    def _start(self, index: int, block: Json) -> None:
        self._blocks[index] = block
        self.say(block.get("text"))
        self.think(block.get("thinking"))

    def _extend(self, block: Json, delta: Json) -> None:
        for field in ("text", "thinking", "signature", "partial_json"):
            if field in delta:
                block[field] = (block.get(field) or "") + delta[field]
        self.say(delta.get("text"))
        self.think(delta.get("thinking"))

    def _count(self, usage: Json | None) -> None:
        """Update the usage. The API's counts are running totals, and its input omits the cache."""
        self._counts |= {name: count for name, count in (usage or {}).items() if count}
        read = self._counts.get("cache_read_input_tokens", 0)
        written = self._counts.get("cache_creation_input_tokens", 0)
        self.usage = Usage(
            input=self._counts.get("input_tokens", 0) + read + written,
            output=self._counts.get("output_tokens", 0),
            cache_read=read,
            cache_write=written,
            cost=reported_cost(self._counts),
        )

    def _end(self) -> None:
        for block in self._blocks.values():
            if block["type"] == "tool_use":
                arguments = block.get("partial_json") or as_text(block.get("input"))
                self.calls.append(PartialCall(block.get("id") or "", block["name"], arguments))
        self.end(self._reason or "end_turn")
