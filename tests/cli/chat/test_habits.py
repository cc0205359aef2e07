from threading import Event

import pytest

from tests.support.endpoint import Reply, call

pytestmark = pytest.mark.real


def test_the_bell_and_the_title_tell_when_it_asks_and_ends(chat, project, endpoint):
    output = project.write(project.home / "output", "")
    chat.tmux("pipe-pane", f"cat > {output}")

    def shows(title, bells):
        chat.expect(lambda: title in chat.tmux("display", "-p", "#{pane_title}"), title)
        chat.expect(lambda: output.read_bytes().count(b"\a") == bells, f"{bells} bells")

    chat.send("/cost")
    shows("nub: done · project", 0)
    endpoint.script(call("question", question="Why?"), Reply("thanks", cost=0.5))
    chat.send("go")
    shows("nub: waiting for you", 1)
    chat.send("because")
    shows("nub: done", 2)


def test_escape_stops_the_turn_and_rewind_fills_the_input(chat, endpoint):
    endpoint.script(Reply("half", gate=Event()))
    chat.send("go")
    chat.see("half")
    chat.press("Escape")
    chat.see("cancelled")
    chat.send("/rewind")
    chat.has_input("go")


def test_the_input_opens_in_an_editor_and_an_exclamation_mark_runs_it(start):
    chat = start(environ={"EDITOR": "sed -i s/40/4200/"})
    chat.type("!expr 40 + 2")
    chat.press("C-x", "C-e")
    chat.has_input("!expr 4200 + 2")
    chat.press("Enter")
    chat.see("4202")


def test_enter_after_tab_sends(start, project, endpoint):
    project.write("src/utils.py", "x = 1\n")
    endpoint.script(Reply("seen", cost=0.5))
    chat = start()
    chat.type("look at @src/ut")
    chat.see("@src/utils.py")
    chat.press("Tab")
    chat.has_input("look at @src/utils.py")
    chat.press("Enter")
    chat.see("· $0.50 · context")
