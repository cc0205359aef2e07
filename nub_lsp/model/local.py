"""The user's Ollama: what it has, what would fit, and downloading that."""

from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing
from dataclasses import dataclass

from nub_lsp.config.endpoint import Endpoint
from nub_lsp.model.faults import Failure
from nub_lsp.model.http import Http
from nub_lsp.model.listing import local_models_with_tools
from nub_lsp.model.provider import resolve

_SECONDS = 5.0


@dataclass(frozen=True)
class Suggestion:
    name: str
    download_gb: float
    memory_gb: int  # of the whole machine, with room for the window and for an editor


SUGGESTIONS = (
    Suggestion("qwen3-coder:30b", 19, 32),
    Suggestion("qwen3.5:9b", 6.6, 16),
    Suggestion("qwen3.5:4b", 3.4, 8),
    Suggestion("qwen3.5:2b", 2.7, 0),
)


def suggestion(memory: float) -> Suggestion:
    """Return the largest model that fits a machine with so many GB of memory."""
    return next(model for model in SUGGESTIONS if model.memory_gb <= memory)


class Ollama:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.provider = resolve(Endpoint(name="ollama"), environ)

    async def suitable_models(self) -> list[str] | None:
        """List the models that can call tools. Return None if Ollama does not answer."""
        try:
            return await local_models_with_tools(self.provider, _SECONDS)
        except Failure:
            return None

    async def pull(self, model: str) -> AsyncIterator[tuple[int, int]]:
        """Download a model, yielding the bytes done and the bytes in all."""
        layers: dict[str, tuple[int, int]] = {}
        status = None
        async with aclosing(Http(self.provider)) as http:
            async for event in http.stream("/api/pull", {"model": model}):
                status = event.get("status")
                if event.get("total"):
                    layers[event["digest"]] = (event.get("completed") or 0, event["total"])
                    done, totals = zip(*layers.values(), strict=True)
                    yield sum(done), sum(totals)
        if status != "success":
            raise Failure(f"the download of {model} broke off; run this again to resume it")
