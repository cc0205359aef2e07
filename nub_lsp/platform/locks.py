"""Locks on open files. Each is held until its file is closed or its process ends."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_RETRY_SECONDS = 0.02


def try_lock(file: BinaryIO) -> bool:
    """Take a lock that keeps everybody else out, or tell that somebody has one."""
    return _lock(file, exclusive=True, wait=False)


def lock_shared(file: BinaryIO) -> None:
    """Wait for a lock that any number can hold at once, and that keeps `try_lock` out."""
    _lock(file, exclusive=False, wait=True)


@contextlib.contextmanager
def exclusive_lock(path: Path, seconds: float | None = None) -> Iterator[None]:
    """Hold a lock file against other threads and processes. Raise TimeoutError after `seconds`."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        if seconds is None:
            _lock(file, exclusive=True, wait=True)
        else:
            deadline = time.monotonic() + seconds
            while not try_lock(file):
                if time.monotonic() > deadline:
                    raise TimeoutError("another nub holds the lock")
                time.sleep(_RETRY_SECONDS)
        yield


if sys.platform == "win32":
    import msvcrt

    import pywintypes
    import win32con
    import win32file
    import winerror

    def _lock(file: BinaryIO, *, exclusive: bool, wait: bool) -> bool:
        flags = win32con.LOCKFILE_EXCLUSIVE_LOCK if exclusive else 0
        if not wait:
            flags |= win32con.LOCKFILE_FAIL_IMMEDIATELY
        # Windows keeps readers out of a locked range, so it is one byte far behind the end.
        position = pywintypes.OVERLAPPED()
        position.OffsetHigh = 2**30
        try:
            win32file.LockFileEx(msvcrt.get_osfhandle(file.fileno()), flags, 1, 0, position)
        except pywintypes.error as error:
            if error.winerror == winerror.ERROR_LOCK_VIOLATION:
                return False
            raise OSError(0, error.strerror) from error
        return True

else:
    import fcntl

    def _lock(file: BinaryIO, *, exclusive: bool, wait: bool) -> bool:
        flags = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
        if not wait:
            flags |= fcntl.LOCK_NB
        try:
            fcntl.flock(file, flags)
        except BlockingIOError:
            return False
        return True
