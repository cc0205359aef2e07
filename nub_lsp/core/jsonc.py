"""Reads JSON that may have comments, and changes one member, leaving the rest as it is."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

# A comment or a string that never ends takes the rest, so that nothing is searched twice.
_TOKEN = re.compile(r'//[^\n]*|/\*.*?\*/|/\*.*|"(?:[^"\\]|\\.)*"?|[\w.+-]+|\S', re.DOTALL)


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int  # after its comma, if it has one


def is_empty(text: str) -> bool:
    """Tell whether there is nothing but comments and space."""
    return not any(_tokens(text, 0))


def parse(text: str) -> Any:
    """Return the value, ignoring comments and trailing commas. Raise ValueError if it has none."""
    tokens = [token[0] for token in _tokens(text, 0)]
    pairs = zip(tokens, [*tokens[1:], ""], strict=True)
    return json.loads(
        " ".join(now for now, after in pairs if now != "," or after not in ("]", "}"))
    )


def with_member(text: str, keys: tuple[str, ...], value: object) -> str:
    """Return the text with this value under these keys, as the first member of its object."""
    text = without_member(text, keys)
    opening = next(_tokens(text, 0)).start()
    depth = 0
    while member := _member(text, opening, keys[depth]):
        opening = member.value_start
        depth += 1
    for key in reversed(keys[depth + 1 :]):
        value = {key: value}
    newline = "\r\n" if "\r\n" in text else "\n"
    entry = f"\n{json.dumps(keys[depth])}: {json.dumps(value, indent=2)}"
    entry = entry.replace("\n", newline + "  " * (depth + 1))
    if any(_members(text, opening)):
        entry += ","
    elif text[opening + 1] == "}":
        entry += newline + "  " * depth
    return text[: opening + 1] + entry + text[opening + 1 :]


def without_member(text: str, keys: tuple[str, ...]) -> str:
    """Return the text without the member under these keys, and without the space before it."""
    opening = next(_tokens(text, 0)).start()
    for key in keys:
        if not (member := _member(text, opening, key)):
            return text
        opening = member.value_start
    assert member
    before = text[: member.start]
    last_line = before.rstrip().rpartition("\n")[2]
    return (before if "//" in last_line else before.rstrip()) + text[member.end :]


def _member(text: str, opening: int, key: str) -> _Member | None:
    return next((each for each in _members(text, opening) if each.key == key), None)


def _members(text: str, opening: int) -> Iterator[_Member]:
    """Yield the members of the object whose brace stands at `opening`."""
    depth = 0
    tokens: list[re.Match[str]] = []  # of the member that is being read
    for token in _tokens(text, opening + 1):
        is_closing = depth == 0 and token[0] == "}"
        if not is_closing:
            tokens.append(token)
        if tokens and (is_closing or (depth == 0 and token[0] == ",")):
            key, _colon, value = tokens[:3]
            yield _Member(json.loads(key[0]), key.start(), value.start(), tokens[-1].end())
            tokens = []
        if is_closing:
            return
        if token[0] in ("{", "["):
            depth += 1
        elif token[0] in ("}", "]"):
            depth -= 1


def _tokens(text: str, start: int) -> Iterator[re.Match[str]]:
    found = _TOKEN.finditer(text, start)
    return (token for token in found if not token[0].startswith(("//", "/*", "\ufeff")))
