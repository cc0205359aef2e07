"""Files on Windows, where one that is open can be neither replaced nor deleted by default."""

import contextlib
import msvcrt
import os
import stat
import sys
import time
from pathlib import Path

import pywintypes
import win32api
import win32con
import win32file
import win32security
import winerror

assert sys.platform == "win32"

_SHARE_ALL = win32con.FILE_SHARE_READ | win32con.FILE_SHARE_WRITE | win32con.FILE_SHARE_DELETE
_KEPT_ATTRIBUTES = stat.FILE_ATTRIBUTE_HIDDEN | stat.FILE_ATTRIBUTE_SYSTEM
_PAUSES = (0.01, 0.03, 0.1)  # seconds


def copy_attributes(source: Path, target: Path) -> None:
    """Give a file another's access list, and hide it if that one is hidden."""
    with contextlib.suppress(pywintypes.error):  # not every file system has access lists
        kind = win32security.DACL_SECURITY_INFORMATION
        access_list = win32security.GetFileSecurity(str(source), kind)
        win32security.SetFileSecurity(str(target), kind, access_list)
    if attributes := source.stat().st_file_attributes & _KEPT_ATTRIBUTES:
        with contextlib.suppress(pywintypes.error):
            win32api.SetFileAttributes(str(target), attributes)


def replace_patiently(draft: Path, path: Path) -> None:
    """Try several times, as virus scanners and indexers open each new file for a moment."""
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    draft.replace(path)


def remove_though_read_only(path: Path) -> None:
    """Delete a file, if it is there. If that fails, it keeps its read-only mark."""
    try:
        path.unlink(missing_ok=True)
    except PermissionError:
        if not path.lstat().st_file_attributes & stat.FILE_ATTRIBUTE_READONLY:
            raise
        path.chmod(stat.S_IWRITE)
        try:
            path.unlink()
        except OSError:
            path.chmod(stat.S_IREAD)
            raise


def open_deletable(name: str, _flags: int) -> int:
    """Open or create a file for appending, and let others rename or delete it meanwhile."""
    try:
        handle = _open(name, win32con.GENERIC_WRITE, win32con.OPEN_ALWAYS)
    except pywintypes.error as error:
        raise OSError(0, error.strerror, name, error.winerror) from None
    return msvcrt.open_osfhandle(handle, os.O_WRONLY | os.O_APPEND | os.O_NOINHERIT)


def is_in_use(path: Path) -> bool:
    """Tell whether another program has a file open in a way that keeps nub from changing it."""
    access = win32con.GENERIC_READ | win32con.GENERIC_WRITE | win32con.DELETE
    try:
        win32api.CloseHandle(_open(str(path), access, win32con.OPEN_EXISTING))
    except pywintypes.error as error:
        return error.winerror == winerror.ERROR_SHARING_VIOLATION
    return False


def _open(name: str, access: int, disposition: int) -> int:
    return int(win32file.CreateFile(name, access, _SHARE_ALL, None, disposition, 0, None).Detach())
