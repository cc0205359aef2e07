"""A turn that failed or was stopped goes on, and its message reaches the model once."""

import json
import os
import random
import re
import threading

import pytest

from nub_lsp.agent.api import Submission, comments_in, task_for_comment
from nub_lsp.agent.turn import streaming
from tests.support.chat import streamed
from tests.support.endpoint import Failure, Raw, Reply, call
from tests.support.waiting import until

NOW = {"retry-after": "0"}


def failure(status):
    return Failure(status, {"error": {"message": "no luck"}}, NOW)


def without_retries(project):
    path = project.home / ".config/nub/config.toml"
    path.write_text(path.read_text() + "retries = 0\n")


def can_retry(nub):
    return nub.session.state().can_retry


def reopened(start_agent):
    later = start_agent()
    later.session.switch(None)
    return later


@pytest.mark.parametrize(("status", "code"), [(401, "authentication"), (429, None), (500, None)])
async def test_a_failed_turn_is_retried_after_a_restart(nub, start_agent, project, status, code):
    without_retries(project)
    project.write("a.txt", "ATTACHED\n")
    await nub.attempt("see @a.txt", failure(status))
    later = reopened(start_agent)
    assert (later.items[-1].kind, later.items[-1].code) == ("error", code)
    assert can_retry(later)
    assert await later.ask("/retry", "Seen.") == "Seen."
    (message,) = project.sent("user")
    assert message.count("ATTACHED") == 1
    assert not can_retry(later)


async def test_a_retry_keeps_the_work_so_far_and_one_undo_takes_back_all(nub, project):
    await nub.attempt("go", call("write", path="a.txt", content="a"), failure(400))
    await nub.ask("/retry", call("write", path="b.txt", content="b"), "Done.")
    assert len(project.sent("tool")) == 2
    await nub.ask("/undo")
    assert not list(project.root.glob("*.txt"))


async def test_a_retry_checks_what_changed_before_it_and_removes_the_comment(nub, project):
    project.configure('[[check]]\npaths = ["*.txt"]\nrun = "true"')
    path = project.write("a.py", text := "# nub: do it\nkept\n")
    project.endpoint.script(call("write", path="a.txt", content="a"), failure(400))
    nub.session.submit(task_for_comment(path, next(comments_in(text)), text))
    await nub.ended()
    await nub.ask("/retry", "Done.")
    assert [item.status for item in nub.items if item.kind == "check"] == ["done"]
    assert path.read_text() == "kept\n"


async def test_a_retry_removes_the_comments_that_were_sent_together(nub, project):
    path = project.write("a.py", "# nub: one\nkept\n# nub: two\n")
    await nub.attempt("/comments", call("write", path="a.txt", content="a"), failure(400))
    await nub.ask("/retry", "Done.")
    assert path.read_text() == "kept\n"


@pytest.mark.parametrize(("last", "is_unfinished"), [(failure(400), True), ("Done.", False)])
async def test_an_undo_does_not_change_whether_a_turn_can_be_retried(nub, last, is_unfinished):
    await nub.attempt("go", call("write", path="a.txt", content="a"), last)
    await nub.ask("/undo")
    assert can_retry(nub) == is_unfinished


@pytest.mark.parametrize(("last", "is_unfinished"), [(failure(400), True), ("Done.", False)])
async def test_an_own_command_does_not_change_whether_a_turn_can_be_retried(
    nub, last, is_unfinished
):
    await nub.attempt("go", call("write", path="a.txt", content="a"), last)
    for command in ("/run echo one", "/undo", "/run echo two"):
        await nub.ask(command)
        assert can_retry(nub) == is_unfinished


async def test_an_own_command_alone_leaves_nothing_to_retry_even_if_it_is_stopped(nub):
    nub.send("/run echo begun; sleep 60")
    await nub.until("toolOutput")
    nub.session.cancel()
    await nub.ended()
    assert not can_retry(nub)


async def test_a_plan_that_is_retried_after_an_own_command_still_changes_nothing(nub, project):
    await nub.attempt("/plan tidy up", failure(400))
    await nub.ask("/run echo mended")
    await nub.ask("/retry", call("write", path="new.txt", content="x"), "1. Tidy")
    assert not (project / "new.txt").exists()
    assert "mended" in "".join(project.sent("user"))
    assert nub.session.state().plan


async def test_a_retry_that_fails_can_be_retried_and_its_error_is_stored(nub, start_agent):
    await nub.attempt("go", failure(400))
    await nub.attempt("/retry", failure(400))
    later = reopened(start_agent)
    assert [item.kind for item in later.items] == ["user", "error", "error"]
    assert await later.ask("/retry", "At last.") == "At last."


