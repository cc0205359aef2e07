"""Undo after commands that move, link and replace files. It never costs the last copy."""

import asyncio
import os
import time

import pytest

from nub_lsp.workspace.disk import CLOCK_SLACK_NS
from tests.support.endpoint import call
from tests.support.tree import tree
from tests.support.waiting import until


@pytest.fixture
async def nub(start_agent, project):
    project.write(".gitignore", "*.log\nbuild/\n")
    for name in ("a", "b", "d/x", "d/e/y", "notes.log", "build/deep/kept"):
        project.write(name, f"text of {name}\n")
    (project / "b").chmod(0o600)
    (project / "link").symlink_to("a")
    (project / "empty").mkdir()
    return start_agent(yes=True)


def bash(command):
    return call("bash", command=command)


def on_disk(project, text):
    contents = [content for _, content in tree(project.root, without=("sessions",)).values()]
    return any(isinstance(each, bytes) and text.encode() in each for each in contents)


@pytest.mark.parametrize(
    "command",
    [
        "mv a c; ln -s c a",
        "mv a t; mkdir a; mv t a/inner",
        "mv d/x t; rm -r d; mv t d",
        "mv d moved; ln -s moved d",
        "rm link; mkdir link; mv a link/a",
        "ln -sf b link; rmdir empty; mkdir -p new/deep",
        "mv a t; mv b a; mv t b",
        "mv b a; echo more >> a",
        "ln -f b a",
        "ln -f a b; echo more >> b",
        "echo a >> .gitignore; echo new > a",
        "echo d >> .gitignore; echo new > d/x; rm d/e/y",
        "ln a hard; echo more >> hard",
        "echo more >> a; chmod 444 a",
        "echo new > d/new; rm d/x; chmod -R a-w d",
        "chmod 700 d; chmod +x a; rm b",
    ],
)
async def test_undo_and_redo_bring_back_exactly_what_was_there(nub, project, command):
    before = tree(project.root)
    await nub.tool("bash", command=command)
    after = tree(project.root)
    assert after != before
    for step, expected in [("/undo", before), ("/redo", after), ("/undo", before)]:
        await nub.ask("/diff")  # which must cope with links and folders
        await nub.ask(step)
        assert tree(project.root) == expected, step


@pytest.mark.parametrize(
    "steps",
    [
        [bash("mv notes.log new; echo more >> new")],
        [bash("mv notes.log new; sed -i s/$/!/ new")],
        [bash("cp build/deep/kept new; rm -r build")],
        [bash("mv ~/outside new; echo more >> new")],
        [call("write", path="new", content="text of notes.log\n"), bash("rm notes.log")],
    ],
)
async def test_what_may_be_the_only_copy_is_left_alone(nub, project, steps):
    project.write(project.home / "outside", "text of outside\n")
    written = time.time_ns()
    await until(lambda: time.time_ns() > written + 2 * CLOCK_SLACK_NS, "the files to be old")
    await nub.ask("go", *steps, "ok")
    assert "new was left alone" in (await nub.attempt("/undo")).error
    await nub.attempt("/undo")
    assert "text of" in project.read("new")


@pytest.mark.parametrize("command", ["mv notes.log a", "cat notes.log >> a; rm notes.log"])
async def test_both_texts_survive_where_an_ignored_file_replaced_another(nub, project, command):
    await nub.tool("bash", command=command)
    await nub.attempt("/undo")
    assert on_disk(project, "text of a")
    assert on_disk(project, "text of notes.log")


@pytest.mark.parametrize("command", ["mv a c", "mv a c; sed -i s/$/!/ c", "mv a b"])
async def test_a_move_that_cannot_go_back_stays_whole(nub, project, command):
    await nub.tool("bash", command=command)
    project.write("a", "mine\n")
    before = tree(project.root)
    assert "may hold the last copy of a" in (await nub.attempt("/undo")).error
    assert tree(project.root) == before


async def test_a_file_that_a_turn_ignores_stays_covered_to_its_end(nub, project):
    before = tree(project.root)
    steps = bash("echo a >> .gitignore; echo d >> .gitignore"), bash("echo new > a; rm d/x")
    await nub.ask("go", *steps, "ok")
    await nub.ask("/undo")
    assert tree(project.root) == before


async def test_a_tracked_file_is_covered_although_a_rule_names_it(nub, project):
    project.git("init", "-q")
    project.git("add", "-f", "notes.log", "build")
    await nub.tool("bash", command="echo new > notes.log; rm -r build")
    assert await nub.ask("/undo") == "undid build/deep/kept\nundid notes.log\n"
    assert project.read("build/deep/kept") == "text of build/deep/kept\n"


