"""Windows and prices."""

import os
import re
import subprocess
import threading
from datetime import UTC, datetime

import pytest

from nub_lsp.core.errors import ModelError
from nub_lsp.core.messages import Usage
from nub_lsp.core.ports import Capabilities
from nub_lsp.model import catalogue
from nub_lsp.model.presets import PRESETS
from tests.support.endpoint import Failure, Raw, Reply, sse
from tests.support.endpoint.chat import chunk
from tests.support.project import BIN


def listed(**entry):
    return {"/v1/models": {"data": [{"id": "other", "max_model_len": 1}, {"id": "m", **entry}]}}


def shown(trained, parameters=""):
    info = {"general.architecture": "llama", "llama.context_length": trained}
    return {"/api/show": {"model_info": info, "parameters": parameters, "capabilities": ["tools"]}}


def served(window, **more):
    return Capabilities(max_context=window, served_context=window, **more)


STUDIO = {"key": "m", "max_context_length": 99_999, "capabilities": {"vision": True}}
LOADED = {"loaded_instances": [{"config": {"context_length": 4096}}]}
ROUTED = {"context_length": 4096, "max_completion_tokens": 99}
NATIVE = {"api": "ollama"}
# The endpoint's settings, the server's pages, and what nub makes of them.
TOLD = {
    "nothing": ({}, {}, Capabilities()),
    "nonsense": ({}, {"/v1/models": {"data": 3}, "/props": [1], "/api/ps": "{"}, Capabilities()),
    "vLLM": ({}, listed(max_model_len=4096), served(4096)),
    "Groq": ({"preset": "groq"}, listed(context_window=4096), served(4096)),
    "Mistral": (
        {"preset": "mistral"},
        listed(max_context_length=4096, capabilities={"vision": False}),
        served(4096, images=False),
    ),
    "OpenRouter": (
        {"preset": "openrouter"},
        listed(context_length=9, top_provider=ROUTED, architecture={"input_modalities": ["image"]}),
        served(4096, max_output=99, images=True),
    ),
    "LM Studio": ({}, {"/api/v1/models": {"models": [STUDIO | LOADED]}}, served(4096, images=True)),
    "Anthropic": (
        {"api": "anthropic"},
        {"/v1/models/m": {"max_input_tokens": 4096, "max_tokens": 99, "capabilities": None}},
        served(4096, max_output=99),
    ),
    "Ollama, long model": (NATIVE, shown(262_144), served(32_768, images=False)),
    "Ollama, short model": (NATIVE, shown(8192), served(8192, images=False)),
    "Ollama, Modelfile": (NATIVE, shown(8192, "stop x\nnum_ctx  4096"), served(4096, images=False)),
    "Ollama, environment": (
        NATIVE | {"environ": {"OLLAMA_CONTEXT_LENGTH": "9000"}},
        {},
        served(9000),
    ),
    "Ollama, loaded larger": (
        NATIVE,
        {"/api/ps": {"models": [{"name": "m:latest", "context_length": 65_536}]}},
        served(65_536),
    ),
    "configured larger": (
        {"caps": {"max_context": 9999}},
        listed(max_model_len=4096),
        served(4096),
    ),
    "configured smaller": (
        {"caps": {"max_context": 99}},
        listed(max_model_len=4096),
        Capabilities(max_context=99, served_context=4096),
    ),
}


@pytest.mark.parametrize("name", TOLD)
async def test_what_a_server_tells(name, endpoint, talk):
    settings, endpoint.pages, expected = TOLD[name]
    model = (await talk("m", **settings)).model
    assert await model.capabilities() == expected
    asked = len(endpoint.lookups)
    assert await model.capabilities() == expected
    assert len(endpoint.lookups) == asked


def test_a_window_too_small_for_the_prompt(endpoint, tmp_path):
    endpoint.served_context = 4096
    (project := tmp_path / "project").mkdir()
    (project / "AGENTS.md").write_text("A rule to follow.\n" * 1300)
    run = subprocess.run(
        [BIN / "nub", "-p", "hi"],
        cwd=project,
        env=os.environ | {"OPENAI_BASE_URL": endpoint.url},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert re.search(r"4096.*\d{4}.*--ctx-size", run.stderr)
    assert (run.returncode, endpoint.requests) == (2, [])


async def test_a_page_that_never_comes_is_given_up(endpoint, talk):
    endpoint.served_context = 4096
    endpoint.pages["/api/ps"] = Raw([threading.Event()])
    assert await (await talk()).model.capabilities() == served(4096)


async def test_a_model_that_loads_on_demand_is_asked_about_again(endpoint, talk):
    endpoint.pages["/api/ps"] = {"models": []}
    endpoint.script("Hello")
    chat = await talk("gpt-oss-20b")
    assert await chat.model.capabilities() == Capabilities()
    await chat.ask("hi")
    endpoint.pages["/api/ps"] = {"models": [{"name": "gpt-oss-20b", "context_length": 4096}]}
    assert await chat.model.capabilities() == served(4096)


async def test_a_server_that_was_still_loading_is_asked_again(endpoint, talk):
    endpoint.script(Failure(503, {"error": "Loading model"}, {"retry-after": "0"}), "Hello")
    chat = await talk()
    await chat.ask("hi")
    endpoint.served_context = 4096
    assert await chat.model.capabilities() == served(4096)


async def test_a_model_that_cannot_call_tools_is_named(endpoint, talk):
    endpoint.pages["/api/show"] = {"capabilities": ["completion"]}
    with pytest.raises(ModelError, match=r"test/scripted does not support tools.*choose another"):
        await (await talk(api="ollama")).ask("hi")


@pytest.mark.parametrize(
    ("model", "settings", "window"),
    [
        ("gpt-5", {"preset": "openai"}, 272_000),
        ("openai/gpt-5-2025-08-07", {}, 272_000),
        ("gpt-5", {"caps": {"max_context": 500_000}}, 500_000),
    ],
)
async def test_the_catalogue_stands_in_for_the_server(model, settings, window, talk):
    capabilities = await (await talk(model, **settings)).model.capabilities()
    assert capabilities == Capabilities(window, patch="gpt-5" in model)


def test_each_default_model_has_a_price():
    noon = datetime.now(UTC).replace(hour=12)
    resellers = ("openrouter", "bedrock")  # the catalogue holds only the makers' own prices
    defaults = [p for p in PRESETS.values() if p.default_model and p.name not in resellers]
    assert all(catalogue.cost(p.name, p.default_model, Usage(input=1), now=noon) for p in defaults)


@pytest.mark.parametrize(
    ("model", "preset", "answer", "cost"),
    [
        ("gpt-5.5", "openai", Reply("a", usage=(3000, 100, 2000)), 0.005 + 0.003 + 0.001),
        ("gpt-5.5", "openai", Reply("a", usage=(300_000, 0, 0)), 3.0),
        ("gpt-5.5", None, "a", None),
        ("unheard-of", "openai", "a", None),
        ("m", "openrouter", Raw([chunk("stop", content="a"), sse({"usage": {"cost": 0.5}})]), 0.5),
    ],
)
async def test_cost(model, preset, answer, cost, endpoint, talk):
    endpoint.script(answer)
    assert (await (await talk(model, preset=preset)).ask("hi")).usage.cost == pytest.approx(cost)
