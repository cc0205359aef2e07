"""Recognises an error that says the conversation is too long, however it is worded."""

import re

_CODES = (
    r"context[_ ]?(length|window)[_ ]?exceeded|exceed_context_size|request_too_large"
    r"|maximum (context|prompt) length|context length of only|context size is \d"
    r"|reduce the length of the messages|prompt is too long"
    r"|max_tokens must be at least 1, got -"  # vLLM, of the room that the prompt leaves
)
_EXCESS = (
    r"too[ _](long|large|big|many|much)|exceed|overflow|surpass|beyond|over the|above the"
    r"|(longer|larger|greater|bigger|more|less|fewer) than|(not|n't) fit|is full|out of context"
    r"|reached|shorten|at most|should be \[|must be <|\d+( tokens)? > \d|超过|超出|[过超]长"
    r"|exhausted|not enough (room|space)|(only \w+|only|up to) \d{4}"
)
_WINDOW = r"context(?! deadline| cancel)|n_ctx|max_model_len|max_seq_len|sequence length|上下文"
# To pydantic, any field's value is the "input".
_PROMPT = r"prompt(?!_cache)|input(?! should)|conversation|history|messages|输入"
_TOKENS = r"\btokens\b|\btoken (limit|count|length)"
_OUTPUT_CAP = r"max\w*tokens|(output|completion) tokens|maximum tokens"
# Other things that can be too large, or too frequent.
_OTHER = (
    r"(?<!including )(?<!and )\b(tools?|functions?|images?)\b"
    r"|\b(schema|description|cache_control|rate|quota|wait|deadline|timeout|memory)\b"
    r"|\b(daily|weekly|monthly|credits?|balance)\b"
    r"|per (min|sec|hour|day)|throttl|too many requests|\[\d+\]\.(?!content)|\.\d+\.(?!content)"
)
_NAMED_LIMIT = (
    r'(?:"n_ctx": ?|(?:context|prompt|input|model) (?:length|size|window) (?:is|of only|of) '
    r"|context length \(|tokens > |(?:the|configured) limit of |model with |tokens allowed \("
    r"|model supports (?:only|up to) (?=[\d,]+(?: tokens|\W*$|\"))"
    r"|token limit(?::| of)? |should be \[1, ?|limit:? (?=\d+, requested))(\d+(?:,\d{3})*)"
)


def is_overflow(sentence: str, body: str) -> bool:
    """Tell whether an error speaks of the window or the prompt, and of too much of it.

    Only known codes are sought in the whole `body`, as it may quote the request.
    """

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, sentence, re.IGNORECASE))

    if re.search(_CODES, body, re.IGNORECASE):
        return True
    if not says(_EXCESS) or (says(_OUTPUT_CAP) and not says(_PROMPT)):
        return False
    return says(_WINDOW) or (says(f"{_PROMPT}|{_TOKENS}") and not says(_OTHER))


def named_limit(body: str) -> int | None:
    """Return the window's size in tokens, where the error names it."""
    found = re.search(_NAMED_LIMIT, body, re.IGNORECASE)
    return int(found[1].replace(",", "")) if found else None
