"""Less common forms of a call that a model prints as text."""

import json

import pytest

from nub_lsp.core.messages import ToolSpec
from tests.support.endpoint import Raw
from tests.support.endpoint.script import sse

CALL = '{"name": "read", "arguments": {"path": "a"}}'
INVOKE = 'invoke name="read"><parameter name="path">a</parameter></invoke>'


@pytest.mark.parametrize(
    "text",
    [
        f"<tools>\n{CALL}\n</tools>",
        f"<function_call>{CALL}</function_call>",
        f"<TOOLCALL>[{CALL}]</TOOLCALL>",
        f"functools[{CALL}]",
        f"Let me look. {CALL}",
        'Let me look.\n{"arguments": {"path": "a"}, "name": "read"}',
        f'{{"type": "function", "function": {CALL}}}',
        f'{{"tool_calls": [{{"function": {CALL}}}]}}',
        f"```json\n{CALL}\n```\n```json\n{CALL}\n```",
        f"<{INVOKE}",
        f"<\uff5cDSML\uff5c{INVOKE}",
        '```tool_code\nread(path="a")\n```',
    ],
)
async def test_it_is_no_answer_and_does_not_run(text, endpoint, talk):
    endpoint.script(text, "ok")
    reply = await (await talk()).ask("hi")
    assert (reply.text, reply.calls) == ("ok", ())


@pytest.mark.parametrize(
    "text",
    [
        f"Like so:\n\n    <tool_call>\n    {CALL}\n    </tool_call>\n\nThat is the form.",
        f"A model sends {CALL} to see a file.",
        f"The form is `{CALL}`",
        '```python\nread(path="a")\n```',
    ],
)
async def test_an_example_is_an_answer(text, endpoint, talk):
    endpoint.script(text)
    reply = await (await talk()).ask("hi")
    assert (reply.text, reply.calls) == (text, ())


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, 3),
        ({"type": ["integer", "null"]}, 3),
        ({"type": ["integer", "string"]}, "3"),
    ],
)
async def test_an_optional_parameter_gets_its_type(schema, value, endpoint, talk):
    endpoint.script("<function=count><parameter=to>3</parameter></function>")
    chat = await talk()
    parameters = {"type": "object", "properties": {"to": schema}}
    chat.tools = [ToolSpec(name="count", description="Counts.", parameters=parameters)]
    (call,) = (await chat.ask("hi")).calls
    assert json.loads(call.arguments) == {"to": value}


@pytest.mark.parametrize(
    "text",
    [
        "<seed:think>hm</seed:think>Yes.",
        "\u25c1think\u25b7hm\u25c1/think\u25b7Yes.",
        "<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>Yes.",
    ],
)
async def test_a_thought_in_other_tags_is_reasoning(text, endpoint, talk):
    pieces = [sse({"choices": [{"delta": {"content": character}}]}) for character in text]
    endpoint.script(Raw([*pieces, sse({"choices": [{"finish_reason": "stop"}]})]))
    reply = await (await talk()).ask("hi")
    assert (reply.reasoning, reply.text) == ("hm", "Yes.")
