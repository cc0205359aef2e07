"""Choosing an endpoint and a model, and getting through to them."""

import ssl
import subprocess
import sys
from contextlib import aclosing

import pytest
from pydantic import ValidationError

from nub_lsp.config.endpoint import Endpoint
from nub_lsp.core.errors import ModelError, UsageError
from nub_lsp.core.messages import UserMessage
from nub_lsp.core.ports import Request
from nub_lsp.model.connect import connect, key_variables, list_models, secrets
from nub_lsp.model.provider import resolve
from tests.support.endpoint import Failure, ScriptedEndpoint

KEY = "sk-0123456789"
HI = Request("", (), [UserMessage(text="hi")])


async def chosen(name, endpoints, environ, effort=None):
    async with aclosing(await connect(name, endpoints, environ, effort)) as model:
        return model.name


@pytest.mark.parametrize(
    ("name", "expected"),
    [("m", "a/m"), ("b/m", "b/m"), ("b/x/m", "b/x/m"), ("openai/m", "a/openai/m"), ("b", "a/b")],
)
async def test_a_named_model_needs_no_request(name, expected, endpoint):
    endpoints = [Endpoint(name=n, base_url=endpoint.url) for n in "ab"]
    assert await chosen(name, endpoints, {"OPENAI_API_KEY": KEY}) == expected
    assert not endpoint.lookups


@pytest.mark.parametrize(
    ("name", "keys", "expected"),
    [
        (None, ["ANTHROPIC_API_KEY"], "anthropic/claude-sonnet-5-5"),
        ("groq/openai/gpt-oss-20b", ["OPENAI_API_KEY", "GROQ_API_KEY"], "groq/openai/gpt-oss-20b"),
        ("gemini-3.5-flash", ["OPENAI_API_KEY", "GOOGLE_API_KEY"], "gemini/gemini-3.5-flash"),
    ],
)
async def test_a_key_is_enough(name, keys, expected, bare):
    assert await chosen(name, [], bare | dict.fromkeys(keys, KEY)) == expected


@pytest.mark.parametrize(
    ("variable", "name", "path"),
    [
        ("OPENAI_BASE_URL", "openai/scripted", "/v1/chat/completions"),
        ("OLLAMA_HOST", "ollama/scripted", "/api/chat"),
        ("LLAMACPP_HOST", "llamacpp/scripted", "/v1/chat/completions"),
        ("LMSTUDIO_HOST", "lmstudio/scripted", "/v1/chat/completions"),
    ],
)
async def test_a_server_is_found_without_configuration(variable, name, path, endpoint, bare):
    address = endpoint.url if "URL" in variable else endpoint.origin.removeprefix("http://")
    endpoint.script("Hello")
    async with aclosing(await connect(None, [], bare | {variable: address})) as model:
        assert (model.name, (await model.reply(HI, lambda _: None)).text) == (name, "Hello")
    assert endpoint.paths == [path]
    assert "authorization" not in endpoint.headers[0]


async def test_ollamas_first_model_with_tools_is_chosen(endpoint, bare):
    endpoint.pages = {
        "/api/tags": {"models": [{"name": name} for name in ("embed", "plain", "a:cloud", "able")]},
        "/api/show": lambda asked: {"capabilities": ["tools"] * (asked["model"] != "plain")},
    }
    assert await chosen(None, [], bare | {"OLLAMA_HOST": endpoint.origin}) == "ollama/able"


async def test_ollama_without_a_model(endpoint, bare):
    endpoint.pages["/api/tags"] = {"models": []}
    with pytest.raises(UsageError, match="nub setup local"):
        await connect(None, [], bare | {"OLLAMA_HOST": endpoint.origin})


@pytest.mark.parametrize(
    ("name", "settings", "environ", "words"),
    [
        (None, None, {}, "(?s)OPENAI_API_KEY.*Ollama.*nub demo"),
        ("mistral/m", None, {"OPENAI_API_KEY": KEY}, "set MISTRAL_API_KEY"),
        ("azure/m", None, {}, "AZURE_OPENAI_ENDPOINT"),
        (None, None, {"OPENAI_BASE_URL": "localhost/v1"}, "OPENAI_BASE_URL.*http://"),
        ("m", {"api_key": "env:MY_KEY"}, {}, "MY_KEY is not set"),
        ("m", {"api_key": "env:gsk_Ab1"}, {}, "^the key of .* a key itself takes no env:$"),
        ("m", {"api_key": "“key”"}, {}, "non-ASCII"),
        ("m", {"base_url": None}, {}, "needs a base_url.*openai"),
        ("m", {"preset": "opnai"}, {}, "opnai.*openai"),
        ("m", {"proxy": "ftp://127.0.0.1"}, {}, "proxy"),
        ("m", {"base_url": "https://127.0.0.1", "ca_file": "missing.pem"}, {}, "missing.pem"),
        (None, {}, {}, "--model a/MODEL"),
    ],
)
async def test_a_wrong_setup_names_its_remedy(name, settings, environ, words, endpoint, bare):
    endpoint.pages["/v1/models"] = Failure(404, "")
    usual = {"name": "a", "base_url": endpoint.url}
    with pytest.raises(UsageError, match=words):
        await connect(
            name, [] if settings is None else [Endpoint(**usual | settings)], bare | environ
        )


async def test_an_unknown_effort(bare):
    with pytest.raises(UsageError, match="low, medium, high"):
        await connect("m", [], bare, "hard")


