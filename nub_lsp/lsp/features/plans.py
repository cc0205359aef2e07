"""Opens a new plan in the editor, where the user can change it."""

import asyncio
from pathlib import Path

from nub_lsp.core.events import Event, PlanReady
from nub_lsp.lsp.features.messages import Messages


class PlanOpener:
    def __init__(self, messages: Messages) -> None:
        self._messages = messages
        self._opening: asyncio.Task[None] | None = None  # the event loop holds a task only weakly

    def emit(self, event: Event) -> None:
        if isinstance(event, PlanReady):
            self._opening = asyncio.create_task(self._messages.document(Path(event.path)))
