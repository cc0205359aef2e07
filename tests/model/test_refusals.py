"""What nub learns when a server refuses a request."""

import json

import pytest

from nub_lsp.core.errors import ModelError
from nub_lsp.core.messages import ToolSpec
from nub_lsp.model.refused_features import forget_all
from tests.support.endpoint import Failure, Raw
from tests.support.endpoint.chat import chunk
from tests.support.endpoint.script import require

CAPPED = {"caps": {"max_output": 9000}}


@pytest.mark.parametrize(
    ("settings", "status", "words", "mended"),
    [
        ({}, 400, "To use function tools, use /v1/responses", '"input":'),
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


@pytest.mark.parametrize("words", ["tools.2.input_schema: bad", "JSON schema conversion failed"])
async def test_only_the_refused_tool_is_left_out(words, endpoint, talk):
    endpoint.rules.append(lambda request: require("__b" not in json.dumps(request), words))
    endpoint.script("a")
    chat = await talk()
    chat.tools += [ToolSpec(name=f"mcp__s__{n}", description="", parameters={}) for n in "abc"]
    await chat.ask("hi")
    sent = [tool["function"]["name"] for tool in endpoint.requests[-1]["tools"]]
    assert sent == ["read", "mcp__s__a", "mcp__s__c"]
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
        ("Too many tokens, please wait", "rejected", None),
    ],
)
async def test_an_overflow_is_known_by_its_meaning(words, fault, limit, endpoint, talk):
    endpoint.script(Failure(400, {"error": words}))
    with pytest.raises(ModelError) as raised:
        await (await talk()).ask("hi")
    assert (raised.value.fault, raised.value.limit) == (fault, limit)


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
