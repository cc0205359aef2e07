import asyncio
import json
import socket
import threading
import time
from email.utils import formatdate

import pytest

from nub_lsp.core.errors import ModelError
from nub_lsp.core.ports import Capabilities
from tests.support.endpoint import Failure, Raw, Reply, sse
from tests.support.endpoint.chat import chunk


def error(status, message, headers=None, **fields):
    return Failure(status, {"error": {"message": message, **fields}}, headers)


def gemini_quota(period):
    details = [
        {"violations": [{"quotaId": f"RequestsPer{period}PerProject"}]},
        {"retryDelay": "36s"},
    ]
    message = "You exceeded your current quota, please check your plan and billing details."
    return Failure(429, [{"error": {"code": 429, "message": message, "details": details}}])


# What ends a reply at once: the answer, its class, and words of the message.
FINAL = [
    (error(429, "Out of credit", code="insufficient_quota"), "quota", "Out of credit.*account"),
    (error(402, "Pay"), "quota", "Pay"),
    (error(400, "You have reached your specified API usage limits."), "quota", "usage limits"),
    (error(429, "Slow", {"retry-after": "18000"}), "quota", "Slow.*5.0 hours"),
    (error(429, "Limit reached, resets in 5 hours"), "quota", "5.0 hours"),
    (error(429, "Please try again in 4h59m59.5s."), "quota", "5.0 hours"),
    (error(429, "Limit reached", resets_in_seconds=18000), "quota", "5.0 hours"),
    (error(429, "Limit will reset at 2999-01-01T00:00:00Z"), "quota", "2999"),
    (gemini_quota("Day"), "quota", "exceeded your current quota"),
    (error(401, "Who?"), "authentication", "set api_key"),
    (error(400, "API key not valid."), "authentication", "not valid"),
    (error(500, "No", {"x-should-retry": "false"}), "passing", "No"),
    (error(503, "Down", {"retry-after": "600"}), "passing", "10 minutes"),
    (error(404, "Not Found"), "rejected", "base_url"),
    (error(400, '"auto" tool choice requires --enable-auto-tool-choice'), "rejected", "call tools"),
    (Failure(500, {"error": "model requires more system memory"}), "rejected", "caps.max_context"),
    (error(400, "130 tools exceeds the limit of 128"), "rejected", "130 tools"),
    (Failure(400, {"error": "Plain text"}), "rejected", "test: Plain text"),
    (Failure(400, {"detail": "In detail"}), "rejected", "test: In detail"),
    (Failure(400, "<html><h1>Bad\n gateway</h1></html>"), "rejected", "test: Bad gateway"),
    (Failure(400, ""), "rejected", "no reason given"),
    (
        Failure(422, {"message": {"detail": [{"loc": ["body", "x"], "msg": "Extra inputs"}]}}),
        "rejected",
        "test: body.x: Extra inputs",
    ),
    (
        error(400, "Provider error", metadata={"raw": json.dumps({"error": {"message": "Cause"}})}),
        "rejected",
        "Provider error: Cause",
    ),
    (Raw([b"<html>"], "text/html"), "rejected", "web page"),
    (Raw([sse({"error": {"code": 402, "message": "Pay"}})]), "quota", "Pay"),
    (Raw([sse({"error": {"type": "invalid_request_error", "message": "Bad"}})]), "rejected", "Bad"),
]


@pytest.mark.parametrize(("answer", "fault", "words"), FINAL)
async def test_what_waiting_cannot_mend(answer, fault, words, endpoint, talk):
    endpoint.script(answer)
    with pytest.raises(ModelError, match=words) as raised:
        await (await talk()).ask("hi")
    assert (raised.value.fault, len(endpoint.requests)) == (fault, 1)


OVERFLOWS = [
    (error(400, "This model's maximum context length is 8192 tokens."), 8192),
    (error(400, "Too much", code="context_length_exceeded"), None),
    (error(400, "prompt is too long: 9000 tokens > 8192 maximum"), 8192),
    (error(400, "The input token count (9000) exceeds the maximum"), None),
    (error(500, "Too much", type="exceed_context_size_error", n_ctx=8192), 8192),
    (error(400, "the model is loaded with context length of only 8192 tokens"), 8192),
    (error(400, "too large for model with 8192 maximum context length"), 8192),
    (error(400, "Please reduce the length of the messages"), None),
    (error(429, "Request too large on tokens per min: Limit 8192, Requested 9000"), 8192),
    (Failure(413, "<html>Too large</html>"), None),
    (Raw([sse({"type": "error", "code": "context_length_exceeded", "message": "Long"})]), None),
]


@pytest.mark.parametrize(("answer", "limit"), OVERFLOWS)
async def test_an_overflow_is_not_retried_and_its_limit_is_kept(answer, limit, endpoint, talk):
    endpoint.script(answer)
    chat = await talk()
    with pytest.raises(ModelError) as raised:
        await chat.ask("hi")
    assert (raised.value.fault, len(endpoint.requests)) == ("overflow", 1)
    assert await chat.model.capabilities() == Capabilities(max_context=limit)


async def test_a_limit_is_forgotten_once_a_longer_prompt_passes(endpoint, talk):
    endpoint.script(OVERFLOWS[0][0], Reply("Hello", usage=(9000, 1, 0)))
    chat = await talk()
    with pytest.raises(ModelError):
        await chat.ask("hi")
    await chat.ask()
    assert await chat.model.capabilities() == Capabilities()


