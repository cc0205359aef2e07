"""What a provider's reason for ending a reply means, in whichever API it comes."""

import re
from typing import Literal

from nub_lsp.core.messages import Stop

Meaning = Stop | Literal["overflow", "bad_call", "broken"]

# The first match counts. Gemini adds a suffix, as in `content_filter: RECITATION`.
_MEANINGS: dict[Meaning, str] = {
    "bad_call": r"function_call_filter|malformed|unexpected_tool_call",
    "refused": r"filter|refus|safety|sensitive|guardrail|policy|moderat|block|prohibited"
    r"|recitation|spii|schema_enforcement_failed",
    "overflow": r"context_(window|length)",
    "length": r"^(length|model_length|max_\w*tokens|token_limit)",
    "broken": r"^(\w*error|abort|insufficient_system_resource)",
    "done": r"^(stop|stop_sequence|end|end_turn|eos|eos_token|completed?"
    r"|tool_calls?|tool_use|function_call)(:|$)",
}


def meaning_of(reason: str) -> Meaning:
    """Classify a stop reason. One that nub does not know is never taken for success."""
    for meaning, pattern in _MEANINGS.items():
        if re.search(pattern, reason, re.IGNORECASE):
            return meaning
    return "unknown"
