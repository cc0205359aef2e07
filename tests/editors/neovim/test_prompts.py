import time

import pytest

from tests.support.endpoint import Reply, call

pytestmark = pytest.mark.real

PICKER = "Type number and <Enter>"


def test_a_permission_shows_the_whole_command_and_takes_no_keys(project, start, gate):
    project.write("a.txt", "")
    command = "\n".join(f"touch made{number}" for number in range(60))
    project.endpoint.script(Reply(calls=[call("bash", command=command)], gate=gate), "Ran.")
    nvim = start("a.txt")
    nvim.ask()
    nvim.type("ibefore ")
    gate.set()
    nvim.see("g1 Deny")
    nvim.type("g2 y\r2\r")
    nvim.holds("a.txt", ["before g2 y", "2", ""])
    assert command in "\n".join(map(str.strip, nvim.lines("nub://chat")))
    assert not (project / "made0").exists()

    nvim.normal("2\x17w?g2 Allow\r\r")
    nvim.expect(lambda: "Ran." in nvim.lines("nub://chat"), "the answer")
    assert (project / "made59").exists()
    nvim.unsee("g1 Deny")


def test_an_edit_is_shown_as_a_diff_and_can_be_denied_or_always_allowed(project, start):
    project.permit('edit = "ask"')
    project.write("a.txt", "old\n")
    edit = call("edit", path="a.txt", old_string="old", new_string="new")
    back = call("edit", path="a.txt", old_string="new", new_string="newer")
    project.endpoint.script(edit, "Refused.", edit, back, "Done twice.")
    nvim = start()
    nvim.say("go")
    nvim.see("g1 Deny")
    assert "NubAddedSign" in nvim.highlights("+new")
    nvim.normal("g1")
    nvim.see("Refused.")
    assert project.read("a.txt") == "old\n"
    nvim.say("again")
    nvim.see("g3 Always allow")
    nvim.command("Nub answer Alw\t")
    nvim.see("Done twice.")
    assert project.read("a.txt") == "newer\n"
    nvim.command("Nub undo")
    nvim.see("undid a.txt")
    assert project.read("a.txt") == "old\n"


def test_a_permission_is_answered_from_another_window(project, start):
    project.endpoint.script([call("bash", command=f"touch {name}") for name in "ab"], "Over.")
    nvim = start()
    nvim.ask()
    for name, answer in (("a", "deny"), ("b", "allow")):
        nvim.see(f"▎   touch {name}")
        nvim.command(f"Nub {answer}")
    nvim.see("Over.")
    assert [(project / name).exists() for name in "ab"] == [False, True]


def test_a_question_takes_a_choice_or_free_text(project, start):
    questions = [call("question", question=f"Which {n}?", options=["red", "blue"]) for n in (1, 2)]
    project.endpoint.script(*questions, "Thanks.")
    nvim = start()
    nvim.say("go")
    nvim.see("g3 blue")
    nvim.press("C-g", "3")
    nvim.see("Which 2? …")
    nvim.see("or type an answer")
    nvim.type("green, please\r")
    nvim.see("Thanks.")
    assert project.sent("tool") == ["the user answered: blue", "the user answered: green, please"]
    assert nvim.lines("nub://input") == [""]


def test_with_the_chat_closed_a_notice_comes_at_once_and_the_picker_after_typing(
    project, start, gate
):
    project.write("a.txt", "")
    project.endpoint.script(
        Reply(calls=[call("bash", command="touch made")], gate=gate),
        call("question", question="Name?"),
        call("bash", command="touch one\ntouch two"),
        "Over.",
    )
    nvim = start("a.txt")
    nvim.ask()
    nvim.command("Nub close")
    nvim.type("i")
    gate.set()
    nvim.expect(lambda: "nub: permission required; :Nub answer" in nvim.messages, "a notice")
    time.sleep(1.3)  # longer than the pause after which the picker would come in Normal mode
    nvim.type("2\r")
    nvim.holds("a.txt", ["2", ""])
    assert PICKER not in nvim.screen()

    nvim.press("Escape")
    nvim.see("Allow bash? touch made")
    nvim.pick("Allow")
    nvim.pick("Type an answer")
    nvim.type("Ada\r")
    nvim.see("(see the chat)")
    assert "  touch two" in nvim.screen()
    nvim.press("Escape")
    nvim.see("Over.")
    made, answered, dismissed = project.sent("tool")
    assert (made, answered) == ("[exit status 0]", "the user answered: Ada")
    assert "the user refused" in dismissed
