import pytest

from tests.support.endpoint import call

pytestmark = pytest.mark.real

LINES = [f"line {number}" for number in range(1, 13)]
KEYS = """
for keys, name in pairs({ ["]n"] = "next", ["[n"] = "prev", gk = "keep", gx = "revert" }) do
  vim.keymap.set({ "n", "x" }, keys, "<Plug>(nub-" .. name .. ")")
end
"""


@pytest.fixture
def nvim(project, start):
    project.write("a.txt", "\n".join(LINES) + "\n")
    project.write("b.txt", "closed\n")
    edits = [
        call("edit", path="a.txt", old_string="line 1\n", new_string="first\n"),
        call("edit", path="a.txt", old_string="line 6\n", new_string=""),
        call("edit", path="a.txt", old_string="line 10\n", new_string="line 10\nadded\nmore\n"),
        call("edit", path="b.txt", old_string="closed", new_string="opened"),
    ]
    project.endpoint.script(edits, "Edited.")
    nvim = start("a.txt", init=KEYS)
    nvim.ask()
    nvim.see_answer("Edited.")
    nvim.command("Nub close")
    nvim.unsee("Edited.")
    return nvim


def top(nvim, count):
    return [line.rstrip() for line in nvim.screen().splitlines()[:count]]


def test_hunks_are_shown_visited_and_listed(nvim):
    shown = ["  line 1", "+ first", *(f"  {line}" for line in LINES[1:6]), "- line 7"]
    shown += ["  line 8", "  line 9", "  line 10", "+ added", "+ more", "  line 11"]
    nvim.expect(lambda: top(nvim, len(shown)) == shown, shown)

    stops = [("]n", "a.txt", 6), ("]n", "a.txt", 10), ("]n", "b.txt", 1), ("]n", "a.txt", 1)]
    for keys, *place in [*stops, ("[n", "b.txt", 1), ("[n", "a.txt", 10), ("[n", "a.txt", 6)]:
        nvim.normal(keys)
        nvim.expect(lambda place=place: list(nvim.place) == place, f"the cursor at {place}")

    nvim.command("Nub changes")
    for entry in ("a.txt|1| +1 -1 first", "a.txt|6| +0 -1 line 6", "b.txt|1| +1 -1 opened"):
        nvim.see(entry)
    nvim.normal("\x17p3Gomine")
    nvim.see("a.txt|11| +2 -0 added")
    nvim.command("Nub keep all")
    nvim.until("#vim.fn.getqflist()", 0)
    nvim.unsee("+ added")


def test_hunks_are_kept_and_reverted(project, nvim):
    nvim.normal("3Ggk")
    nvim.see("no change here")
    nvim.normal("gggk")
    nvim.unsee("+ first")
    nvim.normal("]ngx")
    nvim.holds("a.txt", ["first", *LINES[1:10], "added", "more", *LINES[10:]])
    nvim.unsee("- line 7")
    nvim.normal("ggVGgx")
    nvim.holds("a.txt", ["first", *LINES[1:]])
    nvim.command("edit b.txt")
    nvim.see("+ opened")
    nvim.command("Nub revert file")
    nvim.expect(lambda: project.peek("b.txt") == "closed\n", "b.txt as it was")
    nvim.unsee("+ ")
    nvim.normal("]n")
    nvim.see("no changes to review")


def test_changes_outlast_a_restart_and_a_commands_are_listed(project, start):
    project.permit('bash = "auto"')
    project.write("old.txt", "closed\n")
    project.write("gone.txt", "text\n")
    edit = call("edit", path="old.txt", old_string="closed", new_string="opened")
    command = call("bash", command="mv old.txt new.txt; rm gone.txt")
    project.endpoint.script(edit, command, "Moved.", call("grep", pattern="opened"), "Searched.")
    nvim = start()
    nvim.ask()
    nvim.see_answer("Moved.")
    nvim.command("Nub restart")
    nvim.see("switched to")
    nvim.ask()
    nvim.see_answer("Searched.")
    assert "old.txt" not in project.sent("tool")[-1]
    nvim.command("Nub changes")
    nvim.see("gone.txt|1| deleted")
    nvim.see("new.txt|1| moved from old.txt")
    nvim.normal("gg\r")
    nvim.command("Nub revert")
    nvim.expect(lambda: project.peek("gone.txt") == "text\n", "gone.txt to be back")
    nvim.holds("gone.txt", ["text"])


def test_an_unnamed_buffer_is_edited_and_reviewed(project, start):
    edit = call("edit", path="untitled:buffer-1", old_string="two", new_string="TWO")
    project.endpoint.script(edit, "Shouted.")
    nvim = start()
    nvim.normal("ione\rtwo")
    nvim.command("2Nub ask shout")
    nvim.see_answer("Shouted.")
    assert "untitled:buffer-1, line 2" in project.sent("user")[-1]
    nvim.see("+ TWO")
    nvim.command("Nub restart")
    nvim.see("switched to")
    nvim.see_answer("+ TWO")
    nvim.command("Nub close")
    nvim.command("Nub undo")
    nvim.holds(1, ["one", "two"])
    nvim.settle()
    nvim.command("Nub redo")
    nvim.see_answer("+ TWO")
    nvim.command("write saved.txt")
    nvim.until("vim.fs.basename((require('nub.state').current.changes[1] or {}).path)", "saved.txt")
    nvim.command("Nub changes")
    nvim.see("saved.txt|2| +1 -1 TWO")
    nvim.command("cclose")
    nvim.command("2Nub revert")
    nvim.holds(1, ["one", "two"])


def test_an_unnamed_buffer_has_code_actions_and_a_plan_takes_a_range(project, start):
    edit = call("edit", path="untitled:buffer-1", old_string="two", new_string="TWO")
    project.endpoint.script(edit, "Mended.", "1. Tidy")
    nvim = start()
    nvim.normal("ione\rtwo")
    nvim.command("2Nub actions")
    nvim.pick("Fix bugs")
    nvim.see_answer("+ TWO")
    assert "untitled:buffer-1, line 2" in project.sent("user")[-1]
    nvim.command("Nub actions")
    nvim.pick("Revert this hunk")
    nvim.holds(1, ["one", "two"])

    nvim.command("1Nub plan tidy")
    nvim.see("Approve the plan")
    assert "untitled:buffer-1, line 1" in project.sent("user")[-1]
