"""What the model is given besides the conversation, as the project and the settings stand now."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from nub_lsp.config.places import Project
from nub_lsp.config.settings import Settings, selected
from nub_lsp.context import repomap, system
from nub_lsp.context.instructions import instructions
from nub_lsp.context.skills import Skill, find_skills, index
from nub_lsp.core.messages import UserMessage
from nub_lsp.policy.paths import Paths
from nub_lsp.session import history
from nub_lsp.session.nodes import Setup
from nub_lsp.session.session import Session
from nub_lsp.tools.base import Tool
from nub_lsp.tools.builtin import built_in_tools

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Briefing:
    parts: system.Parts
    tools: Mapping[str, Tool]
    skills: Mapping[str, Skill]
    basis: str  # the user's choices; only a change in these replaces a stored setup

    def setup_for(self, session: Session) -> Setup:
        """The stored one while it holds, else a new one that is not yet in the session."""
        stored = history.setup(session.branch)
        if stored and stored.basis == self.basis:
            return stored
        return Setup(
            system=system.join(self.parts),
            tools=tuple(tool.spec() for tool in self.tools.values()),
            basis=self.basis,
            parts=system.digests(self.parts),
        )

    def bring_up_to_date(self, session: Session) -> None:
        if not (setup := self.setup_for(session)).id:
            session.add(setup)
        elif notes := system.changes(self.parts, history.known_parts(session.branch)):
            session.say(UserMessage(context=tuple(notes)), system.digests(self.parts))


def skills_of(project: Project, settings: Settings, warn: Warn) -> dict[str, Skill]:
    found = find_skills(project, Paths(project, settings.rules.deny_paths).is_shareable, warn)
    return {name: skill for name, skill in found.items() if selected(name, settings.profile.skills)}


def brief(project: Project, settings: Settings, warn: Warn) -> Briefing:
    paths = Paths(project, settings.rules.deny_paths)
    skills = skills_of(project, settings, warn)
    offered = built_in_tools(with_skills=bool(index(skills)))
    tools = {name: tool for name, tool in offered.items() if selected(name, settings.profile.tools)}
    parts = {
        "system prompt": system.BASE,
        "environment": system.environment(project),
        "profile": "" if tools.keys() & {"edit", "write", "bash"} else system.READ_ONLY,
        **instructions(project, paths.is_shareable, warn),
        "skills index": index(skills),
    }
    if project.root and (project.root / repomap.FILE).exists():
        shareable = paths.is_shareable(project.root / repomap.FILE)
        parts[repomap.FILE] = repomap.load(project.root) if shareable else ""
    basis = settings.profile.model_dump_json(include={"tools", "skills", "mcp"}, exclude_none=True)
    return Briefing({name: text for name, text in parts.items() if text}, tools, skills, basis)


async def check_map(project: Project, settings: Settings, briefing: Briefing, warn: Warn) -> None:
    """This walks the project, so it is not for every turn."""
    if project.root and repomap.FILE in briefing.parts:
        allowed = Paths(project, settings.rules.deny_paths).is_open
        if await asyncio.to_thread(repomap.is_stale, project.root, allowed):
            warn(f"{repomap.FILE} is stale, as source files have changed; run `nub map`")
