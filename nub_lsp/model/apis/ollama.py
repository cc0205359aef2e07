"""Ollama's own API: only here can nub set the window and forbid silent truncation."""

import json

from nub_lsp.core.messages import Message, Usage
from nub_lsp.core.ports import Request
from nub_lsp.core.record import Json
from nub_lsp.model.apis.target import Target, function, present
from nub_lsp.model.draft import Draft, PartialCall, as_text

_LEVELS = {"minimal": "low", "xhigh": "high", "max": "high"}


def body(target: Target, request: Request) -> Json:
    system = [{"role": "system", "content": request.system}] if request.system else []
    return present(
        model=target.model,
        stream=True,
        truncate=False,
        shift=False,
        think=_think(target),
        options=present(num_ctx=target.served.window, num_predict=target.caps.max_output),
        tools=[{"type": "function", "function": function(tool)} for tool in request.tools],
        messages=[*system, *map(_message, request.messages)],
    )


def _think(target: Target) -> bool | str | None:
    if target.effort is None or target.served.thinks is False:
        return None
    if target.is_called("gpt-oss"):  # it takes a level, and cannot stop thinking
        return "low" if target.effort == "none" else _LEVELS.get(target.effort, target.effort)
    return target.effort != "none"


def _message(message: Message) -> Json:
    if message.role == "assistant":
        calls = [
            {
                "id": call.id,
                "function": {"name": call.name, "arguments": json.loads(call.arguments)},
            }
            for call in message.calls
        ]
        extras = present(thinking=message.reasoning, tool_calls=calls)
        return {"role": "assistant", "content": message.text} | extras
    images = present(images=[image.data for image in message.images])
    if message.role == "user":
        return {"role": "user", "content": message.content} | images
    origin = {"tool_name": message.name, "tool_call_id": message.call_id}
    return {"role": "tool", "content": message.text} | origin | images


class Reader(Draft):
    def read(self, event: Json) -> None:
        message = event.get("message") or {}
        self.think(message.get("thinking"))
        self.say(message.get("content"))
        for call in message.get("tool_calls") or ():
            name, arguments = call["function"]["name"], call["function"].get("arguments")
            self.calls.append(PartialCall(call.get("id") or "", name, as_text(arguments)))
        if event.get("done"):
            self.end(event.get("done_reason") or "stop")
            self.usage = Usage(
                input=event.get("prompt_eval_count") or 0, output=event.get("eval_count") or 0
            )
