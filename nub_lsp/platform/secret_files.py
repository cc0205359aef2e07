"""Files that only their owner can read."""

import os
import tempfile
from pathlib import Path

from nub_lsp.platform.files import replace_file


def write_secret(path: Path, data: bytes) -> None:
    """Replace a file in one step. It has mode 0600, whatever the old one had."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, suffix=".tmp")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        replace_file(Path(draft), path)
    finally:
        Path(draft).unlink(missing_ok=True)
