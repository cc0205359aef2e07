"""What one layer of configuration may say."""

from typing import Any, Literal

from pydantic import ConfigDict, Field, PositiveFloat, PositiveInt, field_validator

from nub_lsp.config.endpoint import Endpoint
from nub_lsp.config.mcp import McpServer
from nub_lsp.config.section import Section

VERSION = 1
BUILT_IN_TOOLS = (
    "read",
    "glob",
    "grep",
    "write",
    "edit",
    "bash",
    "todo",
    "question",
    "read_skill",
    "diagnostics",
    "job",
)

Mode = Literal["auto", "ask", "deny"]


class Permissions(Section):
    """Any further key is a tool's name or a glob, and its value a mode."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Mode]

    deny_paths: tuple[str, ...] = ()
    deny_bash: tuple[str, ...] = ()
    allow_bash: tuple[str, ...] | None = None
    pass_env: tuple[str, ...] | None = None
    sandbox: Literal["off", "workspace"] | None = None
    sandbox_network: bool | None = None

    @property
    def modes(self) -> dict[str, Mode]:
        return self.__pydantic_extra__


class Check(Section):
    paths: tuple[str, ...] = ("*",)
    run: str = Field(min_length=1, pattern="^[^\x00]*$")
    timeout: PositiveFloat = 600


class Profile(Section):
    """Each list holds names or globs; one that is left out keeps everything."""

    model: str | None = None
    tools: tuple[str, ...] | None = None
    mcp: tuple[str, ...] | None = None
    skills: tuple[str, ...] | None = None
    permissions: Permissions | None = None


class Layer(Section):
    version: int = VERSION
    model: str | None = None
    compaction_model: str | None = None
    effort: str | None = None
    max_steps: PositiveInt | None = None
    default_profile: str | None = None
    endpoint: tuple[Endpoint, ...] = ()
    mcp: tuple[McpServer, ...] = ()
    check: tuple[Check, ...] = ()
    permissions: Permissions | None = None
    profile: dict[str, Profile] = Field(default_factory=dict)

    @field_validator("endpoint", "mcp")
    @classmethod
    def _distinct_names(cls, tables: tuple[Any, ...]) -> tuple[Any, ...]:
        names = [table.name for table in tables]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f'two are named "{twice}"; rename one')
        return tables
