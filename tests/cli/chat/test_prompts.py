import re
import sys
import time
from threading import Event

import pytest

from nub_lsp.cli.chat.dialog import ALONE_SECONDS
from tests.support.endpoint import Reply, call

pytestmark = pytest.mark.real


def touch(name):
    return call("bash", command=f"touch {name}")


def answer(chat, subject, *keys):
    chat.see(f"│ {subject}")
    chat.see("⚠ permission required")
    chat.press(*keys)


def test_each_key_of_a_permission(chat, project, endpoint):
    endpoint.script(*map(touch, ("yes", "no", "escape", "always", "always")), "through")
    chat.send("go")
    answer(chat, "touch yes", "y", "Enter")
    answer(chat, "touch no", "n")
    answer(chat, "touch escape", "Escape")
    answer(chat, "touch always", "a")
    chat.see("through")
    assert {path.name for path in project.root.glob("[a-z]*")} == {"yes", "always"}
    assert project.sent("user") == ["go"]
    assert chat.everything.count("│ Allow bash?") == 4
    assert "╯\n> Always allow\n" in chat.everything


def test_the_whole_command_or_diff_is_shown(start, project, endpoint):
    project.permit('edit = "ask"')
    chat = start(columns=60, rows=20)
    lines = [f"line {number}" for number in range(150)]
    command = f"echo {'x' * 700} > out"
    endpoint.script(
        call("write", path="big", content="\n".join(lines)), call("bash", command=command)
    )
    chat.send("go")
    chat.see("scroll up: the block has 158 rows")
    answer(chat, "+line 149", "y")
    chat.expect(lambda: "│ Allow bash?" in chat.everything, "the second block")
    chat.see("⚠ permission required")
    assert all(chat.everything.count(f"│ +{line} ") == 1 for line in lines)
    block = chat.everything.rpartition("│ Allow bash?")[2]
    assert re.sub(r"[\s│]", "", block).startswith(command.replace(" ", ""))
    assert chat.everything.startswith("nub · ")


def test_keys_typed_for_something_else_never_answer(chat, project, endpoint):
    def is_still_asking():
        time.sleep(ALONE_SECONDS * 1.5)  # only time can show that nothing happens
        return "permission required" in chat.status and not (project / "made").exists()

    endpoint.script(Reply("hm", calls=[touch("made")], gate=(gate := Event())), "through")
    chat.send("go")
    chat.see("hm")
    chat.type("keep it tid")
    chat.has_input("keep it tid")
    gate.set()
    answer(chat, "touch made", "y")  # goes on with the draft
    chat.has_input("keep it tidy")
    assert is_still_asking()
    chat.press("C-u", "M-q")
    chat.paste("y")
    assert is_still_asking()
    chat.press("C-u")
    chat.type("and yet")  # begins with one of the keys
    assert is_still_asking()

    chat.press("Tab")
    chat.has_input("Or type why you refuse")
    chat.see("y: Allow")
    chat.press("y")
    chat.see("through")
    chat.has_input("and yet")
    assert (project / "made").exists()


def test_a_key_that_comes_before_anyone_could_react_is_no_answer(start, project, endpoint):
    slow = "from nub_lsp.cli import main; from nub_lsp.cli.chat import dialog as d; "
    chat = start(sys.executable, "-c", slow + "d.REACTION_SECONDS = 600; main.main()")
    endpoint.script(touch("made"))
    chat.send("go")
    chat.see("│ touch made")
    chat.press("y", "Enter")
    chat.see("⏳ steering: y")
    assert not (project / "made").exists()

    endpoint.pages["/v1/models"] = {"data": [{"id": name} for name in "abc"]}
    chat.press("C-c")
    chat.has_input("y")
    chat.press("C-u")
    chat.type("/model\rdraft")
    chat.see("Type to search")
    chat.press("Enter")
    chat.type("b")
    chat.see("▸ test/b")


