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
