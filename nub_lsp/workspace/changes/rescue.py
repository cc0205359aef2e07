"""Sets aside a version of a file that an undo or a revert leaves no place for."""

import os
from pathlib import Path

from nub_lsp.workspace.changes.entries import digest_of
from nub_lsp.workspace.disk import write_file
from nub_lsp.workspace.records import private_folder


def rescue(folder: Path, name: str, data: bytes) -> Path:
    """Keep these bytes under this name, apart from other versions. Return where they are."""
    path = private_folder(folder) / digest_of(data)[:8] / name
    if not os.path.lexists(path):
        write_file(path, data, 0o600)
    return path
