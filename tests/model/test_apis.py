"""What holds for every API. The endpoint checks each request against the provider's SDK."""

import asyncio
import json
import threading

import pytest

from nub_lsp.core.errors import ModelError
from nub_lsp.core.messages import AssistantMessage, Image, ToolCall, ToolResult, UserMessage
from tests.support.endpoint import Call, Failure, Reply, call

PICTURE = Image(media_type="image/png", data="iVBORw0KGgoAAAA1")
OTHER_PICTURE = Image(media_type="image/jpeg", data="/9j/4AAQSkZJRgA2")
LENGTH = {"responses": "max_output_tokens", "anthropic": "max_tokens"}
ALL_APIS = ("chat", "responses", "anthropic", "ollama")

pytestmark = pytest.mark.xdist_group("sdk")  # so that only one process spends seconds importing


@pytest.fixture(autouse=True)
def _held_to_the_sdk(endpoint, request):
    if "api" in request.fixturenames:
        from tests.support.endpoint import sdk

        endpoint.rules.append(sdk.rule(request.getfixturevalue("api")))


def called(*calls, **fields):
    made = [ToolCall(id=i, name=name, arguments=arguments) for i, name, arguments in calls]
    results = [ToolResult(call_id=c.id, name=c.name, text="result") for c in made]
    return [AssistantMessage(calls=made, **fields), *results]


async def test_a_turn_with_calls(api, endpoint, talk):
    calls = [call("read", path="é.py"), call("read", path="b")]
    endpoint.script(Reply("Looking.", calls, usage=(100, 7, 60)), "Done\u2028\u2029\x85.")
    chat = await talk(api=api, effort="high", caps={"max_output": 4000})
    first, second = await chat.ask("hi"), await chat.ask()
    assert [(c.name, json.loads(c.arguments)) for c in first.calls] == [
        ("read", {"path": "é.py"}),
        ("read", {"path": "b"}),
    ]
    assert (first.text, first.stop, first.model) == ("Looking.", "done", "test/scripted")
    assert (first.usage.input, first.usage.output) == (100, 7)
    assert first.usage.cache_read == (0 if api == "ollama" else 60)
    assert chat.shown() == first.text + second.text == "Looking.Done\u2028\u2029\x85."
    assert b"4000" in endpoint.bodies[0]
    assert not chat.seen("retrying")


async def test_each_request_extends_the_one_before(api, endpoint, talk):
    endpoint.script(Reply("a", [call("read")]), call("read"), "b", "c")
    chat = await talk(api=api)
    for additions in (["hi"], [], ["steer"], ["more", "and more"]):
        await chat.ask(*additions)
    marker = b',"cache_control":{"type":"ephemeral"}'  # moves on, and is no part of the prefix
    bodies = [body.replace(marker, b"") for body in endpoint.bodies]
    assert all(bodies[n + 1].startswith(bodies[n].removesuffix(b"]}")) for n in range(3))


AWKWARD = {
    "two user messages": ["one", "two"],
    "user after results": ["hi", *called(("c1", "read", "{}")), "stop that"],
    "cancelled before a word": ["hi", AssistantMessage(stop="cancelled"), "again"],
    "cancelled in mid-word": ["hi", AssistantMessage(text="He", stop="cancelled"), "again"],
    "blank text": ["hi", *called(("c1", "read", "{}"), text="\n")],
    "cut arguments": ["hi", *called(("c1", "read", '{"path": "a'), stop="length")],
    "arguments no object": ["hi", *called(("c1", "read", "[1]"), ("c2", "read", '{"a": NaN}'))],
    "invented name": ["hi", *called(("c1", "multi.use tool", "{}"), ("c2", "", "{}"))],
    "foreign ids": ["hi", *called(("functions.read:0", "read", "{}"), ("x" * 99, "read", "{}"))],
    "repeated id": ["hi", *called(("c1", "read", "{}")), *called(("c1", "read", "{}"))],
    "escaped surrogate": ["hi", *called(("c1", "read", '{"path": "\\ud83d"}'))],
    "empty result": [
        "hi",
        called(("c1", "read", "{}"))[0],
        ToolResult(call_id="c1", name="read", text="", is_error=True),
    ],
}


async def test_any_history_is_accepted(api, endpoint, talk):
    chat = await talk(api=api)
    for name, history in AWKWARD.items():
        endpoint.script(name)
        chat.messages = []
        assert (await chat.ask(*history)).text == name
    assert not chat.seen("retrying")


