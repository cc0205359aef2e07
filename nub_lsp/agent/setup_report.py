"""Says what nub takes from the user's set-up for any agent, and what it passes over and why."""

import asyncio
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.turn.instructions import instruction_reader
from nub_lsp.agent.turn.setup import commands_of, skills_of
from nub_lsp.config.places import Project, codex_home
from nub_lsp.config.settings import Settings
from nub_lsp.context.instructions.reader import InstructionReader
from nub_lsp.context.markdown_files import LeftOut
from nub_lsp.core.display import counted, escape_controls, one_line
from nub_lsp.workspace.search.walk import entries_below

_UNREAD = {
    "GEMINI.md": "import it from AGENTS.md with @GEMINI.md",
    ".windsurfrules": "import it from AGENTS.md with @.windsurfrules",
    ".windsurf/rules": "copy the rules to .claude/rules",
    ".clinerules": "copy the rules to .claude/rules",
    ".gemini/commands": "nub's commands are Markdown, in .nub/commands",
    ".claude/output-styles": "nub has no output styles",
    ".cursorignore": "put its patterns in deny_paths to keep those files from the model",
    ".cursor/hooks.json": "write them as [[hook]] tables",
    ".codex/hooks.json": "write them as [[hook]] tables",
    ".github/hooks": "write them as [[hook]] tables",
}
_SIGNS_OF_INSTRUCTIONS = ("agents.", "claude.", ".claude", ".cursor", ".github")


class SetupEntry(NamedTuple):
    is_taken: bool
    source: str
    text: str

    @property
    def verdict(self) -> str:
        return "taken" if self.is_taken else "passed over"


async def report_on_setup(agent: Agent, settings: Settings) -> list[SetupEntry]:
    """Return what is taken, and then what is not. This walks the project."""
    project = agent.folder.project
    reader = instruction_reader(agent, settings)
    entries = await asyncio.to_thread(list, _instructions(project, reader))
    left_out = list(reader.left_out)
    skill_faults: list[str] = []
    skills = skills_of(project, settings, skill_faults.append)
    for name, command in commands_of(project, settings, skills, left_out.append).items():
        source = project.short_name_of(command.path)
        if "builtin_skills" not in command.path.parts:
            entries.append(SetupEntry(True, source, f"the command /{name}"))
        if command.unused_keys:
            keys = ", ".join(command.unused_keys)
            entries.append(SetupEntry(False, source, f"{keys}: nub's own settings decide that"))
    entries += _settings(settings)
    entries += [SetupEntry(False, "skills", fault) for fault in skill_faults]
    for each in (*left_out, *_unread(project)):
        entries.append(SetupEntry(False, project.short_name_of(each.path), each.reason))
    shown = (SetupEntry(taken, _inert(source), _inert(text)) for taken, source, text in entries)
    return sorted(dict.fromkeys(shown), key=lambda entry: not entry.is_taken)


def _instructions(project: Project, reader: InstructionReader) -> Iterator[SetupEntry]:
    name_of = project.short_name_of
    for each in (*reader.files, *reader.standing_rules):
        when = "its description, from the start" if each.is_pointer else "from the start"
        yield SetupEntry(True, name_of(each.path), f"instructions: {when}")
    rules = list(reader.conditional_rules)
    for folder in _folders_with_instructions(project):
        instructions, its_rules = reader.in_folder(folder)
        rules += its_rules
        when = f"once a file in {name_of(folder)}/ is touched"
        for each in instructions:
            yield SetupEntry(True, name_of(each.path), f"instructions: {when}")
    for rule in rules:
        globs = ", ".join(glob.removeprefix("./") for glob in rule.globs)
        yield SetupEntry(True, name_of(rule.path), f"instructions: once {globs} is touched")


def _folders_with_instructions(project: Project) -> list[Path]:
    if not project.root:  # a home folder is too large to walk
        return []
    entries = (Path(path) for folder in project.folders for path in entries_below(folder))
    signs = (path for path in entries if path.name.lower().startswith(_SIGNS_OF_INSTRUCTIONS))
    return sorted({path.parent for path in signs if path.parent.name not in _SIGNS_OF_INSTRUCTIONS})


def _settings(settings: Settings) -> Iterator[SetupEntry]:
    sources = {hook: file.name for file in settings.imported for hook in file.hooks}
    for hook in settings.hooks:
        yield SetupEntry(True, sources.get(hook, "[[hook]]"), hook.title)
    for file in settings.imported:
        for kind, rules in (("deny", file.deny), ("ask", file.ask), ("allow", file.allow)):
            if rules:
                listed = one_line(", ".join(rules), 200) if kind != "allow" else "trusted"
                yield SetupEntry(
                    True, file.name, f"{counted(len(rules), f'{kind} rule')}: {listed}"
                )
        for text in (*file.faults, *file.passed_over):
            yield SetupEntry(False, file.name, text)


def _unread(project: Project) -> Iterator[LeftOut]:
    places = {Path(project.root or project.cwd, name): advice for name, advice in _UNREAD.items()}
    places[codex_home() / "hooks.json"] = _UNREAD[".codex/hooks.json"]
    for path, advice in places.items():
        if os.path.lexists(path):
            yield LeftOut(path, f"nub does not read it; {advice}", is_fault=False)


def _inert(text: str) -> str:
    return escape_controls(" ".join(text.split()))
