"""The models that an endpoint offers, and the one to use when the user names none."""

import asyncio
import re
from contextlib import aclosing
from typing import Any

from nub_lsp.core.display import one_line
from nub_lsp.core.errors import UsageError
from nub_lsp.core.record import Json
from nub_lsp.model.faults import Failure
from nub_lsp.model.http import Http
from nub_lsp.model.presets import PRESETS
from nub_lsp.model.provider import Provider

Entries = dict[str, Json]  # what a list says of each model, by its name

_STATE_SECONDS = 2.0  # for pages that only some servers have
_NOT_FOR_CHAT = re.compile(
    r"embed|rerank|moderation|dall-e|image|diffusion|\b(flux|sora|tts)\b|whisper|speech|transcribe",
    re.IGNORECASE,
)


async def model_names(provider: Provider, seconds: float) -> list[str]:
    """List every model that the user could name."""
    async with aclosing(Http(provider)) as http:
        return list(await _listed(http, provider, seconds))


async def first_usable(provider: Provider, seconds: float) -> str | None:
    """Choose a model for a user who named none. Return None if there is no candidate.

    The choice decides where the user's code goes, so nub asks wherever it would have to guess.
    """
    async with aclosing(Http(provider)) as http:
        try:
            entries = await _listed(http, provider, seconds)
        except Failure as failure:
            if failure.status in (404, 405, 501):  # not every server has a list
                return None
            raise
        if provider.api != "ollama":
            return await _choose(http, provider, entries)
        with_tools, others = await _local_ollama_models(http, entries, seconds)
    return next(iter(with_tools + others), None)


async def local_models_with_tools(ollama: Provider, seconds: float) -> list[str]:
    """List the models that can call tools and that Ollama runs itself."""
    async with aclosing(Http(ollama)) as http:
        entries = await _listed(http, ollama, seconds)
        with_tools, _ = await _local_ollama_models(http, entries, seconds)
    return with_tools


def is_cloud_model(name: str, *descriptions: Json) -> bool:
    """Tell whether Ollama passes this model's prompts on to another host."""
    is_marked = any(each.get("remote_host") for each in descriptions)
    return is_marked or name.lower().endswith(("-cloud", ":cloud"))


async def _listed(http: Http, provider: Provider, seconds: float) -> Entries:
    page = await http.fetch("/api/tags" if provider.api == "ollama" else "models", seconds)
    entries = _entries(page)
    if entries is None:
        problem = f"{provider.address} gave no list of models"
        raise Failure(f"{provider.name}: {problem}; check base_url")
    if provider.preset.name == "gemini":  # it lists `models/NAME`, but is asked for NAME
        return {name.removeprefix("models/"): entry for name, entry in entries.items()}
    return entries


def _entries(page: Any) -> Entries | None:
    match page:
        case {"data": list(items)} | {"models": list(items)} | list(items):
            entries = {}
            for item in items:
                if not isinstance(item, dict):
                    continue
                if "slug" in item and "id" not in item:  # a ChatGPT plan's list
                    if item.get("visibility", "list") == "list":
                        entries[str(item["slug"])] = item
                elif name := item.get("id") or item.get("key") or item.get("name"):
                    entries[str(name)] = item
            return entries
        case {"data": None} | {"models": None}:
            return {}
    return None


async def _local_ollama_models(
    http: Http, entries: Entries, seconds: float
) -> tuple[list[str], list[str]]:
    """Return those that can call tools and the others, each with the loaded ones first."""
    names = [name for name, entry in entries.items() if _is_candidate(name, entry)]
    running, *pages = await asyncio.gather(
        http.peek("/api/ps", _STATE_SECONDS),
        *(http.peek("/api/show", seconds, model=name) for name in names),
    )
    shown = dict(zip(names, pages, strict=True))
    loaded = _entries(running) or {}
    local = [name for name in names if not is_cloud_model(name, shown[name])]
    local.sort(key=lambda name: name not in loaded)
    with_tools = [name for name in local if "tools" in (shown[name].get("capabilities") or ())]
    return with_tools, [name for name in local if name not in with_tools]


async def _choose(http: Http, provider: Provider, entries: Entries) -> str | None:
    """Take a loaded model, else the provider's default, else the only one that there is."""
    entries = await _with_details(http, entries)
    names = [name for name, entry in entries.items() if _is_candidate(name, entry)]
    if not names:
        return None
    if loaded := [name for name in names if _is_loaded(entries[name])]:
        return loaded[0]
    namesake = PRESETS.get(provider.name, provider.preset)  # a gateway may stand in for it
    if namesake.default_model in names:
        return namesake.default_model
    # Loading a model may evict one that another program is using.
    if len(names) == 1 and _is_loaded(entries[names[0]]) is None:
        return names[0]
    raise UsageError(
        f'nub will not guess which model of endpoint "{provider.name}" you mean: name one with '
        f"--model {provider.name}/MODEL, or `model` in the configuration. "
        f"It lists {one_line(', '.join(names), 300)}"
    )


async def _with_details(http: Http, entries: Entries) -> Entries:
    """Add what Ollama and LM Studio tell only in their own lists, not in the compatible one."""
    paths = ("/api/tags", "/api/v0/models", "/api/v1/models")
    pages = await asyncio.gather(*(http.peek(path, _STATE_SECONDS) for path in paths))
    for page in pages:
        details = _entries(page) or {}
        entries = {name: entry | details.get(name, {}) for name, entry in entries.items()}
    return entries


def _is_candidate(name: str, entry: Json) -> bool:
    is_for_chat = not _NOT_FOR_CHAT.search(f"{name} {entry.get('type')} {entry.get('mode')}")
    is_adapter = entry.get("parent") not in (None, "", name)  # vLLM lists them beside its model
    return is_for_chat and not is_adapter and not is_cloud_model(name, entry)


def _is_loaded(entry: Json) -> bool | None:
    """Return None where the server does not tell."""
    match entry:
        case {"loaded_instances": list(instances)}:  # LM Studio
            return bool(instances)
        case {"state": str(state)} | {"status": {"value": str(state)}}:  # its older API; llama.cpp
            return state == "loaded"
    return None
