"""The whole agent through the chat document, as every editor without a panel must manage it.

An editor's rig supplies the keystrokes: ask, say, answer, reply, stop, act, visit and the like.
"""

import re
import threading

from tests.support.endpoint import Reply, call
from tests.support.task import SOURCE, TEST_COMMAND, set_task
from tests.support.waiting import processes_in, wait_until

UNSAVED = "import os  # mine"


def prepare(project, editor_name, with_task=True):
    project.git("init", "-q")
    project.write("calc.py", SOURCE)
    if with_task:
        set_task(project)
    done = project.nub("setup", editor_name, "--yes")
    assert done.returncode == 0, done.stderr
    return done.stdout


def fix_the_bug(editor, project):
    """An edit in an unsaved buffer, and a command that sees it."""
    editor.prepend(UNSAVED)
    editor.ask("Fix add and run the tests")
    editor.see("Allow bash?")
    editor.answer("Allow")
    editor.see_in_chat("1 passed", "Fixed.", "idle")
    read, _, tested = project.sent("tool")
    assert (UNSAVED in read, tested) == (True, "1 passed\n[exit status 0]")
    assert "The user is in calc.py" in project.sent("user")[0]
    assert project.read("calc.py") == f"{UNSAVED}\n{SOURCE.replace('-', '+')}"
    editor.see_in_chat("+    return a + b", TEST_COMMAND.split()[-1])


def revert_the_hunk(editor, project):
    editor.visit("calc.py", line=3)
    editor.act("nub: Revert this hunk")
    editor.expect(lambda: editor.saved("calc.py") == f"{UNSAVED}\n{SOURCE}", "the hunk to be gone")


def move_an_unsaved_buffer(editor, project):
    editor.prepend(UNSAVED)
    read = call("read", path="lib/sums.py")
    project.endpoint.script(call("move", path="calc.py", to="lib/sums.py"), read, "Moved.")
    editor.ask("Move it")
    editor.expect(lambda: len(project.endpoint.requests) == 3, "the end of the turn")
    assert project.sent("tool")[-1].startswith(f"1\t{UNSAVED}\n")
    editor.expect(lambda: re.search(r"sums\.py .*(1 sel|Python)", editor.screen()), "its new name")
    assert not (project / "calc.py").exists()


def steer_deny_answer_and_cancel(editor, project):
    gate = threading.Event()
    project.endpoint.script(
        Reply("First half", gate=gate),
        call("bash", command="touch denied"),
        call("question", question="Which colour?", options=["red", "blue"]),
        Reply("Never ending", gate=threading.Event()),
    )
    editor.say("stream please")
    editor.see_in_chat("First half", "running")
    editor.say("and steer")
    editor.see_in_chat("Queued: and steer")
    gate.set()
    editor.see("touch denied")
    editor.answer("Deny")
    editor.see("Which colour?")
    editor.reply("dark green")
    editor.see_in_chat("Never ending")
    editor.stop()
    editor.see_in_chat("_cancelled_", "idle")
    said = [text.split("\n")[0] for text in project.sent("user")]
    assert said[-2:] == ["stream please", "and steer"]
    assert project.sent("tool")[-1] == "the user answered: dark green"
    assert not (project / "denied").exists()


def until_servers_have_ended(project):
    """One that outlives its editor for a moment still holds `chat.md`, which the next one needs."""
    wait_until(lambda: not processes_in(project.root), "the last editor's servers to end")


def resume(editor, project):
    project.endpoint.script("Welcome back.")
    editor.open_chat()
    editor.act("nub: Switch session")
    editor.see("Go on with which session?")
    editor.answer("Fix add")
    editor.see_in_chat("Never ending", "switched to")
    editor.say("still there?")
    editor.see_in_chat("Welcome back.")
    assert project.sent("assistant")[-1] == "Never ending"
