"""Finds where a file went that the user renamed without telling nub."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

from nub_lsp.workspace.changes.checkpoints import MAX_FILES
from nub_lsp.workspace.search.ignore_files import HugeIgnoreFile
from nub_lsp.workspace.search.walk import entries_below


def identity_of(path: Path) -> tuple[int, ...]:
    """Return what a rename leaves as it is. The inode alone is soon given to another file."""
    try:
        status = path.lstat()
    except OSError:
        return ()
    if status.st_nlink > 1:
        return ()  # its other name would pass for a new one
    return status.st_ino, status.st_mtime_ns, status.st_size


def find(missing: Mapping[tuple[int, ...], Path], folders: Sequence[Path]) -> dict[Path, Path]:
    """Map the old names of these files, given by their identities, to the new ones. It blocks."""
    siblings: list[Path] = []
    for folder in {path.parent for path in missing.values()}:
        with contextlib.suppress(OSError):
            siblings += folder.iterdir()
    everything = chain(siblings, *(map(Path, entries_below(folder)) for folder in folders))
    found = {}
    with contextlib.suppress(HugeIgnoreFile):  # searches tell of it
        for path in islice(everything, MAX_FILES):
            if (old := missing.get(identity_of(path))) and not os.path.islink(path):
                found[old] = path
                if len(found) == len(missing):
                    break
    return found
