"""Old versions and the session outlast git, other nubs, a moved project and a full disk."""

import asyncio
import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path
from unittest import mock

import pytest

from nub_lsp.workspace.changes.journal_folder import DATABASE
from nub_lsp.workspace.review.pending import PendingChanges
from tests.support.endpoint import call
from tests.support.project import BIN
from tests.support.systems import is_private
from tests.support.tree import tree
from tests.support.waiting import until

WAIT = "echo; until [ -e ~/go ]; do sleep 0.01; done"


@pytest.fixture
async def nub(start_agent, project):
    project.write("f", "a\n")
    return start_agent(yes=True)


def bash(command):
    return call("bash", command=command)


def edit(old, new):
    return call("edit", path="f", old_string=old, new_string=new)


def commit(project):
    project.git("init", "-q")
    project.git("add", "f")
    project.git("commit", "-qm", "first")


async def test_git_clean(nub, project, start_agent):
    commit(project)
    project.write("untracked", "mine")
    await nub.ask("go", edit("a", "b"), bash("git clean -fdx"), "ok")
    later = start_agent(yes=True)
    later.session.switch(None)
    assert await later.ask("/undo") == "undid f\nundid untracked\n"
    assert (project.read("f"), project.read("untracked")) == ("a\n", "mine")


async def test_git_stash_all(nub, project, start_agent):
    commit(project)
    git = "git -c user.name=test -c user.email=test@example.invalid"
    await nub.ask("go", edit("a", "b"), bash(f"{git} stash --all && git stash pop"), "the end")
    assert not nub.all("toolEnded")[-1].is_error
    assert is_private(project.session_file)
    later = start_agent(yes=True)
    later.session.switch(None)
    await later.ask("next", "ok")
    assert "the end" in project.sent("assistant")
    assert await later.ask("/undo") == "undid f\n"


async def test_an_older_copy_of_the_running_session_is_brought_up_to_date(nub, project):
    await nub.ask("go", bash("cp -r .nub/sessions ~"), bash("cp ~/sessions/* .nub/sessions"), "ok")
    assert len(project.session_lines) == 1 + len(nub.api.tree(nub.session.id))


async def test_another_nub_does_not_sweep_away_what_a_running_command_deleted(
    nub, project, start_agent
):
    project.endpoint.script(bash(f"rm f; {WAIT}"))
    nub.send("go")
    await nub.until("toolOutput")
    await start_agent().tool("bash", command="true")
    project.endpoint.script("ok")
    project.write(project.home / "go", "")
    await nub.ended()
    await nub.ask("/undo")
    assert project.read("f") == "a\n"


async def test_what_another_nub_swept_away_between_commands_is_copied_again(
    nub, project, start_agent
):
    await nub.tool("bash", command="true")
    project.permit('deny_paths = ["f"]')
    await start_agent().tool("bash", command="true")
    project.configure()
    await nub.tool("bash", command="rm f")
    await nub.ask("/undo")
    assert project.read("f") == "a\n"


@pytest.mark.parametrize("own_part", ["", "echo mine >> f"])
async def test_a_session_does_not_claim_the_edits_of_another(nub, project, start_agent, own_part):
    other = start_agent(yes=True)
    await other.tool("write", path="undone", content="x")
    project.endpoint.script(bash(f"{WAIT}; {own_part}"))
    nub.send("go")
    await nub.until("toolOutput")
    await other.ask("/undo")
    await other.ask("go", edit("a", "b"), call("write", path="sub/new", content="x"), "ok")
    await other.tool("bash", command="touch made")
    project.endpoint.script("ok")
    project.write(project.home / "go", "")
    await nub.ended()
    assert await nub.ask("/undo") == ("undid f\n" if own_part else "nothing to undo\n")
    assert (project.read("f"), project.read("sub/new"), project.read("made")) == ("b\n", "x", "")


@pytest.mark.parametrize("bring", [shutil.move, shutil.copytree])
async def test_the_journal_follows_a_project(nub, project, start_agent, tmp_path, bring):
    await nub.ask("go", edit("a", "b"), "ok")
    bring(project.root, elsewhere := tmp_path / "elsewhere")
    there = start_agent(cwd=elsewhere)
    there.session.switch(None)
    assert await there.ask("/undo") == "undid f\n"
    assert (elsewhere / "f").read_text() == "a\n"
    if project.root.exists():
        assert await nub.ask("/undo") == "undid f\n"


async def test_only_an_old_journal_of_a_project_that_is_gone_is_deleted(
    project, start_agent, tmp_path
):
    async def work_in(name):
        (tmp_path / name).mkdir()
        await start_agent(cwd=tmp_path / name).tool("write", path="f", content="x")

    def journals():
        pointers = project.home.glob(".local/state/nub/journals/*/project")
        return {os.path.basename(each.read_text()): each.parent for each in pointers}

    for name in ("old", "old and gone", "gone"):
        await work_in(name)
    for name in ("old", "old and gone"):
        os.utime(journals()[name], (0, 0))
    for name in ("gone", "old and gone"):
        shutil.rmtree(tmp_path / name)
    await work_in("new")
    assert set(journals()) == {"old", "gone", "new"}


