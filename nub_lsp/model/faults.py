"""What an error from a provider means, whether waiting helps, and what the user can do."""

import contextlib
import json
import math
import re
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from nub_lsp.core.display import one_line
from nub_lsp.core.errors import Fault, ModelError
from nub_lsp.model.overflow import is_overflow, named_limit
from nub_lsp.model.provider import Provider

LONGEST_WAIT = 120.0
NO_TOOLS = "nub needs a model that can call tools: choose another (`nub models` lists them)"

_QUOTA = (
    r"insufficient[_ ](quota|balance|credits)|credit balance|billing_(error|hard_limit)"
    r"|(usage|spend|spending)[_ ]limit|quota_?id\W+\w*PerDay"
)
_OVER_ALLOWANCE = r"request too large.*limit:? \d+, requested"
_POLICY = r'"code": ?"(\w*policy\w*|content_filter|data_residency_mismatch)"'
# A server may report these as its own errors, but they come from the request.
_UNRENDERABLE = (
    r"must alternate|jinja exception|schema conversion failed|failed to parse tool call arg"
    r"|should be alphanumeric"
)
_OUT_OF_MEMORY = r"requires more system memory"
_TOOLS_UNSUPPORTED = r"not support tool|support tool use|enable-auto-tool-choice|requires --jinja"
_LASTING = f"{_TOOLS_UNSUPPORTED}|{_OUT_OF_MEMORY}|{_UNRENDERABLE}|{_POLICY}"
# The status that an error in mid-stream would have had, by its type or code.
_STATUSES = {
    r"rate_limit|resource_exhausted": 429,
    r"authentication_error|permission_error|invalid_api_key": 401,
    r"invalid_request|invalid_prompt|invalid_image|not_found_error": 400,
}
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


class Failure(ModelError):
    """One request failed."""

    def __init__(
        self,
        message: str,
        fault: Fault = "rejected",
        *,
        retries: float = math.inf,  # the most that make sense, if fewer than usual
        status: int = 0,
        body: str = "",
        wait: float | None = None,
    ) -> None:
        super().__init__(message, fault)
        self.retries = retries if fault in ("passing", "rate_limit") else 0
        self.status = status
        self.body = body
        self.wait = wait

    def mentions(self, pattern: str) -> bool:
        return bool(_find(pattern, self.body))

    @property
    def limit(self) -> int | None:
        """Return the real window, if this is an overflow that names it."""
        return named_limit(self.body) if self.fault == "overflow" else None

    @property
    def is_policy_stop(self) -> bool:
        return self.mentions(_POLICY)

    @property
    def sentence(self) -> str:
        """Return the server's own words, without the JSON around them."""
        return _message(self.body)


def classify(
    provider: Provider, status: int | None, body: str, headers: Mapping[str, str]
) -> Failure:
    """Turn a server's error into a Failure with a remedy. `status` is None in mid-stream."""
    body = provider.redact(body)
    said = one_line(_message(body), 600).rstrip(".") or "no reason given"
    message = f"{provider.name}: {said}" + (f" (HTTP {status})" if status else "")
    body = body[:20_000]
    status = status or _implied_status(body)
    wait = _wait_in_headers(headers)
    if wait is None and status == 429:
        wait = _wait_in_text(body)
    fault = _fault(status, body, wait, headers.get("x-should-retry"))
    if remedy := _remedy(provider, fault, status, body, wait):
        message += f"; {remedy}"
    is_final = (wait or 0) > LONGEST_WAIT or headers.get("x-should-retry") == "false"
    retries = 0 if is_final else math.inf
    return Failure(message, fault, retries=retries, status=status, body=body, wait=wait)


