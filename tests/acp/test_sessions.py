import asyncio
import json
import subprocess
import sys
import threading

import acp
import pytest
from acp import schema

from nub_lsp.agent.api import Submission
from tests.mcp_servers.helpers import PLAIN
from tests.support.endpoint import Failure, Reply, call
from tests.support.project import BIN
from tests.support.waiting import processes_in, until


async def test_a_session_from_the_terminal_is_listed_loaded_and_resumed(connect, project):
    project.endpoint.script(call("write", path="a.txt", content="a\n"), "Written.")
    project.nub("-p", "write it")
    client = await connect()
    cwd = str(project.root)
    (listed,) = (await client.agent.list_sessions(cwd=cwd)).sessions
    assert listed.title == "write it"
    client.id = listed.session_id
    await client.agent.resume_session(cwd=cwd, session_id=client.id)
    assert not client.text()
    await client.agent.close_session(session_id=client.id)
    await client.agent.load_session(cwd=cwd, session_id=client.id, mcp_servers=[])
    await until(lambda: client.text() == "Written.", "the replay")
    assert client.text("user_message_chunk") == "write it"
    assert client.calls[0].content[0].new_text == "a\n"
    await client.prompt("more", "ok")
    assert project.sent("user") == ["write it", "more"]
    with pytest.raises(acp.RequestError) as refusal:
        await client.agent.load_session(cwd=cwd, session_id="nosuch", mcp_servers=[])
    assert refusal.value.code == -32002


async def test_a_loaded_thread_gets_the_commands_more_than_once(client, connect, project):
    """Zed drops the list while it draws the thread, and then refuses every slash command."""
    await client.prompt("hi", "hello")
    later = await connect()
    await later.agent.load_session(cwd=str(project.root), session_id=client.id, mcp_servers=[])
    await until(lambda: len(later.all("available_commands_update")) > 1, "a second list")


async def test_the_profile_model_and_effort_are_options(connect, project, endpoint):
    endpoint.pages["/v1/models"] = {"data": [{"id": "scripted"}, {"id": "other"}]}
    client = await connect()
    await client.new()
    assert [mode.id for mode in client.session.modes.available_modes] == ["default", "plan"]
    models = client.session.config_options[1]
    assert [each.value for each in models.options] == ["test/scripted", "test/other"]
    await client.agent.set_session_mode(session_id=client.id, mode_id="plan")
    for name, value in (("model", "test/other"), ("effort", "high")):
        result = await client.agent.set_config_option(name, client.id, value)
    assert [each.current_value for each in result.config_options] == ["plan", "test/other", "high"]
    await client.prompt("go", "ok")
    request = endpoint.requests[-1]
    assert (request["model"], request["reasoning_effort"]) == ("other", "high")
    assert "edit" not in [tool["function"]["name"] for tool in request["tools"]]
    await client.prompt("/profile default")
    assert client.all("current_mode_update")[-1].current_mode_id == "default"
    with pytest.raises(acp.RequestError, match="no profile"):
        await client.agent.set_session_mode(session_id=client.id, mode_id="nosuch")


async def test_two_sessions_run_at_once_and_a_hang_up_leaves_no_process(connect, project):
    client = await connect("nub", "acp")
    await client.new()
    project.permit('bash = "auto"')
    first = asyncio.create_task(client.prompt("wait", call("bash", command="sleep 1234")))
    await until(lambda: "sleep 1234" in processes_in(project.root), "the command")
    await client.new()
    assert (await client.prompt("hi", "hello")).stop_reason == "end_turn"
    client.process.stdin.close()
    assert (await first).stop_reason == "cancelled"
    assert await client.process.wait() == 0
    assert not processes_in(project.root)


async def test_a_second_prompt_steers_the_turn(client, project):
    gate = threading.Event()
    first = asyncio.create_task(client.prompt("go", Reply("one", gate=gate), "two"))
    await until(client.text, "text")
    second = asyncio.create_task(client.prompt("also this"))
    await client.agent.list_sessions()
    await client.agent.list_sessions()
    gate.set()
    assert [(await each).stop_reason for each in (first, second)] == ["end_turn"] * 2
    assert (client.text(), project.sent("user")) == ("one\n\ntwo", ["go", "also this"])


