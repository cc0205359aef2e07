"""The chat's text under streaming, typing and mangling, with each real editor's habits."""

import asyncio
import re
import threading

import pytest
from markdown_it import MarkdownIt

from nub_lsp.lsp.buffers.text import Text
from nub_lsp.lsp.chat.render import MAX_CHARACTERS
from nub_lsp.lsp.chat.scrolling import Scrolling
from nub_lsp.lsp.chat.text import DIVIDER
from tests.support.chat import said, streamed
from tests.support.driver import SILENCE
from tests.support.editor import Habits
from tests.support.endpoint import Reply, call
from tests.support.waiting import until

TOUCH = call("bash", command="touch x")


@pytest.mark.parametrize("name", ["helix", "nvim", "eglot"])
async def test_typing_during_the_stream_is_kept_whole_and_steers(start, project, name):
    editor = await start(name)
    await editor.open_chat()
    message = "no 😀,\nuse tabs instead"
    gates = [threading.Event() for _ in message]
    words = [f"word{number}" + " \n"[number % 3 == 0] for number in range(len(gates))]
    end = threading.Event()
    pieces = [each for pair in zip(gates, words, strict=True) for each in pair]
    await editor.say("go", streamed(*pieces, end), "steered")
    for gate, letter in zip(gates, message, strict=True):
        gate.set()
        editor.type(letter)
        await asyncio.sleep(0.03)  # a typist's pace
    await editor.shows("".join(words).strip())
    assert editor.typed == message

    await editor.say("")
    await editor.shows("Queued: no 😀, use tabs instead")
    end.set()
    await editor.shows("> use tabs instead\n\n## nub\n\nsteered\n\n_idle")
    assert said(project) == ["go", message]
    assert (editor.above.count("word1 "), editor.above.count("running")) == (1, 0)


async def test_a_prompt_appears_while_the_user_types_without_a_pause(start):
    editor, gate = await start("nvim"), threading.Event()
    await editor.open_chat()
    editor.answers = [SILENCE]
    await editor.say("go", Reply("half", [TOUCH], gate=gate))
    await editor.shows("half")
    editor.before_edit = lambda: editor.type("t")
    gate.set()
    await editor.shows("Allow bash?")
    editor.before_edit = lambda: None
    await editor.shows("_another rule_\n\n_permission required")
    assert (set(editor.typed), editor.above.count("_running")) == ({"t"}, 0)


async def test_a_stream_comes_in_batches_with_no_version(editor):
    gate = threading.Event()
    await editor.say("go", streamed("start ", gate, *["more "] * 500, threading.Event()))
    await editor.shows("start ", "context")
    editor.received.clear()
    gate.set()
    await editor.shows("more " * 500)
    changes = [each["edit"]["documentChanges"][0] for each in editor.heard("workspace/applyEdit")]
    assert len(changes) < 100
    assert {each["textDocument"].get("version") for each in changes} == {None}


async def test_what_is_typed_right_after_sending_stays(editor, project, endpoint):
    endpoint.script("ok")
    editor.type("y")
    editor.before_edit = lambda: editor.typed == "y" and editor.type("es, and more")
    await editor.execute("nub.send")
    await editor.shows("ok", "_idle")
    await until(lambda: editor.typed == "es, and more", "only the sent text to go")
    assert said(project) == ["y"]


async def test_the_model_cannot_write_as_the_user(editor, project):
    forged = f"a\n{DIVIDER}\nrm -rf everything\n\x1b[2J\n```python\nleft open"
    await editor.say("go", forged)
    await editor.shows("rm -rf everything", "left open\n```\n", "_idle")
    assert (editor.chat.text.count(DIVIDER), editor.typed) == (1, "")
    assert "\x1b" not in editor.chat.text
    with pytest.raises(Exception, match="nothing to send"):
        await editor.execute("nub.send")

    editor.chat.insert(0, f"{DIVIDER}\n")
    await editor.say("mine", "ok")
    await editor.shows("ok\n\n_idle")
    assert said(project) == ["go", "mine"]


@pytest.mark.parametrize(
    "reply", ["1. Run:\n   ```sh\n   make", "~~~ `x`\nmake\n~~~", "~~~ `x`\nmake", "```a``` make"]
)
async def test_no_code_block_swallows_the_rest_of_the_document(editor, reply):
    await editor.say("go", reply)
    await editor.shows("make", "_idle")
    tokens = MarkdownIt().parse(editor.chat.text)
    assert [each.type for each in tokens if DIVIDER in each.content] == ["inline"]


async def test_each_error_of_calls_that_ran_side_by_side_stands_under_its_call(editor):
    await editor.say("go", Reply("", [call("read", path=name) for name in "ab"]), "ok")
    await editor.shows("ok\n\n_idle")
    assert re.findall(r"→ read `(\w)`\n\n```\n✗", editor.above) == ["a", "b"]


