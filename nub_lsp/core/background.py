"""Runs work that nobody awaits."""

import asyncio
from collections.abc import Coroutine
from typing import Any


class BackgroundWork:
    """Holds each of its tasks until that is done, as the event loop holds a task only weakly."""

    def __init__(self) -> None:
        self.tasks: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    def cancel(self) -> None:
        for task in self.tasks:
            task.cancel()
