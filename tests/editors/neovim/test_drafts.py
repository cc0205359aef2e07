"""Nothing that the user wrote, attached or read is lost, and a failed turn can be retried."""

import os
import re
import signal

import psutil
import pytest

from tests.editors.neovim.test_server import TELLS_ITS_PID
from tests.support.chat import streamed
from tests.support.endpoint import Failure, Reply, call

pytestmark = pytest.mark.real

WORDS = "".join(f"word{number}\n" for number in range(1, 21))


@pytest.mark.parametrize("ending", ["quit", "kill"])
def test_the_draft_and_the_queue_outlive_neovim_with_their_lines(project, start, gate, ending):
    project.write("a.txt", WORDS)
    project.endpoint.script(Reply("Half", gate=gate), "Got it.")
    first = start("a.txt")
    first.ask("start")
    first.see("Half")
    first.command("10,12Nub queue was queued")
    first.see("↳ queued: was queued")
    first.command("Nub open")
    first.type("a draft")
    drafts = project.home / ".local/state/nvim/nub/drafts"
    first.expect(lambda: any("a draft" in each.read_text() for each in drafts.glob("*.json")), "it")

    second = start("-n")
    second.command("Nub open")
    second.see("Ask nub")  # as the first one still has them
    second.command("Nub close")
    pid = first.lua("vim.fn.getpid()")  # the terminal shows another process, which may end sooner
    if ending == "quit":
        first.command("qa!")
    else:
        os.kill(pid, signal.SIGKILL)
    first.expect(lambda: first.exit_status and not psutil.pid_exists(pid), "its end")
    project.write("a.txt", "new\n" * 5 + WORDS)
    second.command("Nub open")
    second.holds("nub://input", ["was queued", "a draft"])
    second.type("\r")
    second.see("Got it.")
    assert re.findall(r"word\d+", project.sent("user")[-1]) == ["word10", "word11", "word12"]


def test_a_failed_turn_is_retried_from_the_chat(project, start, gate):
    project.endpoint.script(Failure(401, {"error": {"message": "no"}}), streamed(gate, "Here."))
    nvim = start(columns=160)
    nvim.say("my words")
    nvim.see("Sign in with <CR> here")
    nvim.see("Retry with <CR> here")
    nvim.normal("\x17k?Retry\r\r")
    nvim.see("waiting for the model, ")
    gate.set()
    nvim.see("Here.")
    nvim.unsee("Retry with")
    assert len(project.sent("user")) == 1


def test_an_answer_is_shown_and_an_attachment_needs_no_words(project, start):
    project.write("a.txt", WORDS)
    project.endpoint.script(call("question", question="Which?"), "Fine.")
    nvim = start("a.txt")
    nvim.command("Nub attach")
    nvim.type("\r")
    nvim.see("or type an answer below")
    nvim.type("the pale one\r")
    nvim.see("Fine.")
    nvim.see("the user answered: the pale one")
    assert "word20" in project.sent("user")[0]


def test_a_crash_keeps_half_a_reply_and_hands_back_only_what_was_not_stored(project, start, gate):
    project.endpoint.script(call("question", question="Which?"), Reply("Half", gate=gate))
    nvim = start(init=TELLS_ITS_PID, columns=200)
    nvim.say("/nosuch fails with a 500")
    nvim.see("unknown command")
    nvim.holds("nub://input", ["/nosuch fails with a 500"])
    nvim.ask("start")
    nvim.see("or type an answer below")
    nvim.ask("my answer")
    nvim.see("Half")
    os.kill(int(project.read("pid")), signal.SIGKILL)
    nvim.see("the server stopped")
    nvim.command("Nub restart")
    nvim.see("interrupted")
    nvim.see("Half")
    nvim.holds("nub://input", ["/nosuch fails with a 500"])


def test_a_message_to_a_frozen_server_stays_in_sight_and_comes_back(project, start):
    project.endpoint.script("Awake.")
    nvim = start(init=TELLS_ITS_PID)
    nvim.say("first")
    nvim.see_answer("Awake.")
    os.kill(int(project.read("pid")), signal.SIGSTOP)
    nvim.type("my words\r")
    nvim.see("sending: my words")
    nvim.command("Nub restart")
    nvim.holds("nub://input", ["my words"])
    nvim.unsee("sending:")
