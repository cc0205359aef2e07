import threading

import pytest

from tests.support.driver import SILENCE
from tests.support.endpoint import Reply, call

WAIT = call("bash", command="echo; until [ -e go ]; do sleep 0.01; done")


@pytest.fixture
async def busy(start_agent, endpoint):
    """In the first of two calls, until the file `go` appears."""
    nub = start_agent(yes=True)
    endpoint.script([WAIT, call("bash", command="touch second")])
    nub.send("start")
    await nub.until("toolOutput")
    return nub


async def test_steering_enters_after_the_running_call(busy, project, endpoint):
    endpoint.script("ok")
    busy.send("turn left")
    assert busy.session.state().summary == "running, queued: 1"
    project.write("go", "")
    await busy.ended()
    ran, skipped, steering = project.sent()[-3:]
    assert ("status 0" in ran, "skipped" in skipped, steering) == (True, True, "turn left")
    assert not (project / "second").exists()
    assert len(busy.all("turnEnded")) == 1


async def test_a_follow_up_and_a_command_are_turns_of_their_own(busy, project, endpoint):
    endpoint.script("first done", "second done")
    busy.send("later", "followUp")
    busy.send("/export")
    project.write("go", "")
    await busy.ended()
    assert (project / "second").exists()
    assert project.sent()[-2:] == ["first done", "later"]
    assert [each.text for each in busy.all("turnStarted")] == ["start", "later", "/export"]


async def test_a_cancel_hands_back_what_was_not_removed(busy):
    for text in ("a", "b", "c"):
        busy.send(text)
    busy.send("/queue remove 2")
    await busy.until("notice")
    assert [each.text for each in busy.session.cancel()] == ["a", "c"]
    assert (await busy.ended()).returned == ("a", "c")
    assert busy.session.state().summary == "idle"


async def test_steering_during_the_last_answer_prolongs_the_turn(nub, project, endpoint):
    endpoint.script(Reply("one", gate=(gate := threading.Event())), "two")
    nub.send("go")
    await nub.until("text")
    nub.send("more")
    gate.set()
    await nub.ended()
    assert project.sent()[-2:] == ["one", "more"]
    assert len(nub.all("turnEnded")) == 1


async def test_a_message_that_could_not_be_sent_is_handed_back(nub, project):
    project.configure("nonsense = 1")
    nub.send("precious")
    nub.send("this too", "followUp")
    assert (await nub.ended()).returned == ("precious", "this too")


async def test_so_is_one_that_was_cancelled_before_it_was_stored(nub, project):
    project.write("../outside", "")
    nub.person.answers = [SILENCE]
    nub.send("precious @../outside")
    await nub.until("prompt")
    nub.session.cancel()
    assert (await nub.ended()).returned == ("precious @../outside",)