async def test_a_reply_that_broke_off_stays_until_a_retry_replaces_it(nub, start_agent, project):
    without_retries(project)
    await nub.attempt("go", Raw(streamed("Half a").parts[:1], cut=True))
    assert [item.text for item in reopened(start_agent).items[:2]] == ["go", "Half a"]
    await nub.ask("/retry", "Whole.")
    assert project.sent("assistant") == []
    lasting = [item for item in nub.items if not item.transient]
    assert [item.text for item in lasting] == ["go", "Whole."]
    assert lasting == reopened(start_agent).items


@pytest.mark.parametrize("replies", [[], ["Done."]])
async def test_there_is_nothing_to_retry_after_a_whole_answer(nub, endpoint, replies):
    for reply in replies:
        await nub.ask("go", reply)
    assert not can_retry(nub)
    assert "nothing to retry" in (await nub.attempt("/retry")).error
    assert len(endpoint.requests) == len(replies)


async def test_a_retried_review_still_changes_nothing(nub, start_agent, project):
    project.write("a.txt", "old\n")
    await nub.attempt("/review @a.txt", failure(400))
    later = reopened(start_agent)
    await later.ask("/retry", call("write", path="new.txt", content="x"), "no findings")
    assert not (project / "new.txt").exists()
    assert len(project.sent("user")) == 1


async def test_a_retried_plan_keeps_its_attachment_and_its_progress(nub, project, endpoint):
    endpoint.script(call("glob", pattern="*"), failure(400))
    nub.session.submit(Submission("/plan tidy up", ("ATTACHED",)))
    await nub.ended()
    await nub.ask("/retry", call("write", path="new.txt", content="x"), "1. Tidy")
    assert not (project / "new.txt").exists()
    assert "".join(project.sent("user")).count("ATTACHED") == 1
    assert len(project.sent("tool")) == 2
    assert [plan.read_text() for plan in project.root.glob(".nub/plans/*.md")] == ["1. Tidy\n"]


async def test_a_review_that_the_first_release_stored_is_retried_as_one(nub, start_agent, project):
    project.write("a.txt", "old\n")
    await nub.attempt("/review @a.txt", failure(400))
    newer = {"submission", "command"}
    lines = [{k: v for k, v in line.items() if k not in newer} for line in project.session_lines]
    project.session_file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    later = reopened(start_agent)
    await later.ask("/retry", call("write", path="new.txt", content="x"), "no findings")
    assert not (project / "new.txt").exists()


@pytest.mark.parametrize("seed", range(int(os.environ.get("NUB_TEST_SEEDS", 3))))
async def test_in_any_order_no_message_is_doubled_and_reopening_shows_the_same(
    nub, start_agent, project, seed
):
    without_retries(project)
    chance = random.Random(seed)
    sent = []
    for step in range(12):
        is_retry = can_retry(nub) and chance.random() < 0.6
        if not is_retry:
            sent.append(f"message {step}")
        ending = chance.choice(["answer", "error", "cut", "cancel", "close"])
        last = {
            "answer": "Whole.",
            "error": failure(400),
            "cut": Raw(streamed("Half").parts[:1], cut=True),
        }.get(ending, Reply("Half", gate=threading.Event()))
        calls = chance.choice([[], [call("glob", pattern=f"*{step}")]])
        project.endpoint.script(*calls, last)
        nub.events.clear()
        nub.send("/retry" if is_retry else sent[-1])
        if ending in ("cancel", "close"):
            await nub.until("text")
        if ending == "cancel":
            nub.session.cancel()
        elif ending == "close":
            await nub.api.aclose()
            nub = reopened(start_agent)
        await nub.api.until_idle()

        assert re.findall(r"message \d+", "".join(project.sent("user"))) == sent
        assert can_retry(nub) == (ending != "answer")
        assert [item for item in nub.items if not item.transient] == reopened(start_agent).items


async def test_the_same_message_sent_again_takes_the_place_of_the_first(nub, project):
    project.write("a.txt", "ATTACHED\n")
    await nub.attempt("see @a.txt", failure(400))
    await nub.ask("see @a.txt", "Seen.")
    assert "".join(project.sent("user")).count("ATTACHED") == 1
    assert [item.kind for item in nub.items] == ["user", "reply"]


async def test_one_notice_tells_of_retries_and_goes_when_the_turn_ends(nub, endpoint):
    gate = threading.Event()
    endpoint.script(failure(500), failure(500), Reply("Whole.", gate=gate))
    nub.send("go")
    await nub.until("text")
    assert [item.kind for item in nub.items] == ["user", "notice", "reply"]
    gate.set()
    await nub.ended()
    assert [item.kind for item in nub.items] == ["user", "reply"]


async def test_a_silent_model_is_waited_for_aloud(nub, endpoint, monkeypatch):
    monkeypatch.setattr(streaming, "QUIET_SECONDS", 1)
    gate = threading.Event()
    endpoint.script(streamed(gate, "Here."))
    nub.send("go")
    await until(lambda: nub.session.state().activity, "an activity")
    assert nub.all("activity")[0].text.startswith("waiting for the model, ")
    gate.set()
    await nub.ended()
    assert nub.all("activity")[-1].text == nub.session.state().activity == ""
