"""Slash commands that the user wrote as Markdown files, for nub or for another agent."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from nub_lsp.config.places import Project, claude_home, codex_home, config_home, real
from nub_lsp.context import frontmatter
from nub_lsp.context.markdown_files import NOT_SHAREABLE, LeftOut, files_below
from nub_lsp.context.skills import Skill
from nub_lsp.core.errors import UsageError
from nub_lsp.core.textfile import read_text
from nub_lsp.platform.places import user_config_folder
from nub_lsp.policy.paths import Paths

_OTHER_FOLDERS = (".claude/commands", ".cursor/commands", ".opencode/commands", ".github/prompts")
# These would choose the model or the permissions, which a file in a clone must not.
_UNUSED_KEYS = ("allowed-tools", "disallowed-tools", "tools", "model", "effort", "context", "hooks")


class CustomCommand(NamedTuple):
    """A command's file, or a skill that is typed as a command."""

    name: str
    path: Path
    description: str
    body: str
    hint: str = ""  # of its arguments
    argument_names: tuple[str, ...] = ()
    unused_keys: tuple[str, ...] = ()
    heading: str = ""  # of a skill, for the model

    @classmethod
    def parse(cls, name: str, path: Path, text: str) -> "CustomCommand":
        fields, body = frontmatter.split(text)
        first_line = body.strip().partition("\n")[0].lstrip("# ")
        names = " ".join(frontmatter.items(text, "arguments")).split()
        return cls(
            name,
            path,
            description=fields.get("description") or first_line,
            body=body.strip(),
            hint=fields.get("argument-hint") or " ".join(f"[{each}]" for each in names),
            argument_names=tuple(names),
            unused_keys=tuple(key for key in _UNUSED_KEYS if fields.get(key)),
        )

    @classmethod
    def of_skill(cls, skill: Skill) -> "CustomCommand":
        command = cls.parse(skill.name, skill.folder / "SKILL.md", skill.source)
        return command._replace(heading=skill.heading)

    @property
    def long_name(self) -> str:
        """Return the name to type if one of nub's own commands has the short one."""
        return f"skill:{self.name}" if self.heading else f"command:{self.name}"


class _Folder(NamedTuple):
    path: Path
    is_users_own: bool
    prefix: str = ""


def find_commands(
    project: Project,
    paths: Paths,
    skills: Mapping[str, Skill],
    leave_out: Callable[[LeftOut], None],
) -> dict[str, CustomCommand]:
    """Return the skills and the commands by name. The file `a/b.md` is `a:b`."""
    found = {name: CustomCommand.of_skill(each) for name, each in skills.items() if each.for_user}
    for folder in _folders(project):
        for command in _commands_in(folder, paths, leave_out):
            winner = found.setdefault(command.name, command)
            if real(winner.path) != real(command.path):
                reason = f"/{command.name} is {project.short_name_of(winner.path)}"
                leave_out(LeftOut(command.path, reason, is_fault=False))
    return dict(sorted(found.items()))


def lookup(commands: Mapping[str, CustomCommand], typed: str) -> CustomCommand | None:
    """Find a command by its name, in any letter case, or by a last part that only it has."""
    if typed in commands:
        return commands[typed]
    wanted = typed.lower()
    in_any_case = [each for name, each in commands.items() if name.lower() == wanted]
    by_last_part = [each for name, each in commands.items() if name.lower().endswith(f":{wanted}")]
    candidates = in_any_case or by_last_part
    return candidates[0] if len(candidates) == 1 else None


def short_name(typed: str) -> str:
    """Return a command's own name, given that or its `long_name`."""
    return typed.removeprefix("skill:").removeprefix("command:")


def _folders(project: Project) -> Iterator[_Folder]:
    """Yield the winning ones first. As in Claude Code, the user's `.claude` beats the project's."""
    in_project = project.setup_bases
    yield from (_Folder(base / ".nub/commands", False) for base in in_project)
    yield _Folder(config_home() / "commands", True)
    yield _Folder(Path.home() / ".nub/commands", True)
    yield _Folder(claude_home() / "commands", True)
    yield from (_Folder(base / name, False) for base in in_project for name in _OTHER_FOLDERS)
    yield _Folder(Path.home() / ".cursor/commands", True)
    yield _Folder(user_config_folder() / "opencode/commands", True)
    yield _Folder(codex_home() / "prompts", True, "prompts:")


def _commands_in(
    folder: _Folder, paths: Paths, leave_out: Callable[[LeftOut], None]
) -> Iterator[CustomCommand]:
    may_read = paths.is_open if folder.is_users_own else paths.is_shareable
    for path in files_below(folder.path, may_read, leave_out):
        if path.suffix.lower() != ".md":
            leave_out(LeftOut(path, "a command's name ends in .md", is_fault=False))
            continue
        steps = path.relative_to(folder.path).with_suffix("").parts
        name = re.sub(r"[^\w:.-]+", "-", ":".join(steps).removesuffix(".prompt"))
        try:
            if not may_read(path):
                raise UsageError(NOT_SHAREABLE)
            command = CustomCommand.parse(folder.prefix + name, path, read_text(path) or "")
            if not command.body or "\0" in command.body:
                raise UsageError("it holds no text for the model")
        except UsageError as error:
            leave_out(LeftOut(path, str(error)))
        else:
            yield command
