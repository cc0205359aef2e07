"""Sends the agent's events as `nub/event`, with runs of small pieces of text joined."""

import asyncio
from collections import deque
from types import SimpleNamespace
from typing import NamedTuple

from nub_lsp.agent.api import CurrentSession, Numbering
from nub_lsp.core.events import (
    Activity,
    Event,
    ItemChanged,
    ItemText,
    ReasoningDelta,
    Settled,
    TextDelta,
    ToolOutput,
)
from nub_lsp.lsp.capabilities import ClientFeatures
from nub_lsp.lsp.rpc.dispatch import Rpc

COALESCE_SECONDS = 0.03

Delta = TextDelta | ReasoningDelta | ToolOutput | ItemText


class _Source(NamedTuple):
    session_id: str
    is_elsewhere: bool  # a view of the current session has no use for the event


class _Lane(NamedTuple):
    """Deltas keep their order within a lane. Those of different lanes arrive interleaved."""

    source: _Source
    is_item: bool


class EventNotifier:
    def __init__(self, rpc: Rpc, client: ClientFeatures, current: CurrentSession) -> None:
        self._current = current
        self.wanted = client.plugin
        self._rpc = rpc
        self._wants_items = client.transcript
        self._wants_parallel = client.sessions
        self._numbering = Numbering()
        self._held: dict[_Lane, list[Delta]] = {}
        self._timer: asyncio.TimerHandle | None = None
        # For each result that is computed but not yet written, the events that came after it.
        self._after_results: deque[list[tuple[_Source, Event]]] = deque()

    def emit(self, session_id: str, event: Event) -> None:
        needs_transcript = isinstance(event, ItemChanged | ItemText | Activity | Settled)
        if not self.wanted or (needs_transcript and not self._wants_items):
            return
        if event.type == "parallel" and not self._wants_parallel:
            return
        source = _Source(session_id, not self._current.concerns(session_id, event))
        if not isinstance(event, Delta):
            self.flush()
            self._send(source, event)
            return
        lane = _Lane(source, is_item=isinstance(event, ItemText))
        if lane in self._held and not _continues(self._held[lane][0], event):
            self.flush()
        self._held.setdefault(lane, []).append(event)
        if not self._timer:
            self._timer = asyncio.get_running_loop().call_later(COALESCE_SECONDS, self.flush)

    def place_result(self) -> None:
        """Put the result of the current request after all earlier events and before all later ones.

        A client can then apply events to a page of the transcript without losing or repeating any.
        pygls writes the result only once the request's task is done, and other tasks run first.
        """
        self.flush()
        self._after_results.append([])
        if request := asyncio.current_task():
            request.add_done_callback(lambda _: self._result_written())

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        held, self._held = self._held, {}
        for lane, deltas in held.items():
            text = "".join(delta.text for delta in deltas)
            self._send(lane.source, deltas[0].model_copy(update={"text": text}))

    def _result_written(self) -> None:
        for source, event in self._after_results.popleft():
            self._notify(source, event)

    def _send(self, source: _Source, event: Event) -> None:
        if self._after_results:
            self._after_results[-1].append((source, event))
        else:
            self._notify(source, event)

    def _notify(self, source: _Source, event: Event) -> None:
        message = self._numbering.stamp(source.session_id, event)
        if source.is_elsewhere:
            message["elsewhere"] = True
        # It is plain JSON already. pygls would walk through a dictionary, which is slow.
        self._rpc.notify("nub/event", SimpleNamespace(**message))


def _continues(first: Delta, event: Delta) -> bool:
    """Tell whether two deltas differ in nothing but their text."""
    return {**vars(first), "text": ""} == {**vars(event), "text": ""}
