"""What one layer of configuration may say."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, PositiveFloat, PositiveInt, field_validator

from nub_lsp.config.endpoint import Endpoint
from nub_lsp.config.hooks import Hook
from nub_lsp.config.language_server import LanguageServerEntry
from nub_lsp.config.mcp import McpServer
from nub_lsp.config.path_pattern import PathPattern
from nub_lsp.config.section import Section
from nub_lsp.core.spelling import nearest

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
    "symbol",
    "job",
    "task",
    "move",
    "delete",
    "apply_patch",
    "fetch",
    "report_finding",
)
# These follow `edit` and `write` together, in permissions and in profiles. The last is what a
# language server proposes, for `symbol` or `move`.
FILE_OPERATIONS = ("move", "delete", "apply_patch", "rename")

Mode = Literal["auto", "ask", "deny"]


def may_name_tools(key: str) -> bool:
    """Tell whether a key is a built-in tool, an MCP tool or a glob."""
    return key in BUILT_IN_TOOLS or key.startswith("mcp__") or bool(set(key) & set("*?["))


def _host_pattern(pattern: str) -> str:
    if "/" in pattern or pattern.count(":") == 1:  # in a deny list, it would silently match nothing
        raise ValueError("must be a host's name or a glob, without a scheme, port or path")
    return pattern


HostPattern = Annotated[str, AfterValidator(_host_pattern)]


class Permissions(Section):
    """The `[permissions]` table. Any further key is a tool's name or a glob, set to a mode."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Mode]

    deny_paths: tuple[PathPattern, ...] = ()
    deny_bash: tuple[str, ...] = ()
    allow_bash: tuple[str, ...] | None = None
    deny_hosts: tuple[HostPattern, ...] = ()
    allow_hosts: tuple[HostPattern, ...] | None = None
    pass_env: tuple[str, ...] | None = None
    sandbox: Literal["off", "workspace"] | None = None
    sandbox_network: bool | None = None
    sandbox_write: tuple[Annotated[str, Field(pattern="^[^\x00]+$")], ...] = ()

    @property
    def modes(self) -> dict[str, Mode]:
        return self.__pydantic_extra__


class Check(Section):
    """A command that runs after a turn has changed a file that matches `paths`."""

    paths: tuple[PathPattern, ...] = ("*",)
    run: str = Field(min_length=1, pattern="^[^\x00]*$")
    timeout: PositiveFloat = 600


class Profile(Section):
    """A named choice of model and tools. A list of names or globs that is left out keeps all."""

    model: str | None = None
    effort: str | None = None
    tools: tuple[str, ...] | None = None
    mcp: tuple[str, ...] | None = None
    skills: tuple[str, ...] | None = None
    permissions: Permissions | None = None

    @field_validator("tools")
    @classmethod
    def _known_tools(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        for name in names or ():
            if not may_name_tools(name):
                hint = nearest(name, BUILT_IN_TOOLS)
                raise ValueError(f"there is no tool `{name}`; the nearest is `{hint}`")
        return names


class Layer(Section):
    """The settings from one source, such as a file."""

    version: int = VERSION
    model: str | None = None
    compaction_model: str | None = None
    effort: str | None = None
    max_steps: PositiveInt | None = None
    max_cost: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    default_profile: str | None = None
    endpoint: tuple[Endpoint, ...] = ()
    mcp: tuple[McpServer, ...] = ()
    check: tuple[Check, ...] = ()
    hook: tuple[Hook, ...] = ()
    language_server: tuple[LanguageServerEntry, ...] = ()
    permissions: Permissions | None = None
    profile: dict[str, Profile] = Field(default_factory=dict)

    @field_validator("endpoint", "mcp", "language_server")
    @classmethod
    def _distinct_names(cls, tables: tuple[Any, ...]) -> tuple[Any, ...]:
        names = [table.name for table in tables]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f'two are named "{twice}"; rename one')
        return tables
