"""Calls and thoughts that a server leaves in the model's text."""

import json

import pytest

from tests.support.endpoint import Raw
from tests.support.endpoint.chat import chunk

ARGUMENTS = '{"pattern": "*"}'
JSON = f'{{"name": "glob", "arguments": {ARGUMENTS}}}'
TAGGED = f"<tool_call>\n{JSON}\n</tool_call>"


def spelt(text):
    return Raw([*(chunk(content=letter) for letter in text), chunk("stop")])


@pytest.mark.parametrize(
    "text",
    [
        JSON,
        f"<think>Hm.</think>\n{TAGGED}",
        "<tool_call><function=glob><parameter=pattern>\n*\n</parameter></function></tool_call>",
        f"[TOOL_CALLS]glob[ARGS]{ARGUMENTS}",
        f"[TOOL_CALLS] [{JSON}]",
        f'<|python_tag|>{{"name": "glob", "parameters": {ARGUMENTS}}}',
    ],
)
async def test_a_reply_that_is_only_a_printed_call_runs(text, nub):
    assert await nub.ask("go", spelt(text), "ok") == "ok"
    assert nub.all("toolStarted")[0].arguments == ARGUMENTS


@pytest.mark.parametrize(
    "text",
    [
        f"I will.\n{TAGGED}",
        f"```json\n{JSON}\n```",
        "<tool_call>glob\n<arg_key>pattern</arg_key><arg_value>*</arg_value></tool_call>",
        f"<|tool_call_begin|>functions.glob:0<|tool_call_argument_begin|>{ARGUMENTS}",
        '[glob(pattern="*")]',
    ],
)
async def test_a_doubtful_call_is_asked_for_again(text, nub, endpoint):
    assert (await nub.ask("go", text, "ok")).endswith("ok")
    assert "nothing ran" in json.dumps(endpoint.requests[1])
    assert not nub.all("toolStarted")


async def test_a_model_that_keeps_printing_calls_fails_the_turn(nub):
    ended = await nub.attempt("go", *[f"I will.\n{TAGGED}"] * 3)
    assert "printed a tool call as text" in ended.error


@pytest.mark.parametrize(
    ("asked", "text"),
    [
        ("go", f"Like so:\n```\n{TAGGED}\n```"),
        ("go", "Use <think> or <tool_call>."),
        ("go", '{"name": "Ada", "arguments": {}}'),
        (JSON, JSON),
    ],
)
async def test_a_quoted_call_is_an_answer(asked, text, nub):
    assert await nub.ask(asked, spelt(text)) == text
    assert not nub.all("toolStarted")


async def test_a_think_block_is_reasoning(nub):
    assert await nub.ask("go", spelt(f"\n<think>Not {TAGGED}</think>\n\nFour.")) == "Four."
    assert "".join(event.text for event in nub.all("reasoning")) == f"Not {TAGGED}"
    assert not nub.all("toolStarted")
