"""Asks a server about one model. Each kind of server has a page and field names of its own."""

import asyncio
import re
from typing import Any
from urllib.parse import quote, urlsplit

from nub_lsp.core.record import Json
from nub_lsp.model.apis.target import ServedLimits
from nub_lsp.model.http import Http
from nub_lsp.model.provider import Provider

_SECONDS = 2.0
# Ollama's own default of 4,096 is too small for an agent; all that a model was trained for
# would take more memory than most machines have.
OLLAMA_WINDOW = 32_768


async def probe(http: Http, provider: Provider, model: str) -> ServedLimits:
    """Return what the server tells of a model's limits and abilities."""
    if provider.api == "ollama":
        return await _ollama(http, model, provider)
    if provider.preset.hosted and not provider.preset.tells_limits:
        return ServedLimits()
    if provider.api == "anthropic":
        return _anthropic(await http.peek(f"models/{quote(model, safe='')}", _SECONDS))
    if provider.preset.hosted:
        return _listed(_entry(await http.peek("models", _SECONDS), model))
    paths = ("models", "/props", "/api/ps", "/api/v1/models")
    return _own_server(model, *await asyncio.gather(*(http.peek(p, _SECONDS) for p in paths)))


def _listed(entry: Json) -> ServedLimits:
    """Read the limits from a model's entry in a compatible list of models."""
    modalities = _at(entry, "architecture.input_modalities")
    return ServedLimits(
        window=_number(
            entry,
            "meta.n_ctx",
            "max_model_len",
            "top_provider.context_length",
            "context_length",
            "context_window",
            "max_context_length",
        ),
        max_output=_number(entry, "top_provider.max_completion_tokens", "max_completion_tokens"),
        images=_has(modalities, "image") if modalities else _flag(entry, "capabilities.vision"),
    )


def _own_server(
    model: str, models: Json, llama_cpp: Json, ollama: Json, lm_studio: Json
) -> ServedLimits:
    """Combine the pages of the kinds of server that users run themselves."""
    entry = _entry(models, model)
    if not entry and _at(models, "data.0.owned_by") == "llamacpp" and len(models["data"]) == 1:
        entry = models["data"][0]  # it answers to any name
    listed = _listed(entry)
    in_studio = _entry(lm_studio, model)
    window = (
        _number(llama_cpp, "default_generation_settings.n_ctx")
        or _number(_entry(ollama, model), "context_length")
        or _number(in_studio, "loaded_instances.0.config.context_length")
        or listed.window
    )
    images = (_flag(llama_cpp, "modalities.vision"), _flag(in_studio, "capabilities.vision"))
    return ServedLimits(
        window=window,
        max_output=listed.max_output,
        images=next((flag for flag in images if flag is not None), listed.images),
        tools=_flag(llama_cpp, "chat_template_caps.supports_tools"),
        may_change=bool(window or "models" in ollama or "loaded_instances" in in_studio),
    )


def _anthropic(page: Json) -> ServedLimits:
    return ServedLimits(
        window=_number(page, "max_input_tokens"),
        max_output=_number(page, "max_tokens"),
        images=_flag(page, "capabilities.image_input.supported"),
        thinks=_flag(page, "capabilities.thinking.supported"),
        adaptive=_flag(page, "capabilities.thinking.types.adaptive.supported"),
    )


async def _ollama(http: Http, model: str, provider: Provider) -> ServedLimits:
    """Choose the window for a model of Ollama's, as nub asks for one with each request."""
    from nub_lsp.model.listing import is_cloud_model

    shown, running, listed = await asyncio.gather(
        http.peek("/api/show", _SECONDS, model=model),
        http.peek("/api/ps", _SECONDS),
        http.peek("/api/tags", _SECONDS),
    )
    info = shown["model_info"] if isinstance(shown.get("model_info"), dict) else {}
    trained = [size for name, size in info.items() if name.endswith(".context_length")]
    in_modelfile = re.search(r"^num_ctx\s+(\d+)", str(shown.get("parameters")), re.MULTILINE)
    in_environment = provider.environ.get("OLLAMA_CONTEXT_LENGTH", "")
    wanted = (
        _number(provider.endpoint.body, "options.num_ctx")
        or provider.endpoint.caps.max_context
        or (in_modelfile and int(in_modelfile[1]))
        or (in_environment.isdecimal() and int(in_environment))
        or max(OLLAMA_WINDOW, _number(_entry(running, model), "context_length") or 0)
    )
    window = _number(trained, "0")
    is_at_ollama_com = urlsplit(provider.base_url).hostname == "ollama.com"
    if not (is_at_ollama_com or is_cloud_model(model, shown, _entry(listed, model))):
        window = min(wanted, window or wanted)  # only a local model takes this machine's memory
    abilities = shown.get("capabilities")
    return ServedLimits(
        window=window,
        images=_has(abilities, "vision"),
        tools=_has(abilities, "tools"),
        thinks=_has(abilities, "thinking"),
        may_change=not shown,  # once known it stays, as another window reloads the model
    )


def _entry(page: Json, model: str) -> Json:
    """Return a model's entry in a list of models, or an empty one."""
    entries = page.get("data") or page.get("models")
    for entry in entries if isinstance(entries, list) else ():
        names = [_at(entry, key) for key in ("id", "key", "name")]
        if model in names or f"{model}:latest" in names:
            return dict(entry)
    return {}


def _at(value: Any, path: str) -> Any:
    """Return the value at a dotted path, or None if the page has another shape."""
    try:
        for step in path.split("."):
            value = value[int(step) if step.isdigit() else step]
    except (LookupError, TypeError):
        return None
    return value


def _number(page: object, *paths: str) -> int | None:
    """Return the first positive number at one of the paths."""
    values = (_at(page, path) for path in paths)
    return next((value for value in values if isinstance(value, int) and value > 0), None)


def _flag(page: Json, path: str) -> bool | None:
    return value if isinstance(value := _at(page, path), bool) else None


def _has(items: object, item: str) -> bool | None:
    return item in items if isinstance(items, list) else None
