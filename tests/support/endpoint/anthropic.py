"""Anthropic's Messages API, from the server's side."""

import hashlib
import json
import re

from tests.support.endpoint.script import halves, require, sse

CONTENT_TYPE = "text/event-stream"


def check(request):
    messages = request["messages"]
    require(request.get("max_tokens"), "max_tokens: Field required")
    require(messages[0]["role"] == messages[-1]["role"] == "user", "must begin and end with user")
    require(json.dumps(request).count('"cache_control"') <= 4, "at most 4 cache markers")
    budget = request.get("thinking", {}).get("budget_tokens")
    require(budget is None or 1024 <= budget < request["max_tokens"], "budget_tokens out of range")
    waiting, seen = [], set()
    for position, message in enumerate(messages):
        blocks = message["content"]
        require(blocks, "all messages must have non-empty content")
        leading = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
        require(set(leading) == set(waiting), "tool_use without tool_result immediately after")
        results = [block for block in blocks if block["type"] == "tool_result"]
        require(len(results) == len(waiting), "unexpected tool_use_id in tool_result blocks")
        waiting = []
        for block in [*blocks, *(part for result in results for part in result["content"])]:
            if block["type"] == "text":
                require(block["text"].strip(), "text content blocks must be non-empty")
            elif block["type"] == "thinking":
                require(
                    block["signature"] == signature(request, messages[:position]),
                    "Invalid `signature` in `thinking` block: bound to a different conversation",
                )
            elif block["type"] == "tool_use":
                require(re.fullmatch(r"[\w-]+", block["id"]) and block["id"] not in seen, "bad id")
                require(isinstance(block["input"], dict), "input should be a dictionary")
                waiting.append(block["id"])
                seen.add(block["id"])


def signature(request, before):
    """Bound to the model and to all that came before, cache markers apart."""
    prefix = json.dumps([request["model"], request.get("system"), request.get("tools"), before])
    unmarked = prefix.replace(', "cache_control": {"type": "ephemeral"}', "")
    return hashlib.sha256(unmarked.encode()).hexdigest()


def stream(reply, request, numbers):
    prompt, completion, cached = reply.usage
    usage = {"input_tokens": prompt - cached, "cache_read_input_tokens": cached, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "content": [], "usage": usage}
    yield sse({"type": "message_start", "message": message})
    yield sse({"type": "ping"})
    indexes = iter(range(1000))

    def block(opening, deltas):
        place = {"index": next(indexes)}
        yield sse({"type": "content_block_start", **place, "content_block": opening})
        for delta in deltas:
            yield sse({"type": "content_block_delta", **place, "delta": delta})
        yield sse({"type": "content_block_stop", **place})

    if reply.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": half} for half in halves(reply.reasoning)]
        signed = {"type": "signature_delta", "signature": signature(request, request["messages"])}
        yield from block({"type": "thinking", "thinking": "", "signature": ""}, [*deltas, signed])
    if reply.text:
        deltas = [{"type": "text_delta", "text": half} for half in halves(reply.text)]
        yield from block({"type": "text", "text": ""}, deltas)
    if reply.gate:
        yield reply.gate
    for call in reply.calls:
        opening = {"type": "tool_use", "id": f"toolu_{next(numbers)}", "name": call.name}
        deltas = [{"type": "input_json_delta", "partial_json": h} for h in halves(call.arguments)]
        yield from block(opening | {"input": {}}, deltas)
    delta = {"stop_reason": reply.finish or ("tool_use" if reply.calls else "end_turn")}
    usage = {"input_tokens": None, "output_tokens": completion}
    yield sse({"type": "message_delta", "delta": delta, "usage": usage})
    yield sse({"type": "message_stop"})
