"""Answers, warnings and errors as `window/showMessage`, for a client that shows no chat."""

from lsprotocol.types import MessageType

from nub_lsp.core import events
from nub_lsp.lsp.showing import Showing


class Toasts:
    def __init__(self, showing: Showing) -> None:
        self._showing = showing
        self._answer: list[str] = []

    def emit(self, event: events.Event) -> None:
        match event:
            case events.TextDelta():
                self._answer.append(event.text)
            case events.TurnStarted() | events.ToolStarted() | events.Retrying():
                self._answer.clear()
            case events.Notice():
                kind = MessageType.Warning if event.level == "warning" else MessageType.Info
                self._showing.message(event.text, kind)
            case events.TurnEnded():
                unsent = "".join(f"\nNot sent: {text}" for text in event.returned)
                if event.error:
                    self._showing.message(event.error + unsent, MessageType.Error)
                elif event.reason == "cancelled":
                    self._showing.message(f"cancelled{unsent}")
                elif answer := "".join(self._answer).strip():
                    self._showing.message(answer)
