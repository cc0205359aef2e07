"""What a reply says about its own price, beyond the counts of tokens."""

from dataclasses import dataclass

from nub_lsp.core.record import Json


@dataclass
class BillingTerms:
    """Collects the terms from the events of one reply, in any of the APIs."""

    service_tier: str | None = None
    long_cache_write: int = 0  # tokens that are cached for hours, at a higher price

    def read(self, event: Json) -> None:
        reply = event.get("response") or event.get("message") or event
        if "usage" not in reply and "service_tier" not in reply:
            return
        match reply:
            case {"usage": {"speed": "fast"}}:  # Anthropic's dearer mode, within its standard tier
                self.service_tier = "fast"
            case {"service_tier": str(tier)} | {"usage": {"service_tier": str(tier)}}:
                self.service_tier = tier
        match reply:
            case {"usage": {"cache_creation": {"ephemeral_1h_input_tokens": int(tokens)}}}:
                self.long_cache_write = tokens
            case {"usage": {"input_tokens_details": {"cache_write_tokens_details": dict(writes)}}}:
                self.long_cache_write = writes.get("ttl_12h_tokens") or 0


def reported_cost(usage: Json) -> float | None:
    """Return what a gateway says the reply cost. With the user's own key, `cost` is only a fee."""
    parts = [usage.get("cost")]
    if usage.get("is_byok"):
        parts.append((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    known = [part for part in parts if isinstance(part, int | float)]
    return sum(known) if len(known) == len(parts) else None
