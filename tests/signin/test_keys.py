"""Keys that are pasted, printed by a command, or read from a provider's own variables."""

import json
import os
import sys
from contextlib import aclosing

import pytest

from nub_lsp.config.endpoint import Endpoint
from nub_lsp.core.errors import UsageError
from nub_lsp.model.connect import connect, key_variables
from nub_lsp.model.provider import resolve
from nub_lsp.model.signin import login
from nub_lsp.platform.shells import quoted
from tests.support.endpoint import Failure
from tests.support.systems import is_private
from tests.support.terminal import Terminal
from tests.support.waiting import program, until

KEY = "sk-0123456789abcdef"


async def store(name, pasted=KEY):
    await login.store_key(login.find_account(name, (), os.environ), pasted)


def test_the_chat_offers_a_login_and_never_shows_the_key(project, endpoint, logins):
    with Terminal(project, "nub") as terminal:
        terminal.see("Continue with ChatGPT")
        for prompt, answer in (("Log in to", "anthropic"), ("not shown", KEY), ("/help", "hi")):
            terminal.see(prompt)
            endpoint.script("hello there")
            terminal.type(answer)
            terminal.press("Enter")
        terminal.see("hello there")
        assert KEY not in terminal.screen("-S", "-") + project.session_file.read_text()
    assert endpoint.headers[-1]["x-api-key"] == KEY
    assert is_private(logins / "anthropic.json")


def test_a_piped_key_and_a_logout(project, logins):
    done = project.nub("login", "Groq", input=f"\ufeff{KEY}\r\n")
    assert (done.returncode, done.stdout, done.stderr) == (0, "logged in to groq\n", "")
    assert resolve(Endpoint(name="groq"), {}).key == KEY
    assert project.nub("logout", "groq").stdout == "logged out of groq\n"
    assert not list(logins.glob("*.json"))


def test_a_logout_needs_no_valid_configuration(project, home, logins):
    project.nub("login", "groq", input=KEY)
    (home / ".config/nub").mkdir(parents=True, exist_ok=True)
    (home / ".config/nub/config.toml").write_text("model = [")
    assert project.nub("logout", "groq").stdout == "logged out of groq\n"
    assert not list(logins.glob("*.json"))


@pytest.mark.parametrize(
    "pasted",
    [
        f' "{KEY}" ',
        f'GROQ_API_KEY: "{KEY}"',
        f"export GROQ_API_KEY='{KEY}'",
        f"GPT4_API_KEY={KEY}",
        f'api_key = "{KEY}"',
        f"Bearer {KEY}",
    ],
)
async def test_a_key_as_people_copy_it(pasted):
    await store("groq", pasted)
    assert resolve(Endpoint(name="groq"), {}).key == KEY


@pytest.mark.parametrize(
    "pasted", ["", "two words", "a\nb", "sk-…", "k" * 20_000, "sk-ant-oat01-x"]
)
async def test_what_is_no_key_leaves_the_stored_one(pasted):
    await store("groq")
    with pytest.raises(UsageError):
        await store("groq", pasted)
    assert resolve(Endpoint(name="groq"), {}).key == KEY


async def test_a_stored_key_goes_only_where_it_was_meant_for(endpoint):
    await store("openai")
    assert not resolve(Endpoint(name="openai"), {"OPENAI_BASE_URL": endpoint.url}).key
    assert not resolve(Endpoint(name="openai", base_url=endpoint.url), {}).key
    assert resolve(Endpoint(name="work", base_url="https://api.openai.com"), {}).key == KEY
    assert resolve(Endpoint(name="openai"), {"OPENAI_API_KEY": "other"}).key == "other"
    gateway = Endpoint(name="work", preset="chatgpt", base_url=endpoint.url)
    with pytest.raises(UsageError, match="only at OpenAI"):
        login.find_account("work", [gateway], {})


@pytest.mark.parametrize(
    ("name", "url", "preset"),
    [
        ("chatgpt", "https://api.openai.com/v1", "openai"),
        ("chatgpt", "http://127.0.0.1:1/v1", ""),
        ("bedrock", "http://127.0.0.1:1/v1", ""),
    ],
)
def test_an_endpoint_with_an_address_is_not_changed_by_its_name(name, url, preset):
    provider = resolve(Endpoint(name=name, base_url=url), {"OPENAI_API_KEY": KEY})
    assert (provider.preset.name, provider.key) == (preset, KEY if preset else "")


async def test_a_chat_takes_no_key(nub):
    assert "`nub login groq` in a terminal" in await nub.ask("/login groq")
    for text in (f"/login groq {KEY}", f"/login {KEY}", f"/logout {KEY}"):
        assert KEY not in (await nub.attempt(text)).error
    assert not nub.session.state().session.head


async def test_tools_are_kept_from_stored_keys(start_agent, project, logins):
    await store("groq")
    project.permit('deny_paths = ["!*.json"]')
    nub = start_agent(yes=True)
    assert (await nub.tool("read", path=str(logins / "groq.json"))).is_error
    assert "groq" not in (await nub.tool("grep", pattern="key", path=str(logins.parent))).text
    project.write("copy", KEY)
    assert "[key removed]" in (await nub.tool("bash", command="cat copy")).text
    assert KEY not in project.session_file.read_text()


async def test_the_sandbox_hides_stored_keys(nub, project, logins, monkeypatch):
    program("bwrap", "install bubblewrap")
    await store("groq")
    project.permit('sandbox = "workspace"')
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{project.home}/bin")  # brings home into view
    project.write(project.home / "visible.json", "{}")
    project.write("script", "find ~ -name '*.json'")
    found = (await nub.tool("bash", command="sh script")).text
    assert ("visible.json" in found, "groq.json" in found) == (True, False)


