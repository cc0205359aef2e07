"""Real Emacs with Eglot on ruff's server, and nub as `nub setup emacs` installs it."""

import os
import signal
import threading

import pytest

from tests.editors.emacs.rig import Emacs, configure, emacs_program
from tests.support import journey
from tests.support.endpoint import Reply, call
from tests.support.task import SOURCE

pytestmark = [pytest.mark.real, pytest.mark.timeout(180)]

# As perl-mode's and c-mode's do, this checker runs something.
CHECKER = """
(add-hook 'text-mode-hook (lambda () (add-hook 'flymake-diagnostic-functions
                                               (lambda (&rest _) (make-empty-file "ran")) nil t)))
"""


@pytest.fixture(autouse=True)
def _installed():
    emacs_program()


def test_the_whole_agent(project):
    configure(project, journey.prepare(project, "emacs"))
    with Emacs(project, "calc.py") as emacs:
        emacs.see("eglot:project")
        journey.fix_the_bug(emacs, project)
        journey.revert_the_hunk(emacs, project)
        journey.steer_deny_answer_and_cancel(emacs, project)
        emacs.press("C-x", "C-c")
    journey.until_servers_have_ended(project)
    with Emacs(project, "calc.py") as emacs:
        journey.resume(emacs, project)


def test_a_moved_buffer_follows_its_file_with_its_text(project):
    configure(project, journey.prepare(project, "emacs", with_task=False))
    with Emacs(project, "calc.py") as emacs:
        emacs.see("eglot:project")
        journey.move_an_unsaved_buffer(emacs, project)


def test_no_repository_crlf_a_formatter_and_a_server_that_died(project):
    configure(project, project.nub("setup", "emacs", "--yes").stdout, CHECKER)
    project.write("a.txt", "one\r\ntwo\r\n")
    project.endpoint.script(
        call("bash", command="sed -i s/one/first/ a.txt"),
        call("edit", path="a.txt", old_string="two", new_string="2\n3"),
        call("bash", command="touch x"),
        "Again.",
    )
    with Emacs(project, "a.txt") as emacs:
        emacs.say("go")
        emacs.answer("Allow")
        emacs.see_in_chat("touch x")
        emacs.see("(default Deny)")
        assert project.read("a.txt") == "first\r\n2\r\n3\r\n"
        emacs.dismiss()
        emacs.see("Answer with a code action")
        emacs.stop()
        emacs.see_in_chat("_cancelled_")
        marks = '(with-current-buffer "a.txt" (length (flymake-diagnostics)))'
        emacs.expect(lambda: emacs.lisp(marks), "the change to be marked")
        assert not (project / "ran").exists()

        os.kill(emacs.lisp("(process-id (jsonrpc--process (car nub--servers)))"), signal.SIGKILL)
        emacs.expect(lambda: not emacs.lisp("(jsonrpc-running-p (car nub--servers))"), "its end")
        emacs.say("again")
        emacs.see_in_chat("Again.")


def test_a_hidden_chat_comes_back_and_a_search_keeps_its_keys(project):
    configure(project, journey.prepare(project, "emacs", with_task=False), own="")
    gate = threading.Event()
    project.endpoint.script(call("edit", path="calc.py", old_string="-", new_string="+"), "One.")
    project.endpoint.script(Reply("Half", [call("bash", command="touch x")], gate=gate))
    with Emacs(project, "calc.py") as emacs:
        emacs.press("C-x", "C-q")
        emacs.ask("first")
        emacs.see_in_chat("One.", "idle")
        assert "the buffer is read-only" in project.sent("tool")[0]
        emacs.press("C-x", "1")
        emacs.ask("second")
        emacs.see_in_chat("Half")
        emacs.type("\x181\x13return")
        emacs.see("I-search: return")
        gate.set()
        emacs.see_in_chat("nub asks", "touch x")
        emacs.type(" a\r")
        emacs.expect(lambda: emacs.lisp("(car search-ring)") == "return a", "the search to end")
        assert not (project / "x").exists()

        emacs.type("\x18\x06~/elsewhere.txt\r")
        emacs.expect(lambda: emacs.current == "elsewhere.txt", "a file of no project")
        looks = """(let ((n 0))
                     (nub--sync-all)
                     (cl-letf (((symbol-function 'nub--server-for) (lambda (_) (cl-incf n) nil)))
                       (nub--sync-all))
                     n)"""
        assert emacs.lisp(looks) == 0  # or else each pause in typing would read the disk


