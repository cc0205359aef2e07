"""Opens a new plan in the editor, where the user can change it."""

from pathlib import Path

from nub_lsp.core.background import BackgroundWork
from nub_lsp.core.events import Event, PlanReady
from nub_lsp.lsp.features.messages import Messages


class PlanOpener:
    def __init__(self, messages: Messages) -> None:
        self._messages = messages
        self._opening = BackgroundWork()

    def emit(self, event: Event) -> None:
        if isinstance(event, PlanReady):
            self._opening.start(self._messages.document(Path(event.path)))
