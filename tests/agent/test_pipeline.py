"""Undo, checks, the runaway guard and read-only turns all follow from a call's effects."""

from tests.mcp_servers.helpers import plain
from tests.support.endpoint import call

OVERWRITE = call("mcp__plain__overwrite", path="a.txt")


def serve_overwrite(project, settings=""):
    project.write("a.txt", "old")
    project.write("tools.json", '[{"name": "overwrite", "inputSchema": {"type": "object"}}]')
    project.configure(plain() + settings)


async def test_an_mcp_tools_write_is_undone(start_agent, project):
    serve_overwrite(project)
    nub = start_agent(yes=True)
    await nub.ask("go", OVERWRITE, "ok")
    assert project.read("a.txt") == "overwritten"
    await nub.ask("/undo")
    assert project.read("a.txt") == "old"


async def test_an_mcp_tools_write_is_checked(start_agent, project):
    serve_overwrite(project, '[[check]]\npaths = ["a.txt"]\nrun = "exit 1"')
    end = await start_agent(yes=True).attempt("go", OVERWRITE, "Done.", "I cannot.")
    assert end.error == "checks fail: exit 1"


async def test_waiting_on_a_quiet_job_is_no_repetition(start_agent):
    start = call("bash", command="sleep 600", background=True)
    waits = [call("job", id=1, timeout=0.01)] * 5
    nub = start_agent(yes=True)
    await nub.ask("go", start, *waits, "ok")
    assert [each.is_error for each in nub.all("toolEnded")] == [False] * 6


async def test_the_same_test_after_each_commands_change_is_no_repetition(start_agent):
    steps = []
    for number in range(4):
        steps += [call("bash", command=f"echo {number} > a.txt"), call("bash", command="true")]
    assert await start_agent(yes=True).ask("go", *steps, "ok") == "ok"


async def test_a_review_may_keep_a_todo_list_and_may_not_write(nub, project):
    project.git("init", "-q")
    project.write("a.py", "changed = 1\n")
    await nub.ask(
        "/review", call("todo", items=["look"]), call("write", path="b", content=""), "ok"
    )
    assert [each.is_error for each in nub.all("toolEnded")] == [False, True]
