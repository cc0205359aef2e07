"""What the model is given besides the conversation, as the project and the settings stand now."""

import asyncio
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.turn.instructions import read_instructions, warn_of_fault
from nub_lsp.config.places import Project
from nub_lsp.config.schema import FILE_OPERATIONS
from nub_lsp.config.settings import Settings, keeps_tool, selected
from nub_lsp.context import agent_definitions, system
from nub_lsp.context.agent_definitions import AgentDefinition, find_definitions
from nub_lsp.context.custom_commands import CustomCommand, find_commands
from nub_lsp.context.instructions.budget import as_parts
from nub_lsp.context.instructions.reader import InstructionReader
from nub_lsp.context.markdown_files import LeftOut
from nub_lsp.context.skills import Skill, find_skills, index
from nub_lsp.core.display import fenced
from nub_lsp.core.messages import UserMessage
from nub_lsp.model.connect import key_variables
from nub_lsp.policy import stored_map
from nub_lsp.policy.paths import Paths
from nub_lsp.session import history
from nub_lsp.session.nodes import Setup
from nub_lsp.session.session import Session
from nub_lsp.tools.base import Tool
from nub_lsp.tools.builtin import built_in_tools, unlisted_tools
from nub_lsp.tools.mcp.servers import McpServers, fingerprint

MAX_TOOLS = 128  # several providers refuse a request with more
PATCH_MARK = "+patch"
CHANGING_TOOLS = frozenset(("edit", "write", "bash", *FILE_OPERATIONS))

Warn = Callable[[str], None]


class PromptSetup(NamedTuple):
    """The system prompt and the tools as they would be now. The session may store older ones."""

    parts: system.Parts
    tools: Mapping[str, Tool]
    skills: Mapping[str, Skill]
    agents: Mapping[str, AgentDefinition]
    basis: str  # the user's choices; only a change in these replaces a stored setup
    instructions: InstructionReader
    commands: Mapping[str, CustomCommand]
    unlisted: frozenset[str]  # the tools that the model is not shown

    def setup_for(self, session: Session) -> Setup:
        """Return the stored setup while it holds, or else a new one that is not yet stored."""
        return _stored_setup(session, self.basis) or self.new_setup()

    def new_setup(self) -> Setup:
        return Setup(
            system=system.join(self.parts),
            tools=tuple(
                tool.spec() for name, tool in self.tools.items() if name not in self.unlisted
            ),
            basis=self.basis,
            parts=system.digests(self.parts),
        )

    def bring_up_to_date(self, session: Session) -> None:
        """Store a new setup, or append a note of what has changed since the stored one."""
        setup = self.setup_for(session)
        if not setup.id:  # only a stored node has one
            session.add(setup)
        elif notes := system.changes(self.parts, history.known_parts(session.branch)):
            session.add_message(UserMessage(context=tuple(notes)), system.digests(self.parts))


def skills_of(project: Project, settings: Settings, warn: Warn) -> dict[str, Skill]:
    found = find_skills(project, Paths(project, settings.rules.deny_paths).is_shareable, warn)
    return {name: skill for name, skill in found.items() if selected(name, settings.profile.skills)}


def commands_of(
    project: Project,
    settings: Settings,
    skills: Mapping[str, Skill],
    leave_out: Callable[[LeftOut], None],
) -> dict[str, CustomCommand]:
    return find_commands(project, Paths(project, settings.rules.deny_paths), skills, leave_out)


async def servers_of(agent: Agent, settings: Settings) -> McpServers:
    """Return the MCP servers that the settings name, without starting them."""
    for warning in settings.warnings:
        agent.folder.warn(warning)
    project = agent.folder.project
    hidden = key_variables(settings.endpoints)
    environ = {name: value for name, value in os.environ.items() if name not in hidden}
    agent.servers = await agent.folder.mcp.select(settings, project.root or project.cwd, environ)
    return agent.servers


