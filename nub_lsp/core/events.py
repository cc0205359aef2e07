"""What the agent tells its front end, in the order it happens."""

from collections.abc import Callable
from typing import Literal

from pydantic import Field

from nub_lsp.core.items import Item
from nub_lsp.core.messages import Todo, ToolResult, Usage
from nub_lsp.core.prompt import Prompt
from nub_lsp.core.record import Record, Text

Delivery = Literal["steer", "followUp"]
ChangeKind = Literal["edited", "created", "deleted", "moved"]


class Queued(Record):
    id: str
    text: Text
    delivery: Delivery
    submission_id: str = ""


class Hunk(Record):
    """One of nub's changes that the user has not yet kept, where it is now."""

    id: str
    line: int = Field(description="Its first line, from 0.")
    count: int = Field(description="How many lines; 0 where lines were removed before `line`.")
    old: Text = Field(description="The lines that it replaced; cut past 100,000 characters a file.")
    old_count: int | None = Field(default=None, description="How many those are, if `old` is cut.")
    cell: int | None = Field(default=None, description="In a notebook, its cell, from 0.")
    cell_line: int | None = Field(default=None, description="Its first line in that cell.")


class ChangedFile(Record):
    """A file with changes under review. It has no hunks if it is binary, or was only moved."""

    path: Text = Field(description="Absolute, with links followed; or an untitled buffer's URI.")
    hunks: tuple[Hunk, ...]
    kind: ChangeKind = "edited"
    moved_from: Text | None = Field(default=None, alias="from", description="Of a moved file.")
    by_command: bool = Field(default=False, description="Found by comparison after a command.")


class Finding(Record):
    """A remark from `/review`, where its line is now."""

    id: str
    path: Text
    line: int = Field(description="From 0.")
    message: Text


WorkStatus = Literal["running", "waiting", "ready", "failed", "applied"]
WorkAction = Literal["open", "show", "apply", "redo", "stop", "drop"]


class ParallelWork(Record):
    """A running session or subagent, or a background task."""

    key: str = Field(description="What `/tasks ACTION KEY` takes.")
    kind: Literal["session", "subagent", "task"]
    number: int | None = Field(default=None, description="Of a task, from 1.")
    session_id: str | None = None
    parent_id: str | None = Field(default=None, description="The session of a subagent's parent.")
    title: Text
    status: WorkStatus
    doing: Text = Field(default="", description="Its present call, or why it has failed.")
    model: str | None = None
    usage: Usage = Usage()
    actions: tuple[WorkAction, ...] = Field(default=(), description="The likeliest first.")
    summary: Text = Field(default="", description="Its status, present call and cost, in words.")
    line: Text = Field(default="", description="All of it in one line.")


class TurnStarted(Record):
    """A message or a slash command is being worked on."""

    type: Literal["turnStarted"] = "turnStarted"
    text: Text
    submission_id: str = ""


class Steered(Record):
    """A steering message entered the running turn."""

    type: Literal["steered"] = "steered"
    text: Text
    submission_id: str = ""


class TextDelta(Record):
    """More of the answer, or of a slash command's output."""

    type: Literal["text"] = "text"
    text: Text
    plain: bool = Field(default=False, description="Preformatted text, not Markdown.")


class ReasoningDelta(Record):
    """More of the model's reasoning."""

    type: Literal["reasoning"] = "reasoning"
    text: Text


class Retrying(Record):
    """The request failed and will be repeated; text and reasoning of the failed reply are void."""

    type: Literal["retrying"] = "retrying"
    reason: Text
    attempt: int
    seconds: float
    usage: Usage | None = Field(default=None, description="What the failed reply was billed.")


class Replied(Record):
    """One reply of the model is complete."""

    type: Literal["replied"] = "replied"
    usage: Usage | None


class ToolStarted(Record):
    """The model called a tool."""

    type: Literal["toolStarted"] = "toolStarted"
    call_id: Text
    name: Text
    arguments: Text
    summary: Text = Field(description="One line, such as `read a.py`.")


