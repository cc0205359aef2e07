"""Finds a project's journal in the user's state folder, out of reach of `git clean`.

Each journal's folder has a random name. The project points to it, and it points back to the
project, so either pointer can be lost or outdated: the project can be cleaned, moved or copied.
"""

import contextlib
import errno
import os
import re
import secrets
import shutil
import time
from pathlib import Path

from nub_lsp.core.errors import ToolError
from nub_lsp.platform.locks import exclusive_lock
from nub_lsp.workspace.disk import read_file, write_file
from nub_lsp.workspace.records import private_folder

DATABASE = "journal.sqlite"
ORPHAN_SECONDS = 30 * 24 * 3600  # how long a journal outlasts its project
_NAME = re.compile(rb"[0-9a-f]{32}")


def locate(root: Path, journals: Path) -> Path:
    """Return the folder of this project's journal, and make it if there is none."""
    try:
        private_folder(journals)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EROFS, errno.ENOTDIR):
            raise
        journals = private_folder(root / ".nub" / "journal")  # the home folder cannot be written
    name = _name_in(root)
    if name and (owner := _owner_of(journals / name)):
        folder = journals / name
        if owner != root and _name_in(owner) == name:  # the project was copied
            folder = _create(root, journals, copy_of=folder)
        elif owner != root:  # it was moved
            _set_owner(folder, root)
    else:
        owned = (each for each in journals.iterdir() if _owner_of(each) == root)
        folder = next(owned, None) or _create(root, journals)
    point_to(root, folder)
    return folder


def find(root: Path, journals: Path, search: bool) -> Path | None:
    """Return the folder of this project's journal if there is one, and change nothing.

    With `search`, it is found even if the project's pointer to it is lost.
    """
    name = _name_in(root)
    for home in (journals, root / ".nub" / "journal"):
        if name and _owner_of(home / name):
            return home / name
    if search and os.path.isdir(journals):
        with contextlib.suppress(OSError):
            return next((each for each in journals.iterdir() if _owner_of(each) == root), None)
    return None


def point_to(root: Path, folder: Path) -> None:
    """Note in the project which journal is its own, so that it is found after a move."""
    if _name_in(root) != folder.name:
        pointer = private_folder(root / ".nub" / "journal") / "id"
        pointer.unlink(missing_ok=True)  # a clone can bring a link of that name
        write_file(pointer, folder.name.encode(), 0o600)


def _create(root: Path, journals: Path, copy_of: Path | None = None) -> Path:
    """Make a journal's folder. Two nubs that start at once get the same one."""
    with exclusive_lock(journals / "lock"):
        for folder in journals.iterdir():
            owner = _owner_of(folder)
            if owner == root and not copy_of:
                return folder
            if owner and not owner.exists() and _idle_seconds(folder) > ORPHAN_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
        folder = journals / secrets.token_hex(16)
        folder.mkdir(mode=0o700)
        if copy_of and (copy_of / DATABASE).exists():
            _copy_database(copy_of / DATABASE, folder / DATABASE)
        _set_owner(folder, root)
        return folder


def _copy_database(source: Path, target: Path) -> None:
    import sqlite3

    target.touch(0o600)
    with (
        contextlib.closing(sqlite3.connect(source, timeout=30)) as original,
        contextlib.closing(sqlite3.connect(target)) as copy,
    ):
        original.backup(copy)


def _idle_seconds(folder: Path) -> float:
    return time.time() - folder.stat().st_mtime


def _name_in(root: Path) -> str | None:
    name = _read(root / ".nub" / "journal" / "id")
    return name.decode() if name and _NAME.fullmatch(name) else None


def _owner_of(folder: Path) -> Path | None:
    owner = _read(folder / "project")
    return Path(os.fsdecode(owner)) if owner else None


def _set_owner(folder: Path, root: Path) -> None:
    write_file(folder / "project", os.fsencode(root), 0o600)


def _read(path: Path) -> bytes | None:
    try:
        return read_file(path)
    except ToolError:
        return None
