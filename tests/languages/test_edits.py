"""What an edit broke, `diagnostics`, and imports after a move, with a server that nub starts."""

import pytest

from nub_lsp.agent.turn.broken_code import REMINDER
from tests.support.endpoint import call
from tests.support.languages import PYTHON, mend_the_callers, starts, use_word_server
from tests.support.waiting import until

START = call("symbol", action="definition", name="add")
WIDEN = call("edit", path="calc.py", old_string="(a, b)", new_string="(a, b, c)")
BROKEN = "bill.py:3: error: add needs a, b, c\nshop.py:3: error: add needs a, b, c"


def patch(section):
    return call("apply_patch", input=f"*** Begin Patch\n{section}\n*** End Patch")


@pytest.mark.parametrize("habits", [[], ["push"]], ids=["pulled", "pushed"])
async def test_only_the_errors_that_an_edit_caused_are_named_and_only_once(nub, project, habits):
    use_word_server(project, *habits)
    project.write("bill.py", PYTHON["bill.py"] + "def old(x, y): ...\nold(1)\n")
    await nub.ask("go", START, WIDEN, *mend_the_callers(".py"), "Done.")
    _, widened, *mended = project.sent("tool")
    assert widened.endswith(f"\nThe language server reports new errors:\n{BROKEN}")
    assert ["\n" in result for result in mended] == [False, False]
    assert nub.notices == ""


async def test_what_is_still_broken_is_said_to_the_model_and_then_to_the_user(nub, project):
    use_word_server(project)
    await nub.ask("go", START, WIDEN, "Done.", mend_the_callers(".py")[0], "Half done.")
    assert project.sent("user")[-1] == f"{REMINDER}\n{BROKEN}"
    assert nub.notices == "still broken after these edits:\nbill.py:3: error: add needs a, b, c"


async def test_an_old_error_with_the_same_words_is_not_taken_for_the_new_one(nub, project):
    use_word_server(project)
    project.write("bill.py", "add(1, 2)\nadd(3)\n")
    broke = call("edit", path="bill.py", old_string="1, 2", new_string="1")
    mended = call("edit", path="bill.py", old_string="(1)", new_string="(1, 5)")
    await nub.ask("go", START, broke, mended, "Done.")
    assert project.sent("tool")[1].endswith("new errors:\nbill.py:1: error: add needs a, b")
    assert project.sent("user") == ["go"]


async def test_what_a_subagent_leaves_broken_is_in_its_report(nub, project):
    use_word_server(project)
    task = call("task", description="Widen", prompt="Widen add.")
    await nub.ask("go", task, START, WIDEN, "Done.", "All is well.", "Done.")
    assert f"[still broken after these edits:\n{BROKEN}]" in project.sent("tool")[0]


@pytest.mark.parametrize("tools", ["tools: Read, LSP, Bash", "disallowedTools: Edit, Write"])
async def test_a_subagent_that_may_not_edit_cannot_rename(nub, project, tools):
    use_word_server(project)
    project.write(".claude/agents/looker.md", f"---\ndescription: Looks.\n{tools}\n---\n")
    task = call("task", description="Look", prompt="Look.", agent="looker")
    rename = call("symbol", action="rename", name="add", new_name="plus")
    await nub.ask("go", task, rename, "Done.", "Done.")
    assert "a rename needs the edit and write tools" in project.sent("tool", 2)[0]


@pytest.mark.parametrize(
    "removal",
    [
        call("delete", path="calc.py"),
        call("move", path="calc.py", to="calc.txt"),
        patch("*** Delete File: calc.py"),
        patch("*** Update File: calc.py\n*** Move to: calc.txt"),
    ],
    ids=["deleted", "moved", "deleted by a patch", "moved by a patch"],
)
async def test_taking_a_file_away_names_the_files_that_needed_it(nub, project, removal):
    use_word_server(project, "no-imports")
    await nub.ask("go", START, removal, "Done.", "As you wanted.")
    missing = "bill.py:1: error: no such name\nshop.py:1: error: no such name"
    assert project.sent("tool")[1].endswith(f"new errors:\n{missing}")


