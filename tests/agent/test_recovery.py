"""What the user has read or queued is still there after nub is killed or closed in mid-turn."""

import threading

from tests.support.chat import streamed
from tests.support.endpoint import Reply, call
from tests.support.project import BIN

LINES = "".join(f"Line {number}.\n" for number in range(80))


def reopened(start_agent):
    later = start_agent()
    later.session.switch(None)
    return later


def start_answering(project):
    """Return a process that has printed all of LINES, and waits for more."""
    project.endpoint.script(streamed(LINES, threading.Event()))
    process = project.spawn(BIN / "nub", "-p", "go")
    assert b"".join(process.stdout.readline() for _ in range(80)).decode() == LINES
    return process


async def test_a_half_read_answer_survives_a_kill(project, start_agent):
    process = start_answering(project)
    assert [item.kind for item in reopened(start_agent).items] == ["user"]  # it is still alive
    process.kill()
    process.wait()
    for _ in range(2):
        later = reopened(start_agent)
        _, reply, notice = later.items
        assert (reply.text, notice.code) == (LINES, "interrupted")
    assert later.session.state().model == "test/scripted"
    await later.ask("go on", "Done.")
    assert project.sent("assistant") == [LINES]
    assert not list(project.root.glob(".nub/sessions/*.recovery"))


async def test_a_last_line_that_the_crash_cut_costs_only_itself(project, start_agent):
    process = start_answering(project)
    process.kill()
    process.wait()
    with project.session_file.with_suffix(".recovery").open("ab") as file:
        file.write(b'{"text":"cut sh')
    assert reopened(start_agent).items[1].text == LINES


async def test_closing_marks_the_answer_and_keeps_the_queue(nub, start_agent, endpoint):
    endpoint.script(call("glob", pattern="*"), Reply("Half", gate=threading.Event()))
    nub.send("go")
    await nub.until("text")
    nub.send("never mind", "followUp")
    nub.api.dequeue(nub.session.id)
    nub.send("and then this", "followUp")
    await nub.api.aclose()
    *_, reply, notice, unsent = reopened(start_agent).items
    assert (reply.text, notice.code) == ("Half", "interrupted")
    assert (unsent.text, unsent.returned) == ("and then this", True)


async def test_the_queue_survives_a_crash(nub, project, start_agent):
    project.endpoint.script(Reply("Half", gate=threading.Event()))
    nub.send("go")
    await nub.until("text")
    nub.send("and then this", "followUp")
    in_mid_turn = {path: path.read_bytes() for path in project.root.glob(".nub/sessions/*")}
    await nub.api.aclose()
    for path, data in in_mid_turn.items():
        path.write_bytes(data)
    unsent = reopened(start_agent).items[-1]
    assert (unsent.text, unsent.returned) == ("and then this", True)