async def test_a_command_that_was_never_recorded_is_not_passed_over(nub, project):
    await nub.ask("go", edit("a", "b"), "ok")
    project.endpoint.script(bash(f"touch made; {WAIT}"))
    running = project.spawn(BIN / "nub", "resume", "-p", "go")
    await until((project / "made").exists, "the command")
    running.send_signal(signal.SIGKILL)
    running.wait()
    assert "was not recorded" in (await nub.attempt("/undo")).error
    assert project.read("f") == "b\n"


async def test_the_list_outlasts_a_kill_in_the_middle_of_a_transaction(nub, project, start_agent):
    await nub.ask("go", edit("a", "b"), "ok")
    await nub.api.aclose()
    (path,) = project.home.rglob(DATABASE)
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA cache_size = 1")  # so that the change reaches the file
        database.execute("INSERT INTO blobs VALUES ('', zeroblob(100000))")
        at_the_kill = {each: each.read_bytes() for each in path.parent.glob(f"{DATABASE}*")}
    for each, data in at_the_kill.items():
        each.write_bytes(data)
    assert await start_agent().ask("/revert") == "reverted f\n"


async def test_an_undo_that_goes_on_after_a_kill_leaves_no_draft(nub, project, monkeypatch):
    before = tree(project.root)
    await nub.ask("go", bash("rm f"), "ok")
    with monkeypatch.context() as killed:
        killed.setattr(Path, "rename", mock.Mock(side_effect=asyncio.CancelledError))
        killed.setattr(Path, "unlink", mock.Mock())
        await nub.attempt("/undo")
    assert any(project.root.glob(".nub-*"))
    await nub.ask("/undo")
    assert tree(project.root) == before


async def test_a_move_that_a_kill_kept_off_the_review_is_not_taken_for_the_users(
    nub, start_agent, project, monkeypatch
):
    async def never_listed(*_):
        pass

    with monkeypatch.context() as killed:
        killed.setattr(PendingChanges, "add_entries", never_listed)
        await nub.ask("go", edit("a", "b"), call("move", path="f", to="g"), "ok")
    later = start_agent(yes=True)
    later.session.switch(None)
    await later.ask("/changes")
    await later.ask("/undo")
    assert (project.peek("f"), project.peek("g")) == ("a\n", "")


@pytest.fixture
def on_small_disk(project, tmp_path):
    """Run a shell script in a project on a disk of 4 MiB, which also has nub's state."""
    (disk := tmp_path / "disk").mkdir()
    mount = f"mount -t tmpfs -o size=4m small {disk}"
    unshare = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*unshare, mount]).returncode:
        pytest.skip("no private mount namespace can be made here")

    def run(script):
        start = f"{mount}; mkdir {disk}/project; cd {disk}/project; export PATH={BIN}:$PATH"
        start += f"; export XDG_STATE_HOME={disk}/state; fill() {{ cat /dev/zero > ../filler; }}"
        return subprocess.check_output(
            [*unshare, f"{start}\n{script}"], stdin=subprocess.DEVNULL, text=True, timeout=50
        )

    return run


def test_a_hard_linked_file_stays_whole_on_a_full_disk(on_small_disk, endpoint):
    endpoint.script(bash("echo short > f"), "ok")
    shown = on_small_disk("""
        seq 150000 > f; ln f ../link; nub -p go
        fill; truncate -s -500000 ../filler
        nub resume -p /undo --yes 2>&1; cat f
        rm ../filler; nub resume -p /undo --yes; seq 150000 | cmp - ../link && echo whole
    """)
    assert "there is no room on the disk" in shown
    assert shown.endswith("\nshort\nundid f\nwhole\n")


def test_a_command_that_fills_the_disk_is_undone(on_small_disk, endpoint):
    endpoint.script(
        call("write", path="earlier", content="x"),
        "ok",
        bash("rm f; seq 100000 > made; cat /dev/zero > ../filler"),
        "ok",
    )
    shown = on_small_disk("""
        seq 200000 > f; nub -p one; nub resume -p two
        truncate -s -300000 ../filler; nub resume -p /undo --yes; ls -A
        rm ../filler; nub resume -p /undo --yes; tail -n 1 f earlier -q
    """)
    assert ".tmp" not in shown
    assert shown.endswith("undid f\n200000\nx")


def test_sessions_are_ignored_after_a_first_run_on_a_full_disk(on_small_disk, endpoint):
    endpoint.script("ok")
    script = "git init -q; fill; nub -p go; rm ../filler; nub -p go; git status --short"
    assert on_small_disk(script) == "ok\n"


def test_nothing_goes_while_there_is_no_room_for_its_rescued_copy(on_small_disk, endpoint):
    endpoint.script(bash("cat kept.log >> f; rm kept.log"), "ok")
    shown = on_small_disk("""
        echo '*.log' > .gitignore; echo text > f; seq 100000 > kept.log; nub -p go
        fill; truncate -s -200000 ../filler
        nub resume -p /undo --yes 2>&1; tail -n 1 f
    """)
    assert "nothing was undone" in shown
    assert shown.endswith("\n100000\n")


def test_copies_do_not_take_the_room_that_a_revert_needs(on_small_disk, endpoint):
    endpoint.script(bash("echo more >> f"), "ok")
    shown = on_small_disk("""
        seq 100000 > f; export XDG_STATE_HOME=$HOME/state; nub -p go
        fill; truncate -s -900000 ../filler
        nub resume -p /revert --yes 2>&1; tail -n 1 f
    """)
    assert shown.endswith("\nreverted f\n100000\n")
