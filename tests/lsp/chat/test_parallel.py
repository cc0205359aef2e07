"""Parallel work in an editor with plain LSP."""

import threading

from tests.support.endpoint import Reply, call
from tests.support.waiting import until


async def test_a_comment_is_done_in_the_background_and_applied_by_a_code_action(editor, project):
    buffer = editor.open("a.py", "# nub: rename it\nold = 1\n")
    project.endpoint.script(call("edit", path="a.py", old_string="old", new_string="new"), "Done.")
    await editor.choose("nub: Do this in the background", buffer)
    await editor.shows("- task 1: rename it · ready")
    assert "old = 1" in project.sent("user")[0]
    assert buffer.text == "# nub: rename it\nold = 1\n"
    await editor.choose("nub: Apply task 1", buffer)
    await until(lambda: buffer.text == "new = 1\n", "the task's change, without the comment")


async def test_a_running_session_is_left_and_stopped_by_code_actions(editor):
    await editor.say("the long job", Reply("half", gate=threading.Event()))
    await editor.shows("half")
    await editor.choose("nub: New session", editor.chat)
    await editor.shows("- session: the long job · running")
    await editor.choose("nub: Stop session", editor.chat)
    await editor.shows('"the long job" was stopped')


async def test_a_tasks_question_shows_in_the_status_and_holds_up_no_other_work(editor, project):
    buffer = editor.open("a.py", "old = 1\n")
    await editor.say("/background ask me", call("question", question="Which?"))
    await editor.shows("_idle, question pending elsewhere")
    await editor.choose("nub: Review uncommitted changes", buffer)
    await editor.shows("> /review", "Which?")