async def test_an_edit_starts_no_server_and_one_of_a_body_asks_for_no_references(nub, project):
    use_word_server(project)
    await nub.ask("go", call("edit", path="calc.py", old_string="+", new_string="-"), "Done.")
    assert starts(project) == 0
    await nub.ask("go", START, call("edit", path="calc.py", old_string="-", new_string="*"), "Ok.")
    assert "references" not in (project.home / "methods").read_text()


async def test_a_server_that_hangs_costs_a_note_and_is_asked_again_at_the_end(
    nub, project, impatient
):
    use_word_server(project)
    hang = call("bash", command="touch ~/hang")
    await nub.ask("go", START, hang, WIDEN, call("bash", command="rm ~/hang"), "Done.", "Sorry.")
    assert project.sent("tool")[2].endswith("has not checked all files that use add]")
    assert project.sent("user")[-1] == f"{REMINDER}\n{BROKEN}"


async def test_old_errors_are_not_blamed_on_an_edit_that_found_the_server_busy(
    nub, project, monkeypatch
):
    monkeypatch.setattr("nub_lsp.tools.symbols.breakage.BEFORE_EDIT_SECONDS", 0)
    use_word_server(project)
    project.write("bill.py", "add(3)\n# old\n")
    await nub.ask("go", START, "Started.")
    hang = project.write(project.home / "hang", "")
    project.endpoint.script(call("edit", path="bill.py", old_string="old", new_string="new"), "Ok.")
    nub.send("go")
    await until(lambda: "new" in project.read("bill.py"), "the edit")
    hang.unlink()
    await nub.ended()
    assert project.sent("tool")[-1] == "edited bill.py: 1 replacement at line 2"


async def test_diagnostics_starts_a_server_for_a_file_or_a_folder(nub, project):
    use_word_server(project)
    project.write("calc.py", "def add(a, b, c): ...\n")
    assert (await nub.tool("diagnostics", path="bill.py")).text == BROKEN.split("\n")[0]
    assert (await nub.tool("diagnostics")).text.startswith(f"{BROKEN}\n[3 checked")
    project.write("calc.py", PYTHON["calc.py"])
    assert (await nub.tool("diagnostics", path="bill.py")).text == "none reported"


async def test_diagnostics_of_a_server_that_has_stopped_are_unknown(nub, project):
    use_word_server(project, "crash=textDocument/diagnostic")
    assert (await nub.tool("diagnostics", path="bill.py")).text.startswith("unknown")


async def test_a_move_mends_imports_and_is_undone_with_them(nub, project):
    use_word_server(project)
    await nub.ask("go", START, call("move", path="calc.py", to="sums.py"), "Done.")
    assert "mended the imports in" in project.sent("tool")[1]
    assert project.read("shop.py") == PYTHON["shop.py"].replace("calc", "sums")
    await nub.ask("/undo")
    assert {name: project.read(name) for name in PYTHON} == PYTHON


async def test_a_move_mends_an_import_behind_a_byte_order_mark(nub, project):
    use_word_server(project)
    project.write("lamp.py", "\ufefffrom bill import total\n")
    await nub.ask("go", START, call("move", path="bill.py", to="sums.py"), "Done.")
    assert project.read("lamp.py") == "\ufefffrom sums import total\n"


async def test_a_move_says_when_its_imports_could_not_be_mended(nub, project):
    use_word_server(project, permissions='bash = "auto"\ndeny_paths = ["shop.py"]')
    await nub.ask("go", START, call("move", path="calc.py", to="sums.py"), "Done.")
    assert "imports were not mended: permission denied" in project.sent("tool")[1]
    assert (project.read("sums.py"), project.read("bill.py")) == (
        PYTHON["calc.py"],
        PYTHON["bill.py"],
    )
