"""The text fields of a Markdown file's front matter, as people write it rather than as YAML has it.

A YAML parser refuses `description: Use when: x`, and cuts `Fix #12` at the `#`.
"""

import json
import re

_BLOCK = re.compile(r"\s*---+[ \t]*\n(.*?)^(?:---+|\.\.\.)[ \t]*$\n?(.*)", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"""^["']?([\w-]+)["']?[ \t]*:(.*(?:\n(?:-?[ \t].*)?$)*)""", re.MULTILINE)
_BLOCK_SIGN = re.compile(r"^[ \t]*[|>][+-]?\d?[ \t]*\n")
_COMMENT = re.compile(r"(?:^|\s)#.*")
_ITEM = re.compile(r"(?:\{[^{}\n]*\}|[^,\n])+")  # a comma in braces is part of a glob


def split(text: str) -> tuple[dict[str, str], str]:
    """Return the fields, each on one line, and the body."""
    if not (found := _BLOCK.match(text)):
        return {}, text
    return {key: _scalar(raw) for key, raw in _raw_fields(found[1]).items()}, found[2]


def items(text: str, key: str) -> list[str]:
    """Return a field as a list, whether it is written with dashes, brackets or only commas."""
    found = _BLOCK.match(text)
    raw = _raw_fields(found[1]).get(key, "") if found else ""
    raw = _COMMENT.sub("", _BLOCK_SIGN.sub("", raw)).strip()
    if raw.startswith("[") and raw.endswith("]"):
        raw = raw[1:-1]
    values = (item.strip().removeprefix("- ").strip(" \t'\"") for item in _ITEM.findall(raw))
    return [value for value in values if value not in ("", "null")]


def is_true(value: str) -> bool:
    return bool(re.match(r"(?i)(true|yes)\b", value))


def _raw_fields(block: str) -> dict[str, str]:
    from textwrap import dedent

    return {key.lower(): raw for key, raw in _FIELD.findall(dedent(block))}


def _scalar(raw: str) -> str:
    value = " ".join(_BLOCK_SIGN.sub("", raw).split())
    if quoted := re.fullmatch(r"""("(?:[^"\\]|\\.)*"|'(?:[^']|'')*')(?: #.*)?""", value):
        if value[0] == "'":
            return quoted[1][1:-1].replace("''", "'")
        try:
            return " ".join(json.loads(quoted[1]).split())
        except ValueError:
            return quoted[1][1:-1]
    return value
