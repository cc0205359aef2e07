"""What a session keeps for its hooks from one turn to the next."""

import asyncio
from collections.abc import Coroutine


class HookState:
    def __init__(self) -> None:
        self.has_started = False  # SessionStart has been run
        self.was_cleared = False  # the session began with /clear
        self.exported: dict[str, str] = {}  # by those hooks, for later commands
        self.running: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[object, None, None]) -> asyncio.Task[None]:
        """Run something that may outlast its turn, but not the session."""
        task = asyncio.create_task(work)
        self.running.add(task)
        task.add_done_callback(self.running.discard)
        return task

    def for_subagent(self) -> "HookState":
        """Return a state with the same variables, whose end stops none of this one's hooks."""
        state = HookState()
        state.has_started = True
        state.exported = self.exported
        return state

    def after_clear(self) -> "HookState":
        """Return the state of the session that `/clear` puts in this one's place."""
        state = HookState()
        state.was_cleared = self.has_started or self.was_cleared
        state.exported = dict(self.exported)
        return state

    async def aclose(self) -> None:
        for task in self.running:
            task.cancel()
        await asyncio.gather(*self.running, return_exceptions=True)
