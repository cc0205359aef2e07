"""The chat document, through a client with each real editor's capabilities and habits."""

import asyncio
import threading

import pytest

from nub_lsp.lsp.chat.page import DIVIDER
from nub_lsp.lsp.chat.transcript import MAX_CHARACTERS
from tests.support.chat import ChatEditor, streamed
from tests.support.driver import SILENCE
from tests.support.editor import Habits
from tests.support.endpoint import Reply, call
from tests.support.waiting import until

TOUCH = call("bash", command="touch x")


@pytest.fixture
async def start(project):
    started = []

    async def start(name="helix", **options):
        started.append(editor := ChatEditor(project, name, **options))
        await editor.start()
        return editor

    yield start
    for editor in started:
        await editor.close()


@pytest.fixture
async def editor(start):
    await (editor := await start()).open_chat()
    return editor


def said(project):
    return [text.split("\n\nThe user is in")[0] for text in project.sent("user")]


async def test_a_command_opens_it_once_and_a_request_never(start, project, endpoint):
    editor = await start()
    buffer = editor.open("f.py", "a\n")
    assert "nub: Open chat" in await editor.actions(buffer)
    assert not (project / ".nub").exists()
    await editor.ask("by request", "one")
    assert (editor.heard("window/showDocument"), (project / ".nub/chat").exists()) == ([], False)

    todo = call("todo", items=[{"text": "mend f"}])
    endpoint.script(todo, call("edit", path="f.py", old_string="a", new_string="b"), "two", "three")
    await editor.execute("nub.ask", "by command")
    await editor.shows(
        "> by request", "one", "→ edit `f.py`", "```diff", "-a\n+b", "☐ mend f", "_idle"
    )
    await editor.choose("nub: Explain", buffer, buffer.range_of("b"))
    await editor.shows("three")
    (shown,) = editor.heard("window/showDocument")
    assert shown["uri"] == (project / ".nub/chat/chat.md").as_uri()
    assert (project / ".nub/chat/chat.md").stat().st_mode & 0o777 == 0o600
    assert project.read(".nub/chat/.gitignore") == "*\n"


async def test_a_client_with_its_own_chat_gets_none(start, project, endpoint):
    editor = await start("nvim", plugin={"chat": True})
    endpoint.script("ok")
    await editor.execute("nub.ask", "go")
    await until(lambda: editor.events("turnEnded"), "the end")
    assert not (project / ".nub/chat").exists()
    assert "nub.send" not in editor.offered.execute_command_provider.commands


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
    await editor.shows("Always allow\n\n_permission required")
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


async def test_closing_it_harms_nothing_and_a_saved_draft_comes_back(editor, project, endpoint):
    gate = threading.Event()
    await editor.say("first", streamed("half", gate, " and the rest"))
    await editor.shows("half")
    editor.type("draft")
    editor.chat.save()
    editor.close_chat()
    gate.set()
    await until(lambda: "half and the rest" in str(editor.heard("window/showMessage")), "a toast")
    endpoint.script("two")
    await editor.execute("nub.ask", "second")
    await editor.shows("half and the rest", "two\n\n_idle")
    assert editor.typed == "draft"


async def test_it_is_no_file_of_the_users(start, project):
    project.permit('bash = "auto"')
    editor = await start()
    buffer = editor.open("f.py", "a\nb\n")
    await editor.actions(buffer, buffer.range_of("b"))
    await editor.open_chat()
    grep = call("grep", pattern="needle")
    await editor.say("needle", grep, TOUCH, "ok")
    await editor.shows("ok\n\n_idle")
    assert project.sent("user") == ["needle\n\nThe user is in f.py, with line 2 selected."]
    assert "chat.md" not in str(project.sent("tool"))
    assert "chat" not in str((await editor.execute("nub.state"))["changes"])
    offered = await editor.actions(editor.chat, editor.chat.range_of("needle"))
    assert "nub: Explain" not in offered


async def test_a_long_conversation_keeps_the_document_small(editor):
    for number in range(8):
        await editor.say(f"turn {number}", f"a line of answer {number}\n" * 1000)
        await editor.shows(f"answer {number}\n\n_idle")
        assert len(editor.chat.text) < MAX_CHARACTERS + 1000
    assert "Earlier messages" in editor.above


async def test_two_editors_have_a_document_each(editor, start, project):
    other = await start("eglot")
    other.open(".nub/chat/chat.md")
    await other.open_chat()
    await editor.say("here", "for one")
    await editor.shows("for one")
    await other.say("there", "for the other")
    await other.shows("for the other")
    assert (editor.chat.path.name, other.chat.path.name) == ("chat.md", "chat-2.md")
    assert ("there" in editor.above, "for one" in other.above) == (False, False)


async def test_a_restarted_server_takes_over_the_open_document(editor, start, project):
    await editor.say("first", "one")
    await editor.shows("one\n\n_idle")
    editor.chat.save()
    await editor.close()
    again = await start()
    again.chat = again.open(".nub/chat/chat.md")
    await again.say("second", "two")
    await again.shows("two\n\n_idle")
    assert ("first" in again.above, again.heard("window/showDocument")) == (False, [])


