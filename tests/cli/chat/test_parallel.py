from threading import Event

import pytest

from tests.support.endpoint import Reply, call

pytestmark = pytest.mark.real


def test_a_task_is_listed_asks_by_name_and_is_applied(chat, project, endpoint):
    gate = Event()
    endpoint.script(Reply("Looking.", [call("bash", command="touch made")], gate=gate), "Done.")
    chat.send("/background make it")
    chat.see("∥ task 1: make it · running")
    chat.press("C-d")
    chat.see("leaving stops the work")
    gate.set()
    chat.see("[task 1: make it] Allow bash?")
    chat.see("⚠ permission required")
    chat.send("/help")
    chat.see("[task 1: make it] Allow bash? bash touch made")  # as its block has scrolled away
    chat.see("y: Allow")
    assert "nub: waiting for you" in chat.tmux("display", "-p", "#{pane_title}")
    chat.press("y", "Enter")
    chat.see("∥ task 1: make it · ready")
    chat.send("/tasks apply 1")
    chat.see("applied task 1 to 1 file: made")
    assert (project / "made").exists()


def test_a_new_session_starts_while_the_first_runs_on(chat, endpoint):
    gate = Event()
    endpoint.script(Reply("The first answer.", gate=gate))
    chat.send("the long job")
    chat.see("The first answer.")
    chat.send("/new")
    chat.see("∥ session: the long job · running")
    chat.ask("a quick one", "The second answer.")
    gate.set()
    chat.see('"the long job" is done')

    endpoint.script(call("bash", command="touch made"))
    chat.send("make it")
    chat.see("y: Allow")
    chat.send("/new")
    chat.see("[a quick one] Allow bash?")


def test_ctrl_c_skips_a_tasks_question_and_exit_leaves(chat, project, endpoint):
    endpoint.script(call("question", question="Which?"), "Done.")
    chat.send("/background ask me")
    chat.see("Enter answers")
    chat.press("C-c")
    chat.see("∥ task 1: ask me · ready")
    assert "skipped" in project.sent("tool")[0]
    chat.send("/exit")
    chat.ends_with(0)