async def test_the_clients_mcp_server_is_used_once_it_is_trusted(connect, project):
    client = await connect()
    server = schema.McpServerStdio(name="plain", command=sys.executable, args=list(PLAIN), env=[])
    await client.new(mcp_servers=[server])
    assert not client.asked
    client.answers = ["Allow", "Allow"]
    await client.prompt("go", call("mcp__plain__echo", text="heard"), "ok")
    assert "Trust these settings?" in client.asked[0][0].title
    assert project.sent("tool") == ["heard"]


async def test_with_no_model_it_asks_for_a_sign_in(connect, project, monkeypatch):
    (project.home / ".config/nub/config.toml").unlink()
    project.endpoint.pages |= {"/api/tags": Failure(500, {}), "/v1/models": Failure(500, {})}
    for name in ("OLLAMA_HOST", "LLAMACPP_HOST", "LMSTUDIO_HOST"):
        monkeypatch.setenv(name, project.endpoint.origin)
    client = await connect(auth={"terminal": True})
    *in_browser, in_terminal = client.offered.auth_methods
    assert [method.id for method in in_browser] == ["chatgpt", "openrouter"]
    with pytest.raises(acp.RequestError) as refusal:
        await client.new()
    assert refusal.value.code == -32000
    assert "nub doctor" in str(refusal.value)
    assert len(str(refusal.value)) < 120  # a longer text pushes Zed's buttons out of sight
    assert "nub login chatgpt" in project.nub("acp", *in_terminal.args).stderr
    project.write("nub_lsp/__init__.py", "raise SystemExit('the project ran')")
    whole = in_terminal.field_meta["terminal-auth"]
    login = project.spawn(whole["command"], *whole["args"], text=True)
    assert "nub login chatgpt" in (await asyncio.to_thread(login.communicate))[1]


def test_bad_messages_get_errors_and_the_server_goes_on(project):
    lines = [
        "not json",
        "[]",
        '{"method": "_unknown/notification"}',
        '{"id": 0, "method": "nosuch"}',
        '{"id": 1, "method": "session/new", "params": {"cwd": "relative"}}',
        '{"id": 2, "method": "session/prompt", "params": {"sessionId": "x", "prompt": []}}',
        '{"id": 3, "method": "session/list", "params": {"cursor": "x"}}',
        '{"id": 4, "method": "initialize", "params": {"protocolVersion": 2}}\r',
    ]
    output = subprocess.check_output(
        [BIN / "nub", "acp"], input="\n".join(lines) + "\n", text=True, cwd=project.root
    )
    *errors, last = map(json.loads, output.splitlines())
    codes = [each["error"]["code"] for each in errors]
    assert codes == [-32700, -32600, -32601, -32602, -32002, -32602]
    assert last["result"]["protocolVersion"] == 1


async def test_a_subagent_asks_under_its_own_name_and_a_plan_can_be_approved(client, project):
    client.answers = ["Allow"]
    task = call("task", description="helper", prompt="touch it")
    await client.prompt("go", task, call("bash", command="touch x"), "child's words", "Done.")
    assert "helper" in client.asked[0][0].title
    assert (client.text(), (project / "x").exists()) == ("Done.", True)

    await client.prompt("/plan write y", "Write y.")
    await client.prompt("/approve", call("write", path="y", content="y\n"), "Written.")
    assert client.written[-1] == "y"


async def test_an_open_thread_shows_what_another_nub_has_added(client, project, start_agent):
    await client.prompt("first", "one")
    other = start_agent()
    session_id = other.api.open_session(client.id)
    project.endpoint.script("two")
    other.api.submit(session_id, Submission("elsewhere"))
    await other.api.until_idle()
    await client.prompt("back", "three")
    assert client.text("user_message_chunk") == "elsewhere"
    assert client.text().split() == ["onetwo", "three"]


async def test_a_thread_that_is_loaded_during_a_turn_gets_the_reply_once(client, project):
    gate = threading.Event()
    running = asyncio.create_task(client.prompt("go", Reply("one", gate=gate)))
    await until(lambda: client.text() == "one", "all that comes before the gate")
    client.updates.clear()
    await client.agent.load_session(cwd=str(project.root), session_id=client.id, mcp_servers=[])
    gate.set()
    await running
    assert client.text() == "one"
