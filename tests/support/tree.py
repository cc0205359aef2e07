"""A project's files, links and folders as plain data, to compare before and after."""

import os
import stat
from pathlib import Path


def tree(root, without=(".nub", ".git")):
    """Map each name to its mode, and to its bytes, its link's target, or None for a folder."""
    found = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name not in without]
        for path in (Path(folder, name) for name in (*folders, *files)):
            mode = path.lstat().st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else None
            if stat.S_ISREG(mode):
                content = path.read_bytes()
            found[str(path.relative_to(root))] = (oct(mode), content)
    return found
