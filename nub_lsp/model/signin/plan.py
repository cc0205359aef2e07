"""Where requests that a ChatGPT plan pays for differ from those of OpenAI's API."""

import re

from nub_lsp.core.errors import Fault
from nub_lsp.core.record import Json
from nub_lsp.model.faults import Failure
from nub_lsp.model.provider import Provider

USAGE_PAGE = "https://chatgpt.com/settings/usage"

_NAMESPACE = "nub"
_REFUSED_FIELDS = frozenset((
    "background", "conversation", "max_output_tokens", "max_tool_calls", "metadata", "moderation",
    "multi_agent", "previous_response_id", "prompt", "prompt_cache_options",
    "prompt_cache_retention", "safety_identifier", "temperature", "top_logprobs", "top_p",
    "truncation", "user",
))  # fmt: skip

_SEE_USAGE = f"your plan's limit is reached: see {USAGE_PAGE}, or choose another model"
_ERRORS: dict[str, tuple[Fault, str]] = {
    "usage_limit_exceeded": ("quota", _SEE_USAGE),
    "workplace_individual_usage_limit_exceeded": ("quota", _SEE_USAGE),
    "usage_unavailable": ("passing", "your plan cannot be checked now; try again"),
    "user_unavailable": ("passing", "your plan cannot be checked now; try again"),
    "user_not_eligible": ("rejected", "this needs ChatGPT Plus or Pro; or choose another model"),
    "route_not_supported": ("rejected", "a plan takes only the Responses API; leave api unset"),
    "unsupported_capability": ("rejected", "a plan does not offer this; choose another model"),
    "invalid_user": ("authentication", "sign in again with `nub login chatgpt` or /login"),
}


def within_limits(body: Json) -> Json:
    """Return a request of the Responses API in the form that a plan accepts."""
    kept = {name: value for name, value in body.items() if name not in _REFUSED_FIELDS}
    if tools := kept.get("tools"):
        namespace = {"name": _NAMESPACE, "description": "The coding agent's tools.", "tools": tools}
        kept["tools"] = [{"type": "namespace", **namespace}]
    items = [_in_namespace(item) for item in kept.get("input", ())]
    return kept | {"input": items, "store": False, "stream": True}


def raise_own_error(provider: Provider, error_body: str) -> None:
    """Raise a Failure if the error is one of a plan's, whose statuses would be misread."""
    found = re.search(r"subscription_sharing_(\w+)", error_body)
    if not found or found[1] not in _ERRORS:
        return
    fault, advice = _ERRORS[found[1]]
    parameter = re.search(r'"param": ?"([\w.\[\]]{1,80})"', error_body)
    cause = f"{found[0]}, {parameter[1]}" if parameter else found[0]
    raise Failure(f"{provider.name}: {advice} ({cause})", fault)


def _in_namespace(item: Json) -> Json:
    is_call = item.get("type") in ("function_call", "custom_tool_call")
    return item | {"namespace": _NAMESPACE} if is_call else item
