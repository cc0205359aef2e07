"""`/revert` keeps the promise of `/undo`: neither costs the last copy of anything."""

import json
import os
import time
from pathlib import Path

import pytest

from nub_lsp.workspace.disk import CLOCK_SLACK_NS
from tests.support.endpoint import call
from tests.support.review import bash, edit
from tests.support.tree import tree
from tests.support.waiting import until

NOT_NAMED_TO_THE_USER = ("sessions", "reverted", ".git")

both_ways = pytest.mark.parametrize("command", ["/undo", "/revert"])


@pytest.fixture
async def nub(start_agent, project):
    project.write(".gitignore", "*.log\n")
    for name in ("a", "b", "d/x", "e/x", "notes.log"):
        project.write(name, f"text of {name}\n")
    (project / "d").chmod(0o700)
    return start_agent(yes=True)


async def files_to_be_old():
    written = time.time_ns()
    await until(lambda: time.time_ns() > written + 2 * CLOCK_SLACK_NS, "the files to be old")


def on_disk(project, text):
    contents = [content for _, content in tree(project.root, NOT_NAMED_TO_THE_USER).values()]
    return any(isinstance(each, bytes) and text.encode() in each for each in contents)


@both_ways
@pytest.mark.parametrize(
    "steps",
    [
        [bash("cat notes.log b > new"), bash("rm notes.log")],
        [call("write", path="new", content="text of notes.log\n"), bash("rm notes.log")],
        [bash("cat notes.log >> a; rm notes.log"), edit("of a", "in a", "a")],
        [bash("cat notes.log >> a"), bash("mv a c"), bash("rm notes.log")],
        [bash("cp notes.log new; echo fresh > notes.log")],
        [bash("cp notes.log new"), bash("echo fresh > t; mv t notes.log")],
        [bash("cp notes.log new; rm notes.log"), bash("echo fresh > notes.log")],
        [bash("sed s/$/!/ notes.log > new; rm notes.log"), bash("echo fresh > notes.log")],
    ],
)
async def test_the_text_of_an_ignored_file_that_went_survives(nub, project, steps, command):
    await files_to_be_old()
    await nub.ask("go", *steps, "ok")
    await nub.attempt(command)
    assert on_disk(project, "text of notes.log")


async def test_an_ignored_file_that_is_only_written_holds_nothing_back(nub):
    await nub.tool("bash", command="echo more >> notes.log; echo new > c")
    assert await nub.ask("/undo") == "undid c\n"


@both_ways
async def test_a_part_of_a_large_file_that_was_overwritten_survives(nub, project, command):
    project.write("large", "text of large\n" + "x" * 2**21)
    await nub.tool("bash", command="head -n 1 large > new; echo > large")
    await nub.attempt(command)
    assert on_disk(project, "text of large")


@both_ways
@pytest.mark.parametrize("original", ["a", "notes.log"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("other")])
async def test_a_copy_survives_once_its_original_is_gone(nub, project, original, harm, command):
    await nub.tool("bash", command=f"cp {original} new")
    harm(project / original)
    await nub.attempt(command)
    assert on_disk(project, f"text of {original}")


@both_ways
@pytest.mark.parametrize("move", ["mv a b; echo more >> b", "sed s/$/!/ a > new; rm a"])
async def test_a_moved_text_survives_once_another_file_has_its_place(nub, project, move, command):
    await nub.tool("bash", command=move)
    project.write("a", "mine\n")
    await nub.attempt(command)
    assert on_disk(project, "text of a")


@both_ways
async def test_a_moved_text_survives_once_an_ignored_file_has_its_place(nub, project, command):
    await files_to_be_old()
    steps = "sed s/$/!/ a > new; rm a", "mv notes.log a", "echo more >> a"
    await nub.ask("go", *map(bash, steps), "ok")
    await nub.attempt(command)
    assert on_disk(project, "text of a")


@both_ways
async def test_a_file_that_made_way_for_a_moved_one_comes_back(nub, project, command):
    before = tree(project.root)
    await nub.ask("go", call("delete", path="b"), call("move", path="a", to="b"), "ok")
    await nub.ask(command)
    assert tree(project.root) == before


async def test_a_hard_link_that_goes_is_not_taken_for_a_rename(nub, project):
    await nub.tool("bash", command="ln a hard")
    (project / "hard").unlink()
    assert await nub.ask("/changes") == "no changes are under review\n"