async def test_a_call_without_arguments(api, endpoint, talk):
    endpoint.script(Call("read", ""), "ok")
    chat = await talk(api=api)
    assert (await chat.ask("hi")).calls[0].arguments == "{}"
    assert (await chat.ask()).text == "ok"


async def test_a_reply_cut_by_the_token_limit(api, endpoint, talk):
    calls = [] if api == "ollama" else [Call("read", '{"path": "a')]
    endpoint.script(Reply("So", calls, finish=LENGTH.get(api, "length")), "ok")
    chat = await talk(api=api)
    reply = await chat.ask("hi")
    assert (reply.stop, [c.arguments for c in reply.calls]) == (
        "length",
        [c.arguments for c in calls],
    )
    assert (await chat.ask("go on")).text == "ok"


async def test_an_empty_reply_names_the_remedy(api, endpoint, talk):
    endpoint.script(*[Reply(" ", reasoning="Hm.")] * 3)
    with pytest.raises(ModelError, match=r"empty reply.*try again"):
        await (await talk(api=api)).ask("hi")


async def test_text_is_shown_as_it_arrives_and_a_cancel_leaves_the_model_usable(
    api, endpoint, talk
):
    endpoint.script(Reply("Hello", gate=threading.Event()), "Again")
    chat = await talk(api=api)
    asking = asyncio.create_task(chat.ask("hi"))
    await chat.until(lambda: chat.shown() == "Hello")
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking
    assert (await chat.ask("hi")).text == "Again"


@pytest.mark.parametrize("first", ALL_APIS)
async def test_another_provider_takes_over_without_the_reasoning(first, api, endpoint, talk):
    endpoint.script(Reply("Looking.", [call("read")], reasoning="Private."), "Done.")
    rules, endpoint.rules = endpoint.rules, []
    before = await talk(name="first", api=first)
    assert (await before.ask("hi")).reasoning == before.shown("reasoning") == "Private."
    endpoint.rules = rules
    after = await talk(api=api)
    assert (await after.ask(*before.messages)).text == "Done."
    assert b"Looking." in endpoint.bodies[1]
    assert b"Private" not in endpoint.bodies[1]


def with_pictures():
    asked, first, second = called(("c1", "read", "{}"), ("c2", "read", "{}"))
    shown = first.model_copy(update={"images": (OTHER_PICTURE,)})
    return [UserMessage(images=[PICTURE]), asked, shown, second]


def pictures_in(body):
    return [picture for picture in (PICTURE, OTHER_PICTURE) if picture.data.encode() in body]


async def test_images_reach_the_model(api, endpoint, talk):
    endpoint.script("I see.")
    await (await talk(api=api)).ask(*with_pictures())
    assert [pictures_in(body) for body in endpoint.bodies] == [[PICTURE, OTHER_PICTURE]]


async def test_a_model_without_sight_gets_a_note(api, endpoint, talk):
    endpoint.script("I do not see.")
    await (await talk(api=api, caps={"images": False})).ask(*with_pictures())
    assert not pictures_in(endpoint.bodies[0])
    assert endpoint.bodies[0].count(b"An image is left out") == 2


@pytest.mark.parametrize(
    ("status", "words"),
    [(400, "dimensions exceed 2000 pixels"), (413, "request_too_large"), (500, "needs an mmproj")],
)
async def test_refused_images_are_left_out_from_then_on(status, words, api, endpoint, talk):
    endpoint.script(Failure(status, {"error": {"message": words}}), "Blind.", "A new one.")
    chat = await talk(api=api)
    assert (await chat.ask(UserMessage(text="hi", images=[PICTURE] * 21))).text == "Blind."
    await chat.ask(UserMessage(images=[OTHER_PICTURE]))
    assert list(map(pictures_in, endpoint.bodies)) == [[PICTURE], [], [OTHER_PICTURE]]
    assert words in chat.shown("notice")


async def test_images_stay_when_they_were_not_the_cause(endpoint, talk):
    endpoint.script(*[Failure(400, {"error": "Something else"})] * 2, "I see.")
    chat = await talk()
    with pytest.raises(ModelError, match="Something else"):
        await chat.ask(UserMessage(images=[PICTURE]))
    await chat.ask()
    assert pictures_in(endpoint.bodies[-1]) == [PICTURE]
    assert not chat.seen("notice")


async def test_the_sdk_check_has_teeth(api, endpoint, talk):
    endpoint.script("Never sent.")
    with pytest.raises(ModelError, match=r"not the SDK's type.*invented"):
        await (await talk(api=api, body={"invented": 1})).ask("hi")
