"""Where each agent keeps its instructions and its rules."""

import os
from collections.abc import Iterator
from itertools import chain, takewhile
from pathlib import Path
from typing import Literal, NamedTuple

from nub_lsp.config.places import Project, claude_home, codex_home, config_home, real
from nub_lsp.core.errors import UsageError
from nub_lsp.core.textfile import read_text

OVERRIDE = "AGENTS.override.md"
MAIN_NAMES = ("AGENTS.md", "CLAUDE.md")  # which an override hides
_FURTHER_NAMES = (
    ".claude/AGENTS.md",
    ".claude/CLAUDE.md",
    ".github/copilot-instructions.md",
    ".cursorrules",
    "CLAUDE.local.md",
)
# In these, an `agents.md` in lower case is a page about agents.
_PAGE_FOLDERS = {"doc", "docs", "content", "pages", "wiki", "guides", "commands", "rules"}
_OTHER_PEOPLES_CODE = {"node_modules", "site-packages", ".git"}

Dialect = Literal["claude", "cursor", "copilot"]
_RULE_FOLDERS: dict[str, Dialect] = {
    ".claude/rules": "claude",
    ".cursor/rules": "cursor",
    ".github/instructions": "copilot",
}


class RuleFolder(NamedTuple):
    path: Path
    dialect: Dialect
    base: Path  # where its globs start


def users_files() -> list[Path]:
    folders = (config_home(), claude_home(), codex_home())
    return [path for folder in folders for path in _main_files(folder, any_case=True)]


def users_rule_folders(project: Project) -> list[RuleFolder]:
    base = project.root or project.cwd
    return [
        RuleFolder(claude_home() / "rules", "claude", base),
        RuleFolder(Path.home() / ".copilot/instructions", "copilot", base),
    ]


def files_above(project: Project) -> list[Path]:
    """List the CLAUDE.md files above the project, the outermost first."""
    top = project.repository or project.root or project.cwd
    names = ("CLAUDE.md", "CLAUDE.local.md")
    paths = (folder / name for folder in reversed(top.parents) for name in names)
    return [path for path in paths if os.path.isfile(path)]


def is_below_home(path: Path) -> bool:
    return path.is_relative_to(real(Path.home()))


def starting_folders(project: Project) -> list[Path]:
    """List the folders whose instructions hold from the start: down to the working one."""
    top = project.repository or project.root or project.cwd
    down = [each for each in reversed(project.cwd.parents) if each.is_relative_to(top)]
    return list(dict.fromkeys([*down, project.cwd, *project.folders[1:]]))


def folders_down_to(path: Path, project: Project) -> Iterator[Path]:
    """Yield the project's folders that hold a path, from the top. A folder holds itself."""
    inside = tuple(os.path.join(base, "") for base in project.bases)
    upwards = chain([path], path.parents)
    in_project = takewhile(lambda each: os.path.join(each, "").startswith(inside), upwards)
    for folder in filter(os.path.isdir, reversed(list(in_project))):
        if folder.name in _OTHER_PEOPLES_CODE and folder not in project.bases:
            return
        yield folder


def files_in(folder: Path, project: Project) -> list[Path]:
    """List one folder's instruction files, the most general first."""
    below_root = Path(project.short_name_of(folder)).parts
    any_case = _PAGE_FOLDERS.isdisjoint(map(str.lower, below_root))
    further = (_find(folder / name, any_case) for name in _FURTHER_NAMES)
    return [*_main_files(folder, any_case), *filter(None, further)]


def rule_folders_in(folder: Path) -> list[RuleFolder]:
    return [RuleFolder(folder / name, dialect, folder) for name, dialect in _RULE_FOLDERS.items()]


def _main_files(folder: Path, any_case: bool) -> list[Path]:
    override = _find(folder / OVERRIDE, any_case)
    if override and not _is_blank(override):
        return [override]
    return list(filter(None, (_find(folder / name, any_case) for name in MAIN_NAMES)))


def _is_blank(path: Path) -> bool:
    try:
        return not (read_text(path) or "").strip()
    except UsageError:  # whoever reads it next reports that
        return False


def _find(path: Path, any_case: bool) -> Path | None:
    """Return the file of this name, in another letter case if need be."""
    try:
        names = os.listdir(path.parent)
    except OSError:
        return None
    if path.name not in names:
        others = sorted(name for name in names if any_case and name.lower() == path.name.lower())
        if not others:
            return None
        path = path.with_name(others[0])
    return path if os.path.isfile(path) else None
