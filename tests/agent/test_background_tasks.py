"""Background tasks: the private copy, its life, and applying it."""

import os
import threading

import pytest

from nub_lsp.agent.changes.comments import task_for_comment
from nub_lsp.workspace.text.comments import comments_in
from tests.support.driver import SILENCE
from tests.support.endpoint import Failure, Reply, call
from tests.support.project import BIN
from tests.support.tree import tree
from tests.support.waiting import until, wait_until

LINES = "one\ntwo\nthree\nfour\nfive\n"
EDIT = call("edit", path="a.txt", old_string="one", new_string="1")


@pytest.fixture(autouse=True)
def lines(project):
    project.write("a.txt", LINES)


def bash(command):
    return call("bash", command=command)


def statuses(nub):
    return [each.status for each in nub.session.state().tasks]


def copies(project):
    return list(project.home.glob(".local/state/nub/tasks/*/*/copy"))


async def finished(nub, *replies, prompt="/background do it"):
    """Run a task whose model gives these replies, and then a report."""
    count = len(statuses(nub))
    await nub.ask(prompt, *replies, "I did it.")
    await until(lambda: statuses(nub)[count:] in (["ready"], ["failed"]), "the task's end")


async def test_it_starts_from_unsaved_text_and_lands_as_hunks(open_editor, project):
    editor = await open_editor(plugin={"chat": True, "save": True, "sessions": True})
    buffer = editor.open("a.txt")
    buffer.replace("one", "unsaved")
    edit = call("edit", path="a.txt", old_string="unsaved", new_string="the task's")
    await editor.send("/background do it", edit, "I did it.")
    await until(lambda: "is ready" in str(editor.events("notice")), "the task's end")
    (task,) = (await editor.request("nub/state"))["tasks"]
    assert (task["number"], task["title"], task["status"]) == (1, "do it", "ready")
    assert (buffer.text, project.read("a.txt")) == (LINES.replace("one", "unsaved"), LINES)

    buffer.replace("five", "typed meanwhile")
    await editor.ask("/tasks apply 1")
    assert buffer.text == "the task's\ntwo\nthree\nfour\ntyped meanwhile\n"
    state = await editor.request("nub/state")
    assert [hunk["old"] for hunk in state["changes"][0]["hunks"]] == ["unsaved\n"]
    assert (state["tasks"][0]["status"], copies(project)) == ("applied", [])
    await editor.ask("/undo")
    assert buffer.text == "unsaved\ntwo\nthree\nfour\ntyped meanwhile\n"


async def test_a_released_client_hears_only_notices_and_prompts_of_it(open_editor):
    editor = await open_editor(plugin={"chat": True})
    session = (await editor.send("/background do it", EDIT, "I did it."))["sessionId"]
    await until(lambda: "is ready" in str(editor.events("notice")), "the task's end")
    events = editor.heard("nub/event")
    assert {event["sessionId"] for event in events} == {session}
    assert [event["type"] for event in events] == ["turnStarted", "text", "turnEnded", "notice"]


async def test_it_starts_during_a_turn_and_outlives_its_cancel(nub, endpoint):
    gate = threading.Event()
    endpoint.script(Reply("half", gate=threading.Event()), Reply("I did it.", gate=gate))
    nub.send("go")
    await nub.until("text")
    nub.send("/background do it")
    await until(lambda: len(endpoint.requests) == 2, "the task's request")
    nub.session.cancel()
    await nub.until("turnEnded")
    gate.set()
    await until(lambda: statuses(nub) == ["ready"], "the task's end")


async def test_every_kind_of_change_is_applied_and_undone(start_agent, project):
    project.write("old/gone.txt", "gone\n")
    project.write("run.sh", "true\n")
    project.write("image.bin", b"\0\1")
    before = tree(project.root)
    nub = start_agent(yes=True)
    command = (
        r"rm -r old; chmod +x run.sh; printf '\0\2' > image.bin; ln -s a.txt link;"
        r"mkdir -p new __pycache__; printf 'caf\351\r\n' > new/dos.txt; touch __pycache__/x.pyc"
    )
    await finished(nub, EDIT, bash(command))
    assert tree(project.root) == before
    await nub.ask("/tasks apply 1")
    names = sorted(path.name for path in project.root.iterdir())
    assert names == [".nub", "a.txt", "image.bin", "link", "new", "run.sh"]
    assert (project / "new/dos.txt").read_bytes() == b"caf\xe9\r\n"
    assert (project / "image.bin").read_bytes() == b"\0\2"
    assert os.readlink(project / "link") == "a.txt"
    assert os.access(project / "run.sh", os.X_OK)
    await nub.ask("/undo")
    assert tree(project.root) == before


