"""Finds what has changed in a private copy, and merges it into a file as that is now."""

import os
import stat
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from nub_lsp.core.errors import NubError, ToolError
from nub_lsp.platform.paths import with_slashes
from nub_lsp.workspace.copies.edits import edited_names
from nub_lsp.workspace.copies.layout import CACHES, CopyLayout, Manifest
from nub_lsp.workspace.disk import MAX_FILE_BYTES, read_file
from nub_lsp.workspace.records import RECORD_FOLDERS
from nub_lsp.workspace.search.walk import entries_below
from nub_lsp.workspace.text.encoding import decode
from nub_lsp.workspace.text.merging import merge
from nub_lsp.workspace.text.unified import abridged

_MADE_BY_TOOLS = CACHES | {"node_modules", ".venv"}


class CopiedFile(NamedTuple):
    data: bytes  # of a link, its target
    is_executable: bool = False
    is_link: bool = False

    @classmethod
    def of(cls, data: bytes, mode: int) -> "CopiedFile":
        is_link = stat.S_ISLNK(mode)
        return cls(data, bool(mode & stat.S_IXUSR) and not is_link, is_link)


class CopyChange(NamedTuple):
    name: str
    before: CopiedFile | None
    after: CopiedFile | None
    swaps_with_folder: bool = False  # it or a folder above it is a folder on one side only

    @property
    def is_structural(self) -> bool:
        """Tell whether this is more than a change of a file's bytes, so it cannot be merged."""
        involves_a_link = any(each and each.is_link for each in (self.before, self.after))
        return involves_a_link or self.swaps_with_folder

    @property
    def changes_mode(self) -> bool:
        was_executable = bool(self.before and self.before.is_executable)
        return self.after is not None and self.after.is_executable != was_executable

    def diff(self) -> str:
        old, new = (decode(each.data) if each else None for each in (self.before, self.after))
        if self.after is None:
            return f"{self.name} is deleted\n"
        if self.after.is_link:
            return f"{self.name} is a link to {os.fsdecode(self.after.data)}\n"
        if new is None or (self.before and old is None):
            return f"{self.name} is a binary file, and is new or differs\n"
        if self.before is None and not self.after.data:
            return f"{self.name} is new, and empty\n"
        if self.before and self.before.data == self.after.data:
            return f"{self.name} has another mode\n"
        return abridged(self.name, old.text if old else None, new.text) or f"{self.name} differs\n"


class Conflict(Exception):
    """Both the task and the user have changed the same part of a file."""


def changes_in(layout: CopyLayout) -> list[CopyChange]:
    """Compare a copy with its start. An ignored file counts only if a file tool has changed it."""
    manifest = layout.read_manifest()
    names = {name for name, entry in manifest.entries.items() if not entry.is_ignored}
    names.update(edited_names(layout), _new_names(layout, manifest))
    not_work = tuple(f"{name}/" for name in (*RECORD_FOLDERS, *manifest.shared))
    changes = []
    with layout.pack.open("rb") as pack:
        for name in sorted(name for name in names if not f"{name}/".startswith(not_work)):
            before = None
            if entry := manifest.entries.get(name):
                pack.seek(entry.offset)
                before = CopiedFile.of(pack.read(entry.size), entry.mode)
            after = version_in(layout.tree, name)
            if after != before:
                changes.append(CopyChange(name, before, after))
    return _with_swaps_marked(changes)


def _new_names(layout: CopyLayout, manifest: Manifest) -> list[str]:
    """Return the names that the task has added, less caches and what it has installed."""
    start = len(os.path.join(layout.tree, ""))
    found = (with_slashes(path[start:]) for path in entries_below(layout.tree))
    new = [name for name in found if name not in manifest.entries]
    markers = (name for name in new if name.endswith("/pyvenv.cfg"))
    environments = tuple(name.removesuffix("pyvenv.cfg") for name in markers)
    return [
        name
        for name in new
        if _MADE_BY_TOOLS.isdisjoint(name.split("/")) and not name.startswith(environments)
    ]


def _with_swaps_marked(changes: list[CopyChange]) -> list[CopyChange]:
    """Mark the changes of which one lies below another, such as `a` and `a/b`."""
    names = {change.name for change in changes}
    swapped = set()
    for name in names:
        if above := names.intersection(map(str, PurePosixPath(name).parents)):
            swapped.update([name, *above])
    return [change._replace(swaps_with_folder=change.name in swapped) for change in changes]


def version_in(root: Path, name: str) -> CopiedFile | None:
    """Return the file or link of this name. What lies behind a link has another name."""
    path = root / name
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if any((root / folder).is_symlink() for folder in PurePosixPath(name).parents[:-1]):
        return None
    if stat.S_ISLNK(status.st_mode):
        return CopiedFile.of(os.fsencode(os.readlink(path)), status.st_mode)
    if not stat.S_ISREG(status.st_mode):
        return None
    if status.st_size > MAX_FILE_BYTES:
        raise NubError(
            f"{name} is over {MAX_FILE_BYTES >> 20} MiB, too large to show or apply; "
            "use /tasks open, and have the task remove it"
        )
    return CopiedFile.of(read_file(path) or b"", status.st_mode)


def merged(change: CopyChange, current: bytes | None) -> bytes | None:
    """Return a file with both the task's change and the user's. Raise Conflict if they collide."""
    base = change.before.data if change.before else None
    wanted = change.after.data if change.after else None
    if current in (base, wanted):
        return wanted
    if base == wanted:  # only its mode has changed
        return current
    if base is None or wanted is None or current is None:
        raise Conflict
    base_file, wanted_file, current_file = decode(base), decode(wanted), decode(current)
    if not (base_file and wanted_file and current_file):
        raise Conflict
    text = merge(base_file.text, wanted_file.text, current_file.text)
    if text is None:
        raise Conflict
    try:
        return current_file.encode(text)
    except ToolError:  # the user has changed its encoding to one that lacks a new character
        raise Conflict from None
