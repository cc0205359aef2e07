import re
import subprocess

import pytest

from tests.support.endpoint import call
from tests.support.waiting import processes_in, until


@pytest.fixture
async def nub(start_agent):
    return start_agent(yes=True)


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("echo out; echo err >&2", "out\nerr\n[exit status 0]"),
        ("exit 7", "[exit status 7]"),
        ("kill -9 $$", "[exit status 137]"),
        ("trap 'echo bye' TERM; kill 0", "bye\n[exit status 0]"),
        ("cat", "[exit status 0]"),
        ("yes | head -1", "y\n[exit status 0]"),
        (r"printf '\xff\xe2\x80\xa8'", "\ufffd\u2028\n[exit status 0]"),
    ],
)
async def test_output_and_status(nub, command, text):
    result = await nub.tool("bash", command=command)
    assert (result.text, result.is_error) == (text, not text.endswith("status 0]"))


@pytest.mark.parametrize("command", ["sleep 600 & echo up", "setsid sleep 600 & echo up"])
async def test_a_background_process_neither_holds_the_call_nor_outlives_nub(nub, project, command):
    assert (await nub.tool("bash", command=command)).text == (
        "up\n[what it left running is job 1]\n[exit status 0]"
    )
    await until(lambda: "sleep 600" in processes_in(project.root), "it to run on")
    await nub.api.aclose()
    assert processes_in(project.root) == []


async def test_nothing_waits_for_a_person(nub, project, monkeypatch):
    monkeypatch.setenv("PAGER", "less")
    monkeypatch.setenv("EDITOR", "sleep 600 #")
    project.git("init", "-q")
    commit = "commit refs/heads/x\ncommitter t <t@example.invalid> 0 +0000\ndata 1\nm\n"
    subprocess.run(
        ["git", "fast-import"], input=commit * 500, cwd=project.root, text=True, check=True
    )
    identity = "-c user.name=t -c user.email=t@example.invalid"
    assert "status 0" in (await nub.tool("bash", command="git --paginate log x")).text
    assert "status 1" in (await nub.tool("bash", command="read x </dev/tty")).text
    result = await nub.tool("bash", command=f"git {identity} commit --allow-empty")
    assert "empty commit message" in result.text


async def test_a_timeout_kills_even_what_resists(nub, project):
    command = "echo begun; trap '' TERM; setsid sleep 600 & sleep 600"
    result = await nub.tool("bash", command=command, timeout=1)
    assert result.text.startswith("begun\n[timed out after 1 s")
    assert processes_in(project.root) == []


async def test_output_is_live_and_a_cancel_kills(nub, endpoint, project):
    endpoint.script(call("bash", command="echo early; sleep 600"))
    nub.send("go")
    assert (await nub.until("toolOutput")).text == "early\n"
    nub.session.cancel()
    assert (await nub.ended()).reason == "cancelled"
    assert processes_in(project.root) == []


@pytest.mark.parametrize(
    ("command", "start", "end"),
    [
        ("seq 1 5000000", "1\n2\n", "\n5000000\n"),
        ("printf S; head -c 20000000 /dev/zero | tr '\\0' x; echo E", "Sx", "xE\n"),
    ],
)
async def test_long_output_keeps_both_ends(nub, command, start, end):
    text = (await nub.tool("bash", command=command)).text
    assert text.startswith(start)
    assert text.endswith(end + "[exit status 0]")
    assert re.search(r"\d+ bytes cut", text)
    assert len(text) < 25_000


async def test_the_model_can_read_what_was_cut(nub):
    text = (await nub.tool("bash", command="seq 1 50000")).text
    path = re.search(r"is in (\S+)", text)[1]
    assert (await nub.tool("read", path=path, offset=25000)).text.startswith("25000\t25000\n")


async def test_keys_reach_neither_commands_nor_records(nub, project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-0123456789abcdef")
    command = 'echo "<$OPENAI_API_KEY>"'
    assert (await nub.tool("bash", command=command)).text.startswith("<>")
    project.permit('pass_env = ["OPENAI_*"]')
    assert (await nub.tool("bash", command=command)).text.startswith("<[key removed]>")
    await nub.tool("bash", command=f"seq 50000; {command}")
    stored = [*project.root.glob(".nub/*/*"), *project.home.rglob("journal.sqlite")]
    records = [path.read_bytes() for path in stored]
    assert key not in str(records) + str(nub.events)
