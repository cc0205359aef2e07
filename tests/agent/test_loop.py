import threading

import pytest

from nub_lsp.workspace.disk import Disk
from tests.support.endpoint import Call, Failure, Raw, Reply, call
from tests.support.waiting import until


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (call("cat", path="f"), 'unknown tool "cat"; the tools are: read, glob'),
        (Call("write", '{"path": "f", "content": "x'), "not valid JSON"),
        (call("write", file="f"), "`file` is not an argument. Call write(path, content)."),
        (call("read", path="f", limit="many"), "`limit` should be a valid integer"),
        (Reply(calls=[call("write", path="f", content="x")], finish="length"), "cut off"),
    ],
)
async def test_a_bad_call_is_explained_and_the_turn_goes_on(nub, project, reply, advice):
    assert await nub.ask("go", reply, "ok") == "ok"
    assert advice in project.sent("tool")[0]
    assert not (project / "f").exists()


async def test_reads_run_side_by_side(start_agent, project):
    begun = set()

    class Meeting(Disk):
        async def read(self, path):
            begun.add(path)
            await until(lambda: len(begun) == 3, "all three reads to have begun")
            return path.name.encode()

    nub = start_agent(workspace=Meeting())
    await nub.ask("go", [call("read", path=name) for name in "abc"], "ok")
    assert project.sent("tool") == ["1\ta", "1\tb", "1\tc"]


async def test_changes_keep_their_place_among_reads(nub, project):
    project.write("f", "a")
    read, edit = call("read", path="f"), call("edit", path="f", old_string="a", new_string="b")
    await nub.ask("go", [read, edit, read], "ok")
    assert project.sent("tool")[::2] == ["1\ta", "1\tb"]


async def test_the_step_limit(nub, project, endpoint):
    project.configure("max_steps = 3")
    end = await nub.attempt("go", *(call("glob", pattern=name) for name in "abc"))
    assert "step limit of 3" in end.error
    assert await nub.ask("go on", "ok") == "ok"
    assert len(endpoint.requests) == 4


@pytest.mark.parametrize("patterns", ["aaaa", "abababa"])
async def test_repeating_is_warned_of_and_then_stopped(nub, project, patterns):
    end = await nub.attempt("go", *(call("glob", pattern=name) for name in patterns))
    assert "repeated the same glob call" in end.error
    assert "Do something else" in project.sent("user")[-1]


async def test_the_same_check_after_each_edit_is_no_repetition(nub):
    steps = [[call("write", path="f", content=str(n)), call("glob", pattern="f")] for n in range(6)]
    assert await nub.ask("go", *(step for pair in steps for step in pair), "ok") == "ok"


async def test_a_call_is_on_disk_before_it_runs(start_agent):
    result = await start_agent(yes=True).tool("bash", command="tail -1 .nub/sessions/*.jsonl")
    assert '"name":"bash"' in result.text


async def test_a_cancel_gives_every_call_a_result(start_agent, project, endpoint):
    nub = start_agent(yes=True)
    endpoint.script([call("bash", command="echo; sleep 600"), call("bash", command="touch x")])
    nub.send("go")
    await nub.until("toolOutput")
    nub.session.cancel()
    await nub.ended()
    await nub.ask("hi", "ok")
    first, second, last = project.sent()[-3:]
    assert ("cancelled" in first, "cancelled" in second, last) == (True, True, "hi")
    assert not (project / "x").exists()


async def test_a_cancel_keeps_the_part_of_the_answer_that_was_shown(nub, project, endpoint):
    endpoint.script(Reply("half", calls=[call("glob", pattern="*")], gate=threading.Event()))
    nub.send("go")
    await nub.until("text", 1)
    nub.session.cancel()
    await nub.ended()
    await nub.ask("hi", "ok")
    assert project.sent("assistant") == ["".join(each.text for each in nub.all("text")[:-1])[:4]]
    assert project.sent("tool") == []


async def test_a_cancel_before_the_turn_has_begun_still_ends_it(nub):
    nub.send("go")
    nub.session.cancel()
    assert (await nub.ended()).reason == "cancelled"


async def test_the_session_goes_on_after_a_provider_error(nub, project):
    end = await nub.attempt("one", Failure(401, {"error": {"message": "bad key"}}))
    assert (end.reason, "bad key" in end.error) == ("error", True)
    await nub.ask("two", "ok")
    assert "one" in "".join(project.sent("user"))


async def test_an_event_without_end_is_refused(nub):
    endless = Raw([b"data: ", *[b"x" * 2**20] * 70])
    assert "over 64 MiB" in (await nub.attempt("go", endless)).error


async def test_a_lone_surrogate_never_enters_the_history(nub, project):
    await nub.ask("a\ud83db", "ok")
    assert project.sent("user") == ["a\ufffdb"]
