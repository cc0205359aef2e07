"""The table of what servers refuse, and of how nub changes a request to get past each.

One rule applies to every row: send the first changed request that has not been tried, and keep
the change only if that request passes.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from nub_lsp.config.endpoint import ApiName
from nub_lsp.core.messages import AssistantMessage, ToolSpec
from nub_lsp.core.ports import Request
from nub_lsp.core.record import Json
from nub_lsp.model.faults import Failure
from nub_lsp.model.refused_features import RefusedFeatures, digest

_CAP_NAMES = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_CAP = r"max_?(completion_|output_?)?tokens|maximum tokens|(output|completion) tokens"
_IMAGES = r"image|vision|multimodal|mmproj"
_SMALLEST_CAP = 256  # less holds no useful reply


class Attempt(NamedTuple):
    """One request as it is sent."""

    refused: RefusedFeatures
    api: ApiName
    request: Request
    body: Json

    @property
    def cap_name(self) -> str | None:
        return next((name for name in _CAP_NAMES if name in self.body), None)


class Lesson(NamedTuple):
    """A change to `RefusedFeatures`, and what the user is told if it helps."""

    changes: dict[str, object]
    says: str
    is_loss: bool = False  # the model gets less than the user meant it to


Remedy = Callable[[Attempt, Failure], Iterator[Lesson]]


def lessons_from(failure: Failure, attempt: Attempt) -> Iterator[Lesson]:
    """Yield the changes that may get past a refusal, the likeliest first."""
    for words, remedy in _TABLE:
        if _may_help(remedy, failure) and failure.mentions(words):
            yield from remedy(attempt, failure)


def tool_digest(tool: ToolSpec) -> str:
    return digest(tool.name, tool.parameters)


def reasoning_digest(message: AssistantMessage) -> str:
    return digest(message.opaque, [call.opaque for call in message.calls if call.opaque])


def _may_help(remedy: Remedy, failure: Failure) -> bool:
    if failure.fault == "quota":
        return remedy is _afford
    # The next try after a chance fault passes anyway, which would teach a false lesson.
    if failure.fault == "passing" or failure.is_policy_stop:
        return remedy is _drop_images and failure.mentions(_IMAGES)
    return failure.fault in ("rejected", "overflow")


def _to_responses(attempt: Attempt, failure: Failure) -> Iterator[Lesson]:
    if attempt.api == "chat":
        yield Lesson({"api": "responses"}, "switched to the Responses API")


def _to_chat(attempt: Attempt, failure: Failure) -> Iterator[Lesson]:
    lacks_path = failure.status in (404, 405, 501) and not failure.mentions(r"model_not_found|'rs_")
    if attempt.api == "responses" and (lacks_path or failure.mentions("chat/completions")):
        yield Lesson({"api": "chat"}, 'switched to Chat Completions, as with api = "chat"')


def _afford(attempt: Attempt, failure: Failure) -> Iterator[Lesson]:
    """Lower the output cap to what the account's credit covers."""
    found = re.search(r"afford (\d+)", failure.body)
    if found and int(found[1]) >= _SMALLEST_CAP:
        says = "limited replies to what the account's credit covers"
        yield Lesson({"affordable_output": int(found[1])}, says, is_loss=True)


def _lower_cap(attempt: Attempt, failure: Failure) -> Iterator[Lesson]:
    """Take the largest number below the cap. In an overflow, the numbers are the prompt's."""
    if attempt.cap_name and failure.fault == "rejected":
        written = re.findall(r"(?<![\w.-])\d+(?:,\d{3})*(?![\w-])", failure.sentence)
        numbers = [int(number.replace(",", "")) for number in written]
        if lower := [n for n in numbers if _SMALLEST_CAP <= n < attempt.body[attempt.cap_name]]:
            yield Lesson({"max_output": max(lower)}, f"limited replies to {max(lower)} tokens")


def _rename_cap(attempt: Attempt, failure: Failure) -> Iterator[Lesson]:
    if attempt.api == "chat" and attempt.cap_name and not failure.mentions("too large"):
        other = "max_completion_tokens" if attempt.cap_name == "max_tokens" else "max_tokens"
        if failure.fault == "rejected":
            yield Lesson({"cap_name": other}, f"sent the output cap as {other}")


def _drop_cap(attempt: Attempt, failure: Failure) -> Iterator[Lesson]:
    if attempt.cap_name and attempt.api != "anthropic":  # which requires one
        yield from _drop(attempt.cap_name)(attempt, failure)


def _drop(field: str, *, is_loss: bool = False) -> Remedy:
    """Make the remedy that leaves a field out."""

    def remedy(attempt: Attempt, failure: Failure) -> Iterator[Lesson]:
        what = "the reasoning setting" if is_loss else f"the field {field}"
        fields = attempt.refused.fields | {field}
        yield Lesson({"fields": fields}, f"went on without {what}", is_loss)

    return remedy


