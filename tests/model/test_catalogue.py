"""A cost is right, or it is not shown."""

import itertools
from datetime import datetime
from pathlib import Path

import pytest

from nub_lsp.core.messages import Usage
from nub_lsp.model import catalogue
from nub_lsp.model.presets import PRESETS

MILLION_OUT = Usage(input=0, output=1_000_000)


@pytest.mark.parametrize(
    ("preset", "alias", "model"),
    [
        ("gemini", "gemini-flash-latest", "gemini-3.8-flash"),
        ("openai", "gpt-5.6", "gpt-5.6-sol"),
        ("openai", "GPT-5.2-Codex", "gpt-5.2"),
    ],
)
def test_an_alias_has_its_models_price_and_window(preset, alias, model):
    assert catalogue.cost(preset, alias, MILLION_OUT) == catalogue.cost(preset, model, MILLION_OUT)
    assert catalogue.window(preset, alias) == catalogue.window(preset, model) > 0


@pytest.mark.parametrize(
    ("preset", "model", "moment", "cost"),
    [
        ("gemini", "gemini-3.8-flash", "2026-12-31T23:59Z", 3.75),
        ("gemini", "gemini-3.8-flash", "2027-01-01T00:00Z", 7.5),
        ("deepseek", "deepseek-v4-pro", "2027-01-04T12:00Z", 1.98),
        ("deepseek", "deepseek-v4-pro", "2027-01-04T07:00Z", None),
    ],
)
def test_a_price_follows_the_date_and_the_hour(preset, model, moment, cost):
    assert catalogue.cost(preset, model, MILLION_OUT, now=datetime.fromisoformat(moment)) == cost


def test_the_manual_names_each_presets_default_model():
    manual = (Path(__file__).parents[2] / "docs/models.md").read_text().split("\n")
    for preset in PRESETS.values():
        if preset.default_model:
            row = next(line for line in manual if line.startswith(f"| `{preset.name}` |"))
            assert f"`{preset.default_model}`" in row


def test_a_total_with_an_unpriced_reply_has_no_cost():
    priced, unpriced = Usage(input=1, cost=0.5), Usage(input=1)
    assert sum([priced, Usage(), priced], Usage()).cost == 1
    for parts in itertools.permutations([priced, priced, unpriced]):
        assert sum(parts, Usage()).cost is None