@pytest.mark.parametrize(
    "turns",
    [
        [[call("move", path="a", to="c"), call("write", path="a", content="see c\n")]],
        [[bash("mv a c")], [bash("cp c a")]],
        [[bash("rm b"), bash("mv a b")]],
    ],
)
async def test_an_original_that_is_back_is_not_listed_as_nubs_file(nub, project, turns):
    before = tree(project.root)
    for steps in turns:
        await nub.ask("go", *steps, "ok")
    for _ in turns:
        await nub.ask("/undo")
    assert await nub.ask("/changes") == "no changes are under review\n"
    await nub.ask("/revert")
    assert tree(project.root) == before


async def test_a_deletion_is_listed_again_once_the_file_that_followed_it_is_undone(nub, project):
    before = tree(project.root)
    await nub.tool("delete", path="a")
    await nub.tool("write", path="a", content="other\n")
    await nub.ask("/undo")
    assert await nub.ask("/revert") == "reverted a\n"
    assert tree(project.root) == before


async def test_a_redo_deletes_nothing_while_a_file_cannot_be_written(nub, project):
    await nub.tool("bash", command="sed s/$/!/ a > b; rm a")
    await nub.ask("/undo")
    project.write("b", "mine\n")
    assert "a was left alone" in (await nub.attempt("/redo")).error


@both_ways
async def test_work_that_a_command_took_from_the_stash_survives(nub, project, command):
    project.git("init", "-q")
    project.git("add", "a")
    project.git("commit", "-qm", "first")
    project.write("a", "stashed work\n")
    project.git("stash", "-q")
    await nub.tool("bash", command="git stash pop")
    await nub.ask(command)
    assert project.read("a") == "text of a\n"
    assert on_disk(project, "stashed work")


@both_ways
async def test_the_outputs_of_a_new_notebook_that_the_user_ran_survive(nub, project, command):
    def notebook(*outputs):
        cell = {"cell_type": "code", "metadata": {}, "source": "run()", "outputs": outputs}
        return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4})

    await nub.tool("write", path="n.ipynb", content=notebook())
    project.write("n.ipynb", notebook({"output_type": "stream", "text": "a night's work"}))
    await nub.ask(command)
    assert not (project / "n.ipynb").exists()
    assert on_disk(project, "a night's work")


@pytest.mark.parametrize("destination", ["b", "f.py"])
async def test_moved_lines_that_cannot_go_back_survive_an_undo(nub, project, destination):
    project.write("f.py", "moved\n1\n2\n3\ntext\n")
    steps = edit("moved", "import it"), edit("text", "moved\ntext", destination)
    await nub.ask("go", *steps, "ok")
    project.write("f.py", project.read("f.py").replace("import it", "import it as mine"))
    assert "its old version is" in (await nub.attempt("/undo")).error
    assert on_disk(project, "moved")


@both_ways
@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\r\n"), ("utf-16", "\n")])
async def test_a_file_keeps_the_form_that_the_user_gave_it(nub, project, encoding, ending, command):
    await nub.ask("go", edit("text", "edit", "a"), "ok")
    (project / "a").write_bytes(f"edit of a{ending}".encode(encoding))
    await nub.ask(command)
    assert (project / "a").read_bytes() == f"text of a{ending}".encode(encoding)


@pytest.mark.parametrize(
    "command",
    [
        "ln -f a b",
        "ln -f b a; echo more >> a",
        "ln a hard; echo more >> hard",
        "rm -r d; ln -s e d",
        "rm a; mkdir a; echo new > a/inner",
        "rm -r d",
        "mv d moved",
    ],
)
async def test_a_revert_brings_back_links_and_folders_as_they_were(nub, project, command):
    project.write("d/.git/HEAD", "history")
    project.write("d/deep/kept.log", "ignored")
    project.write("d/deep/y", "text")
    uncovered = () if command.startswith("mv") else (".git", "kept.log")

    def files():
        found = tree(project.root, without=(".nub", *uncovered))
        return {name: each for name, each in found.items() if not name.endswith(uncovered)}

    before = files()
    await files_to_be_old()
    await nub.tool("bash", command=command)
    await nub.ask("/revert")
    assert files() == before


async def test_a_folder_that_was_moved_twice_goes_back_whole(nub, project):
    project.write("d/kept.log", "ignored")
    before = tree(project.root)
    await files_to_be_old()
    await nub.ask("go", bash("mv d first"), bash("mv first second"), "ok")
    await nub.ask("/revert")
    assert tree(project.root) == before


async def test_a_revert_does_not_follow_a_link_out_of_the_project(nub, project):
    await nub.tool("bash", command="echo more >> d/x; echo new > d/new")
    outside = (project / "d").rename(project.home / "outside")
    (project / "d").symlink_to(outside)
    before = tree(outside)
    assert "behind a link" in (await nub.attempt("/revert")).error
    assert tree(outside) == before


