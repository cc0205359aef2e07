"""The lines of a session file."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import Field

from nub_lsp.core.items import CallEffect
from nub_lsp.core.messages import Message, ToolSpec, Usage
from nub_lsp.core.record import Record, Text

VERSION = 1


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def number_of(node: str | None) -> int:
    """Return a node's number. Numbers count up through a session, across its branches."""
    return int(node[1:]) if node else 0


class Header(Record):
    version: int = VERSION
    id: str
    title: Text = ""
    created: str = Field(default_factory=now)


class _Node(Record):
    # These two come first on each line, where they are found without parsing it.
    id: str = Field(default="", pattern=r"^n\d+$")
    parent: str | None = None
    time: str = Field(default_factory=now)


class CallLabel(Record):
    """How a call is shown. Its paths start from the project's root."""

    title: Text
    effect: CallEffect = "none"
    paths: tuple[Text, ...] = ()


class CheckResult(Record):
    id: str
    command: Text
    passed: bool
    output: Text = ""
    exit_status: int | None = None


CommandResult = CheckResult  # of the user's own command


class Ending(Record):
    """Why a turn did not end well."""

    reason: Literal["cancelled", "error"]
    error: Text | None = None
    code: str | None = None


INTERRUPTED = Ending(reason="cancelled", code="interrupted")  # by the end of the process


class Setup(_Node):
    """The fixed start of every request from here on."""

    type: Literal["setup"] = "setup"
    system: Text
    tools: tuple[ToolSpec, ...]
    basis: str  # the user's choices that it was made for
    parts: dict[Text, str]  # a digest of each part of `system`


class MessageNode(_Node):
    type: Literal["message"] = "message"
    message: Message
    parts: dict[Text, str] | None = None  # all digests anew, where the message updates the setup
    instructions: dict[Text, str] | None = None  # a digest by file, for each note of the message
    # These are only for display, and sessions of the first release lack them.
    submission: str | None = None
    attachments: tuple[Text, ...] | None = None  # their names
    labels: tuple[CallLabel, ...] | None = None  # one for each of a reply's calls
    command: Text | None = None  # that began its turn, if that was read-only; /retry repeats it
    window: int | None = None  # the model's context window, at a reply
    ran: CommandResult | None = None  # set if the message tells of the user's own command


class Compaction(_Node):
    """Stands in for the messages before `keep_from`, or for all before it."""

    type: Literal["compaction"] = "compaction"
    summary: Text
    keep_from: str | None = None
    usage: Usage | None = None


class MarkNode(_Node):
    """Moves the head to its parent, and may record a choice, a check or the end of a turn."""

    type: Literal["mark"] = "mark"
    model: Text | None = None
    profile: Text | None = None
    effort: Text | None = None
    usage: Usage | None = None  # of a reply that was billed and then discarded
    check: CheckResult | None = None
    ending: Ending | None = None


Node = Annotated[Setup | MessageNode | Compaction | MarkNode, Field(discriminator="type")]


def usage_of(node: Node) -> Usage | None:
    """Return what was billed for a node."""
    if node.type == "message":
        return node.message.usage if node.message.role == "assistant" else None
    return None if node.type == "setup" else node.usage
