"""Sets aside a version of a file that an undo or a revert leaves no place for."""

import contextlib
import errno
import os
import shutil
import time
from pathlib import Path

from nub_lsp.core.errors import ToolError
from nub_lsp.core.ports import Workspace
from nub_lsp.platform.paths import canonical, leads_elsewhere
from nub_lsp.workspace.changes.entries import digest_of
from nub_lsp.workspace.disk import write_file
from nub_lsp.workspace.records import private_folder

REVERTED_SECONDS = 30 * 24 * 3600
SPARE_BYTES = 32 * 2**20
REMEDY = "Make room or mend the permissions there, then give the command again."


def rescue(folder: Path, file: Path, data: bytes) -> Path:
    """Keep these bytes of a file apart from its other versions. Return where they are.

    The copy keeps the path that the file has in the project, so that deny lists hold for it.
    """
    root = folder.parents[1]
    name = file.relative_to(root) if file.is_relative_to(root) else Path(file.name)
    holder = folder / digest_of(os.fsencode(name) + data)[:8]
    copy = holder / name
    if leads_elsewhere(canonical(folder.parent) / copy.relative_to(folder.parent)):
        raise OSError(errno.ELOOP, f"the folder {folder.name} is a link, or holds one")
    private_folder(folder)
    if not os.path.lexists(copy):
        write_file(copy, data, 0o600)
    os.utime(holder)  # as its age counts from the last time that it was set aside
    return copy


async def keep_if_possible(folder: Path, file: Path, workspace: Workspace) -> None:
    """Copy a file as it is now, unless that fails or takes room that a revert or an undo needs."""
    with contextlib.suppress(OSError, ToolError):
        data = await workspace.read(file) or b""
        if shutil.disk_usage(folder.parents[1]).free > len(data) + SPARE_BYTES:
            rescue(folder, file, data)


def drop_old_copies(folder: Path) -> None:
    """Delete the copies that have been in this folder for over REVERTED_SECONDS."""
    if leads_elsewhere(folder):  # a clone can link it to anything
        return
    with contextlib.suppress(OSError):
        for holder in folder.glob("[0-9a-f]" * 8):
            if holder.lstat().st_mtime < time.time() - REVERTED_SECONDS:
                shutil.rmtree(holder, ignore_errors=True)
