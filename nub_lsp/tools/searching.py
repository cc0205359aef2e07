"""What `glob` and `grep` share."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from nub_lsp.config.places import Project
from nub_lsp.platform.paths import with_slashes
from nub_lsp.tools.base import ToolContext, judged_path
from nub_lsp.tools.missing import no_such_file
from nub_lsp.workspace.disk import MAX_FILE_BYTES

if TYPE_CHECKING:
    from nub_lsp.workspace.search.search import Search

MAX_NAMED_UNREADABLE = 5


def split_glob(project: Project, path: str, pattern: str) -> tuple[str, str]:
    """Return the folder to search, and the pattern relative to it.

    A pattern that starts with a folder is a search of that folder. So the policy judges it, and
    it is entered even if it is ignored or a link.
    """
    pattern = with_slashes(pattern)
    folder, slash, _ = re.split(r"[*?\[{]", pattern)[0].rpartition("/")
    if not slash:
        return path, pattern
    rest = "./" + (pattern.removeprefix(folder + slash) or "**")
    if pattern.startswith(("/", "~/")) or os.path.isabs(pattern):
        return folder + slash, rest
    inner = os.path.join(path, folder)
    if pattern.startswith("../") or os.path.isdir(judged_path(project, inner)):
        return inner, rest
    return path, pattern


async def search_in(context: ToolContext, path: str, pattern: str) -> "Search":
    """Prepare a search of the files at or below a path, which must exist."""
    from nub_lsp.workspace.search.search import Search

    base = context.locate(path)
    unsaved = context.workspace.unsaved()
    if not os.path.exists(base) and base not in unsaved:
        raise await no_such_file(context, path)
    return Search(base, pattern, context.policy.paths.is_open, unsaved)


def warning_of(context: ToolContext, search: "Search") -> str:
    """Return lines to append that name what was not searched, as it may hold what was sought."""
    reasons = {
        "permission was denied": search.unreadable.refused,
        f"they are over {MAX_FILE_BYTES >> 20} MiB (use bash)": search.unreadable.too_large,
    }
    warning = ""
    for reason, skipped in reasons.items():
        paths = filter(search.allowed, map(Path, sorted(skipped)))
        names = list(map(context.project.name_of, paths))
        if len(names) > MAX_NAMED_UNREADABLE:
            names[MAX_NAMED_UNREADABLE:] = [f"and {len(names) - MAX_NAMED_UNREADABLE} more"]
        if names:
            warning += f"\n[not searched, as {reason}: {', '.join(names)}]"
    if search.unreadable.has_undecodable_name:
        warning += "\n[files whose names are not UTF-8 were left out; use bash for them]"
    return warning
