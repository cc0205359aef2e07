"""All that a front end shows, and the words for it."""

from typing import Literal

from pydantic import Field

from nub_lsp.agent.conversation import ContextUse
from nub_lsp.core.events import Queued
from nub_lsp.core.messages import Todo, Usage
from nub_lsp.core.prompt import Prompt
from nub_lsp.core.record import Record


class SessionInfo(Record):
    id: str
    title: str
    head: str | None


class Queues(Record):
    steer: tuple[Queued, ...]
    follow_up: tuple[Queued, ...]


class ChangedFile(Record):
    path: str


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
    changes: tuple[ChangedFile, ...] = Field(description="Files that nub changed on this branch.")


def describe_usage(usage: Usage) -> str:
    cost = "" if usage.cost is None else f" cost=${usage.cost:.4f}"
    return f"usage: input={usage.input} output={usage.output} cache_read={usage.cache_read}{cost}"