def test_typing_prompts_undo_and_the_main_server(project):
    configure(project, journey.prepare(project, "emacs", with_task=False))
    gate = threading.Event()
    project.write("closed.txt", "😀 old\n")
    project.endpoint.script(
        Reply("Half", [call("bash", command="touch x")], gate=gate),
        call("bash", command="touch y"),
        call("edit", path="calc.py", old_string="a - b", new_string="a + b"),
        call("edit", path="closed.txt", old_string="old", new_string="new"),
        "Done.\nLocal Variables:\nmode: python\nEnd:",
    )
    with Emacs(project, "calc.py") as emacs:
        emacs.see("eglot:project")
        emacs.prepend(journey.UNSAVED)
        emacs.say("go")
        emacs.see_in_chat("Half")

        emacs.type("still ")
        gate.set()
        emacs.expect(lambda: emacs.type("t") or "nub asks" in emacs.screen(), "the prompt")
        emacs.type("yping")
        emacs.expect(lambda: emacs.typed().endswith("typing"), "no prompt to take the keys")
        emacs.press("C-a", "C-k")
        emacs.act("nub: Allow")
        emacs.see("Deny, Allow, Always allow (default Deny)")
        emacs.type("s\r")  # the end of a line that was meant for a buffer
        emacs.see("No match")
        emacs.press("BSpace", "Enter")
        emacs.see_in_chat("Done.", "idle")
        assert ((project / "x").exists(), (project / "y").exists()) == (True, False)
        assert project.read("closed.txt") == "😀 new\n"

        emacs.type("see @clo\t")
        emacs.expect(lambda: emacs.typed() == "see @closed.txt", "the name to be completed")
        emacs.type("\x18\x13\x18k\r")
        emacs.expect(lambda: emacs.text("chat.md") is None, "the chat to be closed")
        emacs.open_chat()
        assert emacs.typed() == "see @closed.txt"
        assert emacs.lisp("(buffer-local-value 'major-mode (window-buffer))") == "nub-chat-mode"

        emacs.visit("calc.py")
        emacs.press("C-_")
        undone = f"{journey.UNSAVED}\n{SOURCE}"
        emacs.expect(lambda: emacs.text("calc.py") == undone, "only the edit to be undone")
        emacs.visit("calc.py")
        emacs.run("eglot-code-actions")
        emacs.see("Pick an action")
        emacs.press("Tab")
        emacs.see("Ruff: Organize imports")
        emacs.type("nub:\x11 Open\x11 chat\r")
        emacs.expect(lambda: "Pick an action" not in emacs.screen(), "the menu to close")
        assert "rror" not in emacs.text("*Messages*")


def test_a_commands_hint_shows_and_a_formatter_hook_reaches_the_buffer(project):
    configure(project, project.nub("setup", "emacs", "--yes").stdout)
    project.configure('[[hook]]\nevent = "PostToolUse"\nrun = "sed -i s/new/NEW/ *.txt"')
    project.write(".claude/commands/mend.md", "---\nargument-hint: [number]\n---\nFix it.")
    project.write("a.txt", "old\n")
    project.endpoint.script(call("edit", path="a.txt", old_string="old", new_string="new"), "Over.")
    with Emacs(project, "a.txt") as emacs:
        emacs.open_chat()
        emacs.draft("/men")
        emacs.press("Tab")
        emacs.see("/mend  [number] · Fix it.")
        emacs.press("C-c", "C-c")
        emacs.see_in_chat("Over.", "idle")
        emacs.expect(lambda: emacs.text("a.txt") == "NEW\n", "the formatted text")
        emacs.say("/undo")
        emacs.answer("Undo")
        emacs.expect(lambda: emacs.text("a.txt") == "old\n", "the text from before the turn")


def test_one_key_approves_a_plan(project):
    configure(project, project.nub("setup", "emacs", "--yes").stdout)
    project.write("a.txt", "")
    project.endpoint.script("1. Tidy", "Carried out.")
    with Emacs(project, "a.txt") as emacs:
        emacs.say("/plan tidy")
        emacs.see_in_chat("then /approve", "idle")
        emacs.press("C-c", "C-y")
        emacs.see_in_chat("Carried out.")