def _switch_on(feature: str, says: str) -> Remedy:
    """Make the remedy that sets one flag of RefusedFeatures."""
    return lambda attempt, failure: iter([Lesson({feature: True}, says)])


def _drop_reasoning(attempt: Attempt, failure: Failure) -> Iterator[Lesson]:
    """Stop sending back the signed reasoning that is in the history now."""
    replies = [message for message in attempt.request.messages if message.role == "assistant"]
    signed = [m for m in replies if m.opaque or any(call.opaque for call in m.calls)]
    if signed:
        stale = attempt.refused.reasoning | set(map(reasoning_digest, signed))
        yield Lesson({"reasoning": stale}, "")


def _drop_tools(attempt: Attempt, failure: Failure) -> Iterator[Lesson]:
    """Leave out one MCP tool at a time, then one server's, then all of them."""

    def without(tools: list[ToolSpec], what: str) -> Lesson:
        digests = attempt.refused.tools | set(map(tool_digest, tools))
        return Lesson({"tools": digests}, f"left out {what}, as a schema is refused", is_loss=True)

    suspects = _suspected_tools(attempt, failure)
    by_server: dict[str, list[ToolSpec]] = {}
    for tool in suspects:
        server, _, name = tool.name.removeprefix("mcp__").partition("__")
        by_server.setdefault(server, []).append(tool)
        yield without([tool], f'the tool "{name}" of the MCP server "{server}"')
    for server, tools in by_server.items():
        yield without(tools, f'the tools of the MCP server "{server}"')
    yield without(suspects, "the tools of the MCP servers")


def _suspected_tools(attempt: Attempt, failure: Failure) -> list[ToolSpec]:
    """Return the MCP tools that the error names, or else all of them, the likeliest first."""
    tools = attempt.request.tools
    offered = [tool for tool in tools if tool.name.startswith("mcp__")]
    if named := [t for t in offered if failure.mentions(rf"\b{re.escape(t.name)}(?![\w-])")]:
        return named
    places = re.findall(r"(?:tools|function_declarations)[.\[](\d+)", failure.sentence)
    if places and int(places[-1]) < len(tools):
        return [tool for tool in offered if tool is tools[int(places[-1])]]
    words = set(re.findall(r"\w+", failure.sentence.lower()))

    def keywords_named(tool: ToolSpec) -> int:
        schema = json.dumps(tool.parameters)
        return sum(f'"{word}":' in schema for word in words)

    return sorted(offered, key=keywords_named, reverse=True)


def _drop_images(attempt: Attempt, failure: Failure) -> Iterator[Lesson]:
    """Leave out the images. They are refused in all kinds of words, so any refusal counts."""
    messages = attempt.request.messages
    images = {hash(image.data) for m in messages if m.role != "assistant" for image in m.images}
    is_suspect = failure.fault == "rejected" or failure.status == 413
    if images and (is_suspect or failure.mentions(_IMAGES)):
        changes: dict[str, object] = {"images": attempt.refused.images | images}
        yield Lesson(changes, "went on without the images", is_loss=True)


# The words of a refusal, and its remedy. No words stand for any refusal.
_TABLE: tuple[tuple[str, Remedy], ...] = (
    (r"v1/responses|responses (api|endpoint)|/responses endpoint", _to_responses),
    ("", _to_chat),
    (r"afford \d", _afford),
    (_CAP, _lower_cap),
    ("max_completion_tokens", _rename_cap),
    (r"max_\w*tokens", _drop_cap),
    (
        r"alternat|successive|consecutive|(unexpected|expected last) role",
        _switch_on("alternating_roles", "made the user's and the model's messages alternate"),
    ),
    (
        r"(call|use)s?(\W\d*)*.?ids?\b.{0,100}(length|alphanumeric|pattern|too long)",
        _switch_on("short_ids", "gave tool calls ids of nine letters and digits"),
    ),
    (r"stream_options|include_usage", _drop("stream_options")),
    (r"prompt_cache_key", _drop("prompt_cache_key")),
    (r"cache_control|prompt caching", _drop("cache_control")),
    (r'encrypted content is not supported|"include"', _drop("include")),
    (r"reasoning\.summary|reasoning summaries", _drop("reasoning.summary")),
    (r"thinking\.\w*\.?display", _drop("thinking.display")),
    (r"reasoning.effort|support thinking", _drop("reasoning_effort", is_loss=True)),
    (r"reasoning\.effort|'reasoning'", _drop("reasoning", is_loss=True)),
    (r"effort", _drop("output_config", is_loss=True)),
    (r"thinking\.type|adaptive thinking|support thinking", _drop("thinking", is_loss=True)),
    (r"support thinking|think value", _drop("think", is_loss=True)),
    (
        r"signature|encrypted.content|different conversation|thinking.{0,40}block|'rs_",
        _drop_reasoning,
    ),
    (r"schema|grammar|tools[.\[]|ToolProperty|function.parameters|mcp__|pattern must", _drop_tools),
    ("", _drop_images),
)
