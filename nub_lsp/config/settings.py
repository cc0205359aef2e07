"""The layers folded into the settings of one turn."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple, TypeVar

from nub_lsp.config.endpoint import Endpoint
from nub_lsp.config.hooks import Hook
from nub_lsp.config.imported.rules import RuleList
from nub_lsp.config.imported.settings_files import SettingsFile
from nub_lsp.config.language_server import LanguageServerEntry
from nub_lsp.config.mcp import McpServer
from nub_lsp.config.schema import FILE_OPERATIONS, Check, Layer, Mode, Permissions, Profile
from nub_lsp.core.errors import UsageError

MAX_STEPS = 100
FULL_PROFILE = "default"
BUILT_IN_PROFILES = {
    FULL_PROFILE: {},
    "plan": {
        "tools": ["read", "glob", "grep", "todo", "question", "read_skill", "diagnostics"],
        "mcp": [],
    },
}

T = TypeVar("T")
Named = TypeVar("Named", Endpoint, McpServer, LanguageServerEntry)


class Rules(NamedTuple):
    """The `[permissions]` tables of all layers, combined."""

    modes: tuple[Mapping[str, Mode], ...] = ()
    deny_paths: tuple[str, ...] = ()
    deny_bash: tuple[str, ...] = ()
    allow_bash: tuple[str, ...] = ()
    deny_hosts: tuple[str, ...] = ()
    allow_hosts: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()
    sandbox: str = "off"
    sandbox_network: bool = False
    sandbox_write: tuple[str, ...] = ()
    # The rules in Claude Code's settings.
    denied: RuleList = RuleList()
    asked: RuleList = RuleList()
    allowed: RuleList = RuleList()

    @classmethod
    def of(cls, tables: Iterable[Permissions | None]) -> "Rules":
        """Combine tables: deny lists add up, and for the rest the last one wins."""
        present = [table for table in tables if table]
        return cls(
            modes=tuple(table.modes for table in present),
            deny_paths=tuple(pattern for table in present for pattern in table.deny_paths),
            deny_bash=tuple(pattern for table in present for pattern in table.deny_bash),
            allow_bash=_last(table.allow_bash for table in present) or (),
            deny_hosts=tuple(pattern for table in present for pattern in table.deny_hosts),
            allow_hosts=_last(table.allow_hosts for table in present) or (),
            pass_env=_last(table.pass_env for table in present) or (),
            sandbox=_last(table.sandbox for table in present) or "off",
            sandbox_write=tuple(name for table in present for name in table.sandbox_write),
            sandbox_network=_last(table.sandbox_network for table in present) or False,
        )

    def mode(self, tool: str) -> Mode | None:
        """Return a tool's mode, if it has one. Imported rules tighten it, or fill a gap."""
        configured = self._configured_mode(tool)
        if configured == "deny" or selected(tool, self.denied.tools):
            return "deny"
        if selected(tool, self.asked.tools):
            return "ask"
        if configured is None and selected(tool, self.allowed.tools):
            return "auto"
        return configured

    def _configured_mode(self, tool: str) -> Mode | None:
        """Return a tool's mode, or None if no layer sets it.

        The later layer wins. Within one, a name beats a glob, and a longer glob a shorter. `write`
        follows `edit` unless a layer names it, and `symbol` follows `grep`.
        """
        if tool == "symbol" and not any("symbol" in modes for modes in self.modes):
            return self.mode("grep")  # it shows the same lines
        names = [tool]
        if tool == "write" and not any("write" in modes for modes in self.modes):
            names = ["edit", "write"]
        for modes in reversed(self.modes):
            if names[0] in modes:
                return modes[names[0]]
            if globs := [key for key in modes if any(fnmatchcase(name, key) for name in names)]:
                return modes[max(globs, key=len)]
        return None


class Settings(NamedTuple):
    """What holds for one turn, whichever layer it came from."""

    model: str | None
    compaction_model: str | None
    effort: str | None
    max_steps: int
    max_cost: float | None  # US dollars for one turn
    endpoints: tuple[Endpoint, ...]
    mcp: tuple[McpServer, ...]
    checks: tuple[Check, ...]
    language_servers: tuple[LanguageServerEntry, ...]
    rules: Rules
    profile_name: str
    profiles: Mapping[str, Profile]
    warnings: tuple[str, ...] = ()  # about what was skipped while reading
    hooks: tuple[Hook, ...] = ()
    imported: tuple[SettingsFile, ...] = ()

    @property
    def profile(self) -> Profile:
        return self.profiles[self.profile_name]

    @property
    def is_read_only(self) -> bool:
        """Tell whether this is the built-in plan profile, whose commands may only read."""
        return self.profile_name == "plan" and self.profile == Profile.model_validate(
            BUILT_IN_PROFILES["plan"]
        )

    @property
    def servers(self) -> list[McpServer]:
        """List the MCP servers that the profile keeps, by name, so that their order is stable."""
        kept = [server for server in self.mcp if selected(server.name, self.profile.mcp)]
        return sorted(kept, key=lambda server: server.name)


def fold(files: Sequence[Layer], overrides: Sequence[Layer]) -> Settings:
    """Combine layers into settings. The chosen profile ranks between `files` and `overrides`."""
    layers = [*files, *overrides]
    profiles = {name: Profile.model_validate(data) for name, data in BUILT_IN_PROFILES.items()}
    for layer in layers:
        profiles |= layer.profile
    name = _last(layer.default_profile for layer in layers) or FULL_PROFILE
    if name not in profiles:
        raise UsageError(f'there is no profile "{name}"; choose from {", ".join(profiles)}')
    chosen: list[Layer | Profile] = [*files, profiles[name], *overrides]
    return Settings(
        model=_last(layer.model for layer in chosen),
        compaction_model=_last(layer.compaction_model for layer in layers),
        effort=_last(layer.effort for layer in chosen),
        max_steps=_last(layer.max_steps for layer in layers) or MAX_STEPS,
        max_cost=_last(layer.max_cost for layer in layers),
        endpoints=_by_name(layer.endpoint for layer in layers),
        mcp=_by_name(layer.mcp for layer in layers),
        checks=tuple(check for layer in layers for check in layer.check),
        language_servers=_by_name(layer.language_server for layer in layers),
        rules=Rules.of(layer.permissions for layer in chosen),
        profile_name=name,
        profiles=profiles,
        hooks=tuple(hook for layer in layers for hook in layer.hook),
    )


def selected(name: str, patterns: Sequence[str] | None) -> bool:
    """Tell whether a list of names or globs keeps `name`. No list at all keeps everything."""
    return patterns is None or any(fnmatchcase(name, pattern) for pattern in patterns)


def keeps_tool(name: str, patterns: Sequence[str] | None) -> bool:
    """Tell whether a profile's `tools` keep a tool. `move` and its like need `edit` and `write`."""
    if name == "symbol" and selected("grep", patterns) and selected("diagnostics", patterns):
        return True  # it does what those two do
    if patterns is None or name not in FILE_OPERATIONS:
        return selected(name, patterns)
    return name in patterns or (selected("edit", patterns) and selected("write", patterns))


def _last(values: Iterable[T | None]) -> T | None:
    """Return the last value that is set."""
    return next((value for value in reversed(list(values)) if value is not None), None)


def _by_name(lists: Iterable[Sequence[Named]]) -> tuple[Named, ...]:
    """Merge tables by name. A later layer's come first, and replace earlier ones."""
    found: dict[str, Named] = {}
    for tables in reversed(list(lists)):
        for table in tables:
            found.setdefault(table.name, table)
    return tuple(found.values())
