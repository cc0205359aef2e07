import os
import signal
import sys

import pytest

from tests.support.endpoint import Reply, call
from tests.support.project import BIN
from tests.support.waiting import processes_in, wait_until

pytestmark = pytest.mark.real

TELLS_ITS_PID = f"vim.g.nub = {{ cmd = {{ 'sh', '-c', 'echo $$ > pid; exec {BIN}/nub-lsp' }} }}"


@pytest.mark.parametrize(
    ("cmd", "message", "health"),
    [
        ("'no-nub'", "cannot find no-nub; install nub, or set vim.g.nub.cmd", "cannot find no-nub"),
        (
            f"'{sys.executable}', '-m', 'broken'",
            "the server did not start (status 1); :checkhealth nub says why",
            "No module named broken",
        ),
    ],
    ids=["missing", "broken"],
)
def test_a_server_that_does_not_start_gives_one_message(start, cmd, message, health):
    nvim = start(init=f"vim.g.nub = {{ cmd = {{ {cmd} }} }}", columns=200)
    nvim.ask()
    nvim.expect(lambda: nvim.messages, "a message")
    assert nvim.messages == [f"nub: {message}"]
    nvim.command("checkhealth nub")
    nvim.see(health)


def test_after_a_crash_a_restart_brings_the_conversation_back(project, start, gate):
    project.write("a.txt", "old\n")
    edit = call("edit", path="a.txt", old_string="old", new_string="new")
    project.endpoint.script("Remembered.", Reply("Half", gate=gate), edit, "Back.", "Still here.")
    nvim = start("a.txt", init=TELLS_ITS_PID)
    nvim.say("first")
    nvim.see_answer("Remembered.")
    nvim.type("second\r")
    nvim.see("Half")
    nvim.type("waiting\r")
    nvim.see("↳ steering: waiting")

    os.kill(int(project.read("pid")), signal.SIGKILL)
    nvim.holds("nub://input", ["waiting"])
    assert nvim.messages == [
        "nub: the server stopped (signal 9); :Nub restart resumes the conversation"
    ]
    nvim.type("\r")  # sending restarts it too
    nvim.see_answer("Back.")
    assert "Remembered." in project.sent("assistant")
    assert nvim.lines("a.txt") == ["new"]

    before = project.read("pid")
    nvim.command("Nub restart")
    nvim.expect(lambda: project.read("pid") not in ("", before), "another server")
    nvim.say("fourth")
    nvim.see("Still here.")
    nvim.expect(lambda: nvim.said == ["first", "second", "waiting", "fourth"], "all four messages")

    nvim.command("qall")
    wait_until(lambda: not processes_in(project.root), "no process to be left")


def test_a_message_that_cannot_be_sent_comes_back_with_the_reason(project, start):
    project.write("a.txt", "text\n")
    project.configure("modle = 1")
    nvim = start("a.txt")
    nvim.command("Nub attach")
    nvim.type("precious\r")
    nvim.see("modle")
    nvim.holds("nub://input", ["precious"])
    nvim.see("+ a.txt")
    assert nvim.said == []
    nvim.command("Nub detach")
    nvim.unsee("+ a.txt")


def test_without_a_model_the_chat_offers_to_sign_in(project, start, bare):
    (project.home / ".config/nub/config.toml").unlink()
    nvim = start(environ=bare)
    nvim.say("go")
    nvim.see("Sign in with <CR>")
    nvim.normal("\x17k/Sign in with\r\r")
    nvim.see("g1 Cancel")


def test_mistakes_in_options_and_commands_are_named(project, start):
    project.endpoint.script("Works.")
    options = "{ widht = 1, side = 'top', keys = { send = '<C-t>' }, settings = { model = 'm' } }"
    nvim = start(init=f"require('nub').setup({options})")
    nvim.command("checkhealth nub")
    nvim.see("the server starts")
    nvim.see("vim.g.nub.widht is no option")
    nvim.see('vim.g.nub.side must be "left" or "right"')
    nvim.command("Nub")
    nvim.type("go\x14")
    nvim.see("Works.")
    assert project.endpoint.requests[0]["model"] == "m"
    nvim.command("Nub fix it")
    nvim.see("no subcommand fix")
    nvim.command("Nub keep some")
    nvim.see(":Nub keep takes file or all")


def test_a_restart_in_mid_turn_shows_no_error(project, start, gate):
    project.endpoint.script(Reply("Half", gate=gate))
    nvim = start()
    nvim.say("go")
    nvim.see("Half")
    nvim.command("Nub restart")
    nvim.see("Retry with")
    assert nvim.messages == []
