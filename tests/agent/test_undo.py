import os
from pathlib import Path

import pytest

from nub_lsp.workspace.changes.entries import NOTHING, Entry, JournalPosition, file_state
from nub_lsp.workspace.changes.journal import Journal
from tests.support.endpoint import call


@pytest.fixture
async def nub(start_agent):
    return start_agent(yes=True)


def edit(old, new, path="f"):
    return call("edit", path=path, old_string=old, new_string=new)


def files(project):
    found = (
        path for path in project.root.rglob("*") if path.is_file() and ".nub" not in path.parts
    )
    return {path.name: (path.read_bytes(), path.stat().st_mode) for path in found}


async def test_undo_and_redo_go_turn_by_turn_and_keep_the_users_edits(nub, project):
    project.write("f", "a\nb\nc\n")
    await nub.ask("one", edit("a", "A"), edit("A", "AA"), "ok")
    await nub.ask("two", edit("c", "C"), "ok")
    await nub.ask("only talk", "ok")
    project.write("f", "AA\nmine\nC\n")
    assert await nub.ask("/diff") == "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n AA\n b\n-c\n+C\n"
    assert "-a\n+AA\n b\n-c\n+C" in await nub.ask("/diff session")
    for command, text in [
        ("/undo", "AA\nmine\nc\n"),
        ("/undo", "a\nmine\nc\n"),
        ("/undo", "a\nmine\nc\n"),
        ("/redo", "AA\nmine\nc\n"),
        ("/redo", "AA\nmine\nC\n"),
    ]:
        await nub.ask(command)
        assert project.read("f") == text
    await nub.ask("next", "ok")
    assert "The user undid your changes to f" in str(project.sent("user"))


@pytest.mark.parametrize(
    ("calls", "put_back"),
    [
        ([edit("a", "once"), edit("once", "twice")], lambda path: path.write_bytes(b"once\n")),
        ([call("delete", path="f"), call("write", path="f", content="new")], Path.unlink),
    ],
)
async def test_a_file_that_lacks_the_turns_last_edit_is_undone(nub, project, calls, put_back):
    """A kill between the journal and the file leaves this, and so does the editor's own undo."""
    project.write("f", "a\n")
    await nub.ask("go", *calls, "ok")
    put_back(project / "f")
    assert (await nub.ask("/undo"), project.read("f")) == ("undid f\n", "a\n")


async def test_a_conflict_leaves_that_file_alone_and_the_others_are_undone(nub, project):
    project.write("f", "a\n")
    await nub.ask("go", edit("a", "b"), call("write", path="new", content="x"), "ok")
    project.write("f", "b and mine\n")
    assert "conflict: f was left alone" in (await nub.attempt("/undo")).error
    assert (project.read("f"), (project / "new").exists()) == ("b and mine\n", False)


async def test_rewinding_touches_files_only_when_asked(nub, project):
    project.write("f", "a\nb\n")
    await nub.ask("one", edit("a", "A"), "ok")
    node = nub.session.state().session.head
    await nub.ask("two", edit("b", "B"), "ok")
    await nub.ask("three", edit("B", "BB"), "ok")
    await nub.ask("/rewind")
    assert project.read("f") == "A\nBB\n"
    await nub.ask(f"/rewind {node} --files")
    assert project.read("f") == "A\nb\n"


@pytest.mark.parametrize("with_git", [False, True])
def test_a_commands_changes_are_confirmed_and_undone_after_a_restart(project, endpoint, with_git):
    project.write("changed", b"\0binary")
    project.write("sub/deleted", "x").chmod(0o755)
    project.write("mode", "x")
    if with_git:
        project.git("init", "-q")
        project.git("add", "changed")
    before = files(project)
    endpoint.script(
        call("bash", command="echo >> changed; rm -r sub; touch made; chmod +x mode"), "ok"
    )
    project.nub("-p", "go")
    after = files(project)

    unconfirmed = project.nub("resume", "-p", "/undo")
    assert (unconfirmed.returncode, files(project)) == (2, after)
    assert "revert  changed\ndelete  made\nrevert  mode\nrestore sub/deleted" in unconfirmed.stderr
    assert project.nub("resume", "-p", "/undo", "--yes").returncode == 0
    assert files(project) == before
    project.nub("resume", "-p", "/redo")
    assert files(project) == after


