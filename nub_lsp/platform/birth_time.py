"""When a file was made, which a move or a change leaves as it is."""

import os
import struct
import sys
from collections.abc import Callable
from functools import cache

# From statx(2). Python offers no birth time on Linux.
_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_STATX_BTIME = 0x800
_STATX_BYTES = 256
_BTIME_OFFSET = 80


def birth_time_ns(name: str) -> int | None:
    """Return when a file was made, or None where the system or the file system does not tell."""
    return _from_statx(name) if sys.platform == "linux" else _from_lstat(name)


def _from_lstat(name: str) -> int | None:
    try:
        status = os.lstat(name)
    except OSError:
        return None
    # Before Python 3.12, Windows gives it as `st_ctime`.
    fallback = status.st_ctime if sys.platform == "win32" else 0
    seconds = getattr(status, "st_birthtime", fallback)
    return int(seconds * 1e9) or None


def _from_statx(name: str) -> int | None:
    import ctypes

    statx = _statx()
    result = ctypes.create_string_buffer(_STATX_BYTES)
    if not statx or statx(_AT_FDCWD, os.fsencode(name), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, result):
        return None
    (fields_given,) = struct.unpack_from("I", result)
    seconds, nanoseconds = struct.unpack_from("qI", result, _BTIME_OFFSET)
    return int(seconds * 10**9 + nanoseconds) if fields_given & _STATX_BTIME and seconds else None


@cache
def _statx() -> Callable[..., int] | None:
    import ctypes

    return getattr(ctypes.CDLL(None), "statx", None)
