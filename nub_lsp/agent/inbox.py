"""What the user sends, and where it waits while a turn runs."""

import re
from collections.abc import Awaitable, Callable
from itertools import count
from pathlib import Path
from typing import NamedTuple

from nub_lsp.core.events import Delivery, Emit, QueueChanged, Queued
from nub_lsp.core.messages import Image, ToolResult
from nub_lsp.tools.base import ToolContext

_COMMAND = re.compile(r"/([\w:-]+(?:\.[\w:-]+)*)(?:\s+(.*))?", re.DOTALL)


class Excerpt(NamedTuple):
    """A file, or some of its lines, counted from 1 and inclusive."""

    path: Path
    lines: tuple[int, int] | None = None


class Submission(NamedTuple):
    text: str
    attachments: tuple[Excerpt | Image | str, ...] = ()
    focus: Excerpt | None = None  # where the user is; named to the model, not attached
    instructions: str = ""  # what a slash command stands for
    is_task: bool = False  # picked, not typed: never a command
    read_only: bool = False
    afterwards: Callable[[ToolContext, list[ToolResult]], Awaitable[None]] | None = None

    @property
    def command(self) -> tuple[str, str] | None:
        """A slash command's name, and the rest of the text."""
        found = _COMMAND.fullmatch(self.text.rstrip())
        return (found[1], found[2] or "") if found and not self.is_task else None


class Inbox:
    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._numbers = count(1)
        self._waiting: dict[Queued, Submission] = {}

    @property
    def entries(self) -> tuple[Queued, ...]:
        return tuple(self._waiting)

    @property
    def steering(self) -> list[Queued]:
        return [entry for entry in self._waiting if entry.delivery == "steer"]

    def add(self, submission: Submission, delivery: Delivery) -> None:
        entry = Queued(
            id=str(next(self._numbers)),
            text=submission.text,
            delivery="followUp" if submission.command else delivery,
        )
        self._waiting[entry] = submission
        self._emit(QueueChanged(queued=self.entries))

    def take(self, *entries: Queued) -> list[Submission]:
        taken = [self._waiting.pop(entry) for entry in entries]
        if taken:
            self._emit(QueueChanged(queued=self.entries))
        return taken

    def withdraw(self, entry_id: str | None = None) -> tuple[str, ...]:
        """Remove one entry or all, and hand their text back."""
        entries = [entry for entry in self._waiting if entry_id in (None, entry.id)]
        return tuple(submission.text for submission in self.take(*entries))
