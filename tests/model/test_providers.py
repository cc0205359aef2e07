"""What single providers demand."""

import re

import pytest

from nub_lsp.core.messages import AssistantMessage, ToolCall, ToolResult
from tests.support.endpoint import Failure, Raw, Reply, call, sse
from tests.support.endpoint.chat import chunk

THOUGHTFUL = Reply("Looking.", [call("read")], reasoning="r")
CALL = {"id": "a", "function": {"name": "read", "arguments": "{}"}}
FOREIGN = [
    "hi",
    AssistantMessage(calls=[ToolCall(id="call_0001_abc", name="read", arguments="{}")]),
    ToolResult(call_id="call_0001_abc", name="read", text="result"),
]


@pytest.fixture
def replayed(endpoint, talk):
    """Gets this answer, resumes on a new connection, and returns the request that follows."""

    async def play(answer, model="scripted", **settings):
        endpoint.script(answer, "Done.")
        before, after = await talk(model, **settings), await talk(model, **settings)
        await before.ask("hi")
        await after.ask(*before.messages)
        assert not after.seen("retrying")
        return endpoint.requests[-1]

    return play


def thinking(**delta):
    return Raw([chunk(**delta), chunk("tool_calls", tool_calls=[CALL])])


THOUGHT = [{"type": "thinking", "thinking": [{"type": "text", "text": "r"}]}]


@pytest.mark.parametrize(
    ("preset", "delta", "back"),
    [
        ("deepseek", {"reasoning_content": "r"}, {"reasoning_content": "r"}),
        ("deepseek", {}, {"reasoning_content": ""}),
        (None, {"reasoning_content": "r", "reasoning": "r"}, {"reasoning_content": "r"}),
        ("vllm", {"reasoning": "r"}, {"reasoning": "r"}),
        ("groq", {"reasoning": "r"}, {}),
        ("mistral", {"content": THOUGHT}, {"content": THOUGHT}),
        ("openrouter", {"reasoning_details": []}, {"reasoning_details": []}),
    ],
)
async def test_reasoning_goes_back_as_the_provider_wants(preset, delta, back, replayed):
    message = (await replayed(thinking(**delta), preset=preset))["messages"][2]
    del message["tool_calls"]
    assert message == {"role": "assistant", "content": ""} | back


async def test_openrouter_gets_whole_signed_blocks_and_caches_claude(replayed):
    text = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
    sealed = {"type": "reasoning.encrypted", "data": "x"}
    details = [text | {"text": "a"}, text | {"text": "b"}, text | {"signature": "s"}, sealed]
    answer = thinking(reasoning_details=[*details, text | {"text": "unsigned", "index": 2}])
    request = await replayed(answer, "anthropic/claude-x", preset="openrouter")
    whole = text | {"text": "ab", "signature": "s"}
    assert request["messages"][2]["reasoning_details"] == [whole, sealed]
    assert request["cache_control"] == {"type": "ephemeral"}


SIGNED = {"extra_content": {"google": {"thought_signature": "s"}}}


@pytest.mark.parametrize(
    "parts",
    [
        [chunk(tool_calls=[CALL | SIGNED])],
        [chunk(tool_calls=[CALL]), chunk(tool_calls=[SIGNED])],
        [chunk(tool_calls=[CALL]), chunk(**SIGNED)],
    ],
)
async def test_gemini_gets_its_signature_back_on_the_same_call(parts, replayed):
    answer = Raw([*parts, chunk("stop", tool_calls=[CALL | {"id": "b"}])])
    first, second = (await replayed(answer, preset="gemini"))["messages"][2]["tool_calls"]
    assert first["extra_content"] == SIGNED["extra_content"]
    assert "extra_content" not in second


async def test_gemini_gets_a_placeholder_on_another_models_call(endpoint, talk):
    endpoint.script("Done.")
    await (await talk(preset="gemini")).ask(*FOREIGN)
    assert b'"thought_signature":"skip_thought_signature_validator"' in endpoint.bodies[0]


