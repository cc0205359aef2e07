"""What a tool is, and what it works with."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from nub_lsp.config.places import Project, real
from nub_lsp.context.skills import Skill
from nub_lsp.core.errors import ToolError
from nub_lsp.core.messages import Image, Todo, ToolSpec
from nub_lsp.core.ports import User
from nub_lsp.core.record import Json
from nub_lsp.policy.policy import Access, Policy
from nub_lsp.workspace.files import Files
from nub_lsp.workspace.names import as_on_disk
from nub_lsp.workspace.shell.shell import Launch, Shell

MAX_RESULT_CHARACTERS = 52_000
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return text


SystemText = Annotated[str, AfterValidator(_without_nul)]


class ToolContext(NamedTuple):
    project: Project
    policy: Policy
    files: Files
    shell: Shell
    launch: Launch
    user: User
    skills: Mapping[str, Skill]
    max_result_characters: int = (
        MAX_RESULT_CHARACTERS  # for one result; less where the window is small
    )
    on_output: Callable[[str], None] = lambda text: None  # live output of the running call

    def absolute(self, name: str) -> Path:
        """Returns the path that the policy judges: spelt as on disk, with links not followed."""
        return as_on_disk(self.project.absolute(name))

    def locate(self, name: str) -> Path:
        return real(self.absolute(name))

    def redact(self, text: str) -> str:
        for key in self.launch.keys:
            text = text.replace(key, "[key removed]")
        return text


class Outcome(NamedTuple):
    text: str
    is_error: bool = False
    diff: str = ""
    changed: str = ""  # the file's name
    images: tuple[Image, ...] = ()
    todos: tuple[Todo, ...] | None = None


class Action(BaseModel):
    """One call. A subclass's fields are its tool's arguments, its docstring the description."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    tool: ClassVar[str]
    concurrent: ClassVar[bool] = False  # it only reads, so it may run beside others that do

    @property
    def subject(self) -> str:
        """What it acts on, for display."""
        return ""

    def access(self, context: ToolContext) -> Access:
        return Access()

    async def preview(self, context: ToolContext) -> str:
        """All that the user would be approving."""
        return self.model_dump_json(exclude_unset=True)

    async def run(self, context: ToolContext) -> Outcome:
        raise NotImplementedError


class Tool(NamedTuple):
    spec: Callable[[], ToolSpec]  # a resumed session has it stored, and never asks
    parse: Callable[[Json], Action]  # raises ToolError

    @classmethod
    def of(cls, action: type[Action]) -> "Tool":
        return cls(lambda: _spec(action), lambda arguments: _parse(action, arguments))


def _spec(action: type[Action]) -> ToolSpec:
    description = " ".join((action.__doc__ or "").split())
    return ToolSpec(name=action.tool, description=description, parameters=_schema(action))


def _schema(kind: Any, description: str | None = None) -> Json:
    """Only the keywords that every server keeps. pydantic's own has more, and is slow to make."""
    about = {"description": description} if description else {}
    if get_origin(kind) is tuple:
        return {"type": "array", **about, "items": _schema(get_args(kind)[0])}
    if get_origin(kind) is Literal:
        return {"type": "string", **about, "enum": list(get_args(kind))}
    if not issubclass(kind, BaseModel):
        return {"type": _JSON_TYPES[kind], **about}
    fields = kind.model_fields.items()
    required = [name for name, field in fields if field.is_required()]
    return {
        "type": "object",
        **({"required": required} if required else {}),
        "properties": {
            name: _schema(field.annotation, field.description) for name, field in fields
        },
    }


def _parse(action: type[Action], arguments: Json) -> Action:
    try:
        # Many models send null for an argument that they mean to leave out.
        return action.model_validate({k: v for k, v in arguments.items() if v is not None})
    except ValidationError as error:
        problems = "; ".join(map(_problem, error.errors()))
        fields = action.model_fields.items()
        usage = ", ".join(name + "?" * (not field.is_required()) for name, field in fields)
        raise ToolError(f"bad arguments: {problems}. Call {action.tool}({usage}).") from None


def _problem(error: Any) -> str:
    name = ".".join(map(str, error["loc"]))
    known = {"missing": "is missing", "extra_forbidden": "is not an argument"}
    said = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"`{name}` {known.get(error['type'], said)}"