async def test_a_conflict_changes_nothing_and_offers_to_redo(nub, project):
    await finished(nub, call("write", path="0.txt", content="new\n"), EDIT)
    project.write("a.txt", LINES.replace("one", "mine"))
    end = await nub.attempt("/tasks apply 1")
    assert "both changed the same place in a.txt" in end.error
    assert (statuses(nub), (project / "0.txt").exists()) == (["ready"], False)

    nub.person.answers = ["Redo"]
    again = call("edit", path="a.txt", old_string="mine", new_string="mine, 1")
    await nub.ask("/tasks apply 1", again, "I did it again.")
    await until(lambda: nub.notices.count("is ready") == 2, "the second attempt")
    assert "+1\n" in project.sent("user")[0]
    await nub.ask("/tasks apply 1")
    assert project.read("a.txt").startswith("mine, 1\n")


async def test_an_apply_that_breaks_off_is_taken_back(nub, project):
    project.write("z.txt", "z\n")
    await finished(nub, EDIT, call("edit", path="z.txt", old_string="z", new_string="zz"))
    (project / "z.txt").chmod(0o444)
    assert "read-only" in (await nub.attempt("/tasks apply 1")).error
    assert (project.read("a.txt"), statuses(nub)) == (LINES, ["ready"])


async def test_applying_asks_about_a_file_that_runs_later(start_agent, project):
    await finished(start_agent(yes=True), bash("n=.env; cp a.txt ${n}rc"))
    nub = start_agent()
    assert "not applied" in (await nub.attempt("/tasks apply 1")).error
    assert "run later" in nub.person.asked[0].title
    assert not (project / ".envrc").exists()


async def test_the_copy_is_private(start_agent, project):
    project.git("init", "-q")
    project.write(".env", "SECRET=1\n")
    (project / "link").symlink_to(project / "a.txt")
    nub = start_agent(yes=True)
    await finished(
        nub,
        call("read", path=str(project / "a.txt")),
        call("write", path=str(project / "b.txt"), content=""),
        bash(f"touch {project.root}/c.txt"),
        bash("ls -a; git rev-parse --git-dir; echo through >> link"),
    )
    read, write, touch, listing = project.sent("tool")
    assert all("your copy of it is" in each for each in (read, write))
    assert "refused" in touch
    assert nub.person.asked[0].title.startswith("[task 1: do it] Allow bash? (it names")
    assert ".env" not in listing
    assert "not a git repository" in listing
    assert project.read("a.txt") == LINES


async def test_its_prompt_shows_that_it_waits(nub, endpoint):
    nub.person.answers = [SILENCE]
    endpoint.script(bash("touch made"), "I did it.")
    nub.send("/background do it")
    prompt = (await nub.until("prompt")).prompt
    assert (statuses(nub), nub.session.state().status) == (["waiting"], "idle")
    nub.api.answer(prompt.id, "Allow")
    await until(lambda: statuses(nub) == ["ready"], "the task's end")


async def test_checks_run_in_the_copy_before_it_is_ready(nub, project):
    project.configure('[[check]]\npaths = ["*.txt"]\nrun = "grep -q one a.txt"')
    await finished(nub, EDIT, "Done.")
    assert statuses(nub) == ["failed"]
    assert "checks fail" in await nub.ask("/tasks show 1")


async def test_a_ready_task_survives_a_restart_and_can_be_talked_to(nub, start_agent, project):
    await finished(nub, EDIT)
    await nub.api.aclose()
    later = start_agent()
    assert "+1" in await later.ask("/tasks show 1")
    await later.ask("/tasks open 1")
    await later.ask("and two", call("edit", path="a.txt", old_string="two", new_string="2"), "ok")
    await until(lambda: statuses(later) == ["ready"], "the task's end")
    assert project.read("a.txt") == LINES
    await later.ask("/tasks apply 1")
    assert project.read("a.txt").startswith("1\n2\n")


async def test_stop_keeps_the_work_and_drop_removes_it(nub, project, endpoint):
    endpoint.script(EDIT, Reply("half", gate=threading.Event()))
    nub.send("/background do it")
    await until(lambda: len(endpoint.requests) == 2, "the task's second request")
    nub.send("/tasks apply 1")
    assert "still running" in (await until(lambda: nub.all("turnEnded")[1:], "a refusal"))[0].error
    await nub.ask("/tasks stop 1")
    assert "+1" in await nub.ask("/tasks show 1")
    await nub.ask("/tasks drop 1")
    assert (statuses(nub), copies(project)) == ([], [])
    assert "no task" in (await nub.attempt("/tasks show 1")).error


