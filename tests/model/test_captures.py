"""Replays what llama.cpp b9222 and Ollama 0.24.0 really answered."""

import json
from pathlib import Path

import pytest

from nub_lsp.core.errors import ModelError
from tests.support.endpoint import Failure, Raw

CAPTURES = Path(__file__).parents[1] / "data" / "streams"
HELLO, NOTES = {"path": "hello.py"}, {"path": "notes.txt"}

# Capture: stop, the start of the text, the calls' arguments, and (input, output, cached).
REPLIES = {
    "llama-cpp/context_full_mid_generation": ("length", "You are a helpful", [], (245, 11, 24)),
    "llama-cpp/length": ("length", "Once upon a time,", [], (37, 5, 3)),
    "llama-cpp/parallel_tool_calls": ("done", "", [HELLO, NOTES], (345, 62, 175)),
    "llama-cpp/reasoning": ("length", " beautiful city", [], (20, 36, 0)),
    "llama-cpp/second_turn_cached": ("done", "The capital of Spain is Madrid.", [], (49, 8, 34)),
    "llama-cpp/text": ("done", "The capital of France is Paris.", [], (27, 8, 0)),
    "llama-cpp/tool_call": ("done", "", [HELLO], (271, 31, 3)),
    "llama-cpp/tool_call_length": ("length", "", ['{"path": "hello.'], (271, 21, 270)),
    "llama-cpp/tools_with_native_template": ("length", "Hello. I'm here to", [], (34, 6, 0)),
    "llama-cpp/unknown_model": ("length", "Hello! How", [], (33, 3, 26)),
    "ollama/context_overflow_history": ("length", "Hello! How", [], (17, 3, 0)),
    "ollama/length": ("length", "Once upon a time,", [], (14, 5, 0)),
    "ollama/parallel_tool_calls": ("done", "", [HELLO, NOTES], (273, 50, 0)),
    "ollama/second_turn_cached": ("length", "Spain is famous", [], (83, 16, 0)),
    "ollama/text": ("length", "The capital of France is Paris,", [], (27, 40, 0)),
    "ollama/tool_call": ("done", "", [{"path": "c.txt"}], (219, 31, 0)),
}
# Capture: the fault, and words of the message.
ERRORS = {
    "llama-cpp/bad_args_in_history": ("rejected", "Failed to parse tool call arguments"),
    "llama-cpp/context_overflow": ("overflow", "exceeds the available context size"),
    "ollama/bad_args_in_history": ("rejected", "invalid tool call arguments"),
    "ollama/context_overflow": ("passing", "empty reply.*larger context window"),
    "ollama/thinking_unsupported": ("rejected", "does not support thinking"),
    "ollama/tool_call_length": ("rejected", "empty reply: it ran out of tokens"),
    "ollama/tool_call_swallowed": ("passing", "empty reply.*faulty tool call"),
    "ollama/tools_unsupported": ("rejected", "does not support tools.*choose another"),
    "ollama/unknown_model": ("rejected", "'no-such-model' not found.*`nub models`"),
}
# Capture: the model asked about, and the window that the page tells.
PAGES = {
    "llama-cpp/models": ("any name", 2048),
    "llama-cpp/props": ("smol", 2048),
    "llama-cpp/props_native_template": ("smol", 256),
    "ollama/api_ps": ("smol-tools", 2048),
    "ollama/models": ("smol-tools", None),
}


def meta(name):
    return json.loads((CAPTURES / f"{name}.meta.json").read_text())


def answer(name):
    if (stream := CAPTURES / f"{name}.sse").exists():
        return Raw([stream.read_bytes()])
    return Failure(meta(name)["status"], (CAPTURES / f"{name}.json").read_bytes())


def parsed(arguments):
    return json.loads(arguments) if arguments.endswith("}") else arguments


def test_every_capture_is_replayed():
    names = {f"{p.parent.name}/{p.name.split('.')[0]}" for p in CAPTURES.glob("*/*.meta.json")}
    assert names == {*REPLIES, *ERRORS, *PAGES}


@pytest.mark.parametrize("name", REPLIES)
async def test_reply(name, endpoint, talk):
    stop, text, arguments, usage = REPLIES[name]
    endpoint.script(answer(name))
    chat = await talk()
    reply = await chat.ask("hi")
    assert (reply.stop, reply.text[: len(text) or None]) == (stop, text)
    assert [parsed(call.arguments) for call in reply.calls] == arguments
    assert (reply.usage.input, reply.usage.output, reply.usage.cache_read) == usage
    assert (chat.shown(), chat.shown("reasoning")) == (reply.text, reply.reasoning)
    assert not chat.seen("notice")


@pytest.mark.parametrize("name", ERRORS)
async def test_error(name, endpoint, talk):
    fault, words = ERRORS[name]
    tries = 3 if fault == "passing" else 1
    endpoint.script(*[answer(name)] * tries)
    with pytest.raises(ModelError, match=words) as raised:
        await (await talk()).ask("hi")
    assert (raised.value.fault, len(endpoint.requests)) == (fault, tries)


@pytest.mark.parametrize("name", PAGES)
async def test_page(name, endpoint, talk):
    model, window = PAGES[name]
    endpoint.pages[meta(name)["path"]] = answer(name)
    assert (await (await talk(model)).model.capabilities()).served_context == window


async def test_a_template_that_would_drop_the_tools_is_refused(endpoint, talk):
    endpoint.pages["/props"] = answer("llama-cpp/props_native_template")
    with pytest.raises(ModelError, match="does not support tools"):
        await (await talk()).ask("hi")
    assert not endpoint.requests


async def test_history_that_ollama_dropped_in_silence_is_reported(endpoint, talk):
    name = "ollama/context_overflow_history"
    endpoint.script(answer(name))
    chat = await talk()
    await chat.ask(*(message["content"] for message in meta(name)["request"]["messages"]))
    assert "read only 17 tokens" in chat.shown("notice")


async def test_an_effort_that_ollama_refuses_is_given_up_with_a_warning(endpoint, talk):
    endpoint.script(answer("ollama/thinking_unsupported"), "Hello")
    chat = await talk(effort="high")
    assert (await chat.ask("hi")).text == "Hello"
    assert "does not support thinking" in chat.shown("notice")