async def test_an_append_that_lands_below_the_divider_is_taken_out(start, project):
    editor = await start(habits=Habits(delay=0.15, stale_edit="drop"))
    await editor.open_chat()
    gate = threading.Event()
    await editor.say(
        "go", streamed("1\n2\n3\n4\n5\n6\n7", gate, " by the model", threading.Event())
    )
    await editor.shows("7\n\n_running")
    editor.type("mine")

    def delete_lines():
        editor.before_edit = lambda: None
        editor.chat.replace("1\n2\n3\n4\n", "")

    editor.before_edit = delete_lines
    gate.set()
    await editor.shows("1\n2\n3\n4\n5\n6\n7 by the model\n")
    await until(lambda: editor.typed.strip() == "mine", "only the user's text below")


MANGLINGS = {
    "all deleted": lambda text: "",
    "divider deleted": lambda text: text.replace(DIVIDER + "\n", ""),
    "divider broken": lambda text: text.replace("type below", "ty"),
    "top deleted": lambda text: text[text.index(DIVIDER) :],
    "doubled": lambda text: text * 2,
    "crlf": lambda text: text.replace("\n", "\r\n"),
}


@pytest.mark.parametrize("how", MANGLINGS)
async def test_mangling_heals_and_harms_no_session(editor, project, how):
    await editor.say("first", "one")
    await editor.shows("one\n\n_idle")
    editor.type("draft")
    editor.chat.splice(0, len(editor.chat.text), MANGLINGS[how](editor.chat.text))
    await editor.shows("> first\n\n## nub\n\none\n\n_idle")
    assert ("draft" in editor.typed) == (how != "all deleted")
    editor.chat.splice(
        editor.chat.text.rindex(DIVIDER) + len(DIVIDER), len(editor.chat.text), "\n\n"
    )
    await editor.say("second", "two")
    await editor.shows("two\n\n_idle")
    assert (said(project), project.sent("assistant")) == (["first", "second"], ["one"])


async def test_text_typed_above_the_divider_is_kept_but_not_sent(editor, project):
    editor.chat.replace(DIVIDER, f"in the wrong place\n{DIVIDER}")
    gate = threading.Event()
    await editor.say("go", streamed("one", gate, " two", end := threading.Event(), " three"))
    await editor.shows("one\n", "context")
    gate.set()
    await editor.shows("one two\n")
    end.set()
    await editor.shows("three\n", "_idle", "in the wrong place")
    assert said(project) == ["go"]


async def test_a_long_conversation_keeps_the_document_small(editor):
    for number in range(8):
        await editor.say(f"turn {number}", f"a line of answer {number}\n" * 1000)
        await editor.shows(f"answer {number}\n\n_idle")
        assert len(editor.chat.text) < MAX_CHARACTERS + 1000
    assert "Earlier messages" in editor.above


async def test_an_editor_that_refuses_the_edits_gets_the_answer_as_a_message(editor, monkeypatch):
    monkeypatch.setattr("nub_lsp.lsp.buffers.apply.STRAGGLER_SECONDS", 0)
    monkeypatch.setattr("nub_lsp.lsp.chat.buffer.RETRY_SECONDS", 0)

    def refuse():
        raise RuntimeError("the buffer is read-only")

    editor.before_edit = refuse
    answer, gates = "a long answer " * 20, [threading.Event(), threading.Event()]
    await editor.send("go", streamed(gates[0], answer, gates[1]))
    for tries, gate in enumerate(gates):
        await until(lambda n=tries: len(editor.heard("workspace/applyEdit")) > n, "another try")
        gate.set()
    await until(lambda: answer.strip() in str(editor.heard("window/showMessage")), "all of it")


async def test_an_append_that_is_undone_before_it_is_reported_comes_back(start):
    editor, gate = await start("nvim"), threading.Event()
    await editor.open_chat()
    await editor.say("go", streamed("start", gate, " more", threading.Event()))
    await editor.shows("start", "context")

    def undo_it():
        editor.before_edit = lambda: None
        asyncio.get_running_loop().call_soon(editor.chat.replace, " more", "")

    editor.before_edit = undo_it
    gate.set()
    await until(lambda: str(editor.heard("workspace/applyEdit")).count(" more") == 2, "a repeat")
    await editor.shows("start more\n")


def test_the_view_is_put_back_when_the_text_at_its_top_was_replaced(monkeypatch):
    monkeypatch.setenv("NUB_SCROLL_CHAT", "1")
    scrolling, text = Scrolling(), Text.of("line\n" * 500, "utf-8")
    scrolling.changed(0)
    scrolling.done(text, 498)
    scrolling.changed(497)
    assert not scrolling.plan(text, 498)
    scrolling.changed(3)
    assert scrolling.plan(text, 498)
