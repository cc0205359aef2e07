"""The conversation in nub's own terms. Adapters translate it at the model call."""

from typing import Annotated, Literal

from pydantic import Field

from nub_lsp.core.record import Json, Record, Text


class Image(Record):
    media_type: str
    data: str = Field(description="Base64.")


class Usage(Record):
    input: int = Field(default=0, description="All prompt tokens, the cached ones too.")
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float | None = Field(default=None, description="US dollars, where the price is known.")

    def __add__(self, other: "Usage") -> "Usage":
        """Add two usages. A total has a cost only if every part that used tokens has one."""
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        if any(part.cost is None and (part.input or part.output) for part in (self, other)):
            costs = []
        return Usage(
            input=self.input + other.input,
            output=self.output + other.output,
            cache_read=self.cache_read + other.cache_read,
            cache_write=self.cache_write + other.cache_write,
            cost=sum(costs) if costs else None,
        )


class Todo(Record):
    text: Text
    status: Literal["pending", "in_progress", "done"] = "pending"


class ToolSpec(Record):
    name: str
    description: Text
    parameters: Json


class ToolCall(Record):
    id: Text
    name: Text
    arguments: Text = Field(description="As the model wrote them, so perhaps not valid JSON.")
    opaque: Json = Field(default={}, description="What the provider wants back on this call.")


class UserMessage(Record):
    role: Literal["user"] = "user"
    text: Text = Field(default="", description="What the user typed; empty in a note from nub.")
    context: tuple[Text, ...] = Field(default=(), description="Attachments and nub's notes.")
    images: tuple[Image, ...] = ()
    situation: Text = Field(default="", description="The date and git's state, when they are news.")

    @property
    def content(self) -> str:
        """Return all the text that the model gets."""
        return "\n\n".join(filter(None, (self.text, *self.context, self.situation)))


Stop = Literal["done", "length", "refused", "cancelled", "unknown"]


class AssistantMessage(Record):
    role: Literal["assistant"] = "assistant"
    text: Text = ""
    reasoning: Text = ""
    calls: tuple[ToolCall, ...] = ()
    stop: Stop = "done"
    model: str = Field(default="", description="ENDPOINT/MODEL; only it gets `opaque` back.")
    opaque: tuple[Json, ...] = Field(default=(), description="The provider's reasoning blocks.")
    usage: Usage | None = None


class ToolResult(Record):
    role: Literal["tool"] = "tool"
    call_id: Text
    name: Text
    text: Text
    is_error: bool = False
    images: tuple[Image, ...] = ()
    diff: Text = Field(default="", description="For display; the model does not get it.")
    changed: Text = Field(default="", description="The file that the call edited.")
    changed_files: tuple[Text, ...] = Field(
        default=(), description="The first 200 files that it changed, by a command too."
    )
    todos: tuple[Todo, ...] | None = Field(default=None, description="Set when the list changed.")
    child_session: str | None = Field(default=None, description="Of the call's subagent.")
    exit_status: int | None = Field(default=None, description="Of a command that has ended.")

    @classmethod
    def failure(cls, call: ToolCall, text: str) -> "ToolResult":
        return cls(call_id=call.id, name=call.name, text=text, is_error=True)


Message = Annotated[UserMessage | AssistantMessage | ToolResult, Field(discriminator="role")]
