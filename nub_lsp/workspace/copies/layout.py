"""What a private copy keeps on disk: the tree to work in, and the versions that it began with."""

import contextlib
import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from nub_lsp.workspace.disk import write_file

# Tools make these again. Shared, they would point at the original or be written through.
CACHES = frozenset((
    "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox",
    ".coverage", ".cache", ".gradle", ".next", ".nuxt", ".turbo", ".parcel-cache", ".DS_Store",
))  # fmt: skip


class BaseEntry(NamedTuple):
    """Where the first version of a file lies in the pack. A link's version is its target."""

    offset: int
    size: int
    mode: int  # as `lstat` gives it
    is_ignored: bool


class Manifest(NamedTuple):
    """Names start from the project's root, and are parted by `/`."""

    entries: dict[str, BaseEntry]
    shared: list[str]  # the folders that stay in the original
    left_out: list[str]  # too large, or holding a denied file
    is_mounted: bool  # whether commands get the shared folders as mounts, or else as links


class CopyLayout(NamedTuple):
    folder: Path

    @property
    def tree(self) -> Path:
        return self.folder / "project"

    @property
    def pack(self) -> Path:
        """Return the file of all first versions. One file is far quicker to write than a tree."""
        return self.folder / "base"

    @property
    def edited(self) -> Path:
        """Return the list of the files that the file tools have changed."""
        return self.folder / "edited"

    @property
    def is_whole(self) -> bool:
        return (self.folder / "manifest.json").exists()

    def mark_broken(self) -> None:
        """Go before a removal, so that half a copy is never taken for a task's deletions."""
        (self.folder / "manifest.json").unlink(missing_ok=True)

    def read_manifest(self) -> Manifest:
        entries, *rest = json.loads((self.folder / "manifest.json").read_bytes())
        return Manifest({name: BaseEntry(*entry) for name, entry in entries.items()}, *rest)

    def write_manifest(self, manifest: Manifest) -> None:
        write_file(self.folder / "manifest.json", json.dumps(manifest).encode(), 0o600)


def remove_tree(folder: Path) -> None:
    """Remove a folder, and also what a command has made read-only in it."""
    shutil.rmtree(folder, ignore_errors=True)
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files)):
            if not path.is_symlink():
                with contextlib.suppress(OSError):
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
