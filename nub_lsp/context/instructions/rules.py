"""A rule: instructions whose front matter says when they apply."""

from pathlib import Path
from typing import NamedTuple

from nub_lsp.context import frontmatter
from nub_lsp.context.instructions.places import Dialect, RuleFolder
from nub_lsp.core.errors import ToolError

SUFFIXES: dict[Dialect, tuple[str, ...]] = {
    "claude": (".md",),
    "cursor": (".mdc", ".md"),
    "copilot": (".instructions.md",),
}
_GLOB_KEYS = ("paths", "globs", "applyto")
_EVERYTHING = {"**", "**/*"}


class Rule(NamedTuple):
    path: Path
    base: Path
    body: str
    is_always: bool
    globs: tuple[str, ...]
    description: str

    def covers(self, path: Path) -> bool:
        """Tell whether one of its globs matches a file, and none that begins with `!`."""
        if not path.is_relative_to(self.base):
            return False
        name = path.relative_to(self.base).as_posix()
        included = [each for each in self.globs if not each.startswith("!")]
        excluded = [each[1:] for each in self.globs if each.startswith("!")]
        return _matches_any(included, name) and not _matches_any(excluded, name)


def parse_rule(path: Path, text: str, folder: RuleFolder) -> Rule:
    fields, body = frontmatter.split(text)
    written = [glob for key in _GLOB_KEYS for glob in frontmatter.items(text, key)]
    is_always = (
        frontmatter.is_true(fields.get("alwaysapply", ""))
        or (folder.dialect == "claude" and not written)
        or (bool(written) and _EVERYTHING.issuperset(written))
    )
    globs = tuple(_as_glob(each, folder.dialect) for each in written)
    return Rule(path, folder.base, body, is_always, globs, fields.get("description", ""))


def _as_glob(written: str, dialect: Dialect) -> str:
    """Spell a glob as nub's search does. Only to Claude Code does `*.md` mean the top folder."""
    if written.startswith("!"):
        return f"!{_as_glob(written[1:], dialect)}"
    glob = written.replace("\\", "/")
    if glob.startswith("/") or dialect == "claude":
        return f"./{glob.removeprefix('./').removeprefix('/')}"
    return glob


def _matches_any(globs: list[str], name: str) -> bool:
    """Tell whether a glob matches the file or a folder that holds it. A faulty one never does."""
    from nub_lsp.workspace.search.walk import glob_matcher

    for glob in globs:
        try:
            if glob_matcher(glob)(name) or glob_matcher(f"{glob.rstrip('/')}/**")(name):
                return True
        except ToolError:
            continue
    return False