AZURE = "https://mine.openai.azure.com"
# Only resolved, never contacted: the settings, and the API, address and key that follow.
RESOLVED = [
    ({"name": "openai"}, "responses", "https://api.openai.com/v1/x", KEY),
    ({"base_url": "https://api.openai.com"}, "responses", "https://api.openai.com/v1/x", KEY),
    ({"name": "openai", "base_url": "https://a.test/v1"}, "chat", "https://a.test/v1/x", ""),
    ({"base_url": "http://api.openai.com/v1"}, "chat", "http://api.openai.com/v1/x", ""),
    (
        {"preset": "anthropic", "base_url": "https://a.test/a"},
        "anthropic",
        "https://a.test/a/v1/x",
        "",
    ),
    ({"name": "llama.cpp"}, "chat", "http://127.0.0.1:8080/v1/x", ""),
    ({"name": "ollama"}, "ollama", "http://127.0.0.1:11434/v1/x", ""),
    ({"base_url": "http://box:11434"}, "ollama", "http://box:11434/v1/x", ""),
    ({"base_url": AZURE, "api_key": "k"}, "responses", f"{AZURE}/openai/v1/x", "k"),
    (
        {"base_url": f"{AZURE}/openai/deployments/d/chat/completions?v=1", "api_key": "k"},
        "chat",
        f"{AZURE}/openai/deployments/d/x?v=1",
        "k",
    ),
]


@pytest.mark.parametrize(("settings", "api", "url", "key"), RESOLVED)
def test_presets_complete_an_endpoint(settings, api, url, key):
    environ = {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY, "OLLAMA_HOST": "0.0.0.0"}
    provider = resolve(Endpoint(**{"name": "mine"} | settings), environ)
    assert (provider.api, provider.url("x"), provider.key) == (api, url, key)
    assert KEY not in repr(provider)


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions", "/chat/completions/ "])
def test_base_url_as_people_write_it(ending):
    assert Endpoint(name="a", base_url=f"http://a.test/v1{ending}").base_url == "http://a.test/v1"


@pytest.mark.parametrize("url", ["localhost:8080/v1", "a.test", "", "http://", "ftp://a.test"])
def test_base_url_needs_a_scheme_and_a_host(url):
    with pytest.raises(ValidationError, match="must start with http://"):
        Endpoint(name="a", base_url=url)


def test_keys_are_known_and_never_shown():
    headers = {"X-Token": "env:TOKEN", "X-Title": "a long title"}
    endpoints = [
        Endpoint(name="a", api_key=KEY, headers=headers),
        Endpoint(name="b", api_key="env:MY_KEY"),
        Endpoint(name="c", api_key="ollama"),
    ]
    environ = {"MY_KEY": "my-own-key", "TOKEN": "Bearer my-token", "GROQ_API_KEY": "groq-key\n"}
    assert key_variables(endpoints) > {"MY_KEY", "TOKEN", "GROQ_API_KEY", "NUB_API_KEY"}
    assert secrets(endpoints, environ) == {KEY, "my-own-key", "my-token", "groq-key"}
    assert KEY not in repr(endpoints)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"authorization": f"Bearer {KEY}"}),
        ({"api": "anthropic"}, {"x-api-key": KEY, "anthropic-version": "2023-06-01"}),
        ({"preset": "azure"}, {"api-key": KEY}),
        ({"headers": {"Authorization": "env:K", "X-A": "b"}}, {"authorization": KEY, "x-a": "b"}),
    ],
)
async def test_headers(settings, expected, endpoint, talk):
    endpoint.script("Hello")
    await (await talk(api_key="env:K", environ={"K": f"{KEY}\n"}, **settings)).ask("hi")
    assert {name: endpoint.headers[0][name] for name in expected} == expected


async def test_models_are_listed_despite_an_endpoint_that_is_down(endpoint, nowhere):
    endpoints = [
        Endpoint(name="down", base_url=f"http://{nowhere}"),
        Endpoint(name="a", base_url=endpoint.url),
        Endpoint(name="b", base_url=endpoint.url, api="ollama"),
    ]
    warnings = []
    assert await list_models(endpoints, {}, warnings.append) == ["a/scripted", "b/scripted"]
    assert [warning.split(" to ")[0] for warning in warnings] == ["down: cannot connect"]


async def test_models_are_listed_without_configuration(endpoint, bare):
    environ = bare | {"OPENAI_BASE_URL": endpoint.url, "OLLAMA_HOST": endpoint.origin}
    assert await list_models([], environ, pytest.fail) == ["openai/scripted", "ollama/scripted"]


@pytest.mark.parametrize("setting", ["proxy", "HTTP_PROXY", "all_proxy"])
async def test_a_proxy_carries_the_request(setting, endpoint, talk):
    endpoint.script("Hello")
    settings = {"proxy": endpoint.origin} if setting == "proxy" else {}
    chat = await talk(base_url="http://a.test/v1", environ={setting: endpoint.origin}, **settings)
    await chat.ask("hi")
    assert endpoint.paths == ["http://a.test/v1/chat/completions"]


async def test_loopback_goes_past_the_environments_proxy(endpoint, talk, nowhere):
    endpoint.script("Hello")
    assert (await (await talk(environ={"HTTP_PROXY": nowhere})).ask("hi")).text == "Hello"


async def test_a_private_ca(talk, tmp_path):
    import trustme

    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with ScriptedEndpoint(tls) as private:
        private.script("Hello")
        with pytest.raises(ModelError, match=r"not trusted.*ca_file"):
            await (await talk(base_url=private.url)).ask("hi")
        trusting = await talk(base_url=private.url, ca_file=str(tmp_path / "ca.pem"))
        assert (await trusting.ask("hi")).text == "Hello"


def test_importing_loads_no_http():
    code = "import sys, nub_lsp.model.connect; sys.exit('httpx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
