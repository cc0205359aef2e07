"""Every `nub/*` message, declared once. `python -m nub_lsp.lsp.schema` prints it as JSON Schema."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from nub_lsp.agent.api import Completion, HistoryEntry, Row, State, Summary
from nub_lsp.core.events import Delivery
from nub_lsp.core.items import Item
from nub_lsp.core.messages import Image
from nub_lsp.core.record import Record, Text
from nub_lsp.lsp.rpc.params import Range


class Nothing(Record):
    pass


class InSession(Record):
    session_id: str | None = Field(default=None, description="Without it, the current session.")


class Attachment(Record):
    """A file or a range of it, a text, or an image."""

    uri: str | None = None
    range: Range | None = None
    content: Text | None = Field(
        default=None,
        description="The whole lines of `range`, when they were attached. Without it, as sent.",
    )
    text: Text | None = None
    image: Image | None = None


class PromptParams(InSession):
    text: Text
    id: str | None = Field(
        default=None,
        pattern=r"^[A-Za-z0-9_-]{1,64}$",
        description="For the submission; without it, nub makes one. A session takes each once.",
    )
    attachments: tuple[Attachment, ...] = ()
    typed: bool = Field(default=False, description="In an input box, so a leading `!` is `/run`.")
    delivery: Delivery = Field(
        default="steer", description="If a turn is running. Steering answers an open question."
    )
    focus: Attachment | None = Field(
        default=None, description="The current file and selection, where the client knows best."
    )


class PromptResult(Record):
    session_id: str
    submission_id: str = ""
    held: bool = Field(
        default=False, description="It will be named in a `settled` event, or be handed back."
    )


class CancelParams(InSession):
    pass


class Returned(Record):
    returned: tuple[str, ...] = Field(description="The queued texts, which will not be sent.")
    returned_ids: tuple[str, ...] = Field(default=(), description="Their submissions' ids.")


class AnswerParams(Record):
    prompt_id: str
    answer: Text = Field(description="One of its choices or, for a question, any text.")
    reason: Text | None = Field(default=None, description="With `Deny`: the model is told.")
    rule: Text | None = Field(
        default=None, description="With `Always allow`: in place of the prompt's `editableRule`."
    )


class AnswerResult(Record):
    accepted: bool = Field(description="False when that prompt is no longer pending.")


class DequeueParams(InSession):
    id: str | None = Field(default=None, description="Without it, all.")


class HistoryParams(InSession):
    before: str | None = Field(default=None, description="A node; without it, the latest page.")
    limit: int = Field(default=100, ge=1)


class HistoryResult(Record):
    entries: tuple[HistoryEntry, ...] = Field(description="The oldest first.")
    more: bool


class TranscriptParams(InSession):
    before: str | None = Field(default=None, description="An item; without it, the latest page.")
    limit: int = Field(default=100, ge=1)


class TranscriptResult(Record):
    items: tuple[Item, ...] = Field(description="The oldest first.")
    more: bool


class SessionsResult(Record):
    sessions: tuple[Summary, ...] = Field(description="The latest first.")


class TreeResult(Record):
    rows: tuple[Row, ...]
    messages: tuple[Row, ...] = Field(
        default=(), description="The user's, the latest first, for `/rewind NODE --before`."
    )


class CompleteParams(InSession):
    text: str = Field(description="The input up to the cursor.")


class CompleteResult(Record):
    items: tuple[Completion, ...]


ReviewAction = Literal["keep", "revert", "fix", "dismiss"]


class ReviewParams(InSession):
    action: ReviewAction = Field(description="The last two take a finding, with its id in `hunk`.")
    uri: str | None = Field(default=None, description="Without it, all files.")
    hunk: str | None = Field(default=None, description="Without it, all of the file's.")


class InstructParams(InSession):
    uri: str
    line: int = Field(description="From 0.")
    source: Text = Field(description="The comment with its delimiters.")
    instruction: Text
    background: bool = Field(default=False, description="Have it done as a background task.")


class OriginalParams(Record):
    uri: str


class OriginalResult(Record):
    text: Text


class Uris(Record):
    uris: tuple[str, ...]


class Failed(Record):
    failed: tuple[str, ...]


class DiagnosticsParams(Record):
    uris: tuple[str, ...] | None = Field(default=None, description="Without it, all files.")
    check: tuple[str, ...] = Field(
        default=(), description="With `symbols`: have these checked too, even if they are closed."
    )
    milliseconds: int = Field(default=1000, description="How long those checks may take.")


class ForeignDiagnostic(Record):
    range: Range
    message: Text
    severity: int | None = None
    source: Text | None = None

    @property
    def described(self) -> str:
        return f"{self.message} ({self.source})" if self.source else self.message


class FileDiagnostics(Record):
    uri: str
    version: int | None = None
    diagnostics: tuple[ForeignDiagnostic, ...]


class DiagnosticsResult(Record):
    files: tuple[FileDiagnostics, ...] = Field(description="A file left out is unknown.")


class SymbolsParams(Record):
    uri: str = Field(description="The file whose language server is to be asked.")
    method: str = Field(description="Of LSP.")
    params: dict[str, Any] = Field(description="Of that method, with a `position` in UTF-16.")
    columns: dict[str, int] = Field(description="The position's `character` in each encoding.")
    milliseconds: int = Field(description="How long to wait for a server that is still indexing.")


class SymbolsResult(Record):
    server: Text | None = Field(default=None, description="Its name. Without it, there is none.")
    result: Any = Field(default=None, description="As LSP defines it for the method.")
    error: Text | None = None
    encoding: Literal["utf-8", "utf-16", "utf-32"] = "utf-16"
    indexing: bool = False


@dataclass(frozen=True)
class Method:
    """One request: its shapes, a summary for the manual, and which side answers it."""

    params: type[Record]
    result: type[Record]
    summary: str
    receiver: Literal["server", "client"] = "server"


METHODS = {
    "prompt": Method(PromptParams, PromptResult, "Send a message or a slash command."),
    "cancel": Method(CancelParams, Returned, "Stop the turn, or refuse a prompt outside one."),
    "answer": Method(AnswerParams, AnswerResult, "Answer the pending prompt."),
    "state": Method(InSession, State, "All that a client shows."),
    "dequeue": Method(DequeueParams, Returned, "Take queued messages back."),
    "history": Method(HistoryParams, HistoryResult, "A page of the current branch."),
    "transcript": Method(TranscriptParams, TranscriptResult, "A page of the items to draw."),
    "sessions": Method(Nothing, SessionsResult, "The project's sessions."),
    "tree": Method(InSession, TreeResult, "A session's nodes."),
    "complete": Method(CompleteParams, CompleteResult, "Commands, skills and `@files`."),
    "review": Method(ReviewParams, Nothing, "Keep or revert changes; a `changes` event follows."),
    "original": Method(OriginalParams, OriginalResult, "A file without the changes under review."),
    "instruct": Method(InstructParams, PromptResult, "Do what a `nub:` comment says."),
    "save": Method(Uris, Failed, "Save these, without running formatters.", "client"),
    "reload": Method(Uris, Failed, "Reload these from the disk.", "client"),
    "diagnostics": Method(DiagnosticsParams, DiagnosticsResult, "Other servers'.", "client"),
    "symbols": Method(SymbolsParams, SymbolsResult, "Relay a request to another server.", "client"),
}
