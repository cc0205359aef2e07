"""Skills: folders with a SKILL.md, of which the prompt holds only an index."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from nub_lsp.config.places import Project, real
from nub_lsp.context import frontmatter
from nub_lsp.context.markdown_files import NOT_SHAREABLE, users_folders
from nub_lsp.core.errors import UsageError
from nub_lsp.core.textfile import read_text

FOLDERS = (".nub/skills", ".agents/skills", ".claude/skills")
VALID_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*")
MAX_DESCRIPTION = 1024

TEMPLATE = """\
---
name: {name}
description: Say here what this skill does and when to use it. The model sees only this line until it loads the skill.
---

Write the instructions here. They can name other files in this folder by relative path.
"""  # noqa: E501


class Skill(NamedTuple):
    name: str
    description: str
    body: str
    folder: Path
    for_model: bool  # otherwise it is only a slash command
    for_user: bool = True  # otherwise it is no slash command
    source: str = ""  # the whole file

    @property
    def heading(self) -> str:
        return f'Skill "{self.name}". Its relative paths start at {self.folder}'

    @property
    def text(self) -> str:
        body = self.body.replace("${CLAUDE_SKILL_DIR}", str(self.folder))
        return f"{self.heading}\n\n{body}"


def find_skills(
    project: Project, shareable: Callable[[Path], bool], warn: Callable[[str], None]
) -> dict[str, Skill]:
    """Return the skills by name. One that is broken or not `shareable` costs a warning."""
    skills: dict[str, Skill] = {}
    for folder, is_users_own in _folders(project):
        for path in _skill_files(folder, warn):
            try:
                if not is_users_own and not shareable(path):
                    raise UsageError(NOT_SHAREABLE)
                skill = _load(path, warn)
            except UsageError as error:
                warn(f"skill {path} was skipped: {error}")
                continue
            if (winner := skills.setdefault(skill.name, skill)).folder != skill.folder:
                warn(f'skill "{skill.name}" in {winner.folder} hides the one in {skill.folder}')
    return dict(sorted(skills.items()))


def index(skills: Mapping[str, Skill]) -> str:
    """Return the list of skills for the system prompt, or nothing if there are none."""
    lines = [f"- {each.name}: {each.description}" for each in skills.values() if each.for_model]
    heading = "Skills. When one fits the task, load it with read_skill first:"
    return "\n".join([heading, *lines]) if lines else ""


def _folders(project: Project) -> Iterator[tuple[Path, bool]]:
    """Yield each folder, the winning ones first, and whether it is the user's own."""
    for base in project.setup_bases:
        yield from ((base / name, False) for name in FOLDERS)
    yield from ((folder, True) for folder in users_folders("skills", FOLDERS))
    yield Path(__file__).with_name("builtin_skills"), True


def _skill_files(folder: Path, warn: Callable[[str], None]) -> Iterator[Path]:
    """Yield each subfolder's SKILL.md, and warn of the folders that cannot be read."""
    try:
        names = sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        warn(f"the skills in {folder} were skipped: {error.strerror}")
        return
    for name in names:
        path = folder / name / "SKILL.md"
        try:
            if path.exists():
                yield path
        except OSError as error:
            warn(f"skill {path} was skipped: {error.strerror}")


def _load(path: Path, warn: Callable[[str], None]) -> Skill:
    source = read_text(path) or ""
    fields, body = frontmatter.split(source)
    if not (description := fields.get("description")):
        raise UsageError("it needs a `description:` line between two `---` lines at its top")
    name = "-".join((fields.get("name") or path.parent.name).partition(" #")[0].split())
    if not VALID_NAME.fullmatch(name):
        warn(f'skill "{name}" should be named in lower-case letters, digits and hyphens')
    return Skill(
        name,
        description[:MAX_DESCRIPTION],
        body.strip(),
        real(path.parent),
        for_model=not frontmatter.is_true(fields.get("disable-model-invocation", "")),
        for_user=frontmatter.is_true(fields.get("user-invocable", "true")),
        source=source,
    )
