"""A cost is right, or it is not shown."""

import itertools
from datetime import datetime
from pathlib import Path

import pytest

from nub_lsp.core.messages import Usage
from nub_lsp.model import catalogue
from nub_lsp.model.presets import PRESETS
from tests.support.endpoint import Raw, sse
from tests.support.endpoint.chat import chunk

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


def response(tier, hours=0):
    """A reply in Responses that wrote 100,000 tokens to the cache, `hours` of them for long."""
    writes = {"ttl_12h_tokens": hours, "ttl_30m_tokens": 100_000 - hours}
    details = {"cache_write_tokens": 100_000, "cache_write_tokens_details": writes}
    usage = {"input_tokens": 100_000, "output_tokens": 0, "input_tokens_details": details}
    item = {"type": "message", "content": [{"type": "output_text", "text": "a"}]}
    done = {"status": "completed", "service_tier": tier, "usage": usage, "output": [item]}
    return [
        sse({"type": "response.created", "response": {"service_tier": "auto"}}),
        sse({"type": "response.output_text.delta", "delta": "a"}),
        sse({"type": "response.output_item.done", "item": item}),
        sse({"type": "response.completed", "response": done}),
    ]


def completion(tier):
    usage = {"prompt_tokens": 100_000, "completion_tokens": 0}
    return [chunk("stop", content="a"), sse({"choices": [], "service_tier": tier, "usage": usage})]


def message(**terms):
    usage = {"cache_creation_input_tokens": 100_000, "service_tier": "standard"} | terms
    text = {"type": "text_delta", "text": "a"}
    return [
        sse({"type": "message_start", "message": {"usage": usage}}),
        sse({"type": "content_block_start", "index": 0, "content_block": {"type": "text"}}),
        sse({"type": "content_block_delta", "index": 0, "delta": text}),
        sse({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}),
        sse({"type": "message_stop"}),
    ]


@pytest.mark.parametrize(
    ("api", "events", "cost"),
    [
        ("responses", response("default"), 0.25),
        ("responses", response("default", hours=40_000), 0.16 + 0.15),
        ("responses", response("priority"), None),
        ("chat", completion("default"), 0.2),
        ("chat", completion("flex"), None),
        ("anthropic", message(), 0.25),
        ("anthropic", message(cache_creation={"ephemeral_1h_input_tokens": 100_000}), 0.4),
        ("anthropic", message(speed="fast"), None),
    ],
)
async def test_the_terms_of_a_reply_decide_its_cost(api, events, cost, endpoint, talk):
    preset = "anthropic" if api == "anthropic" else "openai"
    model = "claude-sonnet-5-5" if api == "anthropic" else "gpt-6.2-sol"
    endpoint.script(Raw(events))
    reply = await (await talk(model, preset=preset, api=api)).ask("hi")
    assert reply.usage.cost == pytest.approx(cost)


async def test_the_input_limit_holds_though_the_server_tells_the_whole_window(endpoint, talk):
    endpoint.pages["/v1/models"] = {"data": [{"id": "openai/gpt-5", "context_length": 400_000}]}
    chat = await talk("openai/gpt-5", preset="openrouter")
    assert (await chat.model.capabilities()).max_context == 272_000