async def test_an_edit_through_a_new_hard_link_is_undone_under_the_old_name(nub, project):
    before = tree(project.root)
    edit = call("edit", path="hard", old_string="text", new_string="edit")
    await nub.ask("go", bash("ln a hard"), edit, "ok")
    await nub.ask("/undo")
    assert tree(project.root) == before


async def test_a_redo_passes_over_an_undo_that_found_nothing_to_do(nub, project):
    await nub.ask("go", bash("touch c"), bash("rm c"), "ok")
    await nub.tool("bash", command="rm a")
    assert await nub.ask("/undo") == "undid a\n"
    assert "nothing to undo" in await nub.ask("/undo")
    assert await nub.ask("/redo") == "redid a\n"


async def test_a_copy_stays_once_its_original_is_gone(nub, project):
    await nub.tool("bash", command="cp a c")
    (project / "a").unlink()
    assert "may hold the last copy of a" in (await nub.attempt("/undo")).error


async def test_undo_brings_back_what_a_redo_removed_after_its_ignored_copy_went(nub, project):
    text = project.read("a")
    await nub.tool("bash", command="cp a build/a; rm a")
    await nub.ask("/undo")
    (project / "build/a").unlink()
    await nub.ask("/redo")
    await nub.ask("/undo")
    assert project.read("a") == text


async def test_a_redo_keeps_a_file_whose_ignored_copy_is_gone(nub, project):
    await nub.tool("bash", command="mv a build/a")
    await nub.ask("/undo")
    (project / "build/a").unlink()
    assert "may hold the last copy of a" in (await nub.attempt("/redo")).error


async def test_a_file_that_the_user_made_read_only_is_left_alone(nub, project):
    await nub.tool("bash", command="echo more >> a")
    (project / "a").chmod(0o444)
    assert "read-only" in (await nub.attempt("/undo")).error


async def test_a_removed_cache_does_not_hold_an_undo_back(nub, project):
    project.write(".gitignore", "__pycache__\n")
    project.write("__pycache__/m.pyc", "compiled")
    await nub.tool("bash", command="rm -r __pycache__; echo new > c")
    assert await nub.ask("/undo") == "undid c\n"


async def test_a_change_that_was_stashed_is_undone_once_it_is_back(nub, project):
    project.git("init", "-q")
    project.git("add", "a")
    project.git("commit", "-qm", "first")
    await nub.tool("edit", path="a", old_string="text", new_string="edit")
    project.git("stash", "-q")
    assert await nub.ask("/undo") == "nub's change to a was not there to undo\n"
    project.git("stash", "pop", "-q")
    assert await nub.ask("/undo") == "undid a\n"
    assert project.read("a") == "text of a\n"


async def test_below_a_home_folder_that_ignores_everything(start_agent, project):
    project.git("init", "-q", project.home)
    project.write(project.home / ".gitignore", "*\n")
    project.git("init", "-q", root := project.home / "work")
    project.write(root / "old", "text\n")
    before = tree(root)
    nub = start_agent(yes=True, cwd=root)
    await nub.ask("go", call("write", path="sub/new", content="text!\n"), bash("rm old"), "ok")
    assert await nub.ask("/undo") == "undid old\nundid sub/new\n"
    assert tree(root) == before


async def test_a_long_undo_shows_progress_stops_and_goes_on(nub, project, monkeypatch):
    monkeypatch.setattr("nub_lsp.agent.changes.undo.PATHS_BETWEEN_REPORTS", 100)
    monkeypatch.setattr("nub_lsp.agent.changes.undo_report.MAX_LINES", 20)
    before = tree(project.root)
    await nub.tool("bash", command="rm a; mkdir many; cd many; seq 350 | xargs touch")
    after = tree(project.root)
    nub.send("/undo")
    while "undid 100 of 352" not in nub.notices and nub.session.is_busy:
        await asyncio.sleep(0)
    nub.session.cancel()
    assert (await nub.ended()).reason == "cancelled"
    assert project.read("a") == "text of a\n"
    assert 0 < len(os.listdir(project / "many")) < 350

    assert len(await nub.ask("/undo")) < 500
    assert tree(project.root) == before
    await nub.ask("next", "ok")
    assert len(str(project.sent("user"))) < 1_000
    await nub.ask("/redo")
    assert tree(project.root) == after
