"""The session that a front end shows. It is the front end's variable: no agent knows of it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.state import Completion, State
from nub_lsp.core import events
from nub_lsp.core.errors import UsageError

if TYPE_CHECKING:
    from nub_lsp.agent.api import AgentApi


class CurrentSession:
    """Follows `/new` and `/sessions`, and passes on the events that a one-session view needs."""

    def __init__(self, api: "AgentApi", *, with_others: bool = False) -> None:
        """With `with_others`, the front end follows other sessions' turns too."""
        self.api = api
        self.id = api.new_session()
        self._listeners: list[Callable[[str, events.Event], None]] = []
        self._started: set[str] = set()  # the sessions whose running turn was seen to start
        self._with_others = with_others
        api.subscribe(self._relay)

    def subscribe(self, listener: Callable[[str, events.Event], None]) -> None:
        self._listeners.append(listener)

    def switch(self, name: str | None, node: str | None = None) -> None:
        """Go to a stored session, or to the latest."""
        session_id = self.api.open_session(name)
        if session_id != self.id and self.is_busy and not self._with_others:
            self.api.close_session(session_id)
            raise UsageError("a turn is running in another session; wait for it or cancel it")
        self.api.show_session(session_id, self.id, node)

    @property
    def is_busy(self) -> bool:
        return self.api.is_busy(self.id)

    def submit(self, submission: Submission, delivery: events.Delivery = "steer") -> None:
        if self._with_others and self.api.leave_running(self.id, submission):
            return
        self.api.submit(self.id, submission, delivery)

    def cancel(self) -> list[Submission]:
        return self.api.cancel(self.id)

    def state(self) -> State:
        return self.api.state(self.id)

    async def complete(self, typed: str) -> list[Completion]:
        return await self.api.complete(self.id, typed)

    def _concerns(self, session_id: str, event: events.Event) -> bool:
        """Any session's prompt concerns the user, as does the end of a turn that they saw start."""
        if event.type == "parallel":
            return self._with_others
        if self._with_others or session_id == self.id or isinstance(event, events.PromptChanged):
            return True
        return isinstance(event, events.TurnEnded) and session_id in self._started

    def _relay(self, session_id: str | None, event: events.Event) -> None:
        session_id = session_id or self.id
        if isinstance(event, events.SessionChanged) and event.previous == self.id:
            # A front end with several sessions can come back to an empty one, which has no file.
            self.api.close_session(self.id, keep_empty=self._with_others)
            self.id = session_id
        if not self._concerns(session_id, event):
            return
        if isinstance(event, events.TurnStarted):
            self._started.add(session_id)
        elif isinstance(event, events.TurnEnded):
            self._started.discard(session_id)
        for listener in self._listeners:
            listener(session_id, event)
