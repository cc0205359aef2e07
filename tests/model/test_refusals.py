"""What nub learns when a server refuses a request."""

import json

import pytest

from nub_lsp.core.errors import ModelError
from nub_lsp.core.messages import Image, ToolSpec, UserMessage
from nub_lsp.model.refused_features import forget_all
from tests.support.endpoint import Failure, Raw, Reply, call, sse
from tests.support.endpoint.chat import chunk
from tests.support.endpoint.script import require

CAPPED = {"caps": {"max_output": 9000}}


@pytest.mark.parametrize(
    ("settings", "status", "words", "mended"),
    [
        ({}, 400, "Tools with reasoning_effort need /v1/responses", '"input":'),
        ({"preset": "openai"}, 404, "Not Found", '"messages":'),
        (CAPPED, 400, "Use 'max_completion_tokens' instead", '"max_completion_tokens":9000'),
        ({"api": "anthropic"}, 400, "max_tokens: 16384 > 8192", '"max_tokens":8192'),
        ({}, 500, "conversation roles must alternate", r"one\n\ntwo"),
        ({"model": "claude-x"}, 400, "cache_control: extra field", '"content":"two"}'),
    ],
)
async def test_a_lesson_is_said_once_and_kept(settings, status, words, mended, endpoint, talk):
    endpoint.script(Failure(status, {"error": words}), "a", "b", "c")
    first = await talk(**settings)
    await first.ask("one", "two")
    second = await talk(**settings)
    await second.ask("one", "two")
    forget_all()
    await (await talk(**settings)).ask("one", "two")
    assert [mended.encode() in body for body in endpoint.bodies] == [False, True, True, False]
    assert [len(chat.seen("notice")) for chat in (first, second)] == [1, 0]


async def test_a_402_is_retried_with_what_the_credit_covers(endpoint, talk):
    endpoint.script(Failure(402, {"error": "You can only afford 1234."}), "a")
    await (await talk()).ask("hi")
    assert endpoint.requests[1]["max_tokens"] == 1234


async def test_claude_behind_a_gateway_gets_a_cap_and_cache_marks(endpoint, talk):
    endpoint.script("a")
    await (await talk("bedrock/claude-x")).ask("hi")
    [request] = endpoint.requests
    assert request["max_tokens"] > 4096
    assert all("cache_control" in message for message in request["messages"])


async def test_another_model_gets_a_cap_once_a_call_is_cut_off(endpoint, talk):
    endpoint.script(Reply(calls=[call("read", path="a")], finish="length"), "a")
    chat = await talk()
    await chat.ask("hi")
    await chat.ask()
    assert [request.get("max_tokens") for request in endpoint.requests] == [None, 16_384]


@pytest.mark.parametrize(
    "code", ["bio_policy", "misalignment_policy_violation", "data_residency_mismatch"]
)
async def test_a_policy_stop_is_final(code, endpoint, talk):
    failed = {"type": "response.failed", "response": {"error": {"code": code, "message": "No."}}}
    endpoint.script(Raw([sse(failed)]))
    message = UserMessage(text="hi", images=(Image(media_type="image/png", data="AAAA"),))
    with pytest.raises(ModelError, match="No"):
        await (await talk(api="responses")).ask(message)
    assert len(endpoint.requests) == 1


def mcp_tools(*names):
    return [ToolSpec(name=f"mcp__{name}", description="", parameters={}) for name in names]


def tools_sent(endpoint):
    return [tool["function"]["name"] for tool in endpoint.requests[-1]["tools"]]


async def test_a_chance_fault_costs_no_tool(endpoint, talk):
    words = "parameters for tool mcp__s__a did not match schema"
    endpoint.script(Failure(400, {"error": {"message": words, "code": "tool_use_failed"}}), "a")
    chat = await talk()
    chat.tools += mcp_tools("s__a")
    await chat.ask("hi")
    assert tools_sent(endpoint) == ["read", "mcp__s__a"]


async def test_several_refused_tools_cost_only_their_server(endpoint, talk):
    words = "JSON schema conversion failed"
    endpoint.rules.append(lambda request: require("__bad" not in json.dumps(request), words))
    endpoint.script("a")
    chat = await talk()
    chat.tools += mcp_tools("s__bad1", "s__bad2", "t__a", "t__b")
    await chat.ask("hi")
    assert tools_sent(endpoint) == ["read", "mcp__t__a", "mcp__t__b"]
    assert 'the tools of the MCP server "s"' in chat.shown("notice")


