"""What a session keeps for its hooks from one turn to the next."""

import asyncio


class HookState:
    def __init__(self) -> None:
        self.has_started = False  # SessionStart has been run
        self.exported: dict[str, str] = {}  # by those hooks, for later commands
        self.running: set[asyncio.Task[None]] = set()  # each watches one hook's processes

    async def aclose(self) -> None:
        for task in self.running:
            task.cancel()
        await asyncio.gather(*self.running, return_exceptions=True)
