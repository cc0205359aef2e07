"""Sorts streamed text from a server that does not parse the model's own markup."""

import re
from collections.abc import Callable

OPENERS = (
    "<tool_call>",  # Hermes, Qwen, GLM
    "<function=",  # Llama, Qwen Coder
    "<|python_tag|>",
    "[TOOL_CALLS]",  # Mistral
    "[TOOL_REQUEST]",  # LM Studio
    "<|tool_call",  # Kimi, Granite, Gemma
    "<\uff5ctool\u2581call",  # DeepSeek
    "<\uff5cDSML\uff5c",
    "<invoke name=",
    "<|channel|>commentary to=",  # gpt-oss
    "<minimax:tool_call>",
    "<seed:tool_call>",
    "<function_calls>",
    "<start_function_call>",
)
_THOUGHT_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "[THINK]": "[/THINK]",  # Mistral
    "<seed:think>": "</seed:think>",
    "\u25c1think\u25b7": "\u25c1/think\u25b7",  # Kimi
    "<|channel|>analysis<|message|>": "<|end|><|start|>assistant<|channel|>final<|message|>",
}
_JSON_STARTS = ('{"', "{\n", "{ ", "[{")
_MARK_START = re.compile("[<\\[\u25c1]")
_OPENER = re.compile("|".join(map(re.escape, OPENERS)))


class InlineText:
    """Passes on a leading `<think>` block as reasoning, and holds back what may be a call."""

    def __init__(self, say: Callable[[str], None], think: Callable[[str], None]) -> None:
        self._say = say
        self._think = think
        self._read: Callable[[], None] = self._read_start
        self._pending = ""
        self._closing_tag = ""

    def feed(self, text: str) -> None:
        if self._read == self._read_answer and not (self._pending or _MARK_START.search(text)):
            self._say(text)
        else:
            self._pending += text
            self._read()

    def end(self) -> str:
        """Return the text that has not been passed on."""
        rest = self._take(len(self._pending))
        if self._read == self._read_thought:
            self._think(rest)
            return ""
        return rest

    def _read_start(self) -> None:
        start = self._pending.lstrip()
        if self._closing_tag:  # blank lines after a thought are no part of the answer
            self._pending = start
        if tag := next(filter(start.startswith, _THOUGHT_TAGS), None):
            self._pending = start.removeprefix(tag)
            self._closing_tag = _THOUGHT_TAGS[tag]
            self._read = self._read_thought
        elif start.startswith(_JSON_STARTS):
            self._read = self._hold
        elif any(mark.startswith(start) for mark in (*_THOUGHT_TAGS, *_JSON_STARTS)):
            return  # too little has come to tell
        else:
            self._read = self._read_answer
        self._read()

    def _read_thought(self) -> None:
        thought, is_closed, rest = self._pending.partition(self._closing_tag)
        if is_closed:
            self._think(thought)
            self._pending = rest
            self._read = self._read_start
            self._read()
        else:
            self._think(self._take(_unfinished_mark(thought, (self._closing_tag,))))

    def _read_answer(self) -> None:
        if opener := _OPENER.search(self._pending):
            self._say(self._take(opener.start()))
            self._read = self._hold
        else:
            self._say(self._take(_unfinished_mark(self._pending, OPENERS)))

    def _hold(self) -> None:
        """Pass on nothing more, as only the whole reply shows whether it is a call."""

    def _take(self, length: int) -> str:
        taken, self._pending = self._pending[:length], self._pending[length:]
        return taken


def _unfinished_mark(text: str, marks: tuple[str, ...]) -> int:
    """Return where the text ends in the first part of a mark, or else its length."""
    earliest = max(0, len(text) - max(map(len, marks)))
    for first_character in _MARK_START.finditer(text, earliest):
        start = first_character.start()
        if any(mark.startswith(text[start:]) for mark in marks):
            return start
    return len(text)
