"""`[[mcp]]`, `.mcp.json`, and the trust that a project's servers need."""

import json
import shlex
import sys

import pytest

from tests.mcp_servers.helpers import PLAIN, offered, plain
from tests.support.waiting import processes_in

SERVER = {"command": sys.executable, "args": PLAIN}


def share(project, **servers):
    project.write(".mcp.json", json.dumps({"mcpServers": servers}))


async def environment(nub, server="plain"):
    return json.loads((await nub.tool(f"mcp__{server}__environment")).text)


async def test_variables_expand_and_a_mistake_fails_only_its_server(
    start_agent, project, monkeypatch
):
    monkeypatch.setenv("WORD", "${HOME} b")
    share(
        project,
        plain={**SERVER, "args": [*PLAIN, "${WORD}", "${NONE:-usual}"], "autoApprove": []},
        unset={**SERVER, "env": {"TOKEN": "${NOT_SET}"}},
        empty={},
        typed={**SERVER, "args": "-x"},
        off={**SERVER, "disabled": True},
        nowhere={**SERVER, "cwd": "gone"},
        schemeless={"url": "localhost/mcp"},
    )
    nub = start_agent(attended=False, trust=True)
    assert (await environment(nub))["argv"] == ["${HOME} b", "usual"]
    assert {name.split("__")[1] for name in offered(project)} == {"plain"}
    for warning in (
        '"unset": it needs the variable NOT_SET',
        '"empty": in .mcp.json, it needs either `command` or `url`',
        '"typed": in .mcp.json, `args` should be a list',
        '"nowhere": its working folder',
        '"schemeless": its url must start with http',
    ):
        assert f"mcp server {warning}" in nub.notices


@pytest.mark.parametrize("text", ["{", "[]", '{"mcpServers": 1}'])
async def test_a_broken_shared_file_is_a_warning(nub, project, text):
    project.write(".mcp.json", text)
    assert await nub.ask("hi", "ok") == "ok"
    assert ".mcp.json" in nub.notices


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ('[[mcp]]\nname = "x"\ncomand = "y"', "the nearest valid key is `command`"),
        ('[[mcp]]\nname = "x"', "needs either `command` or `url`"),
        ('[mcp]\nname = "x"', "write [[mcp]]"),
        (plain() + plain(), 'two are named "plain"'),
    ],
)
async def test_a_mistake_in_a_table_is_named(nub, project, table, complaint):
    project.configure(table)
    assert complaint in (await nub.attempt("/mcp")).error


async def test_a_later_layer_replaces_a_server_once_it_is_trusted(nub, start_agent, project):
    project.configure(plain(extra='env = {FROM = "user"}'))
    share(project, plain={**SERVER, "env": {"FROM": "shared"}})
    assert (await environment(nub))["FROM"] == "user"
    assert 'skipped mcp server "plain"' in nub.notices
    assert "nub trust" in nub.notices
    trusting = start_agent(attended=False, trust=True)
    assert (await environment(trusting))["FROM"] == "shared"
    project.write(".nub/config.toml", plain(extra='env = {FROM = "project"}'))
    assert (await environment(trusting))["FROM"] == "project"


async def test_trust_shows_what_would_run_but_no_secret(start_agent, project, monkeypatch):
    monkeypatch.setenv("MINE", "from-the-environment")
    local = {**SERVER, "args": [*PLAIN, "two words\nand a line"], "env": {"KEY": "literal-secret"}}
    far = {"url": "http://me:hunter2@127.0.0.1:1/mcp", "headers": {"X-Key": "Bearer ${MINE}"}}
    share(project, local=local, far=far)
    nub = start_agent()
    nub.person.answers = ["Deny"]
    await nub.ask("hi", "ok")
    first, second = nub.person.asked[0].detail.split("\n")
    assert rf"{shlex.quote(PLAIN[-1])} 'two words\nand a line'`, setting KEY" in first
    assert "127.0.0.1:1/mcp, with the headers X-Key, given your $MINE" in second
    for secret in ("literal-secret", "hunter2", "from-the-environment"):
        assert secret not in first + second + nub.notices
    assert processes_in(project.root) == []

    share(project, local=local)
    nub = start_agent()
    nub.person.answers = ["Allow"]
    assert "local: 9 tools" in await nub.ask("/mcp")
    share(project, local={**local, "env": {"KEY": "another"}})
    assert "no MCP servers" in await nub.ask("/mcp")
    assert len(nub.person.asked) == 2
    assert processes_in(project.root) == []


async def test_a_server_gets_no_model_key_unless_its_table_says_so(nub, project, monkeypatch):
    for name in ("OPENAI_API_KEY", "GROQ_API_KEY", "ORDINARY"):
        monkeypatch.setenv(name, name[:2])
    table = plain(extra='env = {GIVEN = "env:GROQ_API_KEY"}')
    project.configure(f'[permissions]\npass_env = ["*"]\n{table}')
    seen = await environment(nub)
    assert (seen["ORDINARY"], seen["GIVEN"]) == ("OR", "GR")
    assert not seen.keys() & {"OPENAI_API_KEY", "GROQ_API_KEY"}


async def test_a_warning_has_the_servers_stderr_without_its_token(nub, project, monkeypatch):
    monkeypatch.setenv("MINE", "a-long-secret")
    project.write("crash", "")
    project.configure(plain(extra='env = {TOKEN = "${MINE}"}'))
    listing = await nub.ask("/mcp")
    assert "bad token ${MINE}" in nub.notices
    assert "a-long-secret" not in nub.notices + listing
    assert len(nub.notices) < 600


async def test_completion_starts_no_server(nub, project):
    project.configure(plain())
    assert [each.text for each in await nub.session.complete("/mc")] == ["/mcp"]
    assert await nub.session.complete("@plain:") == []
    assert processes_in(project.root) == []
