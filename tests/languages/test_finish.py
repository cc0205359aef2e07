import re

import pytest

from tests.support.endpoint import call
from tests.support.languages import (
    PYTHON,
    check_finish_request,
    commit_all,
    mend_the_callers,
    use_word_server,
)


def changed_lines(project):
    """The lines of the diff that the model was last given."""
    return re.findall(r"^[-+](?![-+]).*", project.sent("user")[-1], re.MULTILINE)


@pytest.mark.parametrize("has_git", [True, False])
async def test_an_unsaved_change_is_carried_into_closed_files(open_editor, project, has_git):
    use_word_server(project)
    if has_git:
        commit_all(project, PYTHON)
    editor = await open_editor("helix", plugin={"chat": True})
    buffer = editor.open("calc.py")
    await editor.ask("/finish")
    assert "nothing to finish" in editor.events("text")[0]["text"]

    buffer.replace("(a, b)", "(a, b, c)")
    project.endpoint.script(mend_the_callers(".py"), "Done.")
    await editor.choose("nub: Finish my change", buffer)
    state = await editor.state_when("idle")
    check_finish_request(project, ".py")
    assert sorted(file["path"][-7:] for file in state["changes"]) == ["bill.py", "shop.py"]
    assert project.read("calc.py") == PYTHON["calc.py"]


@pytest.mark.parametrize(("trigger", "kind"), [(1, "refactor"), (2, "source.nub")])
async def test_the_actions_are_in_the_menu_but_light_no_bulb(open_editor, trigger, kind):
    editor = await open_editor(plugin={"chat": True})
    buffer = editor.open("calc.py")
    actions = await editor.request(
        "textDocument/codeAction",
        textDocument={"uri": buffer.uri},
        range=buffer.range(0, 0),
        context={"diagnostics": [], "triggerKind": trigger},
    )
    assert {each["title"]: each["kind"] for each in actions} == {
        "nub: Finish my change": kind,
        "nub: Review uncommitted changes": kind,
    }


async def test_the_uses_of_a_name_that_is_gone_are_found_without_a_server(nub, project):
    commit_all(project, PYTHON)
    project.write("calc.py", PYTHON["calc.py"].replace("add", "plus"))
    await nub.ask("/finish and be brief", "Done.")
    (sent,) = project.sent("user")
    assert sent.startswith("/finish and be brief")
    assert "Uses of add:\nbill.py:1:from calc import add\nbill.py:3:total = add(3, 4)\n" in sent


async def test_nubs_own_changes_and_denied_files_are_not_the_users_change(nub, project):
    commit_all(project, {"long.txt": "one\n\n\n\n\n\n\n\n\ntwo\n", ".env": "KEY=old\n"})
    await nub.ask("go", call("edit", path="long.txt", old_string="one", new_string="1"), "Done.")
    project.write(".env", "KEY=secret\n")
    assert "nothing to finish" in await nub.ask("/finish")
    project.write("long.txt", project.read("long.txt").replace("two", "2"))
    await nub.ask("/finish", "Done.")
    sent = project.sent("user")[-1]
    assert ("+2" in sent, "+1\n" in sent, "secret" in sent) == (True, False, False)


@pytest.mark.parametrize("then", ["/keep", "/new"])
async def test_nothing_that_nub_did_is_the_users_change(nub, project, then):
    commit_all(project, {"old.txt": "old\n", "gone.txt": "gone\n"})
    await nub.ask(
        "go",
        call("edit", path="calc.py", old_string="+", new_string="-"),
        call("edit", path="calc.py", old_string="-", new_string="*"),
        call("write", path="lamp.py", content="def glow(): ...\n"),
        call("move", path="old.txt", to="new.txt"),
        call("delete", path="gone.txt"),
        "Done.",
    )
    await nub.ask(then)
    project.write("lamp.py", "def glow():\n    ...\n")  # as a formatter would
    assert "nothing to finish" in await nub.ask("/finish")

    project.write("lamp.py", "def glow(colour): ...\n")
    await nub.ask("/finish", "Done.")
    assert changed_lines(project) == ["-def glow(): ...", "+def glow(colour): ..."]


async def test_the_users_earlier_change_stays_theirs_when_nub_builds_on_it(nub, project):
    commit_all(project, {"long.txt": "one\n\n\ntwo\n"})
    project.write("long.txt", "mine\n\n\ntwo\n")
    both = call("edit", path="long.txt", old_string="e\n\n\ntwo", new_string="e!\n\n\n2")
    await nub.ask("go", both, "Done.")
    await nub.ask("/keep")
    await nub.ask("/finish", "Done.")
    assert changed_lines(project) == ["-one", "+mine!"]


async def test_a_change_of_nubs_that_was_thrown_away_is_not_brought_back(nub, project):
    commit_all(project, PYTHON)
    await nub.ask("go", call("edit", path="calc.py", old_string="+", new_string="-"), "Done.")
    await nub.ask("/keep")
    project.write("calc.py", "import os\n" + PYTHON["calc.py"])
    await nub.ask("/finish", "Done.")
    assert changed_lines(project) == ["+import os"]


async def test_an_old_error_in_the_changed_file_is_not_nagged_about(nub, project):
    use_word_server(project)
    commit_all(project, {"calc.py": "import nothing\n" + PYTHON["calc.py"]})
    project.write("calc.py", project.read("calc.py").replace("(a, b)", "(a, b, c)"))
    await nub.ask("/finish", mend_the_callers(".py"), "Done.")
    assert (len(project.endpoint.requests), nub.notices) == (2, "")


async def test_a_folder_beside_the_repository_counts_from_when_it_was_opened(open_editor, project):
    commit_all(project, PYTHON)
    other = project.write(project.home / "other/lamp.py", "def glow(): ...\n")
    editor = await open_editor(plugin={"chat": True})
    added = [{"uri": other.parent.as_uri(), "name": "other"}]
    editor.notify("workspace/didChangeWorkspaceFolders", event={"added": added, "removed": []})
    editor.open(other).replace("()", "(colour)")
    await editor.ask("/finish", "Done.")
    assert changed_lines(project) == ["-def glow(): ...", "+def glow(colour): ..."]


async def test_a_skill_of_the_same_name_wins(nub, project):
    project.write(".nub/skills/finish/SKILL.md", "---\ndescription: mine\n---\nWrap it up.")
    await nub.ask("/finish", "Done.")
    assert "Wrap it up." in project.sent("user")[0]
