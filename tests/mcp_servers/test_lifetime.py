"""Servers that are slow, die or go missing, and the tool list that stays as it is meanwhile."""

import json
import sys

import psutil

from tests.mcp_servers.helpers import offered, plain, received
from tests.support.endpoint import call
from tests.support.project import BIN
from tests.support.waiting import SECONDS, processes_in, until, wait_until

BROKEN = '[[mcp]]\nname = "broken"\ncommand = "no-such-program"\n'


def fixed_part(request):
    return json.dumps([request["tools"], request["messages"][0]])


def servers_of(nub):
    """For waiting only: asking with `/mcp` would itself connect."""
    return nub.api._agent(nub.session.id).servers


async def test_a_silent_server_is_named_and_holds_up_only_the_first_prompt(nub, project):
    project.write("slow/hold", "")
    project.configure(plain("good") + plain("slow", 'cwd = "slow"\nstartup_timeout = 0.2'))
    assert (await nub.tool("mcp__good__echo", text="hi")).text == "hi"
    assert 'mcp server "slow": no answer in 0.2 s' in nub.notices
    assert "mcp__slow__echo" not in offered(project)

    (project / "slow/hold").unlink()
    await until(lambda: servers_of(nub).named("slow").listing, "the late server")
    await nub.ask("hi", "ok")
    assert len(set(map(fixed_part, project.endpoint.requests))) == 1
    assert "`/mcp reload` adds them" in nub.notices

    project.configure(plain("good") + plain("slow", 'cwd = "slow"'))
    await nub.ask("/mcp reload")
    assert (await nub.tool("mcp__slow__echo", text="at last")).text == "at last"
    assert "mcp__slow__echo" in offered(project)


async def test_servers_start_side_by_side(nub, project, endpoint):
    project.write("hold", "")
    project.configure(plain("one") + plain("two"))
    endpoint.script("ok")
    nub.send("hi")
    await until(lambda: str(processes_in(project.root)).count("plain.py") == 2, "both", 8)
    assert endpoint.requests == []
    (project / "hold").unlink()
    await nub.ended()
    assert {"mcp__one__echo", "mcp__two__echo"} <= offered(project).keys()


async def test_a_dead_server_is_reconnected_with_the_same_tool_list(nub, project):
    project.configure(plain())
    died = await nub.tool("mcp__plain__die")
    assert died.is_error
    assert "exited with status 1" in died.text
    assert "out of cheese" in died.text
    assert len(received(project, "tools/call")) == 1  # it may have had an effect, so no retry

    psutil.Process(int((await nub.tool("mcp__plain__pid")).text)).kill()
    await until(lambda: not servers_of(nub).active[0].is_connected, "its end")
    project.write("tools.json", '[{"name": "a_b", "inputSchema": {"type": "object"}}]')
    assert "no longer has the tool" in (await nub.tool("mcp__plain__pid")).text
    assert (await nub.tool("mcp__plain__a_b")).text == "this is a_b"
    assert len(set(map(fixed_part, project.endpoint.requests))) == 1


async def test_a_server_that_is_missing_on_resume_keeps_its_tools(nub, start_agent, project):
    project.configure(plain())
    await nub.ask("hi", "ok")
    project.write("crash", "")
    resumed = start_agent(attended=False)
    resumed.session.switch(None)
    assert "is not available" in (await resumed.tool("mcp__plain__echo", text="hi")).text
    (project / "crash").unlink()
    assert (await resumed.tool("mcp__plain__echo", text="hi")).text == "hi"
    assert len(set(map(fixed_part, project.endpoint.requests))) == 1


async def test_the_users_change_of_servers_renews_the_list_and_stops_the_old(nub, project):
    project.configure(plain("old"))
    await nub.ask("hi", "ok")
    project.configure(plain("new", 'allow = ["echo"]'))
    await nub.ask("hi", "ok")
    assert list(offered(project)) == ["mcp__new__echo"]
    assert str(processes_in(project.root)).count("plain.py") == 1


async def test_closing_says_goodbye_and_leaves_nothing(nub, project):
    project.configure(plain())
    await nub.tool("mcp__plain__spawn")
    await nub.api.aclose()
    assert (project / "said-goodbye").exists()
    assert processes_in(project.root) == []


async def test_a_prompt_can_be_cancelled_while_it_waits(nub, project):
    project.write("hold", "")
    project.configure(plain(extra="startup_timeout = 100"))
    nub.send("hi")
    await until(lambda: "plain.py" in str(processes_in(project.root)), "the server")
    nub.session.cancel()
    assert (await nub.ended()).reason == "cancelled"
    await nub.api.aclose()
    assert processes_in(project.root) == []


def test_nothing_outlives_kill_9(project, endpoint):
    project.configure(plain() + BROKEN)
    endpoint.script(call("mcp__plain__spawn"), call("mcp__plain__hang"))
    nub = project.spawn(BIN / "nub", "-p", "go")
    wait_until(lambda: len(received(project, "tools/call")) == 2, "both calls", 2 * SECONDS)
    assert "sleep(300)" in str(processes_in(project.root))
    nub.kill()
    wait_until(lambda: not processes_in(project.root), "no process")
    assert b'warning: mcp server "broken": ' in nub.stderr.read()


def test_nub_mcp_lists_the_tools_and_names_a_broken_server(project):
    project.configure(plain() + BROKEN)
    listed = project.nub("mcp", cold=True)
    assert listed.returncode == 0
    assert "plain: 9 tools" in listed.stdout
    assert "mcp__plain__echo" in listed.stdout
    (warning,) = listed.stderr.splitlines()
    assert warning.startswith('warning: mcp server "broken": ')
    assert "no-such-program: No such file" in warning


async def test_a_published_server_answers_a_call(nub, project):
    command = f"command = '{sys.executable}'\nargs = ['-m', 'mcp_server_time']"
    project.configure(f"[[mcp]]\nname = 'time'\n{command}\nstartup_timeout = {2 * SECONDS}")
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
    assert "T21:00" in (await nub.tool("mcp__time__convert_time", time="12:00", **zones)).text
    assert (await nub.tool("mcp__time__get_current_time", timezone="Nowhere")).is_error
