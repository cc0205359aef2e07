"""What docs/protocol.md promises to a client that announces `transcript` and `sessions`."""

import asyncio
import threading

from tests.support.endpoint import Reply
from tests.support.waiting import until

MODERN = {"chat": True, "transcript": True, "sessions": True}


async def texts(editor, **params):
    return [item["text"] for item in (await editor.request("nub/transcript", **params))["items"]]


async def test_a_result_arrives_before_the_events_that_it_does_not_hold(open_editor):
    editor = await open_editor(plugin=MODERN)
    items_before_the_page = []
    page = editor.client.protocol.send_request("nub/transcript", {})
    page.add_done_callback(lambda _: items_before_the_page.append(editor.events("item")))
    await editor.ask("/tree")
    assert (await asyncio.wrap_future(page))["items"] == []
    assert items_before_the_page == [[]]
    assert editor.events("item")


async def test_a_session_that_was_left_empty_can_be_gone_back_to(open_editor):
    editor = await open_editor(plugin=MODERN)
    first = (await editor.request("nub/state"))["session"]["id"]
    await editor.ask("/new")
    await editor.ask("hi", "hello", sessionId=first)
    assert (await texts(editor, sessionId=first))[-2:] == ["hi", "hello"]


async def test_a_cancel_takes_a_part_of_an_id_as_other_requests_do(open_editor):
    editor = await open_editor(plugin=MODERN)
    started = await editor.send("go", Reply("half", gate=threading.Event()))
    await until(lambda: editor.events("text"), "text")
    assert (await editor.request("nub/cancel", sessionId="nosuch"))["returned"] == []
    await editor.request("nub/cancel", sessionId=started["sessionId"][-4:])
    assert (await editor.ended())["reason"] == "cancelled"


async def test_a_message_that_is_sent_again_moves_to_the_end(open_editor):
    editor = await open_editor(plugin=MODERN)
    await editor.send("go", Reply("half", gate=threading.Event()))
    await until(lambda: editor.events("text"), "text")
    for name in ("a", "b"):
        await editor.request("nub/prompt", text=name, id=name)
    await editor.request("nub/cancel")
    await editor.ended()

    await editor.send("b", Reply("one", gate=(gate := threading.Event())), "two", id="b")
    await until(lambda: editor.project.sent("user")[-1] == "b", "the request")
    await editor.request("nub/prompt", text="a", id="a")
    gate.set()
    await editor.ended()
    assert await texts(editor) == ["go", "half", "cancelled", "b", "one", "a", "two"]