@pytest.mark.parametrize(("name", "model"), [("mistral", "any"), ("mine", "Devstral-Small")])
async def test_mistral_gets_short_ids_and_no_user_after_a_result(name, model, endpoint, talk):
    endpoint.script("Done.")
    await (await talk(model, name=name)).ask(*FOREIGN, "stop that")
    _, _, asked, result, between, _ = endpoint.requests[0]["messages"]
    assert re.fullmatch("[A-Za-z0-9]{9}", result["tool_call_id"])
    assert asked["tool_calls"][0]["id"] == result["tool_call_id"]
    assert between["role"] == "assistant"


USAGE = {"stream_options": {"include_usage": True}}
CAPPED = {"caps": {"max_output": 99}}
ADAPTIVE = {"max_tokens": 16384, "thinking": {"type": "adaptive", "display": "summarized"}}
STATELESS = {"store": False, "prompt_cache_key": "session"}
OLLAMA = {"truncate": False, "shift": False, "options": {"num_ctx": 32768}}


@pytest.mark.parametrize(
    ("settings", "fields"),
    [
        ({}, USAGE),
        ({"caps": {"usage_in_stream": False}}, {}),
        ({"preset": "mistral", **CAPPED}, {"max_tokens": 99}),
        ({"preset": "azure", "api": "chat", **CAPPED}, USAGE | {"max_completion_tokens": 99}),
        ({"effort": "low"}, USAGE | {"reasoning_effort": "low"}),
        ({"preset": "openrouter", "effort": "low"}, USAGE | {"reasoning": {"effort": "low"}}),
        ({"preset": "deepseek", "effort": "none"}, USAGE | {"thinking": {"type": "disabled"}}),
        ({"body": {"top_k": 3}, "omit": ["stream_options"]}, {"top_k": 3}),
        ({"api": "responses", "model": "gpt-4.1"}, STATELESS),
        (
            {"api": "responses", "effort": "high"},
            STATELESS
            | {"reasoning": {"effort": "high", "summary": "auto"}}
            | {"include": ["reasoning.encrypted_content"]},
        ),
        ({"api": "anthropic"}, {"max_tokens": 16384}),
        ({"api": "anthropic", "effort": "max"}, ADAPTIVE | {"output_config": {"effort": "max"}}),
        (
            {"api": "anthropic", "effort": "medium", "model": "claude-haiku-4-5-20251001"},
            {"max_tokens": 16384, "thinking": {"type": "enabled", "budget_tokens": 8192}},
        ),
        ({"api": "ollama", "effort": "none"}, OLLAMA | {"think": False}),
        ({"api": "ollama", "effort": "max", "model": "gpt-oss:20b"}, OLLAMA | {"think": "high"}),
        (
            {"api": "ollama", "caps": {"max_context": 9000}, "body": {"options": {"seed": 1}}},
            OLLAMA | {"options": {"num_ctx": 9000, "seed": 1}},
        ),
    ],
)
async def test_the_fields_of_a_request(settings, fields, endpoint, talk):
    endpoint.script("Done.")
    await (await talk(**settings)).ask("hi")
    usual = ("model", "stream", "tools", "messages", "input", "instructions", "system")
    assert {name: v for name, v in endpoint.requests[0].items() if name not in usual} == fields


@pytest.mark.parametrize(
    ("settings", "refusal", "field"),
    [
        ({}, {"detail": [{"loc": ["body", "stream_options"], "msg": "Extra"}]}, b"stream_options"),
        (CAPPED, "'max_tokens' or 'max_completion_tokens' is too large", b"max_tokens"),
        ({"api": "responses"}, "must be verified to generate reasoning summaries", b'"summary"'),
    ],
)
async def test_a_refused_field_is_left_out_from_then_on(settings, refusal, field, endpoint, talk):
    endpoint.script(Failure(400, {"error": refusal}), "One.", "Two.")
    chat = await talk(**settings)
    assert [(await chat.ask("hi")).text for _ in range(2)] == ["One.", "Two."]
    assert [field in body for body in endpoint.bodies] == [True, False, False]


async def test_responses_gets_its_items_back_in_order(replayed):
    request = await replayed(THOUGHTFUL, api="responses")
    _, thought, message, asked, _ = request["input"]
    assert thought["encrypted_content"] == "sealed-scripted-rs_1"
    assert (message["id"], message["phase"], asked["id"]) == ("msg_2", "commentary", "fc_3")
    assert request["tools"][0]["strict"] is False


