"""The models that an endpoint offers."""

import asyncio
from contextlib import aclosing

from nub_lsp.model.faults import Failure
from nub_lsp.model.http import Http
from nub_lsp.model.provider import Provider


async def model_names(provider: Provider, seconds: float) -> list[str]:
    async with aclosing(Http(provider)) as http:
        page = await http.fetch("/api/tags" if provider.api == "ollama" else "models", seconds)
    match page:
        case {"data": list(entries)} | {"models": list(entries)} | list(entries):
            names = [e.get("id") or e.get("name") for e in entries if isinstance(e, dict)]
            # Gemini lists `models/NAME`, but is asked for NAME.
            prefix = "models/" if provider.preset.name == "gemini" else ""
            return [str(name).removeprefix(prefix) for name in names if name]
        case {"data": None} | {"models": None}:
            return []
    raise Failure(f"{provider.name}: {provider.address} gave no list of models; check base_url")


async def first_usable(provider: Provider, seconds: float) -> str | None:
    """The first that can chat; where the server tells, the first that can call tools."""
    try:
        names = [name for name in await model_names(provider, seconds) if "embed" not in name]
    except Failure as failure:
        if failure.status in (404, 405, 501):  # not every server has a list
            return None
        raise
    if provider.api == "ollama":
        names = await with_tools(provider, names, seconds) or names
    return next(iter(names), None)


async def with_tools(ollama: Provider, names: list[str], seconds: float) -> list[str]:
    """Without its cloud models: whoever runs Ollama expects their code to stay with them."""
    async with aclosing(Http(ollama)) as http:
        pages = await asyncio.gather(*(http.peek("/api/show", seconds, model=n) for n in names))
    return [
        name
        for name, page in zip(names, pages, strict=True)
        if "tools" in (page.get("capabilities") or ()) and not name.endswith(("-cloud", ":cloud"))
    ]
