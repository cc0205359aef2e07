"""OpenAI's Responses API, stateless: the provider stores nothing, and reasoning comes encrypted."""

import json
from collections.abc import Iterator, Sequence

from nub_lsp.core.events import Emit
from nub_lsp.core.messages import AssistantMessage, Image, Message, ToolCall, ToolSpec, Usage
from nub_lsp.core.ports import Request
from nub_lsp.core.record import Json
from nub_lsp.model.apis.target import Target, data_url, function, present
from nub_lsp.model.billing import reported_cost
from nub_lsp.model.draft import Aborted, Draft, PartialCall, as_text

CUSTOM_CALL = "custom_tool_call"
CALLS = ("function_call", CUSTOM_CALL)


def body(target: Target, request: Request) -> Json:
    reasons = not target.is_called(r"^(chat)?gpt-[34]")
    return present(
        model=target.model,
        stream=True,
        store=False,
        include=["reasoning.encrypted_content"] if reasons else None,
        reasoning=present(effort=target.effort, summary="auto" if reasons else None),
        max_output_tokens=target.output_cap(),
        prompt_cache_key=request.cache_key,
        instructions=request.system,
        tools=[_tool(target, tool) for tool in request.tools],
        input=list(_input(request.messages)),
    )


def _tool(target: Target, tool: ToolSpec) -> Json:
    """Offer `apply_patch` as a custom tool, whose input is plain text, where it is known."""
    if tool.name == "apply_patch" and target.is_trained_on_patches:
        return {"type": "custom", "name": tool.name, "description": tool.description}
    # Left to itself, the API makes every optional argument a required one.
    return {"type": "function", **function(tool), "strict": False}


def _input(messages: Sequence[Message]) -> Iterator[Json]:
    """Yield the messages' items, with each result of the type that its call has."""
    custom_ids = set()
    for message in messages:
        for item in _items(message):
            if item.get("type") == CUSTOM_CALL:
                custom_ids.add(item["call_id"])
            elif item.get("call_id") in custom_ids:
                item["type"] = f"{CUSTOM_CALL}_output"
            yield item


def _items(message: Message) -> Iterator[Json]:
    if message.role == "user":
        yield {"role": "user", "content": _content(message.content, message.images)}
    elif message.role == "tool":
        output = _content(message.text, message.images)
        yield {"type": "function_call_output", "call_id": message.call_id, "output": output}
    else:
        yield from _output(message)


def _content(text: str, images: Sequence[Image]) -> str | list[Json]:
    if not images:
        return text
    pictures = [{"type": "input_image", "image_url": data_url(i), "detail": "auto"} for i in images]
    return [{"type": "input_text", "text": text}, *pictures] if text else pictures


def _output(message: AssistantMessage) -> Iterator[Json]:
    """Yield a reply's stored items in order, or else items without ids, which need no reasoning."""
    items = [item["item"] for item in message.opaque if "item" in item]
    if not items and message.text:
        yield {"role": "assistant", "content": message.text}
    calls = iter(message.calls)
    for item in items:
        if item.get("type") not in CALLS:
            yield item
        elif call := next(calls, None):
            yield item | (_custom_call(call) if item["type"] == CUSTOM_CALL else _call(call))
    yield from map(_call, calls)


def _call(call: ToolCall) -> Json:
    called = {"name": call.name, "arguments": call.arguments}
    return {"type": "function_call", "call_id": call.id, **called}


def _custom_call(call: ToolCall) -> Json:
    text = json.loads(call.arguments).get("input", "")
    return {"type": CUSTOM_CALL, "call_id": call.id, "name": call.name, "input": text}


def _arguments(item: Json) -> str:
    if item["type"] == CUSTOM_CALL:
        return json.dumps({"input": item.get("input") or ""}, ensure_ascii=False)
    return as_text(item.get("arguments"))


class Reader(Draft):
    def __init__(self, emit: Emit) -> None:
        super().__init__(emit)
        self._items: list[Json] = []

    def read(self, event: Json) -> None:
        match event.get("type") or event.get("object"):
            case "response.output_text.delta" | "response.refusal.delta":
                self.say(event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self.think(event["delta"])
            case "response.reasoning_summary_part.added" if self.reasoning:
                self.think("\n\n")
            case "response.output_item.added" if self.text and event["item"]["type"] == "message":
                self.say("\n\n")
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete":
                self._end(event["response"])
            case "response.failed":
                raise Aborted(event["response"].get("error") or "the response failed")
            case "response":  # not streamed
                self._end(event)

    def opaque(self) -> list[Json]:
        """Return the items to send back. They keep their ids only if their reasoning goes too."""
        thoughts = [item for item in self._items if item["type"] == "reasoning"]
        tied = (
            self.stop == "done"
            and all(item.get("id") and item.get("encrypted_content") for item in thoughts)
            and bool(thoughts)
        )
        items: list[Json] = []
        for item in self._items:
            if item["type"] == "reasoning" and tied:
                kept = {name: item[name] for name in ("type", "id", "encrypted_content")}
                items.append(kept | {"summary": item.get("summary") or []})
            elif item["type"] in CALLS:
                items.append(present(type=item["type"], id=item.get("id") if tied else None))
            elif item["type"] == "message" and (tied or _text(item)):
                items.append(_message(item, tied))
        while items and items[-1].get("type") == "reasoning":  # it needs an item to follow it
            items.pop()
        has_text = any(item.get("role") for item in items)
        return [{"item": item} for item in items] if has_text or not self.text else []

    def _end(self, response: Json) -> None:
        self._items = self._items or response.get("output") or []
        if not self.text:
            self.say("\n\n".join(_text(item) for item in self._items if item["type"] == "message"))
        self.calls = [
            PartialCall(item.get("call_id") or "", item["name"], _arguments(item))
            for item in self._items
            if item["type"] in CALLS
        ]
        reason = (response.get("incomplete_details") or {}).get("reason")
        parts = (part for item in self._items for part in item.get("content") or ())
        if any(part.get("refusal") for part in parts):
            reason = "refusal"
        status = response.get("status") or "completed"
        self.end(reason or status)
        if self.stop == "unknown" and status == "incomplete" and (self.calls or not reason):
            self.stop = "length"  # whatever cut it short, its calls may be cut too
        if usage := response.get("usage"):
            details = usage.get("input_tokens_details") or {}
            self.usage = Usage(
                input=usage.get("input_tokens") or 0,
                output=usage.get("output_tokens") or 0,
                cache_read=details.get("cached_tokens") or 0,
                cache_write=details.get("cache_write_tokens") or 0,
                cost=reported_cost(usage),
            )


def _message(item: Json, tied: bool) -> Json:
    message = present(role="assistant", content=_text(item), phase=item.get("phase"))
    if not (tied and item.get("id")):
        return message
    content = [{"type": "output_text", "text": _text(item), "annotations": []}]
    return message | {
        "type": "message",
        "id": item["id"],
        "status": "completed",
        "content": content,
    }


def _text(item: Json) -> str:
    parts = item.get("content") or ()
    return "".join(part.get("text") or part.get("refusal") or "" for part in parts)
