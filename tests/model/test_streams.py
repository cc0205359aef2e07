"""The many ways in which servers frame a stream and spell a tool call."""

import json

import pytest

from nub_lsp.model.framing import Frames
from tests.support.endpoint import Raw, sse
from tests.support.endpoint.chat import chunk

A, B = {"a": "é\u2028\u2029\x85"}, {"b": 2}
FRAMINGS = {
    "plain": "data: @A\n\ndata: @B\n\ndata: [DONE]\n\n",
    "CRLF": "data: @A\r\n\r\ndata: @B\r\n\r\n",
    "CR": "data: @A\r\rdata: @B\r\r",
    "no space": "data:@A\n\ndata:@B\n\n",
    "BOM": "\ufeffdata: @A\n\ndata: @B\n\n",
    "comments and ids": ": busy\n\nid: 1\nevent: x\ndata: @A\n\n\n: busy\ndata: @B\n\ndata:\n\n",
    "data over two lines": 'data: @A\r\n\r\ndata: {"b":\r\ndata: 2}\r\n\r\n',
    "no blank lines": "data: @A\ndata: @B\ndata: [DONE]\n",
    "no last line end": "data: @A\n\ndata: @B",
    "lines of JSON": "@A\n@B\n",
    "a document": "\n\n[\n @A,\n\n @B\n]",
}


@pytest.mark.parametrize("name", FRAMINGS)
def test_framing_holds_wherever_the_reads_fall(name):
    text = FRAMINGS[name].replace("@A", json.dumps(A, ensure_ascii=False))
    wire = text.replace("@B", json.dumps(B)).encode()
    splits = [[wire[:cut], wire[cut:]] for cut in range(len(wire))]
    for reads in [*splits, [bytes([byte]) for byte in wire]]:
        frames = Frames()
        assert [e for read in reads for e in frames.feed(read)] + list(frames.end()) == [A, B]


def part(name=None, arguments=None, **fields):
    return {**fields, "function": {"name": name, "arguments": arguments}}


X, Y = '{"x": 1}', '{"y": 2}'
ONE, TWO = [("read", X)], [("read", X), ("read", Y)]
# The fragments, and the calls that they make.
DIALECTS = {
    "interleaved by index": (
        [
            part("read", X[:3], index=0, id="a"),
            part("read", Y[:3], index=1, id="b"),
            part(None, X[3:], index=0),
            part(None, Y[3:], index=1),
        ],
        TWO,
    ),
    "interleaved by id": (
        [part("read", X[:3], id="a"), part("read", Y, id="b"), part(None, X[3:], id="a")],
        TWO,
    ),
    "neither index nor id": ([part("read", X[:3]), part(None, X[3:]), part("read", Y)], TWO),
    "one index, two ids": (
        [part("read", X, index=0, id="a"), part("read", Y, index=0, id="b")],
        TWO,
    ),
    "one id, two indexes": (
        [part("read", X, index=0, id="a"), part("read", Y, index=1, id="a")],
        TWO,
    ),
    "ids empty": ([part("read", X, index=0, id=""), part("read", Y, index=1, id=None)], TWO),
    "id null as text": ([part("read", X, id="null"), part("read", Y, id="null")], TWO),
    "blanks later": ([part("read", "", index=0, id="a"), part("", X, index=0, id="")], ONE),
    "a new id on each": (
        [part("read", X[:3], index=0, id="a"), part("", X[3:], index=0, id="b")],
        ONE,
    ),
    "name repeated": ([part("read", p, index=0) for p in (X[:3], X[3:], "")], ONE),
    "name in pieces": ([part("re", index=0, id="a"), part("ad", X, index=0)], ONE),
    "arguments an object": ([part("read", {"x": 1}, index=0, id="a")], ONE),
    "no arguments": ([part("read", index=0, id="a")], [("read", "{}")]),
    "broken arguments": ([part("read", "{x", index=0, id="a")], [("read", "{x")]),
    "an empty fragment": ([part("read", X, index=0, id="a"), {"index": 1}], ONE),
}


