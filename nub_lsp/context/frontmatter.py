"""The text fields of a Markdown file's front matter, as people write it rather than as YAML has it.

A YAML parser refuses `description: Use when: x`, and cuts `Fix #12` at the `#`.
"""

import json
import re

_BLOCK = re.compile(r"\s*---+[ \t]*\n(.*?)^(?:---+|\.\.\.)[ \t]*$\n?(.*)", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"""^["']?([\w-]+)["']?[ \t]*:(.*(?:\n(?:[ \t].*)?$)*)""", re.MULTILINE)


def split(text: str) -> tuple[dict[str, str], str]:
    """Return the fields, each on one line, and the body."""
    if not (found := _BLOCK.match(text)):
        return {}, text
    from textwrap import dedent

    fields = {key.lower(): _scalar(value) for key, value in _FIELD.findall(dedent(found[1]))}
    return fields, found[2]


def _scalar(raw: str) -> str:
    value = " ".join(re.sub(r"^[ \t]*[|>][+-]?\d?[ \t]*\n", "", raw).split())
    if quoted := re.fullmatch(r"""("(?:[^"\\]|\\.)*"|'(?:[^']|'')*')(?: #.*)?""", value):
        if value[0] == "'":
            return quoted[1][1:-1].replace("''", "'")
        try:
            return " ".join(json.loads(quoted[1]).split())
        except ValueError:
            return quoted[1][1:-1]
    return value