async def build_setup(
    agent: Agent, settings: Settings, *, renewing: bool = False, takes_patches: bool | None = None
) -> PromptSetup:
    """Build the setup. Where the model is not at hand to tell, `takes_patches` stays as it was."""
    project = agent.folder.project
    warn = agent.warn
    paths = Paths(project, settings.rules.deny_paths)
    skills = skills_of(project, settings, warn)
    map_text, denied_in_map = _map_of(project, paths)
    if takes_patches is None:
        latest = history.setup(agent.session.branch)
        takes_patches = bool(latest and PATCH_MARK in latest.basis)
    basis = _basis_of(settings, denied_in_map, takes_patches)
    stored = None if renewing else _stored_setup(agent.session, basis)
    remote, advice = await _from_servers(agent, settings, stored)
    tools = _kept(built_in_tools(with_skills=bool(index(skills))), settings) | remote
    tools = {name: tool for name, tool in tools.items() if agent.role.keeps(name)}
    agents = find_definitions(project, paths.is_shareable, warn) if "task" in tools else {}
    if len(tools) > MAX_TOOLS:
        warn(f"{len(tools)} tools are more than many providers take; give the servers an `allow`")
    instructions = await read_instructions(agent, settings)
    can_change = tools.keys() & CHANGING_TOOLS and not settings.is_read_only
    parts = {
        "system prompt": agent.role.system or system.BASE,
        "role": agent.role.note,
        "environment": system.environment(project),
        "sandbox": system.sandbox(settings.rules),
        "profile": "" if can_change else system.READ_ONLY,
        **as_parts(instructions.files, project, warn),
        **as_parts(instructions.standing_rules, project, warn),
        "skills index": index(skills),
        "agents index": agent_definitions.index(agents),
        **advice,
        stored_map.FILE: map_text,
    }
    parts = {name: text for name, text in parts.items() if text}
    commands = commands_of(project, settings, skills, partial(warn_of_fault, agent))
    unlisted = unlisted_tools(tools, takes_patches)
    return PromptSetup(parts, tools, skills, agents, basis, instructions, commands, unlisted)


def _basis_of(settings: Settings, denied_in_map: list[str], takes_patches: bool) -> str:
    """Return a text that differs whenever a stored setup has to be replaced."""
    basis = settings.profile.model_dump_json(include={"tools", "skills", "mcp"}, exclude_none=True)
    basis += fingerprint(settings.servers)
    if denied_in_map:  # a stored system prompt may hold these lines
        basis += system.digest("".join(denied_in_map))
    return basis + PATCH_MARK if takes_patches else basis


def _map_of(project: Project, paths: Paths) -> tuple[str, list[str]]:
    """Return the stored map without its lines about denied files, and those lines."""
    if not (root := project.root):
        return "", []
    file = root / stored_map.FILE
    if not (file.exists() and paths.is_shareable(file)):
        return "", []
    from nub_lsp.context import repomap

    denied = stored_map.denied_lines(root, paths.is_open_entry)
    return repomap.load(root, without=denied), denied


async def _from_servers(
    agent: Agent, settings: Settings, stored: Setup | None
) -> tuple[dict[str, Tool], system.Parts]:
    """Return the MCP servers' tools, and their advice on using them."""
    known = stored.tools if stored else ()
    servers = await servers_of(agent, settings)
    await servers.connect(retry=not stored)  # a list that is about to be fixed is worth a wait
    tools: dict[str, Tool] = {}
    advice = {}
    for server in servers.active:
        from nub_lsp.tools.mcp.tool import tools_of

        theirs = _kept(tools_of(server, known), settings)
        tools |= theirs
        if stored and theirs.keys() - {spec.name for spec in known}:
            late = "it has tools that this session began without; `/mcp reload` adds them"
            agent.warn(server.describe(late))
        elif theirs and server.listing and (text := server.listing.instructions):
            name = f'the advice of the MCP server "{server.config.name}"'
            advice[f"mcp {server.config.name}"] = f"This is {name} on its tools:\n{fenced(text)}"
    return tools, advice


def _kept(tools: Mapping[str, Tool], settings: Settings) -> dict[str, Tool]:
    """Return those of the tools that the profile has."""
    kept = settings.profile.tools
    if kept and settings.is_read_only:
        kept = (*kept, "bash")  # for the commands that only read
        if settings.rules.allow_hosts:
            kept = (*kept, "fetch")
    return {name: tool for name, tool in tools.items() if keeps_tool(name, kept)}


def _stored_setup(session: Session, basis: str) -> Setup | None:
    stored = history.setup(session.branch)
    return stored if stored and stored.basis == basis else None


async def check_map(
    project: Project, settings: Settings, prompt_setup: PromptSetup, warn: Warn
) -> None:
    """Warn if the stored map is stale. This walks the project, so it is not for every turn."""
    if project.root and stored_map.FILE in prompt_setup.parts:
        from nub_lsp.context import repomap

        allowed = Paths(project, settings.rules.deny_paths).is_open_entry
        if await asyncio.to_thread(repomap.is_stale, project.root, allowed):
            warn(f"{stored_map.FILE} is stale, as source files have changed; run `nub map`")