@pytest.mark.parametrize("name", DIALECTS)
async def test_tool_calls(name, endpoint, talk):
    fragments, expected = DIALECTS[name]
    apart = [chunk(tool_calls=[fragment]) for fragment in fragments]
    endpoint.script(Raw([*apart, chunk("stop")]), Raw([chunk("other", tool_calls=fragments)]))
    chat = await talk()
    replies = [await chat.ask("hi"), await chat.ask()]
    assert [[(c.name, c.arguments) for c in reply.calls] for reply in replies] == [expected] * 2
    ids = {call.id for reply in replies for call in reply.calls} - {"", "null"}
    assert len(ids) == 2 * len(expected)


COUNTS = {"prompt_tokens": 9, "completion_tokens": 2}
HELLO = chunk(content="Hello")
ANSWERS = {
    "usage in the choice": (HELLO, {"choices": [{"finish_reason": "stop", "usage": COUNTS}]}),
    "Groq": (HELLO, chunk("stop"), {"x_groq": {"usage": COUNTS}}),
    "Azure's annotations": (
        {"choices": [], "id": ""},
        chunk("stop", content="Hello"),
        {"choices": [{"finish_reason": None, "content_filter_results": {}}]},
        {"choices": [], "usage": COUNTS | {"prompt_tokens_details": None}},
    ),
    "Mistral's parts": (
        chunk("stop", content=[{"type": "text", "text": "Hello"}]),
        {"usage": COUNTS},
    ),
}
DOCUMENTS = {
    "chat": {
        "choices": [{"message": {"content": "Hello"}, "finish_reason": "stop"}],
        "usage": COUNTS,
    },
    "responses": {
        "object": "response",
        "output": [{"type": "message", "content": [{"type": "output_text", "text": "Hello"}]}],
        "usage": {"input_tokens": 9, "output_tokens": 2},
    },
    "anthropic": {
        "type": "message",
        "content": [{"type": "text", "text": "Hello"}],
        "usage": {"input_tokens": 4, "cache_creation_input_tokens": 5, "output_tokens": 2},
    },
    "ollama": {
        "message": {"content": "Hello"},
        "done": True,
        "prompt_eval_count": 9,
        "eval_count": 2,
    },
}


async def check_hello(chat):
    reply = await chat.ask("hi")
    assert (reply.text, chat.shown(), reply.stop) == ("Hello", "Hello", "done")
    assert (reply.usage.input, reply.usage.output) == (9, 2)


@pytest.mark.parametrize("name", ANSWERS)
async def test_text_and_usage(name, endpoint, talk):
    endpoint.script(Raw([e if isinstance(e, bytes) else sse(e) for e in ANSWERS[name]]))
    await check_hello(await talk())


async def test_an_answer_that_is_not_streamed(api, endpoint, talk):
    endpoint.script(Raw([json.dumps(DOCUMENTS[api], indent=1).encode()], "application/json"))
    await check_hello(await talk(api=api))


@pytest.mark.parametrize(
    "parts", [[chunk(refusal="No."), chunk("stop")], [chunk("content_filter", content="No.")]]
)
async def test_a_refusal(parts, endpoint, talk):
    endpoint.script(Raw(parts))
    reply = await (await talk()).ask("hi")
    assert (reply.text, reply.stop) == ("No.", "refused")


async def test_an_emoji_split_between_deltas_is_whole_in_the_reply(endpoint, talk):
    halves = [sse(json.dumps({"choices": [{"delta": {"content": c}}]})) for c in "\ud83d\ude00"]
    endpoint.script(Raw([*halves, chunk("stop")]))
    assert (await (await talk()).ask("hi")).text == "😀"


async def test_deltas_of_one_read_are_shown_together(endpoint, talk):
    endpoint.script(Raw([chunk(content="x") * 2000 + chunk("stop")]))
    chat = await talk()
    await chat.ask("hi")
    assert chat.shown() == "x" * 2000
    assert len(chat.events) < 50
