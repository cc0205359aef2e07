"""What the user sends, and the place that owns it until the session has stored it."""

import re
import secrets
from collections.abc import Awaitable, Callable, Mapping, Sized
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nub_lsp.core.errors import UsageError
from nub_lsp.core.events import Delivery, Emit, QueueChanged, Queued, Settled
from nub_lsp.core.messages import Image

if TYPE_CHECKING:
    from nub_lsp.agent.changes.comments import CommentRemoval

MAX_PROMPT_CHARACTERS = 4_000_000
SHELL_ESCAPE = "!"
_COMMAND = re.compile(r"/([\w:-]+(?:\.[\w:-]+)*)(?:\s+(.*))?", re.DOTALL)


class Excerpt(NamedTuple):
    """A file, or some of its lines, counted from 1 and inclusive."""

    path: Path
    lines: tuple[int, int] | None = None
    text: str | None = None  # of those lines, when they were attached


class SlashCommand(NamedTuple):
    name: str
    argument: str

    @classmethod
    def parse(cls, text: str) -> "SlashCommand | None":
        found = _COMMAND.fullmatch(text.rstrip())
        return cls(found[1], found[2] or "") if found else None


def text_to_go_with(attachments: Sized, text: str) -> str:
    """Return a message's text, or some words for a message that has only attachments."""
    return "Look at what is attached." if attachments and not text.strip() else text


def new_submission_id() -> str:
    return secrets.token_hex(6)


@dataclass(frozen=True)
class Submission:
    """A message or a slash command. Making one that is empty or too long raises UsageError."""

    text: str
    attachments: tuple[Excerpt | Image | str, ...] = ()
    focus: Excerpt | None = None  # where the user is; named to the model, not attached
    instructions: str = ""  # what a slash command stands for
    custom_command: str = ""  # the name of the user's command or skill that it calls
    is_task: bool = False  # picked, not typed, so never a command or an answer
    is_typed: bool = False  # by a person in an input box, where a leading `!` runs a command
    may_answer: bool = True  # False where the front end has its own way to answer a question
    comments: tuple["CommentRemoval", ...] = ()  # the `nub:` comments that it carries out
    snapshots: Awaitable[Mapping[Excerpt, str]] | None = None  # its lines, when it was sent
    subjects: tuple[str, ...] = ()  # the findings and comments that it is about
    id: str = field(default_factory=new_submission_id)

    def __post_init__(self) -> None:
        if not self.text.strip():
            raise UsageError("the prompt is empty; say what nub should do")
        if len(self.text) > MAX_PROMPT_CHARACTERS:
            raise UsageError(
                f"the prompt is over {MAX_PROMPT_CHARACTERS:,} characters, more than a model "
                "takes; put the text in a file, and name the file"
            )

    @property
    def command(self) -> SlashCommand | None:
        if self.is_typed and self.text.startswith(SHELL_ESCAPE):
            return SlashCommand(SHELL_ESCAPE, self.text.removeprefix(SHELL_ESCAPE).strip())
        return None if self.is_task else SlashCommand.parse(self.text)


class Inbox:
    """Holds each submission until it is stored or handed back, so that no text is lost.

    A submission is either queued, or in hand: a turn is working on it and has yet to store it.
    """

    def __init__(self, emit: Emit, on_answer: Callable[[Submission], None]) -> None:
        self.running_subjects: tuple[str, ...] = ()
        self._emit = emit
        self._on_answer = on_answer
        self._numbers = count(1)
        self._queued: dict[Queued, Submission] = {}
        self._in_hand: dict[str, Submission] = {}
        self._answers: set[str] = set()  # the ids of those in hand that answer a question

    @property
    def entries(self) -> tuple[Queued, ...]:
        return tuple(self._queued)

    @property
    def steering(self) -> list[Queued]:
        return [entry for entry in self._queued if entry.delivery == "steer"]

    @property
    def queued_texts(self) -> dict[str, str]:
        return {entry.submission_id: entry.text for entry in self._queued}

    def in_hand(self, submission_id: str) -> Submission | None:
        return self._in_hand.get(submission_id)

    def holds(self, submission_id: str) -> bool:
        is_queued = any(entry.submission_id == submission_id for entry in self._queued)
        return is_queued or submission_id in self._in_hand

    def has_task_like(self, task: Submission) -> bool:
        """Tell whether the running task and the queued ones cover all that this one is about."""
        queued = {subject for each in self._queued.values() for subject in each.subjects}
        return bool(task.subjects) and queued.union(self.running_subjects).issuperset(task.subjects)

    def enqueue(self, submission: Submission, delivery: Delivery) -> None:
        entry = Queued(
            id=str(next(self._numbers)),
            text=submission.text,
            delivery="followUp" if submission.command else delivery,
            submission_id=submission.id,
        )
        self._queued[entry] = submission
        self._announce()

    def hold(self, submission: Submission) -> None:
        """Keep a submission that is worked on at once, without being queued."""
        self._in_hand[submission.id] = submission

    def hold_answer(self, submission: Submission) -> None:
        self.hold(submission)
        self._answers.add(submission.id)
        self._on_answer(submission)

    def take(self, entry: Queued) -> Submission:
        """Move a submission from the queue into the turn's hands."""
        submission = self._queued.pop(entry)
        self.hold(submission)
        self._announce()
        return submission

    def settle(self, submission_id: str) -> None:
        """Let go of a submission that has been stored or carried out."""
        if self._in_hand.pop(submission_id, None):
            self._emit(Settled(submission_id=submission_id))

    def settle_answers(self) -> None:
        while self._answers:
            self.settle(self._answers.pop())

    def withdraw(self, entry_id: str | None = None) -> list[Submission]:
        """Remove one queued submission, or all, to hand them back."""
        entries = [entry for entry in self._queued if entry_id in (None, entry.id)]
        withdrawn = [self._queued.pop(entry) for entry in entries]
        if withdrawn:
            self._announce()
        return withdrawn

    def drop(self, entry_id: str | None = None) -> list[Submission]:
        """Remove one queued submission, or all, which the user no longer wants."""
        dropped = self.withdraw(entry_id)
        for submission in dropped:
            self._emit(Settled(submission_id=submission.id))
        return dropped

    def withdraw_unstored(self) -> list[Submission]:
        """Remove what a turn that has ended did not store, to hand it back."""
        unstored = list(self._in_hand.values())
        self._in_hand.clear()
        self._answers.clear()
        return unstored

    def _announce(self) -> None:
        self._emit(QueueChanged(queued=self.entries))
