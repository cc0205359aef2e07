"""What `glob` and `grep` share."""

import os
import re
from pathlib import Path

from nub_lsp.tools.base import ToolContext
from nub_lsp.tools.missing import no_such_file
from nub_lsp.workspace.search.search import Search

MAX_NAMED_UNREADABLE = 5


def split_glob(path: str, pattern: str) -> tuple[str, str]:
    """A pattern that starts at `/`, `~` or `..` names its own folder, which must be judged."""
    if not pattern.startswith(("/", "~/", "../")):
        return path, pattern
    folder = re.split(r"[*?\[{]", pattern)[0].rpartition("/")[0] + "/"
    return os.path.join(path, folder) if folder[0] == "." else folder, "./" + pattern[len(folder) :]


async def search_in(context: ToolContext, path: str, pattern: str) -> Search:
    base, unsaved = context.locate(path), context.workspace.unsaved()
    if not os.path.exists(base) and base not in unsaved:
        raise await no_such_file(context, path)
    return Search(base, pattern, context.policy.paths.is_open, unsaved)


def warning_of(context: ToolContext, search: Search) -> str:
    """Names what could not be searched, on a line to append, as it may hold what was sought."""
    paths = filter(search.allowed, map(Path, sorted(search.unreadable)))
    names = list(map(context.project.name_of, paths))
    if len(names) > MAX_NAMED_UNREADABLE:
        names[MAX_NAMED_UNREADABLE:] = [f"and {len(names) - MAX_NAMED_UNREADABLE} more"]
    return f"\n[not searched, as permission was denied: {', '.join(names)}]" if names else ""