async def test_a_revert_keeps_for_a_month_what_it_takes_for_nubs_own(nub, project):
    """Nothing tells that `new` has become the last copy, so there is no warning either."""
    await nub.ask("go", bash("sed s/$/!/ b > new"), "ok")
    (project / "b").unlink()
    await nub.attempt("/revert")
    (copy,) = project.root.glob(".nub/reverted/*/new")
    assert (copy.read_text(), (project / "new").exists()) == ("text of b!\n", False)

    for days, is_kept in ((29, True), (31, False)):
        then = time.time() - days * 24 * 3600
        os.utime(copy.parent, (then, then))
        await nub.ask("go", call("write", path="other", content=f"{days}\n"), "ok")
        await nub.attempt("/revert")
        assert copy.exists() == is_kept


async def test_an_undo_leaves_a_moved_file_whose_old_name_a_revert_has_filled(nub, project):
    await nub.ask("go", bash("cp a b && rm a"), "ok")
    await nub.ask("go", bash("mv b a"), "ok")
    await nub.attempt("/revert")
    await nub.attempt("/undo")
    assert (project.read("a"), project.read("b")) == ("text of a\n", "text of b\n")


async def test_a_redo_leaves_the_source_of_a_move_whose_target_was_reverted(nub, project):
    await nub.ask("go", bash("echo more >> b"), "ok")
    await nub.ask("go", bash("mv a b && sed -i s/$/!/ b"), "ok")
    for command in ("/undo", "/revert", "/redo", "/redo"):
        await nub.attempt(command)
    assert (project.read("a"), project.read("b")) == ("text of a\n", "text of b\n")


async def test_a_redo_that_merges_keeps_what_it_deletes(nub, project):
    await nub.ask("go", bash("echo more >> b"), "ok")
    await nub.ask("go", bash("cat a >> b && rm a"), "ok")
    await nub.attempt("/undo")
    project.write("b", "mine\n" + project.read("b"))
    await nub.attempt("/redo")
    (copy,) = project.root.glob(".nub/reverted/*/a")
    assert (copy.read_text(), (project / "a").exists()) == ("text of a\n", False)


async def test_a_copy_is_rescued_if_undo_leaves_your_edit_in_its_original(nub, project):
    project.write("a", "first\nsecond\nthird\n")
    await nub.tool("bash", command="cp a copy; echo added >> a")
    project.write("a", "mine\nsecond\nthird\nadded\n")
    assert ".nub/rescued" in await nub.ask("/undo")
    assert project.read("a") == "mine\nsecond\nthird\n"
    assert on_disk(project, "first")


@pytest.mark.parametrize("name", ["reverted", "rescued"])
async def test_no_copy_is_written_through_a_link(nub, project, name):
    outside = project.home / "outside"
    outside.mkdir()
    await nub.tool("bash", command="cp notes.log new")
    if name == "rescued":
        await nub.tool("bash", command="rm notes.log")
    (project / ".nub" / name).symlink_to(outside)
    outcome = await nub.attempt("/revert")
    assert list(outside.iterdir()) == []
    if name == "rescued":
        assert "is a link" in outcome.error
        assert "give the command again" in outcome.error
    assert (project / "new").exists() == (name == "rescued")


@pytest.mark.parametrize("pattern", ["d/**", "/d/x", "{root}/d/x"])
@pytest.mark.parametrize("command", ["echo more >> d/x", "echo more >> d/x; rm notes.log"])
async def test_a_copy_is_denied_when_its_file_is(nub, project, command, pattern):
    await nub.tool("bash", command=command)
    await nub.attempt("/revert")
    (copy,) = project.root.glob(".nub/re*/**/x")
    assert "text of d/x" in (await nub.tool("read", path=str(copy))).text
    project.permit(f"deny_paths = ['{pattern.format(root=project.root.as_posix())}']")
    assert "denied" in (await nub.tool("read", path=str(copy))).text
    assert "text of" not in (await nub.tool("grep", pattern="text", path=str(copy.parent))).text


async def test_a_redo_does_not_claim_what_a_revert_keeps_it_from(nub, project):
    await nub.ask("go", bash("mv a c"), "ok")
    await nub.ask("go", bash("echo more >> c; echo shim > a"), "ok")
    await nub.ask("/undo")
    await nub.ask("/revert")
    said = await nub.ask("/redo")
    assert said.splitlines() == ["a stays as you reverted it", "c stays as you reverted it"]
    assert (project.read("a"), (project / "c").exists()) == ("text of a\n", False)
