"""Compiles a model's regular expression, unless that would use up the memory."""

import re
from typing import TYPE_CHECKING

from nub_lsp.core.errors import ToolError

if TYPE_CHECKING:
    from regex import Pattern

MAX_SIZE = 100_000  # characters, with every counted repeat written out
_TOKEN = re.compile(
    r"\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]|\{\s*(?P<count>\d[\d\s]*+)(?:,[\d\s]*+)?\}|.", re.DOTALL
)


def compiled(pattern: str) -> "Pattern[str]":
    import regex

    too_large = ToolError("the pattern is too large; use fewer groups or smaller repeat counts")
    if len(pattern) > MAX_SIZE or _is_too_large_written_out(pattern):
        raise too_large
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except RecursionError:
        raise too_large from None
    except regex.error as error:
        raise ToolError(
            f"the pattern is not a valid regular expression ({error}); "
            "put a backslash before characters that are meant literally"
        ) from None


def _is_too_large_written_out(pattern: str) -> bool:
    """Tell whether a pattern passes the limit once `regex` has copied each repeated item."""
    group_starts: list[int] = []
    size = 0
    last_item = 0  # the size of what a repeat would apply to
    for token in _TOKEN.finditer(pattern):
        if token["count"]:
            count = max(int("".join(token["count"].split())[:12]), 1)
            size += last_item * (count - 1)
            last_item *= count
        elif token[0] == "(":
            group_starts.append(size)
        elif token[0] == ")" and group_starts:
            group_size = size - group_starts.pop()
            last_item = group_size or last_item
        elif token[0] == "+":  # one copy that must match, and one that may
            size += last_item
            last_item *= 2
        elif not token[0].isspace():
            size += 1
            last_item = 1
        if size > MAX_SIZE:
            return True
    return False