@pytest.mark.parametrize(
    ("answer", "settings"),
    [
        (THOUGHTFUL, {"omit": ["include"]}),
        (Reply("Looking.", [call("read")], "max_output_tokens", reasoning="r"), {}),
    ],
    ids=["not encrypted", "cut short"],
)
async def test_responses_gets_no_reasoning_that_it_would_refuse(answer, settings, replayed):
    _, message, asked, _ = (await replayed(answer, api="responses", **settings))["input"]
    assert message == {"role": "assistant", "content": "Looking.", "phase": "commentary"}
    assert "id" not in asked


@pytest.mark.parametrize("api", ["responses", "anthropic"])
@pytest.mark.xdist_group("sdk")
async def test_signed_reasoning_has_the_sdks_types(api, endpoint, replayed):
    from tests.support.endpoint import sdk

    endpoint.rules.append(sdk.rule(api))
    await replayed(THOUGHTFUL, api=api)
    assert re.search(b'"(thinking|text)":"r"', endpoint.bodies[1])


async def test_responses_takes_reasoning_that_has_no_id(endpoint, talk):
    thought = {"type": "reasoning", "encrypted_content": "sealed"}
    message = {"type": "message", "content": [{"type": "output_text", "text": "Ok"}]}
    response = {"output": [thought, message]}
    endpoint.script(Raw([sse({"type": "response.completed", "response": response})]), "More")
    chat = await talk(api="responses")
    assert [(await chat.ask(text)).text for text in ("hi", "go on")] == ["Ok", "More"]


async def test_responses_goes_on_when_its_reasoning_is_no_longer_valid(endpoint, talk):
    endpoint.script(
        THOUGHTFUL, Failure(400, {"error": {"code": "invalid_encrypted_content"}}), "Ok"
    )
    chat = await talk(api="responses")
    await chat.ask("hi")
    assert (await chat.ask()).text == "Ok"
    assert [b"sealed" in body for body in endpoint.bodies] == [False, True, False]


async def test_anthropic_drops_stale_thinking_once_and_keeps_what_follows(endpoint, talk):
    endpoint.script(THOUGHTFUL, THOUGHTFUL, "Done.")
    chat = await talk(api="anthropic")
    await chat.ask("hi")
    chat.system = "Changed."
    await chat.ask()
    assert (await chat.ask()).text == "Done."
    assert [body.count(b'"signature"') for body in endpoint.bodies] == [0, 1, 0, 1]


async def test_anthropic_gets_redacted_and_empty_thinking_back_in_order(endpoint, talk):
    blocks = [
        {"type": "redacted_thinking", "data": "x"},
        {"type": "tool_use", "id": "a", "name": "read", "input": {"path": "a"}},
        {"type": "thinking", "thinking": "", "signature": "s"},
        {"type": "text", "text": "And"},
    ]
    endpoint.script(Raw([sse({"type": "message", "content": blocks})]), "Done.")
    chat = await talk(api="anthropic")
    await chat.ask("hi")
    await chat.ask()
    assert endpoint.requests[1]["messages"][1]["content"] == blocks


async def test_anthropic_runs_a_call_that_ends_the_turn_and_marks_the_cache(endpoint, talk):
    endpoint.script(*[Reply(calls=[call("read")], finish="end_turn")] * 3)
    chat = await talk(api="anthropic")
    assert all([(await chat.ask(text)).calls for text in ("one", "two", "three")])
    request = endpoint.requests[-1]
    ends = [request["system"][-1], *(message["content"][-1] for message in request["messages"])]
    assert ["cache_control" in block for block in ends] == [True, False, False, True, False, True]


async def test_thinking_on_a_budget_waits_for_the_end_of_another_models_calls(endpoint, talk):
    endpoint.script("Done.", "Again.")
    chat = await talk("claude-haiku-4-5", api="anthropic", effort="low")
    await chat.ask(*FOREIGN)
    await chat.ask("more")
    assert ["thinking" in request for request in endpoint.requests] == [False, True]


async def test_ollama_gets_its_thinking_back(replayed):
    assert (await replayed(THOUGHTFUL, api="ollama"))["messages"][2]["thinking"] == "r"
