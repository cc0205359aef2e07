"""The steps of writing a file that differ between systems."""

import contextlib
import os
import shutil
import sys
from pathlib import Path
from typing import BinaryIO

from nub_lsp.platform.paths import openable

_BINARY = getattr(os, "O_BINARY", 0)  # or Windows changes line endings


def read_quickly(path: str, expected_size: int) -> bytes:
    """Read one of thousands of files, with half the system calls that `open` makes."""
    descriptor = os.open(path, os.O_RDONLY | _BINARY)
    try:
        data = os.read(descriptor, expected_size + 1)
    finally:
        os.close(descriptor)
    return data if len(data) == expected_size else Path(path).read_bytes()


def create_quickly(path: str, data: bytes, mode: int) -> None:
    """Write one of thousands of new files in the same way. A kill may leave it half written."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, mode)
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    finally:
        os.close(descriptor)


def create_whole(path: Path, data: bytes, mode: int) -> None:
    """Create a file. On Linux it has no name until it is whole, so a kill leaves no litter."""
    if not _create_nameless(path, data, mode):
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())


def _create_nameless(path: Path, data: bytes, mode: int) -> bool:
    """Write a file and only then link it into its folder. Tell whether that was possible."""
    if sys.platform != "linux":
        return False
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        folder = os.open(path.parent, os.O_RDONLY)
        stack.callback(os.close, folder)
        descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, mode)
        file = stack.enter_context(open(descriptor, "wb"))
        file.write(data)
        file.flush()
        os.fsync(descriptor)
        os.link(f"/proc/self/fd/{descriptor}", path.name, dst_dir_fd=folder)
        return True
    return False


def replace_file(draft: Path, path: Path) -> None:
    """Give a draft its real name in one step, in place of any file that has it."""
    if sys.platform == "win32":
        from nub_lsp.platform.windows.files import replace_patiently

        replace_patiently(draft, path)
    else:
        draft.replace(path)


def replace_keeping_attributes(draft: Path, path: Path) -> None:
    """Put a draft in a file's place in one step, with the file's owner and permissions."""
    if sys.platform == "win32":
        from nub_lsp.platform.windows.files import copy_attributes

        copy_attributes(path, draft)
    else:
        old, new = path.stat(), draft.stat()
        if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            shutil.chown(draft, old.st_uid, old.st_gid)
        shutil.copystat(path, draft)
        os.utime(draft)
    replace_file(draft, path)


def remove_file(path: Path) -> None:
    """Delete a file or link, if it is there. Windows would refuse one that is read-only."""
    if sys.platform == "win32":
        from nub_lsp.platform.windows.files import remove_though_read_only

        remove_though_read_only(openable(path))
    else:
        path.unlink(missing_ok=True)


def open_for_appending(path: Path) -> BinaryIO:
    """Open a file unbuffered. It can be deleted meanwhile, and a new one is its owner's alone."""
    if sys.platform == "win32":
        from nub_lsp.platform.windows.files import open_deletable as opener
    else:

        def opener(name: str, flags: int) -> int:
            return os.open(name, flags, 0o600)

    return open(path, "ab", buffering=0, opener=opener)


def explained(error: OSError, path: Path) -> str:
    """Return the cause of a failure. Windows reports a file in use as a lack of permission."""
    if sys.platform == "win32":
        from nub_lsp.platform.windows.files import is_in_use

        if isinstance(error, PermissionError) and is_in_use(path):
            return "another program has it open; close it there"
    return error.strerror or str(error)
