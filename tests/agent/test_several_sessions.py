"""Sessions of one process and one folder keep their own model, profile, events and undo."""

import threading

import pytest
from pygls.exceptions import JsonRpcException

from tests.support.driver import SILENCE
from tests.support.endpoint import Reply, call
from tests.support.waiting import until

SEVERAL = {"chat": True, "transcript": True, "sessions": True}


def write(name):
    return call("write", path=name, content="new\n")


async def started_with(start_agent, **flags):
    """Return the id of a session that an earlier run began with these flags."""
    earlier = start_agent(**flags)
    await earlier.ask("hello", "hi")
    return earlier.session.id


async def test_a_profile_chosen_elsewhere_does_not_let_a_plan_session_write(start_agent, project):
    planning = await started_with(start_agent, profile="plan")
    nub = start_agent()
    await nub.ask("/profile default")
    nub.session.switch(planning)
    assert (await nub.tool("write", path="a.txt", content="")).is_error
    assert not (project / "a.txt").exists()


async def test_a_model_chosen_elsewhere_does_not_get_a_sessions_history(start_agent, endpoint):
    first = await started_with(start_agent, model="test/first")
    nub = start_agent()
    await nub.ask("/model test/second")
    nub.session.switch(first)
    await nub.ask("again", "ok")
    assert endpoint.requests[-1]["model"] == "first"


async def test_two_run_at_once_and_each_undoes_only_its_own_work(open_editor, project, endpoint):
    project.configure('[permissions]\nbash = "auto"\n[profile.files]\ntools = ["write"]')
    editor = await open_editor(plugin=SEVERAL)
    await editor.ask("/model test/first")
    slow = call("bash", command="touch one.txt; until [ -e two.txt ]; do sleep 0.01; done")
    first = (await editor.send("one", slow))["sessionId"]
    await until((project / "one.txt").exists, "the first session's command")

    await editor.request("nub/prompt", text="/new")
    await until(lambda: editor.events("session"), "the new session")
    await editor.ask("/model test/second")
    await editor.ask("/profile files")
    second = (await editor.send("two", write("two.txt"), "done", "done"))["sessionId"]
    await until(lambda: len(endpoint.requests) == 4, "both last replies")
    await editor.state_when("idle")
    await until(
        lambda: len(editor.events("turnEnded")) == len(editor.events("turnStarted")), "both"
    )

    offered = {each["model"]: len(each["tools"]) for each in endpoint.requests}
    assert offered["first"] > offered["second"] == 1
    editor.answers = ["Undo"]  # what a command changed is listed first
    await editor.ask("/undo", sessionId=first)
    assert [path.name for path in project.root.glob("*.txt")] == ["two.txt"]
    await editor.ask("/undo", sessionId=second)
    assert list(project.root.glob("*.txt")) == []


async def test_a_released_client_cannot_start_a_second_turn(open_editor):
    editor = await open_editor(plugin={"chat": True})
    await editor.ask("one", "ok")
    first = (await editor.request("nub/state"))["session"]["id"]
    await editor.ask("/new")
    await editor.send("two", Reply("half", gate=threading.Event()))
    with pytest.raises(JsonRpcException, match="running in another session"):
        await editor.request("nub/prompt", text="three", sessionId=first)


async def test_a_refused_prompt_leaves_the_current_session(open_editor):
    editor = await open_editor(plugin={"chat": True})
    first = (await editor.send("one", "ok"))["sessionId"]
    await editor.ended()
    await editor.ask("/new")
    with pytest.raises(JsonRpcException, match="empty"):
        await editor.request("nub/prompt", text="", sessionId=first)
    assert (await editor.request("nub/state"))["session"]["id"] != first


async def test_a_turn_ends_in_the_session_where_it_began(open_editor):
    editor = await open_editor(plugin={"chat": True})
    await editor.ask("/new")
    (start,), (end,) = editor.events("turnStarted"), editor.events("turnEnded")
    assert start["sessionId"] == end["sessionId"] != editor.events("session")[-1]["sessionId"]


async def test_a_session_that_was_left_is_listed_asks_by_name_and_is_announced(open_editor):
    editor = await open_editor(plugin=SEVERAL)
    gate = threading.Event()
    slow = Reply("half", [call("bash", command="touch made")], gate=gate)
    first = (await editor.send("the first job", slow, "done"))["sessionId"]
    await until(lambda: editor.events("text"), "the first session's text")
    await editor.request("nub/prompt", text="/new")
    (running,) = (await editor.request("nub/state"))["running"]
    assert running["line"] == "session: the first job · running: thinking"

    editor.answers = ["Allow"]
    gate.set()
    await until(lambda: editor.events("notice"), "the news of its end")
    assert editor.events("prompt")[0]["prompt"]["title"] == "[the first job] Allow bash?"
    assert editor.events("notice")[0]["text"].endswith(f"is done; /sessions {first} opens it")
    assert editor.events("toolStarted")[0]["elsewhere"]
    assert "elsewhere" not in editor.events("turnEnded")[0]


async def test_a_prompt_names_no_session_when_the_other_one_was_left_idle(open_editor):
    editor = await open_editor(plugin={"chat": True, "sessions": True})
    await editor.ask("/new")
    await editor.ask("go", call("bash", command="touch a"), "Left.")
    assert editor.events("prompt")[0]["prompt"]["title"] == "Allow bash?"


async def test_a_prompt_that_is_open_at_new_names_its_asker_and_stays_open(open_editor, project):
    editor = await open_editor(plugin=SEVERAL)
    editor.answers = [SILENCE]
    await editor.send("the first job", call("bash", command="touch made"), "done")
    before = (await editor.state_when("waiting"))["prompt"]
    await editor.request("nub/prompt", text="/new")
    after = (await editor.request("nub/state"))["prompt"]
    assert after == before | {"title": "[the first job] Allow bash?"}
    await editor.request("nub/answer", promptId=before["id"], answer="Allow")
    await until((project / "made").exists, "the command")
