"""The session that a front end shows. It is the front end's variable: no agent knows of it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.state import Completion, State
from nub_lsp.core import events
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import UsageError

if TYPE_CHECKING:
    from nub_lsp.agent.api import AgentApi

Listener = Callable[[str, events.Event], None]


class CurrentSession:
    """Follows `/new` and `/sessions`, and passes on the events that a one-session view needs."""

    def __init__(self, api: "AgentApi", *, with_others: bool = False) -> None:
        """With `with_others`, the front end may leave a running session, and start more turns."""
        self.api = api
        self.id = api.new_session()
        self._listeners: list[Listener] = []
        self._listeners_of_all: list[Listener] = []
        self._started: set[str] = set()  # the sessions whose running turn was seen to start
        self._left_running: set[str] = set()
        self._with_others = with_others
        api.subscribe(self._relay)

    def subscribe(self, listener: Listener, *, of_all: bool = False) -> None:
        """Pass on the events that a view of one session needs, or else those of all sessions."""
        (self._listeners_of_all if of_all else self._listeners).append(listener)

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

    def parallel_work(self) -> list[events.ParallelWork]:
        """Return what runs beside this session, and the tasks that wait to be applied."""
        return self.api.parallel_work(self.id)

    async def complete(self, typed: str) -> list[Completion]:
        return await self.api.complete(self.id, typed)

    def concerns(self, session_id: str, event: events.Event) -> bool:
        """Tell whether a view of one session needs this event, as it does every prompt."""
        if event.type == "parallel":
            return self._with_others
        if session_id == self.id or event.type == "prompt":
            return True
        return event.type == "turnEnded" and session_id in self._started

    def _relay(self, session_id: str | None, event: events.Event) -> None:
        session_id = session_id or self.id
        if event.type == "session" and event.previous == self.id:
            self._move_to(session_id)
        for listener in self._listeners_of_all:
            listener(session_id, event)
        if self.concerns(session_id, event):
            for listener in self._listeners:
                listener(session_id, event)
        if event.type == "turnStarted" and session_id == self.id:
            self._started.add(session_id)
        elif event.type == "turnEnded":
            self._started.discard(session_id)
            self._tell_of_ending(session_id, event)

    def _move_to(self, session_id: str) -> None:
        if self.is_busy:
            self._left_running.add(self.id)
        self._left_running.discard(session_id)
        # A front end with several sessions can come back to an empty one, which has no file.
        self.api.close_session(self.id, keep_empty=self._with_others)
        self.id = session_id

    def _tell_of_ending(self, session_id: str, ending: events.TurnEnded) -> None:
        """Say in the current session that one which was left running has stopped."""
        if session_id not in self._left_running:
            return
        state = self.api.state(session_id)
        if state.queues.follow_up or not self.api.is_users_session(session_id):
            return
        self._left_running.discard(session_id)
        outcome = {"done": "is done", "cancelled": "was stopped", "error": "has failed"}
        title = one_line(state.session.title, 40)
        text = f'"{title}" {outcome[ending.reason]}; /sessions {session_id} opens it'
        self.api.notify(self.id, events.Notice(text=text))
