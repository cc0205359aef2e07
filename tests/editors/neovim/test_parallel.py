import threading

import pytest

from tests.support.endpoint import Reply, call

pytestmark = pytest.mark.real


def test_a_task_is_listed_and_applied_while_another_session_runs(project, start):
    gate = threading.Event()
    project.endpoint.script(Reply("Half an answer.", gate=gate))
    nvim = start()
    nvim.ask("the long job")
    nvim.see("Half an answer.")
    nvim.command("Nub new")
    nvim.see("∥ session: the long job")
    nvim.unsee("Half an answer.")

    project.endpoint.script(call("write", path="made.txt", content="made\n"), "Written.")
    nvim.command("Nub background make it")
    nvim.see("task 1: make it · ready")
    nvim.command("Nub tasks")
    nvim.pick("task 1")
    nvim.pick("apply")
    nvim.see("applied task 1")
    assert project.read("made.txt") == "made\n"
    nvim.unsee("Written.")
    gate.set()
    nvim.see('"the long job" is done')


def test_a_tasks_question_says_how_to_answer_it_and_takes_no_message(project, start, gate):
    project.endpoint.script(Reply(calls=[call("question", question="Which?")], gate=gate))
    nvim = start(columns=160)
    nvim.command("Nub background ask me")
    nvim.expect(lambda: project.endpoint.requests, "the task's request")
    nvim.command("Nub open")
    nvim.type("for this session")
    nvim.holds("nub://input", ["for this session"])
    gate.set()
    nvim.see("or :Nub answer in your own words")
    project.endpoint.script("Heard.", "Done.")
    nvim.type("\r")
    nvim.see_answer("Heard.")
    nvim.command("Nub answer the pale one")
    nvim.see("task 1: ask me · ready")
    assert project.sent("tool") == ["the user answered: the pale one"]
