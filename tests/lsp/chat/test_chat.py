"""When the chat document opens, and what can be done in it."""

import threading

import pytest

from nub_lsp.lsp.chat.text import DIVIDER
from tests.support.chat import said, streamed
from tests.support.driver import SILENCE
from tests.support.endpoint import Failure, call
from tests.support.systems import is_private
from tests.support.waiting import until

TOUCH = call("bash", command="touch x")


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
    assert is_private(project / ".nub/chat/chat.md")
    assert project.read(".nub/chat/.gitignore") == "*\n"


async def test_a_client_with_its_own_chat_gets_none(start, project, endpoint):
    editor = await start("nvim", plugin={"chat": True})
    endpoint.script("ok")
    await editor.execute("nub.ask", "go")
    await until(lambda: editor.events("turnEnded"), "the end")
    assert not (project / ".nub/chat").exists()
    assert "nub.send" not in editor.offered.execute_command_provider.commands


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


async def test_the_chat_does_not_count_as_one_of_the_users_files(start, project):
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
    assert "chat.md" not in str((await editor.execute("nub.state"))["changes"])
    offered = await editor.actions(editor.chat, editor.chat.range_of("needle"))
    assert "nub: Explain" not in offered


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


async def test_commands_and_files_are_completed_below_the_divider(editor, project):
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
    await pick("nub: Choose model", "Choose a model", "nub: test/scripted")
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


async def test_a_plan_opens_and_its_unsaved_text_is_approved(editor, project, endpoint):
    await editor.say("/plan tidy", "1. Tidy")
    await until(lambda: any("/plans/" in uri for uri in editor.buffers), "the plan to open")
    plan = next(buffer for uri, buffer in editor.buffers.items() if "/plans/" in uri)
    plan.replace("Tidy", "Tidy, my way")
    await editor.shows("then /approve", "_idle")
    endpoint.script("all done")
    await editor.choose("nub: Approve the plan", plan)
    await editor.shows("all done")
    assert "Tidy, my way" in project.sent("user")[-1]


async def test_the_draft_can_be_the_reason_for_a_refusal(editor, project):
    editor.answers = [SILENCE]
    await editor.say("go", TOUCH, "understood")
    await editor.shows("Deny: _your reason_")
    await editor.say("not there", action="nub: Refuse")
    await editor.shows("understood")
    assert project.sent("tool")[0].endswith("said: not there")


async def test_a_code_action_retries_a_failed_turn(editor, project):
    project.write("a.txt", "text\n")
    await editor.say("see @a.txt", Failure(400, {"error": {"message": "no luck"}}), "Seen.")
    await editor.shows("Attached: a.txt", "no luck", "`nub: Retry`")
    await editor.choose("nub: Retry", editor.chat)
    await editor.shows("Seen.", "_idle")
    assert "nub: Retry" not in editor.above
    assert len(project.sent("user")) == 1
