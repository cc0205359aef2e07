"""Token counts without a tokenizer: a guess from the size, corrected by what endpoints report."""

import contextlib
import json
from collections.abc import Iterable, Sequence

from nub_lsp.config.places import state_home
from nub_lsp.core.messages import Message, ToolSpec
from nub_lsp.workspace.disk import write_file

BYTES_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 4
TOKENS_PER_IMAGE = 1_500
# A far lower count means that the server cut the prompt, not that its tokens are long.
LOWEST_RATIO, HIGHEST_RATIO = 0.4, 4.0


def guess(text: str) -> float:
    """Estimate a text's tokens from its size in bytes."""
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return size / BYTES_PER_TOKEN


def guess_tools(tools: Iterable[ToolSpec]) -> float:
    return sum(guess(tool.model_dump_json()) for tool in tools)


def guess_message(message: Message) -> float:
    if message.role == "assistant":
        calls = [call.name + call.arguments for call in message.calls]
        return TOKENS_PER_MESSAGE + guess(message.text + "".join(calls))
    text = message.content if message.role == "user" else message.text
    return TOKENS_PER_MESSAGE + guess(text) + TOKENS_PER_IMAGE * len(message.images)


class TokenCounter:
    """Estimates a history's tokens, and counts only the messages added since the last time."""

    def __init__(self) -> None:
        self._counted: Sequence[Message] = ()
        self._total = 0.0

    def of(self, messages: Sequence[Message]) -> float:
        if messages[: len(self._counted)] != self._counted:
            self._counted = ()
            self._total = 0.0
        self._total += sum(map(guess_message, messages[len(self._counted) :]))
        self._counted = messages
        return self._total


class Calibration:
    """Keeps one model's ratio of real to guessed tokens. Losing its file only costs accuracy."""

    def __init__(self, model: str) -> None:
        self._path = state_home() / "calibration.json"
        self._model = model
        self.ratio = self._stored().get(model, 1.0)

    def tokens(self, guessed: float) -> int:
        return round(guessed * self.ratio)

    def observe(self, guessed: float, reported: int) -> None:
        """Learn the ratio from a request's reported size."""
        ratio = min(reported / guessed, HIGHEST_RATIO)
        if ratio >= LOWEST_RATIO and abs(ratio / self.ratio - 1) > 0.05:
            self.ratio = round(ratio, 3)
            with contextlib.suppress(OSError):
                write_file(
                    self._path, json.dumps(self._stored() | {self._model: self.ratio}).encode()
                )

    def _stored(self) -> dict[str, float]:
        try:
            ratios = json.loads(self._path.read_bytes()).items()
            return {name: ratio for name, ratio in ratios if LOWEST_RATIO <= ratio <= HIGHEST_RATIO}
        except (OSError, ValueError, TypeError, AttributeError):
            return {}
