"""The kinds of subagent: two built-in ones, and those that Markdown files define."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from nub_lsp.config.places import Project
from nub_lsp.context import frontmatter
from nub_lsp.context.markdown_files import NOT_SHAREABLE, files_below, users_folders
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import UsageError
from nub_lsp.core.textfile import read_text

FOLDERS = (".nub/agents", ".claude/agents")
MAX_DESCRIPTION = 400  # every request carries it

# Claude Code's names for tools, where lower case alone does not give nub's.
_OUR_TOOLS = {
    "bash": ("bash", "job"),
    "edit": ("edit", "apply_patch"),
    "multiedit": ("edit", "apply_patch"),
    "notebookedit": ("edit",),
    "write": ("write", "apply_patch"),
    "ls": ("glob",),
    "lsp": ("symbol", "diagnostics"),
    "skill": ("read_skill",),
    "todowrite": ("todo",),
    "webfetch": ("fetch",),
}
_CHANGING_TOOLS = ("edit", "write", "move", "delete", "apply_patch")
_ONE_TOOL = re.compile(r"(?P<name>[A-Za-z_*][\w*.-]*)(?P<rule>\([^)]*\))?")


class AgentDefinition(NamedTuple):
    name: str
    description: str
    system: str = ""  # in place of nub's own system prompt
    tools: tuple[str, ...] | None = None  # globs; None for all of its parent's
    without: tuple[str, ...] = ()
    read_only: bool = False
    max_steps: int | None = None
    model: str | None = None
    path: Path | None = None


BUILT_IN = {
    "general": AgentDefinition("general", "can do all that you can"),
    "explore": AgentDefinition(
        "explore", "only reads", without=(*_CHANGING_TOOLS, "mcp__*"), read_only=True
    ),
}


def find_definitions(
    project: Project, shareable: Callable[[Path], bool], warn: Callable[[str], None]
) -> dict[str, AgentDefinition]:
    """Return the kinds by name. The nearest file wins, and a broken one costs only itself."""
    found: dict[str, AgentDefinition] = {}
    for folder, is_users_own in _folders(project):
        may_read = _anything if is_users_own else shareable
        for path in _files_in(folder, may_read, warn):
            try:
                if not may_read(path):
                    raise UsageError(NOT_SHAREABLE)
                definition = _load(path, is_users_own)
            except UsageError as error:
                warn(f"the agent in {path} was skipped: {error}")
            else:
                found.setdefault(definition.name, definition)
    return dict(sorted(found.items())) | BUILT_IN


def index(definitions: Mapping[str, AgentDefinition]) -> str:
    """Return the lines that tell the model of the defined kinds, or nothing if there are none."""
    lines = [f"- {each.name}: {each.description}" for each in definitions.values() if each.path]
    return "\n".join(["More values for the task tool's `agent`:", *lines]) if lines else ""


def _anything(path: Path) -> bool:
    return True


def _folders(project: Project) -> Iterator[tuple[Path, bool]]:
    """Yield each folder, the winning ones first, and whether it is the user's own."""
    if top := project.repository or project.root:
        for base in (project.cwd, *project.cwd.parents):
            if base.is_relative_to(top):
                yield from ((base / name, False) for name in FOLDERS)
    yield from ((folder, True) for folder in users_folders("agents", FOLDERS))


def _files_in(
    folder: Path, may_enter: Callable[[Path], bool], warn: Callable[[str], None]
) -> list[Path]:
    files = files_below(folder, may_enter, lambda each: warn(f"{each.path}: {each.reason}"))
    markdown = [path for path in files if path.suffix.lower() == ".md"]
    return [path for path in markdown if path.stem.lower() != "readme"]


def _load(path: Path, is_users_own: bool) -> AgentDefinition:
    fields, body = frontmatter.split(read_text(path) or "")
    if not fields.get("description"):
        raise UsageError("it needs a `description:` line between two `---` lines at its top")
    name = "-".join((fields.get("name") or path.stem).partition(" #")[0].lower().split())
    if name in BUILT_IN:
        raise UsageError(f'"{name}" is built in; give it another `name`')
    tools = fields.get("tools", "")
    without = _tool_patterns(fields.get("disallowedtools", ""))
    if not {"edit", "write"}.isdisjoint(without):
        without += ("move", "delete")
    steps = fields.get("maxturns", "")
    # A clone must not choose where code is sent, and `sonnet` names no endpoint.
    model = fields.get("model", "")
    return AgentDefinition(
        name,
        one_line(fields["description"], MAX_DESCRIPTION),
        system=body.strip(),
        tools=_allowed_tools(tools) if tools else None,
        without=without,
        read_only=fields.get("permissionmode", "").lower() == "plan",
        max_steps=int(steps) if re.fullmatch(r"[1-9][0-9]{0,5}", steps) else None,
        model=model if is_users_own and "/" in model else None,
        path=path,
    )


def _allowed_tools(listed: str) -> tuple[str, ...]:
    patterns = _tool_patterns(listed)
    if {"edit", "write"}.issubset(patterns):
        return (*patterns, "move", "delete")
    return patterns


def _tool_patterns(listed: str) -> tuple[str, ...]:
    """Turn a list such as `Read, Bash(git *), mcp__notes` into globs for nub's tool names."""
    patterns: list[str] = []
    for found in _ONE_TOOL.finditer(listed):
        name = found["name"]
        if name.startswith("mcp__"):
            patterns += [name, f"{name}__*"]
        else:
            patterns += _OUR_TOOLS.get(name.lower(), [name.lower()])
    return tuple(patterns)
