"""All that a front end shows, and the words for it."""

from typing import Literal

from pydantic import Field

from nub_lsp.agent.conversation import ContextUse
from nub_lsp.core.events import ChangedFile, Queued
from nub_lsp.core.messages import Todo, Usage
from nub_lsp.core.prompt import Prompt
from nub_lsp.core.record import Record

TODO_MARKS = {"pending": "☐", "in_progress": "◐", "done": "☑"}


class SessionInfo(Record):
    id: str
    title: str
    head: str | None


class Queues(Record):
    steer: tuple[Queued, ...]
    follow_up: tuple[Queued, ...]


class State(Record):
    status: Literal["idle", "running", "waiting"]
    summary: str = Field(description="The status in a few words, such as `running, queued: 1`.")
    session: SessionInfo
    model: str | None = Field(description="Null until one is chosen.")
    profile: str | None
    queues: Queues
    prompt: Prompt | None
    todos: tuple[Todo, ...]
    usage: Usage = Field(description="Of the whole session.")
    context: ContextUse | None
    changes: tuple[ChangedFile, ...] = Field(description="nub's changes that are not yet kept.")


def describe_usage(usage: Usage) -> str:
    cost = "" if usage.cost is None else f" cost=${usage.cost:.4f}"
    return f"usage: input={usage.input} output={usage.output} cache_read={usage.cache_read}{cost}"


def describe_tokens(usage: Usage) -> str:
    return f"tokens: {usage.input + usage.output} (cached: {usage.cache_read})"


def describe_context(use: ContextUse) -> str:
    if use.window:
        return f"context: {use.tokens * 100 // use.window}%"
    return f"context: {use.tokens} tokens"
