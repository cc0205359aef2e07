"""Nothing that the user wrote or read is lost, and a failed turn can be retried."""

import os
import signal
from threading import Event

import pytest

from tests.support.chat import streamed
from tests.support.endpoint import Failure, Reply

pytestmark = pytest.mark.real


def test_the_draft_the_queue_and_half_an_answer_survive_a_kill(start, endpoint):
    endpoint.script(Reply("Half an answer", gate=Event()))
    first = start()
    first.send("go")
    first.see("Half an answer")
    first.send("was queued", "M-Enter")
    first.see("next: was queued")
    first.type("a draft")
    first.has_input("a draft")
    start().has_input("Message nub")  # a second terminal leaves it to the first
    os.kill(first.pid, signal.SIGKILL)
    first.expect(lambda: first.tmux("display", "-p", "#{pane_dead}") == "1\n", "its end")

    later = start("nub", "resume")
    later.has_input("a draft")
    for text in ("Half an answer", "interrupted", "not sent: was queued"):
        later.see(text)


def test_a_key_retries_a_failed_turn_and_the_wait_is_shown(chat, project, endpoint):
    project.write("my notes.txt", "NOTED\n")
    endpoint.script(Failure(400, {"error": {"message": "no"}}), streamed(gate := Event(), "Here."))
    chat.send("see @my notes.txt now")
    chat.see("+ my notes.txt")
    chat.see("Alt+R or /retry")
    chat.press("M-r")
    chat.see("running: waiting for the model, ")
    gate.set()
    chat.see("Here.")
    chat.gone("Alt+R")
    assert "".join(project.sent("user")).count("NOTED") == 1
