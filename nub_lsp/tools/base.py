"""What a tool is, and what it works with."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, ClassVar, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, ConfigDict

from nub_lsp.config.places import Project, real
from nub_lsp.context.skills import Skill
from nub_lsp.core.messages import Image, Todo, ToolSpec
from nub_lsp.core.ports import LanguageServices, User, Workspace
from nub_lsp.core.record import Json
from nub_lsp.languages.pool import TurnLanguages
from nub_lsp.policy.effects import Effects
from nub_lsp.policy.policy import Policy
from nub_lsp.tools.arguments import read_arguments
from nub_lsp.tools.schema import schema_of
from nub_lsp.workspace.files import SessionFiles
from nub_lsp.workspace.names import as_on_disk
from nub_lsp.workspace.seen import SeenFiles
from nub_lsp.workspace.shell.shell import Launch, Shell

MAX_RESULT_CHARACTERS = 52_000


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return text


SystemText = Annotated[str, AfterValidator(_without_nul)]
"""An argument that is passed to the operating system, such as a path or a command."""


def judged_path(project: Project, name: str) -> Path:
    """Return the path that the policy judges: spelt as on disk, with links not followed."""
    path = project.absolute(name)
    return path if project.name_problem(path) else as_on_disk(path)


async def _outside_the_pipeline(*arguments: object) -> "Outcome":
    raise RuntimeError("this is possible only in a running call")


class Assignment(NamedTuple):
    """What a subagent is asked to do."""

    description: str
    prompt: str
    kind: str


Spawn = Callable[[Assignment, Callable[[str], None]], Awaitable["Outcome"]]
"""Runs a subagent to its end, and reports its progress to the given function."""


class ToolContext(NamedTuple):
    """All that a tool works with."""

    project: Project
    policy: Policy
    workspace: Workspace
    files: SessionFiles
    seen: SeenFiles
    language_services: LanguageServices
    languages: TurnLanguages
    shell: Shell
    launch: Launch
    user: User
    skills: Mapping[str, Skill]
    max_result_characters: int = MAX_RESULT_CHARACTERS  # less where the window is small
    on_output: Callable[[str], None] = lambda text: None  # live output of the running call
    # Sends an action through the pipeline, for a call that learns of its effects as it runs.
    run_nested: "Callable[[Action], Awaitable[Outcome]]" = _outside_the_pipeline
    # Only judges further effects of the running call, and raises ToolError if they are refused.
    authorize: "Callable[[Action, Effects], Awaitable[object]]" = _outside_the_pipeline
    spawn: Spawn | None = None

    def absolute(self, name: str) -> Path:
        return judged_path(self.project, name)

    def locate(self, name: str) -> Path:
        """Return the file that a name leads to, with links followed."""
        return real(self.absolute(name))

    def redact(self, text: str) -> str:
        """Return the text without the user's API keys."""
        for key in self.launch.keys:
            text = text.replace(key, "[key removed]")
        return text


class Outcome(NamedTuple):
    """The result of a call. The model gets its text and images, and the user sees the rest."""

    text: str
    is_error: bool = False
    diff: str = ""
    changed: tuple[Path, ...] = ()  # by the tool itself; a checkpoint finds a command's changes
    waited: bool = False  # on a job that was still running
    images: tuple[Image, ...] = ()
    todos: tuple[Todo, ...] | None = None
    child_session: str | None = None  # of the subagent that did the work
    exit_status: int | None = None  # of a command that has ended


class Action(BaseModel):
    """One call. A subclass's fields are its tool's arguments, its docstring the description."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    tool: ClassVar[str]
    preview_format: ClassVar[Literal["text", "diff"]] = "text"

    _ignored: Sequence[str] = ()  # the unknown arguments that it was called with

    @classmethod
    def in_own_words(cls, arguments: Json) -> Json:
        """Return the model's arguments, with any habits from other agents' tools translated."""
        return arguments

    @property
    def note(self) -> str:
        """A line for the end of the result that names the ignored arguments, if there are any."""
        names = ", ".join(f"`{name}`" for name in self._ignored)
        return f"\n[ignored, as {self.tool} has no such argument: {names}]" if names else ""

    @property
    def subject(self) -> str:
        """What the call acts on, as shown in its title."""
        return ""

    def effects(self, project: Project) -> Effects:
        """Declare what the call will do, for the policy to judge before it runs."""
        return Effects()

    async def preview(self, context: ToolContext) -> str:
        """Return all that the user would be approving, to show when they are asked."""
        return self.model_dump_json(exclude_unset=True)

    async def run(self, context: ToolContext) -> Outcome:
        """Carry the call out. A ToolError becomes a failed result for the model."""
        raise NotImplementedError


class Tool(NamedTuple):
    """Describes a tool to the model, and turns the model's arguments into an action."""

    spec: Callable[[], ToolSpec]  # built on demand, as a resumed session has it stored
    parse: Callable[[Json], Action]  # raises ToolError

    @classmethod
    def of(cls, action: type[Action]) -> "Tool":
        return cls(lambda: _spec(action), lambda arguments: _parse(action, arguments))


@cache
def _spec(action: type[Action]) -> ToolSpec:
    description = " ".join((action.__doc__ or "").split())
    return ToolSpec(name=action.tool, description=description, parameters=schema_of(action))


def _parse(action: type[Action], arguments: Json) -> Action:
    parsed, ignored = read_arguments(action, action.tool, action.in_own_words(arguments))
    parsed._ignored = ignored
    return parsed
