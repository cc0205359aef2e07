"""What `glob` and `grep` share."""

import os
import re
from pathlib import Path

from nub_lsp.tools.base import Bench
from nub_lsp.tools.missing import no_such_file
from nub_lsp.workspace.search import Search

MAX_NAMED_UNREADABLE = 5


def split_glob(path: str, pattern: str) -> tuple[str, str]:
    """A pattern that starts at `/`, `~` or `..` names its own folder, which must be judged."""
    if not pattern.startswith(("/", "~/", "../")):
        return path, pattern
    folder = re.split(r"[*?\[{]", pattern)[0].rpartition("/")[0] + "/"
    return os.path.join(path, folder) if folder[0] == "." else folder, "./" + pattern[len(folder) :]


async def search_in(bench: Bench, path: str, pattern: str) -> Search:
    base, unsaved = bench.locate(path), bench.files.workspace.unsaved()
    if not os.path.exists(base) and base not in unsaved:
        raise await no_such_file(bench, path)
    return Search(base, pattern, bench.policy.paths.is_open, unsaved)


def warning_of(bench: Bench, search: Search) -> str:
    """Names what could not be searched, on a line to append, as it may hold what was sought."""
    paths = filter(search.allowed, map(Path, sorted(search.unreadable)))
    names = list(map(bench.project.name_of, paths))
    if len(names) > MAX_NAMED_UNREADABLE:
        names[MAX_NAMED_UNREADABLE:] = [f"and {len(names) - MAX_NAMED_UNREADABLE} more"]
    return f"\n[not searched, as permission was denied: {', '.join(names)}]" if names else ""
