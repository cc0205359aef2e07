"""The steps of writing a file that differ between systems."""

import contextlib
import os
import shutil
import sys
from pathlib import Path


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


def replace_keeping_attributes(draft: Path, path: Path) -> None:
    """Put a draft in a file's place in one step, with the file's owner and permissions."""
    old, new = path.stat(), draft.stat()
    if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
        shutil.chown(draft, old.st_uid, old.st_gid)
    shutil.copystat(path, draft)
    os.utime(draft)
    draft.replace(path)
