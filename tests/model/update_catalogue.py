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


def tiers(model):
    # Where the price follows the clock, the one at noon UTC.
    current = model.get_prices(datetime.now(UTC).replace(hour=12))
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
        entry = {"window": model.context_window, "prices": tiers(model)}
        entry = {name: value for name, value in entry.items() if value}
        if entry and not (model.deprecated or is_resold or NOT_FOR_AGENTS.search(model.id)):
            yield f"   {json.dumps(model.id)}: {json.dumps(entry)}"


def main():
    package = distribution("genai-prices")
    source = f"genai-prices {package.version}; prices are US dollars for a million tokens"
    licence = " ".join(package.read_text("licenses/LICENSE").split())
    tables = (f'  "{preset}": {{\n' + ",\n".join(rows(preset)) + "\n  }" for preset in SOURCES)
    head = f'{{\n "source": {json.dumps(source)},\n "licence": {json.dumps(licence)},\n'
    PATH.write_text(head + ' "providers": {\n' + ",\n".join(tables) + "\n }\n}\n")


if __name__ == "__main__":
    main()
