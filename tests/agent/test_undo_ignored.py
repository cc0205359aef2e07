"""Undo where a turn has touched what nub keeps no copies of, and what it then tells the user."""

import os
import time

import pytest

from nub_lsp.platform.birth_time import birth_time_ns
from nub_lsp.workspace.changes.checkpoints import MAX_FILE_BYTES
from nub_lsp.workspace.disk import CLOCK_SLACK_NS
from tests.support.endpoint import call
from tests.support.tree import tree
from tests.support.waiting import until


@pytest.fixture
async def nub(start_agent, project):
    project.write(".gitignore", "*.log\nbuild/\n")
    for name in ("a", "notes.log", "d/x", "d/.env", "d/e/y.log", "d/build/z", "d/.git/HEAD"):
        project.write(name, f"text of {name}\n")
    project.write("d/large", bytes(MAX_FILE_BYTES + 1))
    await let_the_clock_move()
    return start_agent(yes=True)


@pytest.fixture
def birth_times(project):
    if birth_time_ns(str(project.root)) is None:
        pytest.skip("this file system does not tell when a file was made")


async def let_the_clock_move():
    now = time.time_ns()
    await until(lambda: time.time_ns() > now + 2 * CLOCK_SLACK_NS, "the files to be old")


def bash(command):
    return call("bash", command=command)


def edit(path):
    return call("edit", path=path, old_string="text", new_string="edit")


@pytest.mark.parametrize(
    "steps",
    [
        [bash("mv d moved")],
        [bash("mkdir new; mv d new/; echo more >> new/d/x")],
        [bash("mv d one"), bash("mv one two")],
        [edit("notes.log"), bash("rm notes.log")],
        [edit("notes.log"), bash("sed -i s/edit/more/ notes.log")],
        [call("write", path="new.log", content="new\n"), bash("mv new.log new")],
    ],
)
async def test_undo_and_redo_leave_nothing_behind(nub, project, birth_times, steps):
    def everything():
        return tree(project.root, without=(".nub",))

    before = everything()
    await nub.ask("go", *steps, "ok")
    after = everything()
    for command, expected in [("/undo", before), ("/redo", after), ("/undo", before)]:
        await nub.ask(command)
        assert everything() == expected, command


async def test_what_the_user_added_to_a_moved_folder_stays_there(nub, project, birth_times):
    await nub.tool("bash", command="mv d moved")
    await let_the_clock_move()
    project.write("moved/mine", "mine\n")
    assert "the folder moved stays" in await nub.ask("/undo")
    assert os.listdir(project / "moved") == ["mine"]


async def test_a_file_is_not_carried_back_over_another(nub, project):
    await nub.tool("bash", command="mv d moved")
    project.write("d/.env", "mine\n")
    await nub.attempt("/undo")
    assert (project.read("d/.env"), project.read("moved/.env")) == ("mine\n", "text of d/.env\n")


async def test_a_folder_that_stays_is_not_called_undone(nub, project):
    await nub.tool("bash", command="git init -q clone")
    assert await nub.ask("/undo") == (
        "the folder clone stays, as it holds files that undo does not cover\n"
    )


async def test_a_deleted_ignored_file_is_named_before_an_earlier_turn_is_undone(nub, project):
    await nub.ask("go", edit("a"), "ok")
    await nub.tool("bash", command="rm notes.log")
    assert "notes.log cannot come back" in (await nub.attempt("/undo")).error
    assert project.read("a") == "edit of a\n"
    assert (await nub.ask("/undo")).startswith("undid a\n")


async def test_a_deleted_ignored_file_is_named_beside_what_comes_back(nub, project):
    await nub.tool("bash", command="rm a notes.log")
    assert "notes.log cannot come back" in await nub.ask("/undo")
    assert await nub.ask("/undo") == "nothing to undo\n"


async def test_a_redo_tells_only_of_what_it_did(nub, project):
    await nub.ask("go", bash("mv a passing"), bash("mv passing last"), "ok")
    await nub.ask("/undo")
    assert await nub.ask("/redo") == "redid a\nredid last\n"


async def test_a_redo_that_conflicts_does_not_advise_an_undo(nub, project):
    await nub.tool("bash", command="rm a")
    await nub.ask("/undo")
    project.write("a", "mine\n")
    assert "/undo" not in (await nub.attempt("/redo")).error


async def test_a_name_cannot_add_lines_to_the_report(nub, project):
    await nub.tool("bash", command="echo new > 'one\nundid two'")
    assert await nub.ask("/undo") == "undid one\\nundid two\n"


@pytest.mark.parametrize("command", ["mv notes.log new", "mv notes.log new; echo more >> new"])
async def test_an_ignored_file_that_was_made_just_before_its_move_stays(
    nub, project, birth_times, monkeypatch, command
):
    monkeypatch.setattr("nub_lsp.workspace.changes.comparison.CLOCK_SLACK_NS", 3_600 * 10**9)
    await nub.tool("bash", command=command)
    await nub.attempt("/undo")
    assert project.read("new").startswith("text of notes.log")