async def test_the_search_for_a_refused_tool_ends(endpoint, talk):
    endpoint.rules.append(lambda request: require(False, "schema validation failed"))
    chat = await talk()
    chat.tools += mcp_tools(*(f"s__{number}" for number in range(10)))
    with pytest.raises(ModelError, match="schema validation failed"):
        await chat.ask("hi")
    assert len(endpoint.requests) == 12  # with all, without each, and with none


@pytest.mark.parametrize("words", ["tools.2.input_schema: bad", "JSON schema conversion failed"])
async def test_only_the_refused_tool_is_left_out(words, endpoint, talk):
    endpoint.rules.append(lambda request: require("__b" not in json.dumps(request), words))
    endpoint.script("a")
    chat = await talk()
    chat.tools += mcp_tools("s__a", "s__b", "s__c")
    await chat.ask("hi")
    assert tools_sent(endpoint) == ["read", "mcp__s__a", "mcp__s__c"]
    assert 'tool "b" of the MCP server "s"' in chat.shown("notice")


@pytest.mark.parametrize(
    ("words", "fault", "limit"),
    [
        ("Prompt exceeds max length", "overflow", None),
        ("invalid params, context window exceeds limit", "overflow", None),
        ("Your request exceeded model token limit: 8192 (requested: 9000)", "overflow", 8192),
        ("Range of input length should be [1, 8192]", "overflow", 8192),
        ("The input is longer than the model's context length (8192 tokens)", "overflow", 8192),
        ("Input exceeds the maximum allowed input length of 8,192 tokens", "overflow", 8192),
        ("This conversation does not fit", "overflow", None),
        ("Context window exhausted", "overflow", None),
        ("Not enough room in the context window", "overflow", None),
        ("The prompt is 9000 tokens, but this model supports only 8192", "overflow", 8192),
        ("This model supports up to 8192 tokens; you sent 9000", "overflow", 8192),
        ("Prompt is too long: messages and tools take 9000 tokens", "overflow", None),
        ("The request, including tools, exceeds the token limit of 8192", "overflow", 8192),
        ("Too many tokens, please wait", "rejected", None),
        ("temperature: Input should be less than or equal to 1", "rejected", None),
        ("Invalid 'prompt_cache_key': string too long", "rejected", None),
        ("messages: too many cache_control blocks, at most 4", "rejected", None),
        ("Your access token has reached its expiry", "rejected", None),
        ("You have reached your monthly token limit", "rejected", None),
        ("Budget has been exceeded for this token", "rejected", None),
    ],
)
async def test_an_overflow_is_known_by_its_meaning(words, fault, limit, endpoint, talk):
    endpoint.script(Failure(400, {"error": words}))
    with pytest.raises(ModelError) as raised:
        await (await talk()).ask("hi")
    assert (raised.value.fault, raised.value.limit) == (fault, limit)


async def test_a_cap_that_a_validator_refuses_is_lowered(endpoint, talk):
    problem = {"loc": ["body", "max_tokens"], "msg": "Input should be less than or equal to 8192"}
    endpoint.script(Failure(422, {"detail": [problem]}), "a")
    await (await talk(caps={"max_output": 20_000})).ask("hi")
    assert endpoint.requests[-1]["max_tokens"] == 8192


async def test_a_model_gets_back_its_own_ids_and_thinking(endpoint, talk):
    made = {"id": "functions.read:0", "function": {"name": "read", "arguments": "{}"}}
    blocks = [{"type": "thinking", "thinking": "r"}, {"type": "thinking", "signature": "s"}]
    endpoint.script(Raw([chunk("tool_calls", tool_calls=[made], thinking_blocks=blocks)]), "a")
    chat = await talk()
    await chat.ask("hi")
    await chat.ask()
    sent = endpoint.requests[1]["messages"][2]
    assert sent["tool_calls"][0]["id"] == made["id"]
    assert sent["thinking_blocks"] == [blocks[0] | blocks[1]]


async def test_a_repeated_id_of_kimis_keeps_its_form(endpoint, talk):
    made = {"id": "functions.read:0", "function": {"name": "read", "arguments": "{}"}}
    endpoint.script(*[Raw([chunk("tool_calls", tool_calls=[made])])] * 2)
    chat = await talk()
    await chat.ask("hi")
    assert (await chat.ask()).calls[0].id == "functions.read:1"


async def test_a_cost_that_responses_reports_is_taken(endpoint, talk):
    output = [{"type": "message", "content": [{"type": "output_text", "text": "a"}]}]
    response = {"output": output, "usage": {"input_tokens": 1, "cost": 0.25}}
    endpoint.script(Raw([sse({"type": "response.completed", "response": response})]))
    assert (await (await talk(api="responses")).ask("hi")).usage.cost == 0.25
