"""Tells installed programs from a project's own, which a relative folder on PATH would find."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

_SUFFIXES: tuple[str, ...] = (".exe", ".com", ".cmd", ".bat") if sys.platform == "win32" else ()


def installed(name: str) -> str | None:
    """Find a program on PATH, passing over entries such as `.` and `node_modules/.bin`."""
    return find_program(name, filter(os.path.isabs, os.get_exec_path()))


def is_shadowed(name: str, working_folders: Iterable[Path], project: Iterable[Path]) -> bool:
    """Tell whether a shell in any of these folders could take a project's program for this one.

    A link to the real program, such as a virtual environment's `python`, is that program.
    """
    relative = [entry for entry in os.get_exec_path() if not os.path.isabs(entry)]
    folders = (folder / entry for folder in working_folders for entry in relative)
    if find_program(name, folders):
        return True
    if not (found := installed(name)):
        return False
    place, target = Path(found).parent.resolve(), Path(found).resolve()
    for folder in project:
        if target.is_relative_to(folder):
            return True
        if place.is_relative_to(folder) and not target.name.startswith(name):
            return True
    return False


def find_program(name: str, folders: Iterable[Path | str]) -> str | None:
    """Look in these folders alone. On Windows, `shutil.which` tries the working folder first."""
    for folder in folders:
        for file_name in _file_names(name):
            path = os.path.join(folder, file_name)
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    return None


def program_name(path: Path) -> str:
    """Return the name by which a shell would run this file, in lower case."""
    name = path.name.lower()
    return path.stem.lower() if name.endswith(_SUFFIXES) else name


def _file_names(name: str) -> list[str]:
    if not _SUFFIXES or name.lower().endswith(_SUFFIXES):
        return [name]
    return [name + suffix for suffix in _SUFFIXES]  # npm's file without one is a script for bash
