"""What counts as a background task's change, and what an apply makes of it."""

import pytest

from tests.agent.test_background_tasks import bash, copies, finished, statuses
from tests.support.endpoint import call
from tests.support.tree import tree

RESHAPINGS = {
    "a file becomes a folder": "mv file old; mkdir file; mv old file/inner",
    "a folder becomes a file": "rm -r folder; echo new > folder",
    "a folder becomes a link": "mv folder moved; ln -s moved folder",
    "a link becomes a folder": "rm link; mkdir -p link/deep; echo new > link/deep/inner",
}


@pytest.fixture
def nub(start_agent, project):
    project.write("file", "one\n")
    project.write("folder/deep/inner", "one\n")
    (project / "link").symlink_to("folder")
    return start_agent(yes=True)


@pytest.mark.parametrize("command", RESHAPINGS.values(), ids=RESHAPINGS)
async def test_one_kind_of_entry_takes_the_place_of_another(nub, project, command):
    before = tree(project.root)
    await finished(nub, bash(command))
    wanted = tree(copies(project)[0] / "project")
    await nub.ask("/tasks apply 1")
    assert tree(project.root) == wanted
    await nub.ask("/undo")
    assert tree(project.root) == before


@pytest.mark.parametrize("name", ["folder/deep/inner", "folder/new"])
async def test_a_folder_is_not_replaced_if_the_user_has_worked_in_it(nub, project, name):
    await finished(nub, bash("rm -r folder; echo new > folder"))
    project.write(name, "mine\n")
    before = tree(project.root)
    assert "both changed" in (await nub.attempt("/tasks apply 1")).error
    assert tree(project.root) == before


async def test_all_that_file_tools_do_to_ignored_files_is_applied(nub, project):
    project.write(".gitignore", "*.local\n")
    for name in "abc":
        project.write(f"{name}.local", "one\n")
    updates = "".join(f"*** Update File: {name}.local\n@@\n-one\n+1\n" for name in "ab")
    await finished(
        nub,
        call("apply_patch", input=f"*** Begin Patch\n{updates}*** End Patch"),
        call("move", path="c.local", to="d.local"),
        call("move", path="folder", to="folder.local"),
    )
    await nub.ask("/tasks apply 1")
    names = ("a.local", "b.local", "c.local", "d.local", "folder.local/deep/inner")
    assert [project.peek(name) for name in names] == ["1\n", "1\n", "", "one\n", "one\n"]


async def test_an_edited_file_may_become_a_link_that_leads_out(nub):
    edit = call("edit", path="file", old_string="one", new_string="1")
    await finished(nub, edit, bash("ln -sf ../../elsewhere file"))
    assert "file is a link to ../../elsewhere" in await nub.ask("/tasks show 1")


async def test_what_git_excludes_and_a_new_environment_are_no_changes(nub, project):
    project.git("init", "-q")
    project.write(".git/info/exclude", "*.log\n")
    await finished(nub, bash("mkdir -p env/bin; touch run.log env/pyvenv.cfg env/bin/activate"))
    assert "changed no file" in await nub.ask("/tasks show 1")


async def test_nubs_own_records_are_neither_copied_nor_changes(nub, project):
    for name in ("plans", "scratch", "cache"):
        project.write(f".nub/{name}/old", "one\n")
    await finished(nub, call("write", path=".nub/scratch/new", content="one\n"))
    assert list((copies(project)[0] / "project/.nub").glob("*/old")) == []
    assert "changed no file" in await nub.ask("/tasks show 1")


async def test_a_file_that_is_too_large_is_named_with_a_way_out(nub):
    await finished(nub, bash("truncate -s 65M dump"))
    error = (await nub.attempt("/tasks apply 1")).error
    assert error.startswith("dump is over 64 MiB")
    assert "/tasks open" in error


async def test_a_copy_with_a_read_only_folder_is_removed(nub, project):
    await finished(nub, bash("mkdir -p kept/deep; touch kept/deep/file; chmod -R a-w kept"))
    await nub.ask("/tasks drop 1")
    assert (statuses(nub), copies(project)) == ([], [])


async def test_a_new_empty_file_is_shown_as_that(nub):
    await finished(nub, bash("touch __init__.py"))
    assert "__init__.py is new, and empty" in await nub.ask("/tasks show 1")


async def test_a_session_that_begins_with_an_apply_is_titled_after_the_task(nub):
    await finished(nub, bash("echo new > file"))
    await nub.ask("/tasks apply 1")
    assert nub.session.state().session.title == "apply task 1: do it"
