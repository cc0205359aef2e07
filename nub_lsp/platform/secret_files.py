"""Files that only their owner can read, and that several processes change in turn."""

import fcntl
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def write_secret(path: Path, data: bytes) -> None:
    """Replace a file in one step. It has mode 0600, whatever the old one had."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, suffix=".tmp")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


@contextmanager
def exclusive_lock(path: Path, seconds: float) -> Iterator[None]:
    """Hold a lock file against other threads and processes. Raise TimeoutError after `seconds`."""
    deadline = time.monotonic() + seconds
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise TimeoutError("another nub holds the lock") from None
                time.sleep(0.02)
        yield
