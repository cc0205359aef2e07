"""Chat Completions, from the server's side."""

import re

from tests.support.endpoint.script import halves, is_object, require, sse

CONTENT_TYPE = "text/event-stream"


def check(request):
    require(request.get("model"), "model is required")
    require(request.get("tools") != [], "tools must not be empty")
    waiting, seen = [], set()
    for message in request["messages"]:
        if message["role"] == "tool":
            require(message["tool_call_id"] in waiting, "a tool result has no call before it")
            require(isinstance(message["content"], str), "a tool message holds only text")
            waiting.remove(message["tool_call_id"])
            continue
        require(not waiting, f"tool calls without a result: {waiting}")
        if message["role"] == "assistant":
            require(message.get("content") or message.get("tool_calls"), "empty assistant message")
        for call in message.get("tool_calls", ()):
            require(0 < len(call["id"]) <= 40 and call["id"] not in seen, "bad tool call id")
            require(re.fullmatch(r"[\w-]{1,64}", call["function"]["name"]), "bad tool name")
            require(is_object(call["function"]["arguments"]), "invalid tool call arguments")
            waiting.append(call["id"])
            seen.add(call["id"])
    require(not waiting, f"tool calls without a result: {waiting}")


def chunk(finish=None, **delta):
    return sse({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})


def stream(reply, request, numbers):
    yield chunk(role="assistant", content="")
    yield from (chunk(reasoning_content=half) for half in halves(reply.reasoning))
    yield from (chunk(content=half) for half in halves(reply.text))
    if reply.gate:
        yield reply.gate
    for index, call in enumerate(reply.calls):
        head = {"index": index, "id": f"call_{next(numbers)}", "type": "function"}
        yield chunk(tool_calls=[{**head, "function": {"name": call.name, "arguments": ""}}])
        for half in halves(call.arguments):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": half}}])
    yield chunk(reply.finish or ("tool_calls" if reply.calls else "stop"))
    if request.get("stream_options", {}).get("include_usage"):
        prompt, completion, cached = reply.usage
        usage = {
            "prompt_tokens": prompt,
            "completion_tokens": completion,
            "prompt_tokens_details": {"cached_tokens": cached},
        }
        if reply.cost is not None:
            usage["cost"] = reply.cost
        yield sse({"choices": [], "usage": usage})
    yield sse("[DONE]")
