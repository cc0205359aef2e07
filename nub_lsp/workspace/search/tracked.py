"""Finds the files that git tracks although an ignore rule names them. To git they are not ignored.

A rule such as `lib/` or `build/` often covers a source folder that was added by force.
"""

import os
from pathlib import Path

from nub_lsp.core.errors import UsageError
from nub_lsp.platform.processes import run_to_end
from nub_lsp.workspace import safe_git
from nub_lsp.workspace.disk import stamp_of
from nub_lsp.workspace.git import git_folder

_known: dict[Path, tuple[object, list[str]]] = {}  # by repository, as asking git takes a while


async def tracked_but_ignored(folder: Path) -> set[str]:
    """List such files below a folder, as the index has them."""
    top = next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)
    if top is None or not (index := _index_stamp(top)):
        return set()
    stamp = index, stamp_of(top / ".gitignore")
    if top not in _known or _known[top][0] != stamp:
        options = ("-z", "--cached", "--ignored", "--exclude-standard")
        _, listing = await run_to_end([*safe_git.COMMAND, "ls-files", *options], top)
        names = listing.decode(errors="replace").split("\0")[:-1]
        _known[top] = stamp, [str(top / name) for name in names]
    prefix = os.path.join(folder, "")
    return {name for name in _known[top][1] if name.startswith(prefix)}


def _index_stamp(top: Path) -> object:
    try:
        return stamp_of(git_folder(top) / "index")
    except (UsageError, ValueError):  # `.git` is a file that cannot be read, or is damaged
        return None


def is_plain_file(name: str) -> bool:
    """Tell whether a tracked file is still there, and is neither a link nor behind one."""
    return os.path.realpath(name) == name and os.path.isfile(name)
