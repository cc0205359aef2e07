"""`nub/event`: the agent's events for a client that wants them, with deltas coalesced."""

import asyncio
from collections.abc import Callable

from nub_lsp.agent.wire import Numbering
from nub_lsp.core.events import Event, ReasoningDelta, TextDelta, ToolOutput
from nub_lsp.lsp.rpc.dispatch import Rpc

COALESCE_SECONDS = 0.03

Delta = TextDelta | ReasoningDelta | ToolOutput


class EventNotifier:
    def __init__(self, rpc: Rpc, session: Callable[[], str], wanted: bool) -> None:
        self.wanted = wanted
        self._rpc = rpc
        self._session = session
        self._numbering = Numbering()
        self._held: list[Delta] = []
        self._timer: asyncio.TimerHandle | None = None

    def emit(self, event: Event) -> None:
        if not self.wanted:
            return
        if self._held and not _continues(self._held[0], event):
            self.flush()
        if not isinstance(event, Delta):
            self._send(event)
            return
        self._held.append(event)
        if not self._timer:
            self._timer = asyncio.get_running_loop().call_later(COALESCE_SECONDS, self.flush)

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        held, self._held, self._timer = self._held, [], None
        if held:
            self._send(held[0].model_copy(update={"text": "".join(each.text for each in held)}))

    def _send(self, event: Event) -> None:
        self._rpc.notify("nub/event", self._numbering.stamp(self._session(), event))


def _continues(first: Delta, event: Event) -> bool:
    return {**vars(first), "text": ""} == {**vars(event), "text": ""}
