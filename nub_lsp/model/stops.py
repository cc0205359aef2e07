"""What a provider's reason for ending a reply means, in whichever API it comes."""

import re
from functools import lru_cache
from typing import Literal

from nub_lsp.core.messages import Stop

Meaning = Stop | Literal["overflow", "bad_call", "broken"]

_FOR_CALLS = r"tool_calls?|tool_use|function_call"
# The first match counts. Gemini adds a suffix, as in `content_filter: RECITATION`.
_MEANINGS: dict[Meaning, str] = {
    "bad_call": r"function_call_filter|malformed|unexpected_tool_call",
    "refused": r"filter|refus|safety|sensitive|guardrail|policy|moderat|block|prohibited"
    r"|recitation|spii|schema_enforcement_failed",
    "overflow": r"context_(window|length)",
    "length": r"^(length|model_length|max_\w*tokens|token_limit)",
    "broken": r"^(\w*error|abort|cancel|insufficient_system_resource)",
    "done": rf"^(stop|stop_sequence|end|end_turn|eos|eos_token|completed?|{_FOR_CALLS})(:|$)",
}


def announces_calls(reason: str) -> bool:
    """Tell whether a stop reason says that the reply holds tool calls."""
    return bool(re.fullmatch(_FOR_CALLS, reason, re.IGNORECASE))


@lru_cache(maxsize=32)
def meaning_of(reason: str) -> Meaning:
    """Classify a stop reason. One that nub does not know is never taken for success."""
    for meaning, pattern in _MEANINGS.items():
        if re.search(pattern, reason, re.IGNORECASE):
            return meaning
    return "unknown"