class ToolOutput(Record):
    """Live output of a running command."""

    type: Literal["toolOutput"] = "toolOutput"
    call_id: Text
    text: Text


class ToolEnded(Record):
    """A call has its result."""

    type: Literal["toolEnded"] = "toolEnded"
    call_id: Text
    name: Text
    text: Text
    is_error: bool
    diff: Text

    @classmethod
    def of(cls, result: ToolResult) -> "ToolEnded":
        return cls(**{name: getattr(result, name) for name in cls.model_fields if name != "type"})


class TodosChanged(Record):
    """The model rewrote its task list."""

    type: Literal["todos"] = "todos"
    items: tuple[Todo, ...]


class PromptChanged(Record):
    """A prompt is pending, or (null) no longer."""

    type: Literal["prompt"] = "prompt"
    prompt: Prompt | None


class QueueChanged(Record):
    """The messages that wait."""

    type: Literal["queue"] = "queue"
    queued: tuple[Queued, ...]


class ChangesChanged(Record):
    """The changes under review, after an edit, a keep or a revert, or typing that moved them."""

    type: Literal["changes"] = "changes"
    files: tuple[ChangedFile, ...]
    findings: tuple[Finding, ...] = ()


class ParallelChanged(Record):
    """What runs, and the project's tasks. Only a client that announces `sessions` gets this."""

    type: Literal["parallel"] = "parallel"
    running: tuple[ParallelWork, ...]
    tasks: tuple[ParallelWork, ...]


class SessionChanged(Record):
    """Another session or branch is current; a client that shows the history fetches it anew."""

    type: Literal["session"] = "session"
    previous: str | None = Field(default=None, description="The session that was left for it.")


class ItemChanged(Record):
    """An item was added at the end of the transcript, replaced in its place, or removed."""

    type: Literal["item"] = "item"
    action: Literal["add", "replace", "remove"]
    item: Item


class ItemText(Record):
    """More text for the end of an item's `text`."""

    type: Literal["itemText"] = "itemText"
    id: str
    text: Text


class Activity(Record):
    """What a turn has been waiting for, or (empty) that it no longer waits."""

    type: Literal["activity"] = "activity"
    text: Text


class Settled(Record):
    """A submission is stored, carried out or removed, so its sender may forget it."""

    type: Literal["settled"] = "settled"
    submission_id: str


class Notice(Record):
    """Something that the user should know, from nub itself."""

    type: Literal["notice"] = "notice"
    level: Literal["info", "warning"] = "info"
    text: Text
    code: str | None = Field(default=None, description="`brokenCode` for errors that edits left.")


class PlanReady(Record):
    """`/plan` has saved a plan, which the user may edit before `/approve`."""

    type: Literal["planReady"] = "planReady"
    path: Text


class TurnEnded(Record):
    """The last event of a turn."""

    type: Literal["turnEnded"] = "turnEnded"
    reason: Literal["done", "cancelled", "error"]
    error: Text | None = None
    code: str | None = Field(default=None, description="Of the error, such as `noModel`.")
    usage_error: bool = Field(default=False, description="Wrong usage or configuration.")
    returned: tuple[Text, ...] = Field(default=(), description="Texts that were not sent.")
    returned_ids: tuple[str, ...] = Field(default=(), description="Their submissions' ids.")
    taken_back: Text = Field(default="", description="By `/rewind`; it belongs in the input.")


Event = (
    TurnStarted
    | Steered
    | TextDelta
    | ReasoningDelta
    | Retrying
    | Replied
    | ToolStarted
    | ToolOutput
    | ToolEnded
    | TodosChanged
    | PromptChanged
    | QueueChanged
    | ChangesChanged
    | SessionChanged
    | Notice
    | PlanReady
    | TurnEnded
    | ItemChanged
    | ItemText
    | Activity
    | ParallelChanged
    | Settled
)

Emit = Callable[[Event], None]
"""A function that takes an event. It never blocks and never raises."""


def warning(text: str) -> Notice:
    return Notice(level="warning", text=text)
