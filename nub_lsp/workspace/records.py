"""Folders and files for nub's own records."""

import contextlib
import os
from pathlib import Path
from typing import BinaryIO

from nub_lsp.platform.files import open_for_appending
from nub_lsp.workspace.disk import write_all

# They are no part of the project, so neither checkpoints nor a task's copy hold them.
RECORD_FOLDERS = frozenset((
    ".nub/sessions", ".nub/journal", ".nub/output", ".nub/chat", ".nub/exports", ".nub/plans",
    ".nub/scratch", ".nub/rescued", ".nub/reverted", ".nub/cache",
))  # fmt: skip


def is_scratch(path: Path) -> bool:
    """Tell whether this is one of the model's throwaway files, which count as no change."""
    return "/.nub/scratch/" in path.as_posix()


def private_folder(path: Path) -> Path:
    """Create a folder that other users cannot read and that git and searches ignore."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    ignore = path / ".gitignore"
    # An empty one is what a full disk leaves.
    if not os.path.lexists(ignore) or ignore.lstat().st_size == 0:
        ignore.write_bytes(b"*\n")
    return path


def open_log(path: Path) -> BinaryIO:
    """Open a file as `open_private` does, in a private folder."""
    private_folder(path.parent)
    return open_private(path)


def open_private(path: Path) -> BinaryIO:
    """Open a file unbuffered and for appending. A new one is readable by its owner alone."""
    return open_for_appending(path)


def keep_private(path: Path) -> None:
    """Close a file and its folder to other users again, as git opens up what it puts back."""
    for each, mode in ((path, 0o600), (path.parent, 0o700)):
        with contextlib.suppress(OSError):
            if each.lstat().st_mode & 0o077 and not each.is_symlink():
                each.chmod(mode)


def append(log: BinaryIO, data: bytes) -> None:
    """Append all of `data` or, on a full disk, none of it."""
    size = os.fstat(log.fileno()).st_size
    try:
        write_all(log, data)
    except OSError:
        with contextlib.suppress(OSError):
            log.truncate(size)
        raise
