from threading import Event

import pytest

from tests.support.endpoint import Reply, call
from tests.support.waiting import processes_in, wait_until

pytestmark = pytest.mark.real


def test_the_first_screen_and_the_status_line(start, project, endpoint):
    project.configure(caps="max_context = 100000")
    chat = start()
    assert chat.screen().startswith("nub · test/scripted\n/help lists")
    assert endpoint.requests == []
    assert list(project.root.iterdir()) == []
    endpoint.script(Reply("hello", usage=(20000, 500, 300)))
    chat.send("hi")
    chat.see("test/scripted · tokens: 20500 (cached: 300) · context: 2")
    chat.send("/help")
    chat.see("/compact [FOCUS]")
    chat.press("C-d")
    chat.ends_with(0)
    assert f"nub resume {project.session_file.stem}" in chat.everything


def test_enter_steers_and_alt_enter_queues(chat, project, endpoint):
    endpoint.script(Reply("working", gate=(gate := Event())), "steered reply", "queued reply")
    chat.send("first")
    chat.see("working")
    chat.send("later", "M-Enter")
    chat.see("⏳ next: later")
    chat.has_status("queued: 1")
    chat.send("now")
    chat.see("⏳ steering: now")
    chat.type("a draft")
    gate.set()
    chat.see("> now\n\nsteered reply\n\n> later\n\nqueued reply")
    chat.until_idle()
    assert project.sent("user") == ["first", "now", "later"]
    assert "⏳" not in chat.everything
    chat.has_input("a draft")


def test_ctrl_c_cancels_and_ctrl_d_leaves_nothing_behind(start, project, endpoint):
    def is_sleeping():
        return "sleep 600" in processes_in(project.root)

    chat = start("nub", "--yes")
    endpoint.script(*[call("bash", command="sleep 600; true")] * 2)
    chat.send("go")
    wait_until(is_sleeping, "the command")
    chat.send("unsent", "M-Enter")
    chat.see("queued: 1")
    chat.press("C-c")
    chat.see("\ncancelled\n")
    chat.has_input("unsent")
    wait_until(lambda: not is_sleeping(), "the command's end")
    chat.press("C-c")
    chat.has_input("Message nub")
    chat.send("again")
    wait_until(is_sleeping, "the command")
    chat.press("C-d")
    chat.ends_with(0)
    wait_until(lambda: not processes_in(project.root), "no process")


def test_several_lines_paste_and_history(start, project, home):
    chat = start()
    chat.send("one", "C-j")
    chat.send("two\\")
    chat.type("three\x1b[13;2u")
    chat.paste("four\n\tfive é")
    chat.ask("", "got it")
    assert project.sent("user") == ["one\ntwo\nthree\nfour\n\tfive é"]
    chat.ask("second", "got that too")
    chat.press("Up")
    chat.has_input("second")
    (history,) = home.rglob("*.history")
    assert history.stat().st_mode & 0o777 == 0o600

    later = start()
    later.press("C-r")
    later.type("thre")
    later.see("three")
    later.press("Enter")
    later.has_input("one")
    later.ask("", "once more")
    assert project.sent("user") == ["one\ntwo\nthree\nfour\n\tfive é"]


def test_tab_completes_commands_and_files(chat, project):
    project.write("src/parser.py", "the parser's text")
    chat.type("/comp")
    chat.see("replace the conversation with a summary")
    chat.press("Tab")
    chat.has_input("/compact")
    chat.press("C-u")
    chat.type("explain @pars")
    chat.see("@src/parser.py")
    chat.press("Tab")
    chat.has_input("explain @src/parser.py")
    chat.ask(" please", "explained")
    assert project.sent("user")[0].startswith("explain @src/parser.py please")
    assert "the parser's text" in project.sent("user")[0]