def keyed_by(command, endpoint):
    table = f'name = "work"\nbase_url = "{endpoint.url}"\napi_key_command = {json.dumps(command)}'
    return f'model = "scripted"\n[[endpoint]]\n{table}'


async def test_a_key_command_needs_trust_and_runs_again_after_a_401(start_agent, project, endpoint):
    command = f"{quoted(sys.executable)} key.py"
    count_runs = "runs = open('runs', 'a'); runs.write('x'); print(f'key-0123456789-{runs.tell()}')"
    project.write(project.home / "key.py", count_runs)
    project.write(".nub/config.toml", keyed_by(command, endpoint))
    nub = start_agent()
    assert "not approved" in (await nub.attempt("hi")).error
    assert command in nub.person.asked[0].detail
    assert not (project.home / "runs").exists()

    nub.person.answers = ["Allow"]
    await nub.ask("hi", "one")
    await nub.ask("hi", Failure(401, {}), "two")
    assert [headers["authorization"][-1] for headers in endpoint.headers] == ["1", "1", "2"]
    refusal = Failure(401, {"error": "bad key-0123456789-3"})
    error = (await nub.attempt("hi", refusal, refusal)).error
    assert ("api_key_command" in error, "key-0123" in error) == (True, False)


async def test_a_key_command_from_an_editors_settings_needs_trust(open_editor, project, endpoint):
    table = {"name": "work", "base_url": endpoint.url, "api_key_command": "touch ran; echo k"}
    editor = await open_editor(initializationOptions={"endpoint": [table]})
    await editor.execute("nub.ask", "hi")
    await until(lambda: "not approved" in str(editor.received), "a refusal")
    assert not (project.home / "ran").exists()


@pytest.mark.parametrize(
    ("command", "cause"),
    [(">&2 echo log in first&& exit 3", "status 3: log in first"), ("echo a b", "nothing else")],
)
async def test_a_key_command_that_fails(command, cause, nub, project, endpoint):
    project.write(project.home / ".config/nub/config.toml", keyed_by(command, endpoint))
    assert cause in (await nub.attempt("hi")).error
    assert not endpoint.requests


async def test_a_gateways_token_for_claude(nub, endpoint, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", KEY)
    await nub.ask("hi", "hello")
    sent = endpoint.headers[-1]
    assert (sent["authorization"], sent["x-api-key"]) == (f"Bearer {KEY}", None)
    assert "ANTHROPIC_AUTH_TOKEN" in key_variables(())
    both = resolve(Endpoint(name="anthropic"), {**os.environ, "ANTHROPIC_API_KEY": "k"}).headers()
    assert (both["authorization"], both["x-api-key"]) == (f"Bearer {KEY}", "k")


async def test_a_token_that_another_program_may_have_set_comes_last(endpoint):
    async def chosen(name=None, **variables):
        environ = {**os.environ, "ANTHROPIC_AUTH_TOKEN": KEY, **variables}
        async with aclosing(await connect(name, (), environ)) as model:
            return model.name.partition("/")[0]

    assert await chosen(GROQ_API_KEY=KEY) == "groq"
    assert await chosen(OLLAMA_HOST=endpoint.url) == "ollama"
    assert await chosen("claude-sonnet-5-5", OLLAMA_HOST=endpoint.url) == "anthropic"
    assert await chosen(GROQ_API_KEY=KEY, ANTHROPIC_API_KEY=KEY) == "anthropic"


async def test_a_claude_subscriptions_token_is_never_sent(nub, endpoint, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "sk-ant-oat01-0123456789")
    error = (await nub.attempt("hi")).error
    assert ("ANTHROPIC_AUTH_TOKEN" in error, "subscription" in error) == (True, True)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    await nub.ask("hi", "hello")
    assert "sk-ant-oat" not in "".join(map(str, endpoint.headers))


@pytest.mark.parametrize(
    ("host", "api"), [("eu.api.openai.com", "responses"), ("api.openai.com.example", "chat")]
)
def test_openais_regional_hosts(host, api):
    environ = {"OPENAI_BASE_URL": f"https://{host}/v1", "OPENAI_API_KEY": KEY}
    assert resolve(Endpoint(name="openai"), environ).api == api


async def test_bedrock(endpoint):
    environ = {**os.environ, "AWS_BEARER_TOKEN_BEDROCK": KEY}
    with pytest.raises(UsageError, match="AWS_REGION"):
        resolve(Endpoint(name="bedrock"), environ)
    environ["AWS_REGION"] = "eu-west-1"
    provider = resolve(Endpoint(name="bedrock"), environ)
    assert provider.base_url == "https://bedrock-runtime.eu-west-1.amazonaws.com/openai/v1"
    assert (provider.api, provider.headers()) == ("responses", {"authorization": f"Bearer {KEY}"})
    messages = "https://bedrock-mantle.eu-west-1.api.aws/anthropic"
    provider = resolve(Endpoint(name="bedrock", base_url=messages), environ)
    assert provider.url("messages") == f"{messages}/v1/messages"
    assert provider.headers()["x-api-key"] == KEY

    async with aclosing(await connect(None, (), environ)) as model:
        assert model.name == "bedrock/global.openai.gpt-6-sol"
    async with aclosing(await connect(None, (), environ | {"OLLAMA_HOST": endpoint.url})) as model:
        assert model.name == "ollama/scripted"
