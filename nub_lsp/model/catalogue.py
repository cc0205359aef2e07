"""Windows and prices of hosted models, for where the server does not tell."""

import json
import re
from functools import cache
from pathlib import Path

from nub_lsp.core.messages import Usage
from nub_lsp.core.record import Json

PATH = Path(__file__).with_name("catalogue.json")


def lists(preset: str, model: str) -> bool:
    return bool(_entry(preset, model))


def window(preset: str, model: str) -> int | None:
    """A model keeps its window behind a gateway, though not its price."""
    bare = model.rpartition("/")[2]
    entries = [_entry(preset, model), *(_entry(maker, bare) for maker in _load())]
    return next((entry["window"] for entry in entries if "window" in entry), None)


def cost(preset: str, model: str, usage: Usage) -> float | None:
    """In US dollars. The last tier that the prompt exceeds prices the whole request."""
    tiers = _entry(preset, model).get("prices", ())
    reached = [tier for tier in tiers if usage.input > tier.get("above", -1)]
    if not reached:
        return None
    price = reached[-1]
    millionths: float = (
        (usage.input - usage.cache_read - usage.cache_write) * price["input"]
        + usage.cache_read * price.get("cache_read", price["input"])
        + usage.cache_write * price.get("cache_write", price["input"])
        + usage.output * price["output"]
    )
    return millionths / 1e6


def _entry(preset: str, model: str) -> Json:
    models = _load().get(preset, {})
    undated = re.sub(r"-(\d{8}|\d{4}-\d\d-\d\d)$", "", model)
    return models.get(model) or models.get(undated) or {}


@cache
def _load() -> dict[str, dict[str, Json]]:
    providers: dict[str, dict[str, Json]] = json.loads(PATH.read_bytes())["providers"]
    return providers
