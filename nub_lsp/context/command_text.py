"""Fills in a command's arguments, and finds the shell snippets in its text."""

import re
import shlex
from collections.abc import Callable, Mapping
from typing import NamedTuple

from nub_lsp.context.custom_commands import CustomCommand

_SNIPPET = re.compile(
    r"(?<!\S)!`(?P<inline>[^`\n]+)`|^[ \t]*```![ \t]*\n(?P<block>.*?)\n[ \t]*```[ \t]*$",
    re.DOTALL | re.MULTILINE,
)
_PLACEHOLDER = re.compile(
    r"(?P<escape>\\)?\$(?:ARGUMENTS\[(?P<index>\d{1,4})\]"
    r"|(?P<number>\d{1,4})(?![.,]?\d)"  # not a price
    r"|\{(?:input:)?(?P<braced>\w+)(?::[^}\n-][^}\n]*)?\}"
    r"|(?P<name>[A-Za-z_]\w*))",
    re.ASCII,
)
_FROM_ZERO = re.compile(r"\$0(?![.,]?\d)|\$ARGUMENTS\[")
# A word, in which quotes may hold spaces. An apostrophe or a backslash is only text.
_WORD = re.compile(r"""(\w+=)?(?:"([^"]*)"|'([^']*)')(?!\S)|(\S+)""")
_CLOSED_QUOTES = re.compile(r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^'"\\])*+""", re.DOTALL)


class Piece(NamedTuple):
    text: str
    is_snippet: bool = False


def expand(command: CustomCommand, typed: str, variables: Mapping[str, str]) -> list[Piece]:
    """Split a command's text at its snippets, and fill both in.

    The split comes first, and values are quoted for the shell, so that no argument becomes code.
    """
    values = _Values(command, typed, variables)
    pieces = []
    position = 0
    for snippet in _SNIPPET.finditer(command.body):
        pieces.append(Piece(values.fill(command.body[position : snippet.start()], _as_prose)))
        script = values.fill(snippet["inline"] or snippet["block"], _as_shell)
        pieces.append(Piece(script, is_snippet=True))
        position = snippet.end()
    return [*pieces, Piece(values.fill(command.body[position:], _as_prose))]


class _Value(NamedTuple):
    text: str
    words: list[str]


class _Values:
    def __init__(self, command: CustomCommand, typed: str, variables: Mapping[str, str]) -> None:
        self._words = ["".join(parts) for parts in _WORD.findall(typed)]
        # Claude Code counts from 0, but most files were written when it counted from 1.
        self._first_number = 0 if _FROM_ZERO.search(command.body) else 1
        by_key = dict(word.split("=", 1) for word in self._words if "=" in word)
        by_position = dict(zip(command.argument_names, self._words, strict=False))
        named = dict.fromkeys(command.argument_names, "") | by_key | by_position | dict(variables)
        self._named = {name: _Value(text, [text]) for name, text in named.items()}
        self._named["ARGUMENTS"] = _Value(typed, self._words)

    def fill(self, text: str, spell: Callable[[_Value, str], str]) -> str:
        """Replace each placeholder that has a value. `spell` also gets the text before it."""

        def replacement(found: re.Match[str]) -> str:
            value = self._value_of(found)
            if found["escape"] and (value or found["number"]) and spell is _as_prose:
                return found[0].removeprefix("\\")
            if value is None or found["escape"]:
                return found[0]
            return spell(value, text[: found.start()])

        return _PLACEHOLDER.sub(replacement, text)

    def _value_of(self, found: re.Match[str]) -> _Value | None:
        if name := found["braced"] or found["name"]:
            return self._named.get(name)
        index = int(found["index"]) if found["index"] else int(found["number"]) - self._first_number
        if not 0 <= index < len(self._words):
            return None
        return _Value(self._words[index], [self._words[index]])


def _as_prose(value: _Value, before: str) -> str:
    return value.text


def _as_shell(value: _Value, before: str) -> str:
    """Quote a value for its place in a script. Inside quotes, they are closed around it."""
    closed = _CLOSED_QUOTES.match(before)
    open_quote = before[closed.end() :][:1] if closed else ""
    if open_quote in ("'", '"'):
        return f"{open_quote}{shlex.quote(value.text)}{open_quote}"
    return shlex.join(value.words)