def _fault(status: int, body: str, wait: float | None, should_retry: str | None) -> Fault:
    """Return the kind of fault.

    The order matters: rate limits speak of tokens, and an overflow may come as a 500.
    """
    if status == 402 or _find(_QUOTA, body):
        return "quota"
    if _find(_OVER_ALLOWANCE, body):
        return "overflow"
    if status == 429:
        return "quota" if (wait or 0) > LONGEST_WAIT else "rate_limit"
    if status == 413 or is_overflow(_message(body), body):
        return "overflow"
    if status == 401 or (status < 500 and _find(r"api.key.{0,9}(invalid|not valid)", body)):
        return "authentication"
    if status == 403:
        return "rejected" if _find("moderation|flagged", body) else "authentication"
    if status == 501 or _find(_LASTING, body):
        return "rejected"
    if status in (408, 409) or status >= 500 or should_retry == "true":
        return "passing"
    return "passing" if _find("tool_use_failed", body) else "rejected"


def _remedy(provider: Provider, fault: Fault, status: int, body: str, wait: float | None) -> str:
    """Return what the user can do, or nothing if that is not known."""
    if wait and wait > LONGEST_WAIT:
        span = f"{wait / 3600:.1f} hours" if wait > 5400 else f"{wait / 60:.0f} minutes"
        return f"try again in {span}, or choose another model"
    if fault == "quota":
        return "check the account's credit and limits, or choose another model"
    if fault == "authentication":
        action = "check the key in" if provider.key else "set"
        return f"{action} {provider.key_source}"
    if _find(_TOOLS_UNSUPPORTED, body):
        return NO_TOOLS
    if _find(_OUT_OF_MEMORY, body):
        return "lower caps.max_context on the endpoint, or choose a smaller model"
    if status == 404 and _find(r"model.{0,200}(not.found|not exist)|\"model: ", body):
        return "`nub models` lists the models there are"
    if status in (404, 405) or 300 <= status < 400:
        return f"check the model's name and base_url ({provider.address}), which often ends in /v1"
    return ""


def _message(body: object) -> str:
    """Return the sentence inside any of the shapes that errors come in."""
    match body:
        case str(text):
            try:
                inner = json.loads(text)
            except (ValueError, RecursionError):
                is_page = text.lstrip().startswith("<")
                return " ".join(re.sub(r"<[^<>]*>", " ", text).split()) if is_page else text
            return _message(inner) if isinstance(inner, dict | list) else text
        case {"metadata": {"raw": cause}, "message": summary}:
            return f"{_message(summary)}: {_message(cause)}"
        case {"loc": list(place), "msg": problem}:
            return f"{'.'.join(map(str, place))}: {problem}"
        case dict():
            inner = body.get("error") or body.get("message") or body.get("detail")
            return _message(inner) if inner else json.dumps(body)
        case list():
            return "; ".join(map(_message, body))
    return str(body)


def _implied_status(body: str) -> int:
    """Return the HTTP status that an error in mid-stream would have had."""
    if code := _find(r'"(?:code|status|status_code)": "?([45]\d\d)\b', body):
        return int(code[1])
    return next((status for words, status in _STATUSES.items() if _find(words, body)), 500)


def _wait_in_headers(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    with contextlib.suppress(ValueError):
        return _until(parsedate_to_datetime(headers.get("retry-after", "")))
    return None


def _wait_in_text(body: str) -> float | None:
    """Return the seconds to wait, where the error names a time or a duration."""
    if found := _find(r'resets?_in_seconds": ?(\d+)', body):
        return float(found[1])
    if found := _find(r'resets?(?:_at)?": ?"?(\d{10})', body):
        return max(0, int(found[1]) - time.time())
    lead = r"(?:again|retry|reset)\D{0,20}"
    if found := _find(lead + r"(\d{4}-\d\d-\d\d[T ][\d:.]*\d(?:Z|[+-]\d\d:\d\d)?)", body):
        with contextlib.suppress(ValueError):
            return _until(datetime.fromisoformat(found[1]))
    amount = r"(\d+(?:\.\d+)?) ?(ms|[smhd])(?:ec(?:ond)?|in(?:ute)?|o?u?r|ay)?s?(?![a-z]) ?"
    if found := _find(f"{lead}((?:{amount})+)", body):
        parts = re.findall(amount, found[1].lower())
        return sum(float(number) * _UNITS[unit] for number, unit in parts)
    return None


def _until(moment: datetime) -> float:
    return max(0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time())


def _find(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(pattern, text, re.IGNORECASE)
