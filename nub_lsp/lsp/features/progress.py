"""Shows each turn as a `$/progress` that the user can cancel."""

import asyncio
import secrets
from typing import NamedTuple

from lsprotocol import types

from nub_lsp.core import events
from nub_lsp.core.background import BackgroundWork
from nub_lsp.core.display import one_line
from nub_lsp.lsp.rpc.dispatch import Refused, Rpc

CREATE_SECONDS = 10


class _Running(NamedTuple):
    token: str
    updates: asyncio.Queue[str | None]  # None ends it


class Progress:
    def __init__(self, rpc: Rpc) -> None:
        self._rpc = rpc
        self._running: dict[str, _Running] = {}  # by session
        self._reporting = BackgroundWork()

    def session_of(self, token: object) -> str | None:
        """Return the session whose turn this token stands for."""
        return next((key for key, turn in self._running.items() if turn.token == token), None)

    def emit(self, session_id: str, event: events.Event) -> None:
        if isinstance(event, events.TurnStarted):
            turn = _Running(f"nub-{secrets.token_hex(4)}", asyncio.Queue())
            self._running[session_id] = turn
            self._reporting.start(self._show(turn.token, turn.updates))
        elif session_id not in self._running:
            return
        elif isinstance(event, events.TurnEnded):
            self._running.pop(session_id).updates.put_nowait(None)
        elif message := _activity(event):
            self._running[session_id].updates.put_nowait(message)

    async def _show(self, token: str, updates: asyncio.Queue[str | None]) -> None:
        """Report one turn. It is a task, as the turn does not wait for the token to be accepted."""
        try:
            async with asyncio.timeout(CREATE_SECONDS):
                params = types.WorkDoneProgressCreateParams(token)
                await self._rpc.ask(types.WINDOW_WORK_DONE_PROGRESS_CREATE, params)
        except (Refused, TimeoutError):
            return
        self._send(token, types.WorkDoneProgressBegin("nub", cancellable=True, message="thinking"))
        while (message := await updates.get()) is not None:
            self._send(token, types.WorkDoneProgressReport(cancellable=True, message=message))
        self._send(token, types.WorkDoneProgressEnd())

    def _send(self, token: str, value: object) -> None:
        self._rpc.notify(types.PROGRESS, types.ProgressParams(token, value))


def _activity(event: events.Event) -> str | None:
    """Return what the turn is doing after this event, or None if that has not changed."""
    match event:
        case events.ToolStarted():
            return event.summary
        case events.ToolEnded():
            return "thinking"
        case events.Activity():
            return event.text or "thinking"
        case events.Retrying():
            return one_line(f"retrying: {event.reason}")
        case events.PromptChanged(prompt=prompt):
            return "waiting for your answer" if prompt else "working"
        case events.QueueChanged(queued=queued) if queued:
            return f"queued: {len(queued)}"
    return None
