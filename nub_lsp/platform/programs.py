"""Tells installed programs from a project's own, which a relative folder on PATH would find."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path


def installed(name: str) -> str | None:
    """Find a program on PATH, passing over entries such as `.` and `node_modules/.bin`."""
    folders = filter(os.path.isabs, os.get_exec_path())
    return shutil.which(name, path=os.pathsep.join(folders))


def is_shadowed(name: str, working_folders: Iterable[Path]) -> bool:
    """Say whether a shell in any of these folders could find the name by such an entry."""
    relative = [entry for entry in os.get_exec_path() if not os.path.isabs(entry)]
    return any(
        shutil.which(folder / entry / name) for folder in working_folders for entry in relative
    )
