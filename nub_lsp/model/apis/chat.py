"""Requests for Chat Completions, in each provider's dialect."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from nub_lsp.core.messages import AssistantMessage, Image, Message, ToolCall
from nub_lsp.core.ports import Request
from nub_lsp.core.record import Json
from nub_lsp.model.apis.target import Target, data_url, function, present

_CACHED = {"type": "ephemeral"}
# What Gemini takes in place of its own signature, on a call that another model made.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


def body(target: Target, request: Request) -> Json:
    preset, caps = target.preset, target.caps
    wants_usage = preset.usage_option if caps.usage_in_stream is None else caps.usage_in_stream
    system = [{"role": "system", "content": request.system}] if request.system else []
    messages = list(_translated(target, request.messages))
    if target.is_mistral or target.refused.alternating_roles:
        messages = _alternating(messages)
    # Claude caches only on request. OpenRouter places the marks itself; other gateways do not.
    caches = target.is_claude and target.marks_cache
    caches_itself = caches and preset.name == "openrouter"
    if caches and not caches_itself:
        for message in (*system, *messages[-1:]):
            message["cache_control"] = _CACHED
    cap_name = target.refused.cap_name or preset.output_cap
    return present(
        model=target.model,
        stream=True,
        stream_options={"include_usage": True} if wants_usage else None,
        **{cap_name: target.output_cap(required=target.is_claude)},  # Bedrock's default is 4,096
        **_effort(target),
        prompt_cache_key=request.cache_key if preset.name == "openai" else None,
        cache_control=_CACHED if caches_itself else None,
        tools=[{"type": "function", "function": function(tool)} for tool in request.tools],
        messages=[*system, *messages],
    )


def _effort(target: Target) -> Json:
    match target.preset.effort, target.effort:
        case "reasoning", str(effort):
            return {"reasoning": {"effort": effort}}
        case "thinking", "none":
            return {"thinking": {"type": "disabled"}}
    return {"reasoning_effort": target.effort}


def _alternating(messages: list[Json]) -> list[Json]:
    """Join or part neighbours, for templates that want the user and the model to take turns."""
    result: list[Json] = []
    for message in messages:
        match result[-1]["role"] if result else None, message["role"]:
            case "user", "user":
                message = _joined(result.pop(), message)
            case "tool", "user":
                result.append({"role": "assistant", "content": "Noted."})
            case "assistant" | None, "assistant":
                result.append(_user("Go on.", ()))
        result.append(message)
    return result


def _joined(first: Json, second: Json) -> Json:
    contents = first["content"], second["content"]
    if all(isinstance(content, str) for content in contents):
        return _user("\n\n".join(contents), ())
    parts: list[Json] = []
    for content in contents:
        parts += [{"type": "text", "text": content}] if isinstance(content, str) else content
    return {"role": "user", "content": parts}


def _translated(target: Target, history: Sequence[Message]) -> Iterator[Json]:
    for _, run in groupby(history, attrgetter("role")):
        images: list[Image] = []
        for message in run:
            if message.role == "user":
                yield _user(message.content, message.images)
            elif message.role == "assistant":
                yield _assistant(target, message)
            else:
                yield {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
                images += message.images
        if images:  # a result holds only text, and nothing may come between results
            yield _user("The images from the tool results above:", images)


def _user(text: str, images: Sequence[Image]) -> Json:
    if not images:
        return {"role": "user", "content": text}
    parts: list[Json] = [{"type": "text", "text": text}] if text else []
    parts += [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in images]
    return {"role": "user", "content": parts}


def _assistant(target: Target, message: AssistantMessage) -> Json:
    calls = [_call(call) for call in message.calls]
    if calls and target.preset.name == "gemini" and "extra_content" not in calls[0]:
        calls[0] |= _UNSIGNED
    plain: Json = {"role": "assistant", "content": message.text}
    if calls:
        plain["tool_calls"] = calls
    return plain | _reasoning(target, message)


def _reasoning(target: Target, message: AssistantMessage) -> Json:
    """Return the fields that give a model its reasoning back, in the form that it came in."""
    if target.preset.wants_reasoning == "always":
        return {"reasoning_content": message.reasoning}
    if target.preset.wants_reasoning == "never" or not message.opaque:
        return {}
    match message.opaque:
        case [{"reasoning_details": details}]:
            return {"reasoning_details": details}
        case [{"thinking_blocks": blocks}]:
            return {"thinking_blocks": blocks}
        case [{"field": "content"}]:
            thought = {
                "type": "thinking",
                "thinking": [{"type": "text", "text": message.reasoning}],
            }
            said = [{"type": "text", "text": message.text}] if message.text else []
            return {"content": [thought, *said]}
        case [{"field": str(field)}]:
            return {field: message.reasoning}
    return {}


def _call(call: ToolCall) -> Json:
    called = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": called} | call.opaque
