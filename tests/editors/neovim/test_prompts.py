import time

import pytest

from tests.support.endpoint import Failure, Reply, call

pytestmark = pytest.mark.real

PICKER = "Type number and <Enter>"
KEYS_ON_THEIR_WAY = """
local select, hrtime, times = vim.ui.select, vim.uv.hrtime, 0
vim.ui.select = function(items, options, on_choice)
  times = times + 1
  local keys, opened_at = ({ "2<CR>", "<Esc>" })[times], hrtime()
  if keys then -- the clock stands still, so they come at once however busy the machine is
    vim.uv.hrtime = function() return opened_at end
    vim.api.nvim_input(keys)
  end
  vim.fn.writefile({}, "opened" .. times)
  return select(items, options, function(...)
    vim.uv.hrtime = hrtime
    on_choice(...)
  end)
end
"""


def notice(nvim, text):
    nvim.see(text)
    time.sleep(0.5)  # nobody reacts sooner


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
    nvim.see_answer("Refused.")
    assert project.read("a.txt") == "old\n"
    nvim.say("again")
    nvim.see("g3 Always allow")
    nvim.command("Nub answer Alw\t")
    nvim.see_answer("Done twice.")
    assert project.read("a.txt") == "newer\n"
    nvim.command("Nub undo")
    nvim.see("undid a.txt")
    assert project.read("a.txt") == "old\n"


def test_a_command_that_looks_like_a_diff_is_not_shown_as_one(project, start):
    project.endpoint.script(call("bash", command="--- a\n+++ b\n@@ -1 +1 @@\n-old\n+new"))
    nvim = start()
    nvim.say("go")
    nvim.see("g1 Deny")
    assert "NubRemovedSign" not in nvim.highlights("-old")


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
    nvim.see("g2 blue")
    nvim.press("C-g", "2")
    nvim.see("▎ Which 2?")
    nvim.type("green, please\r")
    nvim.see("Thanks.")
    assert project.sent("tool") == ["the user answered: blue", "the user answered: green, please"]
    assert nvim.lines("nub://input") == [""]


def test_a_message_is_not_taken_for_the_answer_to_a_question(project, start, gate):
    asking = Reply("Hm.", [call("question", question="Why?")], gate=gate)
    project.endpoint.script(asking, "Noted.", "Over.")
    nvim = start()
    nvim.say("go")
    nvim.see("Hm.")
    nvim.type("begun ")
    nvim.holds("nub://input", ["begun "])
    gate.set()
    nvim.see("or type an answer")
    nvim.type("earlier\r")
    nvim.see("not sent: a question came")
    nvim.lua("vim.cmd('Nub queue afterwards')")
    nvim.see("afterwards")
    nvim.type(", and meant\r")
    nvim.see("Over.")
    assert project.sent("tool") == ["the user answered: begun earlier, and meant"]
    assert project.sent("user") == ["go", "afterwards"]


def test_with_the_chat_closed_a_long_message_takes_no_key(project, start, gate):
    project.write("a.txt", "")
    failure = Failure(400, {"error": {"message": "漢字 and words\n" * 30}})
    project.endpoint.script(Reply("Hm.", [call("read", path="a.txt")], gate=gate), failure)
    nvim = start("a.txt", columns=70)
    nvim.ask()
    nvim.command("Nub close")
    nvim.type("ione")
    nvim.holds("a.txt", ["one"])
    gate.set()
    nvim.expect(lambda: "Press ENTER" in nvim.screen() or nvim.messages, "the error")
    nvim.type(" two")
    nvim.holds("a.txt", ["one two"])
    assert nvim.messages[0].endswith("… (see :Nub)")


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
    notice(nvim, "Allow bash? touch made")
    nvim.pick("Allow")
    notice(nvim, "Type an answer")
    nvim.pick("Type an answer")
    nvim.type("Ada\r")
    notice(nvim, "(see the chat)")
    assert "  touch two" in nvim.screen()
    nvim.press("Escape")
    nvim.see("Over.")
    made, answered, dismissed = project.sent("tool")
    assert (made, answered) == ("[exit status 0]", "the user answered: Ada")
    assert "the user refused" in dismissed


def test_keys_that_were_on_their_way_do_not_answer_the_picker(project, start, gate):
    project.endpoint.script(Reply(calls=[call("bash", command="touch made")], gate=gate), "Over.")
    nvim = start(init=KEYS_ON_THEIR_WAY)
    nvim.ask()
    nvim.command("Nub close")
    nvim.until("#vim.api.nvim_list_wins()", 1)
    gate.set()
    nvim.expect(lambda: (project / "opened3").exists(), "the picker to come a third time")
    assert len(project.endpoint.requests) == 1
    assert not (project / "made").exists()
    notice(nvim, PICKER)
    nvim.pick("Allow")
    nvim.see("nub: done")
    assert (project / "made").exists()


def test_a_reason_a_changed_rule_and_a_plan(project, start):
    commands = [call("bash", command=f"mkdir {name}") for name in ("a", "b1", "b2")]
    project.endpoint.script("1. Tidy", *commands, "Carried out.")
    nvim = start()
    nvim.say("/plan tidy")
    nvim.see("gy Approve the plan")
    nvim.normal("goA my way")
    nvim.command("Nub open")
    nvim.normal("gy")
    nvim.see("gs Refuse, and say why")
    nvim.normal("gsnot there\r")
    nvim.see("  mkdir b1")
    nvim.see("gl Change the rule")
    nvim.normal("gl\x08b*\r")
    nvim.see("Carried out.")
    assert "Tidy my way" in project.sent("user")[-1]
    assert project.sent("tool")[0].endswith("said: not there")
    assert (project / "b2").is_dir()
