"""With no model named, code goes only to one that the user would have meant."""

from contextlib import aclosing

import pytest

from nub_lsp.config.endpoint import Endpoint
from nub_lsp.core.errors import UsageError
from nub_lsp.model.connect import connect
from nub_lsp.model.local import Ollama
from nub_lsp.model.presets import PRESETS

CLOUD = {"name": "renamed", "remote_host": "https://cloud.test"}
DEFAULT = PRESETS["openai"].default_model


def listing(*entries):
    data = [{"id": entry} if isinstance(entry, str) else entry for entry in entries]
    return {"/v1/models": {"data": data}}


def tags(*entries):
    models = [{"name": entry} if isinstance(entry, str) else entry for entry in entries]
    return {"/api/tags": {"models": models}, "/api/show": show}


def show(asked):
    page = {"capabilities": [] if asked["model"] == "plain" else ["tools"]}
    return page | {"remote_host": "https://cloud.test"} if asked["model"] == "hidden" else page


def studio(**loaded):
    models = [{"key": key, "loaded_instances": [{}] * count} for key, count in loaded.items()]
    return listing(*loaded) | {"/api/v1/models": {"models": models}}


# The endpoint's name, its pages, and the model that is chosen, or None where nub must ask.
CASES = {
    "renamed cloud model": ("ollama", tags(CLOUD, "hidden", "able"), "able"),
    "tools only in the cloud": ("ollama", tags(CLOUD, "a:cloud", "plain"), "plain"),
    "only cloud models": ("ollama", tags(CLOUD, "hidden", "b:7b-cloud"), None),
    "cloud model, compatible API": ("mine", listing("renamed") | tags(CLOUD), None),
    "loaded in Ollama": ("ollama", tags("a", "b") | {"/api/ps": {"models": [{"name": "b"}]}}, "b"),
    "gateway with the default": ("openai", listing("dall-e-3", "gpt-4o", DEFAULT), DEFAULT),
    "gateway without it": ("openai", listing("dall-e-3", "gpt-4o", "o3"), None),
    "only an image model": ("mine", listing("dall-e-3"), None),
    "one model for chat": ("mine", listing("whisper-1", "Text-Embedding", "coder"), "coder"),
    "loaded in LM Studio": ("lmstudio", studio(a=0, b=1), "b"),
    "none loaded in LM Studio": ("lmstudio", studio(a=0), None),
    "loaded in llama.cpp": ("mine", listing("a", {"id": "b", "status": {"value": "loaded"}}), "b"),
    "vLLM with an adapter": ("vllm", listing("base", {"id": "lora", "parent": "base"}), "base"),
}


@pytest.mark.parametrize("case", CASES)
async def test_the_model_that_is_chosen(case, endpoint):
    name, endpoint.pages, expected = CASES[case]
    api = "ollama" if name == "ollama" else "chat"
    endpoints = [Endpoint(name=name, base_url=endpoint.url, api=api)]
    if expected is None:
        with pytest.raises(UsageError, match=f"--model {name}/MODEL"):
            await connect(None, endpoints, {})
    else:
        async with aclosing(await connect(None, endpoints, {})) as model:
            assert model.name == f"{name}/{expected}"


async def test_a_cloud_model_does_not_count_as_a_local_setup(endpoint):
    endpoint.pages = tags(CLOUD, "hidden", "plain")
    assert await Ollama({"OLLAMA_HOST": endpoint.origin}).suitable_models() == []


@pytest.mark.parametrize("name", ["renamed", "big:cloud"])
async def test_a_named_cloud_model_has_its_whole_window(name, endpoint, talk):
    endpoint.pages = tags(CLOUD) | {"/api/show": {"model_info": {"x.context_length": 262_144}}}
    endpoint.script("Hello")
    chat = await talk(name, api="ollama")
    assert (await chat.ask("hi")).text == "Hello"
    assert (await chat.model.capabilities()).max_context == 262_144