async def test_a_failed_task_keeps_its_prompt_for_a_redo(nub, project):
    nub.endpoint.script(Failure(400, {"error": {"message": "no good"}}))
    nub.send("/background do it")
    await until(lambda: "no good" in nub.notices, "the failure")
    await nub.ask("/tasks redo 1", "I did it.")
    await until(lambda: statuses(nub) == ["ready"], "the task's end")
    assert project.sent("user")[0].startswith("do it")


def test_print_mode_waits_and_a_killed_nubs_copy_is_found_again(project, endpoint):
    endpoint.script(EDIT, "I did it.", EDIT, Reply("half", gate=threading.Event()))
    done = project.nub("-p", "/background first")
    assert (done.returncode, "+1" in done.stdout) == (0, True)
    killed = project.spawn(BIN / "nub", "-p", "/background second")
    wait_until(lambda: len(endpoint.requests) == 4, "the second task's edit")
    assert "running" in project.nub("-p", "/tasks").stdout
    killed.kill()
    killed.wait()
    assert "task 2: second · failed: nub ended" in project.nub("-p", "/tasks").stdout
    assert project.nub("-p", "/tasks apply 2").returncode == 0
    assert project.read("a.txt").startswith("1\n")


async def test_it_can_be_shown_and_redone_from_its_own_session(nub):
    await finished(nub, EDIT)
    await nub.ask("/tasks open 1")
    assert "do it · ready" in await nub.ask("/tasks show 1")
    await nub.ask("/tasks redo 1", "I did it again.")
    await until(lambda: nub.notices.count("is ready") == 2, "the second attempt")


async def test_once_it_is_applied_its_session_cannot_reach_the_users_files(nub, project):
    await finished(nub, EDIT)
    await nub.ask("/tasks apply 1")
    await nub.ask("/tasks open 1")
    end = await nub.attempt("more", call("write", path="b.txt", content=""), "ok")
    assert (end.returned, (project / "b.txt").exists()) == (("more",), False)
    assert "can only be read" in end.error


async def test_a_number_that_another_nub_uses_again_means_the_new_task(nub, start_agent):
    await finished(nub, EDIT)
    await nub.ask("/tasks open 1")
    other, gate = start_agent(), threading.Event()
    await other.ask("/tasks drop 1")
    nub.endpoint.script(Reply("I did it.", gate=gate))
    other.send("/background second")
    await until(lambda: len(nub.endpoint.requests) == 3, "the second task's request")
    assert "second · running" in await nub.ask("/tasks")
    gate.set()
    await until(lambda: statuses(other) == ["ready"], "the second task's end")
    assert "can only be read" in (await nub.attempt("go on", "ok")).error
    await nub.ask("/tasks open 1")
    assert nub.items[0].text == "second"


async def test_the_prompt_of_its_subagent_names_both(nub):
    await finished(nub, call("task", description="tidy", prompt="go"), bash("touch made"), "No.")
    assert nub.person.asked[0].title == "[task 1: do it / tidy] Allow bash?"


async def test_a_redo_keeps_what_came_with_the_prompt(nub, start_agent, project):
    path = project.write("a.txt", text := f"# nub: number it\n{LINES}")
    nub.endpoint.script(EDIT, "I did it.")
    nub.api.start_task(nub.session.id, task_for_comment(path, next(comments_in(text)), text))
    await until(lambda: statuses(nub) == ["ready"], "the task's end")
    project.write("a.txt", f"typed meanwhile\n{text}")
    later = start_agent()
    await later.ask("/tasks redo 1", EDIT, "I did it again.")
    await until(lambda: "is ready" in later.notices, "the second attempt")
    (request,) = project.sent("user")
    assert "wrote this as a comment" in request
    assert "1\ttyped meanwhile" in request
    await later.ask("/tasks apply 1")
    assert project.read("a.txt") == "typed meanwhile\n" + LINES.replace("one", "1")


async def test_its_subagents_session_cannot_reach_the_users_files(nub, project):
    await finished(nub, call("task", description="look", prompt="go"), "Nothing.")
    await nub.ask("/tasks open 1")
    await nub.ask(f"/sessions {nub.items[1].child_session}")
    end = await nub.attempt("more", call("write", path="b.txt", content=""), "ok")
    assert (end.reason, (project / "b.txt").exists()) == ("error", False)