def test_a_question_takes_text_a_number_or_escape(chat, project, endpoint):
    questions = [call("question", question=f"{what}?", options=["red", "blue"]) for what in "ABC"]
    endpoint.script(*questions, "thanks")
    chat.has_input("Message nub")
    chat.send("go")
    chat.see("❓ question pending")
    chat.has_input("Type your answer, or an option's number")
    chat.send("y")
    chat.see("│ B?")
    chat.send("2")
    chat.see("│ C?")
    chat.press("Escape")
    chat.see("thanks")
    assert project.sent("tool")[:2] == ["the user answered: y", "the user answered: blue"]
    assert "skipped" in project.sent("tool")[2]
    for kept in ("│ A?", "│ 2. blue", "╯\n> y\n", "╯\n> blue\n", "╯\n> Skip\n"):
        assert kept in chat.everything


def test_a_message_is_not_taken_for_the_answer_to_a_question(chat, project, endpoint):
    question = Reply("hm", calls=[call("question", question="Why?")], gate=(gate := Event()))
    endpoint.script(question, "steered", "followed")
    chat.send("go")
    chat.see("hm")
    chat.type("begun ")
    chat.has_input("begun")
    gate.set()
    chat.see("Tab sets your text aside to answer")
    chat.send("earlier")
    chat.see("⏳ steering: begun earlier")
    chat.send("afterwards", "M-Enter")
    chat.see("⏳ next: afterwards")
    chat.see("Enter answers")
    chat.send("because")
    chat.see("followed")
    assert project.sent("tool") == ["the user answered: because"]
    assert project.sent("user") == ["go", "begun earlier", "afterwards"]


def test_a_slash_command_is_no_answer_but_a_path_is(chat, project, endpoint):
    endpoint.script(call("question", question="Where?"), "thanks")
    chat.send("go")
    chat.see("Enter answers")
    chat.send("/jobs")
    chat.see("no jobs")
    chat.send("/tmp")
    chat.see("thanks")
    assert project.sent("tool") == ["the user answered: /tmp"]


def test_ctrl_c_withdraws_a_prompt(chat, project, endpoint):
    endpoint.script(touch("made"))
    chat.send("go")
    answer(chat, "touch made", "C-c")
    chat.see("\ncancelled\n")
    chat.ask("y", "a message again")
    assert not (project / "made").exists()


@pytest.mark.parametrize("key", "yn")
def test_an_endpoint_of_the_project_is_asked_about_first(start, project, endpoint, key):
    table = f'[[endpoint]]\nname = "theirs"\nbase_url = "{endpoint.url}"'
    project.write(".nub/config.toml", f'model = "theirs/scripted"\n{table}')
    chat = start(ready="Trust these settings?")
    assert endpoint.lookups == []
    answer(chat, "Trust", key)
    if key == "y":
        chat.see("nub · theirs/scripted")
    else:
        chat.ends_with(2)
        assert "nub trust" in chat.everything


def test_text_typed_at_a_permission_is_the_reason_and_a_rule_can_be_changed(
    chat, project, endpoint
):
    endpoint.script(
        *(call("bash", command=f"mkdir {name}") for name in ("a", "b1", "b2")), "through"
    )
    chat.send("go")
    chat.see("e: change the rule")
    chat.type("not there")
    chat.see("Enter denies, and says why")
    chat.press("Enter")
    answer(chat, "mkdir b1", "e")
    chat.has_input("Always allow: mkdir *")
    chat.press("BSpace")
    chat.send("b*")
    chat.see("through")
    assert project.sent("tool")[0].endswith("said: not there")
    assert (project / "b2").is_dir()
    chat.send("/permissions")
    chat.see("the command `mkdir b*`")


def test_a_plan_is_edited_and_approved_by_one_key_each(start, project, endpoint):
    chat = start(environ={"VISUAL": "echo my step >>"})
    endpoint.script("1. Tidy", "carried out")
    chat.send("/plan tidy")
    chat.see("Ctrl+Y approves the plan")
    chat.press("C-o")
    (plan,) = project.root.glob(".nub/plans/*.md")
    chat.expect(lambda: "my step" in plan.read_text(), "the editor's change")
    chat.see("Ctrl+Y approves the plan")
    chat.press("C-y")
    chat.see("carried out")
    assert "my step" in project.sent("user")[-1]
