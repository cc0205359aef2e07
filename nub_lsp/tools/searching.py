"""What `glob` and `grep` share."""

import os
import re

from nub_lsp.tools.base import Bench
from nub_lsp.tools.missing import no_such_file
from nub_lsp.workspace.search import Search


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
