"""Folders and files for nub's own records."""

import contextlib
import fcntl
import os
from pathlib import Path
from typing import BinaryIO


def private_folder(path: Path) -> Path:
    """Create a folder that other users cannot read and that git and searches ignore."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    ignore = path / ".gitignore"
    if not os.path.lexists(ignore):
        ignore.write_text("*\n")
    return path


def open_log(path: Path) -> BinaryIO:
    """Unbuffered, for appending, and readable by its owner alone."""
    private_folder(path.parent)
    return open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600))


def append(log: BinaryIO, data: bytes) -> None:
    """All of `data` or, on a full disk, none of it."""
    size = os.fstat(log.fileno()).st_size
    try:
        while data:
            data = data[log.write(data) :]
    except OSError:
        with contextlib.suppress(OSError):
            log.truncate(size)
        raise


def try_lock(file: BinaryIO) -> bool:
    """Held until the file is closed or the process ends."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
