"""Ollama's own API, from the server's side."""

import json

from tests.support.endpoint.script import halves, require

CONTENT_TYPE = "application/x-ndjson"


def check(request):
    for message in request["messages"]:
        require(isinstance(message["content"], str), "content must be a string")
        require(not any(i.startswith("data:") for i in message.get("images", ())), "illegal base64")
        for call in message.get("tool_calls", ()):
            require(isinstance(call["function"]["arguments"], dict), "arguments must be an object")


def line(event):
    return json.dumps(event, ensure_ascii=False).encode() + b"\n"


def stream(reply, request, numbers):
    def part(**fields):
        return {"message": {"role": "assistant", "content": "", **fields}, "done": False}

    yield from (line(part(thinking=half)) for half in halves(reply.reasoning))
    yield from (line(part(content=half)) for half in halves(reply.text))
    if reply.gate:
        yield reply.gate
    for call in reply.calls:
        function = {"name": call.name, "arguments": json.loads(call.arguments or "{}")}
        yield line(part(tool_calls=[{"id": f"call_{next(numbers)}", "function": function}]))
    counts = {"prompt_eval_count": reply.usage[0], "eval_count": reply.usage[1]}
    yield line(part() | {"done": True, "done_reason": reply.finish or "stop", **counts})
