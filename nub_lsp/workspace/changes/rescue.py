"""Sets aside a version of a file that an undo or a revert leaves no place for."""

import contextlib
import os
import shutil
import time
from pathlib import Path

from nub_lsp.platform.paths import leads_elsewhere
from nub_lsp.workspace.changes.entries import digest_of
from nub_lsp.workspace.disk import write_file
from nub_lsp.workspace.records import private_folder

REVERTED_SECONDS = 30 * 24 * 3600


def rescue(folder: Path, name: str, data: bytes) -> Path:
    """Keep these bytes under this name, apart from other versions. Return where they are."""
    path = private_folder(folder) / digest_of(data)[:8] / name
    if not os.path.lexists(path):
        write_file(path, data, 0o600)
    os.utime(path.parent)  # as its age counts from the last time that it was set aside
    return path


def drop_old_copies(folder: Path) -> None:
    """Delete the copies that have been in this folder for over REVERTED_SECONDS."""
    if leads_elsewhere(folder):  # a clone can link it to anything
        return
    with contextlib.suppress(OSError):
        for holder in folder.glob("[0-9a-f]" * 8):
            if holder.lstat().st_mtime < time.time() - REVERTED_SECONDS:
                shutil.rmtree(holder, ignore_errors=True)
