"""Windows and prices of hosted models, for where the server does not tell."""

import json
import re
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from nub_lsp.core.messages import Usage
from nub_lsp.core.record import Json
from nub_lsp.model.billing import BillingTerms

PATH = Path(__file__).with_name("catalogue.json")

_STANDARD_TIERS = (None, "", "auto", "default", "standard", "on_demand")
_LONG_WRITE_FACTOR = 2  # of the input price, for OpenAI's 12 hours and Anthropic's one


def lists(preset: str, model: str) -> bool:
    return bool(_entry(preset, model))


def window(preset: str, model: str) -> int | None:
    """Return the size of the model's context window."""
    return _size(preset, model, "window")


def input_limit(preset: str, model: str) -> int | None:
    """Return the longest prompt, for a model that keeps part of its window for the answer."""
    return _size(preset, model, "input_limit")


def cost(
    preset: str,
    model: str,
    usage: Usage,
    terms: BillingTerms | None = None,
    now: datetime | None = None,
) -> float | None:
    """Price one reply in US dollars. Return None where the list price may not be the one paid."""
    terms = terms or BillingTerms()
    if terms.service_tier not in _STANDARD_TIERS:
        return None
    price = _price(_entry(preset, model), usage.input, now or datetime.now(UTC))
    if price is None:
        return None
    uncached = usage.input - usage.cache_read - usage.cache_write
    short_cache_write = usage.cache_write - terms.long_cache_write
    millionths = (
        uncached * price["input"]
        + usage.cache_read * price.get("cache_read", price["input"])
        + short_cache_write * price.get("cache_write", price["input"])
        + terms.long_cache_write * price["input"] * _LONG_WRITE_FACTOR
        + usage.output * price["output"]
    )
    return millionths / 1e6


def _price(entry: Json, prompt_tokens: int, now: datetime) -> dict[str, float] | None:
    """Find the last price whose date has come and whose size the prompt exceeds."""
    # Peak prices have exceptions, such as weekends, that the catalogue does not hold.
    if any(start <= f"{now:%H:%M}" < end for start, end in entry.get("peak_hours", ())):
        return None
    reached = [
        price
        for price in entry.get("prices", ())
        if price.get("from", "") <= f"{now:%Y-%m-%d}" and prompt_tokens > price.get("above", -1)
    ]
    return reached[-1] if reached else None


@cache
def _size(preset: str, model: str, field: str) -> int | None:
    """Look among all makers, as a model keeps its sizes behind a gateway, though not its price."""
    bare = model.rpartition("/")[2]
    entries = [_entry(preset, model), *(_entry(maker, bare) for maker in _load())]
    return next((entry[field] for entry in entries if field in entry), None)


def _entry(preset: str, model: str) -> Json:
    models = _load().get(preset, {})
    name = model.lower()
    undated = re.sub(r"-(\d{8}|\d{4}-\d\d-\d\d)$", "", name)
    return models.get(name) or models.get(undated) or {}


@cache
def _load() -> dict[str, dict[str, Json]]:
    """Return each preset's entries, under their names and their aliases."""
    providers: dict[str, dict[str, Json]] = json.loads(PATH.read_bytes())["providers"]
    for models in providers.values():
        for entry in list(models.values()):
            for alias in entry.get("aliases", ()):
                models.setdefault(alias, entry)
    return providers