async def test_what_is_covered(nub, project):
    project.write(".gitignore", "*.log\n")
    project.write(".env", "hunter2")
    project.write("large", "x" * 3_000_000)
    for name in ("edited.log", "old.log"):
        project.write(name, "a")
    await nub.ask("go", call("bash", command="true"), "ok")
    command = "echo b | tee -a old.log large .env"
    await nub.ask(
        "go", edit("a", "b", "edited.log"), call("bash", command=f"sh -c '{command}'"), "ok"
    )
    assert "large was left alone: it is too large" in (await nub.attempt("/undo")).error
    assert (project.read("edited.log"), project.read("old.log")) == ("a", "ab\n")
    (journal,) = project.home.rglob("journal.sqlite")
    assert b"hunter2" not in journal.read_bytes()


async def test_changed_ignore_rules_do_not_make_a_file_nubs(nub, project):
    project.write(".gitignore", "mine\n")
    project.write("mine", "a")
    project.write("visible", "a")
    await nub.ask("go", call("bash", command="sleep 0.05"), "ok")
    await nub.ask("go", call("bash", command="echo visible > .gitignore"), "ok")
    assert await nub.ask("/undo") == "undid .gitignore\n"
    assert project.read("mine") == "a"


async def test_a_file_is_covered_once_it_is_no_longer_ignored(nub, project):
    project.write(".gitignore", "f\n")
    project.write("deep/down/f", "a")
    await nub.tool("bash", command="true")
    project.write(".gitignore", "g\n")
    await nub.tool("bash", command="rm deep/down/f; touch deep/g")
    nub.person.answers = ["Undo"]
    assert await nub.ask("/undo") == "undid deep/down/f\n"


async def test_the_model_hears_once_of_what_the_user_changed(nub, project):
    project.write("f", "a\n")
    await nub.ask("go", call("read", path="f"), edit("a", "b"), "ok")
    assert project.sent("user") == ["go"]
    project.write("f", "b\nmine\n")
    await nub.ask("next", call("glob", pattern="*"), "ok")
    _, news, _ = project.sent("user")
    assert " b\n+mine" in news


def test_storage_is_bounded_by_dropping_the_oldest_turns(tmp_path):
    journal = Journal(tmp_path, tmp_path / "journals", max_bytes=1_000_000)
    for turn in range(30):
        position, data = JournalPosition("s", turn, turn), bytes([turn]) * 100_000
        journal.add(position, [Entry(tmp_path / "f", NOTHING, file_state(data))], [data])
        journal.tidy(position)
    turns = [entry.turn for entry in journal.entries("s")]
    assert turns == list(range(turns[0], 30))
    assert 0 < turns[0] < 27
    assert (journal.folder / "journal.sqlite").stat().st_size <= 1_000_000


async def test_a_file_that_was_moved_in_from_an_ignored_place_is_not_deleted(nub, project):
    project.write(".gitignore", "notes\n")
    os.utime(project.write("notes", "the only copy"), (0, 0))
    await nub.tool("bash", command="mv notes README")
    assert "README was left alone" in (await nub.attempt("/undo")).error
    assert project.read("README") == "the only copy"


async def test_a_reported_conflict_does_not_block_earlier_turns(nub, project):
    project.write("f", "a\n")
    await nub.tool("write", path="earlier", content="")
    await nub.ask("go", edit("a", "b"), "ok")
    project.write("f", "b and mine\n")
    assert "conflict" in (await nub.attempt("/undo")).error
    assert await nub.ask("/undo") == "undid earlier\n"
    project.write("f", "b\n")
    assert await nub.ask("/undo") == "undid f\n"
