"""OpenAI's Responses API, from the server's side."""

import json

from tests.support.endpoint.script import halves, is_object, require, sse

CONTENT_TYPE = "text/event-stream"


def check(request):
    require(request.get("store") is False, "this endpoint stores nothing")
    waiting, seen, reasoned = [], set(), False
    items = request["input"]
    for item, following in zip(items, [*items[1:], {}], strict=True):
        kind = item.get("type")
        if kind in ("function_call_output", "custom_tool_call_output"):
            answered = (kind.removesuffix("_output"), item["call_id"])
            require(answered in waiting, "No tool call found for function call output")
            waiting.remove(answered)
            reasoned = False
        elif item.get("role") == "user":
            require(not waiting, "No tool output found for function call")
            reasoned = False
        elif kind == "reasoning":
            is_intact = item.get("encrypted_content") == f"sealed-{request['model']}-{item['id']}"
            require(is_intact, "invalid_encrypted_content")
            require("id" in following, "reasoning was provided without its required following item")
            reasoned = True
        else:
            require(reasoned or "id" not in item, "an item lacks its required 'reasoning' item")
        if kind in ("function_call", "custom_tool_call"):
            require(0 < len(item["call_id"]) <= 64 and item["call_id"] not in seen, "bad call_id")
            require("input" in item or is_object(item["arguments"]), "invalid call arguments")
            waiting.append((kind, item["call_id"]))
            seen.add(item["call_id"])
    require(not waiting, "No tool output found for function call")


def stream(reply, request, numbers):
    output = []

    def item(whole, opening, kind, text):
        place = {"output_index": len(output)}
        yield sse({"type": "response.output_item.added", **place, "item": whole | opening})
        for half in halves(text):
            yield sse({"type": f"response.{kind}.delta", **place, "delta": half})
        yield sse({"type": "response.output_item.done", **place, "item": whole})
        output.append(whole)

    yield sse({"type": "response.created", "response": {"output": [], "error": None}})
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        whole = {"type": "reasoning", "id": f"rs_{next(numbers)}", "summary": summary}
        if "reasoning.encrypted_content" in request.get("include", ()):
            whole["encrypted_content"] = f"sealed-{request['model']}-{whole['id']}"
        opening = {"summary": [], "encrypted_content": "seal"}
        yield from item(whole, opening, "reasoning_summary_text", reply.reasoning)
    if reply.text:
        whole = {
            "type": "message",
            "id": f"msg_{next(numbers)}",
            "role": "assistant",
            "status": "completed",
            "phase": "commentary" if reply.calls else "final_answer",
            "content": [{"type": "output_text", "text": reply.text, "annotations": []}],
        }
        yield from item(whole, {"content": []}, "output_text", reply.text)
    if reply.gate:
        yield reply.gate
    custom = [tool["name"] for tool in request.get("tools", ()) if tool["type"] == "custom"]
    for call in reply.calls:
        number = next(numbers)
        ids = {"id": f"fc_{number}", "call_id": f"call_{number}"}
        if call.name in custom:
            text = json.loads(call.arguments)["input"]
            whole = {"type": "custom_tool_call", **ids, "name": call.name, "input": text}
            yield from item(whole, {"input": ""}, "custom_tool_call_input", text)
            continue
        whole = {"type": "function_call", **ids, "name": call.name, "arguments": call.arguments}
        yield from item(whole, {"arguments": ""}, "function_call_arguments", call.arguments)
    prompt, completion, cached = reply.usage
    status = "incomplete" if reply.finish else "completed"
    response = {
        "status": status,
        "output": output,
        "error": None,
        "incomplete_details": reply.finish and {"reason": reply.finish},
        "usage": {
            "input_tokens": prompt,
            "input_tokens_details": {"cached_tokens": cached},
            "output_tokens": completion,
        },
    }
    yield sse({"type": f"response.{status}", "response": response})