HE = chunk(content="He")
HALF_CALL = chunk(tool_calls=[{"index": 0, "id": "lost", "function": {"name": "read"}}])
BROKEN = {
    "cut in a call": ("chat", Raw([HE, HALF_CALL], cut=True)),
    "cut in a line": ("chat", Raw([HE, HALF_CALL[:30]])),
    "no finish": ("chat", Raw([HE, HALF_CALL, sse("[DONE]")])),
    "stalled": ("chat", Raw([HE, threading.Event()])),
    "garbled": ("chat", Raw([HE, sse("{oops"), chunk("stop")])),
    "misshapen": ("chat", Raw([sse({"choices": [7]}), chunk("stop")])),
    "error event": ("chat", Raw([HE, b"event: error\ndata: busy\n\n", chunk("stop")])),
    "error as finish": ("chat", Raw([HE, chunk("insufficient_system_resource")])),
    "Groq's early stop": ("chat", Raw([HE, sse({"x_groq": {"error": "over capacity"}})])),
    "Groq's bad call": ("chat", error(400, "Failed", code="tool_use_failed")),
    "loading": ("chat", error(503, "Loading model")),
    "overloaded": (
        "anthropic",
        Raw(
            [
                sse({"type": "content_block_start", "index": 0, "content_block": {"text": "He"}}),
                sse({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}),
            ]
        ),
    ),
    "failed": (
        "responses",
        Raw([sse({"type": "response.failed", "response": {"error": {"code": "server_error"}}})]),
    ),
    "runner died": ("ollama", Raw([b'{"message": {"content": "He"}}\n{"error": "stopped"}\n'])),
}


async def test_a_broken_reply_is_repeated_and_leaves_nothing_behind(endpoint, talk):
    async def recover(name, api):
        chat = await talk(name, api=api, timeout=1)
        reply = await chat.ask("hi")
        kinds = [event.type for event in chat.events]
        after = chat.events[kinds.index("retrying") + 1 :]
        return reply.text, reply.calls, "".join(event.text for event in after)

    unplayed = {name: answer for name, (_, answer) in BROKEN.items()}
    endpoint.script(*[lambda request: unplayed.pop(request["model"], "Hello")] * 2 * len(BROKEN))
    # Side by side, as each waits before its second try.
    results = await asyncio.gather(*(recover(name, api) for name, (api, _) in BROKEN.items()))
    assert dict(zip(BROKEN, results, strict=True)) == dict.fromkeys(BROKEN, ("Hello", (), "Hello"))
    assert len(set(endpoint.bodies)) == len(BROKEN)


@pytest.mark.parametrize("ending", [{"cut": True}, {}], ids=["cut", "left open"])
async def test_a_whole_reply_counts_however_its_stream_ends(ending, endpoint, talk):
    held = [] if ending else [threading.Event()]
    endpoint.script(Raw([chunk("stop", content="Hello"), *held], **ending))
    assert (await (await talk()).ask("hi")).text == "Hello"


@pytest.mark.parametrize(
    ("answer", "seconds"),
    [
        (error(429, "Slow", {"retry-after": "90.5"}), 90.5),
        (error(503, "Slow", {"retry-after-ms": "20000", "retry-after": "1"}), 20),
        (lambda _: error(429, "Slow", {"retry-after": formatdate(time.time() + 60)}), 60),
        (error(429, "Tokens per min: Limit 9, Used 8. Please try again in 1m12s."), 72),
        (gemini_quota("Minute"), 36),
    ],
)
async def test_the_wait_is_the_servers_and_can_be_cancelled(answer, seconds, endpoint, talk):
    endpoint.script(answer)
    chat = await talk()
    asking = asyncio.create_task(chat.ask("hi"))
    await chat.until(lambda: chat.events)
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking
    assert chat.events[0].seconds == pytest.approx(seconds, rel=0.05)
    assert len(endpoint.requests) == 1


async def test_retries_wait_and_are_bounded(endpoint, talk):
    endpoint.script(*[error(429, "Slow", {"retry-after": "0.05"})] * 9)
    chat, start = await talk(), time.monotonic()
    with pytest.raises(ModelError, match="Slow") as raised:
        await chat.ask("hi")
    assert time.monotonic() - start >= 0.25
    assert (raised.value.fault, len(endpoint.requests)) == ("rate_limit", 6)
    assert [event.attempt for event in chat.events] == [1, 2, 3, 4, 5]


async def test_a_server_that_is_not_running(talk):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        chat = await talk(base_url=f"http://me:password@{address}/v1", retries=0)
        assert (await chat.model.capabilities()).max_context is None
        with pytest.raises(ModelError, match=f"cannot connect to http://{address}/v1.*running"):
            await chat.ask("hi")


async def test_a_key_that_the_server_quotes_is_not_repeated(endpoint, talk):
    key = "sk-0123456789"
    endpoint.script(error(500, f"Oops {key}", {"retry-after": "0"}), error(401, f"Bad key {key}"))
    chat = await talk(api_key="env:MY_KEY", environ={"MY_KEY": key})
    with pytest.raises(ModelError, match="check the key in MY_KEY") as raised:
        await chat.ask("hi")
    assert key not in f"{raised.value} {chat.events}"
