"""Commands that create nub's files in a project."""

import asyncio
import os
from pathlib import Path

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.commands.base import Command
from nub_lsp.config.layers import PROJECT_FILE
from nub_lsp.context import repomap, skills
from nub_lsp.context.instructions.places import MAIN_NAMES, OVERRIDE
from nub_lsp.core.errors import UsageError
from nub_lsp.platform.places import USER_CONFIG_NAME
from nub_lsp.policy.paths import Paths
from nub_lsp.workspace.disk import write_file
from nub_lsp.workspace.git import exclude

CONFIG = f"""\
# nub's settings for this project. Keys and endpoints belong in {USER_CONFIG_NAME}.
version = 1

# model = "ENDPOINT/MODEL"

[permissions]
# Any tool can be "auto", "ask" or "deny":
# edit = "ask"
# bash = "ask"

# These are refused without asking. .env files and private keys always are.
# deny_paths = ["**/secrets.txt"]
# deny_bash = ["git push*"]

# These run without asking, once approved with `nub trust`.
# allow_bash = ["pytest*"]
"""

AGENTS = """\
# Notes for coding agents

<!-- An agent reads this file before every task. Keep to what the code cannot tell it. -->

## Commands

<!-- How to build, test and lint. -->

## Conventions

<!-- What reviewers ask for, and what must not be touched. -->
"""


async def _init(agent: Agent, _: str) -> str:
    root = _root(agent)
    report = [_create(root / PROJECT_FILE, CONFIG), _create_instructions(root)]
    if excludes := exclude(root, ".nub/"):
        report.append(f"added .nub/ to {excludes}")
    return "\n".join(report)


def _create_instructions(root: Path) -> str:
    """Create AGENTS.md, unless the folder keeps its instructions under another name."""
    path = root / "AGENTS.md"
    existing = [name for name in (OVERRIDE, *MAIN_NAMES) if os.path.lexists(root / name)]
    if existing and path.name not in existing:
        return f"{path}: skipped ({existing[0]} already holds the instructions)"
    return _create(path, AGENTS)


async def _map(agent: Agent, _: str) -> str:
    root = _root(agent)
    settings = (await agent.configuration()).settings
    allowed = Paths(agent.folder.project, settings.rules.deny_paths).is_open_entry
    text = await asyncio.to_thread(repomap.build, root, allowed)
    write_file(root / repomap.FILE, text.encode())
    return f"wrote {root / repomap.FILE}"


async def _skill(agent: Agent, argument: str) -> str:
    match argument.split(maxsplit=1):
        case ["init", name] if skills.VALID_NAME.fullmatch(name):
            path = _root(agent) / skills.FOLDERS[0] / name / "SKILL.md"
            return _create(path, skills.TEMPLATE.format(name=name))
        case ["init", name]:
            raise UsageError(
                f'"{name}" cannot name a skill; use up to 64 lower-case letters, digits and '
                "single hyphens, as in release-notes"
            )
    raise UsageError("usage: /skill init NAME")


def _root(agent: Agent) -> Path:
    if root := agent.folder.project.root:
        return root
    raise UsageError("this needs a project: change to its folder, or open it in the editor")


def _create(path: Path, text: str) -> str:
    if os.path.lexists(path):
        return f"{path}: skipped (already exists)"
    write_file(path, text.encode())
    return f"{path}: created"


COMMANDS = (
    Command("/init", "create .nub/config.toml and AGENTS.md", _init),
    Command("/map", "write the repository map that the model starts with", _map),
    Command("/skill init NAME", "create a skill", _skill),
)
