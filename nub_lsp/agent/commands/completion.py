"""Completion of slash commands and `@mentions` in any front end's input."""

import re
from pathlib import Path

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.commands import registry
from nub_lsp.agent.state import Completion
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import UsageError
from nub_lsp.policy.paths import Paths
from nub_lsp.workspace.search.search import Search

MAX_FILES = 50


async def complete(agent: Agent, typed: str) -> list[Completion]:
    if re.fullmatch(r"/[\w:.-]*", typed):
        return await _commands(agent, typed)
    if mention := re.search(r"(?<!\S)@(\S*)\Z", typed):
        fragment = mention[1].lstrip('"').lower()
        names = await _files(agent, fragment)
        spelt = [f'"{name}"' if re.search(r"[\s:]", name) else name for name in names]
        resources = [
            Completion(replaces=mention[0], text=f"@{name}", detail=one_line(description))
            for name, description in agent.servers.resources.items()
            if fragment in name.lower()
        ]
        files = [Completion(replaces=mention[0], text=f"@{name}") for name in spelt]
        return files + resources[:MAX_FILES]
    return []


async def _commands(agent: Agent, typed: str) -> list[Completion]:
    """Offer the names that begin so in any letter case, and then those whose last part does."""
    offers = [
        Completion(replaces=typed, text=usage.split()[0], detail=_detail(agent, usage, help))
        for usage, help in await registry.listing(agent)
    ]
    start = typed.removeprefix("/").lower()
    by_name = [each for each in offers if each.text.lower().startswith(f"/{start}")]
    by_last_part = [
        each for each in offers if each.text.lower().rpartition(":")[2].startswith(start)
    ]
    return by_name + [each for each in by_last_part if each not in by_name]


def _detail(agent: Agent, usage: str, help: str) -> str:
    """Put the arguments of a user's own command before its help, which seldom names them."""
    arguments = usage.partition(" ")[2]
    is_built_in = any(each.usage == usage for each in registry.COMMANDS.values())
    is_mcp_prompt = any(prompt.usage == usage for _, prompt in agent.servers.prompts.values())
    if is_built_in or is_mcp_prompt or not arguments:
        return help
    return f"{arguments} · {help}"


async def _files(agent: Agent, fragment: str) -> list[str]:
    project = agent.folder.project
    try:
        rules = (await agent.configuration()).settings.rules
    except UsageError:
        return []  # we cannot tell which files are denied
    if not project.root:
        return []  # a home folder is too large to walk at a keystroke
    paths = Paths(project, rules.deny_paths)
    found: list[Path] = []
    for folder in dict.fromkeys([project.cwd, *project.folders[1:]]):
        found += await _matching_files(folder, fragment, paths)
    found = list(dict.fromkeys(found))  # one folder may lie within another
    found.sort(key=lambda path: (not path.name.lower().startswith(fragment), len(path.parts)))
    return list(map(project.name_of, found[:MAX_FILES]))


async def _matching_files(folder: Path, fragment: str, paths: Paths) -> list[Path]:
    folder_length = len(str(folder))

    def is_wanted(path: Path) -> bool:
        return fragment in path.as_posix()[folder_length:].lower() and paths.is_open(path)

    return await Search(folder, "", is_wanted, {}).files(MAX_FILES * 10)
