import re

import pytest

from tests.support.endpoint import call

pytestmark = pytest.mark.real


def test_sessions_are_switched_and_deleted_after_a_confirmation(project, start):
    project.endpoint.script("Red.", "Yellow.")
    nvim = start()
    nvim.ask("apples")
    nvim.see_answer("Red.")
    nvim.command("Nub new")
    nvim.unsee("Red.")
    nvim.ask("bananas")
    nvim.see_answer("Yellow.")

    nvim.command("Nub sessions")
    current = re.compile(r"bananas \(\d min ago\)  ← current")
    nvim.expect(lambda: current.search(nvim.screen()), "the current session")
    nvim.pick("apples")
    nvim.see_answer("Red.")
    nvim.unsee("Yellow.")

    for choice, outcome, left in (
        ("Cancel", "nothing was deleted", 2),
        ("Delete", "deleted session", 1),
    ):
        nvim.command("Nub sessions delete")
        nvim.pick("bananas")
        nvim.pick(choice)
        nvim.see_answer(outcome)
        assert len(list(project.root.glob(".nub/sessions/*.jsonl"))) == left


@pytest.mark.parametrize(("way", "text"), [("Only the conversation", "new"), ("the files", "old")])
def test_the_tree_rewinds_with_or_without_files(project, start, way, text):
    project.write("a.txt", "old\n")
    edit = call("edit", path="a.txt", old_string="old", new_string="new")
    project.endpoint.script("Hello.", edit, "Changed.")
    nvim = start("a.txt")
    nvim.ask("hi")
    nvim.see_answer("Hello.")
    nvim.ask("change it")
    nvim.see_answer("Changed.")
    nvim.command("Nub tree")
    nvim.pick("assistant: Hello.")
    nvim.pick(way)
    nvim.see_answer("going on from")
    nvim.see("Hello.")
    assert "Changed." not in nvim.lines("nub://chat")
    assert (nvim.lines("a.txt"), project.read("a.txt")) == ([text], f"{text}\n")


def test_a_model_is_chosen(project, start):
    project.endpoint.pages["/v1/models"] = {"data": [{"id": "scripted"}, {"id": "other"}]}
    project.endpoint.script("Hello.")
    nvim = start()
    nvim.command("Nub model")
    nvim.pick("other")
    nvim.see("model: test/other")
    nvim.ask()
    nvim.see_answer("Hello.")
    assert project.endpoint.requests[0]["model"] == "other"

    nvim.command("Nub open")
    nvim.type("/model")
    nvim.see("list the models")
    nvim.type("\r")
    nvim.pick("scripted")
    nvim.see("model: test/scripted")
    nvim.unsee("list the models")


def test_a_long_history_comes_a_page_at_a_time(project, start):
    for number in range(110):
        project.write(f"f{number}", "")
    project.endpoint.script([call("read", path=f"f{number}") for number in range(110)], "Read.")
    assert project.nub("-p", "the very start").returncode == 0
    nvim = start()
    nvim.command("Nub open")
    nvim.command("Nub sessions")
    nvim.pick("the very start")
    nvim.see("Read.")
    assert nvim.said == []
    nvim.normal("\x17kgg\r")
    nvim.expect(lambda: nvim.said == ["the very start"], "the first message")
    reads = [line for line in nvim.lines("nub://chat") if "read" in line]
    assert reads == [f"▸ read f{number} ✓" for number in range(110)]
