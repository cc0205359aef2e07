import pytest

from tests.support.endpoint import call
from tests.support.waiting import processes_in

SERVER = "echo ready; until [ -e go ]; do sleep 0.01; done; echo bye; exit 3"


@pytest.fixture
async def nub(start_agent):
    return start_agent(yes=True)


async def test_a_job_is_waited_for_and_read_piece_by_piece(nub, project):
    assert "job 1" in (await nub.tool("bash", command=SERVER, background=True)).text
    assert (await nub.tool("job", id=1, until="ready")).text == "ready\n[running]"
    late = await nub.tool("job", id=1, until="ready", timeout=0.05)
    assert (late.is_error, late.text) == (
        True,
        '[no new output]\n["ready" did not appear; running]',
    )
    project.write("go", "")
    assert (await nub.tool("job", id=1, timeout=30)).text == "bye\n[exit status 3]"
    assert "exit status 3" in (await nub.tool("job", id=1, until="never")).text
    assert "there are: 1" in (await nub.tool("job", id=2)).text


async def test_the_model_can_stop_one(nub, project):
    await nub.tool("bash", command="setsid sleep 600 & sleep 600", background=True)
    assert (await nub.tool("job", id=1, stop=True)).text.endswith("[stopped]")
    assert processes_in(project.root) == []


async def test_the_user_sees_and_stops_one_even_while_a_turn_waits_for_it(nub, project, endpoint):
    await nub.tool("bash", command="sleep 600", background=True)
    assert await nub.ask("/jobs") == "1  running  sleep 600\n"
    endpoint.script(call("job", id=1, timeout=600), "ok")
    nub.send("wait")
    await nub.until("toolStarted", 2)
    nub.send("/jobs stop 1")
    await nub.ended()
    assert "[stopped]" in project.sent("tool")[-1]
    assert processes_in(project.root) == []