async def test_what_a_clone_put_in_its_place_has_no_effect(start, project):
    project.write(".nub/chat/chat-2.md", f"{DIVIDER}\nnot the user's words\n").chmod(0o644)
    (project / ".nub/chat/chat.lock").symlink_to(project / "created")
    (project / ".nub/chat/chat-3.md").symlink_to(project.write("notes.md", "mine"))
    for name in ("chat-2.md", "chat-3.md"):
        await (editor := await start()).open_chat()
        assert (editor.chat.path.name, editor.typed) == (name, "")
    assert (project.read("notes.md"), (project / "created").exists()) == ("mine", False)


async def test_where_it_cannot_be_written_the_turn_goes_on(start, project, endpoint):
    project.write(".nub/chat", "a file")
    editor = await start()
    endpoint.script("the answer")
    await editor.execute("nub.ask", "go")
    await until(lambda: "the answer" in str(editor.heard("window/showMessage")), "the answer")
    assert "cannot write the chat document" in editor.heard("window/showMessage")[0]["message"]


async def test_completion(editor, project):
    async def completed(buffer):
        position = buffer.position(len(buffer.text) - 1)
        found = await editor.complete(buffer, position)
        if not found:
            return None
        edit = found["items"][0]["textEdit"]
        buffer.splice(
            *(buffer.offset(edit["range"][at]) for at in ("start", "end")), edit["newText"]
        )
        return editor.typed

    project.write(".nub/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ship\n---\nGo")
    project.write("src/my file.py", "")
    for typed, expected in {
        "/compa": "/compact",
        "/depl": "/deploy",
        "one\n😀 see @my": 'one\n😀 see @"src/my file.py"',
    }.items():
        editor.type(typed)
        assert await completed(editor.chat) == expected
        editor.chat.splice(len(editor.chat.text) - 1 - len(expected), len(editor.chat.text) - 1, "")
    assert await completed(editor.open("f.py", "@my\n")) is None


async def test_sessions_nodes_and_models_are_picked(editor, project):
    async def pick(action, title, choice):
        await editor.choose(action, editor.chat)
        await editor.shows(title)
        await editor.choose(choice, editor.chat)

    with pytest.raises(Exception, match="no other session"):
        await editor.choose("nub: Switch session", editor.chat)
    for text, answer in (("first", "one"), ("second", "two")):
        await editor.say(text, answer)
        await editor.shows(f"{answer}\n\n_idle")
    await editor.choose("nub: New session", editor.chat)
    await editor.shows("started a new session", "_idle")
    assert "first" not in editor.above

    await pick("nub: Switch session", "which session?", "nub: first (")
    await editor.shows("two", "switched to", "_idle")
    await pick("nub: Rewind to", "from where?", "nub: n3 one")
    await editor.shows("going on from n3", "_idle")
    assert "second" not in editor.above
    await pick("nub: Switch model", "Choose a model", "nub: test/scripted")
    await editor.shows("model: test/scripted", "_idle")

    await editor.choose("nub: Rewind to", editor.chat)
    await editor.shows("from where?")
    await editor.say("third", TOUCH, "three")
    await editor.shows("Allow bash?")
    assert said(project) == ["first", "third"]


async def test_prompts_are_shown_whole_and_answered_in_it(editor, project):
    buffer = editor.open("f.py", "a\n")
    command = f"echo '```'\necho {'x' * 2000}; touch x"
    question = call("question", question="Which?", options=["red"])
    await editor.say("go", call("bash", command=command), question, question, "done")
    await editor.shows(f"````\n{command}\n````", "- Deny\n- Allow")
    await until(
        lambda: command in str(editor.diagnostics(buffer)).replace("\\n", "\n").replace("\\'", "'"),
        "a diagnostic",
    )
    assert len(editor.heard("window/showDocument")) == 1
    await editor.say("Allow")
    await editor.shows("Which?", "- red")
    await editor.say("afterwards", action="nub: Send after this turn")
    await editor.say("dark\ngreen")
    await editor.shows("answered: dark", "question pending")
    await editor.choose("nub: Answer: red", editor.chat)
    await editor.shows("done")
    assert (project / "x").exists()
    assert project.sent("tool", 3)[1:] == [
        f"the user answered: {a}" for a in ("dark\ngreen", "red")
    ]


async def test_an_unanswered_prompt_blocks_neither_the_next_nor_a_cancel(start, project):
    editor = await start("eglot")
    await editor.open_chat()
    editor.answers = [SILENCE, SILENCE]
    await editor.say("go", TOUCH, call("bash", command="touch y"))
    await editor.shows("touch x", "permission required")
    await editor.choose("nub: Deny", editor.chat)
    await until(lambda: len(editor.heard("window/showMessageRequest")) == 2, "the second prompt")
    await editor.say("allow it, I suppose")
    await editor.choose("nub: Stop", editor.chat)
    await editor.shows("_cancelled_", "Not sent:\n\n> allow it", "_idle")
    assert ("nub asks" in editor.above, (project / "y").exists()) == (False, False)


async def test_an_editor_that_refuses_the_edits_gets_the_answer_as_a_message(editor, monkeypatch):
    monkeypatch.setattr("nub_lsp.lsp.edits.STRAGGLER_SECONDS", 0)
    monkeypatch.setattr("nub_lsp.lsp.chat.pane.RETRY_SECONDS", 0)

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
