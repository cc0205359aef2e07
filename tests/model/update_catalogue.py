"""Regenerates nub_lsp/model/catalogue.json from the package genai-prices.

Run it as `uv run --with genai-prices python tests/model/update_catalogue.py`.
"""

import json
import re
from datetime import UTC, datetime
from importlib.metadata import distribution

from genai_prices.data import providers

from nub_lsp.model.catalogue import PATH

# Preset: the provider's id there. OpenRouter tells its windows and costs itself.
SOURCES = {
    "openai": "openai",
    "anthropic": "anthropic",
    "gemini": "google",
    "deepseek": "deepseek",
    "mistral": "mistral",
    "groq": "groq",
}
NOT_FOR_AGENTS = re.compile(
    r"audio|embed|guard|image|live|moderation|ocr|orpheus|realtime|search|transcribe|tts|voxtral"
    r"|whisper|^(ada|babbage|curie|davinci|text-|gpt-3|claude-[23v])|:"
)
KINDS = ("input", "output", "cache_read", "cache_write")


def prices(model):
    """List today's prices, and those announced for later dates."""
    today = datetime.now(UTC).date()
    conditional = model.prices if isinstance(model.prices, list) else []
    if not conditional:
        return tiers(model.prices)
    current, announced = conditional[0].prices, []
    for each in conditional:
        start = getattr(each.constraint, "start_date", None)
        if start and start > today:
            announced += [{"from": start.isoformat()} | tier for tier in tiers(each.prices)]
        elif start:
            current = each.prices
    return tiers(current) + sorted(announced, key=lambda tier: tier["from"])


def peak_hours(model):
    conditional = model.prices if isinstance(model.prices, list) else []
    spans = [each.constraint for each in conditional if hasattr(each.constraint, "start_time")]
    assert all(span.start_time < span.end_time for span in spans), "a peak runs over midnight"
    return [[f"{span.start_time:%H:%M}", f"{span.end_time:%H:%M}"] for span in spans]


def names_in(clause):
    """Yield the names that a rule spells out. Its open ends could match a dearer model."""
    for inner in getattr(clause, "or_", None) or getattr(clause, "and_", ()):
        yield from names_in(inner)
    for kind in ("equals", "starts_with", "contains"):
        name = getattr(clause, kind, "")
        if name[-1:].isalnum():
            yield name.lower()


def aliases(provider, model):
    names = set(names_in(model.match)) - {model.id}
    own = [name for name in names if provider.find_model(name) is model]
    return sorted(name for name in own if not NOT_FOR_AGENTS.search(name))


def input_limit(model):
    """genai-prices lacks it: these models keep 128,000 tokens of their window for the answer."""
    return 272_000 if model.id.startswith("gpt-5") and model.context_window == 400_000 else None


def tiers(current):
    prices = {kind: price for kind in KINDS if (price := getattr(current, f"{kind}_mtok", None))}
    if not {"input", "output"} <= prices.keys():
        return []
    starts = {tier.start for price in prices.values() for tier in getattr(price, "tiers", ())}
    return [
        ({"above": start} if start else {}) | {kind: rate(p, start) for kind, p in prices.items()}
        for start in sorted({0, *starts})
    ]


def rate(price, start):
    reached = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= start]
    return float(reached[-1] if reached else getattr(price, "base", price))


def rows(preset):
    (provider,) = (provider for provider in providers if provider.id == SOURCES[preset])
    for model in provider.models:
        is_resold = preset == "gemini" and not model.id.startswith("gemini")
        entry = {
            "window": model.context_window,
            "input_limit": input_limit(model),
            "prices": prices(model),
            "peak_hours": peak_hours(model),
        }
        entry = {name: value for name, value in entry.items() if value}
        if entry and not (model.deprecated or is_resold or NOT_FOR_AGENTS.search(model.id)):
            if names := aliases(provider, model):
                entry["aliases"] = names
            yield f"   {json.dumps(model.id.lower())}: {json.dumps(entry)}"


def main():
    package = distribution("genai-prices")
    source = f"genai-prices {package.version}; prices are US dollars for a million tokens"
    licence = " ".join(package.read_text("licenses/LICENSE").split())
    tables = (f'  "{preset}": {{\n' + ",\n".join(rows(preset)) + "\n  }" for preset in SOURCES)
    head = f'{{\n "source": {json.dumps(source)},\n "licence": {json.dumps(licence)},\n'
    PATH.write_text(head + ' "providers": {\n' + ",\n".join(tables) + "\n }\n}\n")


if __name__ == "__main__":
    main()
