"""The items of a transcript. The agent makes them, and front ends only draw them."""

from typing import Annotated, Literal

from pydantic import Field

from nub_lsp.core.messages import Todo
from nub_lsp.core.record import Record, Text

CallStatus = Literal["pending", "running", "done", "failed", "interrupted"]
CallEffect = Literal["read", "edit", "run", "ask", "none"]


class _Item(Record):
    id: str = Field(description="The same while it is live and after the session is reopened.")
    text: Text = ""
    transient: bool = Field(default=False, description="A reopened session will not have it.")


class UserItem(_Item):
    """What the user sent. Its id is that of the submission."""

    kind: Literal["user"] = "user"
    attachments: tuple[Text, ...] = Field(default=(), description="Their names.")
    returned: bool = Field(default=False, description="It was handed back without being sent.")
    node: str | None = None


class ReplyItem(_Item):
    """What the model answered, in Markdown."""

    kind: Literal["reply"] = "reply"
    streaming: bool = False
    node: str | None = None


class ReasoningItem(_Item):
    """What the model thought before it answered."""

    kind: Literal["reasoning"] = "reasoning"
    streaming: bool = False


class CallItem(_Item):
    """A tool call. Its text is the live output while it runs, and then the result."""

    kind: Literal["call"] = "call"
    name: Text
    title: Text = Field(description="One line, such as `read a.py`.")
    subject: Text = Field(default="", description="The title without the name.")
    arguments: Text = ""
    effect: CallEffect = "none"
    paths: tuple[Text, ...] = Field(default=(), description="Absolute; what it reads or writes.")
    status: CallStatus = "pending"
    diff: Text = ""
    todos: tuple[Todo, ...] | None = Field(default=None, description="Set if it rewrote the list.")
    child_session: str | None = Field(default=None, description="Of its subagent, once it ends.")
    exit_status: int | None = Field(default=None, description="Of a command that has ended.")


class CheckItem(_Item):
    """A run of one of the project's checks. Its text is the command's output."""

    kind: Literal["check"] = "check"
    command: Text
    status: CallStatus = "running"
    exit_status: int | None = None


class OutputItem(_Item):
    """What a slash command printed. The text is preformatted, and holds a table's rows too."""

    kind: Literal["output"] = "output"
    format: Literal["text", "table", "diff"] = "text"
    rows: tuple[tuple[Text, ...], ...] = ()


def output_id(call_id: str) -> str:
    """Return the id of the item that holds the output of a `/run`."""
    return f"{call_id}:output"


class NoticeItem(_Item):
    """Something that nub itself tells the user."""

    kind: Literal["notice"] = "notice"
    level: Literal["info", "warning"] = "info"
    code: str | None = Field(default=None, description="`cancelled` or `interrupted`.")


class ErrorItem(_Item):
    """Why a turn failed."""

    kind: Literal["error"] = "error"
    code: str | None = Field(default=None, description="`noModel` or `authentication`.")


Item = Annotated[
    UserItem
    | ReplyItem
    | ReasoningItem
    | CallItem
    | CheckItem
    | OutputItem
    | NoticeItem
    | ErrorItem,
    Field(discriminator="kind"),
]
