"""Sends answers, warnings and errors as `window/showMessage`, to a client with no chat."""

from collections.abc import Callable

from lsprotocol.types import MessageType

from nub_lsp.core import events
from nub_lsp.core.display import one_line
from nub_lsp.lsp.features.messages import Messages

BRIEF_CHARACTERS = 60


class Toasts:
    def __init__(self, messages: Messages, is_in_chat: Callable[[], bool]) -> None:
        self._messages = messages
        self._is_in_chat = is_in_chat
        self._answer: list[str] = []

    def emit(self, event: events.Event) -> None:
        match event:
            case events.TextDelta():
                self._answer.append(event.text)
            case events.TurnStarted() | events.ToolStarted() | events.Retrying():
                self._answer.clear()
            case events.Notice():
                kind = MessageType.Warning if event.level == "warning" else MessageType.Info
                self._show(event.text, kind)
            case events.TurnEnded():
                unsent = "".join(f"\nNot sent: {text}" for text in event.returned)
                if event.error:
                    self._show(event.error + unsent, MessageType.Error)
                elif event.reason == "cancelled":
                    self._show(f"cancelled{unsent}")
                elif answer := ("".join(self._answer) + unsent).strip():
                    self._show(answer)

    def _show(self, text: str, kind: MessageType = MessageType.Info) -> None:
        # A line remains, as no editor tells us whether the chat document is in sight.
        self._messages.message(
            one_line(text, BRIEF_CHARACTERS) if self._is_in_chat() else text, kind
        )
